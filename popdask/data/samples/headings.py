"""What the usual column headings mean."""

import re
from collections.abc import Iterable

IDS = (
    "id", "iid", "sampleid", "individualid", "indid", "sample", "samplename", "individual", "ind",
    "indiv", "indv", "label", "name", "specimen", "specimenid", "isolate", "accession", "samples",
    "individuals", "inds", "ids", "names", "indnames", "sampleno", "animal", "animalid",
)  # fmt: skip
POPULATIONS = ("population", "pop", "popid", "populationid", "popname", "popdata", "pops")
SITES = (
    "location", "locdata", *POPULATIONS, "site", "locality", "sitename", "siteid", "sitecode",
    "samplingsite", "samplinglocation", "popcode", "colony", "deme",
)  # fmt: skip
LONGITUDES = ("longitude", "long", "lon", "lng", "decimallongitude")
LATITUDES = ("latitude", "lat", "decimallatitude")
EASTINGS = ("x", "easting", "utmx", "utme", "xcoord", "coordx")
NORTHINGS = ("y", "northing", "utmy", "utmn", "ycoord", "coordy")
MARKERS = ("marker", "locus", "markername", "locusname")

_OTHERS = (
    "fid", "sex", "gender", "phenotype", "flag", "popflag", "year", "month", "day", "date", "time",
    "age", "region", "group", "cluster", "species", "family", "plot", "elevation", "altitude",
    "depth", "weight", "mass", "length", "height", "ploidy", "plate", "well", "cohort", "habitat",
    "country", "notes", "comment", "comments", "mother", "father", "parent", "dam", "sire", "no",
    "number", "index", "row", "code", "subpop", "strata", "stage", "generation", "zone", "extra",
)  # fmt: skip
# lat_deg is not among these, since it may be the whole degrees beside a column of minutes.
_QUALIFIERS = re.compile(
    r"(lat|latitude|lon|long|lng|longitude)"
    r"([\W_]+(dd|dms|dec(imal)?([\W_]*deg(rees)?)?|wgs\W?84|[nsew]|north|south|east|west))+\W*"
)
_KNOWN = {*IDS, *SITES, *LONGITUDES, *LATITUDES, *EASTINGS, *NORTHINGS, *_OTHERS}
_OURS = ("population", "location", "site", "flag", "x", "y", "latitude", "longitude")
_STANDARD = {name: name for name in _OURS} | {"popflag": "flag", "locdata": "location"}


def fold(name: str) -> str:
    """A heading without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def key(name: str) -> str:
    """Folded, and without a unit in brackets: `Latitude (°N)` is `latitude`."""
    bare = re.sub(r"\s*[(\[].*[)\]]$", "", name).casefold().replace("\xba", " ")
    return fold(match[1] if (match := _QUALIFIERS.fullmatch(bare)) else bare)


def hemisphere(name: str) -> str:
    """N, S, E or W, if the heading of a coordinate names just one of them."""
    words = re.findall("[a-z]+", name.casefold())
    sides = {w[0] for w in words if w in ("n", "s", "e", "w", "north", "south", "east", "west")}
    # (d m s) stands for degrees, minutes and seconds.
    return sides.pop().upper() if len(sides) == 1 and "m" not in words else ""


def find(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """The columns that bear one of these names, in the order of the names."""
    keys = [(key(column), column) for column in columns]
    return [column for name in names for found, column in keys if found == name]


def describes_samples(name: str) -> bool:
    """Whether a heading is a usual one for something other than a locus."""
    return key(name) in _KNOWN or bool(re.search(r"[a-z_ .]ID$|[_ .]id$", name))


def may_be_gene(name: str) -> bool:
    """Whether a usual heading is written as a gene's symbol is, such as AGE or DAM."""
    return name.isupper() and len(name) == 3 and key(name) in _OTHERS and name != "FID"


def standard(name: str) -> str:
    """One spelling for the headings that popdask itself looks for."""
    return _STANDARD.get(fold(name), name)
