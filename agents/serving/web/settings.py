"""`ServerSettings`: the choices of whoever runs the server."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.web.requests import MAX_ASKED, MAX_TILES

MAX_TURNS = 100


@dataclass(frozen=True)
class ServerSettings:
    """The keywords of `create_app` that shape an interview and its page."""

    agent: Any
    budget: int
    screens: int
    tiles: int
    brand: str
    continue_url: str | None
    filters: Sequence[str] | None

    def __post_init__(self) -> None:
        whole_number("budget", self.budget, 1, MAX_TURNS)
        whole_number("tiles", self.tiles, 2, MAX_TILES)
        whole_number("screens", self.screens, 0, (MAX_ASKED - MAX_TURNS) // self.tiles)
        if self.continue_url is not None and web_address(self.continue_url) is None:
            raise InputError(f"continue_url must be an http(s) or a relative address, not {self.continue_url!r}")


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
