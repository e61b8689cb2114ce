"""Choose a run's champion. It goes by task return, whatever the search rewards."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np

from hyperneat import Network
from jitcore.arrays import Float64Array, Int64Array
from trainers.rollouts.encodings import Encoding
from trainers.rollouts.evaluator import Evaluator
from trainers.rollouts.scaling import Scaling
from trainers.rollouts.seeds import Stream, draw_seeds
from trainers.settings import Settings

FIRST_STAGE_SHARE = 0.2  # of the validation episodes, which every candidate plays
FINALIST_SHARE = 0.25  # of the candidates, which play the rest
HOPELESS_ERRORS = 2  # standard errors under a target, at which a first stage ends the attempt
FEWEST_TO_GIVE_UP = 10  # episodes in that stage
RECENT_SHARE = 0.05  # favourites change slowly, so each one's luck is averaged over about twenty
TARGET_SLACK = 1e-9  # ten rewards of 0.1 add up to a hair under 1


class Candidate(msgspec.Struct):
    """A network that may become the champion."""

    network: Network
    generation: int
    task_return: float  # in that generation
    validation_return: float | None = None
    scaling: Scaling | None = None  # under which it played
    recent_return: float | None = None  # of a favourite: the mean over it and those just before it

    @property
    def promise(self) -> float:
        """The best guess at its true return."""
        return self.task_return if self.recent_return is None else self.recent_return


class Shortlist(msgspec.Struct):
    """The candidates so far. Each list has its best first."""

    latest: list[Candidate] = []  # the last generation's best
    hall_of_fame: list[Candidate] = msgspec.field(default=[], name="hall")  # of generations' bests
    favourite: Candidate | None = None  # the optimiser's, in the last generation
    start: Candidate | None = None  # the champion that the run began from
    winner: Candidate | None = None  # the one that reached the target


@dataclass(frozen=True)
class ChampionSelector:
    """Keeps a `Shortlist`, and validates its candidates on episodes that training never plays."""

    settings: Settings
    evaluator: Evaluator
    encoding: Callable[[Scaling | None], Encoding]

    def note(
        self, shortlist: Shortlist, generation: list[Candidate], favourite: int | None = None
    ) -> Candidate:
        """Take in a generation, see whether it reached the target, and give its best."""
        places = self.settings.candidates
        latest: dict[Network, Candidate] = {}
        for each in sorted(generation, key=lambda each: -each.task_return):
            latest.setdefault(each.network, each)
            if len(latest) == places:
                break
        contenders = shortlist.latest = list(latest.values())
        if favourite is not None:
            own, before = generation[favourite], shortlist.favourite or generation[favourite]
            recent = before.promise + RECENT_SHARE * (own.task_return - before.promise)
            shortlist.favourite = msgspec.structs.replace(own, recent_return=recent)
            contenders = [shortlist.favourite]
        first = contenders[0]
        famous = [first, *(x for x in shortlist.hall_of_fame if x.network != first.network)]
        shortlist.hall_of_fame = sorted(famous, key=lambda each: -each.promise)[: places // 2]

        target = math.inf if self.settings.target is None else self.settings.target - TARGET_SLACK
        if hopeful := [each for each in contenders if each.task_return >= target]:
            choice = self._choose(hopeful, first.generation + 1, target)
            if choice.validation_return is None or choice.validation_return >= target:
                shortlist.winner = choice
        return shortlist.latest[0]

    def select_champion(self, shortlist: Shortlist) -> Candidate:
        """The one that reached the target, or else the best of the shortlist."""
        distinct: dict[Network, Candidate] = {}
        first = shortlist.latest[0], shortlist.favourite, shortlist.start
        for each in filter(None, (*first, *shortlist.hall_of_fame, *shortlist.latest)):
            distinct.setdefault(each.network, each)
        candidates = list(distinct.values())[: self.settings.candidates]
        return shortlist.winner or self._choose(candidates, occasion=0)

    def _choose(
        self, candidates: list[Candidate], occasion: int, target: float = -math.inf
    ) -> Candidate:
        """Play the candidates on the same fresh episodes, in two stages."""
        if self.settings.champion == "last":
            return candidates[0]
        shape = len(self.evaluator.surveys), self.settings.validation_episodes
        seeds = draw_seeds(Stream.VALIDATION, self.settings.seed, occasion, shape)
        first, second = np.split(seeds, [int(FIRST_STAGE_SHARE * shape[1])], axis=1)
        stages = (first, math.ceil(FINALIST_SHARE * len(candidates))), (second, 1)
        totals, played = np.zeros(len(candidates)), 0
        for episodes, places in stages:
            if not episodes.size:
                continue
            returns = self._play(candidates, episodes)
            totals, played = totals + returns.sum(axis=(1, 2)), played + episodes.size
            through = np.argsort(-totals, kind="stable")[:places]
            candidates, totals = [candidates[i] for i in through], totals[through]
            if _is_hopeless(returns[through[0]], target):
                break
        return msgspec.structs.replace(candidates[0], validation_return=float(totals[0] / played))

    def _play(self, candidates: list[Candidate], seeds: Int64Array) -> Float64Array:
        """Those that share a scaling play together."""
        returns = np.zeros((len(candidates), *seeds.shape))
        for scaling in dict.fromkeys(each.scaling for each in candidates):
            group = [i for i, each in enumerate(candidates) if each.scaling == scaling]
            networks = [candidates[i].network for i in group]
            same_for_all = np.broadcast_to(seeds, (len(group), *seeds.shape))
            scores = self.evaluator.score(self.encoding(scaling), networks, same_for_all)
            returns[group] = scores.returns
        return returns


def _is_hopeless(returns: Float64Array, target: float) -> bool:
    if returns.size < FEWEST_TO_GIVE_UP:
        return False
    error = returns.std(ddof=1) / math.sqrt(returns.size)
    return bool(returns.mean() + HOPELESS_ERRORS * error < target)
