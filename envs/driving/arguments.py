"""The keyword arguments of the driving ids. Their docstrings end `help(env)`."""

from typing import Annotated, Literal, TypeAlias, TypeVar

from msgspec import Meta

from inputcheck.values import Fields

Value = TypeVar("Value")
# One value, or the least and most that a track may draw. Not `tuple[Value, Value]`: in a union
# with a bounded number, that crashes msgspec 0.23 during garbage collection.
Span: TypeAlias = Value | Annotated[tuple[Value, ...], Meta(min_length=2, max_length=2)]

USUAL_CARS = 3
Group = Annotated[int, Meta(ge=1, le=15)]
Laps = Annotated[int, Meta(ge=1, le=100)]
Seconds = Annotated[float, Meta(ge=0.1, le=100_000)]
Wedge = tuple[Annotated[float, Meta(ge=-180, le=180)], Annotated[float, Meta(gt=0, le=90)]]
Wedges = Annotated[tuple[Wedge, ...], Meta(min_length=1, max_length=64)]
Ranges = Annotated[tuple[Annotated[float, Meta(ge=1, le=50)], ...], Meta(max_length=8)]
Distances = Annotated[tuple[Annotated[float, Meta(gt=0, le=1000)], ...], Meta(max_length=64)]


class DrivingArguments(Fields, frozen=True, kw_only=True):
    """
    cars: At each start, 1 to 15.
    seconds: The time limit; by default the track's own, or one that suits its length.
    on_collision: "stop" ends a car at its first touch; "penalise" multiplies its score by 0.9.
    reward: "thesis" pays at each checkpoint; "dense" also pays for the way to the next.
    crash_cost: Each collision also costs a car this share of its score, to teach caution.
    sensors: "thesis", "focused", or up to 64 (centre, width) wedges, in degrees.
    typed_sensors: Also observe the kind of thing that each wedge sees.
    close_ranges: Also observe each wedge as if it reached only these distances, up to 50 m.
    lookahead: Also observe the road's bearing at these distances; True for 8, 16, 30, 50 and 80 m.
    neighbours: Also observe this many nearest vehicles.
    threats: Also observe this many vehicles that are most likely to hit the car.
    actions: "continuous", or "discrete" for 15 choices.
    physics: "fast", or "box2d" to let Box2D do the motion and contacts.
    noise: Scales the seeded noise in the start and in traffic's timing.
    sensor_noise: Each wedge's reading is off by up to this much, drawn afresh at every step.
    stuck_seconds: A car that stands for this long ends; 0 lets it stand for ever.
    camera: The car that pictures follow, from 0; by default they hold all that still drive.
    """

    cars: Group = USUAL_CARS
    seconds: Seconds | None = None
    on_collision: Literal["penalise", "stop"] = "stop"
    reward: Literal["thesis", "dense"] = "thesis"
    crash_cost: Annotated[float, Meta(ge=0, le=1)] = 0.0
    sensors: Literal["thesis", "focused"] | Wedges = "thesis"
    typed_sensors: bool = False
    close_ranges: Ranges = ()
    lookahead: bool | Distances = False
    neighbours: Annotated[int, Meta(ge=0, le=64)] = 0
    threats: Annotated[int, Meta(ge=0, le=64)] = 0
    actions: Literal["continuous", "discrete"] = "continuous"
    physics: Literal["fast", "box2d"] = "fast"
    noise: Annotated[float, Meta(ge=0, le=1)] = 1.0
    sensor_noise: Annotated[float, Meta(ge=0, le=1)] = 0.0
    stuck_seconds: Annotated[float, Meta(ge=0, le=100_000)] = 3.0
    camera: Annotated[int, Meta(ge=0)] | None = None


class FileArguments(DrivingArguments, frozen=True, kw_only=True):
    """
    width: Scale the road, with its obstacles and lanes, to this many metres.
    without_obstacles: Leave obstacles out, by their place in the file, from 0.
    """

    width: Annotated[float, Meta(ge=4, le=200)] | None = None
    without_obstacles: tuple[Annotated[int, Meta(ge=0)], ...] = ()


class TrainingArguments(FileArguments, frozen=True, kw_only=True):
    """Track1 defaults to the thesis's training rules, and the others to its test rules."""

    seconds: Seconds | None = 45.0
    on_collision: Literal["penalise", "stop"] = "penalise"


class CustomArguments(FileArguments, frozen=True, kw_only=True):
    """
    track: The path of a track file, or of a centre line as .csv or .geojson.
    laps: Of a loop; by default the file's, or 1.
    scale: Multiplies every length in the file.
    heights: False makes the track flat.
    """

    cars: Group | None = None  # type: ignore[assignment]  # the usual, or the file's own
    track: str = ""
    laps: Laps | None = None
    scale: Annotated[float, Meta(ge=1e-6, le=1e6)] = 1.0
    heights: bool = True


class GeneratedArguments(DrivingArguments, frozen=True, kw_only=True):
    """
    levels: Play only this many tracks, each built once; by default every seed has its own.
    first_level: The first of them. Level k is the track that the seed k has by default.
    """

    levels: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    first_level: Annotated[int, Meta(ge=0, le=2**62)] = 0


class RandomArguments(GeneratedArguments, frozen=True, kw_only=True):
    """
    length: In metres. This and the next four take one value, or a (least, most) pair.
    width: In metres.
    curves: The tightest bend has a radius of 100 m over this.
    hills: The steepest slope is 15% times this.
    obstacles: How many, with at least 6 m of road each. They always leave a way through.
    traffic: How many vehicles, each crossing or oncoming.
    merges: Further starts that join the road; each adds a group of cars.
    """

    length: Span[Annotated[float, Meta(ge=400, le=10_000)]] = 1000.0
    width: Span[Annotated[float, Meta(ge=10, le=60)]] = 30.0
    curves: Span[Annotated[float, Meta(ge=0, le=2.5)]] = (0.3, 1.0)
    hills: Span[Annotated[float, Meta(ge=0, le=2)]] = (0.0, 1.0)
    obstacles: Span[Annotated[int, Meta(ge=0, le=300)]] = (2, 16)
    traffic: Annotated[int, Meta(ge=0, le=20)] = 2
    merges: Annotated[int, Meta(ge=0, le=2)] = 0


class CircuitArguments(GeneratedArguments, frozen=True, kw_only=True):
    """
    length: Of a lap, in metres: one value, or a (least, most) pair.
    width: The same, in metres. It varies along a lap.
    radius: No bend is tighter, in metres.
    laps: How many to drive.
    """

    length: Span[Annotated[float, Meta(ge=1000, le=10_000)]] = (2000.0, 6000.0)
    width: Span[Annotated[float, Meta(ge=6, le=25)]] = (8.0, 16.0)
    radius: Annotated[float, Meta(ge=6, le=30)] = 11.0
    laps: Laps = 1


class ScenarioArguments(GeneratedArguments, frozen=True, kw_only=True):
    """
    cars: At each entry, 1 to 8.
    width: Of the roads, in metres: one value, or a (least, most) pair.
    """

    cars: Annotated[int, Meta(ge=1, le=8)] = 2
    width: Span[Annotated[float, Meta(ge=8, le=24)]] = (12.0, 16.0)


class BottleneckArguments(ScenarioArguments, frozen=True, kw_only=True):
    """gap: The road's width at its narrowest; the same."""

    cars: Annotated[int, Meta(ge=1, le=8)] = 4
    gap: Span[Annotated[float, Meta(ge=4, le=8)]] = (5.5, 7.0)
