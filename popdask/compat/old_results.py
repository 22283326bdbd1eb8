"""Reading one old run: an `_f` file, or a file of Q from STRUCTURE, ADMIXTURE and their kin."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from popdask.compat.writing import ANCESTRY, FREQUENCIES, PARAMETERS
from popdask.data.samples import headings
from popdask.data.text.decoding import TextFile
from popdask.data.text.grid import read_grids
from popdask.data.text.words import has_decimals, number
from popdask.settings.run import MAX_CLUSTERS

Lines = list[tuple[int, str]]

_COUNTS = {
    "NUMINDS": "individuals",
    "NUMLOCI": "loci",
    "MAXPOPS": "populations assumed",
    "BURNIN": "Burn-in period",
    "NUMREPS": "Reps",
}
_SWITCHES = {
    "NOADMIX": "NO ADMIXTURE model assumed",
    "LOCPRIOR": "LOCPRIOR model used",
    "USEPOPINFO": "USEPOPINFO turned on",
    "RECESSIVEALLELES": "RECESSIVE ALLELES model used",
}
_ROW = re.compile(r"\s*\d+\s+(?:(.*?\S)\s+)?\(\s*(\d+)\)\s*(-?\d+)?\s*:(.*)")
Q_NAME = re.compile(r".*(_q|\.q|\.meanq|\.qopt)(\.txt)?", re.IGNORECASE)
_ROUNDING = 0.001
"""Twice the most that a value printed to three decimals can be off."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OldRun:
    path: Path
    q: np.ndarray
    labels: tuple[str, ...] | None = None
    populations: tuple[str, ...] | None = None
    missing: tuple[str, ...] | None = None
    """Each individual's percentage of missing data."""
    alleles: str | None = None
    """A digest of each locus's alleles, whose order of first appearance marks a data set."""
    parameters: dict[str, str] = field(default_factory=dict)
    """Empty for a file of Q."""
    likelihood: tuple[float, float] | None = None
    """The mean and variance of the log-likelihood."""
    pedigrees: dict[int, tuple[float, np.ndarray]] = field(default_factory=dict)
    """By row: the probability of being a resident, and (generation, cluster) of the others."""

    @property
    def k(self) -> int:
        return self.q.shape[1]


def read_f(path: Path, encoding: str | None = None) -> OldRun:
    file = TextFile(path, encoding)
    lines = [(at, line.strip()) for at, line in file.lines()]
    start = _find(lines, ANCESTRY)
    if start == len(lines):
        raise file.error(None, f"there is no line {ANCESTRY!r}. If the run did not end, remove it.")
    frequencies, last = _find(lines, FREQUENCIES), _find(lines, PARAMETERS)
    head = "\n".join(line for _, line in lines[:start])
    parameters = _parameters(file, head, " ".join(line for _, line in lines[last + 1 :]))
    k, expected = int(parameters["MAXPOPS"]), int(parameters["NUMINDS"])
    body = lines[start + 1 : min(frequencies, last)]
    rows = [(at, match) for at, line in body if (match := _ROW.fullmatch(line))]
    if len(rows) != expected or not rows:
        raise file.error(
            lines[start][0],
            f"{len(rows):,} rows of ancestry follow, for {expected:,} individuals. The file is "
            "cut short or damaged: copy it again, or remove it.",
        )
    _check_k(file, k)
    q, pedigrees = [], {}
    for row, (at, match) in enumerate(rows):
        if "|" in match[4]:
            shares, pedigrees[row] = _pedigrees(file, at, match[4], k)
        else:
            shares = [number(cell) for cell in match[4].partition("(")[0].split()]
        q.append(_ancestry(file, at, shares, k))
    labels, missing, populations = zip(*(match.groups()[:3] for _, match in rows), strict=True)
    loci = [line.split()[0] for _, line in lines[frequencies:last] if line[:1] not in ("E", "F")]
    return OldRun(
        path=path,
        q=np.array(q),
        labels=None if None in labels else labels,
        populations=None if None in populations else populations,
        missing=missing,
        alleles=hashlib.sha256(" ".join(loci).encode()).hexdigest() if last < len(lines) else None,
        parameters=parameters,
        likelihood=_likelihood(head),
        pedigrees=pedigrees,
    )


