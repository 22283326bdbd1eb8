"""What the evidence says of K, of the locations and of the covariates, and when it is withheld."""

from collections.abc import Iterator

import numpy as np

from popdask.errors import listed, span
from popdask.output.verdict.findings import Finding, places
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k import evidence
from popdask.settings.run import FIXED_BURNIN

TOPIC = "Evidence"
_STRENGTHS = {5.0: "very strong", 3.0: "strong", 1.0: "some"}
"""By the least log Bayes factor, after two standard errors are taken off."""
_WORTH_NAMING = 0.05
_LONGER = 4


def withheld(analysis: Analysis) -> Iterator[Finding]:
    table, settings = evidence.evidence_table(analysis), analysis.store.settings
    if table.empty or settings is None:
        return
    if left := list(table.index[table["ladders"] < settings.ladders]):
        text = f"Some ladders are unfinished and were left out: {places(left)}."
        yield Finding("Unfinished", "warning", text, analysis.command("resume"))
    reasons = {
        "too coarse": "the ladders are too coarse to trust, as some rungs swap less than "
        f"{evidence.MIN_SWAP_RATE:.0%} of the time",
        "too noisy": f"the ladders disagree, leaving a standard error above {evidence.MAX_ERROR:g}",
        "missed structure": "the ladders agree, but all missed structure that the chains found",
    }
    for doubt, reason in reasons.items():
        if not (keys := list(table.index[table["doubt"] == doubt])):
            continue
        text, command = f"The evidence is withheld for {places(keys)}: {reason}. ", None
        if settings.burnin is not None and settings.burnin < FIXED_BURNIN:
            # The rungs are fitted and spaced during the burn-in, which extend cannot lengthen.
            text += f"Run evidence anew with --burnin {FIXED_BURNIN}."
        elif doubt == "too coarse":
            text += "These data need more rungs than a ladder has. Rely on the other criteria."
        else:
            text += "Longer ladders may agree."
            sweeps = _LONGER * max(analysis.stored[key].attrs["sweeps"] for key in keys)
            command = analysis.command("extend", "--sweeps", sweeps)
        yield Finding(TOPIC, "warning", text, command)


def posterior(analysis: Analysis) -> Iterator[Finding]:
    for model, rows in evidence.evidence_table(analysis).groupby("model", sort=False):
        shares = rows["posterior"].droplevel("model").dropna()
        if len(shares):
            named = shares[shares >= min(_WORTH_NAMING, shares.max())]
            parts = (f"{_probability(share)} for K = {k}" for k, share in named.items())
            among = f"among K = {span(shares.index)}"
            text = f"{model}: {among}, the posterior probability is {listed(parts)}."
            if len(named) > 1:
                text += (
                    " A spare cluster can cost little evidence, so near ties go to the smaller K."
                )
            yield Finding(TOPIC, "note", text)


def comparisons(analysis: Analysis) -> Iterator[Finding]:
    """Do the locations matter, and which covariates do best?"""
    factors, pairs = evidence.bayes_factors(analysis), list(evidence.rivals(analysis))
    for name, problem in analysis.store.problems.items():
        if problem.location_names and "ladder" in problem.roles and name not in dict(pairs):
            plain = problem.model.plain
            text = f"A Bayes factor for the locations needs {plain} beside {name}."
            yield Finding("Locations", "note", text, analysis.command("extend", "--model", plain))
    for model, against in pairs:
        if (model, against, "all") not in factors.index:
            continue
        value, error = factors.loc[(model, against, "all")]
        located = bool(analysis.store.problems[model].location_names)
        if not located and _outdone(analysis, (model, against)):
            continue
        strength = next(
            (s for least, s in _STRENGTHS.items() if abs(value) - 2 * error >= least), ""
        )
        if located:
            claim = "the locations matter" if value > 0 else "the locations do not matter"
            undecided = "whether the locations matter"
        else:
            claim = "{} does better than {}".format(*(model, against)[:: 1 if value > 0 else -1])
            undecided = f"whether {model} or {against} does better"
        text = (
            f"There is {strength} evidence that {claim}."
            if strength
            else f"The evidence cannot say {undecided}."
        )
        text += (
            f" Averaged over K, the log Bayes factor for {model} against {against} is "
            f"{value:z.1f} (standard error {error:.2f})."
        )
        yield Finding("Locations" if located else "Covariates", "note", text)


def _outdone(analysis: Analysis, pair: tuple[str, str]) -> bool:
    """Whether a third set of covariates beats both, which leaves their contest to the table."""
    problems = analysis.store.problems
    scores = {
        name: evidence.over_k(list(evidence.comparable(analysis, name).values()))[0]
        for name, problem in problems.items()
        if problem.model == problems[pair[0]].model and evidence.comparable(analysis, name)
    }
    return max(scores, key=scores.__getitem__) not in pair


def _probability(share: float) -> str:
    return "over 0.99" if np.round(share, 2) == 1 else f"{share:.2f}"
