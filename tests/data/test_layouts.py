"""Layouts and codes that could be read in more than one way."""

import numpy as np
import pytest
from genotype_files import (
    alleles_of,
    genalex_rows,
    microsatellites,
    names,
    one_row,
    paired,
    save,
    snps,
    two_rows,
    write_workbook,
)

import popdask
from popdask.data.checking import require_settled
from popdask.data.writing import write_structure
from popdask.errors import InputError, SettingError

VALUES = microsatellites(1, 12, 5)


@pytest.fixture
def read(tmp_path):
    def read(rows, separator="\t", **options):
        rows = [line.split() for line in rows.split(";")] if isinstance(rows, str) else rows
        return popdask.read(save(tmp_path / "data.txt", rows, separator), **options)

    return read


@pytest.mark.parametrize("code", [-9, -1, -99, -999, 0, 999, "NA", "?", ""])
def test_missing_codes(read, code):
    genotypes = read([names(VALUES), *one_row(VALUES, missing=code)])
    assert ((genotypes.calls < 0) == (VALUES < 0)).all()
    require_settled(genotypes)


def test_zero_beside_another_missing_code_must_be_settled(read):
    rows = [names(VALUES), *two_rows(VALUES)]
    rows[1][2] = 0
    with pytest.raises(SettingError, match="--missing -9,0"):
        require_settled(read(rows))
    assert read(rows, missing="-9,0").calls[0, 0, 0] == -1
    require_settled(read(rows, missing=-9))
    with pytest.raises(InputError, match="--missing 0,-9"):
        read(rows, missing=0)


def test_zero_among_haploid_codes_is_not_guessed(read):
    rows = [["A1", "B1", "C1"], *([f"i{n}", n % 7, n % 5, n % 6] for n in range(12))]
    with pytest.raises(InputError, match="--missing 0"):
        read(rows)


def test_population_or_locus_is_not_guessed(read):
    inbred = np.repeat(snps(1, 12, 30, missing=0)[..., :1] + 1, 2, axis=2)
    inbred[:, :12] = np.repeat([1, 2], 6)[:, None, None]
    rows = two_rows(inbred, lambda name, _: [name])
    with pytest.raises(InputError, match="--loci 30 if it is a locus, else --loci 29"):
        read(rows)
    assert read(rows, loci=29).samples["population"].tolist() == list("111111222222")
    assert read(rows, population_column=False).num_loci == 30


@pytest.mark.parametrize("layout", [two_rows, one_row])
@pytest.mark.parametrize("header", [names(VALUES)[1:], [*names(VALUES), "Ms6"]])
def test_header_with_a_name_too_few_or_many(read, layout, header):
    with pytest.raises(InputError, match="line 1: the header has"):
        read([header, *layout(VALUES)])


@pytest.mark.parametrize("layout", [two_rows, one_row])
@pytest.mark.parametrize("header", [[], [names(VALUES)]])
def test_short_first_individual_is_no_header(read, layout, header):
    rows = layout(VALUES)
    rows[0].pop()
    with pytest.raises(InputError, match=f"line {1 + len(header)}:"):
        read(header + rows)


def test_rows_of_an_individual_apart(read):
    rows = two_rows(VALUES)
    with pytest.raises(InputError, match="Sort the rows"):
        read([names(VALUES), *rows[::2], *rows[1::2]])


def test_table_that_lost_a_column(read):
    rows = [["ID", "Pop", *paired(VALUES)], *one_row(VALUES)]
    for lost in (2, 5, 11):
        with pytest.raises(InputError, match="does not have 2 columns"):
            read([row[:lost] + row[lost + 1 :] for row in rows], ",")


def test_table_with_totals_or_its_columns_reversed(read):
    rows = [["ID", "Pop", *paired(VALUES)], *one_row(VALUES)]
    expected = alleles_of(read(rows, ","))
    assert (alleles_of(read([*rows, ["Total", "", *[999] * 10]], ",")) == expected).all()
    assert (alleles_of(read([row[::-1] for row in rows], ",")) == expected[:, ::-1, ::-1]).all()


def test_first_individual_with_many_remarks_is_no_header(read):
    header = ["Tag", "Pop", *paired(VALUES[:, :3]), *(f"Remark{n}" for n in "uvwxyz")]
    rows = one_row(VALUES[:, :3], lambda name, pop: [int(name[-2:]) + 1, pop])
    rows = [[*row, *["odd" if n == 0 else ""] * 6] for n, row in enumerate(rows)]
    assert read([header, *rows], ",").calls.shape == (12, 3, 2)


def test_first_locus_on_another_scale(read):
    values = microsatellites(1, 40, 6)
    values[:, 0] = np.where(values[:, 0] > 0, values[:, 0] - 90, -9)
    for layout in (one_row, two_rows):
        assert read(layout(values)).calls.shape == values.shape


