"""Time and peak memory to read 1,000 individuals x 100,000 SNPs in three formats.

    python benchmarks/reading.py [--individuals N] [--loci L]

Writes about 1 GB of scratch files. Each file is read by a fresh process, after its imports.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from bed_reader import to_bed

SECONDS = {"PLINK": 2, "VCF": 15, "STRUCTURE": 15}
GIGABYTES = 1.5
MEASURE = """
import resource, sys, time
from popdask.data.reading import read
start = time.perf_counter()
genotypes = read(sys.argv[1])
seconds = time.perf_counter() - start
unit = 1 if sys.platform == "darwin" else 1024
peak = unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(seconds, peak / 1e9, *genotypes.calls.shape, (genotypes.calls < 0).sum())
"""


def simulate(individuals: int, loci: int) -> np.ndarray:
    """(locus, individual) counts of one allele, 5% of them missing (-1)."""
    random = np.random.default_rng(1)
    counts = np.empty((loci, individuals), np.int8)
    for row, share in zip(counts, random.uniform(0.05, 0.95, loci), strict=True):
        row[:] = np.where(
            random.random(individuals) < 0.05, -1, random.binomial(2, share, individuals)
        )
    return counts


def write_files(counts: np.ndarray, folder: Path) -> dict[str, Path]:
    ids = [f"ind{n}" for n in range(counts.shape[1])]
    paths = {"PLINK": folder / "a.bed", "VCF": folder / "a.vcf", "STRUCTURE": folder / "a.str"}
    to_bed(paths["PLINK"], np.where(counts < 0, np.int8(-127), counts).T)
    calls = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."])
    with paths["VCF"].open("wb") as out:
        out.write(b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t")
        out.write("\t".join(ids).encode() + b"\n")
        for n, row in enumerate(counts, 1):
            out.write(b"1\t%d\t.\tG\tA\t.\t.\t.\tGT%b\n" % (n, calls[row].tobytes()))
    copies = np.array([[b" 1\0", b" 1\0", b" 3\0", b" -9"], [b" 1\0", b" 3\0", b" 3\0", b" -9"]])
    with paths["STRUCTURE"].open("wb") as out:
        out.write(" ".join(f"snp{n}" for n in range(len(counts))).encode() + b"\n")
        for name, column in zip(ids, counts.T, strict=True):
            for cells in copies:
                out.write(
                    f"{name} 1".encode() + cells[column].tobytes().replace(b"\0", b"") + b"\n"
                )
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--individuals", type=int, default=1000)
    parser.add_argument("--loci", type=int, default=100_000)
    size = parser.parse_args()
    counts = simulate(size.individuals, size.loci)
    expected = [size.individuals, size.loci, 2, 2 * int((counts < 0).sum())]
    with tempfile.TemporaryDirectory() as folder:
        for name, path in write_files(counts, Path(folder)).items():
            printed = subprocess.check_output([sys.executable, "-c", MEASURE, path], text=True)
            seconds, gigabytes, *found = map(float, printed.split())
            if found != expected:
                sys.exit(f"{name} was misread: {found}, not {expected}")
            print(
                f"{name:<10} {seconds:5.1f} s (target {SECONDS[name]} s)  "
                f"{gigabytes:.2f} GB (target {GIGABYTES} GB)"
            )


if __name__ == "__main__":
    main()
