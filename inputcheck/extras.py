"""Features whose libraries a plain install leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(feature: str, extra: str) -> Iterator[None]:
    """Around an import: if the library is missing, say which extra brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ValueError(f'{feature} needs {error.name}: pip install ".[{extra}]"') from None
