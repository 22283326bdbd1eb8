"""The largest input that popdask takes. Each limit stands well above real use."""

from popdask.errors import InputError

MAX_INDIVIDUALS = 1_000_000
MAX_LOCI = 20_000_000
MAX_PLOIDY = 32
MAX_ALLELES = 2_000
"""At one locus."""
MAX_COPIES = 4_000_000_000
"""Individuals x loci x ploidy: the bytes that the genotypes alone take in memory."""
MAX_ROWS = 4 * MAX_INDIVIDUALS
"""In a table, whether they are individuals, copies or loci."""
MAX_LINE = 500_000_000
"""Characters in one line of a text file."""
MAX_WORKBOOK_BYTES = 1_000_000_000
"""A workbook's size once unpacked."""


def check_rows(where: object, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_COPIES:
        raise InputError(
            f"{where}: the file passes the limit of {MAX_ROWS:,} rows or {MAX_COPIES:,} cells. "
            "Analyse a subset of the data."
        )


def check_size(where: object, individuals: int, loci: int, ploidy: int) -> None:
    """Refuse data past a limit. Readers call this as soon as they know a count."""
    for count, limit, what in (
        (individuals, MAX_INDIVIDUALS, "individuals"),
        (loci, MAX_LOCI, "loci"),
        (ploidy, MAX_PLOIDY, "copies of each locus"),
        (individuals * loci * ploidy, MAX_COPIES, "allele copies in all"),
    ):
        if count > limit:
            raise InputError(
                f"{where}: there are at least {count:,} {what}, and the limit is {limit:,}. "
                "If that count is right, analyse a subset of the data."
            )
