"""A run's progress: a bar on a terminal, and plain lines in a log file or a notebook."""

import sys
import time
from collections.abc import Callable

from popdask.cluster.plan import Plan, duration
from popdask.errors import span
from popdask.store.status import percent

_FIRST_LINE_SECONDS = 5
_LONGEST_GAP_SECONDS = 300
_SETTLING_SECONDS = 2


class Progress:
    """Shows nothing when `say` is None."""

    def __init__(self, say: Callable[[str], None] | None) -> None:
        self.say, self.what, self.open_ended = say, "", False
        self.started = time.monotonic()
        self.next_line: float = _FIRST_LINE_SECONDS
        self.first: tuple[float, float] | None = None
        self.bar = None
        if say and sys.stdout.isatty():
            from rich import progress

            columns = (progress.BarColumn(), progress.TextColumn("{task.description}"))
            self.bar = progress.Progress(*columns, transient=True, auto_refresh=False)
            self.row = self.bar.add_task("starting", total=1)

    def __enter__(self) -> "Progress":
        if self.bar:
            self.bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self.bar:
            self.bar.stop()

    def begin(self, plan: Plan) -> None:
        """Start on a round of tasks."""
        self.first, self.open_ended = None, not plan.manifest.complete
        self.what = f"K = {span(task.pack.k for task in plan.tasks)}"
        if self.open_ended and all(
            plan.manifest.plans[task.pack[:2]].schedule.earlier for task in plan.tasks
        ):
            self.what = f"longer chains at {self.what}"

    def show(self, fraction: float, running: list[int], idle: bool) -> None:
        elapsed = time.monotonic() - self.started
        text = f"Running {self.what}, {percent(fraction)} done"
        if running and self.what.count(" ") > 2 and "longer" not in self.what:
            text += f", now at K = {span(running)}"
        if idle:
            text += ", waiting for workers"
        elif (left := self._seconds_left(elapsed, fraction)) is not None:
            text += f", about {duration(left)} left" + " in this round" * self.open_ended
        if self.bar:
            self.bar.update(self.row, completed=fraction, description=text, refresh=True)
        elif self.say and elapsed >= self.next_line:
            self.say(text)
            self.next_line = elapsed + min(elapsed, _LONGEST_GAP_SECONDS)

    def _seconds_left(self, elapsed: float, fraction: float) -> float | None:
        """From the pace since the first sweeps, so that queueing and compiling do not count."""
        if self.first is None:
            self.first = (elapsed, fraction) if fraction > 0.001 else None
            return None
        seconds, gained = elapsed - self.first[0], fraction - self.first[1]
        return (
            (1 - fraction) * seconds / gained
            if seconds > _SETTLING_SECONDS and gained > 0
            else None
        )
