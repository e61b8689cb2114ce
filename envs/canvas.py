"""What both tasks' drawings share: text, and handing a picture over as an array."""

from functools import lru_cache

import numpy as np
import pygame

from riverworld.compiled import Array

Colour = tuple[int, int, int]
INK, PAPER = (240, 240, 235), (28, 32, 38)


@lru_cache(maxsize=512)
def label(text: str, size: int = 20, colour: Colour = INK) -> pygame.Surface:
    pygame.font.init()
    return pygame.font.Font(None, size).render(text, True, colour)


def pixels(surface: pygame.Surface) -> Array:
    """Copy a surface to a (height, width, 3) uint8 array."""
    flat = np.frombuffer(bytearray(pygame.image.tobytes(surface, "RGB")), np.uint8)
    return flat.reshape(surface.get_height(), surface.get_width(), 3)
