"""Allele copies that were seen: each comes from a cluster, and then from its frequencies."""

from popdask.lanes.arrays import Table, flat, table
from popdask.lanes.kernel import Step
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.likelihoods import admixed_calls, unadmixed_calls
from popdask.models.likelihoods.base import Cohort, Derivatives, Likelihood, Moves
from popdask.models.likelihoods.tiles import Tiles, make_tiles
from popdask.models.runtime.chains import Chains, in_turn

_LOCI_FOR_CURVATURE = 1_000


class PlainCalls(Likelihood):
    """One job for each block of loci."""

    has_derivatives = True

    def __init__(self, chains: Chains, cohort: Cohort, frequencies: Frequencies) -> None:
        self._chains, self._cohort, self._frequencies = chains, cohort, frequencies
        self.jobs = len(frequencies.blocks)
        self._dense: list[Tiles] = []

    def _tiles(self, job: int, sparse: bool) -> Tiles:
        block = self._frequencies.blocks[job]
        calls, offsets = self._cohort.calls[:, block], self._frequencies.offsets_of(block)
        return make_tiles(calls, offsets, self._chains.k, sparse=sparse)

    def with_admixture(
        self, q: Table, proposal: Table, ratios: Table, counts: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        k, p, steps = self._chains.k, self._frequencies.p, []
        for job in range(self.jobs):
            tiles, rng = self._tiles(job, False), self._chains.stream(f"{self._cohort.name}{job}")
            self._dense.append(tiles)
            scratch = admixed_calls.scratch_for(tiles, len(q), k)
            outputs = self._cohort.counts, counts[job], log_likelihoods[job]
            compare = admixed_calls.compare_ancestries.bind(
                k, tiles, flat(proposal), flat(q), p, ratios[job]
            )
            assign = admixed_calls.assign_copies.bind(
                rng, k, tiles, flat(q), p, scratch, *outputs, bool
            )
            steps.append((compare, assign))
        return steps

    def derivatives(self, centre: Table, slopes: Table, curvatures: Table) -> list[Derivatives]:
        k, p = self._chains.k, self._frequencies.p
        every = -(-self._cohort.calls.shape[1] // _LOCI_FOR_CURVATURE)
        return [
            Derivatives(
                admixed_calls.find_slopes.bind(k, tiles, flat(centre), p, flat(slope)),
                admixed_calls.find_curvatures.bind(
                    tiles, centre, p, table(k), curvature, every, int
                ),
                admixed_calls.expect_counts.bind(tiles, centre, self._cohort.counts),
            )
            for tiles, slope, curvature in zip(self._dense, slopes, curvatures, strict=True)
        ]

    def without_admixture(
        self, q: Table, moves: Moves, fits: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        chains, cohort, log_p = self._chains, self._cohort, self._frequencies.log_p
        k, steps = chains.k, []
        tallies = chains.keep(f"{cohort.name}_tallies", len(log_p), k, dtype=moves.changes.dtype)
        moved = flat(moves.changes), moves.movers, tallies, moves.copies
        for job in range(self.jobs):
            tiles, weigh = self._tiles(job, True), in_turn()
            if k > 1:
                scratch = table(tiles.most_rows * (k - 1))
                weigh = unadmixed_calls.weigh_clusters.bind(
                    k, tiles, log_p, chains.power, scratch, flat(fits[job])
                )
            outputs = cohort.counts, log_likelihoods[job]
            steps.append(
                (weigh, unadmixed_calls.count_alleles.bind(k, tiles, *moved, log_p, *outputs))
            )
        return steps
