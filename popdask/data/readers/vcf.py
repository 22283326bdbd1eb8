"""VCF, plain or compressed. Only the GT field is read, a block of lines at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from popdask.data.encoding import from_codes, index_type, sample_table
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.limits import MAX_ALLELES, check_size
from popdask.data.readers.positions import BASES_IN_A_MEGABASE, with_map
from popdask.data.text.cells import Cells, clean, distinct_spans
from popdask.data.text.decoding import TextFile
from popdask.settings.reading import ReadOptions

_FIXED = 9
_BLOCK_LETTERS = 1 << 20
_CALL = re.compile(r"[/|]?([0-9]{1,4}|\.)([/|]([0-9]{1,4}|\.))*")
_LONGEST_NAME = 24
_SITES_SEARCHED = 1000


@dataclass
class _Sites:
    """What the fixed columns say, gathered over the whole file."""

    names: list[str] = field(default_factory=list)
    chromosomes: list[str] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    alleles: list[str] = field(default_factory=list)
    offsets: list[int] = field(default_factory=lambda: [0])
    ranks: list[int] = field(default_factory=list)
    """Where each allele, in the file's order, stands among its locus's sorted alleles."""
    failed: int = 0
    unread_line: int | None = None
    """The first line with a genotype that was called from no reads."""
    phase_sets: bool = False
    phasing: set[bool] = field(default_factory=set)
    """Whether the heterozygotes seen so far were phased."""


def recognises(file: TextFile) -> bool:
    first = file.head[0].lstrip('"').lower()
    return first.startswith("##fileformat=vcf") or any(
        line.startswith("#CHROM") for line in file.head[:2000]
    )


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    lines = file.lines()
    ids = _sample_names(file, lines)
    sites = _Sites()
    blocks = []
    for numbers, fields in _blocks(file, lines, len(ids), sites):
        blocks.append(_calls(file, numbers, fields, ids, sites))
        check_size(file.path, len(ids), len(sites.names), blocks[-1].shape[2])
    if all((block == MISSING).all() for block in blocks):
        raise file.error(None, "there are no called genotypes (the GT field). Call them first.")
    shape = len(ids), len(sites.names), max(block.shape[2] for block in blocks)
    codes = np.full(shape, MISSING, index_type(int(np.diff(sites.offsets).max())))
    end = len(sites.names)
    while blocks:
        block = blocks.pop()
        for copy in range(block.shape[2]):
            codes[:, end - len(block) : end, copy] = block[..., copy].T
        end -= len(block)
    # Phase that holds only within sets of nearby SNPs does not make whole haplotypes.
    phased = sites.phasing == {True} and not sites.phase_sets
    failed = f"{sites.failed:,} sites did not pass the VCF's own FILTER, and are read all the same."
    unread = (
        f"Line {sites.unread_line} has a genotype 0/0 with no reads (DP is 0), as some versions of "
        "GATK write a missing one. Such calls are counted as homozygotes. To make them missing: "
        "bcftools +setGT FILE -- -t q -n . -i 'FMT/DP=0'"
    )
    source = {
        "file": str(file.path),
        "format": "vcf",
        "layout": "phased" if phased else "unphased",
        "missing_codes": ["."],
        "warnings": [failed] * bool(sites.failed) + [unread] * bool(sites.unread_line),
    }
    samples = sample_table(len(ids), ids)
    genotypes = from_codes(
        codes, np.array(sites.alleles), samples, sites.names, source, np.array(sites.offsets)
    )
    places = np.array(sites.positions) / BASES_IN_A_MEGABASE
    return with_map(replace(genotypes, phased=phased), np.array(sites.chromosomes), places, "Mb")


def _sample_names(file: TextFile, lines: Iterator[tuple[int, str]]) -> list[str]:
    for number, line in lines:
        if line.lstrip('"').upper().startswith("#CHROM"):
            if "\t" not in line:
                raise file.error(number, "a VCF's columns must be separated by tabs. Save it so.")
            if ids := line.rstrip().split("\t")[_FIXED:]:
                return [clean(name) for name in ids]
            raise file.error(number, "this VCF lists sites but no individuals. Use the full file.")
    raise file.error(None, "the line that starts with #CHROM is missing. Restore the header.")


def _blocks(
    file: TextFile, lines: Iterator[tuple[int, str]], individuals: int, sites: _Sites
) -> Iterator[tuple[list[int], list[str]]]:
    """Line numbers, and the individuals' part of each line. The rest goes into `sites`."""
    numbers: list[int] = []
    fields: list[str] = []
    letters = 0
    for number, padded in lines:
        line = padded.rstrip()
        if (found := line.count("\t") + 1) != _FIXED + individuals:
            raise file.error(
                number,
                f"there are {found} columns, but the #CHROM line has {_FIXED + individuals}. "
                "The file is cut short or damaged: copy or export it again.",
            )
        *fixed, calls = line.split("\t", _FIXED)
        _add_site(file, number, fixed, sites)
        keys = fixed[-1].split(":")
        sites.phase_sets |= "PS" in keys
        if keys[0] != "GT":
            at = keys.index("GT") if "GT" in keys else len(keys)
            calls = "\t".join([*cell.split(":")[at:], "."][0] for cell in calls.split("\t"))
        elif "DP" in keys and not sites.unread_line and len(sites.names) <= _SITES_SEARCHED:
            # A caller that does this does it throughout, so the first sites are enough.
            between = ":[^:\t]*" * (keys.index("DP") - 1)
            if re.search(f"\t0([/|]0)*{between}:0[:\t]", f"\t{calls}\t"):
                sites.unread_line = number
        numbers.append(number)
        fields.append(calls)
        letters += len(calls)
        if letters > _BLOCK_LETTERS:
            yield numbers, fields
            numbers, fields, letters = [], [], 0
    if numbers:
        yield numbers, fields


