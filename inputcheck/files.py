"""Read the text files that users write."""

import tomllib
from pathlib import Path

from inputcheck.values import Table

MAX_TEXT_BYTES = 5_000_000


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Read UTF-8, with or without a byte-order mark, of at most `limit` bytes."""
    try:
        if path.stat().st_size > limit:
            raise ValueError(f"{path}: the file may hold at most {limit:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise ValueError(f"{path}: it is empty")
    return text


def read_toml(path: Path, limit: int = MAX_TEXT_BYTES) -> Table:
    """Read a TOML file. An error names the file and the line."""
    try:
        return tomllib.loads(read_text(path, limit))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None
