"""One model at one K: its finished chains, sorted into aligned modes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import xarray as xr

from popdask.errors import SettingError, StoreError
from popdask.reducers.alignment.matching import align_chains, follow, permute
from popdask.reducers.alignment.modes import find_modes
from popdask.reducers.alignment.switching import read_chains
from popdask.reducers.solution import Solution

_SEVERAL = 3


def finished_chains(group: xr.Dataset) -> xr.Dataset:
    """A group's finished chains, still unread, with `penalised_likelihood` added."""
    group = group.assign_coords(
        chain=group["chain"].to_numpy(), cluster=np.arange(1, group.sizes["cluster"] + 1)
    )
    done = group["done"].to_numpy()
    group = group.drop_vars("done")
    if not done.all():
        group = group.isel(chain=np.flatnonzero(done))
    for name in ("log_likelihood", "log_likelihood_mean", "log_likelihood_variance", "r"):
        if name in group:
            group[name].load()
    if "log_likelihood_mean" in group and "log_likelihood_variance" in group:
        penalised = group["log_likelihood_mean"] - group["log_likelihood_variance"] / 2
        group = group.assign(penalised_likelihood=penalised)
    return group


class Fit:
    """The modes of one group of the store, the major one first.

    `guides` are weighted estimates of Q whose numbering of clusters this fit continues. With
    `anchored`, the stored numbers have a meaning (a known population, say) and are kept.
    """

    def __init__(
        self,
        model: str,
        group: xr.Dataset,
        chains: xr.Dataset | None = None,
        *,
        guides: Sequence[tuple[float, xr.DataArray]] = (),
        precision: float | None = None,
        anchored: bool = False,
    ) -> None:
        self.model, self.k = model, group.sizes["cluster"]
        self.group = group
        self.chains = read_chains(group) if chains is None else chains
        self._precision = precision
        if not np.isfinite(self.chains["q"]).all():
            raise StoreError(
                f"{model} at K = {self.k} has finished chains with no ancestry. The store is "
                "damaged: restore it from a copy, or run the analysis again."
            )
        labels = find_modes(self.chains["q"], self.chains.get("noise"))
        self.threshold: float = labels.attrs["threshold"]
        """Chains whose G' is above this are in one mode."""
        members = [np.flatnonzero(labels == n) for n in range(1, int(labels.max()) + 1)]
        members.sort(key=lambda rows: (-len(rows), -np.nan_to_num(self._likelihood[rows].mean())))
        if precision and (better := self._outdoing(members)):
            members.insert(0, members.pop(better))
        if anchored:
            guides = [(1.0, self.chains["q"][members[0]].mean("chain"))]
        self.modes: list[Solution] = []
        for number, rows in enumerate(members, 1):
            self.modes.append(self._solution(rows, guides, f"mode {number}"))
            guides = [(1.0, self.major.q)]

    @property
    def major(self) -> Solution:
        """The mode that most chains found, unless in an automatic run another fits far better."""
        return self.modes[0]

    @property
    def size(self) -> int:
        return self.group.sizes["chain"]

    @property
    def switched(self) -> int:
        """How many chains had to be relabelled."""
        return int(self.chains["switched"].sum()) if "switched" in self.chains else 0

    def select(self, mode: int | None = None, best: int | None = None) -> Solution:
        """A mode by its number, or the `best` chains by likelihood; by default the major mode."""
        if best is not None:
            if mode is not None:
                raise SettingError("Give either --mode or --best, not both.")
            return self.best(best)
        if mode is not None and not 1 <= mode <= len(self.modes):
            raise SettingError(
                f"{self.model} at K = {self.k} has no mode {mode}; it has {len(self.modes)}."
            )
        return self.modes[(mode or 1) - 1]

    def best(self, count: int) -> Solution:
        """Jay et al.'s rule: the `count` chains of highest mean likelihood, whatever their mode."""
        if np.isnan(self._likelihood).any():
            raise StoreError("These results hold no likelihoods, so there are no best chains.")
        if not 1 <= count <= self.size:
            raise SettingError(
                f"--best must be from 1 to {self.size}, the number of finished chains of "
                f"{self.model} at K = {self.k}."
            )
        rows = np.sort(np.argsort(-self._likelihood, kind="stable")[:count])
        return self._solution(rows, [(1.0, self.major.q)], f"best {count}")

    def _outdoing(self, members: list[np.ndarray]) -> int:
        """The likeliest mode that several chains found, if it is clearly likelier than the
        first."""
        means = [self._likelihood[rows].mean() for rows in members if len(rows) >= _SEVERAL]
        spread = np.sqrt(self.group["log_likelihood_variance"].to_numpy()[members[0]].mean())
        return int(np.argmax(means)) if means and max(means) - means[0] > spread else 0

    @cached_property
    def _likelihood(self) -> np.ndarray:
        if "log_likelihood_mean" not in self.group:
            return np.full(self.size, np.nan)
        return self.group["log_likelihood_mean"].to_numpy()

    def _solution(
        self, rows: np.ndarray, guides: Sequence[tuple[float, xr.DataArray]], name: str
    ) -> Solution:
        chains = self.chains.isel(chain=rows)
        order = align_chains(chains["q"])
        numbering = follow(permute(chains["q"], order).mean("chain"), guides)
        group = self.group if len(rows) == self.size else self.group.isel(chain=rows)
        return Solution(
            group, chains, order[:, numbering], len(rows) / self.size, name, self._precision
        )
