"""Writers that imitate the files of SNP pipelines, most of which have a row for each locus."""

import numpy as np
from genotype_files import counts, microsatellites, one_row, packed, people, save, snps, two_rows

HAPMAP = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode"


def ids(values):
    return [name for name, _, _ in people(values)]


def trees(values):
    """Names that say nothing of being individuals."""
    return [f"{['elm', 'ash', 'oak'][n % 3]}{n // 3 + 1}" for n in range(len(values))]


def loci(values):
    return [f"scaf{n // 3 + 1}_{101 + 37 * n}" for n in range(values.shape[1])]


def plain_loci(values):
    return [f"M{n + 1}" for n in range(values.shape[1])]


def coded(values, codes):
    """(locus, individual) cells, from the codes for 0, 1 and 2 copies and for missing."""
    return np.array(list(codes), object)[counts(values, 3).astype(int).T].tolist()


def matrix(codes, corner=("",), rows=loci, sideways=True, separator=","):
    def write(path, values):
        cells = coded(values, codes)
        down, across = rows(values), trees(values)
        if not sideways:
            cells, down, across = zip(*cells, strict=True), across, down
        body = ([name, *row] for name, row in zip(down, cells, strict=True))
        return save(path, [[*corner, *across], *body], separator)

    return write


def framed(titles, leading, codes, separator="\t", above=()):
    def write(path, values):
        rows = ([*leading(n), *row] for n, row in enumerate(coded(values, codes)))
        top = [[*["*"] * len(titles), *[cell] * len(values)] for cell in above]
        return save(path, [*top, [*titles, *ids(values)], *rows], separator)

    return write


def hapmap(codes):
    return framed(HAPMAP.split(), lambda n: [f"S{n}", "A/G", 1, 9 * n, "+", *["NA"] * 6], codes)


DART = ["AlleleID", "CloneID", "SNP", "SnpPosition", "CallRate", "FreqHets", "RepAvg"]


def dart_leading(n, change="9:A>G"):
    return [f"{7000 + n}|F|0-{change}-9:A>G", 7000 + n, change, 9, 1, 0, 1]


def write_dart_two_rows(path, values):
    rows = [[*["*"] * len(DART), *["plate"] * len(values)], [*DART, *ids(values)]]
    for n, pair in enumerate(zip(coded(values, "110-"), coded(values, "011-"), strict=True)):
        rows += [[*dart_leading(n, ""), *pair[0]], [*dart_leading(n), *pair[1]]]
    return save(path, rows, ",")


def pedigree(values):
    return [[f"P{pop}", name, 0, 0, 0, -9] for name, pop, _ in people(values)]


def write_tped(path, values):
    save(path.with_suffix(".tfam"), pedigree(values), " ")
    cells = coded(values, ["A A", "A G", "G G", "0 0"])
    rows = [[1, f"rs{n}", 0, 100 * n, *row] for n, row in enumerate(cells)]
    return save(path.with_suffix(".tped"), rows, " ")


def write_raw(path, values):
    titles = [f"rs{n}_{end}" for n in range(values.shape[1]) for end in ("G", "HET")]
    cells = zip(*coded(values, ["0 0", "1 1", "2 0", "NA NA"]), strict=True)
    rows = ([*who, *row] for who, row in zip(pedigree(values), cells, strict=True))
    return save(path, [["FID IID PAT MAT SEX PHENOTYPE", *titles], *rows], " ")


def write_012(path, values):
    save(path.with_suffix(".012.indv"), ([name] for name in ids(values)))
    save(path.with_suffix(".012.pos"), (name.split("_") for name in loci(values)))
    return save(path.with_suffix(".012"), ([n, *row] for n, row in enumerate(counts(values, -1))))


def write_genetix(path, values):
    rows = [[values.shape[1], "a.gtx"], [3, "populations"]]
    for n, locus in enumerate(values.swapaxes(0, 1)):
        alleles = np.unique(locus[locus > 0])
        rows += [[f"Ms{n}"], [len(alleles), *alleles]]
    for site in (1, 2, 3):
        own = [[f"{name:>10}", *packed(c)] for name, pop, c in people(values, 0) if pop == site]
        rows += [[f"Site {site}"], [len(own)], *own]
    return save(path, rows, " ")


