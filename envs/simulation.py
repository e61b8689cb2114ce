"""What a task provides so that the three views can publish it: a batch of worlds, in arrays."""

import inspect
import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from numbers import Real
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from inputcheck.names import nearest
from inputcheck.values import Arguments, Fields
from jitcore.arrays import (
    Array,
    BoolArray,
    Float32Array,
    Float64Array,
    FloatArray,
    Int64Array,
    UInt8Array,
    UInt64Array,
)
from jitcore.compiler import brief_kernel, helper, one_type_kernel
from jitcore.packing import pack
from jitcore.rng import scramble

MAX_AGENTS_IN_BATCH = 2_000_000
_FEW_VALUES = 16
_VIEW_ARGUMENTS = ("render_mode", "max_episode_steps", "max_cycles")
_NEXT_EPISODE = np.uint64(0xD1B54A32D192ED03)  # any odd word; keeps seed 0 from mapping to itself


class Outcome(NamedTuple):
    """What the last reset or step left. Kernels write it in place and the views copy it."""

    observations: Float32Array  # (worlds, agents, values)
    rewards: Float64Array  # (worlds, agents)
    active: BoolArray  # (worlds, agents) no rule has ended this agent's episode
    terminations: BoolArray  # (worlds, agents) one has
    truncations: BoolArray  # (worlds, agents) time ran out while this agent was active
    team_rewards: Float64Array  # (worlds,)
    terminated: BoolArray  # (worlds,) no agent is active
    truncated: BoolArray  # (worlds,) time ran out with an agent still active
    steps: Int64Array  # (worlds,) steps taken in this episode


@helper
def begin_episode(out: Outcome, world: int) -> None:
    """Make every agent of a world active, at step 0."""
    for agent in range(out.active.shape[1]):
        out.active[world, agent] = True
        out.terminations[world, agent] = out.truncations[world, agent] = False
        out.rewards[world, agent] = 0.0
    out.team_rewards[world] = 0.0
    out.terminated[world] = out.truncated[world] = False
    out.steps[world] = 0


@helper
def is_running(out: Outcome, world: int) -> bool:
    """Whether a world's episode has neither terminated nor been truncated."""
    return not (out.terminated[world] or out.truncated[world])


@helper
def begin_step(out: Outcome, world: int) -> bool:
    """Clear the last step's rewards, and say whether this world steps or stays frozen."""
    out.team_rewards[world] = 0.0
    for agent in range(out.active.shape[1]):
        out.rewards[world, agent] = 0.0
    return is_running(out, world)


@helper
def end_step(out: Outcome, world: int, max_steps: int) -> None:
    """Pay the team the mean over all its agents, departed ones too, and see if it is done."""
    agents = out.active.shape[1]
    out.steps[world] += 1
    total, anyone, is_late = 0.0, False, out.steps[world] >= max_steps
    for agent in range(agents):
        total += out.rewards[world, agent]
        anyone |= out.active[world, agent]
        out.terminations[world, agent] = not out.active[world, agent]
        out.truncations[world, agent] = out.active[world, agent] and is_late
    out.team_rewards[world] = total / agents
    out.terminated[world] = not anyone
    out.truncated[world] = anyone and is_late


def _first_outside(actions: FloatArray, low: np.floating, high: np.floating, out: Outcome) -> int:
    """Find a world in which an acting agent's action is NaN or out of range; -1 for none."""
    if actions.shape[2] <= _FEW_VALUES:  # then one pass over everything is quicker
        inside, values = True, actions.flat
        for i in range(actions.size):
            inside &= (values[i] >= low) & (values[i] <= high)
        if inside:
            return -1
    for world in range(actions.shape[0]):
        if not is_running(out, world):
            continue
        for agent in range(actions.shape[1]):
            inside = True
            for i in range(actions.shape[2]):
                inside &= (actions[world, agent, i] >= low) & (actions[world, agent, i] <= high)
            if out.active[world, agent] and not inside:
                return world
    return -1


_FIRST_OUTSIDE = {
    kind: one_type_kernel(_first_outside, brief_kernel) for kind in (np.float32, np.float64)
}


def checked_steps(steps: int) -> int:
    """Check a limit on an episode's steps."""
    if not isinstance(steps, Real) or not 1 <= steps < 2**63 or steps % 1:
        raise ValueError(f"a time limit must be a whole number of steps from 1, not {steps!r}")
    return int(steps)


def checked_levels(levels: int | None, first_level: int) -> range | None:
    """The seeds of the only tracks or worlds to play, if there is such a limit."""
    if levels is None and first_level:
        raise ValueError("first_level: it needs `levels`, the number to play")
    return None if levels is None else range(first_level, first_level + levels)


def checked_camera(camera: int | None, agents: int) -> int | None:
    """Check the number of the agent that pictures follow."""
    if camera is not None and camera >= agents:
        raise ValueError(f"camera: expected an agent from 0 to {agents - 1}, got {camera}")
    return camera


