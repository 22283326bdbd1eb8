"""Old results become a store."""

import shutil

import numpy as np
import pandas as pd
import peers
import pytest
from hypothesis import given
from hypothesis import strategies as st

import popdask
from popdask.compat.old_results import read_f, read_q
from popdask.errors import InputError, StoreError
from popdask.simulate import populations, similarity

Q = np.array([[0.9, 0.1], [0.8, 0.2], [0.25, 0.75], [0.0, 1.0]])


def f_file(path, q=Q, *, labels="abcd", mean=-100.0, reps=200, allele=101, head="", **block):
    """A result as STRUCTURE lays it out, cut down to what is read."""
    rows = (
        f"{i + 1:3} {labels[i]:>8}    (0)    {i // 2 + 1} :  " + " ".join(f"{x:.3f}" for x in row)
        for i, row in enumerate(q)
    )
    block = {"FREQSCORR": 1, "SEED": abs(int(mean))} | block
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"\n\n{'-' * 52}\nSTRUCTURE by Pritchard, Stephens and Donnelly (2000)\n"
        f"Run parameters:\n   {len(q)} individuals\n   1 loci\n"
        f"   {q.shape[1]} populations assumed\n"
        f"   100 Burn-in period\n   {reps} Reps\n{head}\n"
        f"Estimated Ln Prob of Data   = {mean - 5.1:.1f}\nMean value of ln likelihood = {mean}\n"
        "Variance of ln likelihood   = 10.1\n\nInferred ancestry of individuals:\n"
        "        Label (%Miss) Pop:  Inferred clusters\n" + "\n".join(rows) + "\n\n\n"
        "Estimated Allele Frequencies in each cluster\n\nLocus 1 : m\n1 alleles\n"
        f"0.0% missing data\n {allele}   (1.000) 1.000 1.000\n\n"
        "Values of parameters used in structure:\n"
        + "".join(f"{name}={value},\t" for name, value in block.items())
    )
    return path


def imported(tmp_path, **options):
    return popdask.import_results(tmp_path / "old", tmp_path / "s.zarr", **options)


def test_replicates_are_aligned_and_keep_their_printed_estimate(tmp_path):
    f_file(tmp_path / "old/run_10_f", Q[:, ::-1], mean=-102.0)
    f_file(tmp_path / "old/run_2_f")
    for other in ("run_2_q", "run_2_1", "notes.txt", "._run_2_f"):
        (tmp_path / "old" / other).write_text("not a result")
    results = imported(tmp_path)
    assert results.store.groups == [("admixture", 2)]
    assert results.q(k=2).index.tolist() == list("abcd")
    assert similarity(Q, results.q(k=2).to_numpy()) == pytest.approx(1, abs=1e-5)
    assert results.chains(k=2)["penalised_likelihood"].tolist() == pytest.approx([-105.1, -107.1])
    assert results.store.samples["population"].tolist() == ["1", "1", "2", "2"]
    with pytest.raises(StoreError, match="already exists"):
        imported(tmp_path)


def test_settings_that_act_make_models_and_others_do_not(tmp_path):
    old = tmp_path / "old"
    f_file(old / "a_f", ALPHA=1, GENSBACK=2)
    f_file(old / "b_f", mean=-101.0, ALPHA=5, GENSBACK=0)
    f_file(old / "independent/a_f", FREQSCORR=0)
    f_file(old / "c_f", head="NO ADMIXTURE model assumed\nLOCPRIOR model used")
    store = imported(tmp_path).store
    assert {model: store.group(model, k).sizes["chain"] for model, k in store.groups} == {
        "admixture-correlated": 2,
        "admixture-independent": 1,
        "no-admixture-locprior": 1,
    }


def test_run_lengths_part_only_where_they_meet_at_one_k(tmp_path):
    f_file(tmp_path / "old/k1_f", np.ones((4, 1)))
    f_file(tmp_path / "old/k2_f", reps=900)
    assert imported(tmp_path).models == ["admixture"]
    f_file(tmp_path / "old/pilot_f")
    assert sorted(imported(tmp_path, overwrite=True).store.groups) == [
        ("admixture-100+200", 1),
        ("admixture-100+200", 2),
        ("admixture-100+900", 2),
    ]


def test_runs_with_one_seed_count_once(tmp_path, capsys):
    f_file(tmp_path / "old/a_f", OUTFILE="a")
    f_file(tmp_path / "old/b_f", OUTFILE="b")
    f_file(tmp_path / "old/renamed.txt", SEED=3)
    assert len(imported(tmp_path).chains(k=2)) == 2
    assert "same seed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("other", "what"),
    [
        ({"q": Q[:3]}, "numbers of individuals"),
        ({"labels": "abdc"}, "order"),
        ({"allele": 7}, "alleles"),
    ],
)
def test_a_mixture_of_data_sets_is_refused(tmp_path, other, what):
    f_file(tmp_path / "old/a_f")
    f_file(tmp_path / "old/b_f", mean=-90.0, **other)
    with pytest.raises(InputError, match=f"a_f and .*b_f come from different data sets.*{what}"):
        imported(tmp_path)
    assert not (tmp_path / "s.zarr").exists()


