"""Score a champion or any other policy, by one protocol."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from inputcheck.values import Arguments, Table
from jitcore.arrays import Float64Array, Int64Array
from trainers.evaluation import Evaluation, Policy, prepare_evaluation
from trainers.intervals import Interval, mean_interval
from trainers.rollouts.batches import single_numbers
from trainers.rollouts.env_spec import Environment, name_of
from trainers.rollouts.episodes import Episode
from trainers.rollouts.evaluator import Evaluator
from trainers.rollouts.policies import Per, SideBySide
from trainers.rollouts.seeds import evaluation_seeds
from trainers.runs.champion import SHIPPED

__all__ = ["SHIPPED", "Result", "score"]
_Scores = tuple[Float64Array, dict[str, Float64Array]]  # returns and last info, one an episode


@dataclass(frozen=True)
class Result:
    """What `score` found, and on which task."""

    env: str
    """The environment's name."""
    env_args: Table
    """The arguments that it was made with."""
    returns: Float64Array
    """Each episode's return."""
    last_info: dict[str, Float64Array]
    """The single numbers in `info` that every episode ended with, one an episode."""
    notes: tuple[str, ...]
    """How this task differs from the one that the champion trained on."""

    @property
    def mean_return(self) -> float:
        """The mean of `returns`."""
        return float(self.returns.mean())

    @property
    def interval(self) -> Interval | None:
        """Student's 95% interval for the mean, cut to the returns' range; None for one episode."""
        return mean_interval(self.returns)


def score(
    policy: Policy,
    env: Environment | None = None,
    *,
    env_args: Arguments | None = None,
    episodes: int = 100,
    seed: int = 0,
    per: Per = "agent",
    workers: int | None = None,
    side_by_side: bool = False,
) -> Result:
    """Play episodes that no training or validation has seen.

    Episode `i` is what a plain loop gives after `reset(seed=seed + i)`.

    Args:
        policy: A `Champion`, a run's folder, a champion's file, a shipped champion's name, or a
            function from an observation to an action, itself or as "module:callable".
        env: An id, "module:callable" or a factory. With none, or its own, a champion plays the
            task that it trained on, less any shaping of the reward.
        env_args: Arguments of the environment. They win over the champion's.
        episodes: How many to play.
        seed: The first episode's seed.
        per: Whether a function takes one agent's observation or the whole team's.
        workers: Cores for a champion to use; all by default.
        side_by_side: Play a function's episodes in one native batch, where there is one. That is
            quicker, and right only if the function keeps no memory between calls.

    Returns:
        Each episode's return, and the task that was played.

    Raises:
        ValueError: If the policy does not fit the environment, or the environment breaks its API.

    Example:
        >>> score("driving", "CollectiveDrive-Track3-Hard", env_args={"cars": 5}).mean_return
    """
    seeds = evaluation_seeds(seed, episodes)
    evaluation = prepare_evaluation(policy, env, env_args or {}, per)
    if evaluation.champion or side_by_side:
        returns, last_info = _in_batches(evaluation, seeds, workers)
    else:
        returns, last_info = _one_by_one(evaluation, seeds)
    spec = evaluation.spec
    return Result(name_of(spec.env), dict(spec.args), returns, last_info, evaluation.notes)


def _in_batches(evaluation: Evaluation, seeds: Int64Array, workers: int | None) -> _Scores:
    champion, all_seeds = evaluation.champion, seeds[None, None]
    with Evaluator([evaluation.survey], workers if champion else 1, exact=True) as evaluator:
        if champion:
            scores = evaluator.score(champion.encoding, [champion.network], all_seeds)
        elif evaluator.native:
            scores = evaluator.score(SideBySide(evaluation.per), [evaluation.policy], all_seeds)
        else:  # nothing would be gained
            return _one_by_one(evaluation, seeds)
    return scores.returns.ravel(), {key: values.ravel() for key, values in scores.last_info.items()}


def _one_by_one(evaluation: Evaluation, seeds: Int64Array) -> _Scores:
    returns, adapter = np.zeros(len(seeds)), evaluation.spec.adapter()
    last_info: dict[str, Float64Array] = defaultdict(lambda: np.full(len(seeds), np.nan))
    with closing(adapter.env):
        actor = evaluation.actor(adapter)
        for i, seed in enumerate(seeds.tolist()):
            episode = Episode(adapter, actor, seed, finite=False)
            for _ in episode:
                pass
            returns[i] = episode.total_reward
            for key, value in (
                single_numbers(episode.last_info) | adapter.shared_numbers()
            ).items():
                last_info[key][i] = value
    return returns, {key: values for key, values in last_info.items() if np.isfinite(values).all()}
