"""Filters and PLINK's formats, held against PLINK and EIGENSOFT themselves."""

import shutil
import subprocess
from fractions import Fraction
from math import comb

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from genotype_files import alleles_of, as_sets, microsatellites
from hypothesis import given, settings
from hypothesis import strategies as st

import popdask
from popdask.data.filters.hardy_weinberg import p_values
from popdask.errors import SettingError


def linked_bed(path, seed, individuals=90, loci=400, missing=0.05):
    """Three chromosomes, on which a copy mostly repeats its neighbour. Some loci are inbred."""
    random = np.random.default_rng(seed)
    draws = random.random((loci, individuals, 2))
    for locus in range(1, loci):
        draws[locus] = np.where(
            random.random(draws.shape[1:]) < 0.8, draws[locus - 1], draws[locus]
        )
    draws[::7, ::2, 1] = draws[::7, ::2, 0]
    counts = (draws < random.uniform(0, 0.6, (loci, 1, 1))).sum(2).T.astype(np.int8)
    counts[random.random(counts.shape) < missing] = -127
    about = {
        "fid": np.arange(individuals) * 3 // individuals + 1,
        "chromosome": np.arange(loci) * 3 // loci + 1,
        "bp_position": np.cumsum(random.integers(1, 900, loci)),
    }
    to_bed(path, counts, about)
    return path


def run(program, path, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    out = path.with_name("out")
    command = [program, "--bfile", path.with_suffix(""), "--memory", 700, "--out", out, *arguments]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return out


def kept(path, **options):
    return popdask.read(path, **options).locus_names.tolist()


@given(
    seed=st.integers(0, 2**32),
    limit=st.sampled_from([0.1, 0.2, 0.5]),
    window=st.sampled_from([10, 50, 100]),
    missing=st.sampled_from([0, 0.1]),
)
@settings(max_examples=12)
def test_pruning(tmp_path_factory, seed, limit, window, missing):
    path = linked_bed(tmp_path_factory.mktemp("f") / "a.bed", seed, missing=missing)
    out = run("plink1.9", path, "--indep-pairwise", window, window // 10, limit)
    theirs = out.with_suffix(".prune.in").read_text().split()
    assert kept(path, max_ld=limit, ld_window=window) == theirs


@pytest.mark.parametrize(
    ("flags", "options"),
    [(["--maf", 0.1], {"min_maf": 0.1}), (["--bp-space", 2000], {"thin": 2000})],
)
def test_frequency_and_distance(tmp_path, flags, options):
    path = linked_bed(tmp_path / "a.bed", 1)
    out = run("plink1.9", path, *flags, "--make-bed")
    assert kept(path, **options) == kept(out.with_suffix(".bed"))


@pytest.mark.parametrize("least", [0.001, 0.05])
def test_hardy_weinberg_within_sites(tmp_path, least):
    path = linked_bed(tmp_path / "a.bed", 2)
    passed = set(kept(path))
    for family in "123":
        (tmp_path / "site").write_text(family)
        out = run(
            "plink1.9", path, "--keep-fam", tmp_path / "site", "--hwe", least, "--write-snplist"
        )
        passed &= set(out.with_suffix(".snplist").read_text().split())
    assert set(kept(path, min_hwe_p=least)) == passed != set(kept(path))


@given(tallies=st.tuples(*[st.integers(0, 40)] * 3))
def test_exact_test_against_whole_numbers(tallies):
    size, copies = sum(tallies), tallies[1] + 2 * tallies[0]
    ways = {
        mixed: 2**mixed * comb(size, mixed) * comb(size - mixed, (copies - mixed) // 2)
        for mixed in range(copies % 2, min(copies, 2 * size - copies) + 1, 2)
    }
    exact = Fraction(sum(w for w in ways.values() if w <= ways[tallies[1]]), sum(ways.values()))
    assert p_values(*np.array(tallies)[:, None])[0] == pytest.approx(float(exact), rel=1e-9)


def test_pooled_sites_and_many_alleles():
    values = microsatellites(1, 400, 6, missing=0)
    values[200:, 0] += 20
    values[:, 1, 1] = values[:, 1, 0]
    sites = pd.DataFrame({"site": np.repeat(["a", "b"], 200)})
    assert kept(values, min_hwe_p=1e-4) == list("3456")
    assert kept(values, min_hwe_p=1e-4, samples=sites, join_by_order=True) == list("13456")
    with pytest.raises(SettingError, match="codominant diploids"):
        kept(values, min_hwe_p=0.01, null_alleles=True)


def test_dropping_loci_and_the_words_for_the_methods(tmp_path):
    path = linked_bed(tmp_path / "a.bed", 3)
    (tmp_path / "list").write_text("sid1\nsid3\n")
    assert kept(path, drop_loci=[str(tmp_path / "list"), "sid4,sid5"])[:2] == ["sid2", "sid6"]
    options = {"min_maf": 0.05, "max_ld": 0.5, "thin": 500, "min_hwe_p": 0.01}
    genotypes = popdask.read(path, drop_loci="chromosome=1,3", **options)
    assert set(genotypes.chromosomes) == {"2"}
    assert ["--" in step["why"] for step in genotypes.source["filters"]] == [False] * 5
    with pytest.raises(SettingError, match="no locus has the name sid0"):
        kept(path, drop_loci="sid0")


@pytest.mark.parametrize(
    ("program", "flags", "suffix"),
    [
        ("plink1.9", ["--recode", "transpose"], ".tped"),
        ("plink1.9", ["--recode", "compound-genotypes"], ".ped"),
        ("plink1.9", ["--recode", "AD", "include-alt"], ".raw"),
        ("plink2", ["--export", "A"], ".raw"),
        ("plink2", ["--export", "A-transpose"], ".traw"),
        ("plink2", ["--make-pgen"], ".pgen"),
        ("plink2", ["--make-pgen", "vzs"], ".psam"),
    ],
)
def test_what_plink_writes(tmp_path, program, flags, suffix):
    if "--make-pgen" in flags:
        pytest.importorskip("pgenlib")
    path = linked_bed(tmp_path / "a.bed", 4, 30, 40)
    bim = path.with_suffix(".bim")
    bim.write_text(bim.read_text().replace("A1", "T").replace("A2", "C"))
    ours = alleles_of(popdask.read(run(program, path, *flags).with_suffix(suffix)))
    expected = alleles_of(popdask.read(path))
    assert as_sets(ours) == as_sets(expected)
    assert suffix == ".raw" or (np.sort(ours) == np.sort(expected)).all()


@pytest.mark.parametrize("form", ["EIGENSTRAT", "PACKEDANCESTRYMAP"])
def test_what_convertf_writes(tmp_path, form):
    if not shutil.which("convertf"):
        pytest.skip("EIGENSOFT is not installed")
    path = linked_bed(tmp_path / "a.bed", 5, 30, 40)
    for suffix, old, new in ((".bim", "A1\tA2", "T\tC"), (".fam", " 0\n", " 1\n")):
        path.with_suffix(suffix).write_text(path.with_suffix(suffix).read_text().replace(old, new))
    (tmp_path / "par").write_text(
        f"genotypename: a.bed\nsnpname: a.bim\nindivname: a.fam\noutputformat: {form}\n"
        "genotypeoutname: b.geno\nsnpoutname: b.snp\nindivoutname: b.ind\n"
    )
    subprocess.run(["convertf", "-p", "par"], cwd=tmp_path, check=True, capture_output=True)
    assert (alleles_of(popdask.read(tmp_path / "b.geno")) == alleles_of(popdask.read(path))).all()
