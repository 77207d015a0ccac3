"""Write docs/reference/api.md from the docstrings."""

import inspect
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from coldstart_gym import TasteSettings

SECTIONS = {
    "Functions": [
        "coldstart_gym:fit",
        "coldstart_gym:fit_vectors",
        "coldstart_gym:load_model",
        "coldstart_gym:make_questions",
        "coldstart_gym.agents:make_agent",
        "coldstart_gym.experiments:evaluate",
    ],
    "The parts of an episode": [
        "coldstart_gym:UserModel",
        "coldstart_gym:Beliefs",
        "coldstart_gym:Users",
        "coldstart_gym:Task",
        "coldstart_gym.agents:Agent",
    ],
    "Serving a person": ["coldstart_gym.agents:Interview"],
}
# Properties that only hand on what `catalogue` or `questions` holds. They are named in one line.
SHORTHANDS = ("items", "item_ids", "titles", "askable", "answers", "unseen", "scale", "levels")
HEADING = """# API reference

Generated from the first paragraph of each docstring. `help(...)` gives the rest, and describes every argument."""


def reference() -> str:
    """The whole page, in Markdown."""
    blocks = [HEADING]
    for section, names in SECTIONS.items():
        blocks.append(f"## {section}")
        for name in names:
            blocks.extend(_entry(name))
    blocks += ["## Settings of the taste model", _summary(TasteSettings), "\n".join(_settings_table())]
    return "\n\n".join(blocks) + "\n"


def _settings_table() -> Iterator[str]:
    yield "| setting | default | range | meaning |\n|---|---|---|---|"
    for setting in fields(TasteSettings):
        default = "a table" if isinstance(setting.default, tuple) else f"{setting.default:g}"
        low, high = setting.metadata["range"]
        yield f"| `{setting.name}` | {default} | {low:g} to {high:g} | {setting.metadata['meaning']} |"


def _entry(name: str) -> Iterator[str]:
    thing = resolve_name(name)
    package = name.partition(":")[0]
    yield f"**`{package}.{_call(thing.__name__, thing)}`**"
    yield _summary(thing)
    if inspect.isclass(thing) and (members := list(_members(thing))):
        yield "\n".join(members)


def _members(owner: type) -> Iterator[str]:
    """A line for each public method or property that the class documents itself."""
    shorthands = SHORTHANDS if owner.__name__ == "UserModel" else ()
    inherited = vars(owner.__mro__[1]) if owner.__name__ == "Interview" else {}  # its base has no entry of its own
    for name, member in {**vars(owner), **inherited}.items():
        if name.startswith("_") or not member.__doc__ or name in shorthands:
            continue
        if isinstance(member, property | cached_property):
            yield f"- `{name}`: {_summary(member)}"
        elif inspect.isfunction(member) or isinstance(member, classmethod):
            yield f"- `{_call(name, getattr(owner, name))}`: {_summary(getattr(owner, name))}"
    if shorthands:
        names = ", ".join(f"`{name}`" for name in shorthands)
        yield f"- {names}: Short for what `catalogue` and `questions` hold."


def _call(name: str, function: Any) -> str:
    """The signature without its annotations."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return name + str(inspect.Signature([_with_plain_default(parameter) for parameter in parameters]))


def _with_plain_default(parameter: inspect.Parameter) -> inspect.Parameter:
    """A default that is an object would print its address, so it becomes an ellipsis."""
    if parameter.default is inspect.Parameter.empty or type(parameter.default) in (type(None), bool, int, float, str):
        return parameter
    return parameter.replace(default=_Elided())


class _Elided:
    def __repr__(self) -> str:
        return "..."


def _summary(thing: Any) -> str:
    first_paragraph = (inspect.getdoc(thing) or "").split("\n\n")[0]
    return " ".join(first_paragraph.split())


if __name__ == "__main__":
    print(reference(), end="")
