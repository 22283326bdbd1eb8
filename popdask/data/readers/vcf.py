"""VCF, plain or compressed, a block of lines at a time.

The parser is our own because the libraries that wrap htslib have no wheels for Windows, the rest
make an object for each call, and none names the line and the individual of a damaged genotype.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from popdask.data.encoding import from_codes, index_type, sample_table
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.limits import MAX_ALLELES, check_size
from popdask.data.readers.positions import with_map
from popdask.data.readers.vcf_fields import Fields
from popdask.data.reads import from_scores
from popdask.data.text.cells import Cells, clean
from popdask.data.text.decoding import TextFile
from popdask.settings.reading import ReadOptions

_FIXED = 9
_BLOCK_LETTERS = 1 << 20
_CALL = re.compile(r"[/|]?([0-9]{1,4}|\.)([/|]([0-9]{1,4}|\.))*")
_LONGEST_NAME = 24
_SITES_SEARCHED = 2_000
_DOUBTFUL_SCORE = 52
"""A rival genotype within 13 on Phred's scale, as a homozygote of four reads or fewer has."""
_DOUBTFUL_SHARE, _SHALLOW_SHARE = 0.2, 0.05
"""An individual with this share of doubtful calls is shallow; this share of shallow ones
matters."""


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
    unread: int = 0
    """Genotypes that were called from no reads."""
    reads: Any = 0
    """Each individual's total."""
    ploidies: Any = 0
    """The most copies in any called genotype of each individual."""
    phase_sets: bool = False
    phasing: set[bool] = field(default_factory=set)
    """Whether the heterozygotes seen so far were phased."""


def recognises(file: TextFile) -> bool:
    first = file.head[0].lstrip('"').lower()
    return first.startswith("##fileformat=vcf") or any(
        line.startswith("#CHROM") for line in file.head[:2000]
    )


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    if _has_few_reads(file) if options.likelihoods is None else options.likelihoods:
        return _read_likelihoods(file)
    lines, sites, blocks = file.lines(), _Sites(), []
    ids = _sample_names(file, lines)
    for numbers, fields in _blocks(file, lines, len(ids), sites):
        blocks.append(_calls(file, numbers, fields, ids, sites))
        check_size(file.path, len(ids), len(sites.names), blocks[-1].shape[2])
        for rows, _ in file.counts() if len(blocks) == 1 else ():
            check_size(file.path, len(ids), rows, blocks[0].shape[2])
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
    source = _source(file, sites, "phased" if phased else "unphased")
    samples = sample_table(len(ids), ids)
    if len(set(sites.ploidies.tolist()) - {0}) > 1:
        own = np.where(sites.ploidies, sites.ploidies, shape[2]).tolist()
        source["ploidies"] = dict(zip(samples.index, own, strict=True))
    if sites.reads.any():
        depths = (sites.reads / len(sites.names)).round(2).tolist()
        source["read_depth"] = dict(zip(samples.index, depths, strict=True))
    genotypes = from_codes(
        codes, np.array(sites.alleles), samples, sites.names, source, np.array(sites.offsets)
    )
    return _with_map(replace(genotypes, phased=phased), sites, slice(None))


def _source(file: TextFile, sites: _Sites, layout: str) -> dict[str, Any]:
    failed = (
        f"{sites.failed:,} sites did not pass the VCF's own FILTER, and are read all the same. To "
        "leave them out, use bcftools view -f PASS."
    )
    unread = f"{sites.unread:,} genotypes were called from no reads, and are taken as missing."
    return {
        "file": str(file.path),
        "format": "vcf",
        "layout": layout,
        "missing_codes": ["."],
        "warnings": [failed] * bool(sites.failed),
        "notes": [unread] * bool(sites.unread),
    }


def _with_map(genotypes: Genotypes, sites: _Sites, kept: Any) -> Genotypes:
    return with_map(genotypes, np.array(sites.chromosomes)[kept], np.array(sites.positions)[kept])


def _has_few_reads(file: TextFile) -> bool:
    """Whether there are likelihoods, and the depth is low enough for calls to mislead."""
    lines, sites, (read, doubtful) = file.lines(), _Sites(), np.zeros((2, 1))
    for _, fields in _blocks(file, lines, len(_sample_names(file, lines)), sites):
        if not (fields.has("PL") or fields.has("GL")) or fields.has("GP") or fields.has("DS"):
            return False
        if not fields.has("GT"):
            return True
        scores = fields.scores()
        read = read + scores.any(2).sum(0)
        doubtful = doubtful + (scores.any(2) & (np.median(scores, 2) < _DOUBTFUL_SCORE)).sum(0)
        if len(sites.names) > _SITES_SEARCHED:
            break
    return bool(np.mean(doubtful > _DOUBTFUL_SHARE * read) > _SHALLOW_SHARE)


def _read_likelihoods(file: TextFile) -> Genotypes:
    lines, sites, parts = file.lines(), _Sites(), []
    ids = _sample_names(file, lines)
    for _, fields in _blocks(file, lines, len(ids), sites):
        parts.append(fields.scores().swapaxes(0, 1))
        check_size(file.path, len(ids), len(sites.names), 2)
    if not any(part.any() for part in parts):
        raise file.error(None, "there are no likelihoods (PL or GL) of diploids at SNPs.")
    kept, offsets = np.diff(sites.offsets) == 2, np.array(sites.offsets[:-1])
    places = offsets[kept, None] + np.array(sites.ranks)[offsets[kept, None] + [0, 1]]
    source = _source(file, sites, "genotype likelihoods")
    source["notes"] += ["The depth is low. To use the calls all the same, give --no-likelihoods."]
    if not kept.all():
        source["notes"] += [f"{(~kept).sum():,} sites without exactly two alleles were left out."]
    scores = np.concatenate(parts, axis=1).compress(kept, axis=1)
    alleles, names = np.array(sites.alleles)[places], np.array(sites.names)[kept]
    return _with_map(
        from_scores(scores, alleles, sample_table(len(ids), ids), names, source), sites, kept
    )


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
) -> Iterator[tuple[list[int], Fields]]:
    """Line numbers, and the individuals' part of each line. The rest goes into `sites`."""
    numbers: list[int] = []
    fields: list[str] = []
    formats: list[str] = []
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
        sites.phase_sets |= "PS" in fixed[-1].split(":")
        formats.append(fixed[-1])
        numbers.append(number)
        fields.append(calls)
        letters += len(calls)
        if letters > _BLOCK_LETTERS:
            yield numbers, Fields(fields, formats)
            numbers, fields, formats, letters = [], [], [], 0
    if numbers:
        yield numbers, Fields(fields, formats)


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
    file: TextFile, numbers: list[int], fields: Fields, ids: list[str], sites: _Sites
) -> np.ndarray:
    """(locus, sample, copy) indices into each locus's sorted alleles."""
    words, index = fields.words("GT")
    words = [word or "." for word in words]
    cells = Cells(file.path, np.array(numbers), words, index)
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
    sizes = np.array([len(part) * (set(part) != {"."}) for part in parts], np.int8)
    sites.ploidies = np.maximum(sites.ploidies, sizes.take(cells.codes).max(axis=0))
    offsets = np.array(sites.offsets[-len(numbers) - 1 :])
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
    calls = by_order.take(cells.codes + len(words) * order[:, None], axis=0)
    sites.reads += np.nansum(fields.depth, axis=0)
    if (unread := fields.unread()).any():
        sites.unread += int((calls[unread] != MISSING).any(axis=1).sum())
        calls[unread] = MISSING
    return calls
