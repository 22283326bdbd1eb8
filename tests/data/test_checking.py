"""`check`, on made-up and on real files."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from genotype_files import alleles_of, as_sets, microsatellites, names, save, two_rows

import popdask
from popdask.errors import InputError, SettingError

VALUES = microsatellites(1, 24, 6)


def changed(where, value):
    values = VALUES.copy()
    values[where] = value
    return values


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        (changed((0, 1, 0), 0), "0 is counted as an allele"),
        (changed((0, 1, 0), 1150), "1150 at 2"),
        (changed(3, VALUES[0, :, ::-1]), "typed twice: 1 = 4"),
        (changed(3, -9), "Individuals with no genotypes"),
        (changed(np.s_[:, 2], -9), "Loci with no genotypes: 3"),
        (VALUES[..., [0, 0]], "no heterozygote"),
    ],
)
def test_warnings(values, warning):
    assert not popdask.check(VALUES)["warnings"]
    assert warning in " ".join(popdask.check(values)["warnings"])


def test_command(cli, tmp_path):
    rows = two_rows(VALUES, lambda name, _: [name, "[red]" if name < "ind_02" else "Big"])
    path = save(tmp_path / "a.str", [names(VALUES), *rows])
    assert "very uneven, from 2 in [red] to 22 in Big" in cli("check", path).stdout
    found = json.loads(cli("check", path, "--json", "--drop", "ind_00").stdout)
    assert (found["individuals"], found["missing_copies"]) == (23, (VALUES < 0).sum())


@pytest.mark.parametrize("verb", [popdask.run, popdask.pca, popdask.assign])
def test_no_analysis_goes_on_while_a_question_is_open(verb, tmp_path):
    values = changed((0, 1, 0), 0)
    rows = two_rows(values, lambda name, _: [name, "a" if name < "ind_12" else "b"])
    with pytest.raises(SettingError, match="0 stands among fragment sizes"):
        verb(save(tmp_path / "a.str", [names(values), *rows]), tmp_path / "out")


def test_reading_needs_no_compiler():
    code = "import sys, popdask.api.checking; assert not {'numba', 'dask'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_forms_agree(public_data):
    expected = as_sets(alleles_of(popdask.read(public_data / "forms/two_rows.str")))
    paths = [path for path in (public_data / "forms").glob("*.*") if path.suffix != ".md"]
    assert len(paths) >= 16
    for path in paths:
        assert as_sets(alleles_of(popdask.read(path))) == expected, path


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("empty", ": the file is empty"),
        ("last_row_lost", ", line 24: .* Restore"),
        ("letter_in_allele_on_line_6", ", line 6: '14O'.* Write"),
        ("short_row_on_line_6", ", line 6: .* Restore"),
    ],
)
def test_broken_forms(public_data, name, message):
    with pytest.raises(InputError, match=f"{name}.str{message}"):
        popdask.read(public_data / f"forms/broken/{name}.str")


def test_real_files_give_their_true_counts(public_data):
    corpus = public_data / "corpus"
    counts = ("individuals", "loci", "ploidy", "populations", "missing_copies")
    for entry in csv.DictReader((corpus / "manifest.tsv").read_text().splitlines(), delimiter="\t"):
        table = corpus / "sucker.popmap.txt" if entry["file"] == "sucker.bed" else None
        found = popdask.check(corpus / entry["file"], samples=table)
        assert [found[c] for c in counts] == [int(entry[c]) for c in counts], entry["file"]


def test_real_files_of_the_same_genotypes_agree(public_data):
    def read(name):
        return alleles_of(popdask.read(public_data / "corpus" / name))

    assert (read("corvina.gen") == read("corvina_locdata.str")).all()
    assert (read("corvina.dat") == read("corvina_locdata.str")).all()
    assert as_sets(read("sucker.bed")[:, :500]) == as_sets(read("sucker_plink.recode.strct_in"))


def test_columns_that_a_notebook_adds_become_text():
    genotypes = popdask.read(VALUES)
    genotypes.samples["flag"] = [1, 0] * 12
    assert popdask.read(genotypes).samples["flag"].tolist() == ["1", "0"] * 12
