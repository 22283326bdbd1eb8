"""A simulated data set with its truth, and the steps that every design shares."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import wraps
from inspect import signature
from os import PathLike
from pathlib import Path
from secrets import randbits
from typing import Any, ParamSpec

import numpy as np
import pandas as pd

from popdask.data.encoding import encode
from popdask.data.files import new_file, write_csv
from popdask.data.genotypes import Genotypes
from popdask.data.writing import write_structure
from popdask.errors import SettingError
from popdask.settings.fields import flag
from popdask.settings.simulation import MAX_COPIES, SimulationOptions
from popdask.simulate.alleles import categorical, draw_alleles

P = ParamSpec("P")


@dataclass(frozen=True, eq=False, kw_only=True)
class Simulation:
    """Simulated genotypes, and the truth that they were drawn from."""

    genotypes: Genotypes
    q: np.ndarray
    """(sample, cluster): true ancestry."""
    allele_frequency: np.ndarray
    """(allele, cluster): true frequencies of the alleles that `genotypes` shows."""
    beta: pd.DataFrame | None = None
    """(coefficient, cluster): the regression that gave the ancestry, in the covariates' units."""
    origins: np.ndarray | None = None
    """(sample, locus, copy): for linked loci, the cluster (from 0) of each copy."""

    @property
    def settings(self) -> dict[str, Any]:
        """The design and every setting, the seed included: enough to simulate it again."""
        return self.genotypes.source["simulation"]

    @staticmethod
    def paths(path: str | PathLike[str]) -> list[Path]:
        """The genotype file, and `NAME.samples.csv` and `NAME.true_q.csv` beside it."""
        path = Path(path)
        return [path, *(path.parent / f"{path.stem}.{end}.csv" for end in ("samples", "true_q"))]

    def write(self, path: str | PathLike[str], overwrite: bool = False) -> list[Path]:
        """Write a STRUCTURE file, the sample table and the true ancestry: all three or none."""
        paths = self.paths(path)
        samples = self.genotypes.samples
        clusters = [f"cluster_{k + 1}" for k in range(self.q.shape[1])]
        truth = pd.DataFrame(self.q.round(6), index=samples.index, columns=clusters)
        with ExitStack() as stack:
            drafts = [stack.enter_context(new_file(p, overwrite=overwrite)) for p in paths]
            write_structure(self.genotypes, drafts[0], overwrite=True)
            for table, draft in zip((samples, truth), drafts[1:], strict=True):
                write_csv(table.rename_axis("id").reset_index(), draft, overwrite=True)
        return paths


def design(simulate: Callable[P, Simulation]) -> Callable[P, Simulation]:
    """Make a design check its settings, draw a seed if it has none, and record them all."""
    name = simulate.__name__.replace("_", "-")
    defaults = {key: p.default for key, p in signature(simulate).parameters.items()}

    @wraps(simulate)
    def checked(*args: Any, **options: Any) -> Simulation:
        given = {key: value for key, value in options.items() if value is not None}
        if unknown := [key for key in given if key not in defaults]:
            raise SettingError(
                f"The {name} design has no {flag(unknown[0])}. "
                f"It takes {', '.join(map(flag, defaults))}."
            )
        chosen: dict[str, Any] = defaults | {"seed": randbits(31)} | given
        converted = SimulationOptions(**chosen).as_dict()
        settings = {key: converted[key] for key in defaults}
        _check_size(settings)
        simulation = simulate(*args, **settings)
        source = {"format": "simulated", "simulation": {"design": name, **settings}}
        return replace(simulation, genotypes=replace(simulation.genotypes, source=source))

    return checked


def _check_size(settings: Mapping[str, Any]) -> None:
    copies = settings["individuals"] * settings["loci"] * settings.get("ploidy", 2)
    if copies > MAX_COPIES:
        raise SettingError(
            f"That is {copies:,} allele copies, and a simulation holds at most {MAX_COPIES:,}. "
            "Lower --individuals or --loci."
        )
    if settings["loci"] * settings.get("alleles", 2) * settings.get("k", 5) > MAX_COPIES // 20:
        raise SettingError(
            f"A simulation holds at most {MAX_COPIES // 20:,} allele frequencies. "
            "Lower --loci, --alleles or -k."
        )


def assemble(
    rng: np.random.Generator,
    q: np.ndarray,
    frequencies: np.ndarray,
    columns: Mapping[str, np.ndarray],
    *,
    missing: float = 0.0,
    ploidy: int = 2,
    origins: np.ndarray | None = None,
    beta: pd.DataFrame | None = None,
) -> Simulation:
    """Draw genotypes from ancestry and (cluster, locus, allele) frequencies.

    Each copy's cluster is an independent draw from `q`, unless `origins` gives them.
    """
    individuals, loci = len(q), frequencies.shape[1]
    admixed = bool((q.max(axis=1) < 1).any())

    def origins_of(block: slice) -> np.ndarray:
        if origins is not None:
            return origins[:, block]
        if admixed:
            return categorical(rng, q[:, None, None], (len(q), block.stop - block.start, ploidy))
        return q.argmax(axis=1)[:, None, None]

    values = draw_alleles(rng, frequencies, origins_of, individuals, ploidy)
    values += 1  # many programs take allele 0 for a missing one
    lost = np.zeros((individuals, loci, 1), bool)
    if missing:
        for row in lost:
            row[:] = rng.random((loci, 1)) < missing
    ids = [f"ind{i + 1}" for i in range(individuals)]
    table = pd.DataFrame(dict(columns), index=pd.Index(ids, name="id")).astype(str)
    genotypes = encode(
        values,
        np.broadcast_to(lost, values.shape),
        ids=ids,
        locus_names=[f"locus{i + 1}" for i in range(loci)],
        samples=table,
    )
    locus = np.repeat(np.arange(loci), np.diff(genotypes.allele_offsets))
    seen = frequencies[:, locus, genotypes.allele_names.astype(int) - 1].T
    return Simulation(genotypes=genotypes, q=q, allele_frequency=seen, beta=beta, origins=origins)
