"""A trained network with all that it needs to act: stored as JSON, and callable as a policy."""

import math
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from gymnasium import spaces
from msgspec import field
from numpy.typing import ArrayLike

from hyperneat import Network, Substrate
from inputcheck.files import read_text
from inputcheck.values import Fields, Table, checked, plain
from jitcore.arrays import BoolArray, Float32Array, RecordArray
from trainers.result_files import ELITE_NETWORKS
from trainers.rollouts.encodings import encoding_for
from trainers.rollouts.episodes import check_finite
from trainers.rollouts.masks import as_masks
from trainers.rollouts.policies import Actor
from trainers.rollouts.scaling import Scaling
from trainers.rollouts.survey import Survey
from trainers.rollouts.team import Team
from trainers.runs.actions import Shape, StoredActions
from trainers.runs.files import BEST, BEST_SO_FAR, CHAMPION, HISTORY, SETTINGS, replace_file
from trainers.runs.history import read_table
from trainers.runs.identity import read_stored
from trainers.runs.inputs import is_storable
from trainers.settings import Inherited

SHIPPED = Path(__file__).parent.parent / "champions"
MAX_CHAMPION_BYTES = 200_000_000
MAX_SPACE_VALUES = 10_000_000
_SIGNS_OF_DAMAGE = ValueError, TypeError, KeyError, ArithmeticError, AssertionError, RecursionError


class ChampionMetadata(Fields, frozen=True, kw_only=True):
    """Our additions under `metadata` in `champion.json`."""

    champion_format_version: Literal[1, 2] = 2
    env: str
    rules_version: int | None = None
    protocol: Literal[1, 2] = 1  # see `Settings.protocol`
    env_args: Table | None = None  # that it trained with; None if its file does not say
    unstored_args: tuple[str, ...] = ()  # the names of more of them, which JSON cannot hold
    file_checksums: dict[str, int] = field(default_factory=dict)  # of files that `env_args` name
    variants: int = 0  # how many the preset had
    policy_args: Table
    input_shape: Shape
    scaling: Scaling | None = None
    observation_names: tuple[str, ...] = ()  # one for each value, if the environment gave them
    action_names: tuple[str, ...] = ()  # likewise, for each value or choice of an action
    actions: StoredActions
    masked: bool = False  # whether it trained under an action mask
    mask_offset: Annotated[int, msgspec.Meta(ge=0)] | None = None  # if its inputs hold that mask
    bias_input: bool = False
    substrate: Substrate | None = None
    generation: int
    fitness: float  # its return in that generation
    validation_return: float | None = None
    command: str | None = None  # what made a champion that ships with the package


