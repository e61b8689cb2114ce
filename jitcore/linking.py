"""Compile a helper only as far as LLVM's IR, so that it is optimised once, within each kernel.

Numba would optimise each helper and make machine code of it, and do both again within each helper
that calls it, though none of that code ever runs. Like the cache, this uses Numba's private names.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unoptimised(JITCodeLibrary):
    """IR that others link to. It has no address, nor Numba's environment, which `print` needs."""

    codegen: Any = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class HelperCompiler(Compiler):
    """Numba's usual passes, which lower into an `_Unoptimised` library."""

    def define_pipelines(self) -> Any:
        """The hook that Numba calls before it compiles."""
        state = self.state
        arguments = state.targetctx.codegen(), state.func_id.func_qualname
        state.library = _Unoptimised(*arguments)  # type: ignore[no-untyped-call]
        return Compiler.define_pipelines(self)
