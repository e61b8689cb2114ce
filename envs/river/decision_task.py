"""`RiverCrossing-Decision`: the agent is the decision network."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from envs.river.arguments import Arguments
from envs.river.base import Activity, RiverTask
from envs.river.episode import Report, conclude
from envs.simulation import Outcome, begin_step
from inputcheck.values import checked
from jitcore.arrays import Array
from jitcore.compiler import helper, one_type_kernel
from riverworld.decision import KINDS, encode_inputs, paint_iota, situation, threshold
from riverworld.rules import check_time, climb, handle_stone, resolve_cell
from riverworld.shunting import new_workspace, spread
from riverworld.state import Cell, Rivers, Rules


class Planner(NamedTuple):
    """The shunting model's last input and output in each world."""

    iota: Array  # (worlds, rows * cols) float32
    landscapes: Array  # (worlds, rows, cols) float32
    workspace: Array


class DecisionTask(RiverTask):
    """The agent says what is desirable and when to handle a stone; the shunting model moves.

    Observations and actions: the inputs and outputs that `riverworld.decision` describes.
        A step either handles the stone that the animat has just reached, or moves.
    Rewards: 1 for reaching the resource, less `step_cost` a move.
    Start, end and arguments: as `RiverCrossing`.
    """

    def __init__(self, task: str, worlds: int, arguments: Mapping[str, Any]) -> None:
        super().__init__(task, worlds, checked(arguments, Arguments, task))
        self.max_steps *= 2  # each move may be followed by a handling
        rows, cols = self.shape
        self._planner = Planner(
            iota=np.zeros((worlds, rows * cols), np.float32),
            landscapes=np.zeros((worlds, rows, cols), np.float32),
            workspace=new_workspace(rows, cols),
        )

    def _spaces(self) -> tuple[spaces.Box, spaces.Box]:
        return spaces.Box(0.0, 1.0, (KINDS + 1,)), spaces.Box(-1.0, 1.0, (KINDS,))

    def _first_look(self, worlds: Array) -> None:
        self._planner.iota[worlds] = self._planner.landscapes[worlds] = 0
        self.out.observations[worlds] = np.arange(KINDS + 1) == Cell.GRASS

    def _advance(self, actions: Array) -> None:
        _advance(
            self.rules, self._planner, self.step_cost, self.rivers, self.report, self.out,
            actions, self.max_steps,
        )  # fmt: skip

    def activity(self, world: int) -> Activity:
        return Activity("the shunting model's landscape", self._planner.landscapes[world])


@one_type_kernel
def _advance(
    rules: Rules, planner: Planner, step_cost: float, rivers: Rivers, report: Report, out: Outcome,
    actions: Array, max_steps: int,
) -> None:  # fmt: skip
    for index in range(len(rivers.worlds)):
        if not begin_step(out, index):
            continue
        world, grid, animat = rivers.worlds[index], rivers.grids[index], rivers.animats[index, 0]
        handled = handle_stone(grid, animat, threshold(actions[index, 0, 0]))
        resolve_cell(world, grid, animat)
        moves = animat.playing and not handled
        if moves:
            _move(planner, rivers, index, actions[index, 0])
        check_time(rules, world, animat)
        report.speed[index, 0] = moves
        out.rewards[index, 0] = animat.arrived - step_cost * moves
        conclude(rules, rivers, report, out, index, max_steps)
        encode_inputs(situation(grid, animat), out.observations[index, 0])


@helper
def _move(planner: Planner, rivers: Rivers, index: int, outputs: Array) -> None:
    world, grid, animat = rivers.worlds[index], rivers.grids[index], rivers.animats[index, 0]
    if paint_iota(grid, outputs, planner.iota[index]):
        spread(planner.iota[index], planner.landscapes[index], planner.workspace)
    climb(world, planner.landscapes[index], animat)
    world.steps += 1
    # Carrying a stone into water, its fate waits on the next answer.
    if not (animat.carrying and grid[animat.row, animat.col] == Cell.WATER):
        resolve_cell(world, grid, animat)
