"""What a run trains on, and all that is stored about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec import structs

from inputcheck.values import plain
from trainers.optimisers.choice import OptimiserFactory, users_optimiser
from trainers.own_activations import activations_in
from trainers.presets import Presets
from trainers.rollouts import behaviours
from trainers.rollouts.encodings import Encoding, encoding_for
from trainers.rollouts.env_spec import Environment, EnvSpec, name_of
from trainers.rollouts.masks import mask_offset
from trainers.rollouts.measures import NamedMeasures, default_measures
from trainers.rollouts.random_play import already_scaled, measure_scaling
from trainers.rollouts.scaling import Scaling
from trainers.rollouts.seeds import MAX_EPISODES
from trainers.rollouts.survey import Survey, survey
from trainers.runs.actions import StoredActions
from trainers.runs.champion import Champion, ChampionMetadata
from trainers.runs.dependencies import dependencies
from trainers.runs.files import INIT_COPY, PRESETS_COPY
from trainers.runs.identity import Identity
from trainers.runs.inputs import MAX_COPY_BYTES, checksum, copy_name, input_files, is_storable
from trainers.runs.modules import versions
from trainers.runs.selection import Candidate
from trainers.runs.warm_start import WarmStart, describe_start
from trainers.settings import Settings


@dataclass(frozen=True)
class RunSpec:
    """All that decides a run's result. A function that is left out is found by its name."""

    env: Environment
    settings: Settings
    presets: Presets  # under which `settings` were resolved
    behaviour: behaviours.Behaviour | None = None  # the function that `settings.behaviour` names
    optimiser: OptimiserFactory | None = None  # the class that `settings.optimiser` names
    files: Mapping[str, Path] = field(default_factory=dict)  # see `EnvSpec.files`
    init: Champion | None = None  # to start from
    reporters: Sequence[object] = ()  # neat-python's, which only look on