class Simulation(ABC):
    """A batch of independent worlds, each with a team of like agents.

    To write a task, pass its sizes and spaces to this constructor, implement `start` and
    `advance`, and `envs.register` the class. Its docstring is what `help(env)` shows.
    docs/extending.md has a whole example.

    Args:
        worlds: How many the batch has.
        agents: How many each world has.
        observation_space: Of one agent.
        action_space: Of one agent.
        max_steps: The step at which an episode is truncated.

    Attributes:
        out: The `Outcome` that `start` and `advance` write.
        agent_info: Arrays for `info`, each (worlds, agents, ...), and written in place.
        world_info: The same, each (worlds,).
        policy_args: The arguments that shape a policy's inputs, with their values.
        observation_names: A name for each value that one agent sees, for figures and warm starts.
        action_names: A name for each value, or each choice, of its action.
        picture_args: Arguments under which an episode's start is worth a picture.
        rules_version: Raise it whenever the rules change, so that old runs do not mix with new.
    """

    agent_name: ClassVar[str] = "agent"  # PettingZoo's agents are agent_0, agent_1, ...
    render_modes: ClassVar[tuple[str, ...]] = ()  # of "human", "rgb_array", "annotated" and "ansi"
    render_fps: ClassVar[int] = 10
    keys_help: ClassVar[str] = ""  # empty if the task cannot be played from a keyboard
    shaping_args: ClassVar[tuple[str, ...]] = ()  # they change the reward, to help learning
    reset_options: ClassVar[tuple[str, ...]] = ()  # the keys of `options` that `start` reads

    name = ""  # its id
    rules_version = 1
    levels: range | None = None  # see `keep_to`
    picture_args: Arguments = MappingProxyType({})
    observation_names: Sequence[str] = ()
    action_names: Sequence[str] = ()
    arguments: Fields | None = None  # if a `Fields` holds them, with a docstring for each

    def __init__(
        self,
        worlds: int,
        agents: int,
        observation_space: spaces.Box,
        action_space: spaces.Box | spaces.Discrete[np.int64],
        max_steps: int,
    ) -> None:
        if not 1 <= worlds * agents <= MAX_AGENTS_IN_BATCH:
            raise ValueError(
                f"num_envs: a batch holds 1 to {MAX_AGENTS_IN_BATCH:,} agents,"
                f" not {worlds} worlds of {agents}"
            )
        self.worlds, self.agents, self.max_steps = worlds, agents, max_steps
        self.observation_space, self.action_space = observation_space, action_space
        self.out = Outcome(
            observations=np.zeros((worlds, agents, observation_space.low.size), np.float32),
            rewards=np.zeros((worlds, agents)),
            active=np.zeros((worlds, agents), bool),
            terminations=np.ones((worlds, agents), bool),
            truncations=np.zeros((worlds, agents), bool),
            team_rewards=np.zeros(worlds),
            terminated=np.ones(worlds, bool),
            truncated=np.zeros(worlds, bool),
            steps=np.zeros(worlds, np.int64),
        )
        self.agent_info: dict[str, Array] = {"active": self.out.active}
        self.world_info: dict[str, Array] = {}
        self.policy_args: dict[str, object] = {}
        low, high = (
            np.tile(x.ravel(), agents) for x in (observation_space.low, observation_space.high)
        )
        self.state_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self.started = False
        self._seeds = scramble(np.arange(worlds, dtype=np.uint64) + np.uint64(secrets.randbits(63)))
        self._packed_out = pack(self.out)
        self._action_type: type[np.float32 | np.float64] = np.float32
        self._action_range: tuple[np.floating, np.floating] = (
            np.float32(-np.inf),
            np.float32(np.inf),
        )
        self._action_rule = "free of NaN"
        self._is_discrete = isinstance(action_space, spaces.Discrete)
        if isinstance(action_space, spaces.Discrete):
            first, last = action_space.start, action_space.start + action_space.n - 1
            self._action_range = (np.float32(first), np.float32(last))
            self._action_rule = f"a whole number from {first} to {last}"

    def reset(
        self,
        worlds: Int64Array,
        seeds: Sequence[int | None] | Array | None = None,
        options: Arguments | None = None,
    ) -> None:
        """Start new episodes in `worlds`. Without a seed, one follows from the world's last."""
        if options:
            self._check_options(options)
        chosen = scramble(self._seeds[worlds] + _NEXT_EPISODE)
        if seeds is not None:
            given = np.asarray(seeds)
            seeded = np.not_equal(given, np.array(None)) if given.dtype == object else slice(None)
            given = np.array(given[seeded].tolist()) if given.dtype == object else given
            if given.size and (given.dtype.kind not in "iu" or given.min() < 0):
                raise ValueError("a seed must be a whole number from 0 to 2**63 - 1")
            chosen[seeded] = given
        self.start(worlds, chosen, options or {})
        self._seeds[worlds] = chosen
        self.started = True

    def _check_options(self, options: Arguments) -> None:
        """Refuse what was surely meant for this task. Other keys may be a wrapper's own."""
        known = ("reset_mask", *self.reset_options)
        own = inspect.signature(type(self)).parameters
        arguments = self.arguments.__struct_fields__ if self.arguments else own
        for key in options.keys() - known:
            if key in (*arguments, *_VIEW_ARGUMENTS):
                raise ValueError(
                    f"options: {key!r} is an argument of the constructor, as in make(ID, {key}=...)"
                )
            if key == "seed":
                raise ValueError("options: give the seed as reset(seed=...)")
            if meant := nearest(str(key), known, likeness=0.8):
                raise ValueError(f"options: unknown key {key!r}; did you mean {meant!r}?")

    def step(self, actions: ArrayLike, shape: tuple[int, ...]) -> None:
        """Advance every running world. `shape` is the shape that the caller's view promises."""
        if not self.started:
            raise ResetNeeded("call reset() before step()")
        array = self._as_array(actions)
        if array.shape != shape:
            raise ValueError(f"expected actions of shape {shape}, got {array.shape}")
        array = array.reshape(self.worlds, self.agents, -1)
        low, high = self._action_range
        world = _FIRST_OUTSIDE[self._action_type](array, low, high, self._packed_out)
        if world >= 0:
            where = f" in world {world}" if self.worlds > 1 else ""
            got = np.array2string(array[world].ravel(), threshold=12)
            raise ValueError(f"an action must be {self._action_rule}, got {got}{where}")
        self.advance(array)

    def _as_array(self, actions: ArrayLike) -> FloatArray:
        try:
            array: FloatArray = np.asarray(actions, self._action_type, "C")
        except (TypeError, ValueError):
            raise ValueError(f"actions must be an array of numbers, got {actions!r:.80}") from None
        if self._is_discrete and np.asarray(actions).dtype.kind == "f" and (array % 1 > 0).any():
            raise ValueError(f"an action must be {self._action_rule}, got {actions!r:.80}")
        return array if array.flags.writeable else array.copy()  # read-only would compile anew

    def keep_to(self, levels: range | None) -> None:
        """Play only these levels, if any are given, and say in `info` which one a world is on."""
        self.levels = levels
        if levels:
            self.world_info["level"] = np.zeros(self.worlds, np.int64)

    def choose_levels(self, worlds: Int64Array, seeds: UInt64Array) -> UInt64Array:
        """The level that each seed plays. Seeds that count up go through the levels in turn."""
        assert self.levels is not None
        chosen = np.uint64(self.levels.start) + seeds % np.uint64(len(self.levels))
        self.world_info["level"][worlds] = chosen
        return chosen

    def running(self) -> BoolArray:
        """Which worlds are in the middle of an episode."""
        return ~(self.out.terminated | self.out.truncated)

    @abstractmethod
    def start(self, worlds: Int64Array, seeds: UInt64Array, options: Arguments) -> None:
        """Lay out each of `worlds` from its seed, call `begin_episode`, and write observations."""

    @abstractmethod
    def advance(self, actions: Float32Array) -> None:
        """Step every world for which `begin_step` is true, and then call `end_step` on it.

        `actions` is (worlds, agents, values), and has been checked. In between, write the
        observations and rewards, and clear `active` for each agent that leaves.
        """

    def team_info(self) -> dict[str, Array]:
        """`agent_info`, with what only PettingZoo's results have a place for."""
        own = {key: getattr(self.out, key) for key in ("rewards", "terminations", "truncations")}
        return self.agent_info | own

    def states(self) -> Float32Array:
        """A new array, with a row of `state_space` a world: by default, all observations."""
        return self.out.observations.reshape(self.worlds, -1).copy()

    def track_file(self, world: int) -> str:
        """The text of a file that holds a world's track, for `python -m envs save`."""
        raise ValueError(f"{self.name} has no track to save")

    def picture(self, world: int) -> UInt8Array:
        """Draw a world as RGB, with nothing that is not in it, so that agents can learn from it."""
        raise NotImplementedError

    def annotated_picture(self, world: int) -> UInt8Array:
        """Draw a world for people, with whatever explains it."""
        return self.picture(world)

    def overview(self, world: int) -> UInt8Array:
        """Draw all of a world, for `python -m envs draw`."""
        return self.annotated_picture(world)

    def text(self, world: int) -> str:
        """Draw a world as text, if `render_modes` has "ansi"."""
        raise NotImplementedError

    def action_for_keys(self, held: Collection[str], pressed: Collection[str]) -> ArrayLike | None:
        """Give one agent's action for the keyboard's state, or None to wait for a key."""
        raise NotImplementedError

    def rules_text(self) -> str:
        """The task's docstring, then each argument's line from its own, with its value now."""
        lines = [f"{self.name}: {inspect.getdoc(type(self))}"]
        if self.arguments is not None:
            lines += ["", "Arguments:"]
            meanings = {}
            for kind in reversed(type(self.arguments).__mro__):
                for line in inspect.cleandoc(kind.__doc__ or "").splitlines():
                    name, _, meaning = line.partition(": ")
                    if name in self.arguments.__struct_fields__:
                        meanings[name] = meaning  # a subclass's replaces its base's
            for name, meaning in meanings.items():
                lines.append(f"    {name}={getattr(self.arguments, name)!r:.40}: {meaning}")
        return "\n".join(lines)
