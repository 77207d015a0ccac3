"""A hash of values together with the code behind them, so that results are never reused after that code has changed.

Pickle, and so `joblib.hash`, knows a class or a function only by its name. Here the user's own code counts by what it
does, as it is loaded: its bytecode, its base classes, and every helper, constant and module that it refers to. That
holds for a script or a notebook as for a file. This package and installed libraries count by their files.
"""

import hashlib
import importlib
import importlib.util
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

from coldstart_gym._util.bytecode import describe_code, globals_used, imports_inside, names_used, outside_values

PACKAGE = "coldstart_gym"
LIBRARY_FOLDERS = [
    Path(folder).resolve()
    for folder in (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
]
# These reach code by a name that is only known when they run.
DYNAMIC_BUILTINS = {"__import__", "eval", "exec", "globals"}
DYNAMIC_IMPORTS = {"import_module", "resolve_name", "run_path", "spec_from_file_location"}
# What a constructor reads is in the object, and is hashed with it. What is read later, such as weights, is not.
FILE_READERS = {
    *("load", "load_file", "loadtxt", "genfromtxt", "fromfile", "read_csv", "read_parquet"),
    *("read", "readline", "readlines", "read_text", "read_bytes"),
}
# What Python keeps in a class for itself.
BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__annotations__", "__firstlineno__", "__doc__", "_abc_impl"}


class UnknownCodeError(Exception):
    """The code behind a value cannot be identified."""


def hash_with_code(value: object) -> str:
    """A hash that changes with `value` and with any code that it can run. Raises `UnknownCodeError` otherwise."""
    try:
        return str(_CodeHasher().hash((sys.version, _package_hash(), value)))
    except Exception as error:  # an object may refuse to be pickled with any error
        raise UnknownCodeError(str(error.args[0]) if error.args else type(error).__name__) from error


def is_users_module(name: str | None) -> bool:
    """Whether a module belongs neither to this package, nor to Python, nor to an installed library."""
    if name is None or name.partition(".")[0] == PACKAGE:
        return False
    if name == "__main__":
        return True
    places = _places(name.partition(".")[0])
    if places is None:  # a module that was made in memory, or loaded from a path
        return True
    return not all(any(place.is_relative_to(folder) for folder in LIBRARY_FOLDERS) for place in places)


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
    if isinstance(value, type):
        return _describe_class(value)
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
        return module.__name__, _library_stamp(module.__name__)
    file = getattr(module, "__file__", None)
    if file and not file.endswith(".py"):  # a compiled extension
        return [Path(file).read_bytes()]
    return [{name: member for name, member in vars(module).items() if not name.startswith(("__", "@"))}]


def _describe_class(cls: type) -> Any:
    if not is_users_module(cls.__module__):
        stamp = _library_stamp(cls.__module__)
        return (cls.__module__, cls.__qualname__, stamp) if stamp else None
    members = {name: member for name, member in vars(cls).items() if name not in BOOKKEEPING}
    return cls.__qualname__, type(cls), cls.__bases__, members


def _describe_function(function: FunctionType) -> Any:
    home = function.__globals__.get("__name__")  # a decorator's wrapper has the `__module__` of what it wraps
    if home is not None and not is_users_module(home):
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        return home, function.__qualname__, _library_stamp(home), enclosed
    global_names = globals_used(function)
    dynamic = DYNAMIC_BUILTINS.intersection(global_names) | DYNAMIC_IMPORTS.intersection(names_used(function))
    if function.__name__ not in ("__init__", "__post_init__"):
        dynamic |= FILE_READERS.intersection(names_used(function))
    if dynamic:
        raise UnknownCodeError(f"{function.__qualname__} uses {min(dynamic)}")
    imported = [_imported(function, name, taken) for name, taken in imports_inside(function)]
    return describe_code(function.__code__), outside_values(function, global_names), vars(function), imported


def _imported(function: FunctionType, name: str, taken: tuple[str, ...]) -> Any:
    """What an import statement inside `function` will give it."""
    name = importlib.util.resolve_name(name, function.__globals__.get("__package__"))
    if not is_users_module(name):
        return _library_stamp(name)
    try:
        return __import__(name, fromlist=taken)
    except ImportError:
        return None


def _places(top_name: str) -> list[Path] | None:
    """The folders or the file of a top-level module: none for one built into Python, and None for an unknown one."""
    try:
        spec = importlib.util.find_spec(top_name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    if spec.submodule_search_locations:
        return [Path(folder).resolve() for folder in spec.submodule_search_locations]
    if spec.origin in ("built-in", "frozen"):
        return []
    return [Path(spec.origin).resolve()] if spec.origin else None


def _library_stamp(name: str) -> str:
    """Changes when a library is installed anew or edited. Empty for Python and this package, which are hashed once."""
    top_name = name.partition(".")[0]
    if top_name == PACKAGE or top_name in sys.stdlib_module_names:
        return ""
    return _files_stamp(top_name)


@cache
def _files_stamp(top_name: str) -> str:
    files = [file for place in _places(top_name) or [] for file in (place.rglob("*.py") if place.is_dir() else [place])]
    statuses = [file.stat() for file in sorted(files)]
    return hashlib.sha256(repr([(status.st_size, status.st_mtime_ns) for status in statuses]).encode()).hexdigest()


@cache
def _package_hash() -> str:
    """Of this package's source, so that an upgrade never mixes old results with new ones."""
    digest = hashlib.sha256()
    for name in (PACKAGE, f"{PACKAGE}.agents", f"{PACKAGE}.experiments"):
        for file in sorted(Path(importlib.import_module(name).__path__[0]).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()
