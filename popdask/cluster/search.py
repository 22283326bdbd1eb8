"""What a run does next, when it chooses its own values of K or its own length.

It looks only at finished groups, so a seed gives the same store on any workers and through any
interruption. The batches of K are therefore fixed too, however many workers wait.
"""

from collections.abc import Iterator
from dataclasses import replace

from popdask.cluster.plan import with_groups
from popdask.models.schedule import MOST_ROUNDS
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k import evidence
from popdask.reducers.choice_of_k.criteria import featured_k
from popdask.reducers.choice_of_k.support import BEYOND, steps
from popdask.reducers.summary import converged
from popdask.store.manifest import Manifest

_FEW_ROUNDS = 3


def next_manifest(analysis: Analysis) -> Manifest:
    """With more K or longer chains; or else marked complete."""
    manifest, problems = analysis.store.manifest, analysis.store.problems
    settings, plans = manifest.run_settings, dict(manifest.plans)
    if ks := list(_further_ks(analysis)):
        return with_groups(manifest, problems, ks)
    for model, k in () if settings.fixed_length else plans:
        schedule = plans[model, k].schedule
        if len(schedule.earlier) + 1 < _rounds_deserved(analysis, model, k):
            longer = schedule.next_round(settings, problems[model].genotypes.num_individuals * k)
            plans[model, k] = replace(plans[model, k], schedule=longer)
    return replace(manifest, plans=plans, complete=plans == manifest.plans)


def _further_ks(analysis: Analysis) -> Iterator[int]:
    settings = analysis.store.manifest.run_settings
    possible = settings.possible_ks(len(analysis.store.samples))
    for model in () if settings.k else analysis.originals:
        tried = analysis.ks(model)
        top = next(k for k in tried if k + 1 not in tried)
        better = [step.k for step in steps(analysis, model) if step.promising and step.k <= top]
        last = max([featured_k(analysis, model), *better])
        wanted = last + (max(BEYOND, top // 2) if last == top else BEYOND)
        yield from (k for k in possible if k <= wanted and k not in tried)


def _rounds_deserved(analysis: Analysis, model: str, k: int) -> int:
    """How many rounds a group may have, given its present state; 0 if it needs no more."""
    fit, settings = analysis.fit(model, k), analysis.store.manifest.run_settings
    chosen = featured_k(analysis, model)
    unsettled = converged(fit) is False
    if k == chosen and unsettled:
        return MOST_ROUNDS
    doubtful = not analysis.variant(model) and any(
        step.doubtful and step.k >= chosen and k in (step.k, step.k - 1)
        for step in steps(analysis, model)
    )
    ladders = evidence.estimates(analysis).get((model, k))
    noisy = ladders is not None and ladders.doubt == "too noisy" and k <= chosen + 1
    if doubtful or noisy or (k == chosen and fit.major.share <= 0.5):
        return _FEW_ROUNDS
    return 2 if unsettled and settings.k else 0
