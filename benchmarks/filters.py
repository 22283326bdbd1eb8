"""CPU seconds to prune and to test 1,000 individuals x 100,000 SNPs, beside PLINK's.

    python benchmarks/filters.py [--individuals N] [--loci L] [--missing SHARE]

Needs plink1.9. Both read a .bed, on one thread; popdask's time leaves out its imports.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from bed_reader import to_bed

from popdask.data.reading import read

FILTERS = {
    "pruning": ({"max_ld": 0.2}, ["--indep-pairwise", "50", "5", "0.2"], ".prune.in"),
    "exact test": ({"min_hwe_p": 0.001}, ["--hwe", "0.001", "--write-snplist"], ".snplist"),
}


def simulate(individuals: int, loci: int, missing: float) -> np.ndarray:
    """(individual, locus) counts, in which a copy mostly repeats its neighbour."""
    random = np.random.default_rng(1)
    counts, draws = np.empty((loci, individuals), np.int8), random.random((2, individuals))
    for row, share in zip(counts, random.uniform(0.05, 0.5, loci), strict=True):
        fresh = random.random((3, individuals))
        draws = np.where(fresh[:2] < 0.25, 4 * fresh[:2], draws)
        row[:] = np.where(fresh[2] < missing, -127, (draws < share).sum(0))
    return counts.T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--individuals", type=int, default=1000)
    parser.add_argument("--loci", type=int, default=100_000)
    parser.add_argument("--missing", type=float, default=0.05)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bed = Path(folder, "a.bed")
        places = {"chromosome": ["1"] * size.loci, "bp_position": np.arange(size.loci) + 1}
        to_bed(bed, simulate(size.individuals, size.loci, size.missing), places)
        start = time.process_time()
        genotypes = read(bed)
        print(f"reading    {time.process_time() - start:.2f} s")
        for name, (options, flags, suffix) in FILTERS.items():
            before = sum(os.times()[2:4])
            command = ["plink1.9", "--bfile", "a", "--out", "a", "--threads", "1", *flags]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            theirs, start = sum(os.times()[2:4]) - before, time.process_time()
            kept = read(genotypes, **options).locus_names.tolist()
            ours = time.process_time() - start
            if kept != bed.with_suffix(suffix).read_text().split():
                sys.exit(f"{name} keeps other loci than PLINK")
            print(f"{name:<10} {ours:.2f} s, PLINK {theirs:.2f} s; both keep {len(kept):,} loci")


if __name__ == "__main__":
    main()
