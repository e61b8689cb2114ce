"""Choose a run's champion. It goes by task return, whatever the search rewards."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from hyperneat import Network
from jitcore.arrays import Array
from trainers.rollouts.evaluator import Evaluator
from trainers.rollouts.policies import Encoding
from trainers.rollouts.seeds import Stream, draw_seeds
from trainers.settings import Settings

HEAT_SHARE = 0.2  # of the validation episodes, which every candidate plays
FINAL_SHARE = 0.25  # of the candidates, which play the rest


class Candidate(msgspec.Struct):
    network: Network
    generation: int
    task_return: float
    validation_return: float | None = None


class Shortlist(msgspec.Struct):
    latest: list[Candidate] = []  # the last generation's best, best first
    hall: list[Candidate] = []  # the best of each generation's best, best first
    winner: Candidate | None = None  # the one that reached the target


@dataclass(frozen=True)
class ChampionSelector:
    settings: Settings
    evaluator: Evaluator
    encoding: Encoding

    def note(
        self, shortlist: Shortlist, networks: list[Network], returns: Array, generation: int
    ) -> Candidate:
        """Take in a generation, see whether it reached the target, and give its best."""
        places = self.settings.candidates
        # Ten rewards of 0.1 add up to a hair under 1.
        target = math.inf if self.settings.target is None else self.settings.target - 1e-9
        latest: dict[Network, Candidate] = {}
        for i in np.argsort(-returns, kind="stable").tolist():
            latest.setdefault(networks[i], Candidate(networks[i], generation, float(returns[i])))
            if len(latest) == places:
                break
        shortlist.latest = list(latest.values())
        best = shortlist.latest[0]
        hall = [best, *(each for each in shortlist.hall if each.network != best.network)]
        shortlist.hall = sorted(hall, key=lambda each: -each.task_return)[: places // 2]
        if best.task_return >= target:
            hopeful = [each for each in shortlist.latest if each.task_return >= target]
            choice = self._choose(hopeful, occasion=generation + 1)
            if choice.validation_return is None or choice.validation_return >= target:
                shortlist.winner = choice
        return best

    def champion(self, shortlist: Shortlist) -> Candidate:
        field: dict[Network, Candidate] = {}
        for each in (*shortlist.latest[:1], *shortlist.hall, *shortlist.latest):
            field.setdefault(each.network, each)
        candidates = list(field.values())[: self.settings.candidates]
        return shortlist.winner or self._choose(candidates, occasion=0)

    def _choose(self, candidates: list[Candidate], occasion: int) -> Candidate:
        """Race the candidates on the same fresh episodes, in a heat and a final."""
        if self.settings.champion == "last":
            return candidates[0]
        shape = len(self.evaluator.surveys), self.settings.validation_episodes
        seeds = draw_seeds(Stream.VALIDATION, self.settings.seed, occasion, shape)
        heat, final = np.split(seeds, [int(HEAT_SHARE * shape[1])], axis=1)
        totals = np.zeros(len(candidates))
        for episodes, places in ((heat, math.ceil(FINAL_SHARE * len(totals))), (final, 1)):
            if episodes.size:
                networks = [each.network for each in candidates]
                same_for_all = np.broadcast_to(episodes, (len(networks), *episodes.shape))
                totals += self.evaluator.score(self.encoding, networks, same_for_all).returns.sum(
                    (1, 2)
                )
                through = np.argsort(-totals, kind="stable")[:places]
                candidates, totals = [candidates[i] for i in through], totals[through]
        mean = float(totals[0] / seeds.size)
        return msgspec.structs.replace(candidates[0], validation_return=mean)
