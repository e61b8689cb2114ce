"""Pictures and videos carry a mark in their metadata, so that only our own are ever replaced."""

from pathlib import Path

MARK = "Roads & Rivers"
_ENDS_BYTES = 1 << 16  # the metadata lies this near the start of a file, or its end


def check_ours(path: Path) -> None:
    """Raise `ValueError` if writing to `path` would destroy a file of the user's."""
    if not path.exists():
        return
    with path.open("rb") as file:
        start = file.read(_ENDS_BYTES)
        file.seek(max(path.stat().st_size - _ENDS_BYTES, 0))
        if start and MARK.encode() not in start + file.read(_ENDS_BYTES):
            raise ValueError(f"{path} exists, and we did not write it; remove it or choose another")
