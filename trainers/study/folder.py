"""A study's folder, which holds each finished job with all that decided it."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec

from inputcheck.values import Table, plain
from trainers.presets import FORMAT_1, Presets
from trainers.runs.dependencies import Dependencies, changed
from trainers.runs.files import (
    CHAMPION,
    CHECKPOINT,
    HISTORY,
    RETURNS,
    SETTINGS,
    is_unused,
    replace_file,
)
from trainers.runs.identity import first_difference, read_stored
from trainers.runs.inputs import checksum
from trainers.study.jobs import Done, Job, digest

PRESETS_COPY = "study-presets.json"  # written first, so a folder with one is a study's
RESULT = "result.json"  # written last, so a job with one is whole
RESULT_OF_FORMAT_1 = "result-1.json"  # kept when a run is scored again
_REPORTED = HISTORY, RETURNS, CHAMPION  # the files of a run that a report reads
_REDO = "restore it, or delete that run's folder to do it again"


class Finished(msgspec.Struct, kw_only=True):
    """`result.json`."""

    format_version: Literal[2]
    identity: Table
    depends_on: Dependencies
    checksums: dict[str, int]  # of the run's files
    champion_return: float | None
    champion_info: dict[str, float] = {}
    rows: list[Table]
    notices: list[str]
    provenance: dict[str, str] = {}


class Outdated(msgspec.Struct):
    """`result.json` of format 1. Its run stands, but its scores may be of another task."""

    format_version: Literal[1]
    fingerprint: str


def folder_of(out: Path, job: Job) -> Path:
    """Where a job's run and its result are kept."""
    return out / "runs" / job.folder


def presets_of(out: Path) -> Presets:
    """The presets that a study began with. Refuses a folder that holds anything but a study."""
    if (out / PRESETS_COPY).exists():
        return Presets.load(out / PRESETS_COPY)
    if any(b'"fingerprint"' in path.read_bytes()[:100] for path in out.glob(f"runs/*/{RESULT}")):
        return Presets.load(FORMAT_1)
    if not is_unused(out, PRESETS_COPY):
        raise ValueError(f"{out} holds other files; choose another --out")
    return Presets.current()


def claim(out: Path, presets: Presets) -> None:
    """Mark a folder as a study's."""
    if not (out / PRESETS_COPY).exists():
        replace_file(out / PRESETS_COPY, presets.to_bytes())


def store(out: Path, job: Job, done: Done) -> Finished:
    """Keep a job's files and its result."""
    folder = folder_of(out, job)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in done.files.items():
        replace_file(folder / Path(name).name, content)
    if (folder / RESULT).exists():
        replace_file(folder / RESULT_OF_FORMAT_1, (folder / RESULT).read_bytes())
    finished = Finished(
        format_version=2,
        identity=identity_of(job),
        depends_on=job.depends_on,
        checksums={name: checksum(folder / name) for name in _REPORTED if job.settings},
        champion_return=done.champion_return,
        champion_info=done.champion_info,
        rows=done.rows,
        notices=done.notices,
        provenance=done.provenance,
    )
    replace_file(folder / RESULT, content := msgspec.json.encode(finished))
    return msgspec.json.decode(content, type=Finished)  # as a later command will see it


def load(out: Path, job: Job) -> Finished | Outdated | None:
    """What the folder holds of a job. Refuses results that are not that job's, or not intact."""
    folder = folder_of(out, job)
    if not (folder / RESULT).exists():
        return None
    try:
        table = msgspec.json.decode((folder / RESULT).read_bytes(), type=Table)
        is_old = table.get("format_version") == 1
        stored = msgspec.convert(table, Outdated) if is_old else msgspec.convert(table, Finished)
    except ValueError as error:
        raise ValueError(
            f"{folder / RESULT} is damaged, or from a later release ({error}); {_REDO}"
        ) from None
    other = f"{out} holds results for {job.name!r} from other settings or evaluations"
    if isinstance(stored, Outdated):
        if job.settings and stored.fingerprint != _fingerprint_of_format_1(job):
            raise ValueError(f"{other}; choose another --out")
        checksums = _checksums_of_format_1(folder, job)
    else:
        if difference := first_difference(stored.identity, identity_of(job)):
            raise ValueError(f"{other}: it has {difference}; choose another --out")
        if changes := changed(stored.depends_on, job.depends_on):
            raise ValueError(
                f"{other}: there has been a change to {', '.join(changes)}; choose another --out"
            )
        checksums = stored.checksums
    for name, crc in checksums.items():
        if not (folder / name).is_file() or checksum(folder / name) != crc:
            raise ValueError(f"{folder / name} has changed since the study wrote it; {_REDO}")
    return stored


def identity_of(job: Job) -> Table:
    """All but `depends_on` that could change a job's result, as JSON gives it back."""
    evaluations = {
        each.name: _set_fields(msgspec.structs.replace(each, conditions=(), policies=()))
        for each in job.evaluations
    }
    table = {
        "env": job.env,
        "env_args": job.task_args,
        "rules_versions": job.rules_versions,
        "settings": _set_fields(job.settings),
        "evaluations": evaluations,
    }
    if job.source:
        table["init"] = identity_of(replace(job.source, evaluations=())) | job.source.depends_on
    elif job.init:
        table["init"] = job.init_label
    return msgspec.json.decode(msgspec.json.encode(plain(table)), type=Table)


def _set_fields(value: object) -> object:
    """Leave out a table's defaults, so that adding a field does not outdate every study."""
    if not isinstance(value, msgspec.Struct):
        return value
    return {
        each.name: _set_fields(item)
        for each in msgspec.structs.fields(value)
        if (item := getattr(value, each.name)) != each.default and item != {}
    }


def _fingerprint_of_format_1(job: Job) -> str:
    """That format's digest of a job, which lacks the fields that have been added since."""
    added = "protocol", "optimiser", "optimiser_args", "scaling"
    settings = {key: value for key, value in plain(job.settings).items() if key not in added}
    for key in ("rectify", "split_signs", "hidden_grid") if settings.get("substrate") else ():
        del settings["substrate"][key]
    evaluations = [plain(each) | {"conditions": (), "policies": ()} for each in job.evaluations]
    for each in evaluations:
        del each["side_by_side"]
    return digest(
        {
            "name": job.name,
            "run": job.run,
            "env": job.env,
            "settings": settings,
            "evaluations": evaluations,
            "rules_version": job.rules_versions,
            "files": job.files,
        }
    )


def _checksums_of_format_1(folder: Path, job: Job) -> dict[str, int]:
    """That format kept none, but the run's own checkpoint vouches for its logs."""
    if job.settings is None:
        return {}
    if read_stored(folder).get("generations") != job.settings.generations:
        raise ValueError(f"{folder / SETTINGS} has changed since the study wrote it; {_REDO}")
    try:
        logs = msgspec.json.decode((folder / CHECKPOINT).read_bytes())["logs"]
        return {name: logs[name][1] for name in (HISTORY, RETURNS)}
    except (OSError, ValueError, LookupError, TypeError):
        raise ValueError(f"{folder / CHECKPOINT} is damaged or missing; {_REDO}") from None
