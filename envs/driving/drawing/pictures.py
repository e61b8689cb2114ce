"""Whole pictures: where the camera looks, and what goes beside the world."""

import numpy as np
import pygame

from envs.canvas import INK, PAPER, canvas, fill, label
from envs.driving.drawing.road import PAINT, draw_exits, draw_gates, draw_road
from envs.driving.drawing.scene import Scene, View
from envs.driving.drawing.vehicles import draw_dots, draw_vehicles
from envs.driving.state import HALF_LENGTH_M, TICK_S
from envs.driving.track.build import Track
from jitcore.arrays import RecordArray, UInt8Array

SIZE, OVERVIEW_SIZE, MAP_SIZE = (640, 480), (1280, 960), (160, 120)
CLEAR_SIZE = 290, 400  # the middle of the picture, which neither the map nor the status covers
PIXELS_PER_M, AHEAD_M = 4.5, 30.0
STILL_SCALE = 2.0  # pixels a metre; a junction that fits at this gets a camera that stands still
SMALLEST_CAR_PIXELS = 9  # in length; a smaller one is drawn as a dot
GRASS = 74, 112, 68


def draw(scene: Scene, camera: int | None, annotated: bool) -> UInt8Array:
    """An RGB picture that follows one car, or else all that still drive."""
    team = scene.bodies[: len(scene.active)]
    surface, picture = canvas(SIZE)
    followed = team[scene.active] if scene.active.any() else team
    still = _still_view(scene, surface) if camera is None and scene.has_own_exits else None
    view = still or _frame(followed if camera is None else team[[camera]], surface)
    _draw_world(view, picture, scene, camera)
    if 2 * HALF_LENGTH_M * view.scale < SMALLEST_CAR_PIXELS:
        draw_dots(view, team, np.flatnonzero(scene.active), radius=4)
    if annotated:
        if not still:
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
    _draw_world(_fit(track, surface), picture, scene, camera=None)
    low, high = track.arrays.stations["z"].min(), track.arrays.stations["z"].max()
    heights = f"heights from {low:z.0f} m (dark) to {high:z.0f} m (light)"
    status = f"{track.lines[0].length_m:,.0f} m, {heights if low < high else 'flat'}"
    _draw_status(surface, picture, status)
    return picture


def _draw_world(view: View, picture: UInt8Array, scene: Scene, camera: int | None) -> None:
    """Where routes cross, every car's gates and wedges at once would hide the cars."""
    fill(picture, GRASS)
    has_own_exits, driving = scene.has_own_exits, np.flatnonzero(scene.active)
    draw_road(view, scene.track, has_dashes=not has_own_exits)
    if has_own_exits:
        draw_exits(view, scene, camera)
    else:
        draw_gates(view, scene.track, scene.checkpoints)
    draw_vehicles(view, scene, driving[driving == camera] if has_own_exits else driving)


def _still_view(scene: Scene, surface: pygame.Surface) -> View | None:
    """One that holds every start and finish, if that shows the cars well enough."""
    starts, gates = scene.track.arrays.starts, scene.track.arrays.gates
    points = np.column_stack([np.r_[starts[axis], gates[axis]] for axis in "xy"])
    low, high = points.min(axis=0) - 8, points.max(axis=0) + 8
    scale = min(PIXELS_PER_M, *((np.array(SIZE) - (0, 52)) / (high - low)))
    return View(surface, (low + high) / 2, scale) if scale >= STILL_SCALE else None


def _draw_status(surface: pygame.Surface, picture: UInt8Array, text: str) -> None:
    fill(picture[:26], PAPER)
    surface.blit(label(text), (8, 6))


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


def _draw_map(surface: pygame.Surface, track: Track, team: RecordArray) -> None:
    view = _fit(track, pygame.Surface(MAP_SIZE))
    view.surface.fill(PAPER)
    for line in track.lines:
        points = np.column_stack([line.stations["x"], line.stations["y"]])
        pygame.draw.lines(view.surface, PAINT, False, view.at(points).tolist(), 3)
    draw_dots(view, team, range(len(team)), radius=3)
    pygame.draw.rect(view.surface, INK, view.surface.get_rect(), 1)
    surface.blit(view.surface, (SIZE[0] - MAP_SIZE[0] - 8, SIZE[1] - MAP_SIZE[1] - 8))
