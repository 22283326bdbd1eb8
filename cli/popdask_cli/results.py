"""The commands that read a store: summary, report, style, plot and export."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import popdask
from popdask.errors import counted
from popdask.settings.results import PLOT_KINDS, ExportOptions, LookOptions, PlotOptions
from popdask_cli.options import Overwrite, with_options

if TYPE_CHECKING:
    from rich.console import Console

    from popdask.api.results import Results
    from popdask.output.verdict.conclusion import Verdict

commands = typer.Typer()

StorePath = Annotated[Path, typer.Argument(metavar="STORE", help="The folder that a run wrote.")]
_MARKS = {"good": ("ok", "green"), "note": ("-", "dim"), "warning": ("!", "bold yellow")}


@commands.command()
def summary(
    store: StorePath,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show each model and K, the K that each criterion prefers, and the verdict."""
    results = popdask.open(store)
    if as_json:
        print(json.dumps(results.as_dict(), indent=2))
        return
    show_summary(results)
    show_verdict(results)


@commands.command()
@with_options(LookOptions)
def report(
    store: StorePath,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: the store's name with .html.")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Write the report: one HTML file that opens offline."""
    results = popdask.open(store)
    path = results.report(output or f"{results.path.stem}.html", overwrite=overwrite, **options)
    print(f"Wrote {path}")


@commands.command()
@with_options(LookOptions)
def style(store: StorePath, **options: Any) -> None:
    """Save colours and cluster names for every later figure, table and report, or forget them."""
    popdask.open(store).style(**options)
    print("Saved." if any(options.values()) else "The colours and names are popdask's own again.")


@commands.command()
@with_options(PlotOptions)
def plot(
    store: StorePath,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .pdf, .svg or .png file.")],
    kind: Annotated[str, typer.Option(help=f"One of {', '.join(PLOT_KINDS)}.")] = "bars",
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Draw one figure; by default, bars of ancestry for every K."""
    results = popdask.open(store)
    results.plot(kind, output=output, overwrite=overwrite, **options)
    print(f"Wrote {output}")
    _show_left_out(results)


@commands.command()
@with_options(ExportOptions)
def export(
    store: StorePath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Write the results as tables, or as files for other programs."""
    results = popdask.open(store)
    written = results.export(output, overwrite=overwrite, **options)
    print(f"Wrote {counted(len(written), 'file')} in {output}")
    _show_left_out(results)


def _show_left_out(results: "Results") -> None:
    for sentence in results.left_out():
        print(sentence)


def _console() -> "Console":
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    # A console in a legacy code page has no letter delta.
    if hasattr(console.file, "reconfigure"):
        console.file.reconfigure(errors="backslashreplace")
    return console


def show_summary(results: "Results") -> None:
    from rich import box
    from rich.table import Column, Table

    console = _console()
    for model, rows, preferred in results.worded():
        headings = (name.replace("Penalised ", "Penalised\n") for name in rows)
        columns = [Column(name, justify="right", overflow="fold") for name in headings]
        padding = (0, 0, 0, int(console.width >= 100))
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=padding)
        for row in rows.to_numpy():
            table.add_row(*row)
        console.print(model, style="bold")
        console.print(table)
        console.print(f"Preferred by {preferred}.\n" if preferred else "")


def show_verdict(results: "Results") -> None:
    show(results.verdict())


def show(verdict: "Verdict") -> None:
    import textwrap

    console = _console()
    console.print(verdict.headline, style="bold", soft_wrap=True)
    for finding in verdict.findings:
        mark, style = _MARKS[finding.level]
        lines = textwrap.wrap(finding.text, console.width - 5, break_on_hyphens=False)
        console.print(f"{mark:>3} ", style=style, end="")
        console.print("\n    ".join(lines) if console.is_terminal else finding.text, soft_wrap=True)
    for command in verdict.commands:
        console.print(f"Next: {command}", style="bold", soft_wrap=True)
