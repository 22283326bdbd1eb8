"""What the PCA and the residuals say."""

from popdask.errors import some
from popdask.reducers.model_fit.pca import SIGNIFICANCE, Pca
from popdask.reducers.model_fit.relatives import MAX_PAIRS
from popdask.reducers.residuals import FitCheck


def describe_pca(pca: Pca) -> list[str]:
    """What the tests say, in sentences."""
    if pca.components["p_value"].isna().all():
        return ["There are too few individuals or alleles to test the components."]
    if not pca.significant:
        return ["No principal component stands out from noise, which suggests one cluster."]
    stands = "component stands" if pca.significant == 1 else "components stand"
    rule = f"Tracy-Widom p <= {SIGNIFICANCE}"
    if pca.shuffled_eigenvalue:
        rule += f", and an eigenvalue above the {pca.shuffled_eigenvalue:.2f} of shuffled data"
    return [
        f"{pca.significant} principal {stands} out from noise ({rule}), which suggests "
        f"{pca.significant + 1} clusters.",
        "Relatives, linked loci and gradients also make components stand out.",
    ]


def describe_fit(check: FitCheck) -> list[str]:
    """The judgement, in sentences."""
    causes = "A larger K may fit better; families and gradients leave the same trace."
    sentences = ["The residuals show no structure that the clusters missed."]
    if check.sites is not None and check.misfit_sites:
        sentences = [
            f"The clusters miss some structure: at the site{'s' * (len(check.misfit_sites) > 1)} "
            f"{some(check.misfit_sites)}, individuals are more alike than their ancestry explains "
            "(residual correlation up to "
            f"{check.sites['correlation'][check.misfit_sites[0]]:.3f}). {causes}"
        ]
    elif check.missed_structure:
        sentences = [
            "The clusters miss some structure: a pattern in the residuals of half the loci "
            f"recurs in the other half. {causes}"
        ]
    elif check.sites is not None and check.sites["unresolved"].any():
        sentences = [
            "The residuals do not call for more clusters. Ancestry catches only part of the "
            "differences between sites, as when there are too few loci to place individuals; "
            "a LOCPRIOR model or more loci may sharpen it."
        ]
    if count := len(check.relatives):
        pairs = (f"{p.first} and {p.second} ({p.looks_like})" for p in check.relatives.itertuples())
        number = "1 pair looks" if count == 1 else f"{count:,} pairs look"
        sentences.append(
            f"{'At least ' * (count == MAX_PAIRS)}{number} like close relatives: "
            f"{some(pairs, 4)}. Relatives can form clusters of their own, and "
            "--drop-relatives keeps one of each family."
        )
    return sentences
