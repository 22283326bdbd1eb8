import subprocess
import sys

import typer
from typer.testing import CliRunner

from popdask.settings.run import RunSettings
from popdask_cli.options import with_options


def test_help_loads_no_numerical_library():
    script = "import sys, popdask_cli.app; print({'numpy', 'pandas', 'dask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_help_cuts_no_flag_short_in_a_narrow_terminal(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "…" not in cli("run", "--help").stdout


def test_only_the_flags_given_arrive_and_a_switch_can_be_turned_off():
    app, seen = typer.Typer(), {}

    @app.command()
    @with_options(RunSettings)
    def command(**options):
        seen.update({name: value for name, value in options.items() if value is not None})

    flags = ["-k", "2-3", "--no-one-fst", "--no-infer-alpha", "--infer-lambda", "--lambda", "2"]
    assert CliRunner().invoke(app, flags).exit_code == 0
    assert seen == {
        "k": "2-3", "one_fst": False, "infer_alpha": False, "infer_lambda": True, "lambda_": 2.0,
    }  # fmt: skip
