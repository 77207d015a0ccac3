"""Replies that a browser or a proxy may keep, but must check with the server before each use."""

import hashlib
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response

TAG_DIGITS = 32
MAY_BE_UNCHANGED: dict[int | str, dict[str, Any]] = {
    HTTPStatus.NOT_MODIFIED.value: {"description": "The reply with the ETag in `If-None-Match` is still right."}
}


class Cacheable:
    """A body with an ETag made from its bytes. So all workers agree on it, and no upgrade or reload is missed."""

    def __init__(self, body: bytes, media_type: str, headers: Mapping[str, str] | None = None) -> None:
        self._body = body
        self._media_type = media_type
        self._tag = f'"{hashlib.sha256(body).hexdigest()[:TAG_DIGITS]}"'
        self._headers = {**(headers or {}), "ETag": self._tag, "Cache-Control": "no-cache"}

    def reply_to(self, request: Request) -> Response:
        """The body, or a 304 if the client has it. A proxy that compresses marks the tag as weak, with `W/`."""
        known = {tag.strip().removeprefix("W/") for tag in request.headers.get("If-None-Match", "").split(",")}
        if self._tag in known or "*" in known:
            return Response(status_code=HTTPStatus.NOT_MODIFIED, headers=self._headers)
        return Response(self._body, headers=self._headers, media_type=self._media_type)
