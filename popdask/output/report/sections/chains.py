"""The sections on convergence and on the choice of K."""

from collections.abc import Iterator

from popdask.output.report.blocks import Block, Fold, Grid, Heading, Table, Text, plot
from popdask.output.verdict.wording import cell, model_summary, preferences
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import featured_k, supported_k
from popdask.reducers.convergence import TARGETS
from popdask.reducers.summary import converged, criteria_table, summary_table
from popdask.reducers.tables import chain_table

_DIAGNOSTICS = [
    "chains",
    "modes",
    "major_mode_chains",
    "h_prime",
    "relabelled_chains",
    "rhat",
    "ess",
    "converged",
]
_KEY = {
    "settled": "major mode, converged",
    "slow": "major mode, not converged",
    "unknown": "major mode, not checked",
    "minor": "minor mode",
    "unfinished": "unfinished",
    "relabelled": "relabelled",
}
_MAX_SQUARES = 64


def convergence(analysis: Analysis) -> Iterator[Block]:
    yield Text(
        "Each square is a chain, numbered by its mode. R-hat and the effective sample size (ESS) "
        "are the worst among the log-likelihood, Q and r within the major mode; the targets are "
        f"{TARGETS}. H' is the mean similarity of that mode's chains."
    )
    for model in analysis.originals:
        yield Heading(model)
        yield _status(analysis, model)
        table = summary_table(analysis).loc[model, _DIAGNOSTICS]
        folded: list[Block] = [Table(table, f"Convergence of {model}.")]
        fits = [fit for fit in analysis.fits(model) if "log_likelihood" in fit.group]
        if fits:
            slow = [fit.k for fit in fits if converged(fit) is False]
            k = featured_k(analysis, model)
            folded.append(plot(analysis, "traces", model=model, k=min([k, *slow])))
        yield Fold(
            "R-hat, effective sample sizes and traces" if fits else "Agreement of chains", folded
        )


def _status(analysis: Analysis, model: str) -> Grid:
    rows = {}
    for k in sorted(k for name, k in analysis.stored if name == model):
        squares = dict.fromkeys(
            analysis.stored[model, k]["chain"].values.tolist(), ("unfinished", "", "unfinished")
        )
        if (model, k) in analysis.finished:
            fit = analysis.fit(model, k)
            major = {True: "settled", False: "slow", None: "unknown"}[converged(fit)]
            for chain, row in chain_table(fit).to_dict("index").items():
                style = (major if row["mode"] == 1 else "minor") + " relabelled" * row.get(
                    "relabelled", 0
                )
                likelihood = cell("log_likelihood", row.get("log_likelihood_mean"))
                squares[chain] = (
                    style,
                    str(row["mode"]),
                    f"chain {chain}, log-likelihood {likelihood}",
                )
        # Hundreds of chains are drawn small, and the export lists each one.
        many = len(squares) > _MAX_SQUARES
        rows[f"K = {k}"] = [(f"{s[0]} small", "", "") if many else s for s in squares.values()]
    used = {word for squares in rows.values() for square in squares for word in square[0].split()}
    return Grid(rows, {style: text for style, text in _KEY.items() if style in used})


def choice_of_k(analysis: Analysis) -> Iterator[Block]:
    if analysis.store.settings:
        yield Text(
            "The verdict follows popdask's rule, which was right more often on known answers than "
            "the penalised likelihood or ΔK."
        )
    yield Text(
        "The penalised likelihood tends to keep rising; ΔK finds the largest "
        "split and can never choose K = 1; Puechmaille's counts use the sampling sites, so they "
        "are no independent support for a location prior."
    )
    for model in analysis.originals:
        yield Heading(model)
        if len(analysis.ks(model)) > 1:
            yield plot(analysis, "criteria", model=model)
        yield Text(f"Preferred by {preferences(analysis, model)}.")
        numbers, best = summary_table(analysis).loc[model], supported_k(analysis, model)
        caption = "Likelihoods are over all finished chains, and parameters over the major mode."
        place = numbers.index.get_loc(best) if best else None
        yield Table(numbers, caption, model_summary(analysis, model), place)
        caption = "Here the penalised likelihood is that of the best mode."
        yield Fold("Every criterion at every K", [Table(criteria_table(analysis, model), caption)])
