"""`ServerSettings`: the choices of whoever runs the server."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.flows import DEFAULT_FLOW, FLOWS
from coldstart_gym.agents.serving.web.requests import MAX_ASKED, MAX_TILES
from coldstart_gym.agents.serving.web.stock import Conditions
from coldstart_gym.agents.serving.web.words import Words

MAX_TURNS = 100

# Any other address would be read as a path below the page's own, where there is nothing.
_LEADS_ELSEWHERE = re.compile(r"(https?:)?//[^/?#\s]+([/?#]|$)|/(?!/)|\.\.?/", re.IGNORECASE)
_ORIGIN = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?P<port>:[0-9]+)?/?")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


@dataclass(frozen=True)
class ServerSettings:
    """The keywords of `create_app` that shape an interview and its page."""

    agent: Any
    budget: int
    screens: int
    tiles: int
    brand: str
    words: Words
    continue_url: str | None
    filters: Sequence[str] | None
    topics: bool
    repeats: bool
    where: Conditions | None
    stock: PathLike | None
    encoding: str = "utf-8"
    flow: str = DEFAULT_FLOW
    in_experiment: bool = False

    def __post_init__(self) -> None:
        one_of("flow", self.flow, FLOWS)
        whole_number("budget", self.budget, 1, MAX_TURNS)
        whole_number("tiles", self.tiles, 2, MAX_TILES)
        whole_number("screens", self.screens, 0, (MAX_ASKED - MAX_TURNS) // self.tiles)
        if self.continue_url is not None and not _LEADS_ELSEWHERE.match(web_address(self.continue_url) or ""):
            raise InputError(
                "continue_url must be a whole address, such as https://shop.example/home, or a path on this site, "
                f"such as /home or ../home, not {self.continue_url!r}"
            )


def cors_origins(cors: str | Sequence[str]) -> list[str]:
    """The origins as browsers write them, since no other spelling would ever match. `*` stands for every origin."""
    return [text if text == "*" else _origin(text) for text in ([cors] if isinstance(cors, str) else cors)]


def _origin(text: str) -> str:
    mistake = InputError(f"cors takes one origin at a time, such as https://shop.example, with no path, not {text!r}")
    parts = _ORIGIN.fullmatch(text.strip().lower())
    if parts is None:
        raise mistake
    try:
        host = parts["host"].encode("idna").decode()
    except UnicodeError:
        raise mistake from None
    port = "" if parts["port"] in (None, _DEFAULT_PORTS.get(parts["scheme"])) else parts["port"]
    return f"{parts['scheme']}://{host}{port}"


def web_address(text: str | None) -> str | None:
    """`text`, if it is an http(s) address or a relative one. Anything else, such as `javascript:`, gives None."""
    address = (text or "").strip()
    # Browsers drop control characters and read a backslash as a slash, so either could hide a scheme or a host.
    if not address or printable(address) != address or "\\" in address:
        return None
    try:
        scheme = urlsplit(address).scheme
    except ValueError:
        return None
    return address if scheme in ("", "http", "https") else None
