"""popdask-structure, as its users and their wrappers call it."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import peers
import pytest

from popdask.compat.old_results import read_f, read_q
from popdask.compat.single_chain import run_chain
from popdask.errors import PopdaskError
from popdask.settings.compat import ProjectOptions
from popdask.simulate import linked, similarity

SHORT = {"MAXPOPS": 2, "BURNIN": 10_000, "NUMREPS": 4000, "ADMBURNIN": 20}


def chain(genotypes, folder, **defines):
    main = peers.write_project(genotypes, folder, **SHORT | defines)
    return run_chain(ProjectOptions(mainparams=main), None, str(folder / "out"), lambda _: None)


def test_flags_override_the_files_and_the_seed_is_always_honoured(stand_in, small, tmp_path):
    placeholders = {"MAXPOPS": "KKK", "NUMINDS": None, "NUMLOCI": 99, "INFILE": "nowhere"}
    peers.write_project(small.genotypes, tmp_path, **SHORT | placeholders, RANDOMIZE=1, PRINTQHAT=1)
    flags = "-K", 2, "-N", 20, "-L", 12, "-i", "data.str"
    screen = stand_in(tmp_path, *flags, "-D", 5, "-o", "a").stdout
    assert screen.startswith("popdask") and "ALPHAPROPSD" in screen
    first = (tmp_path / "a_f").read_text()
    run = read_f(tmp_path / "a_f")
    assert similarity(small.q, run.q) > 0.8
    np.testing.assert_allclose(read_q(tmp_path / "a_q").q, run.q, atol=0.001)

    files = ProjectOptions(mainparams=tmp_path / "mainparams")
    again = {"data": tmp_path / "data.str", "prefix": str(tmp_path / "a"), "k": 2, "loci": 12}
    assert run_chain(files, **again, seed=5).read_text() == first
    assert read_f(run_chain(files, **again, seed=6)).likelihood != run.likelihood
    assert (
        read_f(run_chain(files, **again)).likelihood != read_f(run_chain(files, **again)).likelihood
    )
    assert not list(tmp_path.glob(".*"))


def test_it_loads_no_cluster_store_or_plotting_library(small, tmp_path):
    peers.write_project(small.genotypes, tmp_path, **SHORT)
    code = "import sys, popdask_cli.structure as s; s.main(); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "popdask.models.runtime.pack" in loaded
    assert not loaded & {"dask", "distributed", "zarr", "xarray", "matplotlib", "typer"}


def test_a_failure_has_a_status_and_leaves_no_result(stand_in, small, tmp_path):
    assert "mainparams: No such file" in stand_in(tmp_path, status=1).stderr
    with pytest.raises(PopdaskError, match="no MAXPOPS"):
        chain(small.genotypes, tmp_path, MAXPOPS=None)
    with pytest.raises(PopdaskError, match="ANCESTPINT must lie"):
        chain(small.genotypes, tmp_path, ANCESTDIST=1, ANCESTPINT=90)
    with pytest.raises(PopdaskError, match="does not exist"):
        run_chain(ProjectOptions(mainparams=tmp_path / "mainparams"), prefix=f"{tmp_path}/no/out")
    assert not list(tmp_path.glob("*_f"))


def test_awkward_labels_cannot_mislead_a_reader(small, tmp_path):
    samples = small.genotypes.samples.rename(lambda name: f"é:(7)-{name}-a-long-name")
    names = np.char.add("chr(1):", small.genotypes.locus_names)
    path = chain(replace(small.genotypes, samples=samples, locus_names=names), tmp_path)
    lines = path.read_text().splitlines()
    assert "STRUCTURE by Pritchard" in lines[3] and lines[3].startswith("popdask")
    rows = [line for line in lines if re.search(r"\(\d+\).*:", line)]
    assert len(rows) == len(set(read_f(path).labels)) == 20
    assert all(row.count(":") == 1 and row.split()[1].endswith("long-name") for row in rows)


def test_ipyrads_layout(small, tmp_path):
    """No header, four empty fields after the label, and rows found by their exact spacing."""
    calls = np.where(small.genotypes.calls < 0, -9, small.genotypes.calls > 0)
    rows = (f"s{i}\t\t\t\t\t" + "\t".join(map(str, c)) for i, x in enumerate(calls) for c in x.T)
    main = peers.write_project(small.genotypes, tmp_path, **SHORT, MARKERNAMES=0, POPDATA=0)
    (tmp_path / "data.str").write_text("\n".join(rows))
    text = run_chain(ProjectOptions(mainparams=main), None, str(tmp_path / "s-K-2")).read_text()
    assert text.count(")   :  ") == 20
    assert text.count("Mean value of alpha") == 1


def test_intervals_hold_the_mean(small, tmp_path):
    text = chain(small.genotypes, tmp_path, ANCESTDIST=1, ANCESTPINT=0.99).read_text()
    assert "(and 99% probability intervals)" in text
    low, high = np.array(re.findall(r"\((\d\.\d+),(\d\.\d+)\)", text), float).T
    q = read_f(tmp_path / "out_f").q.ravel()
    assert (low - 0.01 <= q).all() and (q <= high + 0.01).all() and (high - low).mean() > 0.01


def test_pedigree_rows_give_back_q_even_when_populations_have_names(small, tmp_path):
    genotypes = small.genotypes.take_individuals(np.r_[19, :19])
    homes = ["south"] * 4 + ["north"] * 7 + ["south"] * 9
    main = peers.write_project(genotypes, tmp_path, **SHORT, USEPOPINFO=1, PRINTQHAT=1)
    header, *rows = (line.split("\t") for line in (tmp_path / "data.str").read_text().splitlines())
    rows = [[row[0], homes[at // 2], *row[2:]] for at, row in enumerate(rows)]
    (tmp_path / "data.str").write_text("\n".join(map("\t".join, [header, *rows])))
    run = read_f(run_chain(ProjectOptions(mainparams=main), None, str(tmp_path / "out")))
    assert run.populations == tuple("1" if home == "south" else "2" for home in homes)
    assert len(run.pedigrees) == 20 and min(r for r, _ in run.pedigrees.values()) < 0.5
    np.testing.assert_allclose(run.q, read_q(tmp_path / "out_q").q, atol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("phased", "suffix"), [(True, "ss"), (False, "copies")])
def test_ancestry_along_the_chromosomes(tmp_path, phased, suffix):
    true = linked(individuals=20, loci=40, fst=0.5, alleles=4, chromosomes=1, phased=phased, seed=1)
    chain(true.genotypes, tmp_path, LINKAGE=1, SITEBYSITE=1)
    assert {p.name for p in tmp_path.glob("out_*")} == {"out_f", f"out_{suffix}"}
    table = np.loadtxt(tmp_path / f"out_{suffix}").reshape(20, 40, 6)
    assert table[3, 7, :2].tolist() == [4, 8]
    agreement = np.mean(table[..., 2:].reshape(20, 40, 2, 2).argmax(3) == true.origins)
    assert max(agreement, 1 - agreement) > 0.8


def skeleton(path):
    """From the run's parameters to the last locus, with every number's digits hidden."""
    text = path.read_text().partition("Run parameters:")[2].partition("Values of parameters")[0]
    lines = (re.sub(r"\d+\.\d+", "#", line).rstrip(" *") for line in text.splitlines())
    return [line for line in lines if line and line != "RANDOMIZE turned off"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "defines",
    [
        {"MAXPOPS": 1},
        {"MAXPOPS": 4, "ANCESTDIST": 1, "POPALPHAS": 1, "ONEFST": 1},
        {"POPDATA": 0, "EXTRACOLS": 1, "FREQSCORR": 0, "INFERLAMBDA": 1, "POPSPECIFICLAMBDA": 1},
        {"LABEL": 0, "POPDATA": 0, "EXTRACOLS": 2, "INFERALPHA": 0},
        {"LOCPRIOR": 1, "LOCISPOP": 1, "POPALPHAS": 1},
        {"LOCPRIOR": 1, "LOCISPOP": 1, "NOADMIX": 1},
        {"USEPOPINFO": 1, "STARTATPOPINFO": 1, "MAXPOPS": 3},
    ],
    ids=lambda defines: "-".join(defines),
)
def test_the_file_is_laid_out_as_structures(small, tmp_path, defines):
    peers.structure(small.genotypes, tmp_path / "theirs", 2, 10_000, 4000, **defines)
    ours = chain(small.genotypes, tmp_path / "ours", **defines)
    assert skeleton(ours) == skeleton(tmp_path / "theirs" / "out_f")
