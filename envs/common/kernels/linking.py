"""Compiling a kernel that only other kernels call."""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class InnerCompiler(Compiler):
    """It leaves optimising and machine code to the outermost kernel, which links its own copy.

    That saves a third of the time, and a process that compiles runs the very code that it caches.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        state: Any = self.state
        state.library = _Library(state.targetctx.codegen(), "inner")


class _Library(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()
