"""The colours and cluster names that a user has saved with a store."""

import json
from pathlib import Path
from typing import Any

from popdask.data.files import cannot_write, replacing

LOOK = "look.json"


def read_look(store: Path) -> dict[str, Any]:
    return json.loads((store / LOOK).read_bytes()) if (store / LOOK).is_file() else {}


def write_look(store: Path, look: dict[str, Any]) -> None:
    try:
        with replacing(store / LOOK, store) as draft:
            draft.write_text(json.dumps(look), encoding="utf-8")
    except OSError as error:
        raise cannot_write(store / LOOK, error) from None
