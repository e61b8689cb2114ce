"""The driving task as a `Simulation`."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from envs.driving.arguments import (
    Arguments,
    CustomArguments,
    FileArguments,
    RandomArguments,
    TrainingArguments,
)
from envs.driving.dynamics import tick
from envs.driving.dynamics.sensors import LAYOUTS, build_fans
from envs.driving.state import CHECKPOINTS, TICK_S, Body, Cars, Driver, Rules, World
from envs.driving.track.build import Track
from envs.driving.track.schema import BUILT_IN
from envs.driving.track.store import TrackStore, track_from_file, track_from_seed
from envs.simulation import Simulation
from inputcheck.values import checked
from jitcore.arrays import Array
from jitcore.records import records

if TYPE_CHECKING:
    from envs.driving.dynamics.box2d import Box2DEngine

_ARGUMENTS: dict[str, type[Arguments]] = {
    "track1": TrainingArguments,
    "random": RandomArguments,
    "custom": CustomArguments,
}
# What `state` says of each vehicle, and the size that maps to 1.
_STATE_SCALES = {"x": 1e3, "y": 1e3, "cos": 1, "sin": 1, "vx": 40, "vy": 40, "present": 1}
_STATE_LIMIT = 200.0  # twice as far as a track's points may lie


class Driving(Simulation):
    """Groups of cars drive through ten checkpoints, past obstacles, traffic and each other.

    Observations: a reading a wedge (0 clear, 1 touching), the angle to the next checkpoint over
        pi (positive to the left), and the speed over 120 km/h.
    Actions: steer (positive to the left) and accelerate or brake, both clipped to [-1, 1].
    Rewards: the change in a car's score, `passed / 10 * 0.9 ** collisions`.
    Start: a V at each route's beginning, standing still, with seeded noise.
    End: a car leaves at its last checkpoint, or stays as an obstacle once stopped or stuck.
    Arguments: `envs.driving.arguments`.
    """

    agent_name = "car"
    shaping_args = ("reward",)
    keys_help = "Arrow keys steer, accelerate and brake."

    def __init__(self, task: str, worlds: int, arguments: Mapping[str, Any]) -> None:
        name = task.removeprefix("CollectiveDrive-").lower()
        self.arguments = chosen = checked(arguments, _ARGUMENTS.get(name, FileArguments), task)
        self._first_road = track = _first_road(task, name, chosen)
        self.store = TrackStore(track)
        self.wedges = LAYOUTS[chosen.sensors] if isinstance(chosen.sensors, str) else chosen.sensors
        self._fans = build_fans(self.wedges)
        self._rules = Rules(
            sensors=len(self.wedges),
            typed_sensors=chosen.typed_sensors,
            stop_on_collision=chosen.on_collision == "stop",
            dense_reward=chosen.reward == "dense",
            stuck_ticks=int(np.ceil(chosen.stuck_seconds / TICK_S - 1e-9)),
            noise=chosen.noise,
        )
        low = np.zeros(len(self.wedges) * (1 + chosen.typed_sensors) + 2, np.float32)
        low[len(self.wedges)] = -1
        cars, traffic = len(track.arrays.starts), len(track.arrays.lanes)
        super().__init__(
            worlds,
            cars,
            observation_space=spaces.Box(low, np.ones_like(low)),
            action_space=spaces.Box(-1.0, 1.0, (2,)),
            max_steps=round(chosen.seconds / TICK_S),
        )
        self.cars = Cars(
            worlds=records(World, worlds),
            bodies=records(Body, worlds, cars + traffic),
            drivers=records(Driver, worlds, cars),
            head_starts=np.zeros((worlds, traffic)),
            speed=np.zeros((worlds, cars), np.float32),
            position=np.zeros((worlds, cars, 2), np.float32),
            checkpoints=np.zeros((worlds, cars), np.int32),
            collisions=np.zeros((worlds, cars), np.int32),
        )
        state_size = (cars + traffic) * len(_STATE_SCALES) + cars + 1
        self.state_space = spaces.Box(-_STATE_LIMIT, _STATE_LIMIT, (state_size,))
        self.policy_args = {"sensors": chosen.sensors, "typed_sensors": chosen.typed_sensors}
        self.world_info = {}
        self.agent_info = {"active": self.out.active} | {
            key: getattr(self.cars, key)
            for key in ("speed", "position", "checkpoints", "collisions")
        }
        self._box2d: Box2DEngine | None = None
        if chosen.physics == "box2d":
            from envs.driving.dynamics import box2d

            self._box2d = box2d.Box2DEngine()

    def track(self, world: int) -> Track:
        seed = self.store.seed_of(self.cars.worlds["track"][world])
        if seed is None or not isinstance(self.arguments, RandomArguments):
            return self._first_road
        return track_from_seed(self.arguments, seed)

    def _start(self, worlds: Array, seeds: Array, options: Mapping[str, Any]) -> None:
        if isinstance(self.arguments, RandomArguments):
            rows = self.cars.worlds["track"]
            rows[worlds] = self.store.load(self.arguments, seeds, in_use=np.delete(rows, worlds))
        tick.start(self._rules, self._fans, self.store.tracks, self.cars, self.out, worlds, seeds)
        if self._box2d:
            self._box2d.forget(worlds)

    def _advance(self, actions: Array) -> None:
        rules, fans, tracks = self._rules, self._fans, self.store.tracks
        if self._box2d is None:
            tick.advance(rules, fans, tracks, self.cars, self.out, actions, self.max_steps)
            return
        tick.before_moving(tracks, self.cars, self.out, actions)
        running = (~(self.out.terminated | self.out.truncated)).nonzero()[0]
        self._box2d.move(self.cars, running, self.track)
        tick.after_moving(rules, fans, tracks, self.cars, self.out, self.max_steps)

    def state(self, world: int) -> Array:
        """Each vehicle's pose and velocity, each car's share of checkpoints, and the time used."""
        bodies = self.cars.bodies[world]
        vehicles = np.column_stack([bodies[key] / size for key, size in _STATE_SCALES.items()])
        vehicles[~bodies["present"]] = 0
        progress = self.cars.checkpoints[world] / CHECKPOINTS
        time_used = min(self.out.steps[world] / self.max_steps, 1)
        return np.r_[vehicles.ravel(), progress, time_used].astype(np.float32)  # type: ignore[no-any-return]

    def picture(self, world: int, overview: bool = False) -> Array:
        from envs.driving.drawing import draw

        return draw(self, world, overview)

    def action_for_keys(self, held: Collection[str], pressed: Collection[str]) -> Any:
        if not held and not self.out.steps[0]:  # wait at the start for the player
            return None
        steer = 0.3 * (("left" in held) - ("right" in held))  # full lock is too much for a key
        return [steer, ("up" in held) - ("down" in held)]


def _first_road(task: str, name: str, arguments: Arguments) -> Track:
    """The only track of most ids. For random tracks, one that shows how many cars they hold."""
    if isinstance(arguments, RandomArguments):
        return track_from_seed(arguments, 0)
    assert isinstance(arguments, FileArguments)
    if not isinstance(arguments, CustomArguments):
        return track_from_file(BUILT_IN / f"{name}.toml", arguments)
    if not arguments.track:
        raise ValueError(f"{task} needs a track file, as track=PATH")
    return track_from_file(Path(arguments.track).expanduser(), arguments)