class Champion:
    """A trained policy. Call it with an observation to get the action.

    It takes one agent's observation, a team's (agent after agent), or any batch of either. A
    Dict or Discrete observation goes through `gymnasium.spaces.flatten` first.

    Attributes:
        network: What evolved: the controller itself, or the CPPN that paints it.
        metadata: The task that it trained on, and how well it did there.
        team: One agent's spaces, with the observation as the network takes it.
        folder: Where its run is kept, if anywhere.

    Example:
        >>> champion = load_champion("runs/pole")
        >>> observation, info = env.reset()
        >>> env.step(champion(observation))
    """

    def __init__(
        self,
        network: Network,
        metadata: ChampionMetadata,
        folder: Path | None = None,
        has_run: bool = False,
    ) -> None:
        self._has_run = has_run
        self.network, self.metadata, self.folder = network, metadata, folder
        self.live_args: Table = {}  # `env_args` as the objects that `train` was given
        self.encoding = encoding_for(metadata.substrate, metadata.bias_input, metadata.scaling)
        sight = spaces.Box(-np.inf, np.inf, metadata.input_shape)
        self.team = Team(1, sight, metadata.actions.space())
        self.check(self.team, "its own metadata")
        self.reset()

    def check(self, team: Team, env: str) -> None:
        """Raise `ValueError` if this network does not fit the agents of the environment `env`."""
        own, trained_on = self.team, self.metadata.env
        alike = StoredActions.kind_of(team.action_space) == self.metadata.actions.kind
        if not (alike and self.encoding.carries_over(own, team)):
            raise ValueError(
                f"the champion was trained on {trained_on}, and does not fit {env}: there an agent"
                f" sees {team.input_shape} values and acts in {team.action_space}, not"
                f" {own.input_shape} and {own.action_space}"
            )
        needed, has = self.encoding.io_sizes(team), (self.network.inputs, self.network.outputs)
        if needed != has:
            raise ValueError(
                f"the champion, trained on {trained_on}, has (inputs, outputs) {has},"
                f" but {env} needs {needed}"
            )
        scaling, values = self.metadata.scaling, math.prod(team.input_shape)
        if scaling and len(scaling.centre) not in (1, values):
            raise ValueError(
                f"the champion scales {len(scaling.centre)} observed values, but {env} has {values}"
            )

    @property
    def run_folder(self) -> Path | None:
        """The folder of the run that made it, unless it came from a file of its own."""
        return self.folder if self._has_run and self.folder and self.folder.exists() else None

    @property
    def history(self) -> RecordArray:
        """Its run's `history.csv`, a row a generation: `history["best_return"]` is a column."""
        if self.run_folder is None:
            raise ValueError("a champion's file holds no history; load its run's folder")
        return read_table(self.run_folder / HISTORY)

    @property
    def inherited(self) -> Inherited:
        """What a run that starts from this champion takes over."""
        return Inherited(self.metadata.substrate, self.metadata.bias_input, self.network.recurrent)

    def arguments_for(self, task: Survey, settled: Collection[str]) -> Table:
        """The arguments, besides the `settled`, that would make a task show it what it knows."""
        theirs = task.metadata.get("policy_args", {})
        return {
            key: value
            for key, value in self.metadata.policy_args.items()
            if key in theirs and key not in settled and not _alike(value, theirs[key])
        }

    def reset(self) -> None:
        """Clear a recurrent network's memory. Call it as each episode starts."""
        self._actor: Actor | None = None
        self._rows = 0

    def __call__(self, observation: ArrayLike, action_mask: ArrayLike | None = None) -> Any:
        """Choose actions.

        Args:
            observation: One agent's, a team's, or a batch of either. A recurrent network keeps a
                memory for each agent in it, so pass a whole team in one call.
            action_mask: The legal choices, for an environment that gives them in its info. A mask
                inside the observation is found there.

        Returns:
            The actions, with the observation's leading axes.

        Raises:
            ValueError: If the observation has the wrong shape or is not finite, or if the champion
                trained with a mask and now has none.
        """
        if isinstance(observation, dict):
            raise ValueError("pass a Dict observation through gymnasium.spaces.flatten first")
        inputs, shape = np.array(observation, np.float32, order="C"), self.metadata.input_shape
        size, action_shape = math.prod(shape), self.metadata.actions.shape
        if inputs.shape[inputs.ndim - len(shape) :] == shape:
            result = (*inputs.shape[: inputs.ndim - len(shape)], *action_shape)
        elif len(shape) == 1 and inputs.ndim and inputs.size and inputs.shape[-1] % size == 0:
            result = (*inputs.shape[:-1], -1)
        else:
            raise ValueError(f"expected observations of shape {shape}, got {inputs.shape}")
        inputs, rows = inputs.reshape(-1, size), inputs.size // size
        check_finite(inputs)
        if self._actor is None or rows != self._rows:
            self._actor, self._rows = self.encoding.actor([self.network], self.team, rows), rows
        actions = self._actor(inputs, np.ones(rows, bool), self._masks(inputs, action_mask))
        return actions.reshape(result).copy()[()]

    def _masks(self, inputs: Float32Array, given: ArrayLike | None) -> BoolArray | None:
        offset = self.metadata.mask_offset
        if given is None and offset is not None:
            given = inputs[:, offset : offset + math.prod(self.team.output_shape)]
        if given is None and self.metadata.masked:
            raise ValueError(
                "this champion trained with an action mask;"
                ' call it as champion(observation, info["action_mask"])'
            )
        return None if given is None else as_masks(given, self.team, len(inputs))

    def __reduce__(self) -> tuple[object, ...]:
        return Champion, (self.network, self.metadata, self.folder, self._has_run)

    def to_bytes(self) -> bytes:
        """The contents of `champion.json`."""
        data = self.network.to_json(plain(self.metadata))
        return msgspec.json.format(msgspec.json.encode(data)) + b"\n"

    def save(self, path: str | Path) -> None:
        """Write the champion as one JSON file, which `load_champion` and every command take.

        Raises:
            ValueError: If `path` holds anything but a saved champion, which it would replace.
        """
        path = Path(path)
        if path.suffix.lower() == ".onnx":
            raise ValueError("save writes JSON; for ONNX, use trainers.export.export_onnx")
        if path.is_dir() or (path.name == CHAMPION and path.with_name(SETTINGS).exists()):
            raise ValueError(f"{path} is a folder, or a run's own champion; name a new file")
        if path.exists():
            try:
                load_champion(path)
            except ValueError:
                raise ValueError(f"{path} exists, and is not a champion; name a new file") from None
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, self.to_bytes())


