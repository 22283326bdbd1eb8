"""Individuals on two principal components."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from popdask.data.dosages import site_codes
from popdask.errors import SettingError
from popdask.output.figures import style
from popdask.reducers.model_fit.pca import Pca

_MARKERS = "o^sDvP"
_HUES = 12
_MAX_NAMED_SITES = _HUES * len(_MARKERS)
_UNPLACED = "0.6"


def plot_pca(
    pca: Pca,
    q: ArrayLike | None = None,
    *,
    sites: ArrayLike | None = None,
    components: tuple[int, int] = (1, 2),
    colours: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A scatter plot, coloured by ancestry `q`, else by `sites`, else by k-means cluster.

    `colours` has one colour for each cluster or site. An individual takes the colour of its
    largest cluster, and is drawn hollow if that is no more than half of its ancestry.
    """
    ax = ax or style.Sheet(figsize=(6.4, 4.4), layout="constrained").add_subplot()
    size = len(pca.scores)
    if q is None and sites is not None and len(set(np.asarray(sites))) <= _MAX_NAMED_SITES:
        group, names = site_codes(sites, size)
        labels, clear, title = [style.plain(name) for name in names], np.ones(size, bool), "Site"
    else:
        title = "k-means cluster" if q is None else "Cluster"
        q = pca.q if q is None else np.asarray(q)
        if q.ndim != 2 or len(q) != size:
            raise SettingError(f"Ancestry must have one row for each of {size:,} individuals.")
        group, clear = q.argmax(axis=1), q.max(axis=1) > 0.5
        labels = [str(number + 1) for number in range(q.shape[1])]
    palette = to_rgba_array(style.colours(min(len(labels), _HUES)) if colours is None else colours)
    (x, across), (y, up) = (_axis(pca, number) for number in components)
    ax.set(xlabel=across, ylabel=up)
    area = float(np.clip(4_000 / size, 4, 24))

    handles = []
    for index in range(-1, len(labels)):
        colour: Any = palette[index % len(palette)] if index >= 0 else _UNPLACED
        marker = _MARKERS[max(index, 0) // len(palette) % len(_MARKERS)]
        for members, face in ((clear, [colour]), (~clear, "none")):
            if (at := members & (group == index)).any():
                ax.scatter(x[at], y[at], area, marker=marker, facecolors=face, edgecolors=[colour],
                           linewidths=0.6, alpha=0.85, rasterized=size > 2_000)  # fmt: skip
        if index >= 0:
            handles.append(Line2D([], [], linestyle="", marker=marker, color=colour))
    if not clear.all():
        handles.append(Line2D([], [], linestyle="", marker="o", color="0.3", fillstyle="none"))
        labels.append("none above 0.5")
    if len(labels) > 1:
        ax.legend(handles, labels, title=title, loc="upper left", bbox_to_anchor=(1, 1),
                  frameon=False, fontsize="small", ncols=-(-len(labels) // 20),
                  handletextpad=0.1, columnspacing=0.5, labelspacing=0.3)  # fmt: skip
    ax.spines[["top", "right"]].set_visible(False)
    return ax


@style.styled
def save_pca(
    pca: Pca, sites: ArrayLike | None, path: str | PathLike[str], overwrite: bool = False
) -> None:
    """Write the first two components to a file whose suffix gives its type."""
    figure = style.Sheet(figsize=(7.5, 4.8), layout="constrained")
    plot_pca(pca, sites=sites, ax=figure.add_subplot())
    style.save(figure, path, dpi=300, overwrite=overwrite)


def _axis(pca: Pca, number: int) -> tuple[np.ndarray, str]:
    kept = len(pca.components)
    if number == 2 and kept == 1:
        return np.zeros(len(pca.scores)), ""
    if not 1 <= number <= kept:
        raise SettingError(f"There is no component {number}: {kept} were kept.")
    name = f"PC{number}"
    share = pca.components["variance_share"][name]
    return pca.scores[name].to_numpy(), f"{name} ({share:.1%} of variance)"
