"""Choose a run's champion. It goes by task return, whatever the search rewards."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from hyperneat import Network
from jitcore.arrays import Float64Array
from trainers.rollouts.encodings import Encoding
from trainers.rollouts.evaluator import Evaluator
from trainers.rollouts.seeds import Stream, draw_seeds
from trainers.settings import Settings

FIRST_STAGE_SHARE = 0.2  # of the validation episodes, which every candidate plays
FINALIST_SHARE = 0.25  # of the candidates, which play the rest
TARGET_SLACK = 1e-9  # ten rewards of 0.1 add up to a hair under 1


class Candidate(msgspec.Struct):
    """A network that may become the champion."""

    network: Network
    generation: int
    task_return: float  # in that generation
    validation_return: float | None = None


class Shortlist(msgspec.Struct):
    """The candidates so far. Each list has its best first."""

    latest: list[Candidate] = []  # the last generation's best
    hall_of_fame: list[Candidate] = msgspec.field(default=[], name="hall")  # of generations' bests
    winner: Candidate | None = None  # the one that reached the target


@dataclass(frozen=True)
class ChampionSelector:
    """Keeps a `Shortlist`, and validates its candidates on episodes that training never plays."""

    settings: Settings
    evaluator: Evaluator
    encoding: Encoding

    def note(
        self, shortlist: Shortlist, networks: list[Network], returns: Float64Array, generation: int
    ) -> Candidate:
        """Take in a generation, see whether it reached the target, and give its best."""
        places = self.settings.candidates
        latest: dict[Network, Candidate] = {}
        for i in np.argsort(-returns, kind="stable").tolist():
            latest.setdefault(networks[i], Candidate(networks[i], generation, float(returns[i])))
            if len(latest) == places:
                break
        shortlist.latest = list(latest.values())
        best = shortlist.latest[0]
        famous = [best, *(each for each in shortlist.hall_of_fame if each.network != best.network)]
        shortlist.hall_of_fame = sorted(famous, key=lambda each: -each.task_return)[: places // 2]

        target = math.inf if self.settings.target is None else self.settings.target - TARGET_SLACK
        if best.task_return >= target:
            hopeful = [each for each in shortlist.latest if each.task_return >= target]
            choice = self._choose(hopeful, occasion=generation + 1)
            if choice.validation_return is None or choice.validation_return >= target:
                shortlist.winner = choice
        return best

    def select_champion(self, shortlist: Shortlist) -> Candidate:
        """The one that reached the target, or else the best of the shortlist."""
        distinct: dict[Network, Candidate] = {}
        for each in (*shortlist.latest[:1], *shortlist.hall_of_fame, *shortlist.latest):
            distinct.setdefault(each.network, each)
        candidates = list(distinct.values())[: self.settings.candidates]
        return shortlist.winner or self._choose(candidates, occasion=0)

    def _choose(self, candidates: list[Candidate], occasion: int) -> Candidate:
        """Play the candidates on the same fresh episodes, in two stages."""
        if self.settings.champion == "last":
            return candidates[0]
        shape = len(self.evaluator.surveys), self.settings.validation_episodes
        seeds = draw_seeds(Stream.VALIDATION, self.settings.seed, occasion, shape)
        first, second = np.split(seeds, [int(FIRST_STAGE_SHARE * shape[1])], axis=1)
        stages = (first, math.ceil(FINALIST_SHARE * len(candidates))), (second, 1)
        totals = np.zeros(len(candidates))
        for episodes, places in stages:
            if not episodes.size:
                continue
            networks = [each.network for each in candidates]
            same_for_all = np.broadcast_to(episodes, (len(networks), *episodes.shape))
            scores = self.evaluator.score(self.encoding, networks, same_for_all)
            totals += scores.returns.sum(axis=(1, 2))
            through = np.argsort(-totals, kind="stable")[:places]
            candidates, totals = [candidates[i] for i in through], totals[through]
        mean = float(totals[0] / seeds.size)
        return msgspec.structs.replace(candidates[0], validation_return=mean)
