"""Sample tables: reading, joining, and using their columns."""

import numpy as np
import pandas as pd
import pytest
from genotype_files import save, write_workbook

import popdask
from popdask.data import samples
from popdask.data.encoding import encode
from popdask.errors import InputError, SettingError

TABLE = "id,site,latitude\n007,Río Claro,45.5\n7,Höhe,-3.25\nb 2,Río Claro,12\n"
EXPECTED = {"site": ["Río Claro", "Höhe", "Río Claro"], "latitude": ["45.5", "-3.25", "12"]}
HEADER, *ROWS = TABLE.splitlines(keepends=True)


def genotypes(ids=("007", "7", "b 2"), **columns):
    values = np.ones((len(ids), 2, 2), int)
    return encode(values, values < 0, ids=ids, samples=pd.DataFrame(columns))


@pytest.fixture
def join(tmp_path):
    def join(text, data=None, encoding="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return popdask.read(data or genotypes(), samples=tmp_path / "t.csv", **options).samples

    return join


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace(",", "\t").replace("\n", "\r"),
        TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "sep=;\n" + TABLE.replace(",", ";"),
        "Survey of 2024,,\n,,\n" + TABLE.replace("\n", "\n\n"),
        "Exported:,today\n" + TABLE,
        "ID, Site, LATITUDE\n" + "".join(reversed(ROWS)),
        TABLE.replace("45.5", '"45,5"').replace("-3.25", '"-3,25"'),
        TABLE + ROWS[0] + "spare,Elsewhere,1\n",
        TABLE.replace("b 2", "B_2"),
    ],
)
def test_any_way_of_saving(join, text, encoding):
    assert join(text, encoding=encoding).to_dict("list") == EXPECTED


def test_workbook_and_frame(tmp_path):
    rows = [["id", "site", "latitude"], ["007", "Río Claro", 45.5], [7, "Höhe", -3.25]]
    rows.append(["b 2", "Río Claro", 12.0])
    path = write_workbook(tmp_path / "t", Notes=[["Read me"]], Samples=[["Survey"], [], *rows])
    for table in (path, pd.DataFrame(rows[1:], columns=rows[0]).set_index("id")):
        assert popdask.read(genotypes(), samples=table).samples.to_dict("list") == EXPECTED


def test_population_map_replaces_the_files_populations(join):
    table = join("7\tB\n007\tA\nb 2\tA\n", genotypes(population=["1", "1", "1"]))
    assert table.to_dict("list") == {"file_population": ["1"] * 3, "population": ["A", "B", "A"]}


def test_population_map_with_ids_second_and_in_any_script(join):
    assert join("伐跌腹垫\tb 2\nA\t7\nA\t007\n")["population"].tolist() == ["A", "A", "伐跌腹垫"]


def test_unmatched_and_repeated_ids_are_listed(join):
    with pytest.raises(InputError, match=r"no row for ID 007\. Rows that match nothing: 07"):
        join(TABLE.replace("007", "07"))
    assert len(join(TABLE.replace("007", "07"), drop="007")) == 2
    with pytest.raises(InputError, match=r"7 \(line 3, line 5\)"):
        join(TABLE + "7,Other,1\n")


def test_order_only_on_request(join):
    nameless = np.ones((3, 2, 2), int)
    for text in ("1.5 2\n2.5 3\n3.5 4\n", "id,x,y\n1,1.5,2\n2,2.5,3\n3,3.5,4\n"):
        with pytest.raises(InputError, match="--join-by-order"):
            join(text, popdask.read(nameless))
        assert join(text, popdask.read(nameless), join_by_order=True)["x"].iloc[2] == "3.5"


def test_by_site(join, tmp_path):
    data = genotypes(("1", "2", "3"), population=["2", "1", "2"])
    assert join("Pop,depth\n1,10\n2,20\n3,30\n", data)["depth"].tolist() == ["20", "10", "20"]
    with pytest.raises(InputError, match="no row for ID 3"):
        join("id,depth\n1,10\n2,20\n", data)
    sites = save(tmp_path / "s.tsv", [["Site", "depth"], ["Höhe", 1], ["Río Claro", 2]])
    assert join(TABLE, sites=sites)["depth"].tolist() == ["2", "1", "2"]


def test_row_numbers_are_not_ids(join):
    table = join('"","id","site"\n1,3,C\n2,1,A\n3,2,B\n', genotypes(("1", "2", "3")))
    assert table["site"].tolist() == ["A", "B", "C"]


