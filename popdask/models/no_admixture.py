"""No admixture: all of an individual's allele copies come from one cluster, its label."""

import math

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Constant, Table, flat, table
from popdask.lanes.dirichlet import FLOOR
from popdask.lanes.indexing import flat_from, registers
from popdask.lanes.kernel import Kernel, Step, inline
from popdask.lanes.vector import doubles, floats, fma, lanes_set, maximum
from popdask.models import dosage
from popdask.models.chains import Chains, parts_of
from popdask.models.cohorts import Ancestry
from popdask.models.frequencies import Frequencies
from popdask.models.labels import IMPOSSIBLE, Labels, LocationLabels
from popdask.models.probit import ProbitLabels
from popdask.models.tiles import Tiles, make_tiles

_LOG_FLOOR = math.log(FLOOR)


class NoAdmixture(Ancestry):
    """Works out how well each cluster fits each individual, and lets the prior draw the labels.

    It is also the sampler for K = 1, where every model is the same.
    """

    def __init__(
        self, chains: Chains, genotypes: Genotypes, frequencies: Frequencies, rows: np.ndarray
    ) -> None:
        super().__init__(chains, "q", rows)
        problem, k, log_p = chains.problem, chains.k, frequencies.log_p
        self.fit = table(len(rows), k)
        kind = (
            ProbitLabels if problem.design else LocationLabels if problem.location_names else Labels
        )
        self.prior = (kind if k > 1 else Labels)(chains, self.rows, self.fit, self.q)
        self.guide = self.prior.guide
        self._counted = chains.keep("counted_labels", len(rows), fill=-1)

        cohorts = self._cohorts(genotypes, frequencies)
        self._pinned = np.flatnonzero([] if problem.pinned is None else problem.pinned[self.rows])
        jobs = len(frequencies.blocks) + any(cohort.hidden for cohort in cohorts)
        fits, self._add_fits = parts_of(self.fit, jobs + bool(len(self._pinned)))
        fits[-1, self._pinned, :-1] = IMPOSSIBLE
        self.log_likelihoods = table(len(cohorts), jobs, 1, dtype=np.float64)
        self._weigh: list[Step] = []
        self._note_moves: list[Step] = []
        self._count: list[Step] = []
        self._assign_hidden: list[Step] = []
        for cohort, log_likelihoods in zip(cohorts, self.log_likelihoods, strict=True):
            members, size = cohort.members, len(cohort.calls)
            count_type = np.uint16 if size * genotypes.ploidy < 2**16 else np.int32
            moves, movers = table(size, k, dtype=count_type), np.zeros(size + 1, np.int64)
            copies = chains.keep(f"{cohort.name}_copies", k)
            tallies = chains.keep(f"{cohort.name}_tallies", len(log_p), k, dtype=count_type)
            labels = self.prior.labels[members], self._counted[members], self.q[members]
            self._note_moves.append(
                note_moves.bind(*labels, genotypes.ploidy, moves, movers, copies)
            )
            for job, block in enumerate(frequencies.blocks):
                offsets = frequencies.offsets_of(block)
                tiles = make_tiles(cohort.calls[:, block], offsets, k, sparse=True)
                if k > 1:
                    scratch, out = table(tiles.most_rows * (k - 1)), flat(fits[job, members])
                    self._weigh.append(
                        weigh_clusters.bind(k, tiles, log_p, chains.power, scratch, out)
                    )
                moved = flat(moves), movers, tallies, copies
                self._count.append(
                    count_alleles.bind(k, tiles, *moved, log_p, cohort.counts, log_likelihoods[job])
                )
            if hidden := cohort.hidden:
                rng, p = chains.stream(f"{cohort.name}_hidden"), frequencies.p
                self._weigh.append(dosage.weigh_hidden.bind(hidden, p, fits[jobs - 1, members]))
                outputs = cohort.counts, table(size, k), log_likelihoods[-1]
                self._assign_hidden.append(
                    dosage.assign_hidden.bind(rng, hidden, self.q[members], p, *outputs)
                )

    def start(self, labels: np.ndarray | None = None) -> None:
        self._place(labels)
        self.fit[...] = np.where(self.q > FLOOR, 0, IMPOSSIBLE)
        self.fit[self._pinned, :-1], self.fit[self._pinned, -1] = IMPOSSIBLE, 0
        self.prior.start()
        self.fit[...] = 0
        self.count()

    def update(self) -> None:
        if self._chains.k > 1:
            self._chains.run(self._weigh)
            for step in self._add_fits:
                step()
            self.prior.update()
        self.count()

    def count(self) -> None:
        """Bring q and the allele counts into line with the labels."""
        for step in self._note_moves:
            step()
        self._chains.run(self._count)
        for step in self._assign_hidden:
            step()

    def draw(self) -> dict[str, np.ndarray]:
        return self.prior.draw()


