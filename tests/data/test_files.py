import errno

import pandas as pd
import pytest

from popdask.data.files import new_file, write_csv
from popdask.errors import PopdaskError


def test_nothing_is_lost(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(PopdaskError, match="--overwrite"):
        write_csv(pd.DataFrame({"a": [1]}), path)
    with pytest.raises(PopdaskError, match="No space"), new_file(path, overwrite=True) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a.csv", "old")]
    with pytest.raises(PopdaskError, match="does not exist"):
        write_csv(pd.DataFrame(), tmp_path / "none" / "a.csv")


def test_text_stays_text(tmp_path):
    frame = pd.DataFrame({"@a": ["-3.5", "-A1"], "b": [-1, 2]}, pd.Index(["=1+1", "é"], name="id"))
    write_csv(frame, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text("utf-8") == "id,'@a,b\n'=1+1,-3.5,-1\né,'-A1,2\n"
