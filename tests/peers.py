"""The programs that popdask is compared with. `.ci/peers.sh` installs them."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from popdask.compat.old_results import OldRun, read_f
from popdask.data.writing import write_structure

SHIPPED = {
    "FPRIORMEAN": 0.01, "FPRIORSD": 0.05, "ALPHAPROPSD": 0.025, "METROFREQ": 10, "ADMBURNIN": 500,
    "LOG10RMIN": -4, "LOG10RMAX": 1, "LOG10RSTART": -2, "MIGRPRIOR": 0.01, "NOTAMBIGUOUS": -999,
    "MARKOVPHASE": 0,
}  # fmt: skip
"""Where the files that STRUCTURE ships differ from its built-in values."""


def program(name):
    """A peer in one of the environments under POPDASK_PEERS, or on PATH. Skips if there is none."""
    home = os.environ.get("POPDASK_PEERS")
    installed = sorted(Path(home).glob(f"*/bin/{name}")) if home else []
    if not (found := installed[0] if installed else shutil.which(name)):
        pytest.skip(f"{name} is not installed: export POPDASK_PEERS=$(.ci/peers.sh)")
    return Path(found).absolute()


def python_with(package):
    """The interpreter that has a peer which installs no command."""
    home = os.environ.get("POPDASK_PEERS")
    if home and (python := Path(home, package, "bin", "python")).exists():
        return python.absolute()
    if not find_spec(package):
        pytest.skip(f"{package} is not installed: export POPDASK_PEERS=$(.ci/peers.sh)")
    return Path(sys.executable)


def write_project(genotypes, folder, **defines):
    """Write `data.str`, a `mainparams` that describes it, and an empty `extraparams`."""
    folder.mkdir(parents=True, exist_ok=True)
    write_structure(genotypes, folder / "data.str", overwrite=True)
    values = SHIPPED | {
        "INFILE": "data.str",
        "OUTFILE": "out",
        "NUMINDS": genotypes.num_individuals,
        "NUMLOCI": genotypes.num_loci,
        "PLOIDY": genotypes.ploidy,
        "LABEL": 1,
        "POPDATA": int("population" in genotypes.samples),
        "POPFLAG": int("flag" in genotypes.samples),
        "LOCDATA": int("location" in genotypes.samples),
        "PHENOTYPE": 0,
        "EXTRACOLS": 0,
        "MARKERNAMES": 1,
        "RECESSIVEALLELES": int(
            genotypes.null_alleles is not None or genotypes.dosage_unknown is not None
        ),
        "MAPDISTANCES": int(genotypes.map_distances is not None),
        "PHASED": int(genotypes.phased),
        "RANDOMIZE": 0,
        "SEED": 1,
    }
    lines = (f"#define {n} {v}\n" for n, v in (values | defines).items() if v is not None)
    (folder / "mainparams").write_text("".join(lines))
    (folder / "extraparams").write_text("")
    return folder / "mainparams"


@dataclass
class StructureRun:
    result: OldRun
    text: str
    progress: np.ndarray | None = None
    """The numbers that it showed every fifth kept sweep, without the sweep's own."""

    @property
    def log_likelihood(self):
        """To the nearest whole number. Under LINKAGE, only the screen has the model's own."""
        return self.progress[:, -2]

    @property
    def q(self):
        return self.result.q

    def allele_frequency(self, genotypes):
        """(allele, cluster) in the order of `genotypes`, whose alleles must be numbers."""
        rows = []
        for locus, block in enumerate(re.split(r"^Locus .*", self.text, flags=re.MULTILINE)[1:]):
            found = re.findall(r"^ *(\d+|Null) +(?:\(.*\))?((?: \d\.\d+)+)", block, re.MULTILINE)
            by_name = {name: cells.split() for name, cells in found}
            names = genotypes.allele_names[slice(*genotypes.allele_offsets[locus : locus + 2])]
            rows += [by_name.get(name) or by_name["Null"] for name in names]
        return np.array(rows, float)


def structure(genotypes, folder, k, burnin, sweeps, **defines):
    """One chain of the real STRUCTURE, under its shipped settings and these."""
    executable = program("structure")
    lengths = {"MAXPOPS": k, "BURNIN": burnin, "NUMREPS": sweeps, "UPDATEFREQ": 5}
    write_project(genotypes, folder, **lengths | defines)
    screen = subprocess.run([executable], cwd=folder, capture_output=True, text=True, check=True)
    kept = screen.stdout.partition("BURNIN completed")[2].partition("MCMC completed")[0]
    rows = [row.split() for row in re.findall(r"^ *\d+: (.*)", kept, re.MULTILINE)]
    # The last column, a running estimate, is blank at first.
    progress = np.array([row for row in rows if len(row) == len(rows[-1])], float)
    return StructureRun(read_f(folder / "out_f"), (folder / "out_f").read_text(), progress)
