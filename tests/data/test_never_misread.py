"""Every format and orientation is read right, or asked about with an option that reads it right."""

import bz2
import csv
import gzip
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from genotype_files import WRITERS, alleles_of, as_sets, counts, save, snps, write_vcf
from hypothesis import given, settings
from hypothesis import strategies as st
from snp_files import DOUBTFUL, SELF_EVIDENT, framed, loci, simulate

import popdask
from popdask.data.checking import require_settled
from popdask.errors import InputError, PopdaskError

SIZES = st.sampled_from([(6, 8), (8, 12), (12, 6), (9, 40), (40, 10), (30, 150), (120, 60)])
SEEDS = st.integers(0, 2**32)
_OPTIONS = re.compile(r"(?:--[a-z-]+(?: (?:-?\d+\b|(?<=locus )\w+))? ?)+")


def keywords(flags):
    found = {}
    for name, value in re.findall(r"--([a-z-]+)(?: (-?\w+))?", shlex.join(flags.split())):
        number = int(value) if value.isdecimal() and name != "first-locus" else value
        found[name.removeprefix("no-").replace("-", "_")] = number if value else name[:3] != "no-"
    return found


def readings(path, depth=3, **options):
    """What is read with no option, or else by following each option that is suggested."""
    try:
        genotypes = popdask.read(path, **options)
        require_settled(genotypes)
    except PopdaskError as error:
        suggested = [keywords(flags) for flags in _OPTIONS.findall(str(error))]
        # An option may be offered as an addition to the one before it.
        suggested += [a | b for a, b in zip(suggested, suggested[1:], strict=False)]  # noqa: RUF007
        for more in suggested if depth else ():
            if not more.keys() <= options.keys():
                yield from readings(path, depth - 1, **options | more)
    else:
        yield genotypes


def is_right(genotypes, values):
    return genotypes.calls.shape == values.shape and as_sets(alleles_of(genotypes)) == as_sets(
        values
    )


@pytest.mark.parametrize("form", SELF_EVIDENT)
@given(seed=SEEDS, size=SIZES)
@settings(max_examples=8)
def test_read_with_no_option(tmp_path_factory, form, seed, size):
    values = simulate(form, seed, *size)
    genotypes = popdask.read(SELF_EVIDENT[form](tmp_path_factory.mktemp("f") / "data", values))
    require_settled(genotypes)
    assert is_right(genotypes, values)


@pytest.mark.parametrize("form", [*DOUBTFUL, *WRITERS])
@given(seed=SEEDS, size=SIZES)
@settings(max_examples=6)
def test_read_right_or_asked_about(tmp_path_factory, form, seed, size):
    if form in WRITERS:
        writer, kind = WRITERS[form]
        values = kind(seed, min(size[0], 99), size[1])
    else:
        writer, values = DOUBTFUL[form], simulate(form, seed, *size)
    path = writer(tmp_path_factory.mktemp("f") / "data", values)
    assert any(is_right(genotypes, values) for genotypes in readings(path))


@pytest.mark.parametrize("form", SELF_EVIDENT)
@given(seed=SEEDS)
@settings(max_examples=12)
def test_damage_gives_no_traceback(tmp_path_factory, form, seed):
    random = np.random.default_rng(seed)
    path = SELF_EVIDENT[form](tmp_path_factory.mktemp("f") / "data", simulate(form, seed, 9, 6))
    damaged = random.choice(sorted(path.parent.iterdir()))
    data = damaged.read_bytes()
    at = int(random.integers(len(data)))
    junk = random.choice([b"", b"x", b"\n", b"\t", b",", b'"', b"-", b"\xff", b"9" * 20])
    damaged.write_bytes(data[:at] + junk + data[at + int(random.choice([0, 1, 40, len(data)])) :])
    try:
        assert popdask.check(path)["individuals"] > 0
    except PopdaskError as error:
        assert str(path.parent) in str(error)


