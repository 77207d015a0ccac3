"""The one way that this package compiles a function.

Kernels are serial and release the GIL: threads run them side by side, and they stay safe in a forked child, where
numba's parallel kernels can hang. They check no bounds, so their callers check every index.

numba has no public way to turn off reference counts (`_nrt`), to replace a function's cache (`_cache`) or to do what
`compiler.py` does. The package therefore accepts no numba newer than `tests/gym/test_kernels.py` has passed with.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast, overload

import numba

from coldstart_gym._util.compiler import Kernel, Subroutine
from coldstart_gym._util.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Left unset, `fastmath` comes from whichever caller is compiled first, and breaks tests for infinity.
_OPTIONS = {"fastmath": False, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, *, lean: bool = False, **options: Any) -> Any:
    """Compile `function` on first call and cache it on disk. `options` go to `numba.njit`.

    A `lean` kernel makes no array and returns none. It is compiled without reference counts, whose atomic updates
    can cost more than the work itself in a short function.
    """
    if function is None:
        return partial(kernel, lean=lean, **options)
    return _compiled(Kernel, function, {"_nrt": not lean} | options)


def subroutine(function: Function, /) -> Function:
    """Mark a step of a kernel. Its code is copied into each caller, and compiled under the caller's options."""
    return _compiled(Subroutine, function, {})


def _compiled(kind: type[Kernel], function: Function, options: dict[str, Any]) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = kind(function, _OPTIONS | options)
    dispatcher._cache = KernelCache(dispatcher)
    return cast(Function, dispatcher)