def _alike(first: object, second: object) -> bool:
    """Whether two values are equal, taking a list for a tuple, as JSON does."""
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_alike, first, second))
    return bool(plain(first) == plain(second))


def load_champion(
    run: str | Path, generation: int | None = None, elite: int | None = None
) -> Champion:
    """Load a stored champion. This never runs code that the file names.

    Args:
        run: A run's folder, a champion's file, or a shipped champion's name.
        generation: Take this generation's best, counting from 0, in place of the champion.
        elite: Take this elite of a MAP-Elites run instead, by its number in `elites.csv`.

    Returns:
        The champion, ready to call.

    Raises:
        ValueError: If there is no such champion, or its file is damaged.
    """
    path = Path(run, CHAMPION) if Path(run).is_dir() else Path(run)
    if not Path(run).exists() and str(run) in (each.stem for each in SHIPPED.iterdir()):
        path = SHIPPED / f"{run}.json"
    if not path.exists():
        raise ValueError(_why_none(Path(run)))
    if generation is not None and elite is not None:
        raise ValueError("give a generation or an elite, not both")
    has_run = path.name in (CHAMPION, BEST_SO_FAR) and path.with_name(HISTORY).exists()
    text = read_text(path, MAX_CHAMPION_BYTES)
    try:
        data = msgspec.json.decode(text, type=Table)
        table = msgspec.convert(data.get("metadata"), Table)
        if "env_args" not in table and path.name == CHAMPION:
            table |= _arguments_of_format_1(path.parent, table.get("env"))
        for kind, log, number in ("generation", BEST, generation), ("elite", ELITE_NETWORKS, elite):
            if number is not None:
                data = _line_of(path := path.with_name(log), kind, number)
                table |= {"validation_return": None} | data["metadata"]
        metadata = checked(table, ChampionMetadata, "metadata")
        if math.prod(metadata.input_shape) + math.prod(metadata.actions.shape) > MAX_SPACE_VALUES:
            raise ValueError("its spaces are too large")
        return Champion(Network.from_json(data), metadata, path.parent, has_run)
    except _SIGNS_OF_DAMAGE as error:
        raise ValueError(f"{path}: {error}") from None


def _why_none(run: Path) -> str:
    if not (run / SETTINGS).exists():
        return f"{run}: no run folder or champion file there"
    best = f", or take its best so far, {run / BEST_SO_FAR}" if (run / BEST_SO_FAR).exists() else ""
    return f"{run} has no champion yet; finish it with --resume{best}"


def _line_of(log: Path, kind: str, number: int) -> Table:
    line = None
    if number >= 0 and log.exists():
        with log.open("rb") as lines:
            line = next(islice(lines, number, None), None)
    if line is None:
        raise ValueError(f"there is no {kind} {number}")
    return msgspec.json.decode(line, type=Table)


def _arguments_of_format_1(folder: Path, env: object) -> Table:
    """A champion of format 1 does not hold its task's arguments, but its run's settings do."""
    stored = read_stored(folder) if (folder / SETTINGS).exists() else {}
    if stored.get("env") != env:
        return {}
    arguments = stored.get("env_args", {})
    # It wrote an object that TOML cannot hold as "<ItsType>".
    lost = [k for k, v in arguments.items() if not is_storable(v) or re.search("'<\\w+>'", repr(v))]
    return {
        "env_args": {key: value for key, value in arguments.items() if key not in lost},
        "unstored_args": lost,
        "file_checksums": stored.get("file_checksums", {}),
        "variants": len(stored.get("variants", ())),
    }