def test_cases(public_data):
    folder = public_data / "cases/files"
    names = ("individuals", "loci", "ploidy", "missing_copies")
    for case in csv.DictReader((folder / "manifest.tsv").read_text().splitlines(), delimiter="\t"):
        found = readings(folder / case["file"], 2 if case["outcome"] == "read or ask" else 0)
        right = [
            all(str(facts[name]) == case[name] for name in names if case[name])
            for facts in map(popdask.check, found)
        ]
        assert right == [] if case["outcome"] == "refuse" else any(right), case["file"]


def test_polyploid_dosages(tmp_path):
    dosages = np.random.default_rng(1).integers(0, 5, (10, 12))
    rows = [
        ["id", *(f"snp{n}" for n in range(12))],
        *([f"t{n}", *r] for n, r in enumerate(dosages)),
    ]
    path = save(tmp_path / "a.csv", rows, ",")
    with pytest.raises(InputError, match="--allele-counts --ploidy 4"):
        popdask.read(path)
    for options in ({}, {"allele_counts": True}):
        assert (
            (alleles_of(popdask.read(path, ploidy=4, **options)) == "1").sum(2) == dosages
        ).all()


def test_silicodart_is_dominant(tmp_path):
    values = snps(1, 8, 12)
    titles = ["CloneID", "CallRate", "Reproducibility"]
    path = framed(titles, lambda n: [900 + n, 1, 1], "011-", ",", ["job"])(tmp_path / "a", values)
    genotypes = popdask.read(path)
    require_settled(genotypes)
    assert genotypes.ambiguous_loci().all()
    assert ((alleles_of(genotypes)[..., 0] == "1") == (values.sum(2) > 0)).all()


@pytest.mark.parametrize("name", ["MAT", "DAM"])
def test_a_locus_named_like_a_heading(tmp_path, name):
    rows = [[f"t{n}", "A", f"{100 + n % 3}/102", "150/152", "200/202"] for n in range(8)]
    path = save(tmp_path / "a.csv", [["sample", "pop", name, "Ms2", "Ms3"], *rows], ",")
    assert popdask.read(path).locus_names.tolist() == [name, "Ms2", "Ms3"]
    assert popdask.read(path, first_locus="Ms2").samples.columns.tolist() == ["population", name]


@pytest.mark.parametrize(("title", "cell"), [("Litter", 1), ("Bio1", 2)])
def test_a_count_beside_the_loci_is_asked_about(tmp_path, title, cell):
    values = snps(1, 20, 30)
    rows = ([f"t{n}", cell, *row] for n, row in enumerate(counts(values, "NA")))
    path = save(tmp_path / "a.csv", [["sample", title, *loci(values)], *rows], ",")
    with pytest.raises(InputError, match="--first-locus scaf1_101 if it is no locus"):
        popdask.read(path)
    assert is_right(popdask.read(path, first_locus="scaf1_101"), values)


def test_times_seasons_and_measurements_are_no_loci(tmp_path):
    header, calls = ["sample", "Start", *(f"Ms{n}" for n in range(6))], ["1/2", "2/2"] * 3

    def read(cell):
        rows = ([f"t{n}", cell, *calls] for n in range(8))
        return popdask.read(save(tmp_path / "a.csv", [header, *rows], ","))

    assert read("12:30").samples.columns.tolist() == ["Start"]
    with pytest.raises(InputError, match="--first-locus Ms0"):
        read("2019/20")
    rows = ([f"s{n}", 100 + 7 * n, n + 3, 900 - n] for n in range(12))
    with pytest.raises(InputError, match="measurements"):
        popdask.read(save(tmp_path / "a.csv", [["site", "rain", "temp", "elev"], *rows], ","))


def test_plink_text_under_another_name(tmp_path):
    path = SELF_EVIDENT["tped"](tmp_path / "a", snps(1, 8, 12))
    with pytest.raises(InputError, match=r"FILE\.tped"):
        popdask.read(path.rename(tmp_path / "b.txt"))


