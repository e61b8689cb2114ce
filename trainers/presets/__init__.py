"""The built-in presets. A run or a study keeps a copy, and carries on under that."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self

import msgspec

from inputcheck.files import read_text, read_toml
from inputcheck.values import Table
from trainers.presets.breeding import Sections, breeding_defaults

PRESETS = Path(__file__).parent
FORMAT_1 = PRESETS / "0.1.0.json"  # for what that release stored, which kept no copy; never edit it


@dataclass(frozen=True, kw_only=True)
class Presets:
    """All that this package brings to a run's settings, apart from the defaults of `Settings`."""

    protocol: Literal[1, 2]  # see `Settings.protocol`
    named: dict[str, Table]  # each preset's file
    breeding: dict[str, Sections]  # each scheme's defaults

    @classmethod
    def current(cls) -> Self:
        """This release's."""
        named = {path.stem: read_toml(path) for path in sorted(PRESETS.glob("*.toml"))}
        return cls(protocol=2, named=named, breeding=breeding_defaults())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a copy. Presets and schemes that have been added since it was made join it."""
        try:
            stored = msgspec.json.decode(read_text(path), type=cls)
        except msgspec.DecodeError as error:
            raise ValueError(f"{path} is damaged, or from a later release: {error}") from None
        added: dict[str, Table] = {
            name: values | {"default_for": []} for name, values in cls.current().named.items()
        }
        breeding = breeding_defaults() | stored.breeding
        return cls(protocol=stored.protocol, named=added | stored.named, breeding=breeding)

    def to_bytes(self) -> bytes:
        """The contents of the copy that `load` reads."""
        return msgspec.json.encode(self)

    def default_for(self, trainer: str, env: str) -> str:
        """The name of the trainer's preset with the longest pattern that matches an id."""
        matches = [
            (len(pattern), name)
            for name, values in self.named.items()
            if values.get("trainer") == trainer
            for pattern in values.get("default_for", ())
            if fnmatchcase(env.rpartition(":")[2], pattern)
        ]
        return max(matches)[1]
