"""A network beside a video, with its nodes' live values."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pygame

from jitcore.arrays import UInt8Array
from trainers.viz.layout import Layout

BACKGROUND, TEXT, IDLE = (28, 32, 38), (225, 225, 220), (95, 100, 110)
POSITIVE, NEGATIVE = (255, 170, 60), (80, 170, 255)
TOP, LINE_HEIGHT, LONGEST_NAME = 30, 13, 20


class NetworkPanel:
    """Inputs are on the left and outputs on the right; orange is positive and blue negative."""

    def __init__(self, layout: Layout, size: tuple[int, int], title: str) -> None:
        fits = layout.room[1] * 4 * (size[1] - TOP) >= LINE_HEIGHT
        labels = {key: name[:LONGEST_NAME] for key, name in layout.labels.items() if fits}
        left, right = (
            24
            + max(
                (_text(x).get_width() for key, x in labels.items() if (key < 0) == side), default=0
            )
            for side in (True, False)
        )
        corner, extent = (
            np.array([left, TOP]),
            np.array([size[0] - left - right, size[1] - TOP - 8]),
        )
        self._places = {key: (corner + extent * x).tolist() for key, x in layout.places.items()}
        self._radius = int(np.clip((extent * layout.room).min() - 2, 1, 11))
        self._wiring = surface = pygame.Surface(size)
        surface.fill(BACKGROUND)
        strongest = max((abs(link.weight) for link in layout.links), default=0) or 1.0
        for link in layout.links:
            share = abs(link.weight) / strongest
            colour = _mix(
                BACKGROUND, POSITIVE if link.weight > 0 else NEGATIVE, 0.25 + 0.75 * share
            )
            for start, end in pairwise((corner + extent * link.path).tolist()):
                pygame.draw.aaline(surface, colour, start, end, 1 + round(1.4 * share))
        _write(surface, title, midtop=(size[0] / 2, 8))
        for key, name in labels.items():
            x, y = self._places[key]
            _write(
                surface,
                name,
                **({"midright": (x - 16, y)} if key < 0 else {"midleft": (x + 16, y)}),
            )

    def picture(self, values: Mapping[int, float] | None = None) -> UInt8Array:
        """An RGB picture, with each node coloured by its value if `values` has one."""
        surface = self._wiring.copy()
        for key, place in self._places.items():
            value = float(np.nan_to_num((values or {}).get(key, 0.0)))
            colour = _mix(IDLE, POSITIVE if value > 0 else NEGATIVE, min(abs(value), 1.0))
            pygame.draw.aacircle(surface, TEXT, place, self._radius + 1)
            pygame.draw.aacircle(surface, colour, place, self._radius)
        return np.asarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))


def _mix(start: tuple[int, int, int], end: tuple[int, int, int], share: float) -> pygame.Color:
    return pygame.Color(start).lerp(end, share)


@lru_cache(maxsize=256)
def _text(text: str) -> pygame.Surface:
    pygame.font.init()
    return pygame.font.Font(None, 19).render(text, True, TEXT)


def _write(surface: pygame.Surface, text: str, **anchor: tuple[float, float]) -> None:
    surface.blit(_text(text), _text(text).get_rect(**anchor))
