"""What happens when an animat moves, and how it climbs a landscape."""

from jitcore.arrays import FloatArray, UInt8Array
from jitcore.compiler import helper
from jitcore.rng import below
from riverworld.state import MOVES, Animat, Cell, Failure, Rules, World

PICK_UP, PUT_DOWN = 1, -1


@helper
def handle_stone(grid: UInt8Array, animat: Animat, wish: int) -> bool:
    """Pick up the stone underfoot or put one down in water, if wished. Say if that happened."""
    cell = grid[animat.row, animat.col]
    picks = wish == PICK_UP and cell == Cell.STONE and not animat.carrying
    puts = wish == PUT_DOWN and cell == Cell.WATER and animat.carrying
    if picks or puts:
        grid[animat.row, animat.col] = Cell.GRASS.value
        animat.carrying = picks
    return bool(picks or puts)


@helper
def resolve_cell(world: World, grid: UInt8Array, animat: Animat) -> None:
    """After any handling: water and traps kill, and the resource solves the world."""
    cell = grid[animat.row, animat.col]
    if cell == Cell.RESOURCE:
        animat.playing, animat.arrived = False, True
    elif cell == Cell.WATER:
        _fail(world, animat, Failure.DROWNED)
    elif cell == Cell.TRAP:
        _fail(world, animat, Failure.TRAPPED)


@helper
def check_time(rules: Rules, world: World, animat: Animat) -> None:
    """Fail an animat that has run out of steps."""
    if animat.playing and world.steps >= rules.step_limit:
        _fail(world, animat, Failure.OUT_OF_STEPS)


@helper
def _fail(world: World, animat: Animat, failure: Failure) -> None:
    animat.playing, animat.failed, world.failure = False, True, failure.value


@helper
def climb(world: World, landscape: FloatArray, animat: Animat) -> None:
    """Move to the highest neighbour if it is strictly higher than here; otherwise roam blindly."""
    rows, cols = landscape.shape
    row, col = animat.row, animat.col
    highest = landscape[row, col]
    for down, right in MOVES:
        on_grid = 0 <= row + down < rows and 0 <= col + right < cols
        if on_grid and landscape[row + down, col + right] > highest:
            animat.row, animat.col = row + down, col + right
            highest = landscape[animat.row, animat.col]
    if animat.row == row and animat.col == col:
        animat.row, animat.col = _wander(world, row, rows), _wander(world, col, cols)


@helper
def _wander(world: World, at: int, size: int) -> int:
    low, high = max(at - 1, 0), min(at + 1, size - 1)
    return low + below(world, high - low + 1)
