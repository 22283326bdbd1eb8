"""A methods paragraph with every number filled in. Each part yields sentences."""

from collections.abc import Callable, Iterable, Iterator

import popdask
from popdask.errors import counted, listed, span
from popdask.models.table import MODELS, any_uses
from popdask.output.verdict import geography, hybrids
from popdask.output.verdict.clusters import choice_in_words, levels
from popdask.output.verdict.findings import places
from popdask.output.verdict.individuals import unknown_origins
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k import evidence
from popdask.reducers.choice_of_k.criteria import (
    DOMINANCE,
    TIE,
    choices,
    featured_k,
    leading_choice,
)
from popdask.reducers.choice_of_k.crossvalidation import scores
from popdask.reducers.choice_of_k.evidence import TIE as EVIDENCE_TIE
from popdask.reducers.choice_of_k.support import BEYOND, FEWEST_MEMBERS, REPRODUCIBILITY
from popdask.reducers.convergence import TARGETS
from popdask.reducers.prediction.membership import covariate_models
from popdask.reducers.summary import converged
from popdask.settings.run import RunSettings

CRITERIA = {
    "support": (
        "popdask's rule, which takes the largest K whose newest cluster raises the mean "
        "log-likelihood by more than the best chance split would (allowing for linkage, inbreeding "
        "and close neighbours), is found again by independent chains (a canonical correlation "
        f"above {REPRODUCIBILITY[1]}, or {REPRODUCIBILITY[0]} if the cluster follows the sites or "
        f"gains twice what chance would), and has at least {FEWEST_MEMBERS} members that are not "
        "one family"
    ),
    "penalised_likelihood": (
        "the penalised likelihood (the mean log-likelihood less half its variance; Pritchard et "
        f"al. 2000) of the best mode, taking the smallest K that no other beat by more than "
        f"{TIE:g} units and two Monte Carlo standard errors"
    ),
    "log_evidence": (
        "the log evidence, taking the smallest K that no other beat by more than "
        f"{EVIDENCE_TIE:g} unit and two standard errors"
    ),
    "validation_score": "cross-validation over loci",
    "logged_cv_error": "the cross-validation error in the runs' logs",
    "logged_marginal_likelihood": "the marginal likelihood in the runs' logs",
    "delta_k": "ΔK (Evanno et al. 2005)",
    "MedMeaK": f"the four counts of Puechmaille (2016) at a threshold of {DOMINANCE}",
}
"""How each criterion is described, by its name."""


def _range(values: Iterable[int]) -> str:
    low, *_, high = sorted(values := list(values)) * 2
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _data(analysis: Analysis) -> Iterator[str]:
    store, sites = analysis.store, analysis.labels()
    who = counted(len(store.samples), "individual")
    if sites is not None and sites.nunique() > 1:
        who += f" from {sites.nunique():,} sampling locations"
    if store.genotypes is None or store.settings is None:
        yield f"We summarised earlier clustering runs on {who} with popdask {popdask.__version__}."
        return
    data = store.genotypes
    yield (
        f"We clustered {who}, typed at {counted(data.num_loci, 'locus', 'loci')} "
        f"({data.missing_share:.1%} of allele copies missing), with popdask "
        f"{store.provenance['versions']['popdask']}, under "
        f"{listed(MODELS[model].description for model in store.settings.model)}."
    )
    if steps := [s for s in data.source.get("filters", ()) if s["after"] < s["before"]]:
        removed = (
            f"{s['before'] - s['after']:,} {s['of']} {s.get('why', 'by a filter')}" for s in steps
        )
        yield f"Before that we removed {listed(removed)}."
    if data.likelihoods is not None:
        yield "Genotypes were summed over by their likelihoods (Skotte et al. 2013)."
    if any(problem.inbred for problem in store.problems.values()):
        yield (
            "Each individual had its own inbreeding coefficient (after Gao et al. 2007), from a "
            "beta distribution whose mean and spread were inferred."
        )
    if data.null_alleles is not None:
        yield "Recessive alleles were modelled (Falush et al. 2007)."


