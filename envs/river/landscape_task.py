"""`RiverCrossing-Landscape`: the agent is the motion planner."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.river.arguments import LandscapeArguments
from envs.river.base import Activity, RiverTask
from envs.river.episode import Report, conclude
from envs.simulation import Outcome, begin_step
from inputcheck.values import checked
from jitcore.arrays import Array
from jitcore.compiler import helper, kernel
from riverworld.decision import DEFAULT_TABLE, paint_iota, situation, threshold
from riverworld.rules import check_time, climb, handle_stone, resolve_cell
from riverworld.shunting import MAX_ACTIVITY
from riverworld.state import Rivers, Rules

TRAIL_MOVES = 100  # of each step, kept for drawing


class LandscapeTask(RiverTask):
    """The agent turns a map of desires into a landscape, which the animat climbs.

    Observations: the iota map, -1, 0 or 1 a square, from the `decision` table.
    Actions: a landscape of the same shape. Any finite one is taken as it is, and climbed until
        the map changes or the world ends, so one step is many moves.
    Rewards: 1 for reaching the resource, less `step_cost` a move.
    Start, end and arguments: as `RiverCrossing`.
    """

    render_fps = 2

    def __init__(self, task: str, worlds: int, arguments: Mapping[str, Any]) -> None:
        chosen = checked(arguments, LandscapeArguments, task)
        super().__init__(task, worlds, chosen)
        self.policy_args = {"size": chosen.size, "decision": chosen.decision}
        self._table = np.array(chosen.decision or DEFAULT_TABLE, np.float32)
        self._action_rule = "a landscape of finite numbers"
        self._climbed = np.zeros((0, *self.shape), np.float32)
        self._trails = np.zeros((worlds, TRAIL_MOVES, 2), np.int16)

    def _spaces(self) -> tuple[spaces.Box, spaces.Box]:
        top = float(MAX_ACTIVITY)
        return spaces.Box(-1.0, 1.0, self.shape), spaces.Box(-top, top, self.shape)

    def _as_array(self, actions: Any) -> Array:
        # Rounding a float64 landscape would flatten its gentlest slopes.
        single = getattr(actions, "dtype", None) == np.float32
        self._action_type = np.float32 if single else np.float64
        self._action_range = _FINITE[single]
        return super()._as_array(actions)

    def _first_look(self, worlds: Array) -> None:
        _look_in(self._table, self.rivers, self.out, worlds)

    def _advance(self, actions: Array) -> None:
        self._climbed = actions.reshape(self.rivers.grids.shape)
        _advance(
            self.rules, self._table, self.step_cost, self.rivers, self.report, self.out,
            self._climbed, self._trails, self.max_steps,
        )  # fmt: skip

    def activity(self, world: int) -> Activity:
        """The landscape that was just climbed and the path up it, or a new world's iota map."""
        if not self.rivers.worlds["steps"][world]:
            return Activity("iota map", np.reshape(self.out.observations[world], self.shape))
        trail = self._trails[world, : int(self.report.speed[world, 0])]
        return Activity("the landscape just climbed", self._climbed[world], trail)


_FINITE = [(np.finfo(kind).min, np.finfo(kind).max) for kind in (np.float64, np.float32)]


@kernel
def _advance(
    rules: Rules, table: Array, step_cost: float, rivers: Rivers, report: Report, out: Outcome,
    landscapes: Array, trails: Array, max_steps: int,
) -> None:  # fmt: skip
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
        conclude(rules, rivers, report, out, index, max_steps)
        if world.steps == 0:
            _look(table, rivers, out, index)


@kernel
def _look_in(table: Array, rivers: Rivers, out: Outcome, worlds: Array) -> None:
    for i in range(len(worlds)):
        _look(table, rivers, out, worlds[i])


@helper
def _look(table: Array, rivers: Rivers, out: Outcome, index: int) -> bool:
    grid = rivers.grids[index]
    outputs = table[situation(grid, rivers.animats[index, 0])]
    return paint_iota(grid, outputs, out.observations[index, 0])
