"""One pack's share of a group: its draws, its means and its flag.

Only whole blocks of draws reach the arrays; a block that is still filling travels in the
checkpoint. Two copies of a pack therefore write the same bytes to any file, in whatever order.
"""

import math
from collections.abc import Mapping

import numpy as np

from popdask.store.arrays import Array, Position
from popdask.store.checkpoints import Checkpoints
from popdask.store.files import Damaged, Writer, remove
from popdask.store.flags import pack_position
from popdask.store.layout import GroupLayout
from popdask.store.manifest import PackId

_FILLING = "filling:"


class Recorder:
    def __init__(self, writer: Writer, layout: GroupLayout, pack: PackId) -> None:
        self.writer = writer
        self.checkpoints = Checkpoints(layout.store, pack)
        self.start = pack_position(pack)
        self.flag = layout.flag(pack.role)
        variables = layout.variables(pack.role)
        self.drawn = {name: array for name, array in variables.items() if "draw" in array.dims}
        self.means = {name: array for name, array in variables.items() if name not in self.drawn}
        self.schedule = layout.plan.schedule
        self.burnin, self.length = self.schedule.discarded, self.schedule.length
        self.blocks: dict[str, np.ndarray] = {}

    @property
    def done(self) -> bool:
        return self.flag.file(self.start).exists()

    def draws_by(self, sweep: int) -> int:
        """Draws taken so far."""
        return self.schedule.draws_in(max(0, sweep - self.burnin)) if self.drawn else 0

    def next_draw(self, sweep: int) -> float:
        """The sweep at which the next draw is due."""
        kept = self.schedule.sweeps_for(self.draws_by(sweep) + 1)
        return self.burnin + kept if self.drawn else math.inf

    def add_draw(self, sweep: int, values: Mapping[str, np.ndarray]) -> None:
        taken = self.draws_by(sweep)
        for name, array in self.drawn.items():
            block, row = divmod(taken - 1, array.chunks[1])
            if name not in self.blocks:
                self.blocks[name] = array.blank_chunk()
            self.blocks[name][:, row] = values[name]
            if row + 1 == array.chunks[1] or taken == self.draws_by(self.length):
                array.write_chunk(self.writer, self._block(array, block), self.blocks.pop(name))

    def save(self, sweep: int, state: Mapping[str, np.ndarray]) -> None:
        filling = {
            _FILLING + name: block[:, : self.draws_by(sweep) % block.shape[1]]
            for name, block in self.blocks.items()
        }
        # Once a pack has ended its results are what counts, so its last state need not wait.
        self.checkpoints.save(self.writer, sweep, {**state, **filling}, durable=sweep < self.length)

    def restore(self, sweep: int, saved: Mapping[str, np.ndarray]) -> None:
        """Take up the blocks that were filling at a checkpoint."""
        self.blocks = {}
        taken = self.draws_by(sweep)
        for name, array in self.drawn.items():
            block, rows = divmod(taken, array.chunks[1])
            if rows and taken < self.draws_by(self.length):
                if _FILLING + name in saved:
                    earlier = saved[_FILLING + name]
                else:  # the last block of a shorter run, which is being extended
                    earlier = array.read_chunk(self._block(array, block))
                self.blocks[name] = array.blank_chunk()
                self.blocks[name][:, :rows] = earlier[:, :rows]
            elif rows and _FILLING + name in saved:  # a longer run, which was shortened to here
                array.write_chunk(self.writer, self._block(array, block), saved[_FILLING + name])

    def write_means(self, means: Mapping[str, np.ndarray]) -> None:
        axes = len(self.start)
        for name, array in self.means.items():
            values = np.reshape(means[name], array.chunks[:axes] + array.shape[axes:])
            for position in array.positions(self.start):
                region = (slice(None),) * axes + array.region(position)[axes:]
                array.write_chunk(self.writer, position, values[region])

    def mark_done(self) -> None:
        self.flag.write_chunk(self.writer, self.start, np.ones(self.flag.chunks, bool))

    def repair(self) -> bool:
        """Read back all that the pack has written, and undo whatever rests on a damaged file.
        Returns whether there was one."""
        sweep, filling = 0, set()
        for saved_at in self.checkpoints.sweeps():
            with self.checkpoints.load(saved_at) as saved:
                if saved is not None:
                    sweep, filling = saved_at, set(saved)
        done = self.done
        taken = self.draws_by(self.length if done else sweep)
        bad_draws = bad_means = False
        for name, array in self.drawn.items():
            rounding = math.floor if _FILLING + name in filling and not done else math.ceil
            needed = rounding(taken / array.chunks[1])
            for block in range(math.ceil(self.draws_by(self.length) / array.chunks[1])):
                bad_draws |= _drop_if_damaged(array, self._block(array, block)) and block < needed
        for array in (*self.means.values(), self.flag):
            for position in array.positions(self.start):
                bad_means |= _drop_if_damaged(array, position) and done
        if bad_draws or bad_means:
            remove(self.flag.file(self.start))
        if bad_draws:
            self.checkpoints.discard()
        return bad_draws or bad_means

    def _block(self, array: Array, block: int) -> Position:
        return (*self.start, block) + (0,) * (len(array.dims) - 2)


def _drop_if_damaged(array: Array, position: Position) -> bool:
    try:
        array.read_chunk(position)
    except Damaged:
        remove(array.file(position))
        return True
    return False
