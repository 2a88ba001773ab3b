"""Spares numba work that it would throw away: a third of a first run.

This is the only file that reaches into numba's compiler, and it is used only with the releases of
numba that the tests have passed on.
"""

# Numba has no type information.
# mypy: disable-error-code="attr-defined, misc"

from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonRewrites

from mutatis.kernels.cache import KernelCache
from mutatis.kernels.fingerprint import fingerprint, note_compiled
from mutatis.kernels.process import collector_paused


class Kernel(CPUDispatcher):
    """A function that Python calls, and that runs without the GIL."""

    def __init__(self, function: Any, local_types: dict[str, Any], options: dict[str, Any]) -> None:
        options = {**options, "nopython": True, "nogil": True}
        super().__init__(function, local_types, options, pipeline_class=_KernelCompiler)
        self._cache = KernelCache(self)


class _Compiler(Compiler):
    def define_pipelines(self) -> Any:
        """Less the search for array expressions to fuse: those allocate, so kernels have none."""
        [passes] = pipelines = super().define_pipelines()
        passes.passes = [each for each in passes.passes if each[0] is not NopythonRewrites]
        return pipelines

    def _compile_bytecode(self) -> Any:
        # Numba tells functions of one name apart by a counter, which another process repeats. Two
        # kernels that were kept by different processes would then answer to the same symbol.
        identity = self.state.func_id
        identity.unique_id = int(fingerprint(identity.func, tuple(self.state.args))[:15], 16)
        note_compiled(identity.func)
        return super()._compile_bytecode()


class _KernelCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        with collector_paused():
            return super().compile_extra(function)


class Helper(CPUDispatcher):
    """A function that kernels call. It is compiled once for each set of types, whoever calls it."""

    def __init__(self, function: Any, local_types: dict[str, Any], options: dict[str, Any]) -> None:
        options = {**options, "nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, local_types, options, pipeline_class=HelperCompiler)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)  # It has no machine code of its own.


class HelperCompiler(_Compiler):
    """Compiles a function that only kernels call."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _HelperLibrary(JITCodeLibrary):
    """Is neither optimised nor turned into machine code: each kernel that takes it in does both."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage
