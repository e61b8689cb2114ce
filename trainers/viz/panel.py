"""Draw a network, with its nodes' live values if there are any."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pygame

from hyperneat import Network
from jitcore.arrays import UInt8Array

BACKGROUND, TEXT, IDLE = (28, 32, 38), (225, 225, 220), (95, 100, 110)
POSITIVE, NEGATIVE = (255, 170, 60), (80, 170, 255)
MOST_LABELS = 40  # in one column


class NetworkDrawing:
    """Inputs are on the left and outputs on the right; orange is positive and blue negative."""

    def __init__(self, network: Network, size: tuple[int, int], title: str) -> None:
        self._places, crowd = _lay_out(network, size)
        self._radius = int(np.clip(size[1] / crowd / 3, 1, 11))
        self._wiring = surface = pygame.Surface(size)
        surface.fill(BACKGROUND)
        links = [(abs(w), w, s, node.key) for node in network.nodes for s, w in node.links]
        strongest = max(links, default=[1.0])[0] or 1.0
        for strength, weight, source, target in sorted(links):
            share = strength / strongest
            colour = _mix(BACKGROUND, POSITIVE if weight > 0 else NEGATIVE, 0.25 + 0.75 * share)
            start, end = self._places[source], self._places[target]
            if source == target:
                pygame.draw.circle(surface, colour, (end[0], end[1] - 14), 10, 2)
            else:
                pygame.draw.aaline(surface, colour, start, end, 1 + round(2 * share))
        _write(surface, title, midtop=(size[0] / 2, 8))
        names = {node.key: node.activation for node in network.nodes}
        varied = len(set(names.values())) > 1
        for key, (x, y) in self._places.items() if crowd <= MOST_LABELS else ():
            if key < 0:
                _write(surface, f"in {-1 - key}", midright=(x - 15, y))
            elif key < network.outputs:
                _write(surface, f"out {key}", midleft=(x + 15, y))
            if varied and key in names:
                _write(surface, names[key], midtop=(x, y + 12))

    def picture(self, values: Mapping[int, float] | None = None) -> UInt8Array:
        """An RGB picture, with each node coloured by its value if `values` has one."""
        surface = self._wiring.copy()
        for key, place in self._places.items():
            value = float(np.nan_to_num((values or {}).get(key, 0.0)))
            colour = _mix(IDLE, POSITIVE if value > 0 else NEGATIVE, min(abs(value), 1.0))
            pygame.draw.aacircle(surface, TEXT, place, self._radius + 1)
            pygame.draw.aacircle(surface, colour, place, self._radius)
        return np.asarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))


def _lay_out(network: Network, size: tuple[int, int]) -> tuple[dict[int, tuple[float, float]], int]:
    """Place nodes in columns by depth, and count the fullest column."""
    depths = {-1 - i: 0 for i in range(network.inputs)}
    for node in network.nodes:
        if node.key >= network.outputs:
            depths[node.key] = 1 + max((depths.get(key, 0) for key, _ in node.links), default=0)
    for node in network.nodes:  # a recurrent network may read a node that never runs
        depths |= {key: 1 for key, _ in node.links if key not in depths and key >= network.outputs}
    last = max(depths.values()) + 1
    columns = defaultdict(list)
    for key, depth in (depths | dict.fromkeys(range(network.outputs), last)).items():
        columns[depth].append(key)
    places = {}
    for depth, keys in columns.items():
        shift = 0.5 if depth in (0, last) else 0.3 + 0.4 * (depth % 2)  # keeps links off nodes
        for i, key in enumerate(keys):
            x = 56 + (size[0] - 120) * depth / last
            places[key] = (x, 30 + (size[1] - 44) * (i + shift) / len(keys))
    return places, max(map(len, columns.values()))


def _mix(start: tuple[int, int, int], end: tuple[int, int, int], share: float) -> pygame.Color:
    return pygame.Color(start).lerp(end, share)


@lru_cache(maxsize=256)
def _text(text: str) -> pygame.Surface:
    pygame.font.init()
    return pygame.font.Font(None, 19).render(text, True, TEXT)


def _write(surface: pygame.Surface, text: str, **anchor: tuple[float, float]) -> None:
    surface.blit(_text(text), _text(text).get_rect(**anchor))
