"""The keyword arguments of the driving ids. docs/driving.md describes each."""

from typing import Annotated, Literal, TypeAlias, TypeVar

from msgspec import Meta

from inputcheck.values import Fields

Value = TypeVar("Value")
# One value, or the least and most that a track may draw. Not `tuple[Value, Value]`: in a union
# with a bounded number, that crashes msgspec 0.23 during garbage collection.
Span: TypeAlias = Value | Annotated[tuple[Value, ...], Meta(min_length=2, max_length=2)]

Wedge = tuple[Annotated[float, Meta(ge=-180, le=180)], Annotated[float, Meta(gt=0, le=90)]]
Wedges = Annotated[tuple[Wedge, ...], Meta(min_length=1, max_length=64)]


class Arguments(Fields, frozen=True, kw_only=True):
    """The defaults are the thesis's test rules."""

    cars: Annotated[int, Meta(ge=1, le=15)] = 3
    seconds: Annotated[float, Meta(ge=0.1, le=100_000)] = 100.0
    on_collision: Literal["penalise", "stop"] = "stop"
    reward: Literal["thesis", "dense"] = "thesis"
    sensors: Literal["thesis", "focused"] | Wedges = "thesis"
    typed_sensors: bool = False
    physics: Literal["fast", "box2d"] = "fast"
    noise: Annotated[float, Meta(ge=0, le=1)] = 1.0
    stuck_seconds: Annotated[float, Meta(ge=0, le=100_000)] = 3.0


class FileArguments(Arguments, frozen=True, kw_only=True):
    """For tracks that come from a file."""

    width: Annotated[float, Meta(ge=4, le=200)] | None = None
    without_obstacles: tuple[Annotated[int, Meta(ge=0)], ...] = ()


class TrainingArguments(FileArguments, frozen=True, kw_only=True):
    """Track1 defaults to the thesis's training rules."""

    seconds: Annotated[float, Meta(ge=0.1, le=100_000)] = 45.0
    on_collision: Literal["penalise", "stop"] = "penalise"


class CustomArguments(FileArguments, frozen=True, kw_only=True):
    track: str = ""


class RandomArguments(Arguments, frozen=True, kw_only=True):
    length: Span[Annotated[float, Meta(ge=400, le=10_000)]] = 1000.0
    width: Span[Annotated[float, Meta(ge=10, le=60)]] = 30.0
    curves: Span[Annotated[float, Meta(ge=0, le=2.5)]] = (0.3, 1.0)
    hills: Span[Annotated[float, Meta(ge=0, le=2)]] = (0.0, 1.0)
    obstacles: Span[Annotated[int, Meta(ge=0, le=300)]] = (2, 16)
    traffic: Annotated[int, Meta(ge=0, le=20)] = 2
    merges: Annotated[int, Meta(ge=0, le=2)] = 0
