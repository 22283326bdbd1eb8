"""The scores that ADMIXTURE, NGSadmix and fastStructure write in their logs."""

import os
import re
from collections import defaultdict
from pathlib import Path

from popdask.compat.old_results import OldRun

_LOG_NAME = re.compile(r".*(log|\.out|\.o\d+|\.txt)|log.*", re.IGNORECASE)
_NUMBER = rb"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)"
_SCORES = {
    "logged_cv_error": rb"^CV error(?: \(K=\d+\):| =) *",
    "logged_marginal_likelihood": rb"^Marginal Likelihood = *",
    "logged_log_likelihood": rb"^(?:Loglikelihood: *|best like=)",
}
_TAIL = 1 << 16
"""Every score stands near the end of its log."""


def logged_scores(runs: list[OldRun], files: list[Path]) -> dict[str, dict[OldRun, list[float]]]:
    """By the name of the score, the values in each run's logs.

    A log that is not named as its run is, as ADMIXTURE's need not be, goes with the nearest run of
    the K that it states.
    """
    runs = [run for run in runs if not run.parameters]
    named = {run.path.with_suffix(end): run for run in runs for end in (".log", ".out")}
    logs = [path for path in files if _LOG_NAME.fullmatch(path.name)] if runs else []
    found: dict[str, dict[OldRun, list[float]]] = defaultdict(lambda: defaultdict(list))
    for path in dict.fromkeys([*logs, *filter(Path.is_file, named)]):
        with path.open("rb") as stream:
            stream.seek(max(0, path.stat().st_size - _TAIL))
            text = stream.read()
        # One log may hold several runs, or be the lines that grep took from their logs.
        text = re.sub(rb"(?m)^\S+:(?=CV error)", b"", text)
        for part in _parts(text):
            run = named.get(path) or _nearest(runs, path, part)
            for name, words in _SCORES.items():
                values = re.findall(words + _NUMBER, part, re.MULTILINE)
                if run and values and float(values[-1]) not in found[name][run]:
                    found[name][run].append(float(values[-1]))
    return found


def _parts(text: bytes) -> list[bytes]:
    """A log cut after each cross-validation error of ADMIXTURE's, which is a run's last score."""
    return re.findall(rb"(?s).*?CV error \(K=\d+\):[^\n]*", text) or [text]


def _nearest(runs: list[OldRun], log: Path, text: bytes) -> OldRun | None:
    stated = re.findall(rb"CV error \(K=(\d+)\)", text)
    digits = re.findall(r"\d+", log.stem)
    k = int(stated[-1]) if stated else int(digits[0]) if len(digits) == 1 else None
    if not stated and b"Loglikelihood:" not in text:
        return None

    def shared(run: OldRun) -> int:
        return len(Path(os.path.commonpath([run.path.absolute(), log.absolute()])).parts)

    return max((run for run in runs if run.k == k), key=shared, default=None)
