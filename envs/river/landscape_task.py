"""`RiverCrossing-Landscape`: the agent is the motion planner."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from envs.river.arguments import LandscapeArguments
from envs.river.base import Activity, RiverTask
from envs.river.episode import Batch, conclude
from envs.simulation import Outcome, begin_step
from inputcheck.values import checked
from jitcore.arrays import Float32Array, FloatArray, Int16Array, Int64Array
from jitcore.compiler import helper, kernel
from riverworld.decision import DEFAULT_TABLE, paint_iota, situation, threshold
from riverworld.rules import check_time, climb, handle_stone, resolve_cell
from riverworld.shunting import MAX_ACTIVITY
from riverworld.state import Rivers

TRAIL_MOVES = 100  # of each step, kept for drawing


class Options(NamedTuple):
    """The arguments that this id's kernels read."""

    table: Float32Array  # (10, 5): see `riverworld.decision`
    step_cost: float


class LandscapeTask(RiverTask):
    """The agent is a motion planner: it makes a landscape, and an animat climbs it.

    Observations:
        The iota map: how desirable each square is, -1, 0 or 1, by the `decision` table.

    Actions:
        A landscape of the same shape; any finite one is taken as it is. The animat steps to its
        highest neighbour, or roams if none is higher, until the map changes or the world ends.
        So one step is many moves. It picks up stones and puts them down by the table.

    Rewards:
        1 for reaching the resource, less `step_cost` a move.

    Start:
        On the last row of a 20 x 20 grid, empty-handed. By default an episode is a ladder: rivers
        0, 1, 2 and 3 rows wide, one world after another, until the first failure.

    End:
        Water, a trap or the step limit ends an animat, and so does the last world's resource.

    Info:
        `solved`, `steps`, `width`, `failure` and `died`, for the world that the step was played
        in; and each animat's `active`, `position` (row, col), `carrying` and `speed`.
    """

    render_fps = 2

    def __init__(self, worlds: int, /, **given: object) -> None:
        chosen = checked(given, LandscapeArguments, "")
        super().__init__(worlds, chosen)
        self.policy_args = {"size": chosen.size, "decision": chosen.decision}
        self._options = Options(
            np.array(chosen.decision or DEFAULT_TABLE, np.float32), chosen.step_cost
        )
        self._action_rule = "a landscape of finite numbers"
        self._climbed = np.zeros((0, *self.shape), np.float32)
        self._trails = np.zeros((worlds, TRAIL_MOVES, 2), np.int16)

    def _spaces(self) -> tuple[spaces.Box, spaces.Box]:
        top = float(MAX_ACTIVITY)
        return spaces.Box(-1.0, 1.0, self.shape), spaces.Box(-top, top, self.shape)

    def _as_array(self, actions: ArrayLike) -> FloatArray:
        # Rounding a float64 landscape would flatten its gentlest slopes.
        single = getattr(actions, "dtype", None) == np.float32
        self._action_type = np.float32 if single else np.float64
        self._action_range = _FINITE[single]
        return super()._as_array(actions)

    def _first_look(self, worlds: Int64Array) -> None:
        _look_in(self._options.table, self.rivers, self.out, worlds)

    def advance(self, actions: FloatArray) -> None:
        """Climb each landscape until its map changes or its world ends."""
        self._climbed = actions.reshape(self.rivers.grids.shape)
        _advance(self.batch, self._options, self._climbed, self._trails, self.max_steps)

    def activity(self, world: int) -> Activity:
        """The landscape that was just climbed and the path up it, or a new world's iota map."""
        if not self.rivers.worlds["steps"][world]:
            return Activity("iota map", np.reshape(self.out.observations[world], self.shape))
        trail = self._trails[world, : int(self.report.speed[world, 0])]
        return Activity("the landscape just climbed", self._climbed[world], trail)


_FINITE = [(np.finfo(kind).min, np.finfo(kind).max) for kind in (np.float64, np.float32)]


@kernel
def _advance(
    batch: Batch, options: Options, landscapes: FloatArray, trails: Int16Array, max_steps: int
) -> None:
    (rules, rivers, report, out, _), (table, step_cost) = batch, options
    for index in range(len(rivers.worlds)):
        if not begin_step(out, index):
            continue
        world, grid, animat = rivers.worlds[index], rivers.grids[index], rivers.animats[index, 0]
        began, map_changed = world.steps, False
        while animat.playing and not map_changed:
            was = situation(grid, animat)
            move = world.steps - began
            if move < TRAIL_MOVES:
                trails[index, move, 0], trails[index, move, 1] = animat.row, animat.col
            climb(world, landscapes[index], animat)
            world.steps += 1
            handled = handle_stone(grid, animat, threshold(table[situation(grid, animat), 0]))
            resolve_cell(world, grid, animat)
            check_time(rules, world, animat)
            if handled or situation(grid, animat) != was:
                map_changed = _look(table, rivers, out, index)
        report.speed[index, 0] = world.steps - began
        out.rewards[index, 0] = animat.arrived - step_cost * (world.steps - began)
        conclude(batch, index, max_steps)
        if world.steps == 0:
            _look(table, rivers, out, index)


@kernel
def _look_in(table: Float32Array, rivers: Rivers, out: Outcome, worlds: Int64Array) -> None:
    for i in range(len(worlds)):
        _look(table, rivers, out, worlds[i])


@helper
def _look(table: Float32Array, rivers: Rivers, out: Outcome, index: int) -> bool:
    grid = rivers.grids[index]
    outputs = table[situation(grid, rivers.animats[index, 0])]
    return paint_iota(grid, outputs, out.observations[index, 0])
