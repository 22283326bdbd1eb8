"""Checks that `pip install .` compiles nothing on the machines that users have. Needs uv.

pip takes the newest release that the bounds allow, whether or not it has a wheel. So the
dependencies are first resolved in that way, and the very same releases must then have wheels.
"""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

PLATFORMS = {
    "Intel Mac": "x86_64-apple-darwin",
    "Apple silicon": "aarch64-apple-darwin",
    "Windows": "x86_64-pc-windows-msvc",
    "Enterprise Linux 7": "x86_64-manylinux2014",
}
EL7 = "; '.el7' in platform_release"


def resolve(requirements: str, platform: str, python: str, *flags: str) -> str:
    command = ["uv", "pip", "compile", "-", "--quiet", "--no-annotate", *flags]
    command += ["--python-platform", platform, "--python-version", python]
    oldest = {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
    done = subprocess.run(
        command, input=requirements, text=True, capture_output=True, env=os.environ | oldest
    )
    if done.returncode:
        sys.exit(
            f"Python {python} on {platform}: mend the bounds in pyproject.toml.\n{done.stderr}"
        )
    return done.stdout


def check(name: str, python: str) -> str:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    wanted, platform = "\n".join(project["project"]["dependencies"]), PLATFORMS[name]
    if "Linux 7" in name:  # uv cannot pretend to have that kernel.
        wanted = wanted.replace(EL7, "")
    resolve(resolve(wanted, platform, python), platform, python, "--only-binary", ":all:")
    return f"{name}, Python {python}: wheels only"


with ThreadPoolExecutor(4) as pool:
    print(*pool.map(lambda case: check(*case), product(PLATFORMS, ("3.11", "3.13"))), sep="\n")
