"""`read`: from a file or an array to genotypes, with their sample table, filtered."""

from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd

from popdask.data import filters, markers
from popdask.data.genotypes import Genotypes
from popdask.data.readers import arrays, detection
from popdask.data.samples.joining import join
from popdask.data.text.grid import frame_grid
from popdask.errors import InputError
from popdask.settings.fields import sort_options
from popdask.settings.keywords import ReadKeywords
from popdask.settings.reading import ReadOptions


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
        data frames.

    Examples
    --------
    >>> read(np.array([[[144, 146]], [[146, -9]]])).allele_counts().tolist()
    [1, 2]
    """
    frames = {name: t for name, t in options.items() if isinstance(t, pd.DataFrame)}
    given = ReadOptions(**sort_options({**options, **dict.fromkeys(frames, "-")}, ReadOptions)[0])
    genotypes = _read_source(source, given)
    if not isinstance(source, Genotypes):
        _check_counts(genotypes, given)
    genotypes = markers.declare(genotypes, given)
    if given.samples:
        genotypes = join(
            genotypes,
            frames.get("samples", given.samples),
            id_column=given.id_column,
            by_order=given.join_by_order,
            excused=None if given.join_by_order else filters.left_out_by_id(genotypes, given),
        )
    if given.sites:
        excused = filters.left_out_by_id(genotypes, given)
        genotypes = join(genotypes, frames.get("sites", given.sites), excused=excused)
    return filters.apply_filters(genotypes, given)


def _read_source(source: Any, options: ReadOptions) -> Genotypes:
    if isinstance(source, Genotypes):
        return source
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
