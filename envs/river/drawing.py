"""Draw a river world: alone, or with its activity landscape beside it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pygame

from envs.canvas import INK, PAPER, Colour, agent_colour, canvas, fill, label
from envs.river.activity import NO_TRAIL, Activity
from jitcore.arrays import (
    Array,
    Float64Array,
    FloatArray,
    Int16Array,
    Int64Array,
    RecordArray,
    UInt8Array,
)
from riverworld.state import Cell, Failure, Rivers

PANEL, MARGIN, HEADER = 400, 8, 32
SIZE = (2 * PANEL + 4 * MARGIN, PANEL + HEADER + 2 * MARGIN)
GRASS, WATER = (120, 170, 96), (66, 130, 210)
STONE, TRAP = (206, 206, 200), (150, 30, 36)
RESOURCE, LOST = (255, 214, 50), (20, 20, 20)
UNSEEN_LIGHT = 0.62  # of the ground outside every animat's window
CAMERA_RADIUS = 5  # for an animat that sees the whole grid
LOW_TO_HIGH = np.array([(40, 20, 80), (50, 100, 140), (40, 170, 130), (250, 230, 60)])
_OFF_THE_GRID = len(Cell)
_GROUNDS = np.array([*(WATER if cell == Cell.WATER else GRASS for cell in Cell), PAPER])
_LIT_GROUNDS = np.array([_GROUNDS * UNSEEN_LIGHT, _GROUNDS], np.uint8)  # by whether a cell is seen


class Sight(NamedTuple):
    """What the animats see, and whom a picture follows."""

    view_radius: int | None = None
    camera: int | None = None


def draw(rivers: Rivers, index: int, sight: Sight) -> UInt8Array:
    """An RGB picture of one world, which fills it."""
    rows, cols = _in_frame(rivers, index, sight)[0].shape
    side = PANEL // max(rows, cols) or 1
    surface, picture = canvas((cols * side, rows * side))
    _draw_world(surface, picture, rivers, index, sight, NO_TRAIL)
    return picture


def draw_annotated(rivers: Rivers, index: int, sight: Sight, activity: Activity) -> UInt8Array:
    """An RGB picture of one world, beside a landscape and an animat's trail."""
    title, landscape, trail, whose = activity
    trail = np.vstack([trail, _places(rivers.animats[index])[whose].astype(np.int16)])
    world, animats, top = rivers.worlds[index], rivers.animats[index], HEADER + MARGIN
    surface, picture = canvas(SIZE)
    fill(picture, PAPER)
    left, right = (
        (surface.subsurface((x, top, PANEL, PANEL)), picture[top : top + PANEL, x : x + PANEL])
        for x in (MARGIN, PANEL + 3 * MARGIN)
    )
    _draw_world(*left, rivers, index, sight, trail)
    side = _fill_squares(right[1], _shades(landscape))
    _draw_animats(right[0], world, animats, trail, np.zeros(2, int), side)
    status = f"river width {world['width']}     step {world['steps']}"
    if world["failure"]:
        status += "     " + Failure(world["failure"]).name.lower().replace("_", " ")
    elif animats["arrived"].any() and not animats["playing"].any():
        status += "     solved"
    surface.blit(label(status), (MARGIN, 12))
    surface.blit(label(f"{title}, by rank (light is high)"), (PANEL + 3 * MARGIN, 12))
    return picture


def _in_frame(rivers: Rivers, index: int, sight: Sight) -> tuple[UInt8Array, Int64Array]:
    """The cells that a picture shows, and the (row, col) of its first."""
    grid = rivers.grids[index]
    if sight.camera is None:
        return grid, np.zeros(2, int)
    animat, radius = rivers.animats[index, sight.camera], sight.view_radius or CAMERA_RADIUS
    row, col, across = int(animat["row"]), int(animat["col"]), 2 * radius + 1
    padded = np.pad(grid, radius, constant_values=_OFF_THE_GRID)
    return padded[row : row + across, col : col + across], np.array([row, col]) - radius


def _draw_world(
    surface: pygame.Surface,
    picture: UInt8Array,
    rivers: Rivers,
    index: int,
    sight: Sight,
    trail: Int16Array,
) -> None:
    (cells, first), animats = _in_frame(rivers, index, sight), rivers.animats[index]
    seen = np.full(cells.shape, not sight.view_radius or sight.camera is not None, np.uint8)
    if radius := sight.view_radius:
        for row, col in (_places(animats[animats["playing"]]) - first).tolist():
            seen[
                max(row - radius, 0) : row + radius + 1, max(col - radius, 0) : col + radius + 1
            ] = 1
    side = PANEL // max(cells.shape) or 1
    cells = (seen * np.uint8(len(_GROUNDS)) + cells)[: len(picture), : picture.shape[1]]
    rows, cols = side * len(cells), side * cells.shape[1]
    lines = cells.astype(np.intp)[:, None] * side + np.arange(side)[:, None]
    if picture.shape[:2] == (rows, cols) and picture.flags.c_contiguous:
        _tile_lines(side).take(lines, axis=0, out=picture.reshape(*lines.shape, -1), mode="clip")
    else:
        picture[:rows, :cols] = _tile_lines(side).take(lines, axis=0).reshape(rows, cols, 3)
    _draw_animats(surface, rivers.worlds[index], animats, trail, first, side)


