"""The table of models is the only place that knows them."""

import ast
import os
import shutil
from pathlib import Path

import pytest
import xarray as xr

import popdask
from popdask.models.table import CONDITIONS, MODELS
from popdask.settings.run import RunSettings

PACKAGE = Path(popdask.__file__).parent

TOY_PRIOR = """
import numpy as np

from popdask.models.priors.alpha import AlphaPrior


class Pure(AlphaPrior):
    def __init__(self, chains, rows, counts, totals):
        super().__init__(chains, np.zeros(len(rows), int), 0.01)

    def draw(self):
        return {"purity": 1 / self._current()[:, 0, 0]}
"""
TOY_ROW = """_ROWS = [
    Model(
        name="toy", description="a toy model", ancestry=_WITH, prior="priors.toy.Pure",
        variables={"purity": Variable(DRAW, "one over alpha")},
    ),"""


def test_few_files_name_a_model():
    def names_one(path):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        words = (n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is str)
        return any(set(word.split(",")) <= {*MODELS, "locprior", "-locprior"} for word in words)

    files = [*PACKAGE.rglob("*.py"), *PACKAGE.with_name("cli").rglob("*.py")]
    naming = {path.name for path in files if names_one(path)}
    assert "table.py" in naming and len(naming) <= 5, naming


def test_the_table_names_only_real_settings():
    named = {*CONDITIONS, *(name for model in MODELS.values() for name in model.settings)}
    assert named <= RunSettings(k=1).as_dict().keys()


@pytest.mark.slow
def test_a_new_prior_is_one_file_and_one_row(cli, tmp_path):
    models = shutil.copytree(PACKAGE, tmp_path / "source/popdask") / "models"
    (models / "priors/toy.py").write_text(TOY_PRIOR)
    table = (models / "table.py").read_text("utf-8")
    (models / "table.py").write_text(table.replace("_ROWS = [", TOY_ROW), "utf-8")
    popdask.simulate.populations(individuals=20, loci=10, k=2, seed=1).write(tmp_path / "a.str")
    places = {"PYTHONPATH": str(tmp_path / "source"), "POPDASK_CACHE_DIR": str(tmp_path / "cache")}
    command = "run a.str --model toy -k 2 --burnin 20 --sweeps 40 --report a.html --workers 1"
    cli(*command.split(), cwd=tmp_path, env=os.environ | places)
    group = xr.open_zarr(tmp_path / "a.zarr", group="toy/k2", consolidated=False)
    assert group["purity"].values == pytest.approx(100, rel=1e-4)
    assert "under a toy model" in (tmp_path / "a.html").read_text("utf-8")
