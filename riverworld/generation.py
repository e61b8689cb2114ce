"""Lay out a world from its random stream."""

from jitcore.arrays import RecordArray, UInt8Array
from jitcore.compiler import helper
from jitcore.rng import below
from riverworld.state import Cell, Failure, Rules, World


@helper
def generate(rules: Rules, world: World, grid: UInt8Array, animats: RecordArray) -> None:
    """Make a world with a river `world.width` wide, for the animats that have not failed.

    The caller has checked that the objects and animats fit.
    """
    rows, cols = grid.shape
    far_rows = rules.bank_row - world.width
    for row in range(rows):
        filling = Cell.WATER if far_rows <= row < rules.bank_row else Cell.GRASS
        for col in range(cols):
            grid[row, col] = filling.value
    while True:
        _scatter(rules, world, grid, far_rows)
        free = 0
        for col in range(cols):
            free += grid[rows - 1, col] == Cell.GRASS
        if free >= len(animats):
            break
        for row in range(rows):  # the last row is too full to start on: draw again
            for col in range(cols):
                if grid[row, col] != Cell.WATER:
                    grid[row, col] = Cell.GRASS.value
    begin_world(world, animats)
    for i in range(len(animats)):
        animats[i].row = rows - 1
        while True:
            col = animats[i].col = below(world, cols)
            if grid[rows - 1, col] == Cell.GRASS and not is_taken(animats[:i], rows - 1, col):
                break


@helper
def _scatter(rules: Rules, world: World, grid: UInt8Array, far_rows: int) -> None:
    rows, cols = grid.shape
    for _ in range(rules.traps):
        row = below(world, rows - world.width)
        grid[row if row < far_rows else row + world.width, below(world, cols)] = Cell.TRAP.value

    if rules.random_resource:
        row, col = below(world, far_rows - (world.width == 0)), below(world, cols)
    else:
        row, col = 2 if world.width <= 1 else 1, cols // 2
    grid[row, col] = Cell.RESOURCE.value
    world.resource_row, world.resource_col = row, col

    top, stones = rules.bank_row - (world.width == 0), rules.stones + world.width
    while stones:
        row, col = top + below(world, rows - top), below(world, cols)
        if grid[row, col] == Cell.GRASS:
            grid[row, col] = Cell.STONE.value
            stones -= 1


@helper
def begin_world(world: World, animats: RecordArray) -> None:
    """Put every animat that has not failed into play, empty-handed."""
    world.steps, world.failure = 0, Failure.NONE.value
    for i in range(len(animats)):
        animat = animats[i]
        animat.playing, animat.arrived, animat.carrying = not animat.failed, False, False


@helper
def is_taken(animats: RecordArray, row: int, col: int) -> bool:
    """Whether an animat stands on a square."""
    taken = False
    for i in range(len(animats)):
        taken |= animats[i].playing and animats[i].row == row and animats[i].col == col
    return taken