def _places(animats: RecordArray) -> Int64Array:
    return np.column_stack([animats["row"], animats["col"]]).astype(np.int64)


def _draw_animats(
    surface: pygame.Surface,
    world: np.void,
    animats: RecordArray,
    trail: Int16Array,
    first: Int64Array,
    side: int,
) -> None:
    places = _places(animats) - first
    if len(trail) > 1:
        path = ((trail - first)[:, ::-1] + 0.5) * side
        pygame.draw.lines(surface, INK, False, path.tolist(), 2)
    for i, (row, col) in enumerate(places.tolist()):
        failed, carrying = animats["failed"][i], bool(animats["carrying"][i])
        if not failed or world["failure"] != Failure.NONE:
            colour = LOST if failed else agent_colour(i + 1)  # the first colour is too like water's
            surface.blit(_animat_sprite(colour, carrying, side), (col * side, row * side))


def _fill_squares(picture: UInt8Array, colours: Array) -> int:
    """From a picture's top left, lay squares of (rows, cols, 3) colours. Give their side."""
    side = PANEL // max(colours.shape[:2]) or 1
    rows = colours.astype(np.uint8).repeat(side, axis=1)[: len(picture), : picture.shape[1]]
    for line in range(side):
        picture[line : len(rows) * side : side, : rows.shape[1]] = rows
    return side


def _shades(landscape: FloatArray) -> Float64Array:
    """Colour by rank: only order matters to a climber, and activity spans many powers of ten."""
    levels, rank = np.unique(landscape, return_inverse=True)
    height = rank.reshape(landscape.shape) * (len(LOW_TO_HIGH) - 1) / max(len(levels) - 1, 1)
    stops = np.arange(len(LOW_TO_HIGH))
    return np.stack([np.interp(height, stops, channel) for channel in LOW_TO_HIGH.T], axis=-1)


@lru_cache(maxsize=16)
def _tile_lines(side: int) -> UInt8Array:
    """Each line of pixels of each kind of square: the unseen ones, and then the seen."""
    tiles = []
    for grounds in _LIT_GROUNDS:
        for cell, ground in enumerate(grounds):
            surface, pixels = canvas((side, side))
            fill(pixels, ground)
            _draw_thing(surface, cell, side)
            tiles.append(pixels.reshape(side, -1))
    return np.concatenate(tiles)


def _draw_thing(panel: pygame.Surface, cell: int, side: int) -> None:
    centre = np.full(2, side / 2)
    if cell == Cell.STONE:
        pygame.draw.circle(panel, (90, 90, 90), centre.tolist(), side * 0.36)
        pygame.draw.circle(panel, STONE, centre.tolist(), side * 0.28)
    elif cell == Cell.TRAP:
        for arm in np.array([(1, 1), (1, -1)]) * side * 0.3:
            ends = (centre - arm).tolist(), (centre + arm).tolist()
            pygame.draw.line(panel, TRAP, *ends, max(round(side / 5), 1))
    elif cell == Cell.RESOURCE:
        diamond = centre + np.array([(0, -1), (1, 0), (0, 1), (-1, 0)]) * side * 0.5
        pygame.draw.polygon(panel, RESOURCE, diamond.tolist())


@lru_cache(maxsize=256)
def _animat_sprite(colour: Colour, carrying: bool, side: int) -> pygame.Surface:
    """A square creature with two eyes, so that it is no stone; and any stone that it holds."""
    sprite, rim = pygame.Surface((side, side), pygame.SRCALPHA), side // 16
    body = sprite.get_rect()
    pygame.draw.rect(sprite, PAPER, body, border_radius=side // 4)
    pygame.draw.rect(sprite, colour, body.inflate(-2 * rim, -2 * rim), border_radius=side // 5)
    for x in (0.32, 0.68):
        pygame.draw.circle(
            sprite, INK if colour == LOST else PAPER, (x * side, 0.3 * side), side / 9
        )
    if carrying:
        pygame.draw.circle(sprite, PAPER, (side / 2, 0.68 * side), side * 0.26)
        pygame.draw.circle(sprite, STONE, (side / 2, 0.68 * side), side * 0.2)
    return sprite
