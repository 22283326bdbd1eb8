"""Maps of estimated ancestry, and of the membership that a model's covariates predict."""

import xarray as xr
from matplotlib.axes import Axes

from popdask.errors import counted, some
from popdask.output.figures.geography.frame import Map, frames
from popdask.output.figures.geography.pies import draw_pies
from popdask.output.figures.style import Drawing, plain, styled
from popdask.output.selection import chosen_covariate_fit, chosen_fit
from popdask.reducers.analysis import Analysis
from popdask.reducers.prediction import geography
from popdask.reducers.prediction.geography import Places
from popdask.settings.results import PlotOptions

_MOST_NAMED = 15


@styled
def ancestry(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """Estimated ancestry at each place, and shaded between places, under any model."""
    fit = chosen_fit(analysis, options)
    q = fit.select(options.mode, options.best).q
    places = Places.find(analysis.store.samples, analysis.store.problems.get(fit.model))
    sites = analysis.labels(options.group[-1] if options.group else None)
    if sites is not None and not options.group and not places.one_for_each(sites):
        sites = None
    (sheet,) = frames(places, options, ax)
    reach = options.reach or places.usual_reach()
    shares = geography.interpolated(q, sheet.places, sheet.extent, reach)
    shading = _shade(sheet, shares, options, reach)
    table = geography.site_pies(q, sheet.places, sites)
    draw_pies(sheet, table, fit.k, sites is not None and 1 < sites.nunique() <= _MOST_NAMED)
    sheet.key(ax, fit.k)
    caption = (
        f"Mean estimated ancestry at each {'place' if sites is None else 'site'} under {fit.model} "
        f"at K = {fit.k}. A pie that was moved aside has a line to its place. Between places, "
        f"ancestry is weighted by inverse distance. {shading}"
    )
    if absent := q.sizes["sample"] - int(table["individuals"].sum()):
        caption += f" Left out for lack of coordinates: {counted(absent, 'individual')}."
    return Drawing(sheet.figure, table, caption)


@styled
def surface(analysis: Analysis, options: PlotOptions, ax: Axes | None = None) -> Drawing:
    """Each place in the colour of the cluster that is predicted there (Jay et al., Figure 6)."""
    fit = chosen_covariate_fit(analysis, options, spatial=True)
    problem, solution = analysis.store.problems[fit.model], fit.select(options.mode, options.best)
    places = Places.find(problem.genotypes.samples, problem)
    borrowed = geography.borrowed_columns(problem, places)
    reach = options.reach or places.usual_reach()
    (sheet,) = frames(places, options, ax)
    shares = geography.surface(problem, solution, sheet.places, sheet.extent, reach)
    caption = f"Membership predicted by {fit.model} at K = {fit.k}, with the samples as dots. "
    caption += _shade(sheet, shares, options, reach)
    sheet.dots(sheet.places.table.drop_duplicates().to_numpy())
    sheet.key(ax, fit.k)
    if borrowed:
        rule = f"Taken from the nearest sample: {some(borrowed)}"
        sheet.axes.set_title(plain(rule, 90), weight="normal", size=7)
        caption += f" {rule}."
    cells = shares.transpose("x", "y", "cluster").to_series().dropna().unstack("cluster")
    numbers = cells.add_prefix("cluster_").rename_axis(places.columns).rename_axis(columns=None)
    return Drawing(sheet.figure, numbers, caption)


def _shade(sheet: Map, shares: xr.DataArray, options: PlotOptions, reach: float) -> str:
    sheet.shade(shares.to_numpy(), options.threshold, 2 * (1 - shares["away"].to_numpy() / reach))
    return (
        f"The leading cluster's colour fades as its share falls to {options.threshold:g}, and "
        f"towards {reach:,g}{' km' * sheet.places.geographic} from the nearest sample.{sheet.note}"
    )
