"""The designs that can be simulated, and their settings."""

from dataclasses import dataclass
from typing import Annotated

from popdask.settings.fields import About, Options

DESIGNS = {
    "populations": "K populations of equal size, with or without admixture",
    "two-populations": "Hubisz et al. Figure 1: a root population and one that drifted from it",
    "five-populations": "Hubisz et al. Figure 1, and with --relocated, Figure 4",
    "four-locations": "Hubisz et al. Figure 2: three clusters admixed over four locations",
    "many-locations": "Hubisz et al. Figure 3: five clusters, 25 locations, microsatellites",
    "latitude": "after Jay et al.: three clusters that follow latitude",
    "languages": "after Jay et al.: three clusters that follow latitude and five languages",
    "islands": "after Jay et al.: five islands on a ring",
    "cline": "ancestry that changes smoothly along a coordinate",
    "linked": "admixed chromosomes, with map distances",
}

MAX_COPIES = 1_000_000_000
"""The most allele copies that one simulation holds: 2,000 diploids at 250,000 loci."""


@dataclass(frozen=True, kw_only=True)
class SimulationOptions(Options):
    """Every design's settings. A design takes some of them, and has its own defaults."""

    individuals: Annotated[int | None, About("Number of individuals.", low=1, high=1_000_000)] = (
        None
    )
    loci: Annotated[int | None, About("Number of loci.", low=1, high=2_000_000)] = None
    k: Annotated[int | None, About("Number of clusters.", low=1, high=100, short="-k")] = None
    fst: Annotated[
        float | None, About("Each cluster's drift from their ancestor.", low=0, high=0.99)
    ] = None
    alleles: Annotated[int | None, About("Alleles at each locus: 2 for SNPs.", low=2, high=100)] = (
        None
    )
    ploidy: Annotated[int | None, About("Copies of each locus.", low=1, high=12)] = None
    missing: Annotated[
        float | None, About("Share of genotypes that are missing.", low=0, high=0.95)
    ] = None
    admixture: Annotated[
        float | None, About("Dirichlet alpha of each individual's ancestry; 0 for none.", low=0)
    ] = None
    locations: Annotated[
        int | None, About("Number of sampling locations.", low=1, high=100_000)
    ] = None
    relocated: Annotated[
        float | None,
        About("Share of individuals whose location is drawn again at random.", low=0, high=1),
    ] = None
    width: Annotated[
        float | None, About("Width of a cline, as a share of the transect.", low=0.001)
    ] = None
    chromosomes: Annotated[int | None, About("Number of linkage groups.", low=1)] = None
    spacing: Annotated[
        float | None, About("Mean map distance between neighbouring loci, in cM.", above=0)
    ] = None
    generations: Annotated[
        float | None, About("Generations since admixture: breakpoints per Morgan.", low=0)
    ] = None
    phased: Annotated[bool | None, About("Keep each haplotype in its own copy.")] = None
    seed: Annotated[
        int | None, About("Seed of the random numbers; drawn and shown if not given.", low=0)
    ] = None
