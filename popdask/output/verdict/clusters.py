"""Which K the criteria support, whether they agree, and whether the range tried was enough."""

from collections.abc import Iterator

from popdask.output.verdict.findings import Finding, listed, span
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import COUNTS, Choice, choices, leading_choice
from popdask.settings.run import MAX_CLUSTERS

TOPIC = "Number of clusters"


def supported(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        ks, lead = analysis.ks(model), leading_choice(analysis, model)
        others = [c for c in choices(analysis, model) if c is not lead and c.k is not None]
        if len(ks) == 1:
            text = f"{model} has results for K = {ks[0]} only, so there is no K to choose."
            complete = sum(name == model for name, _ in analysis.stored) == 1
            command = _more_k(analysis, 1, ks[0] + 4) if complete else None
            yield Finding(TOPIC, "note", text, command)
        elif lead is None:
            why = next(c.why for c in choices(analysis, model) if c.decisive)
            text = f"{model}: no K can be recommended, because {why}."
            yield Finding(TOPIC, "note", f"{text} {_views(others)}." if others else text)
        elif lead.k == 1:
            text = (
                f"{model}: no evidence of structure. By {lead.label}, K = {span(ks[1:])} "
                f"{'does' if len(ks) == 2 else 'do'} no better than K = 1."
            )
            if idle := [c.label for c in others if c.k != 1 and not c.firm]:
                text += f" Noise alone can lift {_named(idle)} above K = 1."
            if dissent := [c for c in others if c.k != 1 and c.firm]:
                text += f" However, {_views(dissent)}."
            yield Finding(TOPIC, "note", text)
        elif all(c.k == lead.k for c in others):
            verb = "agree on" if others else "prefers"
            text = f"{model}: {_named([c.label for c in (lead, *others)])} {verb} K = {lead.k:g}."
            yield Finding(TOPIC, "good", text + _ties(lead))
        else:
            text = (
                f"{model}: the criteria disagree; {_views([lead, *others])}. Look at the bar plots "
                "for each of these K, and report them all."
            )
            yield Finding(TOPIC, "note", text + _ties(lead))


def range_tried(analysis: Analysis) -> Iterator[Finding]:
    leads = {m: c.k for m in analysis.originals if (c := leading_choice(analysis, m))}
    if top := [m for m, k in leads.items() if k == analysis.ks(m)[-1]]:
        largest = max(analysis.ks(model)[-1] for model in top)
        planned = max(k for model, k in analysis.stored if model in top)
        text = (
            f"For {listed(top)} the best K is the largest "
            f"{'finished' if planned > largest else 'tried'}, so a larger K may be better still."
        )
        command = None if planned > largest else _more_k(analysis, largest + 1, largest + 4)
        yield Finding(TOPIC, "warning", text, command)
    if bottom := [m for m, k in leads.items() if k == analysis.ks(m)[0] > 1]:
        text = (
            f"For {listed(bottom)} the best K is the smallest tried. Without K = 1 nothing shows "
            "that there is any structure."
        )
        smallest = max(analysis.ks(model)[0] for model in bottom)
        yield Finding(TOPIC, "warning", text, _more_k(analysis, 1, smallest - 1))


def _named(labels: list[str]) -> str:
    if set(COUNTS) <= set(labels):
        labels = [*(label for label in labels if label not in COUNTS), "Puechmaille's four counts"]
    return listed(labels)


def _ties(lead: Choice) -> str:
    if not lead.tied:
        return ""
    return f" By {lead.label}, K = {span(lead.tied)} can do as well; the smaller K wins a tie."


def _views(views: list[Choice]) -> str:
    by_k: dict[float | None, list[str]] = {}
    for choice in views:
        by_k.setdefault(choice.k, []).append(choice.label)
    return "; ".join(
        f"{_named(labels)} {'prefers' if len(labels) == 1 else 'prefer'} K = {k:g}"
        for k, labels in by_k.items()
    )


def _more_k(analysis: Analysis, first: int, last: int) -> str | None:
    last = min(last, MAX_CLUSTERS, len(analysis.store.samples))
    if analysis.store.settings is None or first > last:
        return None
    return analysis.command("extend", "-k", f"{first}-{last}" if last > first else first)
