"""The driving task as a `Simulation`."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces
from msgspec.structs import replace

from envs.driving.arguments import DrivingArguments
from envs.driving.dynamics import tick
from envs.driving.dynamics.broadcasts import NEIGHBOUR_VALUES, THREAT_VALUES
from envs.driving.dynamics.critic import STATE_LIMIT, VEHICLE_VALUES, write_states
from envs.driving.dynamics.measures import PER_CAR, empty_measures
from envs.driving.dynamics.motion import PEDALS, STEERING
from envs.driving.dynamics.noise import blur
from envs.driving.dynamics.sensors import LAYOUTS, LOOKAHEAD_M, build_fans
from envs.driving.state import (
    TICK_S,
    Body,
    Cars,
    Driver,
    Rules,
    Scratch,
    Sensors,
    TrackStack,
    World,
)
from envs.driving.track.build import Track
from envs.driving.track.sources import TrackSource
from envs.driving.track.store import store_for
from envs.driving.track.writing import as_toml
from envs.simulation import Simulation, checked_camera
from inputcheck.values import Arguments
from jitcore.arrays import Float32Array, Int64Array, UInt8Array, UInt64Array
from jitcore.packing import pack
from jitcore.records import records

if TYPE_CHECKING:
    from envs.driving.drawing import Scene
    from envs.driving.dynamics.box2d import Box2DEngine

_POLICY_ARGS = (
    "sensors",
    "typed_sensors",
    "close_ranges",
    "lookahead",
    "neighbours",
    "threats",
    "actions",
)
_CHOICES = tuple(f"{pedal}, {steer}" for pedal in PEDALS for steer in STEERING)
_NO_ACTIONS = np.zeros((0, 0, 0), np.float32)


class Driving(Simulation):
    """Cars drive through checkpoints, past obstacles, traffic and each other (Huang 2019).

    Observations:
        For each car, a reading for each sensor wedge, from 0 (clear for 50 m) to 1 (touching);
        the angle to its next checkpoint over pi, positive to the left; and its speed over
        120 km/h. With `typed_sensors`, what each wedge sees follows: 0 nothing, 0.25 a wall,
        0.5 an obstacle, 0.75 traffic, 1 a team-mate. For each of `close_ranges`, the wedges follow
        again, reading 0 at that distance. With `lookahead`, the bearing of the route's centre
        line at each distance down it comes next, also over pi. Then come five values for each
        of the `neighbours`: 1 if there is one, then its position over 50 m and its velocity
        over 75 m/s, relative to the car, as ahead and left. Last are five for each of the
        `threats`: its danger from 0 to 1, and times that, where it is and where it will pass.

    Actions:
        For each car, steer (positive to the left, up to 25 degrees), then accelerate if positive
        or brake if negative. Both are clipped to [-1, 1]. There are ten steps a second. With
        `actions="discrete"`, `5 * pedal + steering`: accelerate, coast or brake (0 to 2), and hard
        left, left, straight, right or hard right (0 to 4).

    Rewards:
        The change in a car's score: the share of its checkpoints that it has passed, times
        `0.9 ** collisions` if they are penalised. The team gets the mean over all its cars.

    Start:
        A V at each route's beginning, or where the track places each car; standing still,
        with seeded noise.

    End:
        A car leaves at its last checkpoint, or stays as an obstacle once stopped or stuck. The
        episode terminates when no car is left, and is truncated after `seconds`.

    Info:
        Each car's `active`, `speed` (m/s), `position` (m), `checkpoints`, `collisions`,
        `finished`, `crashed`, and what it first `hit`: 1 a wall, 2 an obstacle, 3 traffic, 4 a car.
        The world's `finish_rate` and `crash_rate`; the latter's parts `hit_wall`, `hit_obstacle`,
        `hit_traffic` and `hit_car`; and `seconds`, the finishers' mean time, or the time played.
    """

    agent_name = "car"
    render_modes = ("human", "rgb_array", "annotated")
    shaping_args = ("reward", "crash_cost")
    keys_help = "Arrow keys steer, accelerate and brake."

    def __init__(self, worlds: int, chosen: DrivingArguments, source: TrackSource) -> None:
        self.store, is_discrete = store_for(source), chosen.actions == "discrete"
        self.wedges = LAYOUTS[chosen.sensors] if isinstance(chosen.sensors, str) else chosen.sensors
        lookahead = LOOKAHEAD_M if chosen.lookahead is True else chosen.lookahead or ()
        cars, traffic = len(source.first.arrays.starts), len(source.first.arrays.lanes)
        self._sensors = Sensors(
            fans=build_fans(self.wedges),
            close_ranges=np.array(chosen.close_ranges, float),
            lookahead=np.array(lookahead, float),
            neighbours=chosen.neighbours,
            threats=chosen.threats,
        )
        self._scratch = Scratch(
            near=np.zeros((cars, cars + traffic), np.uint32),
            counts=np.zeros(cars, np.uint32),
            ranks=np.zeros(cars + traffic),
        )
        chosen = replace(chosen, seconds=(seconds := chosen.seconds or source.first.seconds))
        is_classic = source.first.spec.is_classic
        self.rules_version = 1 if is_classic else 2
        self._rules = Rules(
            sensors=len(self.wedges),
            typed_sensors=chosen.typed_sensors,
            stop_on_collision=chosen.on_collision == "stop",
            dense_reward=chosen.reward == "dense",
            is_classic=is_classic,
            follows_road=bool(lookahead) or (chosen.reward == "dense" and not is_classic),
            crash_cost=chosen.crash_cost,
            discrete_actions=is_discrete,
            stuck_ticks=int(np.ceil(chosen.stuck_seconds / TICK_S - 1e-9)),
            noise=chosen.noise,
        )
        self.observation_names, lows = zip(*_observed(chosen, self.wedges, lookahead), strict=True)
        low = np.array(lows, np.float32)
        self._sensor_noise = float(chosen.sensor_noise)
        self._wedge_columns = np.flatnonzero(
            [x.startswith("wedge") for x in self.observation_names]
        )
        super().__init__(
            worlds,
            cars,
            observation_space=spaces.Box(low, np.ones_like(low)),
            action_space=spaces.Discrete(len(_CHOICES))
            if is_discrete
            else spaces.Box(-1.0, 1.0, (2,)),
            max_steps=round(seconds / TICK_S),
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
            measures=empty_measures(worlds, cars),
        )
        state_size = (cars + traffic) * VEHICLE_VALUES + cars + 1
        self.state_space = spaces.Box(-STATE_LIMIT, STATE_LIMIT, (state_size,))
        self.policy_args = {key: getattr(chosen, key) for key in _POLICY_ARGS}
        self.action_names = _CHOICES if is_discrete else ("steer", "accelerate")
        self.arguments, self._camera = chosen, checked_camera(chosen.camera, cars)
        self.agent_info |= {
            key: getattr(self.cars, key)
            for key in ("speed", "position", "checkpoints", "collisions")
        }
        for key, values in self.cars.measures._asdict().items():
            (self.agent_info if key in PER_CAR else self.world_info)[key] = values
        self.keep_to(source.levels)
        self._every_world = np.arange(worlds, dtype=np.int64)
        self._tracks: TrackStack | None = None  # those that the kernels have
        self._box2d: Box2DEngine | None = None
        if chosen.physics == "box2d":
            from envs.driving.dynamics import box2d

            self._box2d = box2d.Box2DEngine()

    def track(self, world: int) -> Track:
        """The track that a world is on."""
        return self.store.track(self.cars.worlds["track"][world])

    def start(self, worlds: Int64Array, seeds: UInt64Array, options: Arguments) -> None:
        """Put each world on its seed's track, and line the cars up."""
        tracks = self.choose_levels(worlds, seeds) if self.levels else seeds
        self.store.assign(self.cars.worlds["track"], worlds, tracks)
        if self._tracks is not self.store.tracks:  # it has grown
            self._tracks = self.store.tracks
            self._batch = pack(
                tick.Batch(
                    self._rules, self._sensors, self._tracks, self.cars, self.out, self._scratch
                )
            )
        worlds = np.array(worlds, np.int64)
        tick.start(self._batch, worlds, np.array(seeds, np.uint64))
        tick.advance(self._batch, worlds, tick.SENSE, _NO_ACTIONS, self.max_steps)
        if self._box2d:
            self._box2d.forget(worlds)
        if self._sensor_noise:
            self._blur(worlds)

    def advance(self, actions: Float32Array) -> None:
        """One tick, with the chosen engine moving the bodies."""
        stages = tick.EVERY_STAGE
        noisy = np.flatnonzero(self.running()) if self._sensor_noise else None
        if self._box2d:
            tick.advance(self._batch, self._every_world, tick.STEER, actions, self.max_steps)
            self._box2d.move(self.cars, self.out, self.track)
            stages = tick.SCORE | tick.SENSE
        tick.advance(self._batch, self._every_world, stages, actions, self.max_steps)
        if noisy is not None:
            self._blur(noisy)

    def _blur(self, worlds: Int64Array) -> None:
        blur(self.cars, self.out.observations, worlds, self._wedge_columns, self._sensor_noise)

    def states(self) -> Float32Array:
        """Each vehicle's pose and velocity, each car's share of checkpoints, and the time used."""
        states = np.empty((self.worlds, self.state_space.shape[0]), np.float32)
        write_states(self.cars, self.out.steps, self.max_steps, states)
        return states

    def track_file(self, world: int) -> str:
        """The track as TOML."""
        return as_toml(self.track(world).spec)

    def picture(self, world: int) -> UInt8Array:
        """Follow the cars."""
        from envs.driving.drawing import draw

        return draw(self._scene(world), self._camera, annotated=False)

    def annotated_picture(self, world: int) -> UInt8Array:
        """Follow the cars, with a map and the score."""
        from envs.driving.drawing import draw

        return draw(self._scene(world), self._camera, annotated=True)

    def overview(self, world: int) -> UInt8Array:
        """Show the whole track."""
        from envs.driving.drawing import draw_overview

        return draw_overview(self._scene(world))

    def _scene(self, world: int) -> "Scene":
        from envs.driving.drawing import Scene

        return Scene(
            track=self.track(world),
            bodies=self.cars.bodies[world],
            active=self.out.active[world],
            checkpoints=self.cars.checkpoints[world],
            collisions=self.cars.collisions[world],
            observations=self.out.observations[world],
            wedges=self.wedges,
            threats=self._sensors.threats,
            steps=self.out.steps[world],
        )

    def action_for_keys(
        self, held: Collection[str], pressed: Collection[str]
    ) -> list[float] | int | None:
        """Steer and accelerate by the arrow keys."""
        if not held and not self.out.steps[0]:  # wait at the start for the player
            return None
        left, pedal = ("left" in held) - ("right" in held), ("up" in held) - ("down" in held)
        if self._rules.discrete_actions:
            return len(STEERING) * (1 - pedal) + 2 - left
        return [0.3 * left, pedal]  # full lock is too much for a key


def _observed(
    chosen: DrivingArguments, wedges: Sequence[tuple[float, float]], lookahead: Sequence[float]
) -> list[tuple[str, float]]:
    """Each value's name and its least. One name means one thing under any arguments."""
    directions = [f"{centre:zg}\N{DEGREE SIGN}" for centre, _ in wedges]
    return [
        *((f"wedge {each}", 0) for each in directions),
        ("bearing", -1),
        ("speed", 0),
        *((f"kind {each}", 0) for each in directions if chosen.typed_sensors),
        *((f"wedge {each} to {x:g} m", 0) for x in chosen.close_ranges for each in directions),
        *((f"road {distance:g} m", -1) for distance in lookahead),
        *_of_vehicles("neighbour", chosen.neighbours, NEIGHBOUR_VALUES),
        *_of_vehicles("threat", chosen.threats, THREAT_VALUES),
    ]


def _of_vehicles(kind: str, count: int, values: Sequence[str]) -> list[tuple[str, float]]:
    return [
        (f"{kind} {place + 1} {value}", -1) if value else (f"{kind} {place + 1}", 0)
        for place in range(count)
        for value in values
    ]
