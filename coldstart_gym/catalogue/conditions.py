"""Filters as a command line writes them: `genres=Comedy|Drama`, `genres!=Horror` or `year=1990..1999`."""

import re
from collections.abc import Sequence
from typing import Any

from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue.items import Catalogue

_CONDITION = re.compile(r"(?P<name>.+?)(?P<operator>!=|>=|<=|=)(?P<value>.+)")


def parse_conditions(catalogue: Catalogue, conditions: Sequence[str] | None) -> dict[str, Any] | None:
    """The filter behind the `--where` flags. An item must meet all of them."""
    where: dict[str, dict[str, Any]] = {}
    for text in conditions or []:
        parts = _parts_of(text)
        name = catalogue.filters.attribute_named(parts["name"].strip())
        parse = _number_condition if name in catalogue.attributes.numbers else _label_condition
        condition = where.setdefault(name, {})
        for operator, operand in parse(name, parts["operator"], parts["value"].strip()).items():
            if operator in condition and operator not in ("all", "none"):
                raise InputError(f"--where has two conditions of one kind on {name}: join them into one")
            condition[operator] = condition[operator] + operand if operator in condition else operand
    return where or None


def column_in(condition: str) -> str:
    """The name of the attribute that a condition is about, as it was typed."""
    return _parts_of(condition)["name"].strip()


def _parts_of(condition: str) -> re.Match[str]:
    parts = _CONDITION.fullmatch(condition.strip())
    if parts is None:
        raise InputError(f"--where takes a condition such as genres=Comedy or year=1990..1999, not {condition!r}")
    return parts


def _label_condition(name: str, operator: str, value: str) -> dict[str, Any]:
    labels = [label.strip() for label in value.split("|")]
    if operator == "!=":
        return {"none": labels}
    if operator != "=":
        raise InputError(f"{name} holds labels, so --where takes = or != with it")
    return {"all" if len(labels) == 1 else "any": labels}


def _number_condition(name: str, operator: str, value: str) -> dict[str, Any]:
    try:
        if operator in (">=", "<="):
            return {"min" if operator == ">=" else "max": float(value)}
        if operator == "=" and ".." in value:
            ends = zip(("min", "max"), value.split("..", 1), strict=True)
            return {end: float(number) for end, number in ends if number.strip()}
        return {"any" if operator == "=" else "none": [float(number) for number in value.split("|")]}
    except ValueError:
        raise InputError(f"{name} holds numbers, so --where takes one, or a range such as 1990..1999") from None
