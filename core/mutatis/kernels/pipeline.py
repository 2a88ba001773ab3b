"""Spares numba work that it would throw away, and which would be a quarter of a first run.

If numba renames a method that is overridden here, only time is lost.
"""

# Numba has no type information.
# mypy: disable-error-code="attr-defined, misc"

import gc
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class KernelCompiler(Compiler):
    """Compiles a function that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        # Compiling makes so many objects that the collector would scan the heap over and over.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class Helper(CPUDispatcher):
    """A function that kernels call. It is compiled once for each set of types, whoever calls it."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        options = {**options, "nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_HelperCompiler)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)  # It has no machine code of its own.


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _HelperLibrary(JITCodeLibrary):
    """Is neither optimised nor turned into machine code: each kernel that takes it in does both."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage
