"""Pies of ancestry on a map."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PolyCollection

from popdask.output.figures.geography.frame import Map
from popdask.output.figures.style import INK, colours, plain

_MOST_SPREAD, _MOST_AS_SHAPES = 60, 1000
"""Counts of pies."""


def draw_pies(sheet: Map, table: pd.DataFrame, k: int, named: bool) -> None:
    scale = np.array([sheet.stretch, 1.0])
    low, high = np.array(sheet.extent).reshape(2, 2).T * scale
    homes = table[sheet.places.columns].to_numpy() * scale
    inside = ((homes >= low) & (homes <= high)).all(1)
    table, homes = table[inside], homes[inside]
    if table.empty:
        return
    radius = min(0.018 * (high - low).max(), 0.12 * np.sqrt((high - low).prod() / len(table)))
    centres = homes
    if len(homes) <= _MOST_SPREAD:
        centres = spread(homes, 2.15 * radius, low + radius, high - radius)
    moved = np.linalg.norm(centres - homes, axis=1) > radius
    leaders = list(np.stack([homes, centres], 1)[moved] / scale)
    sheet.axes.add_collection(LineCollection(leaders, colors=INK, linewidths=0.4, zorder=3))
    sheet.axes.plot(*(homes[moved] / scale).T, "o", ms=1.3, color=INK, mew=0, zorder=3)

    shapes, paint, palette = [], [], colours(k)
    turn = np.linspace(0, 2 * np.pi, 25)
    for centre, shares in zip(centres, table.iloc[:, -k:].to_numpy(), strict=True):
        # A white rim parts the pie from the shading beneath it.
        shapes.append((centre + 1.18 * radius * np.c_[np.sin(turn), np.cos(turn)]) / scale)
        paint.append("white")
        ends = np.cumsum(shares)
        for cluster in np.flatnonzero(shares > 0.002):
            angles = np.linspace(
                ends[cluster] - shares[cluster], ends[cluster], 2 + int(32 * shares[cluster])
            )
            rim = np.column_stack([np.sin(2 * np.pi * angles), np.cos(2 * np.pi * angles)])
            shapes.append(np.vstack([centre, centre + radius * rim]) / scale)
            paint.append(palette[cluster])
    wedges = PolyCollection(shapes, facecolors=paint, linewidths=0, zorder=4)
    wedges.set_rasterized(len(table) > _MOST_AS_SHAPES)
    sheet.axes.add_collection(wedges, autolim=False)
    for name, centre in zip(table.index, centres, strict=True) if named else ():
        x, y = (centre - np.array([0, 1.3 * radius])) / scale
        sheet.axes.text(x, y, plain(name, 20), size=6, ha="center", va="top", zorder=5)


def spread(homes: np.ndarray, apart: float, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Points near `homes` and within the bounds, pushed until they lie about `apart` or more."""
    # Sites that share their coordinates need a direction in which to part.
    turns = 2.4 * np.arange(len(homes))
    points = homes + 1e-3 * apart * np.column_stack([np.cos(turns), np.sin(turns)])
    for _ in range(200):
        between = points[:, None] - points
        distance = np.linalg.norm(between, axis=2) + apart * (np.eye(len(points)) + 1e-9)
        overlap = np.maximum(apart - distance, 0)
        if overlap.max() < 0.02 * apart:
            break
        push = (between * (overlap / distance)[..., None]).sum(1)
        points = np.clip(points + 0.4 * push, low, high)
    return points
