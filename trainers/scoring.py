"""Score a champion or any other policy, by one protocol."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from jitcore.arrays import Array
from trainers.reading import import_callable
from trainers.rollouts.env_spec import Environment, EnvSpec, name_of, without_import
from trainers.rollouts.evaluator import Evaluator
from trainers.rollouts.policies import Controller, Functions
from trainers.rollouts.seeds import evaluation_seeds
from trainers.runs.champion import Champion, load_champion

SHIPPED = Path(__file__).parent / "champions"
Policy = str | Path | Champion | Callable[[Any], Any]
Per = Literal["agent", "team"]


class Evaluation(NamedTuple):
    """A policy, and the environment that it will play."""

    spec: EnvSpec
    controller: Controller
    policy: Any
    champion: Champion | None


def find_policy(policy: Policy) -> Callable[[Any], Any]:
    """Take a run, a champion's file, a shipped champion's name or `module:callable`."""
    if callable(policy):
        return policy
    if not Path(policy).exists():
        if ":" in str(policy):
            found: Callable[[Any], Any] = import_callable(str(policy))
            return found
        if (SHIPPED / f"{policy}.json").exists():
            return load_champion(SHIPPED / f"{policy}.json")
    return load_champion(policy)


def prepare_evaluation(
    policy: Policy, env: Environment | None, env_args: Mapping[str, Any], per: Per
) -> Evaluation:
    """A champion brings its `policy_args`, and no other argument that it was trained with."""
    found = find_policy(policy)
    if not isinstance(found, Champion):
        if env is None:
            raise ValueError("a policy that is not a champion needs --env")
        return Evaluation(EnvSpec(env, env_args), Functions(per), found, None)
    env = env or without_import(found.metadata.env)
    probe = EnvSpec(env, env_args).adapter().env
    theirs = probe.metadata.get("policy_args", {})
    probe.close()
    kept = {k: v for k, v in found.metadata.policy_args.items() if k in theirs and v != theirs[k]}
    spec = EnvSpec(env, kept | dict(env_args))
    adapter = spec.adapter()
    adapter.env.close()
    found.check(adapter.team, name_of(env))
    return Evaluation(spec, found.encoding, found.network, found)


@dataclass(frozen=True)
class Result:
    env: str
    returns: Array  # one an episode
    last_info: dict[str, Array]  # the environment's single numbers as each episode ended

    @property
    def mean_return(self) -> float:
        return float(self.returns.mean())

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval for the mean; one episode gives none."""
        return mean_interval(self.returns)


def mean_interval(values: Array) -> tuple[float, float] | None:
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    reach = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(len(values))
    return float(np.mean(values) - reach), float(np.mean(values) + reach)


def score(
    policy: Policy,
    env: Environment | None = None,
    *,
    env_args: Mapping[str, Any] | None = None,
    episodes: int = 100,
    seed: int = 0,
    per: Per = "agent",
    workers: int | None = None,
) -> Result:
    """Play episodes with seeds from `seed` up, which no training or validation ever uses.

    A function is called with one agent's observation, or with the team's if `per` is "team".
    Episodes run side by side, so it must keep no memory between calls.
    """
    seeds = evaluation_seeds(seed, episodes)
    evaluation = prepare_evaluation(policy, env, env_args or {}, per)
    with Evaluator([evaluation.spec], workers if evaluation.champion else 1) as evaluator:
        scores = evaluator.score(evaluation.controller, [evaluation.policy], seeds[None, None])
    last_info = {key: values.ravel() for key, values in scores.last_info.items()}
    return Result(name_of(evaluation.spec.env), scores.returns.ravel(), last_info)
