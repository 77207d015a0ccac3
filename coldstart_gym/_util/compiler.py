"""numba's compiler, without the work that our kernels do not need. A first run waits for it."""

import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Pauses the garbage collector, which would otherwise spend a sixth of the time rescanning imported modules."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """LLVM optimises a kernel twice, and its long entry from Python, which only unpacks arguments, once."""

    def _optimize_functions(self, module: Any) -> None:
        if module.name == "wrapper":
            module.data_layout = self._codegen._data_layout
        else:
            super()._optimize_functions(module)
