"""The section on the model evidence."""

from collections.abc import Iterator

from popdask.output.report.blocks import Block, Table, Text, plot
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k import evidence


def overview(analysis: Analysis) -> Iterator[Block]:
    if (table := evidence.evidence_table(analysis)).empty:
        return
    yield Text(
        "The evidence is the probability of the genotypes under a model and K, averaged over the "
        "prior. It depends on that prior, and takes the model to be true: relatives, linked loci "
        "and gradients all raise it at larger K."
    )
    yield plot(analysis, "evidence")
    yield Table(
        table,
        f"Natural logs. An estimate is withheld if a swap rate is below {evidence.MIN_SWAP_RATE}, "
        f"its standard error is above {evidence.MAX_ERROR:g}, or its ladders missed structure that "
        f"the chains found. Low and high bound a {evidence.LEVEL:.0%} Monte Carlo interval.",
    )
    if len(factors := evidence.bayes_factors(analysis)):
        caption = "Bayes factors as natural logs: 3 is odds of 20 to 1 for the first model."
        yield Table(factors, caption)