def test_check_shows_genotypes_and_roles(cli, tmp_path):
    rows = [["sample", "site", "A1", "B1"], ["x", "N", "A/G", "?"], ["y", "N", "G/G", "C/T"]]
    shown = cli("check", save(tmp_path / "a.csv", rows, ",")).stdout
    assert "column 1 (sample): ID" in shown
    assert "column 3 (A1) to 4 (B1): loci" in shown
    assert re.search(r"A1 +B1\n +x +A/G +\?/\?\n +y +G/G +C/T", shown)


def test_mixed_ploidy_is_not_missing_data(tmp_path):
    path = write_vcf(tmp_path / "a.vcf", snps(1, 4, 6, missing=0))
    path.write_text(re.sub(r"(\d/\d):9\n", r"\1/\1:9\n", path.read_text()))
    found = popdask.check(path, max_individual_missing=0)
    assert (found["ploidies"], found["missing_copies"]) == ({"2": 3, "4": 1}, 0)


def test_compression_is_known_by_contents(tmp_path):
    values = snps(1, 6, 9)
    text = write_vcf(tmp_path / "a", values).read_bytes()
    for name, data in {"a.gz": text, "b": bz2.compress(text, 5)}.items():
        (tmp_path / name).write_bytes(data)
        assert is_right(popdask.read(tmp_path / name), values)
    plain = gzip.compress(text)
    extra = b"\x06\x00BC\x02\x00" + (len(plain) + 7).to_bytes(2, "little")
    (tmp_path / "c").write_bytes(plain[:3] + b"\x04" + plain[4:10] + extra + plain[10:])
    with pytest.raises(InputError, match="end block"):
        popdask.read(tmp_path / "c")


def test_eigenstrat(tmp_path):
    values = snps(1, 7, 9)
    cells = counts(values, 9).T
    text = "".join("".join(map(str, row)) + "\n" for row in cells)
    (tmp_path / "a.geno.gz").write_bytes(gzip.compress(text.encode()))
    save(tmp_path / "a.ind", [[f"i{n}", "U", "North" if n else "Ignore"] for n in range(7)])
    save(tmp_path / "a.snp", [[f"rs{n}", 1, n / 100, n, "T", "C"] for n in range(9)])
    genotypes = popdask.read(tmp_path / "a.geno.gz")
    assert (genotypes.ids[0], genotypes.locus_names[8]) == ("i1", "rs8")
    assert ((alleles_of(genotypes) == "T").sum(2) == values[1:].sum(2).clip(0)).all()
    assert genotypes.map_distances[1:] == pytest.approx(1)


CAPPED = """
import resource, sys
import popdask.data.reading
resource.setrlimit(resource.RLIMIT_CPU, (25, 25))
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
try:
    popdask.read(sys.argv[1])
except popdask.errors.InputError as error:
    print(error)
"""
VCF = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"
SITE = "1\t1\t.\tA\tC\t.\t.\t.\tGT" + "\t0/1" * 50_000 + "\n"


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize(
    ("head", "block", "repeats"),
    [
        ("", "".join(f"i{n} 1 100 102\n" for n in range(100_000)), 50),
        ("", "".join(f"i{n} 1 100 102\n" for n in range(100_000)), 15),
        pytest.param("", ("a" + " 1" * 50_000 + "\n") * 100, 1000, marks=pytest.mark.slow),
        pytest.param(VCF + "\ti" * 50_000 + "\n", SITE * 50, 1000, marks=pytest.mark.slow),
    ],
    ids=["rows", "individuals", "cells", "VCF"],
)
def test_input_past_a_limit_is_refused_under_a_cap(tmp_path, head, block, repeats):
    path = tmp_path / "a.gz"
    path.write_bytes(gzip.compress(head.encode()) + gzip.compress(block.encode()) * repeats)
    done = subprocess.run([sys.executable, "-c", CAPPED, path], capture_output=True, text=True)
    assert "limit" in done.stdout.replace(str(path), ""), done.stderr
