"""Draws the figures of `papers.py`, and writes the means that they show as CSV."""

import numpy as np
import pandas as pd

from popdask.output.figures.style import MUTED, Sheet, colours, styled

BLUE, ORANGE, GREEN, *_ = colours(3)
LINES = {
    "no-admixture": (BLUE, "--"),
    "no-admixture-locprior": (BLUE, "-"),
    "no-admixture-locprior, r_max 1000": (BLUE, ":"),
    "admixture": (ORANGE, "--"),
    "admixture-locprior": (ORANGE, "-"),
    "admixture-locprior, r_max 1000": (ORANGE, ":"),
    "PCA": (GREEN, "-."),
}
TRUE_K = {"two-populations": 2, "four-locations": 3}
LABELS = {
    "similarity": "Similarity to the truth",
    "k": "K chosen",
    "r": "Mean of r",
    "misclassification": "Misclassified",
    "correlation": "Predicted against estimated\nmembership, correlation",
    "score": "Cross-validation score,\nless that with no covariate",
}


def sheet(rows, columns, height=2.1):
    figure = Sheet(figsize=(7.5, height * rows + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def curves(scores, across, measures=("similarity", "k", "r")):
    designs = scores.groupby("design", sort=False)
    figure, grid = sheet(len(designs), len(measures))
    for axes, (design, rows) in zip(grid, designs, strict=True):
        axes[0].set_title(design)
        for ax, measure in zip(axes, measures, strict=True):
            for model, line in rows.dropna(subset=measure).groupby("model", sort=False):
                colour, dashes = LINES[model]
                values = line.groupby("x")[measure]
                ax.errorbar(
                    values.mean().index, values.mean(), values.sem(), color=colour, ls=dashes,
                    marker=".", elinewidth=0.5, label=model,
                )  # fmt: skip
            ax.set(
                xlabel=across, ylabel=LABELS[measure], yscale="log" if measure == "r" else "linear"
            )
            if measure == "k":
                ax.axhline(TRUE_K.get(design, 5), color=MUTED, lw=0.5)
    lines, names = grid[0, 0].get_legend_handles_labels()
    figure.legend([line[0] for line in lines], names, loc="outside lower center", ncols=4)
    return figure


def bars(estimates):
    figure, grid = sheet(len(estimates), 2, height=0.8)
    for axes, (loci, by_model) in zip(grid, estimates.items(), strict=True):
        axes[0].set_ylabel(f"{loci} loci")
        for ax, top, (model, q) in zip(axes, grid[0], by_model.items(), strict=True):
            edges, shares = np.arange(len(q) + 1), np.array([*q, q[-1]]).T
            ax.stackplot(edges, shares, step="post", colors=colours(5), lw=0)
            ax.set(xlim=(0, len(q)), ylim=(0, 1), xticks=[], yticks=[])
            top.set_title(model)
    return figure


def posteriors(coefficients):
    figure, grid = sheet(2, 3, height=1.5)
    for ax, found in zip(grid.ravel(), coefficients, strict=True):
        ax.hist(np.array(found["draws"], float), 40, color=BLUE)
        ax.axvline(found["truth"], color=ORANGE, ls="--")
        ax.set(title=found["name"], yticks=[])
    return figure


def by_covariates(scores, measures):
    baseline = scores[scores["model"] == "1"].set_index(["design", "x", "seed"])["score"]
    scores["score"] -= baseline[
        pd.MultiIndex.from_frame(scores[["design", "x", "seed"]])
    ].to_numpy()
    figure, grid = sheet(3, len(measures), height=1.7)
    for axes, (design, rows) in zip(grid, scores.groupby("design", sort=False), strict=True):
        axes[0].set_title(design)
        for ax, measure in zip(axes, measures, strict=True):
            for colour, (x, part) in zip(colours(3), rows.groupby("x"), strict=False):
                values = part.replace({"model": {"1": "none"}}).groupby("model", sort=False)[
                    measure
                ]
                label = f"F = {x:g}" if design == "islands" else f"{x:g} loci"
                ax.errorbar(
                    values.mean(),
                    values.mean().index,
                    xerr=values.sem(),
                    fmt="o",
                    color=colour,
                    label=label,
                )
            ax.invert_yaxis()
            ax.tick_params(labelleft=ax is axes[0])
            ax.set_xlabel(LABELS[measure] if axes[0] is grid[-1, 0] else "")
        axes[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


FIGURES = {
    "hubisz1": lambda scores: curves(scores, "F"),
    "hubisz2": lambda scores: curves(scores, "Loci"),
    "hubisz3": lambda scores: curves(scores, "F"),
    "hubisz4": lambda scores: curves(
        scores, "Share of locations drawn at random", ("similarity", "r")
    ),
    "hubisz5": lambda scores: curves(scores, "Microsatellites", ("similarity", "k")),
    "hubisz5b": bars,
    "jay1": posteriors,
    "jay2": lambda scores: by_covariates(scores, ("misclassification",)),
    "jay3": lambda scores: by_covariates(scores, ("correlation", "score")),
}


@styled
def draw(name, scores, folder):
    FIGURES[name](scores).savefig(folder / f"{name}.png", dpi=120)
    if isinstance(scores, pd.DataFrame):
        means = scores.drop(columns="seed").groupby(["design", "x", "model"], sort=False).mean()
        means.round(3).to_csv(folder / f"{name}.csv")
