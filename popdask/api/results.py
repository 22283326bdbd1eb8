"""What `popdask.open` returns: a store's conclusions, tables, figures, report and exports."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from popdask.api.ancestry import Ancestry
from popdask.api.plotting import Plots
from popdask.data.files import check_new, write_new
from popdask.errors import StoreError
from popdask.output.look import looking
from popdask.output.verdict.chains import unfinished
from popdask.output.verdict.conclusion import Verdict, reach_verdict
from popdask.output.verdict.references import references
from popdask.output.verdict.wording import model_summary, preferences
from popdask.reducers import summary, tables
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k import crossvalidation, evidence
from popdask.reducers.choice_of_k.criteria import featured_k, supported_k
from popdask.reducers.fit import Fit
from popdask.reducers.model_fit.pattern import main_pattern
from popdask.settings.fields import sort_options
from popdask.settings.keywords import ExportKeywords, LookKeywords
from popdask.settings.results import ExportOptions, LookOptions, Selection
from popdask.store.look import read_look, write_look
from popdask.store.reading import Store

__all__ = ["Results", "open"]


def open(path: str | PathLike[str]) -> "Results":
    """Open a store. Nothing large is read until it is needed, and only `style` writes to it."""
    return Results(path)


class Results:
    """The finished chains of a store, as they stood when it was opened.

    Wherever `model` and `k` may be left out, they default to the first model and the K that it
    supports. A cluster has the same number at every K and in every model.
    """

    def __init__(self, path: str | PathLike[str], earlier: Analysis | None = None) -> None:
        self.store = Store(path, earlier.store if earlier else None)
        self.analysis = Analysis(self.store, earlier)
        self.path = self.store.path
        self.plot = Plots(self.analysis)
        """The figures: `plot.bars()`, `plot.criteria()` and so on."""

    @property
    def models(self) -> list[str]:
        """The names of those with a finished chain."""
        return self.analysis.models

    def summary(self) -> pd.DataFrame:
        """One row for each model and K: likelihood, parameters, modes and convergence."""
        return summary.summary_table(self.analysis).copy()

    def verdict(self) -> Verdict:
        """The conclusion in plain words, and what to run next."""
        return reach_verdict(self.analysis)

    def left_out(self) -> list[str]:
        """What is unfinished, and so in none of these results. Empty for a finished run."""
        return [finding.text for finding in unfinished(self.analysis)]

    def best_k(self, model: str | None = None) -> int | None:
        """The K that the most trusted criterion supports; None if no criterion can say."""
        return supported_k(self.analysis, self.analysis.find_model(model))

    def choose_k(self) -> pd.DataFrame:
        """The K that each criterion prefers for each model, or why it has no answer."""
        return summary.preference_table(self.analysis)

    def criteria(self, model: str | None = None) -> pd.DataFrame:
        """The value of every criterion at every K."""
        return summary.criteria_table(self.analysis, self.analysis.find_model(model))

    def evidence(self) -> pd.DataFrame:
        """By model and K: the log evidence, the posterior over K, and any reason for doubt."""
        return evidence.evidence_table(self.analysis).copy()

    def bayes_factors(self) -> pd.DataFrame:
        """For LOCPRIOR against its plain model, and between sets of covariates, as natural logs."""
        return evidence.bayes_factors(self.analysis).copy()

    def crossval(self) -> pd.DataFrame:
        """Every model and K, ranked by its score on held-out loci."""
        if not crossvalidation.scores(self.analysis):
            verb = (
                ["resume"] if crossvalidation.unscored(self.analysis) else ["extend", "--crossval"]
            )
            raise StoreError(f"Nothing is cross-validated yet. Run: {self.analysis.command(*verb)}")
        return crossvalidation.ranking(self.analysis)

    def modes(self, model: str | None = None, k: int | None = None) -> pd.DataFrame:
        """The distinct solutions, with their share of the chains, likelihood and H'."""
        return tables.mode_table(self._fit(model, k))

    def chains(self, model: str | None = None, k: int | None = None) -> pd.DataFrame:
        """Every finished chain, with its mode and likelihood."""
        return tables.chain_table(self._fit(model, k))

    def sel(
        self,
        model: str | None = None,
        k: int | None = None,
        *,
        mode: int | None = None,
        best: int | None = None,
    ) -> Ancestry:
        """One solution: the major mode, another `mode`, or the `best` chains by likelihood."""
        return Ancestry(self.analysis, self._fit(model, k), Selection(mode=mode, best=best))

    def q(self, model: str | None = None, k: int | None = None) -> pd.DataFrame:
        """Ancestry by ID, from the major mode."""
        return self.sel(model, k).q

    def compare(self, first: str, second: str, k: int | None = None) -> pd.DataFrame:
        """How much of each individual's ancestry changes between two models, the most first."""
        before = self._fit(first, k)
        return tables.moved_individuals(before.major.q, self._fit(second, before.k).major.q)

    def methods(self) -> str:
        """A paragraph for a paper."""
        from popdask.output.verdict.methods import methods_paragraph

        return methods_paragraph(self.analysis)

    def references(self) -> list[str]:
        """The works that `methods` cites."""
        return references(self.methods())

    def report(
        self, path: str | PathLike[str], *, overwrite: bool = False, **options: Unpack[LookKeywords]
    ) -> Path:
        """Write the report, one HTML file that opens offline."""
        target = check_new(path, overwrite)
        from popdask.output.report.page import report_html

        with looking(self.analysis, LookOptions(**sort_options(options, LookOptions)[0])):
            page = report_html(self.analysis)
        write_new(page, target, overwrite)
        return target

    def export(
        self,
        folder: str | PathLike[str],
        *,
        overwrite: bool = False,
        **options: Unpack[ExportKeywords],
    ) -> list[Path]:
        """Write tables (`to="csv"`) or files for other programs, and give their paths."""
        from popdask.compat.exporting import structure_files
        from popdask.output.exports.folder import write_export
        from popdask.output.exports.formats import FORMATS

        chosen = ExportOptions(**sort_options(options, ExportOptions)[0])
        files = (FORMATS | {"structure": structure_files})[chosen.to]
        with looking(self.analysis, chosen):
            return write_export(files, self.analysis, folder, chosen, overwrite)

    def style(self, **options: Unpack[LookKeywords]) -> None:
        """Save `colors` and `cluster_names` with the store, for every later figure, table and
        report. With neither, forget those that were saved."""
        given, saved = LookOptions(**sort_options(options, LookOptions)[0]), read_look(self.path)
        names = [old for old in saved.get("names", []) if len(old) != len(given.cluster_names)]
        look = {
            "colors": given.colors or saved.get("colors", ()),
            "names": [*names, given.cluster_names] if given.cluster_names else names,
        }
        with looking(self.analysis, given):
            write_look(self.path, {} if given == LookOptions() else look)

    def worded(self) -> list[tuple[str, pd.DataFrame, str]]:
        """For each model: its name, its summary as text, and what the criteria prefer."""
        analysis = self.analysis
        return [
            (m, model_summary(analysis, m), "" if analysis.variant(m) else preferences(analysis, m))
            for m in self.models
        ]

    def as_dict(self) -> dict[str, Any]:
        """The summary, criteria and verdict, in values that JSON can hold."""
        verdict, originals = self.verdict(), self.analysis.originals
        return {
            "summary": _records(self.summary()),
            "best_k": {model: self.best_k(model) for model in originals},
            "pattern": found.name if (found := main_pattern(self.analysis)) else None,
            "command": self.store.repeat_command,
            "preferred_k": _records(self.choose_k()),
            "criteria": {model: _records(self.criteria(model)) for model in originals},
            "evidence": _records(self.evidence()),
            "bayes_factors": _records(self.bayes_factors()),
            "verdict": {
                "headline": verdict.headline,
                "findings": [asdict(finding) for finding in verdict.findings],
                "next": verdict.commands,
            },
        }

    def __repr__(self) -> str:
        parts = [f"{model}\n{table.to_string(index=False)}" for model, table, _ in self.worded()]
        return "\n\n".join([*parts, repr(self.verdict())])

    def _repr_html_(self) -> str:
        from popdask.output.report.page import notebook_html

        return notebook_html(self.analysis)

    def _fit(self, model: str | None, k: int | None) -> Fit:
        model = self.analysis.find_model(model)
        return self.analysis.fit(model, featured_k(self.analysis, model) if k is None else k)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows with null for what is undefined, since JSON has no NaN."""
    return json.loads(table.reset_index().to_json(orient="records", double_precision=15))
