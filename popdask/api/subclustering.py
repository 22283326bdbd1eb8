"""Running the analysis again inside each cluster of a finished one."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from popdask.api import running
from popdask.api.results import Results
from popdask.api.subsets import Subset, cut_out, membership
from popdask.cluster.local import local_cluster, usable_cores, usable_memory
from popdask.cluster.plan import Plan, with_groups
from popdask.data.files import check_new, make_folder, require_outside_stores, write_csv, write_new
from popdask.errors import PopdaskError, SettingError, StoreError, counted, say, some
from popdask.models.problem import build_problems
from popdask.models.table import MODELS
from popdask.reducers.choice_of_k.criteria import supported_k
from popdask.reducers.fit import Fit
from popdask.settings.cluster import ClusterOptions
from popdask.settings.fields import flag, sort_options
from popdask.settings.keywords import SubclusterKeywords
from popdask.settings.run import RunSettings
from popdask.settings.subclustering import INHERITED, SubclusterOptions
from popdask.store.files import command, shown
from popdask.store.manifest import Manifest
from popdask.store.reading import Store, holds_inputs
from popdask.store.writing import remove_store, require_free

if TYPE_CHECKING:
    from distributed import Client

_INDEX, _CLUSTERS, _INDIVIDUALS = "index.html", "clusters.csv", "individuals.csv"
_FEWEST_K = 4


@dataclass(frozen=True, repr=False)
class Subclusters:
    """What `subcluster` found. `results[n]` is the opened store of cluster n, if it was run."""

    index: Path
    """The page that lists the verdicts."""
    rule: str
    """Who was counted as a member, and who was left out, in words."""
    clusters: pd.DataFrame
    """By cluster: its size, the K supported inside it, the verdict, and what was changed."""
    individuals: pd.DataFrame
    """By ID: the main cluster, whether a member of it, and the main subcluster."""
    results: dict[int, Results]

    def __repr__(self) -> str:
        lines = (
            f"Cluster {row.Index} ({counted(row.members, 'member')}): {row.verdict} {row.notes}"
            for row in self.clusters.itertuples()
        )
        return "\n".join([self.rule, *map(str.strip, lines)])


def subcluster(
    store: "running.StorePath | Results",
    output: running.StorePath,
    *,
    overwrite: bool = False,
    client: "Client | None" = None,
    quiet: bool = False,
    **options: Unpack[SubclusterKeywords],
) -> "Subclusters | running.MaybeNone":
    """Rerun a store's analysis inside each cluster of its major mode.

    Parameters
    ----------
    store
        A finished run.
    output
        The folder for a store and a report of each cluster, and `index.html`. Given a folder
        that it did not finish, the same call goes on from there.
    **options
        `k`, `model`, `threshold`, `min_individuals` and `inner_k`; `run`'s options for the
        chains, which default to the first run's; and its options for where to run.

    Returns
    -------
    Subclusters
        None with `dry_run` or `detach`. After `detach`, repeat the call to write the index.

    Examples
    --------
    >>> popdask.subcluster("cats.zarr", "cats-within", k=3).clusters  # doctest: +SKIP
    """
    lengths, given, where = sort_options(options, RunSettings, SubclusterOptions, ClusterOptions)
    if others := [flag(name) for name in lengths if name not in INHERITED]:
        raise SettingError(f"subcluster keeps the first run's {some(others)}. Leave that out.")
    chosen, cluster = SubclusterOptions(**given), ClusterOptions(**where)
    parent = Results(store.path if isinstance(store, Results) else store)
    fit = _chosen_fit(parent, chosen)
    members = membership(fit.major.q, chosen.threshold)
    subsets = _subsets(parent.store, fit.k, members, chosen, lengths)
    runs = {subset: subset.settings for subset in subsets if subset.settings}
    if not runs:
        why = " ".join(f"Cluster {subset.cluster}: {subset.notes[-1]}" for subset in subsets)
        raise SettingError(f"No cluster can be analysed at --threshold {chosen.threshold}. {why}")
    folder = Path(output).expanduser().absolute()
    paths = {subset: folder / f"cluster_{subset.cluster}.zarr" for subset in runs}
    begun = _check_folder(folder, parent.path, paths, overwrite)

    tell = (lambda _: None) if quiet else say
    rule = _rule(fit, members, chosen.threshold)
    results = {}
    with _shared(cluster, client, runs) as shared:
        if not cluster.dry_run:
            make_folder(folder)
        place = where | {"workers": None} if shared is not client else where
        for subset, settings in runs.items():
            size = counted(subset.genotypes.num_individuals, "member")
            tell(f"Cluster {subset.cluster} of {fit.k}: {size}.")
            if cluster.dry_run and not folder.is_dir():
                tell(_plan(subset, settings).describe())
            elif subset in begun:
                results[subset] = running.resume(paths[subset], client=shared, quiet=quiet, **place)
            else:
                results[subset] = running.run(
                    subset.genotypes, paths[subset], client=shared, quiet=quiet,
                    on_read=lambda _: None, overwrite=overwrite, **place, **settings.as_dict(),
                )  # fmt: skip
    if cluster.dry_run or cluster.detach:
        tell(rule if cluster.dry_run else "When all have finished, repeat this command.")
        return None
    found = {subset.cluster: opened for subset, opened in results.items()}
    clusters = _cluster_table(subsets, found, fit.model)
    outcome = Subclusters(
        shown(folder / _INDEX), rule, clusters, _nested(members, found, fit.model), found
    )
    for path in _stale(folder, paths.values(), parent.path) if overwrite else ():
        remove_store(path)
        path.with_suffix(".html").unlink(missing_ok=True)
    _write(outcome, parent, fit, overwrite)
    return outcome


def _chosen_fit(parent: Results, chosen: SubclusterOptions) -> Fit:
    analysis = parent.analysis
    if parent.store.genotypes is None:
        raise StoreError(f"{parent.path} holds imported results, and no genotypes to run again.")
    model = analysis.find_model(chosen.model)
    if analysis.variant(model):
        original = parent.store.problems[model].original
        raise SettingError(f"{model} is only a check of {original}. Use --model {original}.")
    k = chosen.k or supported_k(analysis, model)
    if k is None or k == 1:
        why = "supports a single cluster" if k else "does not say which K is best"
        raise SettingError(f"Under {model} this run {why}. Give the K to take apart with -k.")
    fit = analysis.fit(model, k)
    if analysis.unfinished(model, k):
        raise StoreError(f"{model} at K = {k} is unfinished. Run: {command('resume', parent.path)}")
    return fit


def _subsets(
    store: Store,
    k: int,
    members: pd.DataFrame,
    chosen: SubclusterOptions,
    lengths: Mapping[str, Any],
) -> list[Subset]:
    first, genotypes = store.manifest.run_settings, store.genotypes
    assert genotypes is not None
    usual = tuple(range(1, max(first.k[-1], _FEWEST_K) + 1)) if first.k else ()
    inner = chosen.inner_k or usual
    settings = replace(first, k=inner, all_loci=True, **lengths).without_idle()
    joined = members["cluster"].where(members["member"])[genotypes.ids].to_numpy()
    return [
        cut_out(cluster, genotypes, joined == cluster, settings, chosen.min_individuals)
        for cluster in range(1, k + 1)
    ]


def _rule(fit: Fit, members: pd.DataFrame, threshold: float) -> str:
    out = members.index[~members["member"]]
    left = f"Left out {len(out):,} of {len(members):,}: {some(out)}." if len(out) else ""
    return (
        f"Under {fit.model} at K = {fit.k}, in the major mode ({fit.major.size} of {fit.size} "
        f"chains), a member has at least {threshold:g} of its ancestry from its cluster. "
        f"{left or 'Nobody was left out.'}"
    )


def _check_folder(
    folder: Path, parent: Path, paths: Mapping[Subset, Path], overwrite: bool
) -> set[Subset]:
    """Refuse whatever would be lost, and give the clusters whose stores an earlier call began."""
    places = (folder, *paths.values())
    if any(place.resolve().is_relative_to(parent.resolve()) for place in places):
        raise SettingError(f"The results would go into {shown(parent)}. Give -o another folder.")
    require_outside_stores(folder)
    if folder.is_file() or not folder.parent.is_dir():
        raise PopdaskError(f"{folder} cannot be made. Give -o a folder, within one that exists.")
    if not folder.is_dir():
        return set()
    begun = {subset for subset, path in paths.items() if _holds(path, subset)}
    replaced = [path for subset, path in paths.items() if subset not in begun]
    replaced += _stale(folder, paths.values(), parent)
    # The stores first: a file's remedy is --overwrite, which would also replace those.
    for path in replaced:
        require_free(path, overwrite=overwrite)
    for path in (*(path.with_suffix(".html") for path in replaced), *_summaries(folder)):
        check_new(path, overwrite)
    return begun


def _summaries(folder: Path) -> list[Path]:
    return [folder / name for name in (_INDEX, _CLUSTERS, _INDIVIDUALS)]


def _stale(folder: Path, wanted: Iterable[Path], parent: Path) -> list[Path]:
    """The stores of an earlier call, for clusters that this one does not have."""
    spared = {path.resolve() for path in (*wanted, parent)}
    stores = (p for p in folder.glob("cluster_*.zarr") if p.stem[len("cluster_") :].isdecimal())
    return [path for path in stores if path.resolve() not in spared]


def _holds(path: Path, subset: Subset) -> bool:
    with suppress(StoreError):
        store = Store(path)
        return store.settings == subset.settings and holds_inputs(store, subset.genotypes)
    return False


def _plan(subset: Subset, settings: RunSettings) -> Plan:
    problems = build_problems(subset.genotypes, settings)
    manifest = Manifest(settings, {}, {})
    return Plan(Path(), with_groups(manifest, problems), problems, fresh=True)


@contextmanager
def _shared(
    cluster: ClusterOptions, client: "Client | None", runs: Mapping[Subset, RunSettings]
) -> Iterator["Client | None"]:
    """One local cluster for all the runs, unless they are to go elsewhere."""
    if client or cluster.scheduler or cluster.cluster or cluster.dry_run or cluster.detach:
        yield client
        return
    largest = max(_plan(*run).worker_bytes for run in runs.items())
    workers = min(cluster.workers or usable_cores(), usable_memory(cluster.memory) // largest)
    with local_cluster(max(workers, 1)) as local:
        yield local


def _leading_model(results: Results, model: str) -> str:
    """The model whose clusters were taken apart, or what stands in for it in this cluster."""
    names = (model, MODELS[model].plain if model in MODELS else None, results.models[0])
    return next(name for name in names if name and name in results.models)


def _cluster_table(subsets: list[Subset], found: Mapping[int, Results], model: str) -> pd.DataFrame:
    rows = []
    for subset in subsets:
        results = found.get(subset.cluster)
        rows.append(
            {
                "cluster": subset.cluster,
                "members": subset.genotypes.num_individuals,
                "loci": subset.genotypes.num_loci if results else None,
                "best_k": results.best_k(_leading_model(results, model)) if results else None,
                "verdict": results.verdict().headline if results else "Not analysed.",
                "notes": " ".join(subset.notes),
            }
        )
    return pd.DataFrame(rows).astype({"loci": "Int64", "best_k": "Int64"}).set_index("cluster")


def _nested(members: pd.DataFrame, found: Mapping[int, Results], model: str) -> pd.DataFrame:
    table = members.assign(subcluster=pd.Series(dtype="Int64"), subcluster_ancestry=float("nan"))
    for results in found.values():
        name = _leading_model(results, model)
        if k := results.best_k(name):
            inner = membership(results.analysis.fit(name, k).major.q, 0)
            table.loc[inner.index, "subcluster"] = inner["cluster"]
            table.loc[inner.index, "subcluster_ancestry"] = inner["ancestry"]
    return table


def _write(outcome: Subclusters, parent: Results, fit: Fit, overwrite: bool) -> None:
    """The index comes last, so that a folder without one can be continued."""
    from popdask.output.report.subclusters import index_html

    for results in outcome.results.values():
        if overwrite or not results.path.with_suffix(".html").exists():
            results.report(results.path.with_suffix(".html"), overwrite=overwrite)
    analyses = {cluster: results.analysis for cluster, results in outcome.results.items()}
    page = index_html(
        parent.analysis, fit, outcome.rule, outcome.clusters, outcome.individuals, analyses
    )
    write_csv(outcome.clusters, outcome.index.with_name(_CLUSTERS), overwrite)
    write_csv(outcome.individuals, outcome.index.with_name(_INDIVIDUALS), overwrite)
    write_new(page, outcome.index, overwrite)
