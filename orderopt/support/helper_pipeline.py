"""How numba compiles a helper: simplified alone, but optimised and turned into machine code only inside its kernel.

Numba would vectorise and unroll a helper's loops, and then work through those copies again in every caller.
"""

from numba.core.base import BaseContext
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing import Context


class _InlinedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Left to the kernel."""

    def _finalize_final_module(self) -> None:
        # Callers link a copy, which must be taken while the functions are still definitions.
        self._finalized = True
        self._get_module_for_linking()
        for function in self.get_defined_functions():
            function.linkage = "available_externally"
        super()._finalize_final_module()


class HelperPipeline(Compiler):
    def __init__(self, typing: Context, target: BaseContext, _: None, *what_to_compile: object) -> None:
        super().__init__(typing, target, _InlinedLibrary(target.codegen(), "helper"), *what_to_compile)
