"""`RiverCrossing`: the agents choose every move."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from envs.river.arguments import GridArguments
from envs.river.base import RiverTask
from envs.river.episode import Batch, conclude
from envs.simulation import Outcome, begin_step, checked_camera
from inputcheck.values import checked
from jitcore.arrays import Float32Array, Int64Array, RecordArray, UInt8Array
from jitcore.compiler import helper, one_type_kernel
from riverworld.generation import is_taken
from riverworld.rules import PICK_UP, PUT_DOWN, check_time, draw_turns, handle_stone, resolve_cell
from riverworld.state import MOVES, Animat, Cell, Rivers, World

PLANES = 6  # resource, stones, water, traps, other animats, and itself or what is off the grid
OTHERS_PLANE, LAST_PLANE = 4, 5
SCALARS = 5  # row, column, carrying, and the rows and columns to the resource
MOST_NAMED_RADIUS = 20  # a wider window has too many values for their names to be of use
_DIRECTIONS = ("NW", "N", "NE", "W", "E", "SW", "S", "SE")  # of `MOVES`
# The dense reward's extras: for a row or column nearer the resource, a stone picked up while the
# bridge is short, and a stone that makes it longer.
NEARER_PAY, STONE_PAY, BRIDGE_PAY = 0.02, 0.1, 0.2
_KEYS = dict(zip("qweadzxc", range(8), strict=True)) | {"up": 1, "left": 3, "right": 4, "down": 6}


class Options(NamedTuple):
    """The arguments that this id's kernels read."""

    view_radius: int  # 0 for the whole grid
    dense_reward: bool
    step_cost: float


class GridTask(RiverTask):
    """Animats carry stones to bridge a river and reach the resource (Jolley and Channon 2017).

    Observations:
        Six flat 0/1 planes of the grid, or of a window: the resource, stones, water, traps, other
        animats, and the animat itself (or, in a window, what is off the grid). Then its row and
        column, whether it carries, and the rows and columns to the resource, over `size - 1`.

    Actions:
        0 to 7 move to a neighbour, in reading order. 8 to 15 do the same and then handle a stone:
        pick up the one underfoot, or put one down in water, which turns it to grass.

    Rewards:
        1 for reaching the resource, less `step_cost` a step.

    Start:
        On the last row of a 20 x 20 grid, empty-handed. By default an episode is a ladder: rivers
        0, 1, 2 and 3 rows wide, one world after another, until the first failure.

    End:
        Water, a trap or the step limit ends an animat, and so does the last world's resource.

    Info:
        `solved`, `steps`, `width`, `failure` and `died`, for the world that the step was played
        in; and each animat's `active`, `position` (row, col), `carrying` and `speed`.
    """

    shaping_args = ("reward", "step_cost")
    keys_help = "Arrows or Q W E, A D, Z X C move. Stones are handled unless Shift is held."

    action_names = (*_DIRECTIONS, *(f"{each}, handle" for each in _DIRECTIONS))

    def __init__(self, worlds: int, /, **given: object) -> None:
        chosen = checked(given, GridArguments, "")
        self._options = Options(chosen.view_radius or 0, chosen.reward == "dense", chosen.step_cost)
        super().__init__(worlds, chosen, chosen.animats)
        self.policy_args = {"view_radius": chosen.view_radius, "size": chosen.size}
        if chosen.view_radius and chosen.view_radius <= MOST_NAMED_RADIUS:
            self.observation_names = _window_names(chosen.view_radius)
        self.view_radius, self.camera = (
            chosen.view_radius,
            checked_camera(chosen.camera, self.agents),
        )
        self._order = np.zeros(chosen.animats, np.int64)

    def _spaces(self) -> tuple[spaces.Box, spaces.Discrete[np.int64]]:
        radius = self._options.view_radius
        rows, cols = (2 * radius + 1,) * 2 if radius else self.shape
        low = np.zeros(PLANES * rows * cols + SCALARS, np.float32)
        low[-2:] = -1
        return spaces.Box(low, np.ones_like(low)), spaces.Discrete(2 * len(MOVES))

    def _first_look(self, worlds: Int64Array) -> None:
        _look_in(self.batch, self._options, worlds)

    def advance(self, actions: Float32Array) -> None:
        """Move every animat once, in a shuffled order."""
        _advance(self.batch, self._options, actions, self._order, self.max_steps)

    def action_for_keys(self, held: Collection[str], pressed: Collection[str]) -> int | None:
        """One move for each key that goes down."""
        handles = not any("shift" in key for key in held)
        return next((_KEYS[key] + len(MOVES) * handles for key in pressed if key in _KEYS), None)


