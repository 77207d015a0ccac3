"""How kernels call each other, arranged so that little is compiled twice.

Left to itself, numba gives every function machine code and an entry from Python, and then optimises a copy of it in
each caller. It also compiles a function again for each constant that is passed to it. Here a function that a kernel
calls is translated once into LLVM's language, and becomes machine code only as a part of its callers.
"""

import gc
from typing import Any

from numba import types
from numba.core import compiler, typing
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import ConfigStack


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """The code of a kernel and of all that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        """numba builds LLVM's passes even for a function that is only declared, which most of a module's are."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _CalleeLibrary(_Library):
    """Code that is only ever linked into another library, which optimises it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _CalleeCompiler(compiler.Compiler):  # type: ignore[misc]
    is_inlined = False

    def define_pipelines(self) -> Any:
        # numba compiles its own functions, such as `np.empty`, again for each set of flags that it started with.
        # These flags are set after the start, so that callees and entries share those functions.
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        self.state.flags.forceinline |= self.is_inlined
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _SubroutineCompiler(_CalleeCompiler):
    is_inlined = True


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function that Python and other kernels can call. `options` are those of `numba.njit`."""

    callee_compiler: type[_CalleeCompiler] = _CalleeCompiler
    _fold_args = False  # Python passes the arguments by position only, which makes each call a tenth faster

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options | {"nopython": True}, pipeline_class=_EntryCompiler)
        self._callees: dict[Any, Any] = {}

    def compile(self, signature: Any) -> Any:
        """Without collecting garbage meanwhile, which would search the compiler's many objects again and again."""
        with global_compiler_lock:
            was_collecting = gc.isenabled()
            gc.disable()
            try:
                return super().compile(signature)
            finally:
                if was_collecting:
                    gc.enable()

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba asks this for the type of a call from another kernel."""
        signature, arguments = self._compiler.fold_argument_types(arguments, keywords)
        arguments = tuple(types.unliteral(argument) for argument in arguments)
        compiled = self._as_callee(arguments)
        template = typing.make_concrete_template(self.__name__, key=self.__name__, signatures=[compiled.signature])
        return template, signature, arguments, {}

    def get_overload(self, arguments: Any) -> Any:
        """And it asks this for the key under which the code of that call is registered."""
        return self._as_callee(tuple(arguments)).fndesc

    def _callee_flags(self) -> Any:
        flags = compiler.Flags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
        return flags

    def _as_callee(self, arguments: tuple[Any, ...]) -> Any:
        flags = self._callee_flags()
        key = (arguments, flags.nrt, frozenset(flags.fastmath.flags))
        if key not in self._callees:
            compiled = compiler.compile_extra(
                self.typingctx, self.targetctx, self.py_func, arguments, None, flags, {}, None, self.callee_compiler
            )
            self.targetctx.insert_user_function(compiled.fndesc, compiled.fndesc, [compiled.library])
            self._callees[key] = compiled
        return self._callees[key]


class Subroutine(Kernel):
    """A function that is compiled under its caller's options, and copied into the caller."""

    callee_compiler = _SubroutineCompiler

    def _callee_flags(self) -> Any:
        return ConfigStack().top().copy()
