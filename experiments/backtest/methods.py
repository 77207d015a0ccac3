"""What a backtest compares. A method is a way to ask, and a way to recommend from the answers."""

import importlib.util
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from coldstart_gym._util.errors import InputError, require
from coldstart_gym.agents.entrants import import_agent, is_import_path
from coldstart_gym.data.items import read_item_list

CLASSIC_LISTS = ("most-rated", "entropy0", "helf", "rmva", "best-list")
FIXED_LISTS = (*CLASSIC_LISTS, "tuned-list")
GROUP_ASKERS = ("paper", "greedy")

# Each asker, and the recommender that follows it unless another is named.
ASKERS = {
    **dict.fromkeys(CLASSIC_LISTS, "linear"),
    "tuned-list": "taste",
    "golbandi": "tree",
    "paper": "groups",
    "greedy": "taste",
    "taste": "taste",
    "random": "taste",
}
HISTORY_BASELINES = ("popular", "ease", "item-knn", "als")
HISTORY_RECOMMENDERS = (*HISTORY_BASELINES, "taste")
RECOMMENDERS = (*HISTORY_RECOMMENDERS, "linear")

METHODS = (*FIXED_LISTS, "golbandi", "paper", "greedy", "best-list+taste", "taste")  # the default
NOTHING = "no questions"


@dataclass(frozen=True)
class Method:
    """A way to interview, of which either half can be your own. docs/reference/backtest.md has an example of each.

    Attributes:
        asker: a name in `ASKERS`; a list of ids, or a file of them; a function `ask(answers, candidates)` that returns
            an id; an `Agent` subclass; or `"module:name"` for one of the last two.
        recommender: a name in `RECOMMENDERS`; a function `fit(ratings)` that returns a function from histories to
            scores; or `"module:name"` for that. By default, `linear` after a list and `taste` after a function.
        name: what the results call it.
    """

    asker: Any
    recommender: Any = None
    name: str | None = None


class Part(NamedTuple):
    """An asker or a recommender: one of ours by its `name`, or else the user's `own` function or tuple of ids."""

    name: str
    own: Callable[..., Any] | tuple[Any, ...] | None = None

    def is_one_of(self, *names: str) -> bool:
        """Whether it is ours, and has one of these names."""
        return self.own is None and self.name in names


TASTE = Part("taste")

# Askers for screens only, which the flows and their rivals use.
MIXED_SCREENS = Part("items and topics")
FIXED_TOPICS = Part("topics")


class Pairing(NamedTuple):
    """A checked `Method`."""

    name: str
    asker: Part
    recommender: Part


def pairings_of(methods: Iterable[Any] | None, encoding: str) -> list[Pairing]:
    """The methods to run. `most-rated` is always the first: before its first question, it is "no questions"."""
    pairings: dict[str, Pairing] = {}
    for method in ["most-rated", *_as_list(METHODS if methods is None else methods)]:
        pairing = _pairing(method, encoding)
        if pairing.name == NOTHING or pairings.setdefault(pairing.name, pairing) != pairing:
            raise InputError(f"two methods are called {pairing.name}: give yours a name, as in Method(..., name=)")
    return list(pairings.values())


def history_recommenders(recommenders: Iterable[Any] | None, pairings: list[Pairing], *, use_all: bool) -> list[Part]:
    """Those that get known histories: `popular` and the ones named; or else all, or those that the pairings use."""
    if recommenders is not None:
        parts = [_recommender(recommender, HISTORY_RECOMMENDERS) for recommender in _as_list(recommenders)]
    elif use_all:
        parts = [Part(name) for name in HISTORY_RECOMMENDERS if name != "als" or has_als()]
    else:
        used = [pairing.recommender for pairing in pairings]
        parts = [part for part in used if part.own is not None or part.name in HISTORY_RECOMMENDERS]
    parts = list(dict.fromkeys([Part("popular"), *parts])) if parts else []
    if len({part.name for part in parts}) < len(parts):
        raise InputError("two recommenders have the same name: rename one of your functions")
    return parts


def is_fixed_list(method: str) -> bool:
    """Whether a method of this name asks one of the built-in lists, whatever recommends afterwards."""
    return method.partition("+")[0] in FIXED_LISTS


def has_als() -> bool:
    """Whether the `als` extra is installed."""
    return importlib.util.find_spec("implicit") is not None


def _as_list(entries: Any) -> list[Any]:
    return list(entries) if isinstance(entries, Iterable) and not isinstance(entries, str) else [entries]


def _pairing(method: Any, encoding: str) -> Pairing:
    if isinstance(method, str) and "+" in method and not Path(method).is_file():
        asker_text, _, recommender_text = method.rpartition("+")
        method = Method(asker_text.strip(), recommender_text.strip())
    elif not isinstance(method, Method):
        method = Method(method)
    asker = _asker(method.asker, encoding)
    if method.recommender is not None:
        recommender = _recommender(method.recommender, RECOMMENDERS)
        return Pairing(method.name or f"{asker.name}+{recommender.name}", asker, recommender)
    if asker.own is None:
        return Pairing(method.name or asker.name, asker, Part(ASKERS[asker.name]))
    return Pairing(method.name or asker.name, asker, Part("taste" if callable(asker.own) else "linear"))


def _asker(asker: Any, encoding: str) -> Part:
    if isinstance(asker, str) and asker in ASKERS:
        return Part(asker)
    if isinstance(asker, str | os.PathLike) and Path(asker).is_file():
        return Part(Path(asker).name, tuple(read_item_list(asker, encoding=encoding)))
    if isinstance(asker, Iterable) and not isinstance(asker, str):
        return Part("own list", tuple(asker))
    return _own_function(asker, f"a method must be one of {', '.join(ASKERS)}, a file of item ids, or module:function")


def _recommender(recommender: Any, names: tuple[str, ...]) -> Part:
    if isinstance(recommender, str) and recommender in names:
        if recommender == "als":
            require("implicit", "als")
        return Part(recommender)
    return _own_function(recommender, f"a recommender must be one of {', '.join(names)}, or module:function")


def _own_function(given: Any, rule: str) -> Part:
    function = import_agent(given) if isinstance(given, str) and is_import_path(given) else given
    if not callable(function):
        raise InputError(f"{rule}, not {given!r}")
    return Part(given if isinstance(given, str) else getattr(function, "__name__", type(function).__name__), function)
