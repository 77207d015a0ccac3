"""Errors that a user can put right, and the checks that raise them."""

import importlib
from collections.abc import Collection
from numbers import Integral
from types import ModuleType


class InputError(ValueError):
    """A mistake in a file, an argument or a call. The message is one line: the cause, then the fix."""


class MissingExtraError(InputError):
    """An optional library is not installed. Nothing is wrong with the user's files."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is not installed: run pip install ".[{extra}]" in the coldstart-gym folder'
        ) from error


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    # The test for Integral is slow, so int comes first.
    if isinstance(value, (int, Integral)) and low <= int(value) and (high is None or int(value) <= high):
        return int(value)
    span = f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}, not {value!r}")


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value`, if it is among `choices`."""
    if isinstance(value, str) and value in choices:
        return value
    raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_instance(name: str, value: object, kind: type) -> None:
    """Refuse a `value` that is no instance of `kind`."""
    if isinstance(value, kind):
        return
    if isinstance(value, type):
        raise InputError(f"{name} must be a {kind.__name__} instance, not a class: write {value.__name__}(...)")
    raise InputError(f"{name} must be a coldstart_gym.{kind.__name__}, not {value!r}")
