"""Champions in a form that runs without this package. It needs the `onnx` extra."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trainers.export.model import export_onnx

__all__ = ["export_onnx"]


def __getattr__(name: str) -> object:
    """Load it on first use, so that `--help` does not wait for Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'trainers.export' has no attribute {name!r}")
    from trainers.export.model import export_onnx

    return export_onnx
