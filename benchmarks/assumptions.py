"""What the remedies for linkage and inbreeding gain where needed, and cost where they are not.

PYTHONPATH=tests python benchmarks/assumptions.py [one_snp_a_tag outbred]
"""

import designs
import numpy as np
from measure import popdask_cost, run_parts
from side_by_side import child_seconds, simulated

import popdask
from popdask.simulate import similarity


def one_snp_a_tag():
    """Against each tag's first SNP, as Stacks' --write-single-snp gives."""
    found = []
    with popdask.local_cluster() as client:
        options = {"seed": 1, "client": client, "quiet": True, "overwrite": True}
        for seed in designs.FRESH_SEEDS:
            if (case := designs.make("coalescent-linked", seed)).tags is not None:
                firsts = case.genotypes.take_loci(np.sort(np.unique(case.tags, True)[1]))
                runs = (
                    popdask.run(data, "o.zarr", k=case.k, **options)
                    for data in (case.genotypes, firsts)
                )
                found.append([similarity(case.q, run.q().to_numpy()) for run in runs])
    ours, theirs = np.transpose(found)
    return (
        f"{len(found)} studies: similarity {ours.mean():.3f} against {theirs.mean():.3f}; "
        f"the least difference is {(ours - theirs).min():+.3f}"
    )


def outbred():
    """The least CPU time of five, with the searches for linkage and inbreeding and without."""
    for shape in (240, 12, 10, 3), (200, 2_000, 2, 3), (450, 20_000, 2, 4):
        simulated(*shape, admixture=0.2).write("data.str", overwrite=True)
        seconds, ancestry = np.empty((5, 2)), [None, None]
        for repeat, off in np.ndindex(seconds.shape):
            before, options = child_seconds(), ("--all-loci", "--no-inbreeding") * off
            popdask_cost("run", "data.str", "--seed", 1, "-o", "o.zarr", "--overwrite", *options)
            seconds[repeat, off] = child_seconds() - before
            ancestry[off] = popdask.open("o.zarr").q().to_numpy()
        on, off = seconds.min(0)
        print(
            f"{shape[0]} x {shape[1]:,}: {on:.2f} s against {off:.2f}, {on / off - 1:+.1%}; "
            f"{'the same' if np.array_equal(*ancestry) else 'another'} Q"
        )


if __name__ == "__main__":
    run_parts(one_snp_a_tag, outbred)
