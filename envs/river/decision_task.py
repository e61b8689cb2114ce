"""`RiverCrossing-Decision`: the agent is the decision network."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from envs.river.activity import Activity
from envs.river.arguments import RiverArguments
from envs.river.base import RiverTask
from envs.river.episode import Batch, conclude
from envs.simulation import begin_step
from inputcheck.values import checked
from jitcore.arrays import Float32Array, Int64Array
from jitcore.compiler import helper, one_type_kernel
from riverworld.decision import KINDS, encode_inputs, paint_iota, situation, threshold
from riverworld.rules import check_time, climb, handle_stone, resolve_cell
from riverworld.shunting import new_workspace, spread
from riverworld.state import Cell, Rivers


class Planner(NamedTuple):
    """The shunting model's last input and output in each world."""

    iota: Float32Array  # (worlds, rows * cols)
    landscapes: Float32Array  # (worlds, rows, cols)
    workspace: Float32Array


class DecisionTask(RiverTask):
    """The agent says what is desirable and when to handle a stone; the shunting model moves.

    Observations:
        What the animat stands on, one-hot (grass, resource, stone, water, trap), then whether it
        carries a stone.

    Actions:
        Five outputs, each cut at -0.3 and 0.3 to -1, 0 or 1: pick up (+) or put down (-), then how
        desirable the resource, stones, water and traps are. A step handles a stone, or moves.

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

    observation_names = ("grass", "resource", "stone", "water", "trap", "carrying")
    action_names = ("pick up", "resource", "stones", "water", "traps")

    def __init__(self, worlds: int, /, **given: object) -> None:
        super().__init__(worlds, checked(given, RiverArguments, ""))
        self.max_steps *= 2  # each move may be followed by a handling
        rows, cols = self.shape
        self._planner = Planner(
            iota=np.zeros((worlds, rows * cols), np.float32),
            landscapes=np.zeros((worlds, rows, cols), np.float32),
            workspace=new_workspace(rows, cols),
        )

    def _spaces(self) -> tuple[spaces.Box, spaces.Box]:
        return spaces.Box(0.0, 1.0, (KINDS + 1,)), spaces.Box(-1.0, 1.0, (KINDS,))

    def _first_look(self, worlds: Int64Array) -> None:
        self._planner.iota[worlds] = self._planner.landscapes[worlds] = 0
        self.out.observations[worlds] = np.arange(KINDS + 1) == Cell.GRASS

    def advance(self, actions: Float32Array) -> None:
        """Handle a stone, or move by the shunting model."""
        _advance(self.batch, self._planner, self.step_cost, actions, self.max_steps)

    def activity(self, world: int) -> Activity:
        """The landscape that the agent's desires last gave."""
        return Activity("the shunting model's landscape", self._planner.landscapes[world])


@one_type_kernel
def _advance(
    batch: Batch, planner: Planner, step_cost: float, actions: Float32Array, max_steps: int
) -> None:
    rules, rivers, report, out = batch.rules, batch.rivers, batch.report, batch.out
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
        conclude(batch, index, max_steps)
        encode_inputs(situation(grid, animat), out.observations[index, 0])


@helper
def _move(planner: Planner, rivers: Rivers, index: int, outputs: Float32Array) -> None:
    world, grid, animat = rivers.worlds[index], rivers.grids[index], rivers.animats[index, 0]
    if paint_iota(grid, outputs, planner.iota[index]):
        spread(planner.iota[index], planner.landscapes[index], planner.workspace)
    climb(world, planner.landscapes[index], rivers.animats[index], animat)
    world.steps += 1
    # Carrying a stone into water, its fate waits on the next answer.
    if not (animat.carrying and grid[animat.row, animat.col] == Cell.WATER):
        resolve_cell(world, grid, animat)