def _window_names(radius: int) -> list[str]:
    """A cell goes by its rows and columns from the animat."""
    planes = "resource", "stone", "water", "trap", "animat", "edge"
    offsets = range(-radius, radius + 1)
    cells = [f"{plane} {row:+},{col:+}" for plane in planes for row in offsets for col in offsets]
    return [*cells, "row", "column", "carrying", "rows to go", "columns to go"]


@one_type_kernel
def _advance(
    batch: Batch, options: Options, actions: Float32Array, order: Int64Array, max_steps: int
) -> None:
    rules, rivers, report, out = batch.rules, batch.rivers, batch.report, batch.out
    for index in range(len(rivers.worlds)):
        if not begin_step(out, index):
            continue
        world, grid, animats = rivers.worlds[index], rivers.grids[index], rivers.animats[index]
        world.steps += 1
        draw_turns(world, order)
        for turn in range(len(order)):
            i = order[turn]
            animat, row, col = animats[i], animats[i].row, animats[i].col
            if animat.playing:
                before = _progress(world, grid, animat) if options.dense_reward else 0.0
                _move(world, grid, animats, animat, int(actions[index, i, 0]))
                after = _progress(world, grid, animat) if options.dense_reward else 0.0
                check_time(rules, world, animat)
                out.rewards[index, i] = animat.arrived - options.step_cost + after - before
            report.speed[index, i] = animat.row != row or animat.col != col
        conclude(batch, index, max_steps)
        _look(options, rivers, out, index)


@helper
def _move(
    world: World, grid: UInt8Array, animats: RecordArray, animat: Animat, action: int
) -> None:
    """The grid's edge or another animat blocks a move, and the animat arrives where it stood."""
    down, right = MOVES[action % len(MOVES)]
    row, col = animat.row + down, animat.col + right
    if 0 <= row < grid.shape[0] and 0 <= col < grid.shape[1] and not is_taken(animats, row, col):
        animat.row, animat.col = row, col
    if action >= len(MOVES):
        handle_stone(grid, animat, PUT_DOWN if animat.carrying else PICK_UP)
    resolve_cell(world, grid, animat)


@helper
def _progress(world: World, grid: UInt8Array, animat: Animat) -> float:
    """The potential whose change the dense reward adds."""
    unbridged = 0
    for row in range(grid.shape[0]):
        water = 0
        for col in range(grid.shape[1]):
            water += grid[row, col] == Cell.WATER
        unbridged += water == grid.shape[1]
    away = max(abs(animat.row - world.resource_row), abs(animat.col - world.resource_col))
    useful_load = animat.carrying and unbridged > 0
    return STONE_PAY * useful_load - BRIDGE_PAY * unbridged - NEARER_PAY * away


@one_type_kernel
def _look_in(batch: Batch, options: Options, worlds: Int64Array) -> None:
    for i in range(len(worlds)):
        _look(options, batch.rivers, batch.out, worlds[i])


@helper
def _look(options: Options, rivers: Rivers, out: Outcome, index: int) -> None:
    world, grid, animats = rivers.worlds[index], rivers.grids[index], rivers.animats[index]
    (rows, cols), radius = grid.shape, options.view_radius
    tall, side = (2 * radius + 1, 2 * radius + 1) if radius else (rows, cols)
    area = tall * side
    for i in range(len(animats)):
        me, observation = animats[i], out.observations[index, i]
        top, left = (me.row - radius, me.col - radius) if radius else (0, 0)
        for k in range(len(observation)):
            observation[k] = 0
        for row in range(tall):
            for col in range(side):
                if not (0 <= top + row < rows and 0 <= left + col < cols):
                    observation[LAST_PLANE * area + row * side + col] = 1
                elif grid[top + row, left + col] != Cell.GRASS:
                    plane = int(grid[top + row, left + col]) - 1
                    observation[plane * area + row * side + col] = 1
        for j in range(len(animats)):
            row, col = animats[j].row - top, animats[j].col - left
            if j != i and animats[j].playing and 0 <= row < tall and 0 <= col < side:
                observation[OTHERS_PLANE * area + row * side + col] = 1
        if not radius:
            observation[LAST_PLANE * area + me.row * side + me.col] = 1
        scalars, scale = observation[PLANES * area :], 1 / (max(rows, cols) - 1)
        scalars[0], scalars[1], scalars[2] = me.row * scale, me.col * scale, me.carrying
        scalars[3] = (world.resource_row - me.row) * scale
        scalars[4] = (world.resource_col - me.col) * scale
