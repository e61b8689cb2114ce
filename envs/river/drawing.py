"""Draw a river world, with its activity landscape beside it."""

import numpy as np
import pygame

from envs.canvas import PAPER, label, pixels
from riverworld.compiled import Array
from riverworld.state import Cell, Failure, Rivers

PANEL, MARGIN, HEADER = 400, 8, 32
SIZE = (2 * PANEL + 4 * MARGIN, PANEL + HEADER + 2 * MARGIN)
GRASS, WATER, STONE, TRAP = (120, 170, 96), (66, 130, 210), (206, 206, 200), (150, 30, 36)
RESOURCE, ANIMAT, LOST = (255, 214, 50), (250, 250, 250), (20, 20, 20)
LOW_TO_HIGH = np.array([(40, 20, 80), (50, 100, 140), (40, 170, 130), (250, 230, 60)])


def draw(rivers: Rivers, index: int, landscape: Array) -> Array:
    world, grid, animats = rivers.worlds[index], rivers.grids[index], rivers.animats[index]
    surface = pygame.Surface(SIZE)
    surface.fill(PAPER)
    side = PANEL / max(grid.shape)
    extent = round(side * grid.shape[1]), round(side * grid.shape[0])
    left = surface.subsurface((MARGIN, HEADER + MARGIN), extent)
    right = surface.subsurface((PANEL + 3 * MARGIN, HEADER + MARGIN), extent)
    _fill(left, np.where((grid == Cell.WATER)[..., None], WATER, GRASS))
    _fill(right, _shades(landscape))
    for row, col in np.argwhere((grid != Cell.GRASS) & (grid != Cell.WATER)):
        _draw_object(left, Cell(grid[row, col]), (np.array([col, row]) + 0.5) * side, side)
    for panel in (left, right):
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
    surface.blit(label("activity landscape, by rank (light is high)"), (PANEL + 3 * MARGIN, 12))
    return pixels(surface)


def _fill(panel: pygame.Surface, colours: Array) -> None:
    squares = pygame.surfarray.make_surface(colours.swapaxes(0, 1).astype(np.uint8))
    panel.blit(pygame.transform.scale(squares, panel.get_size()), (0, 0))


def _shades(landscape: Array) -> Array:
    """Colour by rank: only order matters to a climber, and activity spans many powers of ten."""
    levels, rank = np.unique(landscape, return_inverse=True)
    height = rank.reshape(landscape.shape) * (len(LOW_TO_HIGH) - 1) / max(len(levels) - 1, 1)
    stops = np.arange(len(LOW_TO_HIGH))
    return np.stack([np.interp(height, stops, channel) for channel in LOW_TO_HIGH.T], axis=-1)


def _draw_object(panel: pygame.Surface, cell: Cell, centre: Array, side: float) -> None:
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
