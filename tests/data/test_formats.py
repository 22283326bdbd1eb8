"""Random genotypes, written in every format and read back; then damaged."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from genotype_files import (
    WRITERS,
    alleles_of,
    as_sets,
    genalex_rows,
    microsatellites,
    save,
    snps,
    write_vcf,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import popdask
from popdask.data.writing import write_structure
from popdask.errors import InputError, PopdaskError

seeds = st.integers(0, 2**32)


@pytest.mark.parametrize("form", WRITERS)
@given(seed=seeds, individuals=st.integers(12, 30), loci=st.integers(4, 12))
@settings(max_examples=5)
def test_genotypes_come_back(tmp_path_factory, form, seed, individuals, loci):
    writer, kind = WRITERS[form]
    values = kind(seed, individuals, loci if kind is microsatellites else 10 * loci)
    genotypes = popdask.read(writer(tmp_path_factory.mktemp("f") / "data", values))
    assert as_sets(alleles_of(genotypes)) == as_sets(values)


@pytest.mark.parametrize("form", WRITERS)
@given(seed=seeds)
@settings(max_examples=15)
def test_damage_is_refused_or_read(tmp_path_factory, form, seed):
    writer, kind = WRITERS[form]
    random = np.random.default_rng(seed)
    path = writer(tmp_path_factory.mktemp("f") / "data", kind(seed, 12, 6))
    path = random.choice(sorted(path.parent.iterdir()))
    data = path.read_bytes()
    at = int(random.integers(len(data) if seed % 2 else min(60, len(data))))
    junk = random.choice([b"", b"x", b"\n", b"\t", b",", b'"', b"-", b"\xff", b"\0", b"9" * 20])
    rest = data[at + int(random.choice([0, 1, 3, 40, len(data)])) :]
    path.write_bytes(data[:at] + junk + rest)
    try:
        found = popdask.check(path)
    except PopdaskError as error:
        assert str(path.parent) in str(error)
    else:
        assert json.loads(json.dumps(found, allow_nan=False))["individuals"] > 0


@given(seed=seeds, ploidy=st.sampled_from([1, 2, 3, 4, 6]))
def test_vcf_agrees_with_htslib(tmp_path_factory, seed, ploidy):
    cyvcf2 = pytest.importorskip("cyvcf2")
    random = np.random.default_rng(seed)
    bases = ["T", "A", "TG", "C"]
    lines = [
        "##fileformat=VCFv4.2",
        "##contig=<ID=1>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\td\te",
    ]
    for position in range(1, 9):
        count, depth = random.integers(1, 5), random.integers(2)
        calls = [
            random.choice(["/", "|"]).join(random.choice([*"0123"[:count], "."], size))
            + ":12" * depth
            for size in [ploidy, *random.integers(1, ploidy + 1, 4)]
        ]
        fixed = ["1", str(position), ".", "T", ",".join(bases[1:count]) or ".", ".", ".", "."]
        lines.append("\t".join([*fixed, "GT" + ":DP" * depth, *calls]))
    path = tmp_path_factory.mktemp("f") / "data.vcf.gz"
    path.write_bytes(gzip.compress("\n".join([*lines, ""]).encode()))
    expected = np.full((5, 8, ploidy), "", object)
    for locus, variant in enumerate(cyvcf2.VCF(str(path))):
        for sample, call in enumerate(variant.genotype.array()[:, :-1]):
            expected[sample, locus] = [bases[a] if a >= 0 else "" for a in call]
    assert alleles_of(popdask.read(path)).tolist() == expected.tolist()


def test_vcf_gives_phase_and_distances(tmp_path):
    path = write_vcf(tmp_path / "data", snps(1, 6, 3))
    assert not popdask.read(path).phased
    path.write_text(path.read_text().replace("/", "|"))
    genotypes = popdask.read(path)
    assert genotypes.phased
    assert genotypes.map_distances == pytest.approx([-1, 0.001, 0.001])


def test_compressed_file_cut_short(tmp_path):
    path = write_vcf(tmp_path / "data", snps(1, 20, 50))
    path.write_bytes(gzip.compress(path.read_bytes())[:-30])
    with pytest.raises(InputError, match="cut short"):
        popdask.read(path)


def test_plink_by_any_name_and_with_a_lost_individual(tmp_path):
    path = WRITERS["plink"][0](tmp_path / "data", snps(2, 12, 30))
    for suffix in (".bim", ".fam", ""):
        assert (popdask.read(path.with_suffix(suffix)).calls == popdask.read(path).calls).all()
    fam = path.with_suffix(".fam")
    fam.write_text(fam.read_text().split("\n", 1)[1])
    with pytest.raises(InputError, match="more than the 11 individuals"):
        popdask.read(path)


@pytest.mark.parametrize("form", ["two rows", "one row", "table", "genepop"])
def test_long_lines_read_like_short_ones(tmp_path, form):
    values = microsatellites(3, 12, 1500)
    genotypes = popdask.read(WRITERS[form][0](tmp_path / "data", values))
    assert (alleles_of(genotypes) == np.where(values < 0, "", values.astype(str))).all()


def test_arrays_datasets_and_frames():
    values = snps(4, 12, 30)
    expected = as_sets(values)
    assert as_sets(alleles_of(popdask.read(np.where(values < 0, np.nan, values)))) == expected
    counts = values.sum(axis=2)
    assert as_sets(alleles_of(popdask.read(counts, allele_counts=True))) == expected
    with pytest.raises(InputError, match="allele_counts=True"):
        popdask.read(counts)
    ids = [f"{n:03}" for n in range(12)]
    dataset = xr.Dataset(
        {
            "call_genotype": (("variants", "samples", "ploidy"), values.swapaxes(0, 1)),
            "sample_id": ("samples", ids),
            "variant_allele": (("variants", "alleles"), [["A", "G"]] * 30),
        }
    )
    genotypes = popdask.read(dataset)
    assert as_sets(alleles_of(genotypes)) == expected
    assert genotypes.ids.tolist() == ids
    assert set(genotypes.allele_names) == {"A", "G"}
    frame = pd.DataFrame(np.where(counts < 0, np.nan, counts), index=ids).add_prefix("snp")
    assert as_sets(alleles_of(popdask.read(frame))) == expected


@given(seed=seeds, ploidy=st.sampled_from([1, 2, 4]))
def test_what_is_written_is_read(tmp_path_factory, seed, ploidy):
    genotypes = popdask.read(microsatellites(seed, 12, 6, ploidy))
    path = tmp_path_factory.mktemp("f") / "data.str"
    write_structure(genotypes, path)
    assert (alleles_of(popdask.read(path)) == alleles_of(genotypes)).all()


def test_limits(tmp_path):
    with pytest.raises(InputError, match="limit is 32"):
        popdask.read(np.zeros((2, 2, 40), int))
    with pytest.raises(InputError, match="limit is 2,000"):
        popdask.read(np.arange(2200).reshape(1100, 1, 2))
    (tmp_path / "a.dat").write_text("1 900000000 4 1\nL1\nL2\n")
    with pytest.raises(InputError, match="900,000,000 loci"):
        popdask.read(tmp_path / "a.dat")


PED = "A a1 0 0 1 -9 A A G T\nA a2 0 0 1 -9 A C 0 0\nRío b1 0 0 2 -9 C C T T\n"
MAP = "1 s1 0 1000\n1 s2 0 3000\n"


def read_ped(folder, ped=PED, loci=MAP, **options):
    (folder / "a.ped").write_text(ped, "utf-8")
    (folder / "a.map").write_text(loci, "utf-8")
    return popdask.read(folder / "a.ped", **options)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "# Stacks v2.66; PLINK v1.07; May 01, 2024\n" + text,
        lambda text: re.sub(r"(\S+)", r'"\1"', text),
        lambda text: text.replace("í", "i\u0301"),
    ],
    ids=["Stacks", "quoted by R", "decomposed accent"],
)
def test_plink_as_other_programs_write_it(tmp_path, saved):
    genotypes = read_ped(tmp_path, saved(PED), saved(MAP))
    assert alleles_of(genotypes)[:, 1].tolist() == [["G", "T"], ["", ""], ["T", "T"]]
    assert genotypes.map_distances == pytest.approx([-1, 0.002])
    path = WRITERS["plink"][0](tmp_path / "data", snps(2, 3, 5))
    fam = "".join(" ".join(line.split()[:6]) + "\n" for line in PED.splitlines())
    path.with_suffix(".fam").write_text(saved(fam), "utf-8")
    for table in (genotypes.samples, popdask.read(path).samples):
        assert table["population"].to_dict() == {"a1": "A", "a2": "A", "b1": "Río"}


@pytest.mark.parametrize(
    ("ped", "loci", "message"),
    [
        (PED.replace("0 0\n", "X X\n"), MAP, "a.ped, line 2: 'X', at locus s2, is not an allele"),
        (PED.replace("G", "0"), MAP, "a.ped, line 1: '0 T', at locus s2, is half missing"),
        (PED, "# a\n1 s1 0 1\n1 s2 NaN 2\n", "a.map, line 3: the position 'NaN'"),
        (PED, "1 s1 0 1\n1 s2 0,5 2\n", "a.map, line 2: the position '0,5'"),
        (PED, "# a\n", "a.map: the file is empty"),
    ],
)
def test_plink_slips_are_named(tmp_path, ped, loci, message):
    with pytest.raises(InputError, match=message):
        read_ped(tmp_path, ped, loci)


def test_ped_with_0_as_an_allele(tmp_path):
    ped = "A a1 0 0 1 -9 0 0 0 1\nA a2 0 0 1 -9 1 1 9 9\n"
    with pytest.raises(InputError, match="--missing"):
        read_ped(tmp_path, ped)
    found = alleles_of(read_ped(tmp_path, ped, missing="9")).tolist()
    assert found == [[["0", "0"], ["0", "1"]], [["1", "1"], ["", ""]]]


@pytest.mark.parametrize("form", ["genepop", "fstat", "packed"])
@pytest.mark.parametrize("code", ["999999", "9999", "-9"])
def test_missing_code_for_a_whole_genotype(tmp_path, form, code):
    values = microsatellites(1, 12, 4, missing=0.2)
    path = WRITERS[form][0](tmp_path / "data", values)
    path.write_text(path.read_text().replace("000000", code))
    assert as_sets(alleles_of(popdask.read(path, missing=code))) == as_sets(values)


def test_genepop_rows_over_several_lines(tmp_path):
    (tmp_path / "a.gen").write_text("T\nL1,L2,L3\nPop\na, 0101\n0102\n0303\nb, 0202 0101\n0304\n")
    assert alleles_of(popdask.read(tmp_path / "a.gen"))[:, 2].tolist() == [["3", "3"], ["3", "4"]]


def test_genalex_sizes_fill_blanks_but_move_nobody(tmp_path):
    rows = genalex_rows(microsatellites(1, 12, 4))
    rows[4][1] = ""

    def populations():
        return popdask.read(save(tmp_path / "a.csv", rows, ",")).samples["population"].tolist()

    assert populations() == ["P1"] * 4 + ["P2"] * 4 + ["P3"] * 4
    rows[0][3:] = 3, 5, 4
    assert populations() == ["P1", "", "P1", "P1"] + ["P2"] * 4 + ["P3"] * 4


@pytest.mark.parametrize("form", ["one row", "spreadsheet", "table", "genalex", "genepop"])
def test_homozygotes_written_once_are_asked_about(tmp_path, form):
    values = microsatellites(1, 18, 6)
    values[values[..., 0] == values[..., 1], 1] = -9
    path = WRITERS[form][0](tmp_path / "data", values)
    assert "write their allele twice" in popdask.check(path)["questions"][0]
    assert not popdask.check(path, ploidy=2)["questions"]