def _priors(analysis: Analysis) -> Iterator[str]:
    settings = analysis.store.settings
    if settings is None:
        return
    problems = [p for p in analysis.store.problems.values() if p.variant is None]
    kinds = list(dict.fromkeys(problem.frequencies for problem in problems))
    for kind in kinds:
        under = listed(p.name for p in problems if p.frequencies == kind)
        lead = f"Under {under}, allele" if len(kinds) > 1 else "Allele"
        yield f"{lead} frequencies were {_frequencies(kind, settings)}."
    if any_uses("infer_alpha", vars(settings)):
        yield _alpha(settings)
    if settings.share_prior and any(
        p.uses("share_prior") and not p.model.admixed for p in problems
    ):
        yield (
            f"Without admixture, the clusters' shares had a Dirichlet({settings.share_prior:g}) "
            "prior."
        )
    if any_uses("r", vars(settings)):
        r = f"uniform up to {settings.r_max:g}" if settings.r is None else f"held at {settings.r:g}"
        yield f"Under the location prior, r was {r}."
    if any_uses("covariates", vars(settings)):
        yield (
            f"The covariates were {'; '.join(settings.formulas.values())}, and each standardised "
            f"coefficient had a normal prior with SD {settings.beta_prior_sd:g}."
        )
    if any(problem.design and problem.design.smooth for problem in problems):
        yield (
            "The smooth surface was the leading components of a Matérn process, whose SD had an "
            f"exponential prior with mean {settings.beta_prior_sd:g}."
        )
    if linked := [problem for problem in problems if problem.uses("log10_rate_max")]:
        low, high = linked[0].rate_bounds
        yield f"The rate of ancestry changes was log-uniform from {low:g} to {high:g}."
    if held := [
        p.name for p in problems if settings.use_pop_info and not p.uses("migration_prior")
    ]:
        yield f"Under {listed(held)}, individuals of known origin were held in their populations."
    yield from (finding.text for finding in unknown_origins(analysis))
    if testing := [problem.name for problem in problems if problem.uses("migration_prior")]:
        lead = f"Under {listed(testing)}, individuals" if held else "Individuals"
        yield (
            f"{lead} of known origin were tested for migrant ancestry up to "
            f"{counted(settings.generations_back, 'generation')} back, with a prior probability "
            f"of {settings.migration_prior:g}."
        )
    if settings.reference_panel:
        yield "Allele frequencies were learnt from the reference individuals only."


def _frequencies(kind: str, settings: RunSettings) -> str:
    lambda_ = "λ inferred" if settings.infer_lambda else f"λ = {settings.lambda_:g}"
    if kind == "independent":
        return f"independent between clusters ({lambda_})"
    how = "between clusters (Falush et al. 2003"
    if kind == "nested":
        how = (
            "along a tree of the clusters, which was fitted to each chain's start (after Falush "
            "et al. 2003"
        )
    whose = "each branch" if kind == "nested" else "each cluster"
    cut = f", cut below {settings.fst_min:g}" if settings.fst_min else ""
    return (
        f"correlated {how}; {lambda_}), with one F for "
        f"{'all clusters' if settings.one_fst else whose} "
        f"under a gamma prior of mean {settings.fst_prior_mean:g} and SD "
        f"{settings.fst_prior_sd:g}{cut}"
    )


def _alpha(settings: RunSettings) -> str:
    if not settings.infer_alpha:
        return f"The admixture parameter was held at {settings.alpha:g}."
    prior = f"a uniform prior up to {settings.alpha_max:g}"
    if settings.alpha_prior == "gamma":
        shape, scale = settings.alpha_prior_shape, settings.alpha_prior_scale
        prior = f"a gamma prior of shape {shape:g} and scale {scale:g}"
        if settings.alpha_per_cluster and settings.share_prior:
            prior += (
                f" on their mean and a Dirichlet({settings.share_prior:g}) prior on their shares"
            )
    scope = "for each cluster" if settings.alpha_per_cluster else "for all clusters"
    return f"One admixture parameter {scope} was inferred under {prior}."


def _chains(analysis: Analysis) -> Iterator[str]:
    groups = list(analysis.finished.values())
    sentence = (
        f"At K = {span(k for _, k in analysis.finished)} we used "
        f"{_range(group.sizes['chain'] for group in groups)} "
        f"{'chain' if all(group.sizes['chain'] == 1 for group in groups) else 'chains'} "
        f"for each {'model and ' * (len(analysis.models) > 1)}K"
    )
    if all(g.attrs.get("sweeps") and g.attrs.get("burnin") is not None for g in groups):
        sentence += (
            f", of {_range(g.attrs['sweeps'] for g in groups)} sweeps after a burn-in of "
            f"{_range(g.attrs['burnin'] for g in groups)}"
        )
    settings = analysis.store.settings
    yield f"{sentence} (seed {settings.seed})." if settings else f"{sentence}."
    if settings:
        yield _starts(settings)
    if settings and not settings.k:
        yield f"K was raised until {BEYOND} further values had not improved the fit."
    if settings and not settings.fixed_length:
        yield (
            "Chains ran in rounds of growing length, each the burn-in of the next, with the aim of "
            f"a Monte Carlo error of at most {settings.precision:g} in ancestry at the chosen K."
        )
    if left := sum(analysis.unfinished(*key) for key in analysis.stored):
        yield f"A further {counted(left, 'chain')} had not finished."
    if settings and settings.balanced:
        yield f"We repeated the analysis on at most {settings.balanced} individuals a location."
    if settings and settings.shuffle_locations:
        yield "We repeated the analysis under the location prior with the locations shuffled."


