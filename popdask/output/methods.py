"""A methods paragraph with every number filled in. Each part yields sentences."""

from collections.abc import Callable, Iterable, Iterator

import popdask
from popdask.output import evidence
from popdask.reducers.analysis import Analysis
from popdask.reducers.convergence import TARGETS
from popdask.reducers.criteria import DOMINANCE, TIE, choices, leading_choice
from popdask.reducers.crossvalidation import scores
from popdask.reducers.evidence import TIE as EVIDENCE_TIE
from popdask.reducers.findings import counted, listed, places, span
from popdask.reducers.prediction import covariate_models
from popdask.reducers.summary import converged
from popdask.settings.run import RunSettings

_MODELS = {
    "admixture": "the admixture model (Pritchard et al. 2000)",
    "no-admixture": "the model without admixture (Pritchard et al. 2000)",
    "admixture-locprior": "the admixture model with a location prior (Hubisz et al. 2009)",
    "no-admixture-locprior": "the no-admixture model with a location prior (Hubisz et al. 2009)",
    "pops": "a model without admixture in which covariates predict membership (Jay et al. 2011)",
    "pops-admixture": "an admixture model whose Dirichlet parameters are log-linear in covariates",
    "linkage": "the linkage model (Falush et al. 2003)",
}
CRITERIA = {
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
        f"({(data.calls < 0).mean():.1%} of allele copies missing), with popdask "
        f"{store.provenance['versions']['popdask']}, under "
        f"{listed(_MODELS[model] for model in store.settings.model)}."
    )
    if steps := [s for s in data.source.get("filters", ()) if s["after"] < s["before"]]:
        removed = (f"{s['before'] - s['after']:,} {s['of']} ({s['option']})" for s in steps)
        yield f"Before that we removed {listed(removed)}."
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
    if {"admixture", "linkage"} & set(settings.model):
        yield _alpha(settings)
    if any("locprior" in model for model in settings.model):
        r = f"uniform up to {settings.r_max:g}" if settings.r is None else f"held at {settings.r:g}"
        yield f"Under the location prior, r was {r}."
    if any(model.startswith("pops") for model in settings.model):
        yield (
            f"The covariates were {'; '.join(settings.formulas.values())}, and each standardised "
            f"coefficient had a normal prior with SD {settings.beta_prior_sd:g}."
        )
    if "linkage" in settings.model:
        low, high = analysis.store.problems["linkage"].rate_bounds
        yield f"The rate of ancestry changes was log-uniform from {low:g} to {high:g}."
    if settings.use_pop_info:
        yield (
            "Individuals of known origin were tested for migrant ancestry up to "
            f"{counted(settings.generations_back, 'generation')} back, with a prior probability "
            f"of {settings.migration_prior:g}."
        )
    if settings.reference_panel:
        yield "Allele frequencies were learnt from the reference individuals only."


def _frequencies(kind: str, settings: RunSettings) -> str:
    lambda_ = "λ inferred" if settings.infer_lambda else f"λ = {settings.lambda_:g}"
    if kind == "independent":
        return f"independent between clusters ({lambda_})"
    return (
        f"correlated between clusters (Falush et al. 2003; {lambda_}), with one F for "
        f"{'all clusters' if settings.one_fst else 'each cluster'} under a gamma prior of mean "
        f"{settings.fst_prior_mean:g} and SD {settings.fst_prior_sd:g}"
    )


def _alpha(settings: RunSettings) -> str:
    if not settings.infer_alpha:
        return f"The admixture parameter was held at {settings.alpha:g}."
    prior = f"a uniform prior up to {settings.alpha_max:g}"
    if settings.alpha_prior == "gamma":
        shape, scale = settings.alpha_prior_shape, settings.alpha_prior_scale
        prior = f"a gamma prior of shape {shape:g} and scale {scale:g}"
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
    if left := sum(analysis.unfinished(*key) for key in analysis.stored):
        yield f"A further {counted(left, 'chain')} had not finished."
    if settings and settings.balanced:
        yield f"We repeated the analysis on at most {settings.balanced} individuals a location."
    if settings and settings.shuffle_locations:
        yield "We repeated the analysis under the location prior with the locations shuffled."


def _alignment(analysis: Analysis) -> Iterator[str]:
    fits = analysis.fits()
    if any(fit.k > 1 and fit.size > 1 for fit in fits):
        yield (
            "Cluster labels were aligned by optimal assignment, chains were sorted into modes by "
            "average linkage on G', and ancestry was averaged over the chains of the most common "
            "mode."
        )
    if switched := sum(fit.switched for fit in fits):
        yield f"In {counted(switched, 'chain')} the labels switched, and the draws were relabelled."
    if any(converged(fit) is not None for fit in fits):
        judged = dict.fromkeys(q for fit in fits for q in fit.major.convergence["quantity"].values)
        slow = [(fit.model, fit.k) for fit in fits if converged(fit) is False]
        outcome = f"the chains had not converged for {places(slow)}" if slow else "all K passed"
        yield (
            f"Convergence of {listed(judged)} was judged within that mode by split R-hat and "
            f"effective sample size, aiming at {TARGETS}; {outcome}."
        )


def _choice(analysis: Analysis) -> Iterator[str]:
    used = {c.name for m in analysis.originals for c in choices(analysis, m) if c.k is not None}
    if described := [text for name, text in CRITERIA.items() if name in used]:
        yield f"We compared values of K by {'; by '.join(described)}."
    for model in analysis.originals:
        if lead := leading_choice(analysis, model):
            yield f"Under {model}, {lead.label} preferred K = {lead.k:g}."


def _prediction(analysis: Analysis) -> Iterator[str]:
    settings = analysis.store.settings
    if settings and settings.pin and "pops" in settings.model:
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
        if any(analysis.store.problems[model].admixed for model, _ in found):
            yield (
                "With admixture that probability was a sequential approximation, and was not "
                "compared with the scores of models without admixture."
            )


PARTS: list[Callable[[Analysis], Iterable[str]]] = [
    _data,
    _priors,
    _chains,
    _alignment,
    _prediction,
    evidence.methods,
    _choice,
]


def methods_paragraph(analysis: Analysis) -> str:
    analysis.require_chains()
    return " ".join(sentence for part in PARTS for sentence in part(analysis))
