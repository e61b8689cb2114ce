"""Draw a river world, with its activity landscape beside it."""

from functools import lru_cache

import numpy as np
import pygame

from envs.canvas import PAPER, canvas, fill, label
from jitcore.arrays import Array, Float64Array, FloatArray, Int16Array, UInt8Array
from riverworld.state import Cell, Failure, Rivers

PANEL, MARGIN, HEADER = 400, 8, 32
SIZE = (2 * PANEL + 4 * MARGIN, PANEL + HEADER + 2 * MARGIN)
GROUND = np.array([(120, 170, 96), (66, 130, 210)])  # grass and water
STONE, TRAP = (206, 206, 200), (150, 30, 36)
RESOURCE, ANIMAT, LOST = (255, 214, 50), (250, 250, 250), (20, 20, 20)
LOW_TO_HIGH = np.array([(40, 20, 80), (50, 100, 140), (40, 170, 130), (250, 230, 60)])


def draw(
    rivers: Rivers, index: int, title: str, landscape: FloatArray, trail: Int16Array
) -> UInt8Array:
    """An RGB picture of one world, beside a landscape and the animat's trail."""
    world, grid, animats = rivers.worlds[index], rivers.grids[index], rivers.animats[index]
    surface, picture = canvas(SIZE)
    fill(picture, PAPER)
    side = PANEL // max(grid.shape) or 1
    left = _panel(surface, picture, MARGIN, GROUND[(grid == Cell.WATER).astype(int)], side)
    right = _panel(surface, picture, PANEL + 3 * MARGIN, _shades(landscape), side)
    for cell in (Cell.STONE, Cell.TRAP, Cell.RESOURCE):
        sprite, corners = _sprite(cell, side), np.argwhere(grid == cell)[:, ::-1] * side
        left.fblits([(sprite, corner) for corner in corners.tolist()])
    path = (np.vstack([trail[:, ::-1], [animats[0]["col"], animats[0]["row"]]]) + 0.5) * side
    for panel in (left, right):
        if len(trail):
            pygame.draw.lines(panel, ANIMAT, False, path.tolist(), 2)
        for animat in animats[~animats["failed"] | (world["failure"] != Failure.NONE)]:
            centre = ((animat["col"] + 0.5) * side, (animat["row"] + 0.5) * side)
            pygame.draw.circle(panel, PAPER, centre, side * 0.48)
            pygame.draw.circle(panel, LOST if animat["failed"] else ANIMAT, centre, side * 0.38)
            if animat["carrying"]:
                pygame.draw.circle(panel, (110, 110, 110), centre, side * 0.22)
    status = f"river width {world['width']}     step {world['steps']}"
    if world["failure"]:
        status += "     " + Failure(world["failure"]).name.lower().replace("_", " ")
    elif animats["arrived"].any():
        status += "     solved"
    surface.blit(label(status), (MARGIN, 12))
    surface.blit(label(f"{title}, by rank (light is high)"), (PANEL + 3 * MARGIN, 12))
    return picture


def _panel(
    surface: pygame.Surface, picture: UInt8Array, x: int, colours: Array, side: int
) -> pygame.Surface:
    """Fill a panel with squares of (rows, cols, 3) colours."""
    rows = colours.astype(np.uint8).repeat(side, axis=1)[:PANEL, :PANEL]
    top, tall, wide = HEADER + MARGIN, len(rows) * side, rows.shape[1]
    for line in range(side):
        picture[top + line : top + tall : side, x : x + wide] = rows
    return surface.subsurface((x, top, wide, tall))


def _shades(landscape: FloatArray) -> Float64Array:
    """Colour by rank: only order matters to a climber, and activity spans many powers of ten."""
    levels, rank = np.unique(landscape, return_inverse=True)
    height = rank.reshape(landscape.shape) * (len(LOW_TO_HIGH) - 1) / max(len(levels) - 1, 1)
    stops = np.arange(len(LOW_TO_HIGH))
    return np.stack([np.interp(height, stops, channel) for channel in LOW_TO_HIGH.T], axis=-1)


@lru_cache(maxsize=16)
def _sprite(cell: Cell, side: int) -> pygame.Surface:
    panel, centre = pygame.Surface((side + 1, side + 1), pygame.SRCALPHA), np.full(2, side / 2)
    if cell == Cell.STONE:
        pygame.draw.circle(panel, (90, 90, 90), centre.tolist(), side * 0.36)
        pygame.draw.circle(panel, STONE, centre.tolist(), side * 0.28)
    elif cell == Cell.TRAP:
        for arm in np.array([(1, 1), (1, -1)]) * side * 0.3:
            ends = (centre - arm).tolist(), (centre + arm).tolist()
            pygame.draw.line(panel, TRAP, *ends, max(round(side / 5), 1))
    else:
        diamond = centre + np.array([(0, -1), (1, 0), (0, 1), (-1, 0)]) * side * 0.5
        pygame.draw.polygon(panel, RESOURCE, diamond.tolist())
    return panel
