"""What an assignment to references, or to a finished run, can be trusted to say."""

from collections.abc import Iterator

import pandas as pd

import popdask
from popdask.errors import counted, listed, some
from popdask.output.verdict.findings import Finding, Level
from popdask.reducers.assignment.matching import Matched
from popdask.reducers.assignment.sources import LEVEL, STRANGER, Sources

SURE, _RELIABLE, _FEW = 0.9, 0.8, 10


def sources_headline(found: Sources) -> str:
    table, accuracy = found.assignments, found.confusion["accuracy"].mean()
    if not found.distinct:
        return "The references cannot be told apart, so these loci cannot assign anyone."
    if table.empty:
        return f"There are no unknowns. The panel places {accuracy:.0%} of the references rightly."
    text = (
        f"{(table['probability'] >= SURE).sum():,} of {counted(len(table), 'unknown')} can be "
        f"assigned with a probability of at least {SURE:g}."
    )
    strangers = table["excluded"].sum()
    return f"{text} No reference fits {strangers:,}." if strangers else text


def sources_findings(found: Sources, exclusion: float) -> Iterator[Finding]:
    accuracy, table = found.confusion["accuracy"], found.assignments
    text = (
        f"With each left out in turn, {accuracy.mean():.0%} of the references are placed in their "
        f"own source; guessing gives {1 / len(accuracy):.0%}."
    )
    if len(weak := accuracy[accuracy < _RELIABLE].sort_values()):
        named = (f"{name} ({share:.0%})" for name, share in weak.items())
        text += f" The least reliable: {some(named)}. --groups can pool sources that are confused."
    level: Level = "warning" if len(weak) else "good"
    yield Finding("References", level, text)
    sizes = found.references["source"].value_counts()
    if len(small := sizes.index[sizes < _FEW]):
        text = f"There are under {_FEW} references for {some(small)}, so their figures are rough."
        yield Finding("References", "note", text)
    if len(odd := found.references.query("p_value < 0.01 / @sizes.sum()").index):
        text = f"These references do not fit their own source; check their labels: {some(odd)}."
        yield Finding("References", "note", text)
    if "proportion" in found.proportions:
        largest = found.proportions.nlargest(5, "proportion").itertuples()
        shares = (f"{r.Index} {r.proportion:.0%} ({r.low:.0%} to {r.high:.0%})" for r in largest)
        text = f"The largest shares, with {LEVEL:.0%} intervals: {listed(shares)}."
        yield Finding("Mixture", "note", text)
    if len(strangers := table.index[table["excluded"]]):
        text = (
            f"No reference fits {some(strangers, 10)}. They may come from a source that was not "
            "sampled, or be hybrids or badly typed. About "
            f"{100 * exclusion:g}% of true members are excluded by chance."
        )
        yield Finding("Unknowns", "note", text)
    if len(blank := table.index[table["loci"] == 0]):
        yield Finding("Unknowns", "note", f"There are no genotypes for {some(blank)}.")
    if len(table):
        text = "An unsampled source that is much like a reference will be taken for it."
        yield Finding("Unknowns", "note", text)


def sources_methods(found: Sources, loci: int, exclusion: float) -> str:
    tempered = f", raised to the power {found.power:.2f} that best predicted the references"
    return (
        f"With popdask {popdask.__version__}, we assigned "
        f"{counted(len(found.assignments), 'individual')} at {counted(loci, 'locus', 'loci')} to "
        f"{len(found.confusion)} sources, from {len(found.references):,} references. Likelihoods "
        "followed Rannala and Mountain (1997), with the F model (Falush et al. 2003) as the prior "
        f"on allele frequencies{tempered * (found.power < 1)}. The sources and their proportions "
        "were inferred together (Pella and Masuda 2001), with one further source that had no "
        "references. Individuals were excluded if they came from that with a probability above "
        f"{STRANGER}, "
        f"or fitted no source at p = {exclusion:g}. Leaving one out placed "
        f"{found.confusion['accuracy'].mean():.0%} of the references in their own source."
    )


def matched_findings(matched: Matched, loci: int, ancestry: pd.DataFrame) -> Iterator[Finding]:
    text = f"{matched.genotypes.num_loci:,} of the run's {loci:,} loci were found by name."
    if matched.unseen:
        text += f" The run never saw {matched.unseen:.1%} of the alleles, which count as missing."
    yield Finding("Loci", "good" if matched.genotypes.num_loci == loci else "note", text)
    if len(blank := ancestry.index[ancestry["loci"] == 0]):
        yield Finding("Loci", "note", f"There are no genotypes at these loci for {some(blank)}.")
    text = (
        "Ancestry is shared out among the run's clusters alone. A sample from elsewhere looks like "
        "a mixture of them; assign without --to can exclude it."
    )
    yield Finding("Limits", "note", text)


def matched_methods(matched: Matched, k: int) -> str:
    data = matched.genotypes
    return (
        f"With popdask {popdask.__version__}, we estimated the ancestry of "
        f"{counted(data.num_individuals, 'further individual')} at "
        f"{counted(data.num_loci, 'locus', 'loci')} in the {k} clusters of an earlier analysis "
        "(Pritchard et al. 2000), with its allele frequencies and admixture parameters held at "
        "their posterior means."
    )
