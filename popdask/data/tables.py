"""Sample tables."""

from os import PathLike

import pandas as pd


def read_table(path: str | PathLike[str]) -> pd.DataFrame:
    """A table of text."""
    return pd.read_csv(path, sep=None, engine="python", dtype=str, keep_default_na=False)
