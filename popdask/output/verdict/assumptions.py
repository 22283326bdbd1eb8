"""Where the sample breaks the model's assumptions, and what was done about it."""

from collections.abc import Iterator

from popdask.data.filters import THINNING
from popdask.data.heterozygosity import heterozygote_shortage
from popdask.errors import listed, some
from popdask.output.look import clusters_in_words
from popdask.output.verdict.findings import Finding
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.choice_of_k.criteria import featured_k
from popdask.reducers.choice_of_k.support import steps
from popdask.reducers.model_fit.artefacts import (
    MISSING_DATA,
    confining_stretch,
    kin_clusters,
    technical_causes,
)
from popdask.reducers.tables import inbreeding_by_cluster

TECHNICAL, HAPLOTYPES = "Technical causes", "One region"


def markers(analysis: Analysis) -> Iterator[Finding]:
    if (genotypes := analysis.store.genotypes) is None:
        return
    for step in genotypes.source.get("filters", ()):
        if step["option"] in THINNING:
            text = (
                f"{step['after']:,} of {step['before']:,} loci were used; the run removed loci "
                f"{step['why']}. To use every locus, give --all-loci."
            )
            yield Finding("Loci", "note", text)
    if genotypes.likelihoods is not None:
        text = "Genotype likelihoods were used, so that low depth does not pass for ancestry."
        yield Finding("Loci", "note", text)
    if (shortage := heterozygote_shortage(genotypes)) and shortage.odd.any():
        text = (
            f"Heterozygotes are far too few at {some(shortage.loci[shortage.odd])}, which suggests "
            "null alleles or sex linkage. See whether the result holds with --null-alleles, or "
            "without these loci."
        )
        yield Finding("Loci", "note", text)
    if (
        shortage
        and shortage.widespread
        and not any(p.inbred for p in analysis.store.problems.values())
    ):
        text = (
            f"Heterozygotes are {shortage.inbreeding:.0%} fewer than any clusters would explain. "
            "This run did not model inbreeding, which can pass for further clusters. Compare it "
            "with popdask run and no option."
        )
        yield Finding("Inbreeding", "warning", text)


def inbreeding(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        fit = analysis.fit(model, featured_k(analysis, model))
        if "inbreeding" in fit.group:
            ends = inbreeding_by_cluster(fit.major).agg(["min", "max"]).map("{:.2f}".format)
            mean, rate = (" to ".join(ends[column].unique()) for column in ends)
            text = (
                f"{model}: each individual's inbreeding was modelled, so that it makes no "
                f"clusters. Its mean{' by cluster' * (fit.k > 1)} is {mean}. If the cause is "
                f"selfing, the rate is {rate}; mating among neighbours and allele dropout look the "
                "same."
            )
            yield Finding("Inbreeding", "note", text)


@remembered
def families_found(analysis: Analysis, model: str) -> tuple[int, dict[int, str]]:
    """The K, from the supported one up, that sets most families apart; and those clusters."""
    best = featured_k(analysis, model)
    ks = [best, *(step.k for step in steps(analysis, model) if step.k > best and step.real)]
    return max(((k, kin_clusters(analysis, model, k)) for k in ks), key=lambda pair: len(pair[1]))


def families(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        k, kinds = families_found(analysis, model)
        if kinds:
            q = analysis.fit(model, k).major.q
            named = (
                f"{clusters_in_words([c + 1], k)} is one {kind} "
                f"({some(q['sample'].values[q.values.argmax(1) == c])})"
                for c, kind in kinds.items()
            )
            text = (
                f"{model}: at K = {k}, {listed(named)}. Relatives are not counted as a population. "
                "To keep one of each family, run again with --drop-relatives."
            )
            yield Finding("Relatives", "note", text)


def technical(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        k = featured_k(analysis, model)
        for cause, (cluster, share) in technical_causes(analysis, model, k).items():
            text = (
                f"{model}: at K = {k}, {cause} explains {share:.0%} of the variation in "
                f"{clusters_in_words([cluster + 1], k)}. That cluster may come from the "
                "laboratory, and not from nature"
            )
            if cause == MISSING_DATA:
                text += ", unless it is so distinct a species that its loci drop out."
                yield Finding("Missing data", "warning", text)
            else:
                yield Finding(TECHNICAL, "warning", f"{text}.")


def haplotypes(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals if analysis.store.genotypes else ():
        k, genotypes = featured_k(analysis, model), analysis.store.problems[model].genotypes
        if stretch := confining_stretch(analysis, model, k):
            assert genotypes.chromosomes is not None and genotypes.positions is not None
            name, places = genotypes.chromosomes[stretch][0], genotypes.positions[stretch]
            text = (
                f"{model}: at K = {k}, the clusters differ mostly on chromosome {name}, between "
                f"positions {places[0]:,} and {places[-1]:,}. They may be its haplotypes, an "
                "inversion or the sexes, and not populations. Run again on loci from elsewhere in "
                f"the genome, as with --drop-loci chromosome={name}."
            )
            yield Finding(HAPLOTYPES, "warning", text)
