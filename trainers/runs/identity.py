"""`settings.toml`: all that decides a run's result. A resumed run may differ only in length."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from hyperneat import Substrate
from inputcheck.files import read_toml
from inputcheck.values import Table, plain
from trainers.notices import notify
from trainers.presets import FORMAT_1, Presets
from trainers.runs.dependencies import Dependencies, changed
from trainers.runs.files import PRESETS_COPY, SETTINGS
from trainers.runs.inputs import checksum
from trainers.settings import Resolver, Settings

FORMAT_VERSION = 2
# These keys may differ between a stop and a resume, or are compared apart.
_FREE = ("format_version", "generations", "depends_on", "file_checksums", "versions", "resumed")


@dataclass(frozen=True, kw_only=True)
class Identity:
    """A run as its `settings.toml` records it."""

    env: str
    rules_version: object
    init: str | None  # the champion that it started from
    settings: Settings
    depends_on: Dependencies
    versions: dict[str, str]
    files_by_argument: dict[str, Path]  # the last variant's, which is all that format 1 knew of

    def table(self) -> Table:
        """The settings, as TOML gives them back."""
        head = {
            "format_version": FORMAT_VERSION,
            "env": self.env,
            "rules_version": self.rules_version,
            "init": self.init,
        }
        return tomllib.loads(as_toml(head | plain(self.settings)))

    def check_resumes(self, folder: Path) -> None:
        """Refuse to carry on with a run of another task, or of other settings."""
        stored = read_stored(folder)
        defaults = tomllib.loads(as_toml(plain(Settings())))  # for settings added since
        if "substrate" in stored:
            stored["substrate"] = tomllib.loads(as_toml(plain(Substrate()))) | stored["substrate"]
        free = dict.fromkeys(_FREE)
        if difference := first_difference(defaults | stored | free, self.table() | free):
            raise ValueError(f"cannot resume {folder}: it has {difference}")
        changes = changed(stored.get("depends_on", {}), self.depends_on)
        for key, crc in stored.get("file_checksums", {}).items():
            if key not in self.files_by_argument or checksum(self.files_by_argument[key]) != crc:
                changes.append(f"the file that {key} names")
        if changes:
            raise ValueError(
                f"cannot resume {folder}: since it began, there has been a change to"
                f" {', '.join(changes)}. Undo that or choose another --out; or, if it has no"
                f" bearing on the task, delete its line from {SETTINGS}"
            )

    def to_bytes(self, stored: Table, generation: int) -> bytes:
        """The file for a run that starts at `generation`. It keeps all that `stored` recorded."""
        first, resumed = stored.get("versions", self.versions), list(stored.get("resumed", ()))
        if self.versions != (resumed[-1].get("versions") if resumed else first):
            resumed.append({"generation": generation, "versions": self.versions})
        depends_on = stored.get("depends_on", self.depends_on)
        records = {"depends_on": depends_on, "versions": first, "resumed": resumed or None}
        return as_toml(self.table() | records).encode()


def read_stored(folder: Path) -> Table:
    """A run's `settings.toml`, of any format up to this release's."""
    stored = read_toml(folder / SETTINGS)
    version = stored.get("format_version")
    tables = [
        stored.get(key, {}) for key in ("depends_on", "file_checksums", "versions", "env_args")
    ]
    if version not in (1, FORMAT_VERSION) or not all(isinstance(each, dict) for each in tables):
        raise ValueError(f"{folder / SETTINGS} is not a run's, or is from a later release")
    return {"protocol": 1} | stored if version == 1 else stored


def settings_for(folder: Path, resume: bool, resolve: Resolver) -> tuple[Settings, Presets]:
    """Resolve a run's settings: if it has begun, under the presets that it began with."""
    if resume and (folder / SETTINGS).is_file():
        copy = FORMAT_1 if read_stored(folder).get("protocol") == 1 else folder / PRESETS_COPY
        if copy.exists():
            presets = Presets.load(copy)
            return resolve_as_begun(resolve, presets, folder), presets
    presets = Presets.current()
    return resolve(presets), presets


def resolve_as_begun(resolve: Resolver, presets: Presets, folder: Path) -> Settings:
    """Resolve under a folder's own presets, and say so if today's would give other settings."""
    settings, current = resolve(presets), Presets.current()
    if presets != current:
        then, now = (plain(each) | {"protocol": 0} for each in (settings, resolve(current)))
        if difference := first_difference(then, now):
            notify(f"a built-in preset has changed since {folder} began; it keeps {difference}")
    return settings


def first_difference(stored: object, wanted: object, path: str = "") -> str | None:
    """Name the first setting in which two tables differ."""
    if isinstance(stored, dict) and isinstance(wanted, dict):
        for key in stored | wanted:
            if difference := first_difference(stored.get(key), wanted.get(key), f"{path}{key}."):
                return difference
        return None
    same = stored == wanted or repr(stored) == repr(wanted)  # as NaN is not equal to itself
    return None if same else f"{path[:-1]} = {stored!r}, not {wanted!r}"


def as_toml(table: Table) -> str:
    """TOML has no None, so a key that holds it is left out."""

    def without_none(value: object) -> object:
        if isinstance(value, dict):
            return {key: without_none(item) for key, item in value.items() if item is not None}
        if isinstance(value, list | tuple):
            return ["None" if item is None else without_none(item) for item in value]
        return value

    return tomli_w.dumps({k: without_none(v) for k, v in plain(table).items() if v is not None})
