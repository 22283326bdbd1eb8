"""Reading genotypes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.encoding import encode
from popdask.data.genotypes import Genotypes
from popdask.data.tables import read_table
from popdask.settings.fields import sort_options
from popdask.settings.reading import ReadOptions


def read(source: Any, **options: Any) -> Genotypes:
    """Genotypes from a STRUCTURE file with marker names and two rows an individual."""
    given = ReadOptions(**sort_options(options, ReadOptions)[0])
    if isinstance(source, Genotypes):
        return source
    if isinstance(source, np.ndarray):
        return encode(source, source < 0)
    names, *rows = (line.split() for line in Path(source).read_text().splitlines() if line.strip())
    cells = np.array(rows)
    values = cells[:, -len(names) :].astype(int).reshape(-1, 2, len(names)).transpose(0, 2, 1)
    table = pd.DataFrame(index=cells[::2, 0])
    if cells.shape[1] > len(names) + 1:
        table["population"] = cells[::2, 1]
    if given.samples:
        joined = read_table(given.samples)
        table = joined.set_index(joined.columns[0]).loc[table.index]
    record = {"file": str(source), "format": "structure"}
    return encode(values, values == -9, locus_names=names, samples=table, source=record)
