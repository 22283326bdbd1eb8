"""The store as it was before an extension, kept in `work/before/` until the extension has finished.

Readers see the snapshot meanwhile, and an extension that is shortened or given up goes back to it.
No file of a store is ever changed in place, so hard links make a snapshot that takes no room.
"""

import os
import shutil
from pathlib import Path

from popdask.data.drafts import draft_folder, patiently
from popdask.errors import StoreError
from popdask.store.arrays import METADATA
from popdask.store.checkpoints import STATES, Checkpoints, saved_sweeps, states_of
from popdask.store.contents import own_files, require_only_ours
from popdask.store.files import explaining_failure
from popdask.store.lease import Lease
from popdask.store.manifest import WORK, Manifest

BEFORE = Path(WORK, "before")


def read_snapshot(store: Path) -> Manifest | None:
    """The manifest from before the extension that is under way, if one is."""
    try:
        return Manifest.read(store / BEFORE)
    except StoreError:
        if (store / BEFORE).exists():
            raise
        return None


def take_snapshot(lease: Lease, held: Manifest) -> None:
    with explaining_failure(lease.store), draft_folder(lease.folder) as draft:
        _link(lease.store / METADATA, draft / METADATA)
        for part in _parts(held):
            _link_part(lease, lease.store, part, draft)
        patiently(draft.rename, lease.store / BEFORE)


def drop_snapshot(lease: Lease) -> None:
    with explaining_failure(lease.store), draft_folder(lease.folder) as draft:
        _set_aside(lease.store / BEFORE, draft)


def rewind(lease: Lease, held: Manifest, wanted: Manifest) -> None:
    """Take back every sweep that a shortened extension no longer asks for."""
    before = Manifest.read(lease.store / BEFORE)
    for key, plan in held.plans.items():
        schedule = wanted.plans[key].schedule
        if schedule.length >= plan.schedule.length:
            continue
        if key in before.plans and schedule == before.plans[key].schedule:
            _restore(lease, [states_of(*key), Path(plan.key)])
            continue
        with explaining_failure(lease.store):
            for pack, sweeps in saved_sweeps(lease.store, *key).items():
                if sweeps[-1] > schedule.length:
                    now, then = (Checkpoints(s, pack) for s in (lease.store, lease.store / BEFORE))
                    now.discard()
                    for sweep in then.sweeps():
                        _link(then.file(sweep), now.file(sweep))


def give_up(lease: Lease) -> None:
    """Put the store back as it was. The snapshot goes last, so a crash here loses nothing."""
    if not read_snapshot(lease.store):
        raise StoreError(f"{lease.store} has no unfinished extension to give up.")
    _restore(lease, _parts(Manifest.read(lease.store)))
    with explaining_failure(lease.store):
        manifest = (lease.store / BEFORE / METADATA).read_bytes()
    with lease.writer.open(lease.store / METADATA, durable=True) as stream:
        stream.write(manifest)
    drop_snapshot(lease)


def _parts(manifest: Manifest) -> list[Path]:
    """States come first: an early state suits later draws, but a later state needs its draws."""
    return [STATES, *map(Path, dict.fromkeys(model for model, _ in manifest.plans))]


def _restore(lease: Lease, parts: list[Path]) -> None:
    for part in parts:
        require_only_ours(lease.store, part)
    for part in parts:
        with explaining_failure(lease.store), draft_folder(lease.folder) as draft:
            _link_part(lease, lease.store / BEFORE, part, draft)
            _set_aside(lease.store / part, draft)
            if (draft / part).exists():
                (lease.store / part).parent.mkdir(exist_ok=True)
                patiently((draft / part).rename, lease.store / part)


def _set_aside(folder: Path, draft: Path) -> None:
    if folder.exists():
        patiently(folder.rename, draft / ".old")


def _link_part(lease: Lease, source: Path, part: Path, target: Path) -> None:
    with lease.kept_alive():
        for file in own_files(source, part):
            _link(source / file, target / file)


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # Memory sticks and some network drives have no hard links.
        shutil.copyfile(source, target)
