"""The supplementary tables of a paper, as one Excel workbook."""

import io
from collections.abc import Iterator

import pandas as pd

from popdask.output.look import named
from popdask.output.selection import chosen_models
from popdask.output.verdict.methods import methods_paragraph
from popdask.output.verdict.references import references
from popdask.output.verdict.wording import heading
from popdask.reducers import tables
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.classes import class_table, classified
from popdask.reducers.choice_of_k.criteria import featured_k, richest_model
from popdask.reducers.model_fit.checks import differentiation, diversity, residual_check
from popdask.reducers.summary import criteria_table, summary_table
from popdask.settings.results import ExportOptions

_ABOUT = {
    "Diversity": "Alleles and heterozygosity by sampling site, at the loci that the run used.",
    "F_ST": "Differentiation between each pair of sampling sites.",
    "Relatives": "Pairs far more alike than their ancestry explains.",
}


def data_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """Those that describe the genotypes, where there are any."""
    if analysis.store.genotypes is None:
        return {}
    found, model = {"Diversity": diversity(analysis)}, richest_model(analysis)
    if not isinstance(fst := differentiation(analysis), str):
        found["F_ST"] = fst.rename_axis("site")
    if not isinstance(check := residual_check(analysis, model, featured_k(analysis, model)), str):
        found["Relatives"] = check.relatives
    return found


def _sheets(analysis: Analysis, options: ExportOptions) -> Iterator[tuple[str, str, pd.DataFrame]]:
    yield from ((name, _ABOUT[name], table) for name, table in data_tables(analysis).items())
    yield "Runs", "Likelihoods and convergence of each model and K.", summary_table(analysis)
    for model in (name for name in chosen_models(analysis, options) if not analysis.variant(name)):
        yield "Choice of K", f"Every criterion, under {model}.", criteria_table(analysis, model)
        for k in options.k or [featured_k(analysis, model)]:
            fit = analysis.fit(model, k)
            solution, where = fit.select(options.mode, options.best), f"{model} at K = {fit.k}"
            each, about = tables.q_table(solution.q), f"Mean ancestry under {where}"
            if tables.has_intervals(solution):
                each = tables.interval_table(solution, options.interval)
                about += f", with {options.interval:.0%} credible intervals"
            if (sites := analysis.labels(options.group[-1] if options.group else None)) is not None:
                by_site = named(tables.site_table(solution.q, sites))
                yield "Sites", f"Mean ancestry by site, under {where}.", by_site
                each.insert(0, "site", sites)
            yield "Individuals", f"{about}.", named(each)
            if fit in classified(analysis):
                yield "Hybrids", "The probability of each hybrid class.", class_table(solution)


def workbook(analysis: Analysis, options: ExportOptions) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    book = Workbook(write_only=True)

    def cell(sheet: object, value: object, bold: bool = False) -> object:
        if not isinstance(value, str):
            return (
                None if pd.isna(value) else round(value, 6) if isinstance(value, float) else value
            )
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        # Otherwise a name that starts with = would be a formula.
        text.data_type = "s"
        if bold:
            text.font = Font(bold=True)
        return text

    contents = book.create_sheet("Contents")
    contents.column_dimensions["A"].width = 20
    for number, (name, about, table) in enumerate(_sheets(analysis, options), 1):
        sheet = book.create_sheet(title := f"S{number} {name}")
        sheet.freeze_panes = "B2"
        sheet.column_dimensions["A"].width, sheet.sheet_format.defaultColWidth = 20, 16
        contents.append([title, about])
        flat = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
        sheet.append([cell(sheet, c if name == "F_ST" else heading(c), True) for c in flat])
        for row in flat.itertuples(index=False):
            sheet.append([cell(sheet, value) for value in row])
    methods = methods_paragraph(analysis)
    for row in [(), ("Methods", methods), *(("Reference", work) for work in references(methods))]:
        contents.append([cell(contents, value) for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()
