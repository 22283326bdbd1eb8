"""Genotype likelihoods, and calls with no reads behind them."""

import numpy as np
import pytest
from drifted import read_logs, write_beagle
from genotype_files import save
from hypothesis import given
from hypothesis import strategies as st

import popdask
from popdask.data.reads import CHANCES
from popdask.errors import InputError

HEADER = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]


def vcf(path, keys, rows, alleles=("A", "G")):
    lines = [[1, n + 1, ".", *alleles, ".", ".", ".", keys, *row] for n, row in enumerate(rows)]
    return save(path, [[*HEADER, *(f"s{i}" for i in range(len(rows[0])))], *lines])


def with_likelihoods(path, logs, key="PL", **options):
    scaled = (logs - logs.max(2, keepdims=True)).swapaxes(0, 1)
    numbers = np.rint(-10 * scaled).astype(int) if key == "PL" else scaled.round(3)
    calls = np.array(["0/0", "0/1", "1/1"])[scaled.argmax(2)]
    rows = [
        [f"{call}:{','.join(map(str, cell))}" for call, cell in zip(*row, strict=True)]
        for row in zip(calls, numbers, strict=True)
    ]
    return vcf(path, f"GT:{key}", rows, **options)


def reads(seed, depth, shape=(8, 40)):
    rng = np.random.default_rng(seed)
    return read_logs(rng, rng.binomial(2, 0.3, shape), depth)


@given(st.integers(0, 10**6), st.sampled_from(["beagle", "beagle.gz", "PL", "GL", "swapped"]))
def test_every_form_gives_the_likelihoods_that_were_written(tmp_path_factory, seed, form):
    folder, logs = tmp_path_factory.mktemp("reads"), reads(seed, 1.5)
    if form == "swapped":
        path = with_likelihoods(folder / "a.vcf", logs[..., ::-1], alleles=("G", "A"))
    elif "beagle" in form:
        path = write_beagle(folder / f"a.{form}", logs)
    else:
        path = with_likelihoods(folder / "a.vcf", logs, form)
    found = CHANCES[popdask.read(path).likelihoods]
    # PL is rounded to a tenth of a power of ten, and a score to a fortieth.
    np.testing.assert_allclose(found, 10 ** (logs - logs.max(2, keepdims=True)), 0.16, 3e-6)


def test_a_deep_vcf_gives_calls_unless_asked(tmp_path):
    deep = with_likelihoods(tmp_path / "deep.vcf", reads(1, 25))
    shallow = with_likelihoods(tmp_path / "shallow.vcf", reads(1, 2))
    assert popdask.read(deep).likelihoods is None
    assert popdask.read(deep, likelihoods=True).likelihoods is not None
    assert popdask.read(shallow, likelihoods=False).likelihoods is None
    with pytest.raises(InputError, match="--no-likelihoods"):
        popdask.read(shallow, haploid=True)


@pytest.mark.parametrize("depth", [0.5, 5, 20])
def test_one_read_of_each_genotype_has_the_true_frequency_at_any_depth(tmp_path, depth):
    path = write_beagle(tmp_path / "a.beagle", reads(1, depth, (40, 1_000)))
    calls = popdask.read(path).calls
    drawn = calls[calls >= 0]
    assert abs(drawn.mean() - 0.304) < 4 * np.sqrt(0.21 / len(drawn))


@pytest.mark.parametrize(("right", "wrong"), [("\t0.", "\t-0."), ("\t0.", "\tx"), ("\t", "")])
def test_a_damaged_beagle_line_is_named(tmp_path, right, wrong):
    lines = write_beagle(tmp_path / "a.beagle", reads(1, 2)).read_text().splitlines()
    lines[6] = lines[6][:20] + lines[6][20:].replace(right, wrong)
    (tmp_path / "a.beagle").write_text("\n".join(lines))
    with pytest.raises(InputError, match="line 7"):
        popdask.read(tmp_path / "a.beagle")


@pytest.mark.parametrize(
    ("keys", "usual", "cell", "missing"),
    [
        ("GT:AD:DP:GQ", "0/1:9,9:18:99", "0/0:0,0:0:0", True),
        ("GT:AD:DP:GQ", "0/1:9,9:18:99", "0/0:7,0:7:0", False),
        ("GT:AD:DP", "0/1:9,9:18", "0/0:0,0:.", True),
        ("GT:PL", "0/1:99,0,99", "0/0:0,0,0", True),
        ("GT:DP:GQ", "0/1:18:99", "1/1:0:40", False),
        ("GT:DP:GP", "0/1:18:0,1,0", "1/1:0:0,0.01,0.99", False),
        ("GT:DP:GP", "0/1:18:0,1,0", "1/1:0:0.2,0.3,0.5", True),
        ("GT:DP", "0/1:18", "0/0", False),
    ],
)
def test_a_call_with_no_reads_is_missing_at_any_site(tmp_path, keys, usual, cell, missing):
    rows = [[usual, usual]] * 3_000 + [[usual, cell]]
    assert popdask.read(vcf(tmp_path / "a.vcf", keys, rows)).untyped().sum() == missing
