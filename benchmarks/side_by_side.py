"""CPU time of popdask and of STRUCTURE 2.3.4 on the same genotypes and model."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pack_fits
import peers
from bed_reader import to_bed

from popdask import simulate
from popdask.models.runtime.pack import make_pack


def simulated(individuals, loci, alleles, k, **options):
    defaults = {"fst": 0.05, "missing": 0.03, "seed": 1}
    shape = {"individuals": individuals, "loci": loci, "alleles": alleles, "k": k}
    return simulate.populations(**shape, **defaults | options)


def pack_of(genotypes, k, index=0, **options):
    return make_pack(pack_fits.problem(genotypes, k=k, **options), k, index=index)


def write_plink(genotypes, path):
    to_bed(path, np.where(genotypes.calls[..., 0] < 0, -127, genotypes.calls.sum(2, dtype="i1")))


def structure_settings(model="admixture", frequencies="correlated", use_pop_info=False, **_):
    """STRUCTURE has no POPS, so `pops` is set beside its plain model without admixture."""
    return {
        "NOADMIX": int(model.startswith("no-") or model == "pops"),
        "LOCPRIOR": int(model.endswith("locprior")),
        "LOCISPOP": 1,
        "LINKAGE": int(model == "linkage"),
        "USEPOPINFO": int(use_pop_info),
        "FREQSCORR": int(frequencies == "correlated"),
        "ADMBURNIN": 0,
    }


def child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_structure(genotypes, k, burnin, sweeps, program=None, **settings):
    """CPU seconds, the screen's text and the `_q` file's."""
    with tempfile.TemporaryDirectory() as folder:
        lengths = {"MAXPOPS": k, "BURNIN": burnin, "NUMREPS": sweeps, "PRINTQHAT": 1}
        peers.write_project(genotypes, Path(folder), **lengths | {"UPDATEFREQ": 10**6} | settings)
        before = child_seconds()
        screen = subprocess.check_output(
            [program or peers.program("structure")], cwd=folder, text=True
        )
        return child_seconds() - before, screen, (Path(folder) / "out_q").read_text()


def structure_sweep(genotypes, k, seconds=0.5, **options):
    """CPU seconds for one kept sweep. A short run is subtracted, to leave out the files."""
    settings = structure_settings(**options)
    sweeps = max(3, int(seconds / (genotypes.calls.size * 5e-8)))
    short, long = (run_structure(genotypes, k, 2, n, **settings)[0] for n in (2, 2 + sweeps))
    return (long - short) / sweeps


def popdask_sweep(genotypes, k, seconds=0.4, **options):
    """CPU seconds for one kept sweep of one chain, over whole cycles of the periodic updates."""
    pack = pack_of(genotypes, k, burnin=30, **options)
    pack.advance(30)
    start, sweeps = time.thread_time(), 0
    while time.thread_time() - start < seconds:
        pack.advance(20)
        sweeps += 20
    return (time.thread_time() - start) / sweeps / 16
