"""The genotypes and the sample table, kept so that a store needs no other file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.genotypes import Genotypes
from popdask.errors import StoreError
from popdask.store.arrays import METADATA, Array, read_group, write_array, write_group
from popdask.store.files import Damaged, Writer
from popdask.store.manifest import DATA

_DIMS = {
    "calls": ("sample", "locus", "copy"),
    "allele_offsets": ("locus_edge",),
    "allele_names": ("allele",),
    "phase": ("sample", "locus"),
    "likelihoods": ("sample", "locus", "genotype"),
}


def write_inputs(
    writer: Writer, store: Path, samples: pd.DataFrame, genotypes: Genotypes | None
) -> None:
    folder = store / DATA
    write_array(writer, folder / "sample", ("sample",), samples.index.to_numpy(object))
    write_array(writer, folder / "column", ("column",), samples.columns.to_numpy(object))
    write_array(writer, folder / "table", ("sample", "column"), samples.to_numpy(object))
    dtypes, values = {}, {}
    for field in fields(genotypes) if genotypes else ():
        value = getattr(genotypes, field.name)
        if isinstance(value, np.ndarray):
            write_array(writer, folder / field.name, _DIMS.get(field.name, ("locus",)), value)
            dtypes[field.name] = value.dtype.char
        elif value is not samples:
            values[field.name] = value
    write_group(writer, folder, {"id_name": samples.index.name, "arrays": dtypes, "values": values})


def read_samples(store: Path) -> pd.DataFrame:
    folder = store / DATA
    with _beyond_repair(folder):
        table, ids, columns = (Array.open(folder / n).read() for n in ("table", "sample", "column"))
        index = pd.Index(ids, dtype=str, name=read_group(folder)["id_name"])
        return pd.DataFrame(table, index, pd.Index(columns, dtype=str), dtype=str)


def read_genotypes(store: Path, samples: pd.DataFrame) -> Genotypes | None:
    folder = store / DATA
    with _beyond_repair(folder):
        attrs = read_group(folder)
        if not attrs["arrays"]:
            return None
        arrays: dict[str, Any] = {
            field.name: Array.open(folder / field.name).read().astype(dtype, copy=False)
            for field in fields(Genotypes)
            if (dtype := attrs["arrays"].get(field.name))
        }
        return Genotypes(samples=samples, **arrays, **attrs["values"])


def same_inputs(one: Genotypes, other: Genotypes) -> bool:
    """Whether two data sets give the same results, wherever their files were."""
    if not np.array_equal(one.samples.reset_index(), other.samples.reset_index()):
        return False
    names = {field.name for field in fields(Genotypes)} - {"samples", "source"}
    return list(one.samples) == list(other.samples) and all(
        np.array_equal(getattr(one, name), getattr(other, name)) for name in names
    )


@contextmanager
def _beyond_repair(folder: Path) -> Iterator[None]:
    try:
        yield
    except (Damaged, KeyError, TypeError, ValueError) as error:
        cause = error if isinstance(error, Damaged) else Damaged.at(folder / METADATA)
        raise StoreError(
            f"{cause} It holds the input, which cannot be computed again: restore it from a copy, "
            "or run the analysis again."
        ) from None
