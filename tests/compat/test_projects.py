"""Whole projects: parameter files in, `_f` files out, and the programs that read those."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import pytest

import popdask
from popdask.compat.old_results import read_f
from popdask.compat.single_chain import run_chain
from popdask.errors import SettingError
from popdask.settings.compat import ProjectOptions
from popdask.simulate import populations, similarity

SHORT = {"MAXPOPS": 2, "BURNIN": 2000, "NUMREPS": 10_000}


@pytest.fixture(scope="module")
def folder(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    peers.write_project(small.genotypes, folder, **SHORT, OUTFILE=folder / "out", POPALPHAS=1)
    return folder


@pytest.fixture(scope="module")
def results(folder):
    return popdask.run(mainparams=folder / "mainparams", k="1-3", replicates=3, workers=1)


@pytest.fixture(scope="module")
def exported(results, folder):
    results.export(folder / "export", to="structure")
    return folder / "export" / "admixture"


def call(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_project_runs_from_its_files_alone(results, folder):
    settings = results.store.settings
    assert results.path == folder / "out.zarr"
    assert (settings.k, settings.burnin, settings.sweeps, settings.seed) == (
        (1, 2, 3),
        2000,
        10_000,
        1,
    )
    assert settings.alpha_per_cluster


def test_without_a_project_the_data_must_be_given():
    with pytest.raises(SettingError, match="Give the genotype file"):
        popdask.run(k=2)


def test_the_stand_in_gives_the_runs_first_chain(results, folder):
    ours = read_f(run_chain(ProjectOptions(mainparams=folder / "mainparams")))
    first = results.store.group("admixture", 2).isel(chain=0)
    np.testing.assert_allclose(ours.q, first["q_mean"], atol=0.001)
    assert ours.likelihood[0] == pytest.approx(float(first["log_likelihood_mean"]), abs=0.001)


def test_every_chain_is_exported_with_one_order_of_clusters(results, exported, small):
    assert len(list(exported.glob("*_f"))) == 9
    assert pd.read_csv(exported / "individuals.csv")["site_code"].tolist() == [1] * 10 + [2] * 10
    genotypes, q = results.store.genotypes, results.q(k=2).to_numpy()
    order = (small.q.T @ q).argmax(0)
    for path in exported.glob("k2_*"):
        run = peers.StructureRun(read_f(path), path.read_text())
        assert np.abs(run.q - q).mean() < 0.03
        assert (
            np.abs(run.allele_frequency(genotypes) - small.allele_frequency[:, order]).mean() < 0.1
        )


def test_an_export_imports_to_the_same_results(results, exported, tmp_path):
    again = popdask.import_results(exported.parent, tmp_path / "again.zarr")
    assert sorted(again.store.groups) == sorted(results.store.groups)
    name = "penalised_likelihood"
    np.testing.assert_allclose(again.summary()[name], results.summary()[name], atol=0.001)
    assert similarity(results.q(k=2).to_numpy(), again.q(k=2).to_numpy()) > 0.99
    with pytest.raises(SettingError, match="Use --to q"):
        again.export(tmp_path / "more", to="structure")


@pytest.mark.slow
def test_every_kind_of_model_exports_and_keeps_its_name(small, tmp_path):
    results = popdask.run(
        small.genotypes, tmp_path / "s.zarr", k="1-2", burnin=20, sweeps=40, replicates=2, seed=1,
        model="admixture-locprior,no-admixture-locprior,pops", covariates="site=factor(population)",
        shuffle_locations=True, infer_lambda=True, workers=1,
    )  # fmt: skip
    results.export(tmp_path / "out", to="structure")
    again = popdask.import_results(tmp_path / "out", tmp_path / "again.zarr")
    assert sorted(again.store.groups) == sorted(results.store.groups)


@pytest.mark.slow
def test_the_command_runs_a_real_project(cli, public_data, tmp_path):
    stem = public_data / "corpus" / "shark_locdata"
    flags = "--mainparams", f"{stem}.mainparams", "--burnin", 50, "--sweeps", 50, "--workers", 1
    assert re.search(r"line \d+: INFILE is", cli("run", *flags, status=1, cwd=tmp_path).stderr)
    assert "METROFREQ" in cli("run", f"{stem}.str", *flags, cwd=tmp_path).stdout
    store = popdask.open(tmp_path / "LOCPR1k10k_run_3.zarr").store
    assert store.group("admixture-locprior", 3).sizes["location"] == 7


@pytest.mark.slow
def test_structure_threader_drives_the_stand_in(tmp_path):
    threader = peers.program("structure_threader")
    genotypes = populations(individuals=30, loci=20, k=3, fst=0.4, alleles=4, seed=2).genotypes
    peers.write_project(genotypes, tmp_path, **SHORT | {"MAXPOPS": "KKK"}, RANDOMIZE=1)
    (tmp_path / "extraparams").unlink()
    call(
        threader, "run", "-K", 4, "-R", 2, "-t", 1, "-i", tmp_path / "data.str", "--log", 1,
        "-o", tmp_path / "out", "--params", tmp_path / "mainparams",
        "-st", Path(sys.executable).with_name("popdask-structure"), cwd=tmp_path,
    )  # fmt: skip
    table = np.genfromtxt(tmp_path / "out/bestK/evanno.txt", delimiter="\t")
    assert table[:, :2].tolist() == [[k, 2] for k in (1, 2, 3, 4)]
    assert table[:, 2].argmax() >= 2
    assert list((tmp_path / "out/plots").glob("*K3*.html"))
    ours = popdask.import_results(tmp_path / "out", tmp_path / "s.zarr").criteria()
    np.testing.assert_allclose(ours["delta_k"], table[:, -1], rtol=1e-4)


@pytest.mark.slow
def test_clumppling_reads_the_export(results, exported, tmp_path):
    python = peers.python_with("clumppling")
    call(
        python, "-m", "clumppling", "-i", exported, "-o", tmp_path / "out", "-f", "structure",
        "--extension", "_f", "-v", False, "--random_seed", 1, cwd=tmp_path,
    )  # fmt: skip
    mode = tmp_path / "out/modes/K2M1_avg.Q"
    assert similarity(results.q(k=2).to_numpy(), np.loadtxt(mode)) > 0.99


@pytest.mark.slow
def test_pong_reads_the_export(results, tmp_path):
    pong = peers.program("pong")
    results.export(tmp_path / "q", to="q")
    files = tmp_path / "q" / "admixture"
    call(
        pong, "-m", files / "filemap.txt", "-i", files / "sites.txt", "-o", tmp_path / "out",
        "--disable_server", "-f", "-g", cwd=tmp_path,
    )  # fmt: skip
    summary = (tmp_path / "out/result_summary.txt").read_text()
    assert "k2_chain" in summary and "k3_chain" in summary
