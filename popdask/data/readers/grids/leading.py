"""What the unnamed columns before the loci of a STRUCTURE file are."""

from popdask.data.readers.grids import layout
from popdask.data.readers.grids.rows import Parts
from popdask.data.text.words import Kind, kind_of
from popdask.settings.reading import ReadOptions

_ROLES = ("label", "population", "flag", "location", "phenotype")


def stated_columns(options: ReadOptions) -> tuple[int, bool]:
    """How many leading columns the options declare, and whether they rule out any more."""
    stated = [getattr(options, f"{role}_column") for role in _ROLES]
    exact = None not in (options.label_column, options.population_column, options.extra_columns)
    return stated.count(True) + (options.extra_columns or 0), exact


def identifies(cells: list[str]) -> bool:
    """Whether a column gives nearly every individual a value of its own."""
    each = layout.rows_each(cells)
    return each is not None and len(set(cells)) * each >= 0.9 * len(cells)


def name_columns(
    parts: Parts, columns: list[int], rows_each: int, options: ReadOptions
) -> tuple[list[str] | None, dict[str, int]]:
    """The IDs, and the other columns by name. STRUCTURE's order is that of `_ROLES`, then extras.

    A column is never taken for a location unless it is declared one: any number could be that.
    """
    spare = len(columns) - stated_columns(options)[0]
    all_pointed = "." in parts.body[0][len(parts.used) - 1]
    fractions = [j for j in columns if _holds_fractions(parts.column(j), all_pointed)]
    placed = len(fractions) == 2 and fractions[1] - fractions[0] == 1
    if len(columns) == 2 and fractions == columns[:1]:
        # Along a transect one coordinate is constant. Otherwise these are IDs such as 1.1, 1.2.
        placed = set(parts.column(columns[1])) == {"0"}
        fractions = list(columns) * placed
    elif fractions == columns[:1]:
        fractions = []
    left, named = list(columns), {}
    for role in _ROLES:
        wanted = getattr(options, f"{role}_column")
        free = [j for j in left if wanted or j not in fractions]
        if wanted is None and spare and free:
            wanted = _looks_like(
                role,
                parts.column(free[0]),
                rows_each,
                "population" in named,
                bool(fractions) and free[0] > fractions[0],
            )
            spare -= wanted
        if wanted:
            named[role] = free[0]
            left.remove(free[0])
    if placed and set(fractions) <= set(left):
        named["x"], named["y"] = fractions
        left = [j for j in left if j not in fractions]
    named |= {f"extra_{count}": j for count, j in enumerate(left, 1)}
    if "label" not in named:
        return None, named
    labels = parts.column(named.pop("label"))
    return layout.joined_labels(labels) if rows_each > 1 else labels, named


def _holds_fractions(cells: list[str], all_pointed: bool) -> bool:
    """Where even the alleles are written as 148.0, a point alone says nothing."""
    distinct = set(cells)
    kinds = {kind_of(cell) for cell in distinct}
    pointed = any("." in cell or "," in cell for cell in distinct if kind_of(cell) is not Kind.GAP)
    pointed = pointed and (Kind.FRACTION in kinds or not all_pointed)
    return pointed and kinds <= {Kind.FRACTION, Kind.WHOLE, Kind.GAP}


def _looks_like(
    role: str, cells: list[str], rows_each: int, after_population: bool, after_fractions: bool
) -> bool:
    if role == "label":
        joined = layout.joined_labels(cells) if rows_each > 1 else cells
        return 2 * len(set(joined)) * rows_each >= len(cells)
    if role == "population":
        return True
    return role == "flag" and after_population and not after_fractions and set(cells) == {"0", "1"}
