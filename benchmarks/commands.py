"""Seconds for every command and its Python form, on a small input, a usual one and three larger.

    PYTHONPATH=tests python benchmarks/commands.py [commands formats]

Chains are a few sweeps long, so that what is timed is everything but the sampling. The command's
time includes its start-up. The Python form is timed in this process, with its imports done.
"""

import tempfile
import time
from contextlib import chdir
from pathlib import Path

import pandas as pd
from genotype_files import WRITERS
from measure import popdask_cost, run_parts

import popdask

SIZES = {
    "small": (60, 10, 16),
    "usual": (300, 100, 16),
    "10x individuals": (3000, 100, 16),
    "10x loci": (300, 1000, 16),
    "10x chains": (300, 100, 160),
}
FORMATS = {
    "STRUCTURE": "two rows",
    "GENEPOP": "genepop",
    "FSTAT": "fstat",
    "GenAlEx, CSV": "genalex",
    "GenAlEx, xlsx": "genalex workbook",
    "table": "table",
    "VCF": "vcf",
    "PLINK, .bed": "plink",
    "PLINK, .ped": "ped",
    ".geno": "geno",
}


def steps(chains):
    """Each command's arguments, and the same call from Python, with outputs named apart."""
    chain = {"k": "2-4", "burnin": 20, "sweeps": 50, "draws": 25, "replicates": chains, "seed": 1}
    pops = chain | {"samples": "d.samples.csv", "covariates": "x + y"}
    ladder = chain | {"k": "3", "burnin": 200, "ladders": 2}

    def running(verb, store, options):
        flags = [part for name, value in options.items() for part in (f"--{name}", value)]
        call = getattr(popdask, verb)
        return [verb, "d.str", "-o", store, *flags], lambda: call(
            "d.str", f"py-{store}", quiet=True, **options
        )

    def opened():
        return popdask.open("a.zarr")

    return {
        "check": (["check", "d.str"], lambda: popdask.check("d.str")),
        "pca": (["pca", "d.str"], lambda: popdask.pca("d.str")),
        "run": running("run", "a.zarr", chain),
        "crossval": running("crossval", "c.zarr", pops),
        "evidence": running("evidence", "e.zarr", ladder),
        "summary": (["summary", "a.zarr"], lambda: (r := opened()).summary().size and r.verdict()),
        "report": (["report", "a.zarr", "-o", "a.html"], lambda: opened().report("b.html")),
        "plot": (["plot", "a.zarr", "-o", "a.png"], lambda: opened().plot.bars(output="b.png")),
        "export": (
            ["export", "a.zarr", "--to", "structure", "-o", "a"],
            lambda: opened().export("b", to="structure"),
        ),
        "import": (
            ["import", "a", "-o", "i.zarr"],
            lambda: popdask.import_results("a", "j.zarr", quiet=True),
        ),
        "workbook": (
            ["export", "a.zarr", "--to", "xlsx", "-o", "w"],
            lambda: opened().export("x", to="xlsx"),
        ),
        "hybrids": running("run", "h.zarr", chain | {"k": "2", "model": "hybrids"}),
        "assign": (["assign", "d.str", "-o", "s"], lambda: popdask.assign("d.str", "t")),
        "assign --to": (
            ["assign", "d.str", "--to", "a.zarr", "-k", 3, "-o", "u"],
            lambda: popdask.assign("d.str", "v", to="a.zarr", k=3),
        ),
        "predict": (
            ["predict", "c.zarr", "-k", 3, "--at", "d.samples.csv", "-o", "a.csv"],
            lambda: popdask.predict("c.zarr", "d.samples.csv", "b.csv", k=3),
        ),
    }


def measure(name, individuals, loci, chains):
    Path(name).mkdir()
    with chdir(name):
        shape = {"individuals": individuals, "loci": loci, "alleles": 6, "k": 3}
        popdask.simulate.cline(**shape, missing=0.03, seed=1).write("d.str")
        for verb, (arguments, call) in steps(chains).items():
            command, start = popdask_cost(*arguments), time.perf_counter()
            call()
            seconds = time.perf_counter() - start
            yield (
                verb,
                f"{command.seconds:.1f} / {seconds:.1f} ({command.megabytes:.0f} MB)",
            )


def commands():
    list(measure("compile", *SIZES["small"]))
    table = pd.DataFrame({name: dict(measure(name, *size)) for name, size in SIZES.items()})
    return f"command / Python\n{table.to_string()}"


def reading_seconds(writer, individuals, loci):
    write, simulate = WRITERS[writer]
    path = write(Path(tempfile.mkdtemp(dir="."), "data"), simulate(1, individuals, loci))
    start = time.perf_counter()
    assert popdask.read(path).calls.shape == (individuals, loci, 2)
    return time.perf_counter() - start


def formats():
    shapes = {"imports": (60, 10)} | {name: size[:2] for name, size in SIZES.items()}
    table = {
        size: {name: reading_seconds(writer, *shape) for name, writer in FORMATS.items()}
        for size, shape in shapes.items()
        if size != "10x chains"
    }
    return pd.DataFrame(table).drop(columns="imports").round(2).to_string()


if __name__ == "__main__":
    run_parts(commands, formats)