def test_columns(join):
    table = join("id,Lat,Long (°E),Soil,Depth\n007,1,2,wet,NA\n7,3,4,Wet,2\nb 2,5,6,dry,3 m\n")
    assert samples.coordinate_columns(table) == ("Long (°E)", "Lat", True)
    assert samples.numbers(table, "LAT").tolist() == [1, 3, 5]
    with pytest.raises(SettingError, match="Did you mean Depth"):
        samples.find_column(table, "dept")
    with pytest.raises(InputError, match="empty or NA for 007"):
        samples.numbers(table, "depth")
    with pytest.raises(InputError, match="not a plain number for b 2"):
        samples.numbers(table[1:], "depth")
    with pytest.raises(InputError, match="both 'wet' and 'Wet'"):
        samples.labels(table, "soil")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["98.125", "120", "45.375"], [98.125, 120, 45.375]),
        (["1,200", "950", "3.5"], [1200, 950, 3.5]),
        (["1,200", "950", "3,5"], [1.2, 950, 3.5]),
        (["1.200", "950", "3,5"], [1200, 950, 3.5]),
        (["1.200", "1.234.567", "3"], [1200, 1234567, 3]),
        (["1 200", "950", "3"], [1200, 950, 3]),
        (["1,200", "950", "3"], None),
    ],
)
@pytest.mark.parametrize("separator", "\t;")
@pytest.mark.parametrize("other", ["1", "1,2", "1.2"])
def test_a_column_alone_decides_its_decimal_mark(join, cells, expected, separator, other):
    rows = [("id", "depth", "plate"), *zip(("007", "7", "b 2"), cells, [other] * 3, strict=True)]
    table = join("".join(separator.join(row) + "\n" for row in rows))
    if expected:
        assert samples.numbers(table, "depth").tolist() == expected
    else:
        with pytest.raises(InputError, match="'1,200'"):
            samples.numbers(table, "depth")


def places(heading, latitude, longitude="72"):
    rows = (f"{name}\t{latitude}\t{longitude}\n" for name in ("007", "7", "b 2"))
    return f"id\t{heading}\tlongitude\n" + "".join(rows)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("latitude", "41°10'30\"S"),
        ("latitude", "S 41º 10.5\u2032"),
        ("latitude", "41 10 30 s"),
        ("latitude", "41d10m30sS"),
        ("latitude", "-41:10:30"),
        ("latitude", "41,175° S"),
        ("Lat (d m s)", "-41 10 30"),
        ("Latitude (°S)", "41.175"),
        ("Latitude (°S)", "-41.175"),
        ("lat_S", "41°10.5'"),
        ("Latitude (°N)", "-41,175"),
    ],
)
def test_coordinates_as_people_type_them(join, heading, cell):
    assert samples.numbers(join(places(heading, cell)), "latitude") == pytest.approx(-41.175)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("145.1", "swapped"), ("41.2 E", "swapped"), ("41°70'", "no angle"), ("-41 N", "disagree")],
)
def test_impossible_coordinates(join, cell, message):
    with pytest.raises(InputError, match=f"t.csv, line 2: .*{message}"):
        join(places("latitude", cell))


def test_projected_coordinates_under_the_wrong_heading_are_kept(join):
    table = join(places("lat", "5427173.2", "442694.1"))
    assert samples.coordinate_columns(table) == ("longitude", "lat", False)


def test_lengths_and_whole_degrees_are_no_coordinates(join):
    rows = "".join(f"{name},41,10,450\n" for name in ("007", "7", "b 2"))
    assert samples.coordinate_columns(join("id,lat_deg,lat_min,Long\n" + rows)) is None


def test_several_tables_are_all_joined(cli, tmp_path):
    data = save(tmp_path / "g.csv", [["id", "A", "B"], *([n, "1/2", "2/2"] for n in "abc")], ",")
    first = save(tmp_path / "a.tsv", [["id", "site"], ["a", "N"], ["b", "N"], ["c", "S"]])
    second = save(tmp_path / "b.tsv", [["site", "depth"], ["S", 5], ["N", 7]])
    assert "site, depth" in cli("check", data, "--samples", first, "--samples", second).stdout
    table = popdask.read(data, samples=[pd.read_table(first), second]).samples
    assert table["depth"].tolist() == ["7", "7", "5"]


@pytest.mark.parametrize(
    ("encoding", "site"),
    [("cp1250", "Łódź"), ("windows-1251", "Москва"), ("shift_jis", "東京"), ("mac_roman", "Höhe")],
)
def test_other_encodings_are_shown_and_mended(tmp_path, encoding, site):
    path = tmp_path / "t.csv"
    path.write_bytes(f"id,site\n007,{site}\n7,b\nb 2,b\n".encode(encoding))
    assert "--encoding" in " ".join(popdask.check(genotypes(), samples=path)["notes"])
    found = popdask.check(genotypes(), samples=path, encoding=encoding)
    assert (found["sites"][0]["name"], found["notes"]) == (site, [])