class Task:
    """A run's environments, looked over. It checks all that can be checked before any is played."""

    def __init__(self, spec: RunSpec) -> None:
        self.spec = spec = _with_policy_args(spec)
        self.env, settings = name_of(spec.env), spec.settings
        self.surveys = [
            survey(EnvSpec(env, arguments, spec.files, settings.protocol))
            for env, arguments in settings.each_variant(spec.env)
        ]
        home = first = self.surveys[0]
        if first.spec.env != spec.env:  # the run's own id, which its champion will name
            home = survey(EnvSpec(spec.env, settings.env_args, spec.files, settings.protocol))
        self._rules_version = home.metadata.get("rules_version")
        if (episodes := settings.population * settings.episodes * len(self.surveys)) > MAX_EPISODES:
            raise ValueError(
                f"a generation plays at most {MAX_EPISODES:,} episodes, not {episodes:,}"
            )
        sizes = {self.encoding(None).io_sizes(each.team) for each in self.surveys}
        if len(sizes) > 1:
            raise ValueError(f"variants: they need networks of different sizes, {sorted(sizes)}")
        self.io_sizes = sizes.pop()
        self.warm_start = WarmStart(spec.init, first, settings) if spec.init else None
        self.behaviour = find_behaviour(settings, first, spec.behaviour)
        if isinstance(self.behaviour, NamedMeasures):  # so that the run keeps any default
            named = settings.optimiser_args | {"measures": self.behaviour.names}
            self.spec = replace(spec, settings=structs.replace(settings, optimiser_args=named))
        self.optimiser = spec.optimiser or users_optimiser(settings.optimiser)
        self._activations = activations_in(settings)
        # A starting champion would act otherwise if its scaling moved.
        self.scaling_runs = settings.scaling in ("running", "all") and spec.init is None
        self.already_scaled = already_scaled(first.team) & (settings.scaling != "all")
        if settings.fatal_events and "died" not in first.first_info:
            raise ValueError(f'fatal_events needs info["died"], which {self.env} does not give')
        self._inputs = input_files(first.spec, settings.env_args)
        self._checksums = {key: checksum(path) for key, path in self._inputs.items()}

    def encoding(self, scaling: Scaling | None) -> Encoding:
        """How this run's networks control an agent."""
        return encoding_for(self.spec.settings.substrate, self.spec.settings.bias_input, scaling)

    def first_scaling(self) -> Scaling | None:
        """The scaling of a run that now begins."""
        settings, measured = self.spec.settings, None
        if settings.scaling != "none":
            measured = measure_scaling(self.surveys, settings.seed, self.already_scaled)
        return self.warm_start.scaling(measured) if self.warm_start else measured

    def check_as_format_1_played(self) -> None:
        """Refuse a run of 0.1.0 whose native batch was given a longer limit than its own."""
        limits = [(each.horizon, each.metadata.get("max_steps")) for each in self.surveys]
        if any(given and own and given > own for given, own in limits):
            raise ValueError(
                "this run began when max_episode_steps could lengthen an episode, which it no"
                " longer does; start a new one"
            )

    def identity(self) -> Identity:
        """What a resumed run must match."""
        optimiser = self.optimiser and partial(self.optimiser, **self.spec.settings.optimiser_args)
        functions = {
            "the behaviour": self.behaviour,
            "the optimiser": optimiser,
            **self._activations,
        }
        files = [input_files(each.spec, each.spec.args) for each in self.surveys]
        rules = [each.metadata.get("rules_version") for each in self.surveys]
        depends_on = dependencies(self.surveys, functions)
        if len(rules) > 1:
            depends_on["the variants' rules_version"] = " ".join(map(str, rules))
        return Identity(
            env=self.env,
            rules_version=rules[0],
            init=describe_start(self.spec.init) if self.spec.init else None,
            settings=self.spec.settings,
            depends_on=depends_on,
            versions=versions(self.surveys[0].classes),
            files_by_argument={key: path for each in files for key, path in each.items()},
        )

    def copies(self) -> dict[str, bytes]:
        """The files that a run's folder keeps, so that it outlives changes to the originals."""
        copies = {PRESETS_COPY: self.spec.presets.to_bytes()}
        if self.spec.init:
            copies[INIT_COPY] = self.spec.init.to_bytes()
        for key, path in self._inputs.items():
            if path.stat().st_size <= MAX_COPY_BYTES:
                name = copy_name(str(self.spec.settings.env_args[key]), self._checksums[key])
                copies[name] = path.read_bytes()
        return copies

    def champion(self, chosen: Candidate, folder: Path) -> Champion:
        """Give a network all that it needs to act, and to find its task again."""
        first, settings = self.surveys[0], self.spec.settings
        storable = {key: value for key, value in settings.env_args.items() if is_storable(value)}
        metadata = ChampionMetadata(
            env=self.env,
            rules_version=self._rules_version,
            protocol=settings.protocol,
            env_args=plain(storable),
            unstored_args=tuple(key for key in settings.env_args if key not in storable),
            file_checksums=self._checksums,
            variants=len(settings.variants),
            policy_args=plain(first.metadata.get("policy_args", {})),
            input_shape=first.team.input_shape,
            scaling=chosen.scaling,
            observation_names=first.observation_names,
            action_names=first.action_names,
            actions=StoredActions.of(first.team.action_space),
            masked=first.has_masks,
            mask_offset=mask_offset(first.team) if first.has_masks else None,
            bias_input=settings.bias_input,
            substrate=settings.substrate,
            generation=chosen.generation,
            fitness=chosen.task_return,
            validation_return=chosen.validation_return,
        )
        champion = Champion(chosen.network, metadata, folder, has_run=True)
        champion.live_args = settings.env_args
        return champion


def find_behaviour(
    settings: Settings, task: Survey, given: behaviours.Behaviour | None = None
) -> str | behaviours.Behaviour | None:
    """What a run records of its episodes, if anything."""
    if settings.optimiser != "mapelites":
        behaviour = given or behaviours.choose(settings.behaviour, task.first_info)
        return None if settings.search == "objective" else behaviour
    names = tuple(settings.optimiser_args.get("measures", ()))
    if settings.search != "objective":
        raise ValueError("search: MAP-Elites keeps its own diversity, so it goes by return alone")
    if settings.scaling in ("running", "all"):
        raise ValueError("scaling: MAP-Elites keeps its networks, so it must be fixed or none")
    if settings.behaviour == "auto":
        return NamedMeasures(names or default_measures(task))
    if names or ":" not in settings.behaviour:
        raise ValueError(
            "MAP-Elites takes either measures, or a behaviour of yours that gives them"
        )
    return given or behaviours.choose(settings.behaviour, task.first_info)


def _with_policy_args(spec: RunSpec) -> RunSpec:
    """A starting champion brings the arguments that shape its inputs, unless they are given."""
    if spec.init is None:
        return spec
    settings, variants = spec.settings, spec.settings.each_variant(spec.env)
    settled = {
        *chain.from_iterable(table for _, table in variants),
        *getattr(spec.env, "keywords", ()),
    }
    carried = spec.init.arguments_for(survey(EnvSpec(*variants[0], spec.files)), settled)
    return replace(spec, settings=structs.replace(settings, env_args=carried | settings.env_args))
