"""The figures of a result, one method for each kind."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack

from popdask.data.files import check_new
from popdask.errors import SettingError, suggest
from popdask.output.look import looking
from popdask.reducers.analysis import Analysis
from popdask.settings.fields import sort_options
from popdask.settings.keywords import PlotKeywords
from popdask.settings.results import PLOT_KINDS, PlotOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Plots:
    """`plot.bars(...)` is `plot("bars", ...)`, and likewise for every kind of `popdask plot`."""

    def __init__(self, analysis: Analysis, **defaults: Any) -> None:
        self._analysis, self._defaults = analysis, defaults

    def __call__(
        self,
        kind: str = "bars",
        *,
        ax: "Axes | None" = None,
        output: str | PathLike[str] | None = None,
        overwrite: bool = False,
        **options: Unpack[PlotKeywords],
    ) -> "Figure":
        """Draw on `ax` or on a new figure, and save it if `output` ends in .pdf, .svg or .png.

        The options are the flags of `popdask plot`: `k`, `group`, `colors`, `cluster_names`,
        `label_individuals`, `width` and so on.
        """
        from popdask.output.figures.plots import PLOTS
        from popdask.output.figures.style import figure_format, save

        if kind.lower() not in PLOTS:
            raise SettingError(f"There is no plot called {kind}. {suggest(kind, PLOTS)}")
        (given,) = sort_options({**self._defaults, **options}, PlotOptions)
        chosen = PlotOptions(**given)
        if output is not None:
            figure_format(check_new(output, overwrite))
        with looking(self._analysis, chosen):
            figure = PLOTS[kind.lower()](self._analysis, chosen, ax).figure
        if output is not None:
            save(figure, output, chosen.dpi, overwrite)
        return figure

    def __getattr__(self, kind: str) -> Callable[..., "Figure"]:
        if kind not in PLOT_KINDS:
            raise AttributeError(f"There is no plot called {kind}. {suggest(kind, PLOT_KINDS)}")
        return partial(self, kind)

    def __dir__(self) -> list[str]:
        return list(PLOT_KINDS)
