"""The steps of `run`, `resume` and `extend`, from checked options to opened results."""

import os
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distributed import Client

from popdask.cluster.execution import Execution
from popdask.cluster.extension import TOTALS, converted, extended
from popdask.cluster.local import WorkerLauncher
from popdask.cluster.plan import Plan, with_groups
from popdask.data import checking
from popdask.data.files import check_new
from popdask.data.filters import thinned
from popdask.data.genotypes import Genotypes
from popdask.data.reading import read
from popdask.errors import SettingError, StoreError, say, some
from popdask.models.conflicts import refuse_idle
from popdask.models.problem import Problem, build_problems, resolved
from popdask.models.table import any_needs
from popdask.settings.cluster import ClusterOptions, OutputOptions
from popdask.settings.run import RunSettings
from popdask.store.files import command, shown
from popdask.store.lease import hold
from popdask.store.manifest import Manifest
from popdask.store.problems import to_record
from popdask.store.provenance import new_provenance, with_command
from popdask.store.reading import Store, holds_inputs
from popdask.store.repeating import run_record, with_totals_replaced
from popdask.store.snapshot import give_up, read_snapshot
from popdask.store.status import read_status
from popdask.store.writing import fresh_path, new_store, require_free

if TYPE_CHECKING:
    from popdask.api.results import Results
    from popdask.reducers.analysis import Analysis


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
        self.execution = Execution(cluster, client, launcher, None if quiet else say)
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
        overwrite = self.outputs.overwrite

        def check_outputs(resuming: bool) -> None:
            # The store first: the report's remedy is --overwrite, which would also replace that.
            if not resuming:
                require_free(path, overwrite=overwrite)
            self._check_report(path, data, *reading.values())

        if not (interrupted := _interrupted_run(path, settings)):
            check_outputs(resuming=False)
        genotypes = read(data, **reading)
        checking.require_settled(genotypes)
        if on_read:
            on_read(genotypes)
        elif not self.quiet:
            self.say(
                f"Read {genotypes.num_individuals:,} individuals at {genotypes.num_loci:,} loci."
            )
            for warning in checking.describe(genotypes)["warnings"]:
                self.say(f"Warning: {warning}")
        if not (settings.all_loci or any_needs("map", vars(settings))):
            loci, genotypes = genotypes.num_loci, thinned(genotypes)
            if genotypes.num_loci < loci:
                self.say(
                    f"Using {genotypes.num_loci:,} of the {loci:,} loci. The rest would mislead "
                    "the run, or add only time. --all-loci keeps them."
                )
        if interrupted:
            check_outputs(same := holds_inputs(interrupted, genotypes))
            if same:  # Even with --overwrite, since starting again would only repeat the work.
                self.say(f"{path} holds an unfinished run of these data and settings. Resuming it.")
                return self._resume(interrupted)
        settings = resolved(genotypes, settings)
        if settings.seed is None:
            settings = replace(settings, seed=secrets.randbelow(2**31))
        problems = build_problems(genotypes, settings)
        record = run_record(data, reading, settings)
        provenance = with_command(new_provenance(input=genotypes.source), "run", **record)
        manifest = Manifest(settings, {}, provenance)
        plan = Plan(path, with_groups(manifest, problems), problems, fresh=True)

        def create() -> None:
            inputs = genotypes.samples, genotypes
            with new_store(path, plan.manifest, *inputs, overwrite=overwrite) as (writer, folder):
                replace(plan, store=folder).lay_out(writer)

        return self._carry_out(plan, create, plan.manifest)

    def resume(self) -> "Results | None":
        return self._resume(self._existing())

    def _resume(self, store: Store) -> "Results | None":
        return self._continue("resume", store, store.manifest, store.problems)

    def extend(self, changes: Mapping[str, Any], unconverged: bool) -> "Results | None":
        store = self._existing()
        only = _unconverged(Store(store.path)) if unconverged else None
        before, asked = read_snapshot(store.path) or store.manifest, converted(changes)
        manifest, problems = extended(store, before, asked, only)
        if only is not None:
            names = some((f"{model} at K = {k}" for model, k in only), 20)
            self.say(f"Not converged: {names}." if only else "Every model and K has converged.")
        if manifest == store.manifest and only != [] and read_status(store.path).finished:
            raise SettingError(
                f"{store.path} already has all that. --replicates and --sweeps are new totals, "
                "so give more than it has."
            )
        since = len(before.provenance["history"])
        totals = asked.keys() & TOTALS | ({"sweeps"} if unconverged else set())
        history = with_totals_replaced(manifest.provenance, since, totals)
        manifest = replace(manifest, provenance=history)
        details = {"changes": asked, "unconverged": bool(only)}
        return self._continue("extend", store, manifest, problems, **details)

    def cancel(self) -> "Results | None":
        store = self._existing()
        if self.cluster.dry_run:
            raise SettingError("--cancel runs nothing, so it takes no --dry-run.")
        with hold(store.path, self.say) as lease:
            give_up(lease)
        self.say(f"The extension is given up, and {shown(store.path)} is as it was before.")
        return self._opened(store.path, None)

    def _existing(self) -> Store:
        store = Store(self.outputs.output or "", live=True)
        _ = store.manifest.run_settings
        self._check_report(store.path)
        return store

    def _check_report(self, store: Path, *inputs: Any) -> None:
        if not self.outputs.report:
            return
        report = Path(self.outputs.report).expanduser().resolve()
        items = (i for one in inputs for i in (one if isinstance(one, list | tuple) else [one]))
        files = [_real(item) for item in items if isinstance(item, str | os.PathLike)]
        if report in files or report.is_relative_to(store.resolve()):
            raise SettingError("--report needs a file of its own, outside the store and the input.")
        check_new(self.outputs.report, self.outputs.overwrite)
        if not os.access(report.parent, os.W_OK):
            raise SettingError(f"The report cannot be written in {report.parent}. Choose another.")

    def _continue(
        self,
        verb: str,
        store: Store,
        manifest: Manifest,
        problems: Mapping[str, Problem],
        **details: Any,
    ) -> "Results | None":
        manifest = replace(manifest, provenance=with_command(manifest.provenance, verb, **details))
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
                if read_snapshot(plan.store):
                    cancel = command("extend", plan.store, "--cancel")
                    self.say(f"The earlier results can still be read. To keep just those: {cancel}")
            raise
        return None if self.cluster.detach else self._opened(plan.store, analysis)

    def _opened(self, store: Path, analysis: "Analysis | None") -> "Results":
        from popdask.api import results

        opened = results.Results(shown(store), analysis)
        if self.outputs.report:
            opened.report(self.outputs.report, overwrite=self.outputs.overwrite)
            self.say(f"Report: {self.outputs.report}")
        return opened


