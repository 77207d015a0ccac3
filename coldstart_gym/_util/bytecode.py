"""What a Python function does, read from its bytecode. Caches use it to notice that code has changed."""

import dis
import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any


def describe_code(code: CodeType) -> str:
    """Text that changes with the code's behaviour, and not with its comments or its place in a file."""
    constants = [_describe_constant(constant) for constant in code.co_consts]
    flags = code.co_flags | inspect.CO_OPTIMIZED  # numba clears this one in a kernel that it runs under a profiler
    arguments = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, flags)
    names = (code.co_names, code.co_varnames, code.co_freevars)
    return repr((code.co_code, code.co_exceptiontable, constants, arguments, names))


def _describe_constant(constant: object) -> str:
    if isinstance(constant, CodeType):
        return describe_code(constant)
    if isinstance(constant, frozenset):  # its order differs from one process to the next
        return repr(sorted(map(repr, constant)))
    return repr(constant)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def names_used(function: FunctionType) -> list[str]:
    """The global names and the attribute names that the function mentions."""
    return sorted({name for code in nested_code(function.__code__) for name in code.co_names})


def globals_used(function: FunctionType) -> list[str]:
    """The global and built-in names that the function reads. Slower than `names_used`, which may add others."""
    steps = [step for code in nested_code(function.__code__) for step in dis.get_instructions(code)]
    return sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})


def outside_values(function: FunctionType, names: list[str]) -> dict[str, Any]:
    """What the function can read apart from its arguments: globals among `names`, enclosing variables, defaults."""
    values = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        values[f"enclosing {name}"] = cell.cell_contents
    for position, default in enumerate(function.__defaults__ or ()):
        values[f"default {position}"] = default
    for name, default in (function.__kwdefaults__ or {}).items():
        values[f"default {name}"] = default
    return values


def modules_imported(function: FunctionType) -> Iterator[ModuleType]:
    """Carry out each import statement in the function. Those that fail are left out."""
    for code in nested_code(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, taken, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError):
                    yield __import__(step.argval, function.__globals__, None, taken.argval, level.argval)
