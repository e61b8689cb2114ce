"""The reference engine: Box2D moves the bodies and resolves their contacts, and does no more."""

import math
import warnings
from collections.abc import Callable

import numpy as np

from envs.driving.state import (
    FRICTION,
    SUBSTEP_S,
    SUBSTEPS,
    Cars,
    Kind,
)
from envs.driving.track.build import Track
from envs.simulation import Outcome
from jitcore.arrays import Int64Array, RecordArray

with warnings.catch_warnings():  # raised as errors, its import warnings crash the interpreter
    warnings.simplefilter("ignore", DeprecationWarning)
    try:
        import Box2D
    except ImportError as error:
        raise ValueError(
            f'physics="box2d" needs Box2D ({error}). With SWIG and a C++ compiler in place,'
            ' pip install ".[box2d]" builds it'
        ) from None

_VELOCITY_ITERATIONS, _POSITION_ITERATIONS = 6, 2  # as Box2D's manual suggests
_CHAIN_GAP_M = 0.01  # Box2D refuses a chain whose vertices are closer than 5 mm
_MOTION = ["x", "y", "cos", "sin", "vx", "vy", "spin"]


class Box2DEngine:
    """One Box2D world for each of ours, built at its first tick from the state in `Cars`."""

    def __init__(self) -> None:
        self._scenes: dict[int, _Scene] = {}

    def forget(self, worlds: Int64Array) -> None:
        """Drop the scenes of worlds that have been reset."""
        for world in worlds.tolist():
            self._scenes.pop(world, None)

    def move(self, cars: Cars, out: Outcome, track_of: Callable[[int], Track]) -> None:
        """Do what `contacts.move_world` does, in each running world."""
        ended = zip(out.terminated.tolist(), out.truncated.tolist(), strict=True)
        for world, (terminated, truncated) in enumerate(ended):
            if terminated or truncated:
                continue
            if world not in self._scenes:
                self._scenes[world] = _Scene(
                    track_of(world), cars.bodies[world], cars.drivers[world]
                )
            self._scenes[world].tick()

    def __getstate__(self) -> dict[str, object]:
        return {"_scenes": {}}


class _Scene:
    def __init__(self, track: Track, bodies: RecordArray, drivers: RecordArray) -> None:
        cars = len(drivers)
        self._states = bodies[[*_MOTION, "present", "mobility"]]  # views, which stay current
        self._forces = drivers[["ax", "ay", "angular_acceleration"]]
        self._results = bodies[[*_MOTION, "touched"]][:cars]
        self._listener = _Touches()
        self._world = world = Box2D.b2World(gravity=(0, 0), doSleep=False)
        world.contactListener, world.autoClearForces = self._listener, False
        world.warmStarting = False  # so that a copied environment carries on as the original does
        walls = world.CreateStaticBody(userData=(Kind.WALL, None))
        for ring in track.rings:
            vertices = [ring[0].tolist()]
            for vertex in ring[1:-1].tolist():
                if min(math.dist(vertex, vertices[i]) for i in (0, -1)) > _CHAIN_GAP_M:
                    vertices.append(vertex)
            if len(vertices) > 2:
                walls.CreateLoopFixture(vertices=vertices, friction=FRICTION)
        for obstacle in track.obstacles:
            _add_box(world.CreateStaticBody, obstacle, Kind.OBSTACLE)
        self._cars = [
            _add_box(world.CreateDynamicBody, bodies[i], Kind.CAR, i) for i in range(cars)
        ]
        self._traffic = [
            _add_box(world.CreateKinematicBody, body, Kind.TRAFFIC) for body in bodies[cars:]
        ]
        self._mass, self._inertia = self._cars[0].mass, self._cars[0].inertia
        self._moving = dict(enumerate(self._cars))
        self._velocities = [(0.0, 0.0, 0.0)] * cars  # as Box2D has them
        # Each of these vectors is the body's own, and asking for one costs more than all its use.
        self._readouts = [(car, car.position, car.linearVelocity) for car in self._cars]

    def tick(self) -> None:
        """Hand Box2D the forces and the traffic, step it, and read the cars back."""
        states, forces = self._states.tolist(), self._forces.tolist()
        for i, vehicle in enumerate(self._traffic, len(forces)):
            x, y, cos, sin, vx, vy, _, vehicle.active, _ = states[i]
            vehicle.transform, vehicle.linearVelocity = ((x, y), math.atan2(sin, cos)), (vx, vy)
        for i, car in list(self._moving.items()):
            _, _, _, _, vx, vy, spin, present, mobility = states[i]
            if not mobility:
                car.type, car.active = Box2D.b2_staticBody, present
                del self._moving[i]
                continue
            ax, ay, angular_acceleration = forces[i]
            if self._velocities[i] != (vx, vy, spin):  # the rules have slowed it
                car.linearVelocity, car.angularVelocity = (vx, vy), spin
            car.ApplyForceToCenter((self._mass * ax, self._mass * ay), True)
            car.ApplyTorque(self._inertia * angular_acceleration, True)
        touched, world = self._listener.touched, self._world
        touched.clear()
        for _ in range(SUBSTEPS):
            world.Step(SUBSTEP_S, _VELOCITY_ITERATIONS, _POSITION_ITERATIONS)
        world.ClearForces()
        for i, (car, at, velocity) in enumerate(self._readouts):
            cos, sin, spin = math.cos(angle := car.angle), math.sin(angle), car.angularVelocity
            vx, vy, _ = self._velocities[i] = velocity.x, velocity.y, spin
            self._results[i] = at.x, at.y, cos, sin, vx, vy, spin, touched.get(i, 0)


def _add_box(
    create: Callable[..., Box2D.b2Body], body: np.void, kind: Kind, car: int | None = None
) -> Box2D.b2Body:
    angle = math.atan2(body["sin"], body["cos"])
    made = create(position=(body["x"], body["y"]), angle=angle, userData=(kind, car))
    box = (body["half_length"], body["half_width"])
    made.CreatePolygonFixture(box=box, density=1.0, friction=FRICTION)
    return made


class _Touches(Box2D.b2ContactListener):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.touched: dict[int | None, Kind] = {}  # by car
        self._sides: dict[int, list[tuple[int | None, Kind]]] = {}  # by the contact's address

    def BeginContact(self, contact: Box2D.b2Contact) -> None:  # noqa: N802 - Box2D's name
        a, b = contact.fixtureA.body.userData, contact.fixtureB.body.userData
        self._sides[int(contact.this)] = [(car, kind) for (_, car), (kind, _) in ((a, b), (b, a))]

    def PreSolve(self, contact: Box2D.b2Contact, manifold: object) -> None:  # noqa: N802
        for car, kind in self._sides[int(contact.this)]:
            if kind > self.touched.get(car, Kind.NOTHING):
                self.touched[car] = kind
