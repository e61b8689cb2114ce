"""Every id, and the simulation behind it. Nothing heavy loads until one is built."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import gymnasium
import pettingzoo

from inputcheck.names import suggestion

if TYPE_CHECKING:
    from envs.simulation import Simulation
    from inputcheck.values import Arguments


class Task(NamedTuple):
    """An id, and what makes its simulation."""

    name: str
    simulation: str | Callable[..., Simulation]  # or its "module:name", to load on first use
    summary: str


TASKS: dict[str, Task] = {}


def register(name: str, simulation: str | Callable[..., Simulation], summary: str = "") -> None:
    """Publish a task through Gymnasium's `make` and `make_vec`, and through `pettingzoo.make`.

    Args:
        name: Its id.
        simulation: A `Simulation` class, or its "module:name". It is called with the number of
            worlds, and then the keyword arguments that were given to `make`.
        summary: A line for `python -m envs list`.

    Example:
        >>> envs.register("Gather", Gather)
        >>> gym.make_vec("Gather", num_envs=100, agents=4)
    """
    TASKS[name] = Task(name, simulation, summary)
    # A worker process has only our own tasks, so any other travels whole in its registration.
    is_ours = isinstance(simulation, str) and simulation.startswith("envs.")
    kwargs = {"task": name if is_ours else TASKS[name]}
    gymnasium.register(
        name,
        entry_point="envs.views.single:TeamEnv",
        vector_entry_point="envs.views.vector:TeamVectorEnv",
        kwargs=kwargs,
        # The simulation checks order and actions itself, and these wrappers cost a tenth of a step.
        order_enforce=False,
        disable_env_checker=True,
    )
    pettingzoo.register("parallel", name, "envs.views.parallel:AgentsEnv", kwargs=kwargs)
    pettingzoo.register("aec", name, "envs.views.parallel:turn_taking_env", kwargs=kwargs)


def find_task(task: str | Task) -> Task:
    """Look an id up, unless it is a task already."""
    if isinstance(task, str) and task not in TASKS:
        raise ValueError(f"unknown id {task!r}; {suggestion(task, TASKS)}")
    return TASKS[task] if isinstance(task, str) else task


def simulate(task: str | Task, worlds: int, arguments: Arguments) -> Simulation:
    """Build the batch behind an id."""
    name, make, _ = find_task(task)
    build: Callable[..., Simulation] = pkgutil.resolve_name(make) if isinstance(make, str) else make
    try:
        simulation = build(worlds, **arguments)
    except ValueError as error:
        raise ValueError(f"{name}: {error}").with_traceback(error.__traceback__) from None
    simulation.name = name
    return simulation


def register_ours() -> None:
    """Register every id of this package."""
    driving, river = "envs.driving.ids", "envs.river"
    register(
        "CollectiveDrive-Track1", f"{driving}:TRACK1", "The training track: flat, with traffic"
    )
    for number, shape in {2: "Hills", 3: "Flat and winding", 4: "Three starts that merge"}.items():
        for level in ("Easy", "Medium", "Hard"):
            register(
                f"CollectiveDrive-Track{number}-{level}",
                f"{driving}:TRACK{number}_{level.upper()}",
                f"{shape}, {level.lower()}",
            )
    register("CollectiveDrive-Random", f"{driving}:RANDOM", "A new track from each reset's seed")
    register("CollectiveDrive-Circuit", f"{driving}:CIRCUIT", "A new racing circuit from each seed")
    for name, summary in {
        "Junction": "Four arms cross, and each car has its own exit",
        "Roundabout": "Four arms meet at an island, and each car has its own exit",
        "Bottleneck": "Two queues meet where the road narrows",
    }.items():
        register(f"CollectiveDrive-{name}", f"{driving}:{name.upper()}", summary)
    register(
        "CollectiveDrive-Custom",
        f"{driving}:CUSTOM",
        "Your own TOML, CSV or GeoJSON, as track=PATH",
    )
    register(
        "RiverCrossing", f"{river}.grid_task:GridTask", "Move, and carry stones to bridge a river"
    )
    register(
        "RiverCrossing-Landscape",
        f"{river}.landscape_task:LandscapeTask",
        "Plan: turn a map of desires into a landscape to climb",
    )
    register(
        "RiverCrossing-Decision",
        f"{river}.decision_task:DecisionTask",
        "Decide what is desirable; the shunting model moves",
    )
