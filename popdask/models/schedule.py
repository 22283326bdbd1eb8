"""How long a group's chains run, and which of their sweeps are stored."""

from dataclasses import dataclass, replace

from popdask.settings.run import PRECISION, RunSettings

GROWTH = 3
"""Each round keeps this many times the sweeps of the one before."""
MOST_ROUNDS = 5
_FIRST_SWEEPS = 12, 800
_DRAWS, _MOST_STORED = 100, 2_000_000


@dataclass(frozen=True)
class Schedule:
    """A burn-in and the kept sweeps, after any `earlier` rounds, which count as burn-in too."""

    burnin: int = 0
    sweeps: int = 0
    first_sweeps: int = 1
    first_draws: int = 1
    """This many draws are stored in `first_sweeps`. An extension keeps that spacing."""
    earlier: tuple[tuple[int, int], ...] = ()
    """The burn-in and sweeps of each."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "earlier", tuple((a, b) for a, b in self.earlier))

    @classmethod
    def first(cls, settings: RunSettings, copies: int, shares: int) -> "Schedule":
        """`copies` are an individual's allele copies, and `shares` the size of Q.

        The more copies there are, the less is left for chance to decide, and the nearer the chains
        start to the posterior.
        """
        if settings.burnin is not None:
            assert settings.sweeps and settings.draws
            return cls(settings.burnin, settings.sweeps, settings.sweeps, settings.draws)
        sweeps = min(max(round(6_000 * copies**-0.58), _FIRST_SWEEPS[0]), _FIRST_SWEEPS[1])
        burnin = sweeps // 2 if copies >= 300 else sweeps
        if settings.evidence:
            burnin, sweeps = max(4 * burnin, 600), max(4 * sweeps, 600)
        return cls(burnin)._keeping(sweeps, settings, shares)

    def next_round(self, settings: RunSettings, shares: int) -> "Schedule":
        earlier = (*self.earlier, (self.burnin, self.sweeps))
        return Schedule(self.sweeps // 3, earlier=earlier)._keeping(
            GROWTH * self.sweeps, settings, shares
        )

    def _keeping(self, sweeps: int, settings: RunSettings, shares: int) -> "Schedule":
        wanted = round(_DRAWS * max(PRECISION / settings.precision, 1) ** 2)
        draws = min(settings.draws or max(min(wanted, _MOST_STORED // shares), 16), sweeps)
        return replace(self, sweeps=sweeps, first_sweeps=sweeps, first_draws=draws)

    @property
    def discarded(self) -> int:
        """All sweeps before the kept ones."""
        return sum(map(sum, self.earlier)) + self.burnin

    @property
    def length(self) -> int:
        return self.discarded + self.sweeps

    def draws_in(self, kept: int) -> int:
        """How many draws are stored in this many kept sweeps."""
        return self.first_draws * kept // self.first_sweeps

    def sweeps_for(self, draws: int) -> int:
        """The fewest kept sweeps that give this many draws."""
        return -(-draws * self.first_sweeps // self.first_draws)

    def burnin_ends(self, sweep: int) -> int:
        """The first kept sweep of the round that `sweep` is in."""
        start = 0
        for burnin, sweeps in self.earlier:
            if sweep < start + burnin + sweeps:
                return start + burnin
            start += burnin + sweeps
        return start + self.burnin
