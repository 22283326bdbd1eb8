"""One chain, run as the structure executable would run it: in this process, with no store."""

import os
import secrets
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import popdask
from popdask.compat.error_lines import naming_lines
from popdask.compat.project import Project, seed_of
from popdask.compat.writing import Chain, ResultFiles
from popdask.data.checking import require_settled
from popdask.data.files import check_new, write_new
from popdask.data.reading import read
from popdask.errors import PopdaskError, SettingError
from popdask.models.problem import Problem, build_problems
from popdask.settings.compat import ProjectOptions
from popdask.settings.results import tails
from popdask.settings.run import RunSettings

_DRAWS = 1000
"""Behind the intervals and the means of hyperparameters. Other means use every kept sweep."""


def run_chain(
    files: ProjectOptions,
    data: str | None = None,
    prefix: str | None = None,
    say: Callable[[str], None] = print,
    **given: Any,
) -> Path:
    """Write `PREFIX_f` and its companions, replacing earlier ones, and give its path.

    `given` may hold `k`, `loci`, `individuals` and `seed`, which override the files.
    """
    say(f"popdask {popdask.__version__}, standing in for STRUCTURE 2.3.4.")
    if given.get("seed") is not None:
        given["seed"] = seed_of(given["seed"])
    given = {name: value for name, value in given.items() if value is not None}
    project = Project.read(files, given)
    source, prefix = project.data(data), project.output(prefix) or "output"
    target = check_new(f"{prefix}_f", overwrite=True)
    if not os.access(target.parent, os.W_OK):
        raise PopdaskError(f"Nothing can be written in {target.parent}. Choose another -o.")
    reading = project.reading | {n: given.pop(n) for n in ("loci", "individuals") if n in given}
    chosen: dict[str, Any] = {"seed": secrets.randbelow(2**31), "draws": _DRAWS}
    chosen |= project.settings | given
    if "k" not in chosen:
        raise SettingError("The parameter files have no MAXPOPS. Give the number of clusters, -K.")
    with naming_lines(project, source, reading):
        settings = RunSettings(**chosen)
        genotypes = read(source, **reading)
        require_settled(genotypes)
        (problem,) = build_problems(genotypes, settings).values()
    interval, writes_q = _interval(project), project.take("PRINTQHAT")
    for note in project.notes:
        say(note)
    say(f"{problem.name} at K = {settings.k[0]}, with seed {settings.seed}")

    chain = _sample(problem, interval)
    labelled = genotypes.source.get("has_ids", True)
    writer = ResultFiles(problem, _populations(problem), labelled)
    texts = {"_q": writer.q(chain)} if writes_q else {}
    if "local_ancestry" in chain:
        # For unphased diploids STRUCTURE's _ss holds K x K joint probabilities. At K = 2 ours
        # would have as many columns and another meaning, so they must not pass for those.
        texts["_ss" if genotypes.phased or genotypes.ploidy == 1 else "_copies"] = writer.ss(chain)
    # Wrappers take an _f file as the sign of a finished run, so it comes last.
    lengths = problem.first_schedule(settings.k[0])
    texts["_f"] = writer.f(chain, 0, lengths.burnin, lengths.sweeps, interval)
    say("\n".join(writer.estimates(chain)).strip())
    for suffix, text in texts.items():
        write_new(text, prefix + suffix, overwrite=True)
        say(f"Wrote {prefix}{suffix}")
    return target


def _interval(project: Project) -> float | None:
    if not project.take("ANCESTDIST"):
        return None
    if not 0 < (level := project.take("ANCESTPINT")) < 1:
        raise project.defined["ANCESTPINT"].error(
            "ANCESTPINT must lie between 0 and 1, as 0.9 does."
        )
    return level


def _populations(problem: Problem) -> np.ndarray | None:
    """Where names stand for known origins, a population's number must be its home cluster's."""
    table = problem.genotypes.samples
    if "population" not in table:
        return None
    names = table["population"].to_numpy(str)
    given = zip(problem.origins.names, problem.origins.clusters[problem.settings.k[0]], strict=True)
    if all(name.isdecimal() and int(name) == cluster + 1 for name, cluster in given):
        return names
    numbers = {n: str(c) for c, n in enumerate(dict.fromkeys([*problem.origins.names, *names]), 1)}
    return np.array([numbers[name] for name in names])


def _sample(problem: Problem, interval: float | None) -> Chain:
    """Run a pack and keep its first lane, which is chain 0 of `popdask run` with the same seed."""
    from popdask.models.runtime.pack import make_pack

    pack, draws = make_pack(problem, problem.settings.k[0]), defaultdict(list)
    schedule = pack.chains.schedule
    for draw in range(1, schedule.first_draws + 1):
        pack.advance(schedule.burnin + schedule.sweeps_for(draw) - pack.sweep)
        for name, values in pack.draw().items():
            if name != "q" or interval:
                draws[name].append(values[0].copy())
    chain = {name: np.array(values) for name, values in draws.items()}
    if interval:
        chain["q_interval"] = np.quantile(chain["q"], tails(interval), 0)
    return chain | {name: values[0] for name, values in pack.means().items()}