def read_any_q(path: Path, encoding: str | None) -> list[OldRun]:
    file = TextFile(path, encoding)
    is_clumpp = not file.start.startswith(b"PK") and _ROW.fullmatch(file.head[0])
    return _read_clumpp(file) if is_clumpp else [read_q(path, encoding)]


def _read_clumpp(file: TextFile) -> list[OldRun]:
    """Rows as in STRUCTURE's table of ancestry. CLUMPP's input has one block for each run."""
    blocks: list[list[tuple[int, re.Match[str]]]] = []
    for at, line in file.lines():
        if not (match := _ROW.fullmatch(line)):
            raise file.error(at, "this is not a row of CLUMPP's, such as 1 1 (0) 1 : 0.9 0.1.")
        if not blocks or line.split()[0] == blocks[0][0][1][0].split()[0]:
            blocks.append([])
        blocks[-1].append((at, match))
    runs = []
    for rows in blocks:
        _check_k(file, k := len(rows[0][1][4].split()))
        q = [_ancestry(file, at, list(map(number, match[4].split())), k) for at, match in rows]
        labels, populations = (tuple(match[j] or "" for _, match in rows) for j in (1, 3))
        runs.append(_of_q(file, q, labels, populations))
    return runs


def read_q(path: Path, encoding: str | None = None) -> OldRun:
    """Rows of proportions, beside a label and a population if there are any."""
    file = TextFile(path, encoding)
    grid = read_grids(file)[0]
    rows = [(row.line, row.cells(slice(row.extent))) for row in grid.rows]
    titles: list[str] = []
    while rows and _is_header(rows[0][1], rows[-1][1]):
        titles = max(rows.pop(0)[1], titles, key=lambda cells: sum(map(bool, cells)))
    if not rows:
        raise file.error(None, "the file has no rows of ancestry. Remove it.")
    width = len(rows[0][1])
    titles = [""] * (len(titles) == width - 1) + titles
    sample = [cells for _, cells in rows[:: max(1, len(rows) // 20)]]
    ends = range(width, 0, -1) if titles else [width]
    spans = ((a, b) for a in range(min(width, 8 if titles else 3)) for b in ends if a < b)
    start, end = next(
        ((a, b) for a, b in spans if _are_shares([c[a:b] for c in sample])), (0, width)
    )
    if file.path.name.endswith("_q") and start == 1 and "." not in rows[0][1][1]:
        start = 2  # Population 0 adds nothing to the sum, but is no cluster.
    if end - start == 1 and end < width:
        start, end = 0, width  # A column of ones beside damaged proportions is no K = 1.
    _check_k(file, k := end - start)
    q = [
        _ancestry(file, at, list(map(number, c[start : end if titles else None])), k)
        for at, c in rows
    ]
    places = [
        next(map(titles.index, headings.find(titles, names)), None)
        for names in (headings.IDS, headings.SITES)
    ]
    unnamed = iter([j for j in range(min(start, 2)) if j not in places])
    label = places[0] if places[0] is not None else next(unnamed, None)
    site = places[1] if places[1] is not None else next(unnamed, None) if not titles else None
    columns = (
        tuple([*c, ""][min(j, len(c))] for _, c in rows) if j is not None else ()
        for j in (label, site)
    )
    return _of_q(file, q, *columns)


def _is_header(cells: list[str], last: list[str]) -> bool:
    """A title, or headings. pandas heads unnamed columns 0, 1, which even add up to 1."""
    counting = [cell for cell in cells if cell.isdecimal()]
    counts_up = counting in ([str(n + first) for n in range(len(counting))] for first in (0, 1))
    whole = not any(map(has_decimals, cells))
    headed = whole and counts_up and len(counting) > 1 and any(map(has_decimals, last))
    return headed or not any(0 <= number(cell) <= 1 for cell in cells)


def _of_q(
    file: TextFile, q: list[np.ndarray], labels: tuple[str, ...], populations: tuple[str, ...]
) -> OldRun:
    """Labels that only count the rows, as R and CLUMPP write them in tables, are no IDs."""
    counting = any(labels == tuple(map(str, range(n, n + len(q)))) for n in (0, 1))
    named = all(labels) and (Q_NAME.fullmatch(file.path.name) or not counting)
    return OldRun(
        path=file.path,
        q=np.array(q),
        labels=labels if labels and named else None,
        populations=populations if any(populations) else None,
    )


def _are_shares(rows: list[list[str]]) -> bool:
    """Of most rows, so that one damaged row is then refused by its line."""
    return 2 * sum(_adds_up(list(map(number, cells))) for cells in rows) > len(rows)


def _adds_up(shares: list[float]) -> bool:
    return min(shares, default=-1) >= 0 and abs(sum(shares) - 1) <= 0.02 + _ROUNDING * len(shares)


def _ancestry(file: TextFile, line: int, shares: list[float], k: int) -> np.ndarray:
    if len(shares) != k or not _adds_up(shares):
        remedy = "Copy the file again, or remove it."
        raise file.error(line, f"this is not {k} proportions that add up to 1. {remedy}")
    return np.array(shares) / sum(shares)


def _check_k(file: TextFile, k: int) -> None:
    if not 1 <= k <= MAX_CLUSTERS:
        raise file.error(
            None, f"K is {k:,}, and must be from 1 to {MAX_CLUSTERS}. Remove the file."
        )


def _find(lines: Lines, heading: str) -> int:
    return next((j for j, (_, line) in enumerate(lines) if line.startswith(heading)), len(lines))


def _parameters(file: TextFile, head: str, block: str) -> dict[str, str]:
    found = dict(re.findall(r"\b([A-Z][A-Z0-9]+)=([^,\s]*)", block))
    for name, words in _COUNTS.items():
        if not (match := re.search(rf"^(\d{{1,12}}) {words}$", head, re.MULTILINE)):
            raise file.error(None, f"no line gives the number of {words}. Copy the file again.")
        found[name] = match[1]
    return found | {name: str(int(words in head)) for name, words in _SWITCHES.items()}


def _likelihood(head: str) -> tuple[float, float] | None:
    estimate, mean = (
        number(match[1]) if (match := re.search(rf"^{words} *= *(\S+)", head, re.M)) else np.nan
        for words in ("Estimated Ln Prob of Data", "Mean value of ln likelihood")
    )
    # All three are rounded. This variance gives back the estimate that other tools read.
    return (mean, 2 * (mean - estimate)) if np.isfinite(mean - estimate) else None


def _pedigrees(
    file: TextFile, line: int, text: str, k: int
) -> tuple[list[float], tuple[float, np.ndarray]]:
    """Ancestry follows from pedigrees: an ancestor g generations back gives a share of 2^-g."""
    others = {
        int(cluster) - 1: [number(cell) for cell in cells.split()]
        for cluster, cells in re.findall(r"Pop +(\d{1,3}):([^|]*)\|", text)
    }
    homes, sizes = set(range(k)) - set(others), set(map(len, others.values())) or {1}
    if len(homes) != 1 or len(others) != k - 1 or len(sizes) != 1:
        raise file.error(line, f"this row does not list {k - 1} other populations. Copy it again.")
    migrant = np.zeros((sizes.pop(), k))
    for cluster, chances in others.items():
        migrant[:, cluster] = chances
    shares = 0.5 ** np.arange(len(migrant)) @ migrant
    shares[homes.pop()] = max(0.0, 1 - shares.sum())
    # Under LINKAGE everyone stays at home, and STRUCTURE prints zeros throughout.
    return shares.tolist(), (number(text.split()[0]) if migrant.any() else 1.0, migrant)
