"""What happens when an animat moves, and how it climbs a landscape."""

from jitcore.arrays import FloatArray, Int64Array, RecordArray, UInt8Array
from jitcore.compiler import helper
from jitcore.rng import below
from riverworld.generation import is_taken
from riverworld.state import MOVES, Animat, Cell, Failure, Rules, World

PICK_UP, PUT_DOWN = 1, -1


@helper
def draw_turns(world: World, order: Int64Array) -> None:
    """Animats move one at a time, in an order that is shuffled afresh at each step."""
    order[0] = 0
    for i in range(1, len(order)):
        j = below(world, i + 1)
        order[i] = order[j]
        order[j] = i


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
def climb(world: World, landscape: FloatArray, animats: RecordArray, animat: Animat) -> None:
    """Move to the highest free neighbour that is strictly higher than here.

    If others stand on all of those, wait. If there are none, roam blindly.
    """
    rows, cols = landscape.shape
    row, col = animat.row, animat.col
    highest, is_peak = landscape[row, col], True
    for down, right in MOVES:
        on_grid = 0 <= row + down < rows and 0 <= col + right < cols
        if on_grid and landscape[row + down, col + right] > highest:
            is_peak = False
            if len(animats) == 1 or not is_taken(animats, row + down, col + right):
                animat.row, animat.col = row + down, col + right
                highest = landscape[animat.row, animat.col]
    if is_peak:
        row, col = _wander(world, row, rows), _wander(world, col, cols)
        if not is_taken(animats, row, col):
            animat.row, animat.col = row, col


@helper
def _wander(world: World, at: int, size: int) -> int:
    low, high = max(at - 1, 0), min(at + 1, size - 1)
    return low + below(world, high - low + 1)
