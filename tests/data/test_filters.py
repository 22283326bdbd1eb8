from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from genotype_files import alleles_of, snps, write_vcf

import popdask
from popdask.data.encoding import encode
from popdask.errors import SettingError

VALUES = np.array(
    [
        [[1, 1], [1, 2], [-9, -9], [5, 6]],
        [[1, 1], [2, 2], [-9, -9], [5, 5]],
        [[1, 3], [1, 1], [4, 4], [-9, -9]],
        [[1, 1], [-9, -9], [-9, -9], [-9, -9]],
    ]
)
DATA = encode(VALUES, VALUES < 0, ids=list("abcd"), samples=pd.DataFrame({"site": list("NNSS")}))


@pytest.mark.parametrize(
    ("options", "ids", "loci"),
    [
        ({"keep": "Site=N"}, "ab", "1234"),
        ({"keep": ["a,c", "d"], "drop": "c"}, "ad", "1234"),
        ({"max_locus_missing": 0.5}, "abcd", "124"),
        ({"max_individual_missing": 0.25}, "abc", "1234"),
        ({"max_locus_missing": 0.5, "max_individual_missing": 0}, "ab", "124"),
        ({"min_allele_count": 2}, "abcd", "2"),
        ({"drop": "c", "min_allele_count": 1}, "abd", "24"),
    ],
)
def test_filters(options, ids, loci):
    kept = popdask.read(DATA, **options)
    assert ("".join(kept.ids), "".join(kept.locus_names)) == (ids, loci)
    rows, columns = ["abcd".index(name) for name in ids], [int(name) - 1 for name in loci]
    assert (alleles_of(kept) == alleles_of(DATA)[rows][:, columns]).all()
    assert kept.allele_counts().all()
    assert len(kept.source["filters"]) == len(options)
    assert "filters" not in DATA.source


def test_ids_from_a_file_and_mistakes(tmp_path):
    (tmp_path / "ids.txt").write_text("d\nb\n")
    assert popdask.read(DATA, keep=tmp_path / "ids.txt").ids.tolist() == ["b", "d"]
    with pytest.raises(SettingError, match="no individual has the site W"):
        popdask.read(DATA, drop="site=W")
    with pytest.raises(SettingError, match="leaves no loci"):
        popdask.read(DATA, min_allele_count=9)


def test_one_snp_for_each_rad_locus(tmp_path):
    values = snps(1, 40, 4, missing=0)
    values[0, 0] = -9
    kept = popdask.read(write_vcf(tmp_path / "a", values), one_snp_per_locus=True)
    assert kept.locus_names.tolist() == ["0:1:+", "1:2:+"]
    on_chromosomes = replace(DATA, locus_names=np.array(["1:5", "1:90000", "2:5", "2:7"]))
    with pytest.raises(SettingError, match="1:90000"):
        popdask.read(on_chromosomes, one_snp_per_locus=True)


def test_distances_and_phase_carry_over_lost_loci():
    phase = np.tile([0.5, 0.9, 0.2, 1.0], (4, 1))
    linked = replace(DATA, map_distances=np.array([-1, 2, 3, -1.0]), phase=phase, markov_phase=True)
    kept = linked.take_loci(np.array([0, 2, 3]))
    assert kept.map_distances.tolist() == [-1, 5, -1]
    assert kept.phase[0] == pytest.approx([0.5, 0.9 * 0.2 + 0.1 * 0.8, 1])
