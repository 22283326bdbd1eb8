"""`read`: from a file or an array to genotypes, with their sample table, filtered."""

from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd

from popdask.data import filters, markers
from popdask.data.encoding import as_text
from popdask.data.genotypes import Genotypes
from popdask.data.readers import arrays, detection
from popdask.data.samples.joining import join_all
from popdask.data.text.grid import frame_grid
from popdask.errors import InputError
from popdask.settings.fields import sort_options
from popdask.settings.keywords import ReadKeywords
from popdask.settings.reading import ReadOptions, tables_in


def read(source: Any, **options: Unpack[ReadKeywords]) -> Genotypes:
    """Read genotypes, finding the format and layout from the data.

    Parameters
    ----------
    source
        A file in any format of docs/input.md; an array with the axes individual, locus and copy;
        an xarray dataset with sgkit's `call_genotype`; a data frame laid out as a plain table; or
        `Genotypes`, to join or filter them.
    **options
        Any field of `popdask.settings.reading.ReadOptions`. `samples` and `sites` may also be
        data frames, or lists of tables.

    Examples
    --------
    >>> read(np.array([[[144, 146]], [[146, -9]]])).allele_counts().tolist()
    [1, 2]
    """
    given = ReadOptions(**sort_options(options, ReadOptions)[0])
    try:
        genotypes = _read_source(source, given)
    except MemoryError:
        raise InputError(
            f"{source if isinstance(source, str | PathLike) else 'The genotypes'}: the data do not "
            "fit in this computer's memory. Analyse a subset, or use a larger computer."
        ) from None
    if not isinstance(source, Genotypes):
        _check_counts(genotypes, given)
    genotypes = markers.declare(genotypes, given)
    excused = partial(filters.left_out_by_id, options=given)
    genotypes = join_all(genotypes, tables_in(options), given, excused)
    return filters.apply_filters(genotypes, given)


def _read_source(source: Any, options: ReadOptions) -> Genotypes:
    if isinstance(source, Genotypes):
        # A notebook may have added columns of numbers.
        return replace(source, samples=as_text(source.samples))
    if isinstance(source, str | PathLike):
        return detection.read_file(source, options)
    if isinstance(source, np.ndarray):
        return arrays.read_array(source, options)
    if isinstance(source, pd.DataFrame) and not source.empty:
        return detection.read_grid(frame_grid(source, "The data frame"), options)
    if hasattr(source, "data_vars"):
        return arrays.read_dataset(source, options)
    raise InputError(
        f"Genotypes cannot be read from this {type(source).__name__}. Give a path, a NumPy array, "
        "a data frame or an xarray dataset."
    )


def _check_counts(genotypes: Genotypes, options: ReadOptions) -> None:
    for what, declared, found in (
        ("individuals", options.individuals, genotypes.num_individuals),
        ("loci", options.loci, genotypes.num_loci),
    ):
        if declared not in (None, found):
            raise InputError.at(
                genotypes.source.get("file", "The genotypes"),
                None,
                f"there are {found:,} {what}, but {declared:,} are declared. Mend the count, or "
                "check that this is the right file.",
            )
