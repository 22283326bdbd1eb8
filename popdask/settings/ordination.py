"""The settings of a principal components analysis."""

from dataclasses import dataclass
from typing import Annotated

from popdask.settings.fields import About, Options


@dataclass(frozen=True, kw_only=True)
class PcaOptions(Options):
    components: Annotated[int, About("How many components to keep.", low=1, high=1_000)] = 10
    k: Annotated[
        int | None,
        About(
            "Clusters for k-means. Default: one more than the significant components.",
            low=1,
            high=100,
            short="-k",
        ),
    ] = None
    normalise: Annotated[
        bool | None,
        About("Give rare alleles more weight. Default, as smartpca advises: only for SNPs."),
    ] = None
    shuffles: Annotated[
        int | None,
        About(
            "Shuffled data sets that a significant component must beat; 0 leaves only "
            "Tracy-Widom's test. Default: 0 for normalised SNPs, else 19.",
            low=0,
            high=10_000,
        ),
    ] = None
