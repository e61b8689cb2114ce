"""`RiverCrossing-Landscape`: the agent is the motion planner."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from envs.river.activity import Activity
from envs.river.arguments import LandscapeArguments
from envs.river.base import RiverTask
from envs.river.episode import Batch, conclude
from envs.simulation import Outcome, begin_step
from inputcheck.values import checked
from jitcore.arrays import Float32Array, FloatArray, Int16Array, Int64Array
from jitcore.compiler import helper, one_type_kernel
from jitcore.packing import pack
from riverworld.decision import DEFAULT_TABLE, paint_iota, situation, threshold
from riverworld.rules import check_time, climb, draw_turns, handle_stone, resolve_cell
from riverworld.shunting import MAX_ACTIVITY
from riverworld.state import Animat, Rivers

TRAIL_MOVES = 100  # of each step, kept for drawing


class Options(NamedTuple):
    """The arguments that this id's kernels read."""

    table: Float32Array  # (10, 5): see `riverworld.decision`
    step_cost: float
    order: Int64Array  # (animats,) room for their turns


class LandscapeTask(RiverTask):
    """The agent is a motion planner: it makes a landscape, and an animat climbs it.

    Observations:
        The iota map: how desirable each square is, -1, 0 or 1, by the `decision` table.

    Actions:
        A landscape of the same shape; any finite one is taken as it is. The animat steps to its
        highest neighbour, or roams if none is higher, until the map changes or the world ends.
        So one step is many moves. It picks up stones and puts them down by the table.

        Several `animats` each have a map and a landscape. They take turns in a shuffled order,
        keep off each other's squares, and climb until the map of any of them changes.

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
        super().__init__(worlds, chosen, chosen.animats)
        self.policy_args = {"size": chosen.size, "decision": chosen.decision}
        table = np.array(chosen.decision or DEFAULT_TABLE, np.float32)
        self._options = pack(Options(table, chosen.step_cost, np.zeros(chosen.animats, np.int64)))
        self._action_rule = "a landscape of finite numbers"
        self._climbed = np.zeros((0, self.agents, *self.shape), np.float32)
        self._trails = np.zeros((worlds, self.agents, TRAIL_MOVES, 2), np.int16)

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
        _look_in(self.batch, self._options, worlds)

    def advance(self, actions: FloatArray) -> None:
        """Climb each landscape until its map changes or its world ends."""
        self._climbed = actions.reshape(self.worlds, self.agents, *self.shape)
        advance = _ADVANCE[self._action_type]
        advance(self.batch, self._options, self._climbed, self._trails, self.max_steps)

    def activity(self, world: int) -> Activity:
        """A landscape that was just climbed and the path up it, or a new world's iota map."""
        if not self.rivers.worlds["steps"][world]:
            first = self.rivers.animats["playing"][world].argmax()
            return Activity("iota map", self.out.observations[world, first].reshape(self.shape))
        animat = int(self.report.speed[world].argmax())
        trail = self._trails[world, animat, : int(self.report.speed[world, animat])]
        whose = f"animat {animat}'s landscape" if self.agents > 1 else "the landscape just climbed"
        return Activity(whose, self._climbed[world, animat], trail, animat)


_FINITE = [(np.finfo(kind).min, np.finfo(kind).max) for kind in (np.float64, np.float32)]


def _advance(
    batch: Batch, options: Options, landscapes: FloatArray, trails: Int16Array, max_steps: int
) -> None:
    rules, rivers, report, out = batch.rules, batch.rivers, batch.report, batch.out
    table, step_cost, order = options.table, options.step_cost, options.order
    for index in range(len(rivers.worlds)):
        if not begin_step(out, index):
            continue
        world, animats, moves = rivers.worlds[index], rivers.animats[index], report.speed[index]
        for i in range(len(animats)):
            moves[i] = 0
        anyone, map_changed = True, False
        while anyone and not map_changed:
            world.steps += 1
            draw_turns(world, order)
            anyone, stirred = False, False
            for turn in range(len(order)):
                i = order[turn]
                animat, move = animats[i], int(moves[i])
                if not animat.playing:
                    continue
                if move < TRAIL_MOVES:
                    trails[index, i, move, 0], trails[index, i, move, 1] = animat.row, animat.col
                stirred |= _move(table, rivers, index, animat, landscapes[index, i])
                moves[i] += 1
                out.rewards[index, i] = animat.arrived - step_cost * moves[i]
            for i in range(len(animats)):
                check_time(rules, world, animats[i])
                anyone |= animats[i].playing
            map_changed = stirred and _look(table, rivers, out, index)
        conclude(batch, index, max_steps)
        if world.steps == 0:
            _look(table, rivers, out, index)


_ADVANCE = {kind: one_type_kernel(_advance) for kind in (np.float32, np.float64)}


@helper
def _move(
    table: Float32Array, rivers: Rivers, index: int, animat: Animat, landscape: FloatArray
) -> bool:
    """Take one animat's turn, and say whether that may have changed a map."""
    world, grid = rivers.worlds[index], rivers.grids[index]
    was = situation(grid, animat)
    climb(world, landscape, rivers.animats[index], animat)
    handled = handle_stone(grid, animat, threshold(table[situation(grid, animat), 0]))
    resolve_cell(world, grid, animat)
    return handled or situation(grid, animat) != was


@one_type_kernel
def _look_in(batch: Batch, options: Options, worlds: Int64Array) -> None:
    for i in range(len(worlds)):
        _look(options.table, batch.rivers, batch.out, worlds[i])


@helper
def _look(table: Float32Array, rivers: Rivers, out: Outcome, index: int) -> bool:
    """Paint the active animats' maps, and say whether one has changed for an animat in play."""
    grid, animats, changed = rivers.grids[index], rivers.animats[index], False
    for i in range(len(animats)):
        if out.active[index, i]:
            outputs = table[situation(grid, animats[i])]
            changed |= paint_iota(grid, outputs, out.observations[index, i]) and animats[i].playing
    return changed
