"""Draw a driving world: following its cars, or the whole track."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pygame

from envs.canvas import INK, PAPER, Colour, agent_colour, canvas, fill, label
from envs.driving.state import HALF_LENGTH_M, SENSOR_RANGE_M, TICK_S
from envs.driving.track.build import Track
from envs.driving.track.placing import corners
from envs.driving.track.surface import paved
from jitcore.arrays import (
    BoolArray,
    Float32Array,
    Float64Array,
    Int32Array,
    Int64Array,
    RecordArray,
    UInt8Array,
)

SIZE, OVERVIEW_SIZE, MAP_SIZE = (640, 480), (1280, 960), (160, 120)
CLEAR_SIZE = 290, 400  # the middle of the picture, which neither the map nor the status covers
PIXELS_PER_M, AHEAD_M, DASH_EVERY_M = 4.5, 30.0, 10.0
SMALLEST_CAR_PIXELS = 9  # in length; a smaller one is drawn as a dot
GRASS, TARMAC, KERB, PAINT = (74, 112, 68), (72, 76, 84), (226, 226, 218), (150, 152, 156)
LOWLAND, HIGHLAND = np.array([44, 52, 72]), np.array([158, 142, 120])
OBSTACLE, TRAFFIC, ENDED = (240, 140, 40), (250, 220, 70), (230, 70, 70)
GATE, PASSED_GATE, CLEAR, SEEING = (235, 90, 110), (110, 210, 130), (150, 220, 255), (255, 120, 90)


class View(NamedTuple):
    """A surface, and the part of the plane that it shows."""

    surface: pygame.Surface
    centre: Float64Array  # m
    scale: float  # pixels a metre

    def at(self, points: Float64Array) -> Float64Array:
        """Turn metres into pixels, with y upwards."""
        middle = np.array(self.surface.get_size()) / 2
        return np.asarray((points - self.centre) * (self.scale, -self.scale) + middle)

    def visible(self, shapes: Float64Array) -> Int64Array:
        """Which of some (shapes, points, 2) pixel outlines reach the picture."""
        reach = (shapes.max(axis=1) >= 0) & (shapes.min(axis=1) <= self.surface.get_size())
        return np.flatnonzero(reach.all(axis=1))


class Scene(NamedTuple):
    """One world, as it is now."""

    track: Track
    bodies: RecordArray  # its cars, then the traffic
    active: BoolArray  # (cars,)
    checkpoints: Int32Array  # (cars,) passed so far
    collisions: Int32Array  # (cars,)
    observations: Float32Array  # (cars, values)
    wedges: Sequence[tuple[float, float]]
    steps: int


def draw(scene: Scene, camera: int | None, annotated: bool) -> UInt8Array:
    """An RGB picture that follows one car, or else all that still drive."""
    team = scene.bodies[: len(scene.active)]
    surface, picture = canvas(SIZE)
    followed = team[scene.active] if scene.active.any() else team
    view = _frame(followed if camera is None else team[[camera]], surface)
    _draw_world(view, picture, scene)
    if 2 * HALF_LENGTH_M * view.scale < SMALLEST_CAR_PIXELS:
        _draw_dots(view, team, np.flatnonzero(scene.active), radius=4)
    if annotated:
        _draw_map(surface, scene.track, team)
        status = (
            f"{scene.steps * TICK_S:.1f} s     checkpoints {scene.checkpoints.mean():.1f}"
            f" / {scene.track.arrays.starts['gates'].mean():.3g}"
            f"     collisions {scene.collisions.sum()}"
        )
        _draw_status(surface, picture, status)
    return picture


def draw_overview(scene: Scene) -> UInt8Array:
    """An RGB picture of the whole track."""
    track, (surface, picture) = scene.track, canvas(OVERVIEW_SIZE)
    _draw_world(_fit(track, surface), picture, scene)
    low, high = track.arrays.stations["z"].min(), track.arrays.stations["z"].max()
    heights = f"heights from {low:z.0f} m (dark) to {high:z.0f} m (light)"
    status = f"{track.lines[0].length_m:,.0f} m, {heights if low < high else 'flat'}"
    _draw_status(surface, picture, status)
    return picture


def _draw_world(view: View, picture: UInt8Array, scene: Scene) -> None:
    track, active = scene.track, scene.active
    team, traffic = scene.bodies[: len(active)], scene.bodies[len(active) :]
    fill(picture, GRASS)
    _draw_road(view, track)
    _draw_gates(view, track, scene.checkpoints)
    _draw_boxes(view, track.obstacles, [OBSTACLE] * len(track.obstacles))
    for car in np.flatnonzero(active):
        _draw_wedges(view, team[car], scene.wedges, scene.observations[car])
    _draw_boxes(view, traffic[traffic["present"]], [TRAFFIC] * len(traffic))
    present = np.flatnonzero(team["present"]).tolist()
    _draw_boxes(view, team[present], [agent_colour(i) if active[i] else ENDED for i in present])


def _draw_status(surface: pygame.Surface, picture: UInt8Array, text: str) -> None:
    fill(picture[:26], PAPER)
    surface.blit(label(text), (8, 6))


def _draw_dots(view: View, team: RecordArray, cars: Iterable[int], radius: int) -> None:
    points = view.at(np.column_stack([team["x"], team["y"]])).tolist()
    for car in cars:
        pygame.draw.aacircle(view.surface, PAPER, points[car], radius + 1)
        pygame.draw.aacircle(view.surface, agent_colour(car), points[car], radius)


def _frame(cars: RecordArray, surface: pygame.Surface) -> View:
    """Show all of some cars and a little of the road ahead, drawing back as they spread out."""
    places = np.column_stack([cars["x"], cars["y"]])
    points = np.vstack([places, places + AHEAD_M * np.column_stack([cars["cos"], cars["sin"]])])
    low, high = points.min(axis=0), points.max(axis=0)
    scale = min(PIXELS_PER_M, *(np.array(CLEAR_SIZE) / (high - low + 1)))
    return View(surface, (low + high) / 2, scale)


def _fit(track: Track, surface: pygame.Surface) -> View:
    points = np.concatenate(track.rings)
    low, high = points.min(axis=0), points.max(axis=0)
    return View(surface, (low + high) / 2, 0.9 * float(min(surface.get_size() / (high - low))))


def _draw_road(view: View, track: Track) -> None:
    surface, stations = view.surface, track.arrays.stations
    heights = stations["z"]
    for line in track.lines:
        left, right, middle = view.at(line.edges(paved(line, track.apron_m)))
        strips = np.stack([left[:-1], left[1:], right[1:], right[:-1]], axis=1)
        shade = (np.r_[line.stations["z"], line.stations["z"][-1]] - heights.min())[:, None]
        colours = LOWLAND + (HIGHLAND - LOWLAND) * shade / max(np.ptp(heights), 10.0)
        shown = view.visible(strips).tolist()
        for i in shown:
            colour = colours[i].astype(int).tolist() if np.ptp(heights) else TARMAC
            pygame.draw.polygon(surface, colour, strips[i].tolist())
        every = max(round(DASH_EVERY_M / line.spacing_m), 1)
        for i in shown:
            if not i % every:
                dash = min(0.4 * every, 1) * (middle[i + 1] - middle[i])
                pygame.draw.aaline(surface, PAINT, middle[i], middle[i] + dash)
    thickness = 3 if view.scale * stations["half_width"].min() > 8 else 1
    for ring in track.rings:
        points = view.at(ring)
        for i in view.visible(np.stack([points[:-1], points[1:]], axis=1)):
            pygame.draw.line(surface, KERB, points[i], points[i + 1], thickness)


def _draw_gates(view: View, track: Track, passed: Int32Array) -> None:
    gates, starts = track.arrays.gates, track.arrays.starts
    numbers, is_passed = np.zeros(len(gates), int), np.zeros(len(gates), bool)
    for first, count, done in zip(starts["first_gate"], starts["gates"], passed, strict=True):
        numbers[first : first + count] = np.arange(1, count + 1)
        is_passed[first : first + done] = True
    reach = np.column_stack([gates["left"], -gates["right"]])
    x, y, cos, sin = (gates[key][:, None] for key in ("x", "y", "cos", "sin"))
    ends = view.at(np.stack([x - reach * sin, y + reach * cos], axis=-1))
    in_this_lap = _gates_in_this_lap(track, passed)
    for i in np.intersect1d(view.visible(ends), in_this_lap).tolist():
        left, right = ends[i]
        pygame.draw.line(view.surface, PASSED_GATE if is_passed[i] else GATE, left, right, 2)
        first_of_number = int(np.argmax(numbers == numbers[i]))  # routes that merge share a label
        if i == first_of_number or np.abs(ends[i] - ends[first_of_number]).max() > 20:
            text = label(str(numbers[i]))
            beside = left + 13 * (left - right) / np.hypot(*(left - right))
            view.surface.blit(text, text.get_rect(center=beside))


def _gates_in_this_lap(track: Track, passed: Int32Array) -> Int64Array:
    """On a loop, a lap's worth of gates from a little behind the last car; else all."""
    starts, shown = track.arrays.starts, []
    for route in np.unique(starts["route"]).tolist():
        own = starts["route"] == route
        first, count = starts["first_gate"][own].min(), starts["gates"][own].max()
        lap = count // track.spec.laps if track.lines[route].is_loop else count
        begin = first + np.clip(passed[own].min() - lap // 3, 0, count - lap)
        shown.append(np.arange(begin, begin + lap))
    return np.concatenate(shown)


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


def _draw_map(surface: pygame.Surface, track: Track, team: RecordArray) -> None:
    view = _fit(track, pygame.Surface(MAP_SIZE))
    view.surface.fill(PAPER)
    for line in track.lines:
        points = np.column_stack([line.stations["x"], line.stations["y"]])
        pygame.draw.lines(view.surface, PAINT, False, view.at(points).tolist(), 3)
    _draw_dots(view, team, range(len(team)), radius=3)
    pygame.draw.rect(view.surface, INK, view.surface.get_rect(), 1)
    surface.blit(view.surface, (SIZE[0] - MAP_SIZE[0] - 8, SIZE[1] - MAP_SIZE[1] - 8))