def _starts(settings: RunSettings) -> str:
    start = "its own partition of the principal components"
    known = settings.start_at_pop_info or settings.use_pop_info
    return (
        f"Each chain started from {'random ancestry' if settings.burnin == 0 else start}"
        f"{', with individuals of known origin in their populations' * known}."
    )


def _alignment(analysis: Analysis) -> Iterator[str]:
    fits, settings = analysis.fits(), analysis.store.settings
    likelier = ", or of one that three chains found and that was clearly likelier"
    if any(fit.k > 1 and fit.size > 1 for fit in fits):
        yield (
            "Cluster labels were aligned by optimal assignment, chains were sorted into modes by "
            "average linkage on G', and ancestry was averaged over the chains of the most common "
            f"mode{likelier if settings and not settings.fixed_length else ''}."
        )
    if switched := sum(fit.switched for fit in fits):
        yield f"In {counted(switched, 'chain')} the labels switched, and the draws were relabelled."
    if any(converged(fit) is not None for fit in fits):
        judged = dict.fromkeys(q for fit in fits for q in fit.major.convergence["quantity"].values)
        slow = [(fit.model, fit.k) for fit in fits if converged(fit) is False]
        outcome = f"the chains had not converged for {places(slow)}" if slow else "all K passed"
        chosen = {(model, featured_k(analysis, model)) for model in analysis.originals}
        if slow and not chosen & set(slow):
            outcome = f"the chosen K passed, and {outcome}"
        yield (
            f"Convergence of {listed(judged)} was judged within that mode by split R-hat and "
            f"effective sample size, aiming at {TARGETS}; {outcome}."
        )


def _evidence(analysis: Analysis) -> Iterator[str]:
    if not (found := evidence.estimates(analysis)):
        return
    yield (
        f"The evidence was estimated from {min(len(one.ladders) for one in found.values())} "
        "independent ladders of 16 tempered chains that swapped with their neighbours, by "
        "Bennett's acceptance ratio, with a standard error over ladders and a uniform prior on "
        "the K tried."
    )
    if any(analysis.store.problems[model].frequencies == "nested" for model, _ in found):
        yield "For the evidence, all clusters were taken to have drifted from one ancestor."
    if doubted := [key for key, one in found.items() if one.doubt]:
        yield f"It failed the checks of reliability, and was not used, for {places(doubted)}."
    for (model, against, k), row in evidence.bayes_factors(analysis).iterrows():
        if k == "all":
            yield (
                f"The log Bayes factor for {model} against {against} was {row.iloc[0]:z.1f} "
                f"(standard error {row.iloc[1]:.2f})."
            )


def _choice(analysis: Analysis) -> Iterator[str]:
    used = {c.name for m in analysis.originals for c in choices(analysis, m) if c.k is not None}
    if described := [text for name, text in CRITERIA.items() if name in used]:
        yield f"We compared values of K by {'; by '.join(described)}."
    for model in analysis.originals:
        if leading_choice(analysis, model):
            yield f"Under {model}, {choice_in_words(analysis, model)}"
        if groups := levels(analysis, model):
            yield f"By their allele frequencies these clusters fell into {len(groups)} main groups."


def _prediction(analysis: Analysis) -> Iterator[str]:
    settings = analysis.store.settings
    if settings and settings.pin and any_uses("pin", vars(settings)):
        yield f"Under pops, individuals with {settings.pin} were held in the reference cluster."
    if covariate_models(analysis):
        yield (
            "Membership was predicted from the covariates alone, averaged over the posterior, and "
            "compared with the estimated membership by Pearson's correlation."
        )
    if found := scores(analysis):
        yield (
            "For cross-validation (Jay et al. 2011), all models used one random split of the loci "
            "into halves. Chains were fitted to each half, the tenth with the highest likelihood "
            f"({_range(score.chains for score in found.values())} a half) were scored by the "
            "posterior mean log probability of the other half, and the scores were averaged."
        )
        if any(analysis.store.problems[model].model.admixed for model, _ in found):
            yield (
                "With admixture the other half was predicted from the mean ancestry, one copy at a "
                "time, and the score was not "
                "compared with the scores of models without admixture."
            )


PARTS: list[Callable[[Analysis], Iterable[str]]] = [
    _data,
    _priors,
    _chains,
    _alignment,
    _prediction,
    _evidence,
    _choice,
    geography.methods,
    hybrids.methods,
]


def methods_paragraph(analysis: Analysis) -> str:
    analysis.require_chains()
    return " ".join(sentence for part in PARTS for sentence in part(analysis))
