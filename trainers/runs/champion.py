"""A trained network with all that it needs to act: stored as JSON, and callable as a policy."""

import math
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from gymnasium import spaces

from hyperneat import Network, Substrate
from trainers.reading import plain, read_text, typed
from trainers.rollouts.policies import Encoding, NetworkActor
from trainers.rollouts.team import Team
from trainers.runs.folder import BEST, CHAMPION, SETTINGS

MAX_CHAMPION_BYTES = 200_000_000
Extent = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Shape = Annotated[tuple[Extent, ...], msgspec.Meta(max_length=8)]


@dataclass(frozen=True, kw_only=True)
class StoredActions:
    """An action space. `low` and `high` have one value, or one for each element."""

    kind: Literal["Box", "Discrete", "MultiDiscrete", "MultiBinary"]
    shape: Shape
    dtype: str
    low: tuple[float | None, ...]  # None is unbounded
    high: tuple[float | None, ...]

    @classmethod
    def of(cls, space: Any) -> "StoredActions":
        low: Any = 0
        high: Any = 1
        if isinstance(space, spaces.Box):
            low, high = space.low, space.high
        elif not isinstance(space, spaces.MultiBinary):
            low, high = (
                space.start,
                space.start + getattr(space, "nvec", getattr(space, "n", 0)) - 1,
            )
        bounds = [np.ravel(x).astype(float).tolist() for x in (low, high)]
        bounds = [x[:1] if len(set(x)) == 1 else x for x in bounds]
        low, high = (tuple(v if math.isfinite(v) else None for v in x) for x in bounds)
        kind: Any = next(k for k in KINDS if isinstance(space, getattr(spaces, k)))
        return cls(kind=kind, shape=space.shape, dtype=str(space.dtype), low=low, high=high)

    def space(self) -> spaces.Space[Any]:
        low, high = (
            np.resize([sign * math.inf if v is None else v for v in values], self.shape)
            for sign, values in ((-1, self.low), (1, self.high))
        )
        if self.kind == "Box":
            dtype = np.dtype(self.dtype)
            return spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype.type)
        if self.kind == "MultiBinary":
            return spaces.MultiBinary(self.shape)
        if self.kind == "Discrete":
            return spaces.Discrete(int(high - low + 1), start=int(low))
        return spaces.MultiDiscrete(high - low + 1, start=low)


KINDS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")


@dataclass(frozen=True, kw_only=True)
class ChampionMetadata:
    """Our additions under `metadata` in `champion.json`."""

    champion_format_version: Literal[1] = 1
    env: str
    rules_version: int | None = None
    policy_args: dict[str, Any]
    input_shape: Shape
    actions: StoredActions
    bias_input: bool = False
    substrate: Substrate | None = None
    generation: int
    fitness: float  # its return in that generation
    validation_return: float | None = None
    command: str | None = None  # what made a champion that ships with the package


class Champion:
    """Call it with an observation to get the action.

    It takes one agent's observation, a team's (agent after agent), or any batch of either. A
    Dict or Discrete observation goes through `gymnasium.spaces.flatten` first.
    """

    def __init__(self, network: Network, facts: ChampionMetadata) -> None:
        self.network, self.metadata = network, facts
        self.encoding = Encoding(facts.substrate, facts.bias_input)
        sight = spaces.Box(-np.inf, np.inf, facts.input_shape)
        self._team = Team(1, sight, facts.actions.space())
        self.check(self._team, "its own metadata")
        self.reset()

    def check(self, team: Team, env: str) -> None:
        """Refuse an environment whose agents this network does not fit."""
        needed, has = self.encoding.io_sizes(team), (self.network.inputs, self.network.outputs)
        if needed != has:
            raise ValueError(f"the champion has (inputs, outputs) {has}, but {env} needs {needed}")

    def reset(self) -> None:
        """Clear a recurrent network's memory. Call it as each episode starts."""
        self._actor: NetworkActor | None = None
        self._rows = 0

    def __call__(self, observation: Any) -> Any:
        seen, shape = np.array(observation, np.float32, order="C"), self.metadata.input_shape
        size, action_shape = math.prod(shape), self.metadata.actions.shape
        if seen.shape[seen.ndim - len(shape) :] == shape:
            result = (*seen.shape[: seen.ndim - len(shape)], *action_shape)
        elif len(shape) == 1 and seen.ndim and seen.size and seen.shape[-1] % size == 0:
            result = (*seen.shape[:-1], -1)
        else:
            raise ValueError(f"expected observations of shape {shape}, got {seen.shape}")
        rows = seen.size // size
        if self._actor is None or rows != self._rows:
            self._actor, self._rows = self.encoding.actor([self.network], self._team, rows), rows
        actions = self._actor(seen.reshape(rows, size), np.ones(rows, bool))
        return actions.reshape(result).copy()[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return Champion, (self.network, self.metadata)

    def to_bytes(self) -> bytes:
        data = self.network.to_json(plain(self.metadata))
        return msgspec.json.format(msgspec.json.encode(data)) + b"\n"


def load_champion(run: str | Path, generation: int | None = None) -> Champion:
    """Load a run's folder or a champion's file; with `generation`, that generation's best."""
    path = Path(run, CHAMPION) if Path(run).is_dir() else Path(run)
    if not path.exists():
        unfinished = (Path(run) / SETTINGS).exists()
        raise ValueError(
            f"{run} has no champion yet; finish it with --resume"
            if unfinished
            else f"{run}: no run folder or champion file there"
        )
    text = read_text(path, MAX_CHAMPION_BYTES)
    try:
        data = msgspec.json.decode(text, type=dict[str, Any])
        metadata = msgspec.convert(data.get("metadata"), dict[str, Any])
        if generation is not None:
            with (path := path.with_name(BEST)).open("rb") as log:
                line = next(islice(log, generation, None), None) if generation >= 0 else None
            if line is None:
                raise ValueError(f"there is no generation {generation}")
            data = msgspec.json.decode(line, type=dict[str, Any])
            metadata |= {"validation_return": None} | data["metadata"]
        facts = typed(metadata, ChampionMetadata, "metadata")
        if math.prod(facts.input_shape) + math.prod(facts.actions.shape) > 10_000_000:
            raise ValueError("its spaces are too large")
        return Champion(Network.from_json(data), facts)
    except (
        ValueError,
        TypeError,
        KeyError,
        ArithmeticError,
        AssertionError,
        RecursionError,
    ) as error:
        raise ValueError(f"{path}: {error}") from None
