"""Genotype likelihoods in Beagle's format, as ANGSD writes them."""

from itertools import islice

import numpy as np

from popdask.data.encoding import sample_table
from popdask.data.genotypes import Genotypes
from popdask.data.limits import check_size
from popdask.data.reads import from_scores, scores_of
from popdask.data.text.decoding import TextFile
from popdask.settings.reading import ReadOptions

_BASES = dict(zip("0123", "ACGT", strict=True))


def recognises(file: TextFile) -> bool:
    first, *names = file.head[0].lower().split()[:3]
    return first == "marker" and [name[:6] for name in names] == ["allele"] * 2


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    lines = file.lines()
    number, header = next(lines)
    columns = header.split()[3:]
    if not columns or len(columns) % 3:
        raise file.error(number, "Beagle's format has three columns for each individual. Mend it.")
    ids, names, alleles, parts = columns[::3], [], [], []
    while batch := list(islice(lines, max(1, 300_000 // len(columns)))):
        fields = [[*line.split(None, 3), "", "", ""] for _, line in batch]
        try:
            values = _likelihoods([row[3] for row in fields], len(columns))
        except ValueError:
            raise file.error(
                next(n for (n, _), row in zip(batch, fields, strict=True) if _bad(row[3], columns)),
                f"there should be {len(columns):,} likelihoods here, none of them negative. The "
                "file is cut short or damaged: copy or export it again.",
            ) from None
        names += [row[0] for row in fields]
        alleles += [[_BASES.get(allele, allele) for allele in row[1:3]] for row in fields]
        parts.append(scores_of(np.log10(values.reshape(len(batch), -1, 3) + np.float32(1e-30))))
        check_size(file.path, len(ids), len(names), 2)
    if not parts:
        raise file.error(None, "there is a header, but no loci. Export the file again.")
    source = {"file": str(file.path), "format": "beagle", "layout": "genotype likelihoods"}
    scores = np.concatenate([part.swapaxes(0, 1) for part in parts], axis=1)
    return from_scores(scores, np.array(alleles), sample_table(len(ids), ids), names, source)


def _likelihoods(rows: list[str], count: int) -> np.ndarray:
    if not all(rows):
        raise ValueError
    values = np.loadtxt(rows, np.float32, comments=None, ndmin=2)
    if values.shape[1] != count or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError
    return values


def _bad(row: str, columns: list[str]) -> bool:
    try:
        _likelihoods([row], len(columns))
    except ValueError:
        return True
    return False
