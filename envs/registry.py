"""Every id, and the simulation behind it. Nothing heavy loads until one is built."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from envs.simulation import Simulation


class Task(NamedTuple):
    summary: str
    simulation: str  # "module:callable", called with the id, the number of worlds and arguments


_DRIVING = "envs.driving.simulation:Driving"
_UNSEEN_TRACKS = {2: "Hills", 3: "Flat and winding", 4: "Three starts that merge"}

TASKS = {
    "CollectiveDrive-Track1": Task("The training track: flat, with traffic", _DRIVING),
    **{
        f"CollectiveDrive-Track{number}-{level}": Task(f"{shape}, {level.lower()}", _DRIVING)
        for number, shape in _UNSEEN_TRACKS.items()
        for level in ("Easy", "Medium", "Hard")
    },
    "CollectiveDrive-Random": Task("A new track from each reset's seed", _DRIVING),
    "CollectiveDrive-Custom": Task("Your own track file, as track=PATH", _DRIVING),
    "RiverCrossing": Task(
        "Move, and carry stones to bridge a river", "envs.river.grid_task:GridTask"
    ),
    "RiverCrossing-Landscape": Task(
        "Plan: turn a map of desires into a landscape to climb",
        "envs.river.landscape_task:LandscapeTask",
    ),
    "RiverCrossing-Decision": Task(
        "Decide what is desirable; the shunting model moves",
        "envs.river.decision_task:DecisionTask",
    ),
}


def simulate(task: str, worlds: int, arguments: Mapping[str, Any]) -> Simulation:
    """Build the batch behind an id."""
    simulation: Simulation = pkgutil.resolve_name(TASKS[task].simulation)(task, worlds, arguments)
    return simulation