def write_arlequin(path, values):
    rows = [["# A survey\n[Profile]\nDataType=MICROSAT # or DNA\nGenotypicData=1\n[Data]"]]
    for site in (1, 2, 3):
        own = [(name, calls) for name, pop, calls in people(values, "?") if pop == site]
        rows += [[f'SampleName="Site {site}"\nSampleSize={len(own)}\nSampleData= {{']]
        for name, calls in own:
            rows += [[name, 1, *calls[:, 0]], ["", "", *calls[:, 1]]]
        rows += [["}"]]
    return save(path, rows)


def write_two_columns_each(path, values):
    titles = [name + mark for name in trees(values) for mark in ("_a", "_b")]
    rows = ([f"Ms{n}", *locus.ravel()] for n, locus in enumerate(values.swapaxes(0, 1)))
    return save(path, [["Locus", *titles], *rows], ",")


def write_two_snps_a_tag(path, values):
    titles = [f"tag{n // 2}_{n % 2 + 1}" for n in range(values.shape[1])]
    rows = ([name, *row] for name, row in zip(trees(values), counts(values, "NA"), strict=True))
    return save(path, [["id", *titles], *rows], ",")


def without_ids(layout):
    return lambda path, values: save(path, layout(values, lambda _, pop: [pop]))


CALLS, COUNTS = ["0/0", "0/1", "1/1", "NA"], [0, 1, 2, "NA"]
SELF_EVIDENT = {
    "R, calls": matrix(CALLS),
    "R, no corner": matrix(['"A/A"', '"A/G"', '"G/G"', "NA"], corner=(), separator=" "),
    "markers": matrix(["AA", "AB", "BB", "--"], corner=["Marker"]),
    "IUPAC": matrix("ARGN", corner=["sample"], sideways=False),
    "colons": matrix(["12:12", "12:14", "14:14", ""], corner=["sample"], sideways=False),
    "deletions": matrix(["TT", "T-", "--", "0"], corner=["sample"], sideways=False),
    "HapMap": hapmap(["AA", "AG", "GG", "NN"]),
    "HapMap, IUPAC": hapmap("ARGN"),
    "HapMap, indels": hapmap("+0-N"),
    "Stacks": framed(
        ["# Catalog Locus ID", "Cnt"], lambda n: [n, 8], ["AC", "AC/GT", "GT/GT", "-"]
    ),
    "traw": framed(
        ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"], lambda n: [1, f"s{n}", 0, n, *"AG"], COUNTS
    ),
    "DArT, one row": framed(DART, dart_leading, "021-", ",", above=["job", 1, "A1"]),
    "DArT, two rows": write_dart_two_rows,
    "tped": write_tped,
    "raw": write_raw,
    "012": write_012,
    "GENETIX": write_genetix,
    "Arlequin": write_arlequin,
    "two columns an individual": write_two_columns_each,
}
"""Read with no option, at any size."""
DOUBTFUL = {
    f"{name}, {'loci' if sideways else 'individuals'} in rows, {rows.__name__}, {corner}": matrix(
        codes, [corner], rows, sideways
    )
    for name, codes in {"calls": CALLS, "counts": COUNTS, "centred": [-1, 0, 1, "NA"]}.items()
    for sideways in (True, False)
    for rows, corner in ((loci, ""), (loci, "id"), (plain_loci, ""))
} | {
    "two SNPs a tag": write_two_snps_a_tag,
    "no IDs, two rows": without_ids(two_rows),
    "no IDs, one row": without_ids(one_row),
}
"""May be asked about."""


def simulate(form, seed, individuals, count):
    lengths = form in ("GENETIX", "Arlequin") or form.startswith(("two columns", "no IDs"))
    return (microsatellites if lengths else snps)(seed, individuals, count)
