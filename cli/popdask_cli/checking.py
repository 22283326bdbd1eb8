"""`popdask check`: what was understood of a file."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from popdask.errors import some
from popdask.settings.reading import ReadOptions
from popdask_cli.options import with_options

if TYPE_CHECKING:
    from popdask.data.genotypes import Genotypes

commands = typer.Typer()

_PLOIDIES = {1: "haploid", 2: "diploid", 3: "triploid", 4: "tetraploid"}
_FORMATS = {
    "beagle": "Beagle",
    "genalex": "GenAlEx",
    "arlequin": "Arlequin",
    "dart": "DArT",
    "hapmap": "HapMap",
    "stacks": "Stacks",
    "vcftools": "vcftools",
    "table": "plain table",
    "geno": ".geno",
    "tess": "TESS or POPS",
}
_SITES_SHOWN = 60


@commands.command()
@with_options(ReadOptions)
def check(
    data: Annotated[str, typer.Argument(help="The file of genotypes.", metavar="DATA")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Read a file and say what was understood: format, layout, counts, sites and warnings."""
    from popdask.api import checking

    found = checking.check(data, **options)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    for name, text in _facts(found):
        _say(f"{name:<13}{text}")
    _show_sites(found)
    _show_preview(found["preview"])
    _show_remarks(found)
    for question in found["questions"]:
        _say(f"Before a run: {question}")


def show_short(genotypes: "Genotypes") -> None:
    """What `run` prints before it starts."""
    from popdask.data.checking import describe

    found = describe(genotypes)
    sites = f", {found['populations']:,} sites" if found["populations"] > 1 else ""
    origin = f" from {found['file']} ({_format(found)})" if found["file"] else ""
    _say(
        f"Read {found['individuals']:,} {_ploidy(found)} individuals at {found['loci']:,} loci"
        f"{origin}{sites}. Missing: {_missing(found).removesuffix('.')}."
    )
    for record in found["filters"]:
        _say(f"Filter: {_filter(record)}")
    _show_remarks(found)


def _facts(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "File", found["file"] + (f", sheet {found['sheet']}" if found["sheet"] else "")
    yield "Format", _format(found)
    yield from (("Layout" * (n == 0), part) for n, part in enumerate(found["layout"].split("; ")))
    for n, role in enumerate(found["roles"]):
        yield "Read as" * (n == 0), f"column {role['columns']}: {role['role']}"
    first, last = found["first_and_last_individual"]
    yield "Individuals", f"{found['individuals']:,}, {_ploidy(found)} ({first} to {last})"
    first, last = found["first_and_last_locus"]
    invariant = f"; {found['invariant_loci']:,} do not vary" * bool(found["invariant_loci"])
    yield "Loci", f"{found['loci']:,} ({first} to {last}){invariant}"
    fewest, most = found["alleles_per_locus"]
    yield "Alleles", f"{found['alleles']:,}: {f'{fewest} to ' * (fewest < most)}{most} at a locus"
    yield from (("Markers", text) for text in found["markers"])
    yield "Missing", _missing(found)
    for what in ("individual", "locus"):
        if (worst := found[f"most_missing_{what}"])["share"]:
            yield "", f"the worst {what} is {worst['name']}, with {worst['share']:.0%}"
    yield from (("Joined", f"{table['file']}, {table['joined']}") for table in found["tables"])
    if found["columns"]:
        yield "Columns", some(found["columns"], 30)
    if found["coordinates"]:
        yield "Coordinates", ", ".join(found["coordinates"])
    yield from (("Filter", _filter(record)) for record in found["filters"])


def _show_sites(found: dict[str, Any]) -> None:
    sites = found["sites"]
    if not sites:
        _say(f"{'Sites':<13}none; give them with --samples\n")
        return
    _say(f"{'Sites':<13}{found['populations']:,}, from the column {found['location_column']}\n")
    width = max(4, *(len(site["name"]) for site in sites[:_SITES_SHOWN]))
    _say(f"  {'Site':<{width}}  Individuals  Missing")
    for site in sites[:_SITES_SHOWN]:
        _say(
            f"  {site['name']:<{width}}  {site['individuals']:>11,}  {site['missing_share']:>7.1%}"
        )
    if len(sites) > _SITES_SHOWN:
        _say(f"  and {len(sites) - _SITES_SHOWN:,} more, which --json lists")
    print()


def _show_preview(preview: dict[str, Any]) -> None:
    rows = [["", *preview["loci"]], *([name, *row] for name, row in preview["individuals"].items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    _say("The first individuals and loci, as they were understood:\n")
    for row in rows:
        _say("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
    print()


def _show_remarks(found: dict[str, Any]) -> None:
    for note in found["notes"]:
        _say(f"Note: {note}")
    for warning in found["warnings"]:
        _say(f"Warning: {warning}")


def _missing(found: dict[str, Any]) -> str:
    if not found["missing_copies"]:
        return "none"
    codes = f", written {some(found['missing_codes'])}" if found["missing_codes"] else ""
    return f"{found['missing_copies']:,} allele copies ({found['missing_share']:.1%}){codes}"


def _format(found: dict[str, Any]) -> str:
    return _FORMATS.get(found["format"], str(found["format"]).upper())


def _ploidy(found: dict[str, Any]) -> str:
    counts = {_PLOIDIES.get(int(p), f"{p}-ploid"): n for p, n in found["ploidies"].items()}
    if len(counts) == 1:
        return next(iter(counts))
    return f"mixed-ploidy ({some(f'{count:,} {name}' for name, count in counts.items())})"


def _filter(record: dict[str, Any]) -> str:
    kept = f"{record['option']} kept {record['after']:,} of {record['before']:,} {record['of']}"
    return f"{kept}, and left out {some(record['removed'], 50)}" if record.get("removed") else kept


def _say(text: str) -> None:
    """Print users' text as text: no markup, and no control characters for the terminal to obey."""
    typer.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text))
