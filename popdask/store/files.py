"""Files of the store appear whole or not at all."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from popdask.data.drafts import patiently, replacing
from popdask.errors import StoreError
from popdask.store.shell import shell_line


class Damaged(StoreError):
    """A file of the store is missing or cannot be decoded."""

    @classmethod
    def at(cls, file: Path) -> "Damaged":
        return cls(f"{file} is missing or damaged.")

    def with_remedy(self, store: Path) -> "Damaged":
        return Damaged(f"{self} To compute it again, run: {command('resume', store)}")


class Superseded(StoreError):
    """The command on whose behalf a file was being written no longer holds the store."""


def shown(path: Path) -> Path:
    """A path as a user would type it here."""
    with suppress(ValueError, OSError):
        return path.relative_to(Path.cwd())
    return path


def command(verb: str, store: Path, *arguments: object) -> str:
    """A command on a store, as a user can paste it."""
    return shell_line(["popdask", verb, shown(store), *arguments])


def remove(file: Path) -> None:
    with suppress(FileNotFoundError):
        patiently(file.unlink)


def names_in(folder: Path) -> list[str]:
    """The entries of a folder, which need not exist."""
    try:
        return os.listdir(folder)  # noqa: PTH208 (thousands of names, and no Path is wanted)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        if os.path.isfile(folder):  # noqa: PTH113 (Path's can raise)
            return []  # Windows may call that an invalid name.
        raise unreadable(folder, error) from None


def unreadable(path: Path, error: OSError) -> StoreError:
    return StoreError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.")


def read_bytes(file: Path) -> bytes:
    return patiently(file.read_bytes)


def read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_bytes(file)))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        raise Damaged.at(file) from None
    except OSError as error:
        raise unreadable(file, error) from None


@contextmanager
def explaining_failure(store: Path) -> Iterator[None]:
    """Turn the system's refusal to write into an error with a remedy."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if full else "Check the folder and its permissions"
        if error.errno == errno.EROFS:
            raise StoreError(
                f"Cannot write {store}: its disk is read-only. Work on a copy, on another disk."
            ) from None
        again = command("resume", store) if (store / "zarr.json").exists() else "the command again"
        raise StoreError(
            f"Cannot write {store}: {error.strerror}. {remedy}, then run {again}"
        ) from None


@dataclass(frozen=True)
class Writer:
    """Writes each file in `scratch`, then renames it into place.

    Each command has a scratch folder of its own, and the next command removes it. A task that has
    outlived its command can therefore write nothing, and no partial file is left among the chunks.
    """

    store: Path
    scratch: Path

    @contextmanager
    def explaining(self) -> Iterator[None]:
        with explaining_failure(self.store):
            try:
                yield
            except OSError:
                if not self.scratch.exists():
                    raise Superseded(f"This run no longer holds {self.store}.") from None
                raise

    @contextmanager
    def open(self, file: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
        """`durable` waits for the disk, so that the file outlasts a power cut."""
        with self.explaining(), replacing(file, self.scratch) as draft, draft.open("wb") as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())

    def write(self, file: Path, content: bytes) -> None:
        with self.open(file) as stream:
            stream.write(content)

    def write_json(self, file: Path, content: dict[str, Any], *, durable: bool = False) -> None:
        with self.open(file, durable=durable) as stream:
            stream.write(json.dumps(content, default=_plain).encode())


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, and paths, as JSON holds them."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
