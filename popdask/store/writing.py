"""Making a store. It is built under another name and appears whole, and replaces none unasked."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from popdask.data.drafts import draft_folder, patiently
from popdask.data.files import require_outside_stores
from popdask.data.genotypes import Genotypes
from popdask.errors import StoreError
from popdask.store.arrays import METADATA, write_array
from popdask.store.contents import require_only_ours
from popdask.store.files import Writer, explaining_failure, names_in
from popdask.store.inputs import write_inputs
from popdask.store.layout import describe_group
from popdask.store.lease import hold
from popdask.store.manifest import DATA, LANES, WORK, GroupPlan, Manifest
from popdask.store.provenance import new_provenance

if TYPE_CHECKING:
    import xarray as xr


def fresh_path(stem: str, suffix: str = "") -> Path:
    """`stem`, or `stem-2` and so on: the first name that is free in the current folder."""
    names = (f"{stem}{suffix}" if n == 1 else f"{stem}-{n}{suffix}" for n in count(1))
    return next(path for name in names if not (path := Path(name).absolute()).exists())


def is_taken(path: Path) -> bool:
    return bool(names_in(path)) or path.is_file()


def require_free(path: Path, *, overwrite: bool = False) -> None:
    """Refuse a place where a new store cannot go, or where it would destroy something."""
    require_outside_stores(Path(os.path.realpath(path)).parent)
    if not is_taken(path):
        if path.parent.is_dir():
            return
        raise StoreError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    try:
        models = {model for model, _ in Manifest.read(path).plans}
    except StoreError:
        raise StoreError(
            f"{path} already exists and is no store that popdask can replace. Choose another name."
        ) from None
    if not overwrite:
        raise StoreError(
            f"{path} already exists. Choose another name, or continue it with popdask resume or "
            "popdask extend. With --overwrite, all that it holds would be lost."
        )
    require_only_ours(path, known=models | {METADATA, DATA, WORK})


@contextmanager
def new_store(
    path: Path,
    manifest: Manifest,
    samples: pd.DataFrame,
    genotypes: Genotypes | None,
    *,
    overwrite: bool = False,
) -> Iterator[tuple[Writer, Path]]:
    """Gives a writer and the folder that becomes `path` when the block ends well."""
    require_free(path, overwrite=overwrite)
    path = path.resolve()
    with explaining_failure(path), draft_folder(path.parent) as building:
        folder, writer = building / "new", Writer(path, building)
        manifest.write(writer, folder)
        write_inputs(writer, folder, samples, genotypes)
        # Zarr warns of foreign files in a group, but never looks inside an array.
        write_array(writer, folder / WORK, ("nothing",), np.empty(0, bool))
        yield writer, folder
        require_free(path, overwrite=overwrite)
        if overwrite and is_taken(path):
            _set_aside(path, building)
        elif path.exists():
            path.rmdir()  # Fails if another command has just put its store here.
        patiently(folder.rename, path)


def remove_store(path: Path) -> None:
    require_free(path, overwrite=True)
    with explaining_failure(path), draft_folder(path.parent) as draft:
        _set_aside(path, draft)


def _set_aside(path: Path, draft: Path) -> None:
    with hold(path):
        pass  # Only to learn that no run is using it.
    patiently(path.rename, draft / "old")


def write_finished(
    path: str | PathLike[str],
    samples: pd.DataFrame,
    groups: Mapping[tuple[str, int], "xr.Dataset"],
    provenance: Mapping[str, Any],
    *,
    overwrite: bool = False,
) -> None:
    """Store results that another program computed. Every chain counts as done."""
    plans = {(model, int(k)): GroupPlan(model, int(k)) for model, k in groups}
    manifest = Manifest(None, plans, new_provenance(**provenance))
    target = Path(path).expanduser().absolute()
    with new_store(target, manifest, samples, None, overwrite=overwrite) as (writer, folder):
        for key, dataset in groups.items():
            _write_dataset(writer, folder / plans[key].key, dataset)


def _write_dataset(writer: Writer, folder: Path, dataset: "xr.Dataset") -> None:
    chains = dataset.sizes["chain"]
    dataset = dataset.assign_coords(
        chain=dataset["chain"].to_numpy(), done=("chain", np.ones(chains, bool))
    )
    for name, variable in dataset.variables.items():
        dims, values = tuple(map(str, variable.dims)), variable.to_numpy()
        rows = LANES if dims[:1] == ("chain",) else None
        write_array(writer, folder / str(name), dims, values, rows=rows, attrs=variable.attrs)
    coordinates = [str(name) for name in dataset.coords if name not in dataset.dims]
    attrs = {"burnin": None, "sweeps": None} | dataset.attrs
    describe_group(writer, folder, list(map(str, dataset.variables)), coordinates, attrs)
