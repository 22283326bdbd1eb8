"""The steps of `run`, `resume` and `extend`, from checked options to opened results."""

import os
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distributed import Client

from popdask.cluster.execution import Execution
from popdask.cluster.extension import extended
from popdask.cluster.local import WorkerLauncher
from popdask.cluster.plan import Plan, with_groups
from popdask.data import checking
from popdask.data.files import check_new
from popdask.data.filters import thinned
from popdask.data.genotypes import Genotypes
from popdask.data.reading import read
from popdask.errors import SettingError, StoreError, some
from popdask.models.conflicts import refuse_idle
from popdask.models.problem import Problem, build_problems, resolved
from popdask.models.table import any_needs
from popdask.settings.cluster import ClusterOptions, OutputOptions
from popdask.settings.reading import tables_in
from popdask.settings.run import RunSettings
from popdask.store.files import command, shown
from popdask.store.inputs import same_inputs
from popdask.store.manifest import Manifest
from popdask.store.problems import to_record
from popdask.store.provenance import new_provenance, with_command
from popdask.store.reading import Store
from popdask.store.status import read_status
from popdask.store.writing import fresh_path, new_store, require_free

if TYPE_CHECKING:
    from popdask.api.results import Results


class RunSteps:
    def __init__(
        self,
        cluster: ClusterOptions,
        outputs: OutputOptions,
        client: Client | None,
        launcher: WorkerLauncher | None,
        quiet: bool,
    ) -> None:
        if not isinstance(client, Client | None):
            raise SettingError("client takes a distributed.Client, such as Client(cluster).")
        self.cluster, self.outputs, self.quiet = cluster, outputs, quiet
        say = None if quiet else partial(print, flush=True)
        self.execution = Execution(cluster, client, launcher, say)
        self.say = self.execution.say

    def start(
        self,
        data: Any,
        reading: Mapping[str, Any],
        settings: RunSettings,
        on_read: Callable[[Genotypes], None] | None,
    ) -> "Results | None":
        refuse_idle(settings)
        named = isinstance(data, str | os.PathLike)
        if self.outputs.output:
            path = Path(self.outputs.output).expanduser().absolute()
        else:
            path = fresh_path(
                Path(data).name.lstrip(".").split(".")[0] if named else "popdask", ".zarr"
            )
        self._check_report(path, *[data] * named, *tables_in(reading))
        overwrite = self.outputs.overwrite
        interrupted = None if overwrite else _interrupted_run(path, settings)
        if not interrupted:
            require_free(path, overwrite=overwrite)
        genotypes = read(data, **reading)
        checking.require_settled(genotypes)
        if on_read:
            on_read(genotypes)
        elif not self.quiet:
            self.say(f"Read {genotypes.num_individuals} individuals at {genotypes.num_loci} loci.")
            for warning in checking.describe(genotypes)["warnings"]:
                self.say(f"Warning: {warning}")
        if not (settings.all_loci or any_needs("map", vars(settings))):
            loci, genotypes = genotypes.num_loci, thinned(genotypes)
            if genotypes.num_loci < loci:
                self.say(
                    f"Using {genotypes.num_loci:,} of the {loci:,} loci. The rest are linked to "
                    "those, or would add only time. --all-loci keeps them."
                )
        if interrupted:
            if not (interrupted.genotypes and same_inputs(interrupted.genotypes, genotypes)):
                require_free(path)
            self.say(f"{path} holds an unfinished run of these data and settings. Resuming it.")
            return self._continue("resume", interrupted, interrupted.manifest, interrupted.problems)
        settings = resolved(genotypes, settings)
        if settings.seed is None:
            settings = replace(settings, seed=secrets.randbelow(2**31))
        problems = build_problems(genotypes, settings)
        provenance = with_command(new_provenance(input=genotypes.source), "run")
        manifest = Manifest(settings, {}, provenance)
        plan = Plan(path, with_groups(manifest, problems), problems, fresh=True)

        def create() -> None:
            inputs = genotypes.samples, genotypes
            with new_store(path, plan.manifest, *inputs, overwrite=overwrite) as (writer, folder):
                replace(plan, store=folder).lay_out(writer)

        return self._carry_out(plan, create, plan.manifest)

    def resume(self) -> "Results | None":
        store = self._existing()
        return self._continue("resume", store, store.manifest, store.problems)

    def extend(self, changes: Mapping[str, Any], unconverged: bool) -> "Results | None":
        store = self._existing()
        only = _unconverged(store) if unconverged else None
        manifest, problems = extended(store, changes, only)
        if only is not None:
            names = some((f"{model} at K = {k}" for model, k in only), 20)
            self.say(f"Not converged: {names}." if only else "Every model and K has converged.")
        if manifest == store.manifest and only != [] and read_status(store.path).finished:
            raise SettingError(
                f"{store.path} already has all that. --replicates and --sweeps are new totals, "
                "so give more than it has."
            )
        return self._continue("extend", store, manifest, problems)

    def _existing(self) -> Store:
        store = Store(self.outputs.output or "")
        _ = store.manifest.run_settings
        self._check_report(store.path)
        return store

    def _check_report(self, store: Path, *inputs: Any) -> None:
        if not self.outputs.report:
            return
        report = check_new(self.outputs.report, self.outputs.overwrite).resolve()
        files = [Path(file).expanduser() for file in inputs if isinstance(file, str | os.PathLike)]
        if any(report.is_relative_to(path.resolve()) for path in (store, *files)):
            raise SettingError("--report needs a file of its own, outside the store and the input.")
        if not os.access(report.parent, os.W_OK):
            raise SettingError(f"The report cannot be written in {report.parent}. Choose another.")

    def _continue(
        self, verb: str, store: Store, manifest: Manifest, problems: Mapping[str, Problem]
    ) -> "Results | None":
        manifest = replace(manifest, provenance=with_command(manifest.provenance, verb))
        manifest = replace(manifest, problems={n: to_record(p) for n, p in problems.items()})
        plan = Plan(store.path, manifest, problems, fresh=False)
        return self._carry_out(plan, lambda: None, store.manifest)

    def _carry_out(
        self, plan: Plan, create: Callable[[], None], expected: Manifest
    ) -> "Results | None":
        def confirm() -> None:
            held = Manifest.read(plan.store)
            if (held.settings, held.plans) != (expected.settings, expected.plans):
                raise StoreError(f"Another command has just changed {plan.store}. Try again.")

        self.say(f"Seed: {plan.manifest.run_settings.seed}")
        self.say(f"Store: {shown(plan.store)}")
        if self.cluster.dry_run:
            self.execution.rehearse(plan)
            return None
        try:
            analysis = self.execution.run(plan, create, confirm, _load_reducers)
        except KeyboardInterrupt:
            if plan.store.exists():
                self.say(f"Stopped. To continue, run: {command('resume', plan.store)}")
            raise
        if self.cluster.detach:
            return None
        from popdask.api import results

        opened = results.Results(shown(plan.store), analysis)
        if self.outputs.report:
            opened.report(self.outputs.report, overwrite=self.outputs.overwrite)
            self.say(f"Report: {self.outputs.report}")
        return opened


def _load_reducers() -> None:
    """While the workers run, and not after, when every other core would stand idle."""
    for module in ("popdask.api.results", "popdask.store.datasets", "arviz_stats.base"):
        import_module(module)


def _interrupted_run(path: Path, settings: RunSettings) -> Store | None:
    """The store at `path`, if it is unfinished and has these settings (and any seed, if none)."""
    try:
        store = Store(path)
        stored = store.manifest.run_settings
    except StoreError:
        return None
    asked = replace(settings, seed=stored.seed) if settings.seed is None else settings
    if asked.inbreeding is None:
        asked = replace(asked, inbreeding=stored.inbreeding)
    if asked.use_pop_info and not asked.k:
        asked = replace(asked, k=stored.k)
    return store if asked == stored and not read_status(path).finished else None


def _unconverged(store: Store) -> list[tuple[str, int]]:
    from popdask.reducers.analysis import Analysis
    from popdask.reducers.summary import converged

    if not read_status(store.path).finished:
        raise StoreError(
            "Convergence cannot be judged before the run has finished. First run: "
            + command("resume", store.path)
        )
    analysis = Analysis(store)
    return [group for group in store.groups if not converged(analysis.fit(*group))]
