"""Find an environment by id, `module:callable` or factory, and make it."""

import contextlib
import importlib
import importlib.metadata
import inspect
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from types import ModuleType

import cloudpickle
import gymnasium as gym
import pettingzoo
from pettingzoo.env_registry.exceptions import PettingZooRegistryError
from pettingzoo.utils.conversions import aec_to_parallel

from inputcheck.names import nearest
from inputcheck.values import Arguments, Table
from trainers.rollouts.adapters import EnvAdapter, GymnasiumAdapter, PettingZooAdapter
from trainers.rollouts.batches import NativeBatch
from trainers.rollouts.one_world import OneWorld
from trainers.user_code import Function, import_callable, import_module

Environment = str | Function  # an id, "module:callable" or a factory
ENTRY_POINTS = "roads_and_rivers.environments"
_TAKES_TURNS = "is turn-based, and the trainers need agents that act together (a ParallelEnv)"


def name_of(env: Environment) -> str:
    """An id as it is, or a function's `module:name`."""
    if isinstance(env, str):
        return env
    if not callable(env):
        raise ValueError(
            f"expected an id or a function that makes a new environment, got the instance {env}."
            " Episodes run side by side, so they cannot share one"
        )
    named = getattr(env, "func", env)  # a functools.partial goes by its function
    return f"{named.__module__}:{getattr(named, '__qualname__', type(named).__name__)}"


def same_task(first: str, second: str) -> bool:
    """Whether two names mean one environment, as `envs:RiverCrossing` and `RiverCrossing` do."""
    return first == second or (_registered_id(first) or first) == _registered_id(second)


@dataclass(frozen=True)
class EnvSpec:
    """An environment with its arguments. It can be sent to a worker process."""

    env: Environment
    args: Arguments
    files: Mapping[str, Path] = field(default_factory=dict)  # where a file that they name now is
    protocol: int = 2  # see `Settings.protocol`

    @property
    def located_args(self) -> Table:
        """The arguments, with each of `files` at its present place."""
        return {
            key: str(self.files.get(value, value)) if isinstance(value, str) else value
            for key, value in self.args.items()
        }

    @property
    def is_registered(self) -> bool:
        """Whether `env` is an id, and not a factory or the name of one."""
        return isinstance(self.env, str) and _registered_id(self.env) is not None

    @property
    def _makes_batches(self) -> bool:
        return not self.is_registered and "num_envs" in _parameters(self.maker())

    def maker(self) -> Function:
        """The function that takes the arguments and makes one environment."""
        if not isinstance(self.env, str):
            return self.env
        module, _, name = self.env.rpartition(":")
        if module:  # Gymnasium's "module:Id", unless it turns out to name a callable
            import_module(module, self.env)
        found = _registered_id(self.env)
        if found in gym.registry:
            return partial(gym.make, found)
        if found in pettingzoo.parallel_registry:
            return partial(pettingzoo.make, "parallel", found)
        if found is not None:
            raise ValueError(f"{self.env} {_TAKES_TURNS}")
        if module and "-" not in name:
            return import_callable(self.env)
        raise ValueError(f"unknown environment {self.env!r}; {_hint(module, name)}")

    def adapter(self, **extra: object) -> EnvAdapter:
        """Make one environment."""
        name, make = name_of(self.env), self.maker()
        try:
            made = make(
                **self.located_args | extra | ({"num_envs": 1} if self._makes_batches else {})
            )
        except (TypeError, gym.error.Error, PettingZooRegistryError) as error:
            cause = str(error).partition(" was raised from the environment creator")[0]
            raise ValueError(f"{name}: {cause}") from error
        if isinstance(made, gym.vector.VectorEnv):
            if not self._makes_batches or made.num_envs != 1:
                raise ValueError(f"{name} gives a VectorEnv, so it must take num_envs and use it")
            made = OneWorld(made)
        if isinstance(made, pettingzoo.AECEnv):
            if not made.metadata.get("is_parallelizable"):
                raise ValueError(f"{name} {_TAKES_TURNS}")
            made = aec_to_parallel(made)
        if isinstance(made, pettingzoo.ParallelEnv):
            return PettingZooAdapter(made, self.protocol)
        if isinstance(made, gym.Env):
            return GymnasiumAdapter(made, self.protocol)
        if any(kind.__module__.partition(".")[0] == "gym" for kind in type(made).__mro__):
            raise ValueError(
                f"{name} is an environment of the old gym package; update it to Gymnasium, or"
                " wrap it with the shimmy package"
            )
        raise ValueError(
            f"{name} gave a {type(made).__name__}, not a Gymnasium Env or a PettingZoo ParallelEnv"
        )

    def native_batch(self, worlds: int) -> NativeBatch | None:
        """Make the environment's own vector form, if it has one that takes these arguments."""
        name = _registered_id(self.env) if isinstance(self.env, str) else None
        if self._makes_batches:
            make = partial(self.maker(), **self.located_args)
        elif name in gym.registry and gym.spec(name).vector_entry_point is not None:
            make = partial(gym.make_vec, name, **self.located_args)
        else:
            return None
        try:
            env = make(num_envs=1)
        except (TypeError, gym.error.Error):
            return None
        can_freeze = env.metadata.get("freezes_finished_worlds")
        env.close()
        if can_freeze and {"autoreset_mode", "**"} & _parameters(make):
            make = partial(make, autoreset_mode=gym.vector.AutoresetMode.DISABLED)
        if env.metadata.get("can_skip_copies") and not self._makes_batches:  # so, no wrappers
            make = partial(make, copy=False)
        return NativeBatch(make(num_envs=worlds))


