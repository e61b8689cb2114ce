"""Decide which task a policy plays. docs/trainers.md, "What a score means", has the rule."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from inputcheck.values import Arguments, Table, plain
from trainers.notices import notify
from trainers.rollouts.adapters import EnvAdapter
from trainers.rollouts.env_spec import Environment, EnvSpec, name_of, same_task, without_import
from trainers.rollouts.policies import Actor, Per, plain_actor
from trainers.rollouts.survey import Survey, survey
from trainers.runs.champion import Champion, load_champion
from trainers.runs.inputs import checksum, copy_name, named_file
from trainers.user_code import Function, import_callable

Policy = str | Path | Champion | Function


class Evaluation(NamedTuple):
    """A policy, and the environment that it will play."""

    policy: Champion | Function
    per: Per
    survey: Survey
    notes: tuple[str, ...] = ()  # on how this task differs from the one that it trained on

    @property
    def spec(self) -> EnvSpec:
        """The environment, with the arguments that will be used."""
        return self.survey.spec

    @property
    def champion(self) -> Champion | None:
        """The policy, unless it is a plain function."""
        return self.policy if isinstance(self.policy, Champion) else None

    def actor(self, adapter: EnvAdapter) -> Actor:
        """The policy, ready for a new episode of one environment."""
        if isinstance(self.policy, Champion):
            return self.policy.encoding.actor([self.policy.network], adapter.team, 1)
        return plain_actor(self.policy, adapter, self.per)


def describe_task(env: str, arguments: Arguments) -> str:
    """An environment with its arguments, for people to read."""
    pairs = ", ".join(f"{key}={value!r}" for key, value in plain(dict(arguments)).items())
    return f"{env} with {pairs or 'default arguments'}"


def find_policy(policy: Policy) -> Function:
    """Take a run, a champion's file, a shipped champion's name or `module:callable`."""
    if callable(policy):
        return policy
    if ":" in str(policy) and not Path(policy).exists():
        return import_callable(str(policy))
    return load_champion(policy)


def with_names(champion: Champion) -> Champion:
    """If a champion's file lacks the names of its inputs and outputs, ask the id that it names."""
    metadata = champion.metadata
    if metadata.observation_names or metadata.action_names or metadata.substrate:
        return champion
    with suppress(ValueError):  # the id may need a module, or a file, that is not here
        spec = EnvSpec(without_import(metadata.env), metadata.policy_args)
        if metadata.policy_args and (task := survey(spec)).team.input_shape == metadata.input_shape:
            names = {"observation_names": task.observation_names, "action_names": task.action_names}
            return Champion(champion.network, structs.replace(metadata, **names), champion.folder)
    return champion


def prepare_evaluation(
    policy: Policy, env: Environment | None, given: Arguments, per: Per = "agent"
) -> Evaluation:
    """On its own id a champion plays the task that it trained on; `given` arguments win."""
    if per not in ("agent", "team"):
        raise ValueError(f"per: expected 'agent' or 'team', got {per!r}")
    found = find_policy(policy)
    if not isinstance(found, Champion):
        if env is None:
            raise ValueError("a policy that is not a champion needs --env")
        return Evaluation(found, per, survey(EnvSpec(env, given)))

    metadata = found.metadata
    if env is None:
        env = without_import(metadata.env)
    at_home = same_task(metadata.env, name_of(env))
    settled = {*given, *getattr(env, "keywords", ())}  # a functools.partial's are given now, too
    trained = _training_arguments(found, settled) if at_home else _Trained({}, {}, [])
    try:
        first = survey(EnvSpec(env, trained.arguments | dict(given), protocol=metadata.protocol))
    except ValueError as error:  # such as for want of one of these
        for reason in (*trained.lost.values(), *trained.notes):
            error.add_note(reason)
        raise
    shaping = first.metadata.get("shaping_args", ())
    if reasons := [reason for key, reason in trained.lost.items() if key not in shaping]:
        raise ValueError("; ".join(reasons))

    arguments = {key: value for key, value in trained.arguments.items() if key not in shaping}
    arguments |= found.arguments_for(first, settled)
    final = survey(EnvSpec(env, arguments | dict(given), protocol=metadata.protocol))
    found.check(final.team, name_of(env))
    now = final.metadata.get("rules_version")
    if at_home and now != metadata.rules_version:
        notify(
            f"the champion trained under rules_version {metadata.rules_version} of {metadata.env},"
            f" and now plays under {now}"
        )
    return Evaluation(found, per, final, tuple(trained.notes))


class _Trained(NamedTuple):
    """What can be had of a champion's training arguments."""

    arguments: Table
    lost: dict[str, str]  # why each of the others cannot
    notes: list[str]


def _training_arguments(champion: Champion, settled: set[str]) -> _Trained:
    metadata = champion.metadata
    arguments = (metadata.env_args or {}) | champion.live_args
    trained = _Trained({k: v for k, v in arguments.items() if k not in settled}, {}, [])
    if metadata.env_args is None:
        trained.notes.append("the champion's file does not say which arguments it trained with")
    if metadata.variants:
        trained.notes.append(
            f"it trained on {metadata.variants} variants of this task, which were not applied"
        )
    for key in metadata.unstored_args:
        if key not in settled and key not in arguments:
            trained.lost[key] = (
                f"it trained with a {key} that a file cannot hold, so give that again"
            )
    for key in trained.arguments.keys() & metadata.file_checksums.keys():
        name, crc = str(trained.arguments[key]), metadata.file_checksums[key]
        if _is_intact(name, crc):
            continue
        copy = champion.folder and champion.folder / copy_name(name, crc)
        if _is_intact(copy, crc):
            trained.arguments[key] = str(copy)
            trained.notes.append(f"{name} has changed or is not here, so the run's copy stands in")
        else:
            del trained.arguments[key]
            trained.lost[key] = (
                f"it trained on {name}, which has changed or is not here;"
                f" name a file with --env-arg {key}=FILE"
            )
    return trained


def _is_intact(name: object, crc: int) -> bool:
    path = named_file(name)
    return path is not None and checksum(path) == crc
