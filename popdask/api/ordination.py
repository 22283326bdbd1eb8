"""`popdask.pca`: principal components of a genotype file, with no run needed."""

from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from popdask.data.checking import require_settled
from popdask.data.files import check_new, write_csv
from popdask.data.genotypes import Genotypes
from popdask.data.reading import read
from popdask.data.samples import location_column
from popdask.errors import SettingError
from popdask.reducers.model_fit.pca import Pca, principal_components
from popdask.settings.fields import sort_options
from popdask.settings.keywords import PcaKeywords
from popdask.settings.ordination import PcaOptions
from popdask.settings.reading import ReadOptions, tables_in


def pca(
    data: Any,
    output: str | PathLike[str] | None = None,
    *,
    figure: str | PathLike[str] | None = None,
    location: str | None = None,
    overwrite: bool = False,
    **options: Unpack[PcaKeywords],
) -> Pca:
    """Principal components, the number of clusters that they suggest, and k-means clusters.

    Parameters
    ----------
    data
        Anything that `popdask.read` takes.
    output
        A CSV file for each individual's site, cluster and scores.
    figure
        A PNG, PDF or SVG file for the first two components, coloured by site if there are sites.
    location
        The sample table's column of sites.
    **options
        `components`, `k`, `normalise`, `shuffles`, and the options of `popdask.read`.

    Examples
    --------
    >>> from popdask.simulate import populations
    >>> pca(populations(k=3, fst=0.2, seed=1).genotypes).k
    3
    """
    own, reading = sort_options(options, PcaOptions, ReadOptions)
    settings = PcaOptions(**own)
    if figure is not None:
        # matplotlib is slow to import, and only a figure needs it.
        from popdask.output.figures.ordination import save_pca
        from popdask.output.figures.style import figure_format

        figure_format(figure)
    paths = [check_new(path, overwrite).resolve() for path in (output, figure) if path is not None]
    inputs = (data, *tables_in(reading))
    paths += {Path(p).expanduser().resolve() for p in inputs if isinstance(p, str | PathLike)}
    if len(set(paths)) < len(paths):
        raise SettingError("The table and the figure each need a name that no input file has.")

    genotypes = read(data, **reading)
    require_settled(genotypes, markers=False)
    sites = _sites(genotypes, location)
    result = principal_components(genotypes, settings)
    if output is not None:
        columns = [result.clusters, result.scores.round(6)]
        write_csv(
            pd.concat([*([] if sites is None else [sites]), *columns], axis=1), output, overwrite
        )
    if figure is not None:
        save_pca(result, sites, figure, overwrite)
    return result


def _sites(genotypes: Genotypes, location: str | None) -> pd.Series | None:
    column = location_column(genotypes.samples, location)
    if column is None:
        return None
    return genotypes.samples[column].rename("site").rename_axis("id")