def _parameters(function: Function) -> set[str]:
    """The names of a function's parameters, with "**" for any `**kwargs`."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # one of Python's own, which has no signature
        return set()
    return {"**" if each.kind is each.VAR_KEYWORD else each.name for each in parameters}


def without_import(name: str) -> str:
    """Turn a name from a stored file into an id that is safe to look up."""
    if ":" in name and _registered_id(name) is None:
        raise ValueError(
            f"this champion was trained on {name!r}; a stored file never imports code,"
            " so name the environment with --env"
        )
    return name.rpartition(":")[2]


def registrations() -> list[bytes]:
    """Every id that this process knows, for a worker that has not run the user's script."""
    pickled = []
    for library, registry in enumerate(_registries()):
        for entry in registry.items():
            with contextlib.suppress(Exception):  # another package's, which need not concern us
                pickled.append(cloudpickle.dumps((library, *entry)))
    return pickled


def register_all(pickled: list[bytes]) -> None:
    """In a worker process, take over the `registrations` of its parent."""
    _import_registered()
    # A global effect, but on a process of ours: a package may register its ids again as it loads.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    for each in pickled:
        with contextlib.suppress(Exception):
            library, name, spec = cloudpickle.loads(each)
            _registries()[library][name] = spec


def _registries() -> tuple[Table, ...]:
    return gym.registry, pettingzoo.parallel_registry, pettingzoo.aec_registry


@cache
def _import_registered() -> list[ModuleType]:
    return [point.load() for point in importlib.metadata.entry_points(group=ENTRY_POINTS)]


def _registered_id(name: str) -> str | None:
    """The id in a name, if either library knows it. PettingZoo's may have `_v3` for `-v3`."""
    _import_registered()
    bare = name.rpartition(":")[2]
    if bare in gym.registry:
        return bare
    dashed = "-v".join(bare.rsplit("_v", 1))
    known = pettingzoo.parallel_registry.keys() | pettingzoo.aec_registry.keys()
    return next((each for each in (bare, dashed) if each in known), None)


def _hint(module: str, name: str) -> str:
    for package in _import_registered():
        entry_points = (str(spec.entry_point) for spec in gym.registry.values())
        if not any(point.startswith(f"{package.__name__}.") for point in entry_points):
            where = package.__file__ or next(iter(package.__path__))
            return f"{where} hides the installed package {package.__name__!r}; rename or leave it"
    hints = []
    if match := nearest(name, [*gym.registry, *pettingzoo.parallel_registry]):
        hints.append(f"did you mean {match!r}?")
    if not module and (not match or "/" in name):
        hints.append(f"an id from another package needs that package first, as in PACKAGE:{name}")
    return " ".join(hints) or f"{module} registers no such id"
