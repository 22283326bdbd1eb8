"""Random genotypes, and writers that imitate the programs whose files popdask reads."""

import numpy as np
from bed_reader import to_bed
from openpyxl import Workbook


def microsatellites(seed, individuals, loci, ploidy=2, missing=0.08):
    random = np.random.default_rng(seed)
    values = 2 * random.integers(0, 5, (individuals, loci, ploidy))
    values += 100 + 13 * (np.arange(loci) % 20)[:, None]
    values[1:][random.random((individuals - 1, loci)) < missing] = -9
    return values


def snps(seed, individuals, loci, missing=0.08):
    random = np.random.default_rng(seed)
    shares = random.uniform(0.1, 0.9, (loci, 1))
    values = (random.random((individuals, loci, 2)) < shares).astype(int)
    values[1:][random.random((individuals - 1, loci)) < missing] = -9
    return values


def alleles_of(genotypes):
    """(sample, locus, copy) allele names, with '' for missing."""
    names = np.append(genotypes.allele_names, "")
    places = genotypes.allele_offsets[:-1, None] + genotypes.calls
    return names[np.where(genotypes.calls < 0, -1, places)]


def as_sets(values):
    """Genotypes up to the names of alleles and the order of copies: who carries each allele."""
    text = np.asarray(values).astype(str)
    return [
        sorted((locus == a).sum(axis=1).tolist() for a in set(locus.ravel()) - {"", "-9"})
        for locus in text.swapaxes(0, 1)
    ]


def save(path, rows, separator="\t"):
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows), "utf-8")
    return path


def names(values):
    return [f"Ms{n + 1}" for n in range(values.shape[1])]


def people(values, missing=-9):
    """Each individual's ID, population (of three) and (locus, copy) genotypes."""
    for row, calls in enumerate(values):
        calls = np.where(calls < 0, missing, calls.astype(object))
        yield f"ind_{row:02}", 1 + 3 * row // len(values), calls


def two_rows(values, leading=lambda name, pop: [name, pop], missing=-9):
    return [[*leading(n, p), *copy] for n, p, calls in people(values, missing) for copy in calls.T]


def one_row(values, leading=lambda name, pop: [name, pop], missing=-9):
    return [[*leading(n, p), *calls.ravel()] for n, p, calls in people(values, missing)]


def packed(calls, digits=3):
    return ["".join(f"{allele:0{digits}}" for allele in call) for call in calls]


def spaced(values):
    return [cell for name in names(values) for cell in (name, "")]


def paired(values, marks=("_a", "_b")):
    return [name + mark for name in names(values) for mark in marks]


def as_bases(values, first):
    """Two of four codes at each SNP, as the RAD pipelines write A, C, G and T."""
    shifts = np.arange(values.shape[1])[:, None] % 4
    return np.where(values < 0, -9, (values + shifts) % 4 + first)


def counts(values, missing):
    return np.where(values[..., 0] < 0, missing, values.sum(axis=2).astype(object))


def genalex_rows(values):
    sizes = np.bincount([pop for _, pop, _ in people(values)])[1:].tolist()
    header = [[values.shape[1], len(values), 3, *sizes], ["Survey", "", "", "P1", "P2", "P3"]]
    rows = one_row(values, lambda name, pop: [name, f"P{pop}"], 0)
    rows = [[*row, "", 10.5 + n, 50.25] for n, row in enumerate(rows)]
    return [*header, ["Sample", "Pop", *spaced(values), "", "X", "Y"], *rows]


def write_workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def write_genepop(path, values):
    rows, last = [["A survey"], [", ".join(names(values))]], None
    for name, pop, calls in people(values, 0):
        rows += [["Pop"]] * (pop != last) + [[f"{name} ,", *packed(calls)]]
        last = pop
    return save(path, rows, " ")


def write_fstat(path, values):
    rows = [[3, values.shape[1], values.max(), 3], *([name] for name in names(values))]
    return save(path, rows + [[pop, *packed(calls)] for _, pop, calls in people(values, 0)], " ")


def write_vcf(path, values):
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    rows = [["##fileformat=VCFv4.2"], fixed + [name for name, _, _ in people(values)]]
    for n, locus in enumerate(values.swapaxes(0, 1)):
        calls = ["./." if a < 0 else f"{a}/{b}:9" for a, b in locus]
        rows.append([1, 1000 * n + 1, f"{n // 2}:{n}:+", "T", "C", ".", ".", ".", "GT:DP", *calls])
    return save(path, rows)


def write_plink(path, values):
    to_bed(path.with_suffix(".bed"), counts(values, -127).astype(np.int8))
    return path.with_suffix(".bed")


def write_ped(path, values):
    save(path.with_suffix(".map"), [[1, name, 0, n] for n, name in enumerate(names(values))])
    rows = one_row(as_bases(values, 1), lambda name, pop: [pop, name, 0, 0, 0, -9], 0)
    return save(path.with_suffix(".ped"), rows, " ")


