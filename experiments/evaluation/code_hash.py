"""A hash of a value and of the code behind it, so that a result is never reused after that code has changed.

Installed code, this package included, counts all at once by its files. The user's own code counts as it is loaded,
with everything that it refers to, because a notebook has no file and a file may be edited after its import.
"""

import hashlib
import importlib
import inspect
import site
import sys
import sysconfig
from dataclasses import Field
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher
from numba.extending import is_jitted

from coldstart_gym._util.bytecode import describe_code, globals_used, modules_imported, names_used, outside_values

PACKAGE = "coldstart_gym"
LIBRARY_FOLDERS = [Path(folder).resolve() for folder in (site.getusersitepackages(), *site.getsitepackages())]
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
# These reach code by a name that is only known when they run.
DYNAMIC_BUILTINS = {"__import__", "eval", "exec", "globals"}
DYNAMIC_IMPORTS = {"import_module", "resolve_name", "run_path", "spec_from_file_location"}
# What a constructor reads is in the object, and is hashed with it. What is read later, such as weights, is not.
FILE_READERS = {
    *("load", "load_file", "loadtxt", "genfromtxt", "fromfile", "read_csv", "read_parquet"),
    *("read", "readline", "readlines", "read_text", "read_bytes"),
}
# What Python keeps in a class for itself.
BOOKKEEPING = {
    *("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "__doc__", "_abc_impl"),
    *("__annotations__", "__annotations_cache__", "__annotate_func__", "__classdictcell__"),
}


class UnknownCodeError(Exception):
    """The code behind a value cannot be identified."""


def hash_with_code(value: object) -> str:
    """A hash that changes with `value` and with any code that it can run. Raises `UnknownCodeError` otherwise."""
    try:
        return str(_CodeHasher().hash((sys.version, _installed_code(), value)))
    except Exception as error:  # an object may refuse to be pickled with any error
        raise UnknownCodeError(str(error.args[0]) if error.args else type(error).__name__) from error


def is_users_module(name: str) -> bool:
    """Whether a loaded module belongs neither to this package, nor to Python, nor to an installed library."""
    top_name = name.partition(".")[0]
    if top_name == PACKAGE or top_name in sys.builtin_module_names:
        return False
    module = sys.modules.get(top_name)
    place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    if top_name == "__main__" or place is None:
        return True
    return {STANDARD_LIBRARY, *LIBRARY_FOLDERS}.isdisjoint(Path(place).resolve().parents)


@cache
def _installed_code() -> str:
    """A hash of the size and time of each source file of this package and of every library."""
    ours = [Path(importlib.import_module(PACKAGE + part).__path__[0]) for part in ("", ".agents", ".experiments")]
    statuses = {str(file): file.stat() for folder in ours + LIBRARY_FOLDERS for file in folder.rglob("*.py")}
    stamps = sorted((file, status.st_size, status.st_mtime_ns) for file, status in statuses.items())
    return hashlib.sha256(repr(stamps).encode()).hexdigest()


class _CodeHasher(NumpyHasher):  # type: ignore[misc]
    def save(self, value: Any) -> None:
        if inspect.isbuiltin(value) and isinstance(value.__self__, ModuleType):  # joblib would keep only its name
            value = (value.__name__, value.__self__)
        super().save(value)

    def reducer_override(self, value: Any) -> Any:
        description = _describe(value)
        if description is None:
            return NotImplemented
        # Pickle saves an object's state after it has noted the object, so code may refer back to itself.
        return object, (), description


def _describe(value: Any) -> Any:
    """What to hash in place of a piece of code, or None for any other value."""
    if isinstance(value, ModuleType):
        return _describe_module(value)
    if isinstance(value, FunctionType):
        return _describe_function(value)
    if isinstance(value, type) and is_users_module(value.__module__):
        members = {name: member for name, member in vars(value).items() if name not in BOOKKEEPING}
        return value.__qualname__, type(value), value.__bases__, members
    if is_jitted(value):
        return value.py_func, value.targetoptions
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, MappingProxyType):
        return [dict(value)]
    if isinstance(value, Field):
        return value.name, value.default, value.default_factory
    if inspect.ismemberdescriptor(value) or type(value).__name__ == "_tuplegetter":
        return [value.__doc__]
    if hasattr(type(value), "__get__") and hasattr(value, "__wrapped__"):  # staticmethod, classmethod, functools.cache
        return type(value).__name__, value.__wrapped__
    if type(value) is dict:  # joblib would sort it, but its order may decide what an agent asks
        return [list(value.items())]
    return None


def _describe_module(module: ModuleType) -> Any:
    if not is_users_module(module.__name__):
        return module.__name__
    file = getattr(module, "__file__", None)
    if file and not file.endswith(".py"):  # a compiled extension
        return [Path(file).read_bytes()]
    return [{name: member for name, member in vars(module).items() if not name.startswith(("__", "@"))}]


def _describe_function(function: FunctionType) -> Any:
    home = function.__globals__.get("__name__")  # a decorator's wrapper has the `__module__` of what it wraps
    if home is not None and not is_users_module(home):
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        return home, function.__qualname__, enclosed
    global_names = globals_used(function)
    dynamic = DYNAMIC_BUILTINS.intersection(global_names) | DYNAMIC_IMPORTS.intersection(names_used(function))
    if function.__name__ not in ("__init__", "__post_init__"):
        dynamic |= FILE_READERS.intersection(names_used(function))
    if dynamic:
        raise UnknownCodeError(f"{function.__qualname__} uses {min(dynamic)}")
    code = describe_code(function.__code__)
    return code, outside_values(function, global_names), vars(function), list(modules_imported(function))