def test_haploid_table_and_tetraploid_rows(read):
    haploid, tetraploid = microsatellites(2, 20, 12, 1), microsatellites(2, 20, 6, 4)
    assert read([["ID", "Pop", *names(haploid)], *one_row(haploid)]).calls.shape == (20, 12, 1)
    for header in ([], [names(tetraploid)]):
        for layout in (one_row, two_rows):
            assert read(header + layout(tetraploid)).calls.shape == (20, 6, 4)


def test_every_column_and_row_of_mainparams(read):
    text = "A B; -9 7; -1 0.5; x 1 1 4 0 q 1 7; x 1 1 4 0 q 2 7; 0.5 1;"
    text += "y 2 0 5 1 r 2 3; y 2 0 5 1 r 2 3; 0.5 0"
    stated = dict.fromkeys(["marker_names", "recessive_row", "distance_row", "phase_rows"], True)
    stated |= {
        f"{c}_column": True for c in ("label", "population", "flag", "location", "phenotype")
    }
    stated |= {"extra_columns": 1, "individuals": 2, "loci": 2, "ploidy": 2, "one_row": False}
    genotypes = read(text, markov_phase=True, missing=-9, **stated)
    assert genotypes.samples.loc["y"].to_dict() == {
        "population": "2", "flag": "0", "location": "5", "phenotype": "1", "extra_1": "r",
    }  # fmt: skip
    assert genotypes.null_alleles.tolist() == [-1, 1]
    assert genotypes.map_distances.tolist() == [-1, 0.5]
    assert genotypes.phase.tolist() == [[0.5, 1], [0.5, 0]]
    assert (read(text.replace(" q ", " q;"), **stated).calls == genotypes.calls).all()
    with pytest.raises(SettingError, match="--markov-phase"):
        require_settled(read(text))
    with pytest.raises(InputError, match="2 individuals, but 3 are declared"):
        read(text, **stated | {"individuals": 3})


def test_recessive_row(read, tmp_path):
    genotypes = read("A B; 1 -9; x 4 5; x 6 5; y 6 5; y 6 7")
    assert genotypes.allele_names.tolist() == ["1", "4", "6", "5", "7"]
    assert alleles_of(genotypes)[0].tolist() == [["4", "6"], ["5", "5"]]
    write_structure(genotypes, tmp_path / "again.str")
    assert popdask.read(tmp_path / "again.str").null_alleles.tolist() == [0, -1]
    with pytest.raises(InputError, match="x shows the recessive allele 4"):
        read("A B; 4 -9; x 4 5; x 6 5; y 6 5; y 6 7")
    polyploid = read("A B; -9 -999;" + "x 4 5;" * 3 + "y 6 5;" * 3)
    assert polyploid.dosage_unknown.tolist() == [True, False]


def test_one_binary_value_a_locus(read):
    bands = snps(1, 12, 20)[..., :1]
    rows = [["ID", "Pop", *names(bands)], *one_row(bands)]
    assert read(rows).ploidy == 1
    with pytest.raises(SettingError, match="--haploid, or --dominant"):
        require_settled(read(rows))
    require_settled(read(rows, haploid=True))
    dominant = read(rows, dominant=True)
    assert (alleles_of(dominant) == np.where(bands < 0, "", bands.astype(str))).all()
    assert dominant.ploidy == 2
    assert set(dominant.allele_names[dominant.allele_offsets[:-1] + dominant.null_alleles]) == {"0"}
    assert read(rows, dominant=True, ploidy=4).dosage_unknown.all()


def test_null_alleles_are_added_unseen():
    plain, genotypes = popdask.read(VALUES), popdask.read(VALUES, null_alleles=True)
    assert (alleles_of(genotypes) == alleles_of(plain)).all()
    assert not genotypes.allele_counts()[
        genotypes.allele_offsets[:-1] + genotypes.null_alleles
    ].any()


def test_lists_of_alleles(read):
    text = "ID A1 B1; x 101/103/105 201; y 101/103 201/203; z 105 203; w 101/103/105/107 201/205"
    with pytest.raises(SettingError, match="--unknown-dosage"):
        require_settled(read(text))
    genotypes = read(text, unknown_dosage=True)
    assert (genotypes.calls >= 0).all()
    assert set(alleles_of(genotypes)[1, 0]) == {"101", "103"}


def test_genepop_over_lines_with_a_haploid_locus(tmp_path):
    path = tmp_path / "a.gen"
    path.write_text("Title\nA\nB\nmt\nPOP\nRío Claro, 1 , 0102 0000\n 03\npop\nb,0100 0304 01\n")
    genotypes = popdask.read(path)
    assert genotypes.ids.tolist() == ["Río Claro, 1", "b"]
    assert alleles_of(genotypes)[0].tolist() == [["1", "2"], ["", ""], ["3", ""]]
    assert alleles_of(genotypes)[1, 0].tolist() == ["1", ""]


def test_two_sheets_of_genotypes(tmp_path):
    path = write_workbook(tmp_path / "a", All=genalex_rows(VALUES), Some=genalex_rows(VALUES[:9]))
    with pytest.raises(InputError, match="--sheet"):
        popdask.read(path)
    assert popdask.read(path, sheet="some").samples["x"].tolist()[-1] == "18.5"