def write_long(path, values):
    rows = [
        [name, locus, *call]
        for name, _, calls in people(values, "")
        for locus, call in zip(names(values), calls, strict=True)
    ]
    return save(path, [["Sample Name", "Marker", "Allele 1", "Allele 2"], *rows])


def write_tallies(path, values):
    columns = [(j, a) for j in range(values.shape[1]) for a in np.unique(values[:, j]) if a > 0]
    rows = [
        [name, *("NA" if calls[j, 0] < 0 else (calls[j] == a).sum() for j, a in columns)]
        for name, _, calls in people(values)
    ]
    return save(path, [["", *(f"Ms{j}.{a}" for j, a in columns)], *rows], ",")


def cell_each(values, cells, missing, header=("ID", "Site")):
    rows = [[name, f"P{pop}", *cells(calls)] for name, pop, calls in people(values, missing)]
    return [[*header, *names(values)], *rows]


def _coordinates(name, pop):
    return [int(name[-2:]) + 0.5, pop + 0.25]


def _with_ids(values, cells):
    return [[name, *row] for (name, _, _), row in zip(people(values), cells, strict=True)]


def _text(rows, separator="\t", kind=microsatellites):
    return lambda path, values: save(path, rows(values), separator), kind


WRITERS = {
    "two rows": _text(lambda v: [names(v), *two_rows(v)]),
    "two rows, no header": _text(two_rows, " "),
    "two rows, marked IDs": _text(
        lambda v: [
            names(v),
            *([r[0] + "_" + "ab"[n % 2], *r[1:]] for n, r in enumerate(two_rows(v))),
        ]
    ),
    "two rows, full header": _text(lambda v: [["Ind", "Pop", *names(v)], *two_rows(v)]),
    "two rows, one ID": _text(
        lambda v: [
            ["", "", *names(v)],
            *(["", "", *row[2:]] if n % 2 else row for n, row in enumerate(two_rows(v))),
        ]
    ),
    "one row": _text(lambda v: [names(v), *one_row(v)], " "),
    "one row, no header": _text(lambda v: one_row(v, lambda n, p: [int(n[-2:]) + 1, p, p % 2])),
    "one row, headings": _text(lambda v: [["ID", "Pop", *names(v)], *one_row(v)], " "),
    "one row, doubled names": _text(lambda v: [paired(v, ("", "")), *one_row(v)], " "),
    "spreadsheet": _text(
        lambda v: [["", "", *spaced(v)], *one_row(v, lambda n, p: [n.replace("_", " "), p], "")]
    ),
    "tess": _text(lambda v: one_row(v, _coordinates), " "),
    "tess, two rows": _text(lambda v: two_rows(v, lambda n, p: [n, *_coordinates(n, p)]), " "),
    "stacks": _text(
        lambda v: [["", "", *names(v)], *two_rows(as_bases(v, 1), missing=0)], kind=snps
    ),
    "ipyrad": _text(lambda v: two_rows(as_bases(v, 0), lambda n, _: [n, *[""] * 4]), kind=snps),
    "faststructure": _text(
        lambda v: two_rows(as_bases(v, 1), lambda n, _: [int(n[-2:]) + 1] * 6), kind=snps
    ),
    "0 and 1": _text(lambda v: [names(v), *two_rows(v)], kind=snps),
    "table": _text(lambda v: [["ID", "Pop", *paired(v)], *one_row(v, missing="NA")], ","),
    "table, other columns": _text(
        lambda v: [
            ["Tree", "Dbh", *paired(v, ("", ".1")), "Moisture", "Remarks"],
            *([*row, 120 + n, "fine"] for n, row in enumerate(one_row(v, missing=0))),
        ],
        ";",
    ),
    "table, two header rows": _text(
        lambda v: [["", "", *spaced(v)], ["ID", "Pop", *"ab" * v.shape[1]], *one_row(v)], ","
    ),
    "table, unrelated names": _text(
        lambda v: [[f"V{n + 1}" for n in range(2 + v[0].size)], *one_row(v)], ","
    ),
    "a/b": _text(lambda v: cell_each(v, lambda c: [f"{a}/{b}" for a, b in c], "?"), ","),
    "packed": _text(lambda v: cell_each(v, packed, 0), ","),
    "bases": _text(
        lambda v: cell_each(v, lambda c: ["AG-"[a] + "AG-"[b] for a, b in c], 2), ",", snps
    ),
    "counts": _text(lambda v: [["", *names(v)], *_with_ids(v, counts(v, "NA"))], ",", snps),
    "genalex": _text(genalex_rows, ","),
    "genalex workbook": (
        lambda path, v: write_workbook(path, Notes=[["Read me"]], Data=genalex_rows(v)),
        microsatellites,
    ),
    "long": (write_long, microsatellites),
    "tallies": (write_tallies, microsatellites),
    "genepop": (write_genepop, microsatellites),
    "fstat": (write_fstat, microsatellites),
    "vcf": (write_vcf, snps),
    "plink": (write_plink, snps),
    "ped": (write_ped, snps),
    "geno": _text(lambda v: counts(v, 9).T, "", snps),
}
