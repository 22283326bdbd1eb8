"""A first analysis that needs no data: weak structure, which sampling locations bring out."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from popdask.api.running import run
from popdask.errors import PopdaskError

if TYPE_CHECKING:
    from popdask.api.results import Results


def demo(folder: str | PathLike[str] | None = None, *, workers: int | None = None) -> "Results":
    """Simulate three populations, analyse them with and without LOCPRIOR, and write the report.

    `folder` must be new or empty. By default it is `popdask-demo`, numbered if that is taken.
    """
    from popdask.data.files import make_folder
    from popdask.simulate import populations
    from popdask.store.writing import fresh_path, is_taken

    place = Path(folder).expanduser() if folder else fresh_path("popdask-demo")
    if is_taken(place):
        raise PopdaskError(f"{place} already holds something. Choose a new folder.")
    make_folder(place)
    populations(individuals=90, loci=15, alleles=6, k=3, fst=0.05, seed=1).write(place / "demo.str")
    print(f"Simulated three populations, with few loci to tell them apart, in {place}")
    return run(
        place / "demo.str",
        place / "demo.zarr",
        model="admixture,admixture-locprior",
        seed=1,
        workers=workers,
        report=place / "report.html",
    )