def _real(name: str | os.PathLike[str]) -> Path:
    """For any text, since an option's value need not be a path."""
    return Path(os.path.realpath(os.path.expanduser(name)))  # noqa: PTH111 (Path's can raise)


def _load_reducers() -> None:
    """While the workers run, and not after, when every other core would stand idle."""
    for module in ("popdask.api.results", "popdask.store.datasets", "arviz_stats.base"):
        import_module(module)


def _interrupted_run(path: Path, settings: RunSettings) -> Store | None:
    """The store at `path`, if it is unfinished and has these settings (and any seed, if none)."""
    with suppress(StoreError, SettingError):
        store = Store(path, live=True)
        stored = store.manifest.run_settings
        if store.genotypes and not read_status(path).finished:
            asked = replace(settings, seed=stored.seed) if settings.seed is None else settings
            return store if resolved(store.genotypes, asked) == stored else None
    return None


def _unconverged(store: Store) -> list[tuple[str, int]]:
    from popdask.reducers.analysis import Analysis
    from popdask.reducers.summary import converged

    analysis = Analysis(store)
    if not store.manifest.complete or any(analysis.unfinished(*key) for key in store.groups):
        raise StoreError(
            "Convergence cannot be judged before the run has finished. First run: "
            + command("resume", store.path)
        )
    return [group for group in store.groups if not converged(analysis.fit(*group))]
