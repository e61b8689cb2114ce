"""Find an environment by id, `module:callable` or factory, and learn what it offers."""

import importlib
import importlib.metadata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import gymnasium as gym
import pettingzoo
from pettingzoo.utils.conversions import aec_to_parallel

from trainers.reading import import_callable, suggestion
from trainers.rollouts.adapters import (
    Batch,
    EnvAdapter,
    GymnasiumAdapter,
    LockstepBatch,
    NativeBatch,
    PettingZooAdapter,
)

Environment = str | Callable[..., Any]
ENTRY_POINTS = "roads_and_rivers.environments"


def name_of(env: Environment) -> str:
    if isinstance(env, str):
        return env
    named = getattr(env, "func", env)  # a functools.partial goes by its function
    return f"{named.__module__}:{getattr(named, '__qualname__', type(named).__name__)}"


@dataclass(frozen=True)
class EnvSpec:
    """An environment with its arguments. It can be sent to a worker process."""

    env: Environment
    args: Mapping[str, Any]

    def adapter(self, **extra: Any) -> EnvAdapter:
        """Make one environment."""
        kind, found = _look_up(self.env)
        makers: dict[str, Callable[..., Any]] = {
            "gymnasium": lambda **args: gym.make(found, **args),
            "pettingzoo": lambda **args: pettingzoo.make("parallel", found, **args),
            "factory": found,
        }
        try:
            made = makers[kind](**{**self.args, **extra})
        except (TypeError, gym.error.Error) as error:
            cause = str(error).partition(" was raised from the environment creator")[0]
            raise ValueError(f"{name_of(self.env)}: {cause}") from error
        if isinstance(made, pettingzoo.AECEnv) and made.metadata.get("is_parallelizable"):
            made = aec_to_parallel(made)
        if isinstance(made, pettingzoo.ParallelEnv):
            return PettingZooAdapter(made)
        if isinstance(made, gym.Env):
            return GymnasiumAdapter(made)
        raise ValueError(
            f"{name_of(self.env)} gave a {type(made).__name__},"
            " not a Gymnasium Env or a PettingZoo ParallelEnv"
        )

    def native_batch(self, worlds: int) -> NativeBatch | None:
        """Make the environment's own vector form, if it has one that takes these arguments."""
        kind, found = _look_up(self.env)
        if kind != "gymnasium" or gym.spec(found).vector_entry_point is None:
            return None
        try:
            env = gym.make_vec(found, 1, **self.args)
        except TypeError:
            return None
        freezes = env.metadata.get("freezes_finished_worlds", False)
        env.close()
        mode: dict[str, Any] = (
            {"autoreset_mode": gym.vector.AutoresetMode.DISABLED} if freezes else {}
        )
        return NativeBatch(gym.make_vec(found, worlds, **mode, **self.args), freezes)

    def batch(self, worlds: int) -> Batch:
        return self.native_batch(worlds) or LockstepBatch([self.adapter() for _ in range(worlds)])


@cache
def _import_registered() -> list[Any]:
    return [point.load() for point in importlib.metadata.entry_points(group=ENTRY_POINTS)]


def without_import(name: str) -> str:
    """Turn a name from a stored file into an id that is safe to look up."""
    _import_registered()
    module, _, bare = name.rpartition(":")
    if module and bare not in gym.registry:
        raise ValueError(
            f"this champion was trained on {name!r}; a stored file never imports code,"
            " so name the environment with --env"
        )
    return bare


def _look_up(env: Environment) -> tuple[str, Any]:
    if not isinstance(env, str):
        return "factory", env
    modules = _import_registered()
    module, _, name = env.rpartition(":")
    if module:  # Gymnasium's "module:Id", unless it turns out to name a callable
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:
            raise ValueError(f"{env}: {error}") from None
    if name in gym.registry:
        return "gymnasium", name
    if (zoo_name := name.replace("_v", "-v")) in pettingzoo.parallel_registry:
        return "pettingzoo", zoo_name
    if module and "-" not in name:
        return "factory", import_callable(env)
    hint = suggestion(name, [*gym.registry, *pettingzoo.parallel_registry])
    if "/" in name and not module:
        hint += " An id from another package needs its module, as in mpe2:mpe/simple_spread-v4."
    for found in modules:
        if not any(
            str(spec.entry_point).startswith(f"{found.__name__}.") for spec in gym.registry.values()
        ):
            where = found.__file__ or next(iter(found.__path__))
            hint = f"{where} hides the installed package {found.__name__!r}; rename or leave it"
    raise ValueError(f"unknown environment {env!r}; {hint}")
