"""The sections that look at the genotypes: what they are, and how well the clusters fit them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from popdask.data.checking import describe
from popdask.errors import some
from popdask.output.report.blocks import WIDTH, Beside, Block, Facts, Fold, Table, Text, plot
from popdask.output.verdict.model_fit import describe_pca
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import featured_k, richest_model
from popdask.reducers.model_fit.checks import differentiation, diversity, ordination, residual_check

_MOST_PAIRS = 1_000


def overview(analysis: Analysis) -> Iterator[Block]:
    genotypes, sites = analysis.store.genotypes, analysis.labels()
    facts = {"individuals": f"{len(analysis.store.samples):,}"}
    if sites is not None:
        facts["sampling sites"] = f"{sites.nunique():,}"
    if genotypes is None:
        yield Facts(facts)
        yield Text(
            "These results were imported without their genotypes, so diversity, F_ST, the PCA and "
            "the check of fit are unavailable.",
            "note",
        )
        return
    yield Facts(facts | {
        "loci": f"{genotypes.num_loci:,}",
        "alleles a locus": f"{genotypes.num_alleles / genotypes.num_loci:.1f}",
        "ploidy": str(genotypes.ploidy),
        "missing": f"{genotypes.missing_share:.1%}",
    })  # fmt: skip
    described = describe(genotypes)
    for step in described["filters"]:
        removed = f" Left out: {some(step['removed'], 200)}." if step.get("removed") else ""
        yield Text(
            f"{step['option']} kept {step['after']:,} of {step['before']:,} {step['of']}.{removed}"
        )
    for note in described["notes"]:
        yield Text(note, "note")
    for warning in described["warnings"]:
        yield Text(warning, "caveat")
    caption = (
        "Diversity by site, at the loci that the run used. Alleles is the mean number seen at a "
        "locus, which grows with the sample. A positive F_IS points to inbreeding, null alleles "
        "or structure within the site."
    )
    yield Table(by_site := diversity(analysis), caption, total=len(by_site) > 1)
    if len(by_site) > 1:
        yield plot(analysis, "fst", width=WIDTH * min(1, 0.36 + len(by_site) / 30))
        if not isinstance(fst := differentiation(analysis), str):
            a, b = np.triu_indices(len(fst), 1)
            pairs = pd.DataFrame({"site": fst.index[a], "other_site": fst.index[b]})
            pairs[name := fst.attrs["statistic"]] = fst.to_numpy()[a, b]
            pairs = pairs.sort_values(name, ascending=False)[:_MOST_PAIRS]
            yield Fold("Pairs of sites", [Table(pairs, "The most differentiated come first.")])


def fit(analysis: Analysis) -> Iterator[Block]:
    if analysis.store.genotypes is None:
        return
    model = richest_model(analysis)
    k = featured_k(analysis, model)
    yield Text(
        "Drift, relatives and gradients can all look like clusters or like admixture. These two "
        "views go back to the genotypes."
    )
    half = {"model": model, "k": k, "width": WIDTH / 2, "height": 78}
    yield Beside([plot(analysis, "pca", **half), plot(analysis, "residuals", **half)])
    if not isinstance(pca := ordination(analysis), str):
        yield Text(" ".join(describe_pca(pca)))
    if not isinstance(check := residual_check(analysis, model, k), str):
        yield Text(" ".join(check.describe()))
        if len(check.relatives):
            pairs = Table(check.relatives, "Pairs far more alike than their ancestry explains.")
            yield Fold("Possible duplicates and close relatives", [pairs])
