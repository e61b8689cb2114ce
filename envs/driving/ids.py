"""Each driving id as data: the type of its arguments, and where its tracks come from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from envs.driving.arguments import (
    BottleneckArguments,
    CircuitArguments,
    CustomArguments,
    DrivingArguments,
    FileArguments,
    RandomArguments,
    ScenarioArguments,
    TrainingArguments,
)
from envs.driving.simulation import Driving
from envs.driving.track.circuits import random_circuit
from envs.driving.track.generators import random_track
from envs.driving.track.scenarios import random_bottleneck, random_junction, random_roundabout
from envs.driving.track.schema import BUILT_IN
from envs.driving.track.sources import TrackSource, from_file, from_users_file, generated
from inputcheck.values import checked

Chosen = TypeVar("Chosen", bound=DrivingArguments)


@dataclass(frozen=True)
class DrivingId(Generic[Chosen]):
    """Call it to make the id's simulation."""

    arguments: type[Chosen]
    tracks: Callable[[Chosen], TrackSource]

    def __call__(self, worlds: int, /, **given: object) -> Driving:
        """Check the arguments that were `given` to `make`, and build `worlds` worlds."""
        arguments = checked(given, self.arguments, "")
        return Driving(worlds, arguments, self.tracks(arguments))


def _built_in(
    name: str, arguments: type[FileArguments] = FileArguments
) -> DrivingId[FileArguments]:
    return DrivingId(arguments, partial(from_file, BUILT_IN / f"{name}.toml"))


TRACK1 = _built_in("track1", TrainingArguments)
TRACK2_EASY = _built_in("track2-easy")
TRACK2_MEDIUM = _built_in("track2-medium")
TRACK2_HARD = _built_in("track2-hard")
TRACK3_EASY = _built_in("track3-easy")
TRACK3_MEDIUM = _built_in("track3-medium")
TRACK3_HARD = _built_in("track3-hard")
TRACK4_EASY = _built_in("track4-easy")
TRACK4_MEDIUM = _built_in("track4-medium")
TRACK4_HARD = _built_in("track4-hard")
RANDOM = DrivingId(RandomArguments, partial(generated, random_track))
CIRCUIT = DrivingId(CircuitArguments, partial(generated, random_circuit))
JUNCTION = DrivingId(ScenarioArguments, partial(generated, random_junction))
ROUNDABOUT = DrivingId(ScenarioArguments, partial(generated, random_roundabout))
BOTTLENECK = DrivingId(BottleneckArguments, partial(generated, random_bottleneck))
CUSTOM = DrivingId(CustomArguments, from_users_file)
