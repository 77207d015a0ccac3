"""Visitors who are replayed from ratings, and who go through a server's HTTP API as a page would."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.questions.base import LIKED_FROM

LOOPBACK = "127.0.0.1"
TIMEOUT_SECONDS = 60
FAVOURITES = 3
LIST_LENGTH = 10
LEAVING = 0.05  # the probability, before each step

Reply = dict[str, Any]
Call = Callable[[str, Reply | None], Reply]  # takes a route below /v1/, and the body of a POST


class Refusal(InputError):
    """The server found a mistake in a request."""


class Person(NamedTuple):
    """One user's ratings, by item id.

    Attributes:
        ratings: those from which they answer.
        liked: the items among those that they like, the best first.
        hidden: the other half of what they like. They answer as if they did not know these, and click them in a list.
    """

    ratings: dict[str, float]
    liked: list[str]
    hidden: set[str]


class Result(NamedTuple):
    """A visit's arm, or outside an experiment its flow, and how it ended."""

    arm: str
    reached_list: bool
    clicks: int


def people(ratings: Ratings, count: int, rng: np.random.Generator) -> Iterator[Person]:
    """`count` users at random. None comes twice before all have come."""
    matrix = ratings.matrix
    low, high = ratings.scale or (matrix.data.min(), matrix.data.max())
    liked_from = low + LIKED_FROM * (high - low) if ratings.liked_from is None else ratings.liked_from
    order = rng.permutation(ratings.users)
    for number in range(count):
        user = order[number % ratings.users]
        entries = rng.permutation(np.arange(matrix.indptr[user], matrix.indptr[user + 1]))
        own = {str(ratings.item_ids[matrix.indices[entry]]): float(matrix.data[entry]) for entry in entries}
        liked = [item for item, rating in own.items() if rating >= liked_from]
        hidden = set(liked[1::2])
        known = {item: rating for item, rating in own.items() if item not in hidden}
        yield Person(known, sorted(liked[::2], key=lambda item: -own[item]), hidden)


class Visitors:
    """Sends people through one server. The record marks their interviews as simulated.

    Args:
        leaving: the probability that a person leaves, before each step.
    """

    def __init__(self, call: Call, rng: np.random.Generator, leaving: float = LEAVING) -> None:
        self._call = call
        self._rng = rng
        self._leaving = leaving
        self._descriptions: dict[str, Reply] = {}

    def visit(self, person: Person, token: str | None = None) -> Result:
        """One interview, and the outcome "click" for each hidden item in the list at its end."""
        turn = self._call("start", {"visitor": token, "simulated": True, "count": 0, "preview": True})
        description = self._description(turn.get("arm", ""))
        arm: str = turn.get("arm") or description["flow"]
        state = self._interview(person, turn, description)
        if state is None:
            return Result(arm, False, 0)
        end = self._call("save", {"state": state, "finished": True, "count": LIST_LENGTH, "preview": True})
        clicked = [card["id"] for card in end["recommendations"] if card["id"] in person.hidden]
        for item in clicked:
            self._call("outcome", {"name": "click", "state": end["state"], "item": item})
        return Result(arm, True, len(clicked))

    def _interview(self, person: Person, turn: Reply, description: Reply) -> str | None:
        """The last state, or None if the person left."""
        view = {"tiles": description["tiles"] or None, "topics": True, "count": 0}
        if description["favourites"]:
            if self._leaves():
                return None
            for item in person.liked[:FAVOURITES]:
                with suppress(Refusal):  # a search would not have found it
                    body = {"state": turn["state"], "favourites": [item], "preview": True}
                    turn = self._call("answer", {**body, **view})
        if turn["questions"]:
            turn = self._call("next", {"state": turn["state"], **view})
        while cards := turn["questions"]:
            if self._leaves():
                return None
            given = _taps(person, cards) if view["tiles"] else _answer(person, cards[0], description["answers"])
            turn = self._call("answer", {"state": turn["state"], **given, **view})
        return str(turn["state"])

    def _leaves(self) -> bool:
        return bool(self._rng.random() < self._leaving)

    def _description(self, arm: str) -> Reply:
        if arm not in self._descriptions:
            self._descriptions[arm] = self._call(f"model?{urlencode({'arm': arm})}", None)
        return self._descriptions[arm]


def _taps(person: Person, cards: list[Reply]) -> Reply:
    """A topic is tapped by somebody who likes one of the examples on its tile."""
    liked = set(person.liked)
    tapped = [card["id"] for card in cards if any(one["id"] in liked for one in card.get("examples", [card]))]
    return {"screen": {"shown": [card["id"] for card in cards], "liked": tapped}}


def _answer(person: Person, card: Reply, kind: Reply) -> Reply:
    item = card["id"]
    versus = card.get("versus", {}).get("id")
    answer: float | str | None
    if kind["kind"] == "chosen":
        answer = float(item in person.liked)
    elif item not in person.ratings or (versus is not None and versus not in person.ratings):
        answer = None
    elif versus is not None:
        answer = item if person.ratings[item] >= person.ratings[versus] else versus
    elif kind["kind"] == "likes":
        answer = float(item in person.liked)
    else:
        rating = float(np.clip(person.ratings[item], *kind["scale"]))
        answer = min(kind["values"] or [rating], key=lambda value: abs(value - rating))
    return {"answers": [{"item": item, "versus": versus, "answer": answer}]}


@contextmanager
def local_server(port: int, headers: Mapping[str, str] | None = None) -> Iterator[Call]:
    """Calls to the server on this machine's `port`, over one connection. No other machine can be named."""
    all_headers = {"Content-Type": "application/json", **(headers or {})}

    def call(route: str, body: Reply | None) -> Reply:
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        try:
            connection.request(method, f"/v1/{route}", content, all_headers)
            response = connection.getresponse()
            reply: Reply = json.load(response)
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(
                f"no `coldstart serve` answers on port {port} ({error}): start it, or change --port"
            ) from error
        if response.status != HTTPStatus.OK:
            problem = Refusal if response.status == HTTPStatus.UNPROCESSABLE_ENTITY else InputError
            raise problem(f"the server on port {port} refused /v1/{route}: {reply.get('error', response.status)}")
        return reply

    with closing(HTTPConnection(LOOPBACK, port, timeout=TIMEOUT_SECONDS)) as connection:
        yield call
