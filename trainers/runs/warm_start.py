"""Start a run from a champion, whose task may have had other inputs."""

import math
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np

from hyperneat import Network, Node
from inputcheck.values import plain
from trainers.notices import notify
from trainers.rollouts.scaling import Scaling
from trainers.rollouts.survey import Survey, survey
from trainers.runs.actions import StoredActions
from trainers.runs.champion import Champion
from trainers.settings import Settings

Places = list[int | None]  # for each of the champion's inputs, its place among the run's
_BIAS = "(the bias input)"
_MOST_LISTED = 5


def describe_start(champion: Champion) -> str:
    """Tell one starting champion from another, wherever its file lies."""
    metadata = champion.metadata
    content = msgspec.json.encode([champion.network, metadata.scaling, plain(metadata.policy_args)])
    return f"the champion {zlib.crc32(content):08x} of {metadata.env}"


class WarmStart:
    """A champion, fitted to a run's task so that it acts as it did.

    Attributes:
        network: With the run's inputs. Those that are new to it have links of weight 0.
    """

    def __init__(self, champion: Champion, task: Survey, settings: Settings) -> None:
        _check_kinds(champion, task, settings)
        self._scaling, self._values = champion.metadata.scaling, math.prod(task.team.input_shape)
        old = champion.metadata
        if old.substrate and settings.substrate:
            names = old.substrate.cppn_input_names, settings.substrate.cppn_input_names
            needs_places = self._scaling and len(self._scaling.centre) > 1
            self._places = _places(*_observed(champion, task)) if needs_places else []
        else:
            before, now = _observed(champion, task)
            names = [*before, *[_BIAS] * old.bias_input], [*now, *[_BIAS] * settings.bias_input]
            self._places = _places(before, now)
        places = _places(*names)
        if lost := [name for name, at in zip(names[0], places, strict=True) if at is None]:
            listed = ", ".join(lost[:_MOST_LISTED]) + " and more" * (len(lost) > _MOST_LISTED)
            notify(f"this task lacks some of the champion's inputs, so their links go: {listed}")
        self.network = _rewired(champion.network, places, len(names[1]))

    def scaling(self, measured: Scaling | None) -> Scaling | None:
        """The champion's own for the inputs that it had, and `measured` for the new ones."""
        old = self._scaling
        if not self._places or (old and len(old.centre) == 1 < len(self._places)):
            return old
        new = measured or Scaling((0.0,), (1.0,))
        centre, spread = (np.resize(x, self._values) for x in (new.centre, new.spread))
        for i, at in enumerate(self._places):
            if at is not None:
                centre[at], spread[at] = (old.centre[i], old.spread[i]) if old else (0, 1)
        return Scaling.of(centre, spread)


def _check_kinds(champion: Champion, task: Survey, settings: Settings) -> None:
    old, space = champion.metadata, task.team.action_space
    if old.substrate is None and settings.substrate is not None:
        raise ValueError("init: that champion is not a CPPN; start trainers.neat or .cmaes from it")
    outputs = math.prod(task.team.output_shape)
    if settings.substrate:
        outputs = settings.substrate.cppn_outputs
    if (old.actions.kind, champion.network.outputs) != (StoredActions.kind_of(space), outputs):
        raise ValueError(
            f"init: the champion has {champion.network.outputs} outputs for {old.actions.kind}"
            f" actions, but this run needs {outputs} for {StoredActions.kind_of(space)}"
        )


def _observed(champion: Champion, task: Survey) -> tuple[Sequence[str], Sequence[str]]:
    """What the champion's observed values and the task's are called, or else their places."""
    old, now = champion.metadata, task.observation_names
    counts = math.prod(old.input_shape), math.prod(task.team.input_shape)
    before = old.observation_names
    if now and not before and old.policy_args.keys() <= task.metadata.get("policy_args", {}).keys():
        with suppress(ValueError):  # its file has no names, but this task can say what they were
            as_it_saw = replace(task.spec, args={**task.spec.args, **old.policy_args})
            before = survey(as_it_saw).observation_names
    if len(before) == counts[0] and set(before) & set(now):
        return before, now
    if counts[0] > counts[1] or (counts[0] < counts[1] and len(task.team.input_shape) > 1):
        raise ValueError(
            f"init: the champion sees {old.input_shape} values and this task has"
            f' {task.team.input_shape}; to match them, name each in metadata["observation_names"]'
        )
    if counts[0] < counts[1]:
        notify(f"the champion's inputs are taken to be the first {counts[0]} of these {counts[1]}")
    return [str(i) for i in range(counts[0])], [str(i) for i in range(counts[1])]


def _places(before: Sequence[str], now: Sequence[str]) -> Places:
    """Names that repeat are matched in their order."""
    free = defaultdict(list)
    for place, name in enumerate(now):
        free[name].append(place)
    return [free[name].pop(0) if free[name] else None for name in before]


def _rewired(network: Network, places: Places, inputs: int) -> Network:
    keys = {-1 - i: -1 - at for i, at in enumerate(places) if at is not None}
    nodes = [
        node._replace(
            links=tuple((keys.get(k, k), w) for k, w in node.links if k >= 0 or k in keys)
        )
        for node in network.nodes
    ]
    idle = set(range(network.outputs)) - {node.key for node in nodes}  # in a recurrent network
    nodes += [Node(key, "tanh", "sum", 0.0, 1.0, ()) for key in sorted(idle)]
    moved = network._replace(inputs=inputs, nodes=tuple(nodes))
    return moved.linked_to(sorted(set(range(inputs)) - set(places)))