def _add_site(file: TextFile, number: int, fixed: list[str], sites: _Sites) -> None:
    chromosome, position, name, reference, others, _, verdict = fixed[:7]
    if not re.fullmatch("[0-9]{1,15}", position):
        raise file.error(number, f"the position {position[:40]!r} is not a number. Mend it.")
    written = [reference] if others == "." else [reference, *others.split(",")]
    if len(written) > MAX_ALLELES:
        raise file.error(number, f"this site passes the limit of {MAX_ALLELES:,} alleles.")
    alleles = [a if len(a) <= _LONGEST_NAME else f"{a[:16]}...{n}" for n, a in enumerate(written)]
    ordered = sorted(alleles)
    sites.names.append(f"{chromosome}:{position}" if name == "." else name[:100])
    sites.chromosomes.append(chromosome)
    sites.positions.append(int(position))
    sites.alleles += ordered
    sites.ranks += map(ordered.index, alleles)
    sites.offsets.append(len(sites.alleles))
    sites.failed += verdict not in ("PASS", ".")


def _calls(
    file: TextFile, numbers: list[int], fields: list[str], ids: list[str], sites: _Sites
) -> np.ndarray:
    """(locus, sample, copy) indices into each locus's sorted alleles."""
    data = "\t".join(["", *fields, ""]).encode()
    chars = np.frombuffer(data, np.uint8)
    cuts = np.flatnonzero((chars == ord("\t")) | (chars == ord(":")))
    opening = np.flatnonzero(chars[cuts[:-1]] == ord("\t"))
    starts = cuts[opening] + 1
    sizes = cuts[opening + 1] - starts
    words, index = distinct_spans(data, starts, sizes)
    cells = Cells(file.path, np.array(numbers), words, index.reshape(len(fields), len(ids)))
    cells.refuse(
        [not _CALL.fullmatch(word) or len(word) > 200 for word in words],
        lambda word, j: f"{word!r}, for {ids[j]}, is not a genotype such as 0/1 or ./. Mend it.",
    )
    parts = [re.split("[/|]", word.lstrip("/|")) if word else ["."] for word in words]
    sites.phasing |= {
        "/" not in word
        for word, part in zip(words, parts, strict=True)
        if len(set(part) - {"."}) > 1
    }
    table = np.full((len(words), max(map(len, parts))), MISSING)
    for row, part in zip(table, parts, strict=True):
        row[: len(part)] = [MISSING if allele == "." else int(allele) for allele in part]
    offsets = np.array(sites.offsets[-len(fields) - 1 :])
    counts = np.diff(offsets)
    if len(beyond := np.argwhere(table.max(axis=1)[cells.codes] >= counts[:, None])):
        locus, sample = beyond[0]
        raise file.error(
            numbers[locus],
            f"{ids[sample]} has the genotype {words[cells.codes[locus, sample]]}, but REF and ALT "
            f"list only {counts[locus]} allele{'s' * int(counts[locus] > 1)}. Export the file "
            "again.",
        )
    # Loci that sort their alleles alike share one table from calls to ranks.
    orders: dict[tuple[int, ...], int] = {}
    spans = zip(offsets.tolist(), offsets[1:].tolist(), strict=False)
    order = np.array([orders.setdefault(tuple(sites.ranks[a:b]), len(orders)) for a, b in spans])
    ranks = np.full((len(orders), counts.max() + 1), MISSING, index_type(counts.max()))
    for row, own in zip(ranks, orders, strict=True):
        row[: len(own)] = own
    by_order = ranks[:, table].reshape(-1, table.shape[1])
    return by_order.take(cells.codes + len(words) * order[:, None], axis=0)
