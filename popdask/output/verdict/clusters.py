"""Which K the criteria support, whether they agree, and whether the range tried was enough."""

from collections.abc import Iterator

from popdask.errors import listed, some, span
from popdask.output.look import clusters_in_words
from popdask.output.verdict.findings import Finding
from popdask.output.verdict.wording import label
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.choice_of_k.criteria import (
    COUNTS,
    Choice,
    choices,
    leading_choice,
    supported_k,
)
from popdask.reducers.choice_of_k.levels import main_groups, typed_in_all
from popdask.reducers.choice_of_k.support import large_clusters, steps
from popdask.settings.run import MAX_CLUSTERS, MOST_SEARCHED

TOPIC = "Number of clusters"
_HABITS = {
    ("delta_k", False): "ΔK finds only the largest split",
    ("penalised_likelihood", True): "ln P(D) tends to go on rising past the true K",
}
"""By criterion, and by whether its K is the larger."""


def supported(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        ks, lead = analysis.ks(model), leading_choice(analysis, model)
        others = [c for c in _quoted(analysis, model) if c is not lead and c.k is not None]
        problem = analysis.store.problems.get(model)
        if len(ks) == 1 and problem and (problem.settings.use_pop_info or problem.model.pedigrees):
            continue
        if len(ks) == 1:
            text = f"{model} has results for K = {ks[0]} only, so there is no K to choose."
            complete = sum(name == model for name, _ in analysis.stored) == 1
            command = _more_k(analysis, 1, ks[0] + 4) if complete else None
            yield Finding(TOPIC, "note", text, command)
        elif lead is None:
            why = next(c.why for c in choices(analysis, model) if c.decisive)
            text = f"{model}: no K can be recommended, because {why}."
            yield Finding(TOPIC, "note", f"{text} {_views(others)}." if others else text)
        else:
            yield Finding(
                TOPIC,
                "note" if dissent(analysis, model) else "good",
                f"{model}: {choice_in_words(analysis, model)}",
            )


def _quoted(analysis: Analysis, model: str) -> list[Choice]:
    """Puechmaille's four counts are quoted only where they agree. The tables have each."""
    found = choices(analysis, model)
    counts = {choice.k for choice in found if choice.name in COUNTS}
    whole = len(counts) == 1 and not (counts.pop() or 0) % 1
    return [choice for choice in found if whole or choice.name not in COUNTS]


def dissent(analysis: Analysis, model: str) -> list[Choice]:
    """The criteria that prefer another K than the verdict does."""
    lead = leading_choice(analysis, model)
    others = [c for c in _quoted(analysis, model) if lead and c.k not in (None, lead.k)]
    return [c for c in others if c.firm or (lead and lead.k != 1)]


def choice_in_words(analysis: Analysis, model: str) -> str:
    """For the verdict and for the methods alike."""
    ks, lead = analysis.ks(model), leading_choice(analysis, model)
    assert lead
    agreeing = [label(c) for c in _quoted(analysis, model) if c.k == lead.k]
    if lead.k == 1:
        text = (
            f"by {label(lead)}, K = {span(ks[1:])} {'does' if len(ks) == 2 else 'do'} no better "
            "than K = 1."
        )
    else:
        text = (
            f"{_named(agreeing)} {'agree on' if len(agreeing) > 1 else 'prefers'} K = {lead.k:g}."
        )
    if lead.tied and lead.k != 1:
        text += f" K = {span(lead.tied)} can do as well; the smaller K wins a tie."
    if others := dissent(analysis, model):
        text += f" Of the other criteria, {_views(others)}."
        if habits := [
            _HABITS[key] for c in others if (key := (c.name, (c.k or 0) > (lead.k or 0))) in _HABITS
        ]:
            text += f" That is usual: {listed(habits)}."
    if lead.k == 1 and (
        idle := [label(c) for c in _quoted(analysis, model) if c.k not in (None, 1) and not c.firm]
    ):
        text += f" Noise alone can lift {_named(idle)} above K = 1."
    return text


@remembered
def levels(analysis: Analysis, model: str) -> list[list[int]]:
    """The main groups that the supported clusters fall into, if they do."""
    k = supported_k(analysis, model) or 1
    if k < 3 or k not in analysis.ks(model) or model not in analysis.store.problems:
        return []
    solution, genotypes = analysis.fit(model, k).major, analysis.store.problems[model].genotypes
    frequency = solution.mean("allele_frequency").transpose("allele", "cluster").to_numpy()
    return main_groups(frequency[typed_in_all(genotypes, solution.q.to_numpy())])


def details(analysis: Analysis) -> Iterator[Finding]:
    """Levels of structure, and groups too small to count."""
    for model in analysis.originals:
        if groups := levels(analysis, model):
            named = "; ".join(clusters_in_words(g, sum(map(len, groups))) for g in groups)
            text = f"{model}: the {len(groups)} main groups are {named}."
            yield Finding("Levels", "note", text)
        best = supported_k(analysis, model) or 1
        if unclear := [
            s.k for s in steps(analysis, model) if s.k > best and s.promising and not s.real
        ]:
            text = (
                f"{model}: K = {span(unclear)} would fit better still, but the chains do not agree "
                "on the further clusters. There is finer structure, such as families, drifted "
                "sites or a gradient, that these loci cannot resolve."
            )
            yield Finding("Finer structure", "note", text)
        for step in steps(analysis, model):
            if step.real and step.k in (best, best + 1) and step.large < step.k:
                q = analysis.fit(model, step.k).major.q
                apart = q["sample"].values[~large_clusters(q.values)[q.values.argmax(1)]]
                if len(apart):
                    text = (
                        f"{model}: K = {step.k} sets apart {some(apart)}, too few to count as a "
                        "population. They may be relatives, or come from elsewhere."
                    )
                    yield Finding("Small clusters", "note", text)
                    break


def range_tried(analysis: Analysis) -> Iterator[Finding]:
    leads = {m: c.k for m in analysis.originals if (c := leading_choice(analysis, m))}
    if top := [m for m, k in leads.items() if k == analysis.ks(m)[-1]]:
        largest = max(analysis.ks(model)[-1] for model in top)
        highest = max(k for model, k in analysis.stored if model in top)
        text = (
            f"For {listed(top)} the best K is the largest "
            f"{'finished' if highest > largest else 'tried'}, so a larger K may be better still."
        )
        command = (
            None
            if highest > largest or largest == MOST_SEARCHED
            else _more_k(analysis, largest + 1, largest + 4)
        )
        yield Finding(TOPIC, "warning", text, command)
    for model, k in leads.items():
        ks = analysis.ks(model)
        planned = {each for name, each in analysis.stored if name == model}
        if absent := [n for n in range(ks[0], ks[-1]) if n not in planned]:
            near = k is not None and any(abs(n - k) == 1 for n in absent)
            text = f"{model}: K = {span(absent)} {'was' if len(absent) == 1 else 'were'} not tried"
            text += ", and may be better." if near else "."
            more = analysis.store.settings and analysis.command(
                "extend", "-k", ",".join(map(str, absent))
            )
            yield Finding(
                TOPIC, "warning" if near else "note", text, more if near and more else None
            )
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


def _views(views: list[Choice]) -> str:
    by_k: dict[float | None, list[str]] = {}
    for choice in views:
        by_k.setdefault(choice.k, []).append(label(choice))
    return "; ".join(
        f"{_named(labels)} {'prefers' if len(labels) == 1 else 'prefer'} K = {k:g}"
        for k, labels in by_k.items()
    )


def _more_k(analysis: Analysis, first: int, last: int) -> str | None:
    last = min(last, MAX_CLUSTERS, len(analysis.store.samples))
    if analysis.store.settings is None or first > last:
        return None
    return analysis.command("extend", "-k", f"{first}-{last}" if last > first else first)