def test_resampled_loci_give_q_and_no_likelihood(tmp_path):
    f_file(tmp_path / "old/a_f")
    f_file(tmp_path / "old/b_f", mean=-90.0, allele=7)
    group = imported(tmp_path, different_loci=True).store.group("admixture", 2)
    assert group.sizes["chain"] == 2 and "log_likelihood_mean" not in group


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: text.index("  3        c")], "2 rows of ancestry follow, for 4"),
        (lambda text: text.replace("0.250 0.750", "0.250"), r"line \d+: this is not 2 proportions"),
        (lambda text: text.replace("0.250 0.750", "-nan -nan"), "this is not 2 proportions"),
        (lambda text: text.replace("200 Reps", ""), "no line gives the number of Reps"),
        (lambda text: text[:100], "there is no line 'Inferred ancestry"),
        (lambda text: "", r"a_f: .*"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, damage, message):
    path = f_file(tmp_path / "old/a_f")
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=message):
        imported(tmp_path)


def test_windows_line_ends_and_a_likelihood_that_is_not_a_number(tmp_path, capsys):
    path = f_file(tmp_path / "old/a_f")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n").replace(b"-105.1", b"-1.#IND"))
    assert len(imported(tmp_path).q(k=2)) == 4
    assert "no likelihood" in capsys.readouterr().out


def test_an_empty_folder_says_what_is_wanted(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        imported(tmp_path)
    (tmp_path / "old").mkdir()
    with pytest.raises(InputError, match="There are no results"):
        imported(tmp_path)


@given(
    k=st.integers(1, 12),
    seed=st.integers(0, 99),
    form=st.sampled_from(["%.6f", "%.4f", "%.3e", "%g"]),
    separator=st.sampled_from([" ", "\t", ",", "  "]),
    leading=st.sampled_from([[], ["ind{}"], ["{}"], ["ind{}", "3"], ["{}", "1"]]),
)
def test_any_file_of_q_reads_back(tmp_path_factory, k, seed, form, separator, leading):
    q = np.random.default_rng(seed).dirichlet(np.full(k, 0.2), 7)
    rows = (
        [cell.format(i + 1) for cell in leading] + [form % x for x in row]
        for i, row in enumerate(q)
    )
    path = tmp_path_factory.mktemp("q") / "run.Q"
    path.write_text("\r\n".join(map(separator.join, rows)))
    run = read_q(path)
    np.testing.assert_allclose(run.q, q, atol=0.001)
    assert (run.labels is not None) + (run.populations is not None) == len(leading)


def test_population_zero_is_no_cluster(tmp_path):
    (tmp_path / "out_q").write_text("a  0 0.9000 0.1000 \nb  0 0.2000 0.8000 \n")
    assert read_q(tmp_path / "out_q").k == 2


def test_files_of_q_take_ids_and_sites_from_a_table(tmp_path):
    for folder in ("run1", "run2", "supervised/K2"):
        (tmp_path / "old" / folder).mkdir(parents=True)
        np.savetxt(tmp_path / "old" / folder / "cats.2.Q", Q, "%.6f")
    table = pd.DataFrame({"id": list("wxyz"), "site": list("nnss")})
    results = imported(tmp_path, samples=table, join_by_order=True)
    assert sorted(results.models) == ["imported", "imported-supervised"]
    assert len(results.chains("imported", 2)) == 2
    assert results.q("imported", 2).index.tolist() == list("wxyz")


@pytest.mark.parametrize(
    ("pattern", "ks", "individuals", "estimate"),
    [
        ("corvina*_f", [2, 3], 187, -7536.7),
        ("starmie*_f", [2, 3], 100, -1648.3),
        ("pophelper*_f", [2], 551, -67802.5),
    ],
)
def test_real_results_import(public_data, tmp_path, pattern, ks, individuals, estimate):
    results = popdask.import_results((public_data / "corpus").glob(pattern), tmp_path / "s.zarr")
    assert results.store.groups == [("admixture", k) for k in ks]
    assert results.q(k=2).shape == (individuals, 2)
    assert results.summary()["penalised_likelihood"].iloc[0] == pytest.approx(estimate)


@pytest.mark.slow
def test_the_command_imports_and_the_report_follows(cli, public_data, tmp_path):
    assert (
        "different data sets"
        in cli("import", public_data / "corpus", status=1, cwd=tmp_path).stderr
    )
    (tmp_path / "old").mkdir()
    for path in (public_data / "corpus").glob("starmie*"):
        shutil.copy(path, tmp_path / "old")
    assert "admixture: K = 2, 3" in cli("import", "old", "-o", "s.zarr", cwd=tmp_path).stdout
    cli("report", "s.zarr", cwd=tmp_path)
    assert "imported without their genotypes" in (tmp_path / "s.html").read_text()


@pytest.mark.slow
def test_structures_own_pedigrees_import_as_its_q(small, tmp_path):
    genotypes = small.genotypes.take_loci(np.arange(4))
    options = {"USEPOPINFO": 1, "MIGRPRIOR": 0.3, "PRINTQHAT": 1, "INTERMEDSAVE": 2}
    peers.structure(genotypes, tmp_path / "old", 3, 200, 8000, **options)
    assert len(read_f(tmp_path / "old/out_f").pedigrees) == 20
    results = imported(tmp_path)
    assert len(results.chains(k=3)) == 1
    np.testing.assert_allclose(results.q(k=3), read_q(tmp_path / "old/out_q").q, atol=0.03)
    results.export(tmp_path / "csv")
    assert len(pd.read_csv(tmp_path / "csv/admixture/k3/migrants.csv")) == 20
    results.report(tmp_path / "report.html")


@pytest.mark.slow
def test_data_sets_with_the_same_labels_and_alleles_are_told_apart(tmp_path):
    for seed in (1, 2):
        genotypes = populations(individuals=20, loci=20, k=2, seed=seed).genotypes
        peers.structure(genotypes, tmp_path / f"old/{seed}", 2, 10, 10)
    with pytest.raises(InputError, match="different alleles"):
        imported(tmp_path)
