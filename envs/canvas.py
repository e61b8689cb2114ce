"""What both tasks' drawings share: text, and a surface that is also an array."""

from functools import lru_cache

import numpy as np
import pygame

from jitcore.arrays import UInt8Array

Colour = tuple[int, int, int]
INK, PAPER = (240, 240, 235), (28, 32, 38)
# Far from each other, and from the colours of grass, water, obstacles, traffic and stones.
_AGENT_COLOURS = (
    (70, 200, 255),
    (255, 110, 200),
    (170, 130, 255),
    (60, 240, 190),
    (255, 255, 255),
    (200, 255, 90),
    (255, 190, 170),
    (150, 40, 190),
)


def agent_colour(agent: int) -> Colour:
    """An agent's own colour. After eight, they come round again a little darker."""
    turn, place = divmod(agent, len(_AGENT_COLOURS))
    red, green, blue = (round(x * (1 - 0.12 * (turn % 4))) for x in _AGENT_COLOURS[place])
    return red, green, blue


@lru_cache(maxsize=512)
def label(text: str, size: int = 20, colour: Colour = INK) -> pygame.Surface:
    """A line of text."""
    pygame.font.init()
    return pygame.font.Font(None, size).render(text, True, colour)


def canvas(size: tuple[int, int]) -> tuple[pygame.Surface, UInt8Array]:
    """A surface to draw on, and the (height, width, 3) uint8 array that holds its pixels."""
    picture = np.empty((size[1], size[0], 3), np.uint8)
    return pygame.image.frombuffer(picture.data, size, "RGB"), picture


def fill(pixels: UInt8Array, colour: Colour) -> None:
    """Several times quicker than pygame's own fill at 24 bits."""
    pixels[0] = colour
    pixels[1:] = pixels[0]
