"""`popdask-structure`: STRUCTURE's own command line, for wrappers that start a process a chain."""

import os
import sys
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from popdask.errors import PopdaskError
from popdask.settings.compat import ProjectOptions

_FLAGS = (
    ("-m", "mainparams", str, "the main parameter file (default: mainparams)"),
    ("-e", "extraparams", str, "the other parameter file (default: extraparams)"),
    ("-i", "data", str, "the genotypes, in place of INFILE"),
    ("-o", "prefix", str, "the start of the results' names, in place of OUTFILE"),
    ("-K", "k", int, "the number of clusters, in place of MAXPOPS"),
    ("-L", "loci", int, "the number of loci, in place of NUMLOCI"),
    ("-N", "individuals", int, "the number of individuals, in place of NUMINDS"),
    ("-D", "seed", int, "the seed, which counts whatever RANDOMIZE says"),
)


def main() -> None:
    parser = ArgumentParser(
        prog="popdask-structure",
        description="Run one chain with popdask, taking STRUCTURE's flags and writing its files. "
        "For many chains, popdask run --mainparams is far faster.",
    )
    for flag, name, kind, explanation in _FLAGS:
        parser.add_argument(flag, dest=name, type=kind, help=explanation)
    options = vars(parser.parse_args())
    usual = "extraparams" if Path("extraparams").is_file() else None
    files = ProjectOptions(
        mainparams=options.pop("mainparams") or "mainparams",
        extraparams=options.pop("extraparams") or usual,
    )
    # Wrappers start a process for each core, and decode what it prints as UTF-8.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        from popdask.compat.single_chain import run_chain

        run_chain(files, say=partial(print, flush=True), **options)
    except PopdaskError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