@inline
def _relative(log_p: Table, row: int, c: int, k: int, power: Table) -> Table:
    own, last = log_p[row, c] * power[0], log_p[row, k - 1] * power[0]
    return maximum(own, _LOG_FLOOR) - maximum(last, _LOG_FLOOR)


@Kernel
def weigh_clusters(
    k: Constant, tiles: Tiles, log_p: Table, power: Table, gains: Table, fit: Table
) -> None:
    """Write power * log Pr(x_i | cluster), less its value for the last cluster, from sparse tiles.

    `gains` is scratch: what each allele adds in place of its locus's commonest.
    """
    offsets, loci, starts, _, entries, _, commonest, _ = tiles
    individuals, width = starts.shape[1] - 1, k - 1
    common, total = registers(k, floats(0.0)), registers(k, floats(0.0))
    for j in range(len(fit)):
        fit[j] = 0.0
    for tile in range(len(loci) - 1):
        first = offsets[loci[tile]]
        for c in range(width):
            common[c] = 0.0
        for locus in range(loci[tile], loci[tile + 1]):
            if offsets[locus + 1] == offsets[locus]:
                continue
            for c in range(width):
                total[c] = _relative(log_p, commonest[locus], c, k, power)
                common[c] = fma(total[c], tiles.ploidy, common[c])
            for row in range(offsets[locus], offsets[locus + 1]):
                for c in range(width):
                    gains[(row - first) * width + c] = _relative(log_p, row, c, k, power) - total[c]
            for c in range(width):
                gains[(commonest[locus] - first) * width + c] = -total[c]
        for i in range(individuals):
            for c in range(width):
                total[c] = common[c]
            for j in range(starts[tile, i], starts[tile, i + 1]):
                row = entries[np.uintp(j)] * width
                for c in range(width):
                    total[c] += gains[row + c]
            for c in range(width):
                fit[i * k + c] += total[c]


@Kernel
def note_moves(
    labels: Table,
    counted: Table,
    q: Table,
    ploidy: int,
    moves: Table,
    movers: np.ndarray,
    copies: Table,
) -> None:
    """List who changed label in any lane since the last count, and set their rows of q.

    `moves` gets +1 for the cluster joined and -1 for the one left, `movers[-1]` their number, and
    `copies` follows each cluster's number of copies at a locus, missing ones included.
    """
    count = 0
    for i in range(len(labels)):
        new, old = labels[i], counted[i]
        if lanes_set(~(new == old)):
            for c in range(len(copies)):
                q[i, c] = new == c
                moves[count, c] = new == c
                moves[count, c] -= old == c
                copies[c] += (floats(new == c) - floats(old == c)) * ploidy
            counted[i], movers[count] = new, i
            count += 1
    movers[-1] = count


@Kernel
def count_alleles(
    k: Constant,
    tiles: Tiles,
    moves: Table,
    movers: np.ndarray,
    tallies: Table,
    copies: Table,
    log_p: Table,
    counts: Table,
    log_likelihood: Table,
) -> None:
    """Apply the moves to the tallies of sparse entries; write the counts and log Pr(X | Z, P)."""
    offsets, loci, starts, _, entries, _, commonest, _ = tiles
    move, rest = registers(k, moves[0]), registers(k, floats(0.0))
    total = doubles(0.0)
    for tile in range(len(loci) - 1):
        tally = flat_from(tallies, offsets[loci[tile]])
        for mover in range(movers[-1]):
            for c in range(k):
                move[c] = moves[mover * k + c]
            for j in range(starts[tile, movers[mover]], starts[tile, movers[mover] + 1]):
                row = entries[np.uintp(j)] * k
                for c in range(k):
                    tally[row + c] += move[c]
        for locus in range(loci[tile], loci[tile + 1]):
            for c in range(k):
                rest[c] = copies[c]
            for row in range(offsets[locus], offsets[locus + 1]):
                for c in range(k):
                    counts[row, c] = tallies[row, c]
                    rest[c] -= counts[row, c]
            for row in range(offsets[locus], offsets[locus + 1]):
                part = floats(0.0)
                for c in range(k):
                    if row == commonest[locus]:
                        counts[row, c] = rest[c]
                    part = fma(counts[row, c], maximum(log_p[row, c], _LOG_FLOOR), part)
                total += part
    log_likelihood[0] = total
