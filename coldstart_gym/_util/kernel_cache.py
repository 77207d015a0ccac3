"""Compiled kernels on disk.

numba's own cache serves a kernel whose callee in another file has changed, fails on a damaged file, and does not read
a folder that it cannot write to. This one keeps each compiled signature in a file of its own, with a checksum over
the machine code and everything that it was compiled from. A file that does not match is compiled again.
"""

import hashlib
import inspect
import logging
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from coldstart_gym._util.archive import atomic_write
from coldstart_gym._util.bytecode import describe_code, names_used, outside_values
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.references import Reference

CHECKSUM_BYTES = hashlib.sha256().digest_size
logger = logging.getLogger(__name__)


def cache_folders(source_file: str) -> list[Path]:
    """Where the kernels of a source file are looked for. They are saved in the first folder that is writable."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "coldstart-gym")]
    return [Path(source_file).parent / "__pycache__", user_cache_path("coldstart-gym") / "kernels"]


def writable_folder() -> Path | None:
    """The folder under which this process saves the package's kernels, if it can save them at all."""
    package = Path(__file__).parents[1]
    for folder in cache_folders(str(package / "__init__.py")):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return package if folder.parent == package else folder
    return None


def is_saved(kernel: Any) -> bool:
    """Whether the cache has a file for `kernel`. This is quick, and does not check that the file is up to date."""
    folders = cache_folders(inspect.unwrap(kernel).__code__.co_filename)
    return any(any(folder.glob(f"{kernel.__name__}.*.kernel")) for folder in folders)


class KernelCache(NullCache):  # type: ignore[misc]
    """One kernel's cache, with the methods that numba's dispatcher calls."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The kernel as it was compiled for `signature`, or None to have numba compile it."""
        # Compiled code needs numba's runtime, but not its library of functions, which is slow to import.
        rtsys.initialize(context)
        source = _describe_kernel(self._dispatcher, set())
        for path in self._paths(signature, context.codegen()):
            try:
                stored = path.read_bytes()
            except OSError:
                continue
            payload = stored[CHECKSUM_BYTES:]
            if stored[:CHECKSUM_BYTES] == _checksum(source, path, payload):
                return CompileResult._rebuild(context, *pickle.loads(payload))
        logger.info("compiling %s", self._dispatcher.__name__)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep the compiled kernel, if there is a place for it."""
        if compiled.library.has_dynamic_globals:  # it holds addresses that mean nothing to another process
            return
        source = _describe_kernel(self._dispatcher, set())
        payload = dumps(compiled._reduce())
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError, InputError):
                with atomic_write(path, durable=False) as file:
                    file.write(_checksum(source, path, payload) + payload)
                return

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        function = self._dispatcher.py_func
        arguments, _ = numba.core.sigutils.normalize_signature(signature)
        variant = (
            function.__module__,
            function.__qualname__,
            [_describe_type(argument) for argument in arguments],
            codegen.magic_tuple(),  # the processor and its features
            sys.implementation.cache_tag,
        )
        digest = hashlib.sha256(repr(variant).encode()).hexdigest()
        name = f"{function.__name__}.{digest[:16]}.kernel"
        return [folder / name for folder in cache_folders(function.__code__.co_filename)]


def _checksum(source: str, path: Path, payload: bytes) -> bytes:
    compiler = (numba.__version__, np.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
    return hashlib.sha256(repr((source, compiler, path.name)).encode() + payload).digest()


def _describe_type(numba_type: Any) -> str:
    """The type's name, with the field names that numba leaves out of a named tuple's."""
    if isinstance(numba_type, Reference):
        return f"reference to {_describe_type(numba_type.target)}"
    if isinstance(numba_type, numba.types.BaseTuple):
        members = [_describe_type(member) for member in numba_type.types]
        named_tuple = (getattr(numba_type, "instance_class", None), getattr(numba_type, "fields", ()))
        return repr((named_tuple, members))
    return str(numba_type)


def _describe_kernel(dispatcher: Any, seen: set[int]) -> str:
    """Everything that goes into the machine code: options, bytecode, constants, and the same of every callee."""
    options = {
        name: sorted(value) if isinstance(value, set) else value for name, value in dispatcher.targetoptions.items()
    }
    return repr((type(dispatcher).__name__, options)) + _describe_function(dispatcher.py_func, seen)


def _describe_function(function: FunctionType, seen: set[int]) -> str:
    if id(function) in seen:
        return function.__qualname__
    seen.add(id(function))
    names = names_used(function)
    values = {name: _describe_value(value, names, seen) for name, value in outside_values(function, names).items()}
    description = (function.__module__, function.__qualname__, describe_code(function.__code__), values)
    return hashlib.sha256(repr(description).encode()).hexdigest()


def _describe_value(value: Any, names: list[str], seen: set[int]) -> str:
    """A value that a kernel reads from outside itself. `names` are the attributes that it might take from a module."""
    if numba.extending.is_jitted(value):
        return _describe_kernel(value, seen)
    if isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] in {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}:
            return value.__name__
        members = {name: vars(value)[name] for name in names if vars(value).get(name, value) is not value}
        return repr({name: _describe_value(member, names, seen) for name, member in members.items()})
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape, value.tobytes()))
    if isinstance(value, tuple):
        return repr((getattr(value, "_fields", ()), [_describe_value(member, names, seen) for member in value]))
    if isinstance(value, type):
        return repr((value, getattr(value, "_fields", ()), getattr(value, "_field_defaults", ())))
    if isinstance(value, numba.types.Type) or not callable(value):
        return repr(value)
    function = inspect.unwrap(value)  # an intrinsic wraps the function that generates its code
    if isinstance(function, FunctionType) and not function.__module__.startswith(("numpy.", "numba.")):
        return _describe_function(function, seen)
    return repr(getattr(function, "__name__", type(function)))
