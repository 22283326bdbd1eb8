"""CPU time and peak memory to read 1,000 individuals x 100,000 SNPs in three formats, or more.

    python benchmarks/reading.py [--individuals N] [--loci L] [--all]

Writes about 1 GB of scratch files. Each file is read by a fresh process, after its imports.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from bed_reader import to_bed

SECONDS = {"PLINK": 2, "VCF": 15, "STRUCTURE": 15}
OTHERS = (
    "R, calls",
    "HapMap",
    "Stacks",
    "traw",
    "DArT, one row",
    "DArT, two rows",
    "tped",
    "raw",
    "012",
    "GENETIX",
    "Arlequin",
)
GIGABYTES = 1.5
MEASURE = """
import resource, sys, time
from popdask.data.reading import read
start = time.process_time()
genotypes = read(sys.argv[1])
seconds = time.process_time() - start
unit = 1 if sys.platform == "darwin" else 1024
peak = unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
if sys.platform == "linux":  # where that figure starts from the parent's
    peak = unit * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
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


def write_others(counts: np.ndarray, folder: Path) -> Iterator[tuple[str, Path]]:
    """The formats of SNP pipelines, by the tests' writers, one at a time to spare the disk."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from snp_files import SELF_EVIDENT

    values = np.array([[0, 0], [0, 1], [1, 1], [-9, -9]], np.int8)[counts.T]
    for name in OTHERS:
        with tempfile.TemporaryDirectory(dir=folder) as own:
            lengths = np.where(values < 0, values, values + 100) if name in OTHERS[-2:] else values
            yield name, SELF_EVIDENT[name](Path(own, "a"), lengths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--individuals", type=int, default=1000)
    parser.add_argument("--loci", type=int, default=100_000)
    parser.add_argument("--all", action="store_true", help="also the formats with no target")
    size = parser.parse_args()
    counts = simulate(size.individuals, size.loci)
    expected = [size.individuals, size.loci, 2, 2 * int((counts < 0).sum())]
    with tempfile.TemporaryDirectory() as folder:
        others = write_others(counts, Path(folder)) if size.all else ()
        for name, path in chain(write_files(counts, Path(folder)).items(), others):
            printed = subprocess.check_output([sys.executable, "-c", MEASURE, path], text=True)
            seconds, gigabytes, *found = map(float, printed.split())
            if found != expected:
                sys.exit(f"{name} was misread: {found}, not {expected}")
            target = f"  (targets {SECONDS[name]} s, {GIGABYTES} GB)" if name in SECONDS else ""
            print(f"{name:<15} {seconds:5.1f} s  {gigabytes:.2f} GB{target}", flush=True)


if __name__ == "__main__":
    main()
