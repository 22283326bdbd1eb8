"""`popdask.assign`: the sources of unknown individuals, or new samples' ancestry in a run."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from popdask.data import samples
from popdask.data.checking import require_settled
from popdask.data.files import check_new, make_folder, write_csv, write_new
from popdask.data.genotypes import Genotypes
from popdask.data.reading import read
from popdask.errors import InputError, SettingError, StoreError, some, suggest
from popdask.models.origins import known_flags
from popdask.output.figures import assignment as figures
from popdask.output.figures.style import Drawing, save
from popdask.output.look import cluster_names, looking, named
from popdask.output.report.blocks import WIDTH, Block, Picture, Table
from popdask.output.report.page import page
from popdask.output.report.sections.record import paragraph
from popdask.output.selection import chosen_fit
from popdask.output.verdict import assignment as words
from popdask.output.verdict.conclusion import Verdict
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.matching import match
from popdask.reducers.assignment.sources import LEVEL, UNSAMPLED, find_sources
from popdask.settings.assignment import AssignOptions
from popdask.settings.fields import flag, sort_options
from popdask.settings.keywords import AssignKeywords
from popdask.settings.reading import ReadOptions
from popdask.settings.results import PlotOptions, Selection
from popdask.settings.run import PRIORS, RunSettings
from popdask.store.reading import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CAPTIONS = {
    "assignments": (
        "Each unknown's likeliest source. The p-value is that of the source it fits best."
    ),
    "proportions": f"Each source's share of the unknowns, with its {LEVEL:.0%} credible interval.",
    "confusion": "Where the references of each source are placed, when each is left out in turn.",
    "references": "Each reference, left out of its source. The p-value is for that source.",
    "ancestry": f"Mean ancestry with its {LEVEL:.0%} credible interval.",
}
_SIZE, _UNKNOWN = PlotOptions(width=WIDTH), {"", "?", "unknown", "unk", UNSAMPLED}


@dataclass(frozen=True, eq=False, repr=False)
class Assignment:
    """What `assign` gives. Each of `tables` is also an attribute, such as `assignments`."""

    tables: dict[str, pd.DataFrame]
    _verdict: Verdict
    _methods: str
    _drawings: Callable[[], list[Drawing]]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in _CAPTIONS or name not in self.tables:
            raise AttributeError(name)
        return self.tables[name]

    def verdict(self) -> Verdict:
        """The conclusion in plain words."""
        return self._verdict

    def methods(self) -> str:
        """A paragraph for a paper."""
        return self._methods

    def figures(self) -> list["Figure"]:
        """Bars of the individuals and, for a mixture, its proportions."""
        return [drawing.figure for drawing in self._drawings()]

    def __repr__(self) -> str:
        return repr(self._verdict)


def assign(
    data: Any,
    output: str | PathLike[str] | None = None,
    *,
    to: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **options: Unpack[AssignKeywords],
) -> Assignment:
    """Say which reference population each unknown came from, or give new samples ancestry.

    Parameters
    ----------
    data
        Anything that `popdask.read` takes. Individuals with a population are the references.
    output
        A folder for the tables, a figure and a report.
    to
        A finished run, in whose clusters all of `data` get ancestry. It is not changed.
    **options
        `origin`, `flag`, `unknown`, `groups` and `exclusion`; or, with `to`, `k` and `model`; and
        the options of `popdask.read`.

    Examples
    --------
    >>> popdask.assign("seized.csv").assignments  # doctest: +SKIP
    >>> popdask.assign("new.vcf.gz", to="voles.zarr").ancestry  # doctest: +SKIP
    """
    own, reading = sort_options(options, AssignOptions, ReadOptions)
    settings = AssignOptions(**own)
    if idle := [flag(n) for n in own if n != "seed" and (n in ("k", "model")) == (to is None)]:
        raise SettingError(f"{some(idle)} has no effect {'with' if to else 'without'} --to.")
    folder = None if output is None else Path(output).expanduser()
    for name in (
        [*(f"{name}.csv" for name in _CAPTIONS), "report.html", "bars.pdf"] if folder else ()
    ):
        assert folder
        check_new(folder / name if folder.exists() else folder, overwrite)
    genotypes = read(data, **reading)
    require_settled(genotypes)
    name = Path(genotypes.source.get("file") or "the samples").stem
    if to is None:
        result = _to_references(genotypes, settings)
    else:
        result = _to_run(genotypes, Analysis(Store(to)), settings)
    if folder:
        _write(result, name, folder, overwrite)
    return result


def _to_references(genotypes: Genotypes, settings: AssignOptions) -> Assignment:
    if genotypes.ambiguous_loci().any():
        raise SettingError("assign needs whole genotypes. Read dominant markers with --ploidy 1.")
    table = genotypes.samples
    if not (column := settings.origin or samples.location_column(table)):
        raise SettingError("The data give no populations. Name their column with --origin.")
    if not settings.origin and samples.has_column(table, "population"):
        column = "population"
    given = table[samples.find_column(table, column)]
    for name in set(settings.unknown) - set(given):
        raise SettingError(f"--unknown: there is no {name}. {suggest(name, given.unique())}")
    known = ~given.str.lower().isin(_UNKNOWN) & ~given.isin(settings.unknown)
    known = known.to_numpy() & known_flags(table, RunSettings(flag=settings.flag))
    source = np.full(len(table), -1)
    source[known], groups = samples.labels(table[known], column)
    if settings.groups:
        codes, names = samples.labels(table[known], settings.groups)
        pools = pd.Series(np.array(names)[codes]).groupby(source[known])
        if (split := (pools.nunique() > 1).to_numpy()).any():
            raise SettingError(
                f"{some(np.array(groups)[split])} is in more than one {settings.groups}. Give each "
                "source one reporting group."
            )
        groups = pools.first().tolist()
    if UNSAMPLED in groups:
        raise SettingError(f"The name {UNSAMPLED} stands for no reference. Rename that group.")
    if len(set(groups)) < 2 or 2 * len(groups) > known.sum():
        raise SettingError(
            f"assign needs several references from each of two or more sources, and {column} gives "
            f"{known.sum():,} from {len(set(groups)):,}. Name another column with --origin, or "
            "give a finished run with --to."
        )
    found = find_sources(genotypes, source, groups, settings.exclusion, settings.seed)

    def drawings() -> list[Drawing]:
        if "proportion" not in found.proportions:
            return []
        each = found.assignments.filter(regex="^probability_").dropna()
        each = each.set_axis(found.proportions.index, axis=1)
        caption = "Each unknown's probability of each source, and of one that was not sampled."
        bars = figures.shares(each, "Probability", _SIZE, caption)
        return [bars, figures.proportions(found.proportions, _SIZE)]

    findings = tuple(words.sources_findings(found, settings.exclusion))
    return Assignment(
        {name: getattr(found, name) for name in _CAPTIONS if hasattr(found, name)},
        Verdict(words.sources_headline(found), findings),
        words.sources_methods(found, genotypes.num_loci, settings.exclusion),
        drawings,
    )


def _to_run(genotypes: Genotypes, analysis: Analysis, settings: AssignOptions) -> Assignment:
    from popdask.models.runtime.projection import project

    fit = chosen_fit(analysis, Selection(model=settings.model, k=settings.k))  # type: ignore[arg-type]
    if (run := analysis.store.problems.get(fit.model)) is None:
        raise StoreError("Imported results hold no allele frequencies. Run the analysis again.")
    if fit.k == 1:
        raise SettingError("The run found a single cluster, so there is no ancestry to share out.")
    p = fit.major.mean("allele_frequency").transpose("allele", "cluster").to_numpy()
    if np.isnan(p).any():
        raise SettingError(f"The clusters at K = {fit.k} are not stable. Choose a smaller -k.")
    try:
        matched = match(genotypes, run.genotypes, p)
    except InputError as error:
        raise InputError.at(genotypes.source.get("file") or "The data", None, str(error)) from None
    alpha = (
        fit.major.mean("alpha") if "alpha" in fit.group else PRIORS["popdask"]["alpha_prior_scale"]
    )
    alphas = np.broadcast_to(alpha, fit.k)
    q, draws = project(matched.genotypes, run, p[matched.alleles], alphas, settings.seed)
    columns = [f"cluster_{number}" for number in range(1, fit.k + 1)]
    table = pd.DataFrame(q, pd.Index(genotypes.ids.tolist(), name="id"), columns)
    if run.model.admixed:
        low, high = np.quantile(draws, [0.5 - LEVEL / 2, 0.5 + LEVEL / 2], 0)
        for number, name in enumerate(columns):
            table[f"{name}_low"], table[f"{name}_high"] = low[:, number], high[:, number]
    typed = (~matched.genotypes.untyped()).sum(1)
    table[typed == 0] = np.nan
    table["loci"] = typed

    def drawings() -> list[Drawing]:
        with looking(analysis):
            each = table[columns].dropna().set_axis(cluster_names(fit.k), axis=1)
            return [figures.shares(each, "Ancestry", _SIZE, "Ancestry of the new samples.")]

    headline = f"{(typed > 0).sum():,} new samples have ancestry in {fit.model} at K = {fit.k}."
    findings = tuple(words.matched_findings(matched, run.genotypes.num_loci, table))
    methods = words.matched_methods(matched, fit.k)
    with looking(analysis):
        return Assignment(
            {"ancestry": named(table)}, Verdict(headline, findings), methods, drawings
        )


def _write(result: Assignment, name: str, folder: Path, overwrite: bool) -> None:
    drawings = result._drawings()
    make_folder(folder)
    sections: dict[str, list[Block]] = {}
    for title, table in result.tables.items():
        write_csv(table.round(6), folder / f"{title}.csv", overwrite)
        brief = table.drop(columns=table.filter(regex="^probability_").columns)
        sections[title.capitalize()] = [Table(brief, _CAPTIONS[title])]
    if drawings:
        save(drawings[0].figure, folder / "bars.pdf", _SIZE.dpi, overwrite)
    sections["Methods"] = list(paragraph(result.methods()))
    html = page(name, "Assignment", [], result.verdict(), list(map(Picture, drawings)), sections)
    write_new(html, folder / "report.html", overwrite)
