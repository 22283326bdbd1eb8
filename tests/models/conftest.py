import importlib.util
from pathlib import Path

import pytest


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """Makes `module` use a kernel compiled from a copy of its source with one error in it."""

    def replace(module, kernel, right, wrong):
        source = Path(getattr(module, kernel).function.__code__.co_filename).read_text()
        assert source.count(right) == 1
        path = tmp_path / "faulty.py"
        path.write_text(source.replace(right, wrong))
        spec = importlib.util.spec_from_file_location("faulty", path)
        faulty = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(faulty)
        monkeypatch.setattr(module, kernel, getattr(faulty, kernel))

    return replace
