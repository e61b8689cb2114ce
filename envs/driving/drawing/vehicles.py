"""Draw cars, traffic and obstacles, and what the cars sense."""

from collections.abc import Iterable, Sequence

import numpy as np
import pygame

from envs.canvas import PAPER, Colour, agent_colour
from envs.driving.drawing.scene import Scene, View
from envs.driving.dynamics.broadcasts import VALUES
from envs.driving.state import CAR_RADIUS_M, SENSOR_RANGE_M
from envs.driving.track.placing import corners
from jitcore.arrays import Float32Array, RecordArray

OBSTACLE, TRAFFIC, ENDED = (240, 140, 40), (250, 220, 70), (230, 70, 70)
CLEAR, SEEING, THREAT = (150, 220, 255), (255, 120, 90), np.array([255, 70, 50])
FAINT = np.array([130, 110, 100])  # a threat's line, as its danger fades
LEAST_DANGER = 0.2  # that gets a line
_STAR = np.exp(2j * np.pi * np.arange(16) / 16) * np.tile([1, 0.55], 8)


def draw_vehicles(view: View, scene: Scene, with_wedges: Iterable[int]) -> None:
    """Everything that stands on the road, over what the cars sense."""
    track, active = scene.track, scene.active
    team, traffic = scene.bodies[: len(active)], scene.bodies[len(active) :]
    _draw_boxes(view, track.obstacles, [OBSTACLE] * len(track.obstacles))
    for car in with_wedges:
        _draw_wedges(view, team[car], scene.wedges, scene.observations[car])
    if scene.threats:
        _draw_threats(view, scene)
    _draw_crashes(view, team[~active & team["present"] & (scene.collisions > 0)])
    _draw_boxes(view, traffic[traffic["present"]], [TRAFFIC] * len(traffic))
    present = np.flatnonzero(team["present"]).tolist()
    _draw_boxes(view, team[present], [agent_colour(i) if active[i] else ENDED for i in present])


def draw_dots(view: View, team: RecordArray, cars: Iterable[int], radius: int) -> None:
    """Cars too far off to show their shape."""
    points = view.at(np.column_stack([team["x"], team["y"]])).tolist()
    for car in cars:
        pygame.draw.aacircle(view.surface, PAPER, points[car], radius + 1)
        pygame.draw.aacircle(view.surface, agent_colour(car), points[car], radius)


def _draw_boxes(view: View, bodies: RecordArray, colours: Sequence[Colour]) -> None:
    shapes = view.at(corners(bodies))
    for i in view.visible(shapes).tolist():
        pygame.draw.polygon(view.surface, colours[i], shapes[i].tolist())
        pygame.draw.aalines(view.surface, PAPER, True, shapes[i].tolist())


def _draw_wedges(
    view: View, car: np.void, wedges: Sequence[tuple[float, float]], readings: Float32Array
) -> None:
    centres, widths = np.radians(wedges).T[:, :, None]
    angles = np.arctan2(car["sin"], car["cos"]) + centres + widths * np.linspace(-0.5, 0.5, 7)
    reach = SENSOR_RANGE_M * (1 - readings[: len(wedges), None])
    arcs = np.stack([reach * np.cos(angles), reach * np.sin(angles)], axis=-1)
    shapes = view.at(np.pad(arcs, ((0, 0), (1, 0), (0, 0))) + np.array([car["x"], car["y"]]))
    if not view.visible(shapes).size:
        return
    low, high = np.floor(shapes.min(axis=(0, 1))), shapes.max(axis=(0, 1))
    glass = pygame.Surface((high - low + 2).tolist(), pygame.SRCALPHA)
    for shape, reading in zip((shapes - low).tolist(), readings, strict=False):
        colour = SEEING if reading > 0 else CLEAR
        pygame.draw.polygon(glass, (*colour, 40), shape)
        pygame.draw.lines(glass, (*colour, 100), True, shape)
    view.surface.blit(glass, low)


def _draw_threats(view: View, scene: Scene) -> None:
    """A line to each vehicle that a car senses as a threat: the one that lies in that direction."""
    places = scene.bodies["x"] + 1j * scene.bodies["y"]
    headings = scene.bodies["cos"] + 1j * scene.bodies["sin"]
    for car in np.flatnonzero(scene.active).tolist():
        others = np.flatnonzero(scene.bodies["present"] & (places != places[car]))
        sensed = scene.observations[car, -VALUES * scene.threats :].reshape(-1, VALUES)
        for danger, ahead, left, _, _ in sensed[sensed[:, 0] > LEAST_DANGER].tolist():
            towards = complex(ahead, left) * headings[car]
            other = others[np.abs(np.angle((places[others] - places[car]) / towards)).argmin()]
            begin, end = view.at(places[[car, other]].view(float).reshape(2, 2))
            colour = (FAINT + (THREAT - FAINT) * danger).astype(int).tolist()
            pygame.draw.aaline(view.surface, colour, begin, end, 1 + round(2 * danger))


def _draw_crashes(view: View, wrecks: RecordArray) -> None:
    radius = max(1.6 * CAR_RADIUS_M * view.scale, 9)
    for centre in view.at(np.column_stack([wrecks["x"], wrecks["y"]])):
        star = centre + radius * np.column_stack([_STAR.real, _STAR.imag])
        pygame.draw.polygon(view.surface, (255, 235, 170), star.tolist())
