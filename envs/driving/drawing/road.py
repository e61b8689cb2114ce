"""Draw the road, and the gates across it."""

import numpy as np
import pygame

from envs.canvas import PAPER, Colour, agent_colour, label
from envs.driving.drawing.scene import Scene, View
from envs.driving.track.build import Track
from envs.driving.track.gates import OVERHANG_M
from envs.driving.track.surface import as_xy, edges, paved
from jitcore.arrays import Float64Array, Int32Array, Int64Array, RecordArray

TARMAC, KERB, PAINT = (72, 76, 84), (226, 226, 218), (150, 152, 156)
LOWLAND, HIGHLAND = np.array([44, 52, 72]), np.array([158, 142, 120])
GATE, PASSED_GATE = (235, 90, 110), (110, 210, 130)
DASH_EVERY_M = 10.0


def draw_road(view: View, track: Track, has_dashes: bool) -> None:
    """The tarmac, shaded by its height, with its kerbs."""
    surface, stations = view.surface, track.arrays.stations
    lowest, rise = stations["z"].min(), np.ptp(stations["z"])
    routes, places = paved(track.roads, track.apron_m)
    all_edges = view.at(as_xy(np.array(edges(places))))
    for route, line in enumerate(track.lines):
        left, right, middle = all_edges[:, routes == route]
        strips = np.stack([left[:-1], left[1:], right[1:], right[:-1]], axis=1)
        shown = view.visible(strips)
        shades = line.stations["z"].take(shown, mode="clip")[:, None] - lowest
        colours = (LOWLAND + (HIGHLAND - LOWLAND) * shades / max(rise, 10.0)).astype(int)
        for colour, strip in zip(colours.tolist(), strips[shown].tolist(), strict=True):
            pygame.draw.polygon(surface, colour if rise else TARMAC, strip)
        every = max(round(DASH_EVERY_M / line.spacing_m), 1)
        dashed = shown[shown % every == 0] if has_dashes else shown[:0]
        ends = middle[dashed] + min(0.4 * every, 1) * (middle[dashed + 1] - middle[dashed])
        for begin, end in zip(middle[dashed].tolist(), ends.tolist(), strict=True):
            pygame.draw.aaline(surface, PAINT, begin, end)
    thickness = 3 if view.scale * stations["half_width"].min() > 8 else 1
    for ring in track.rings:
        points = view.at(ring)
        for i in view.visible(np.stack([points[:-1], points[1:]], axis=1)):
            pygame.draw.line(surface, KERB, points[i], points[i + 1], thickness)


def draw_gates(view: View, track: Track, passed: Int32Array) -> None:
    """Every checkpoint, with its number."""
    gates, starts = track.arrays.gates, track.arrays.starts
    numbers, is_passed = np.zeros(len(gates), int), np.zeros(len(gates), bool)
    for first, count, done in zip(starts["first_gate"], starts["gates"], passed, strict=True):
        numbers[first : first + count] = np.arange(1, count + 1)
        is_passed[first : first + done] = True
    ends = view.at(_ends_of(gates, track))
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


def draw_exits(view: View, scene: Scene, camera: int | None) -> None:
    """Each finish, with a dot for every car that is bound for it; and one car's next gate."""
    gates, starts = scene.track.arrays.gates, scene.track.arrays.starts
    if camera is not None and scene.active[camera]:
        following = gates[[starts["first_gate"][camera] + scene.checkpoints[camera]]]
        _draw_line(view, agent_colour(camera), _ends_of(following, scene.track)[0])
    finishes = gates[starts["first_gate"] + starts["gates"] - 1]
    places = np.column_stack([finishes["x"], finishes["y"]])
    shared = np.linalg.norm(places[:, None] - places, axis=2) < 1
    for car, ends in enumerate(_ends_of(finishes, scene.track)):
        _draw_line(view, PASSED_GATE, ends)
        if scene.active[car]:
            left, right = view.at(ends)
            outwards = (left - right) / np.hypot(*(left - right))
            dot = left + 10 * (1 + np.count_nonzero(shared[car, :car])) * outwards
            pygame.draw.aacircle(view.surface, PAPER, dot, 5)
            pygame.draw.aacircle(view.surface, agent_colour(car), dot, 4)


def _draw_line(view: View, colour: Colour, ends: Float64Array) -> None:
    left, right = view.at(ends)
    pygame.draw.line(view.surface, colour, left, right, 2)


def _ends_of(gates: RecordArray, track: Track) -> Float64Array:
    """The (gates, 2, 2) points at which each meets its road's left edge and its right."""
    overhang_m = 0 if track.spec.is_classic else OVERHANG_M
    reach = np.column_stack([gates["left"] - overhang_m, overhang_m - gates["right"]])
    x, y, cos, sin = (gates[key][:, None] for key in ("x", "y", "cos", "sin"))
    return np.stack([x - reach * sin, y + reach * cos], axis=-1)
