"""Every refusal has one shape: `{"error": a sentence, "field": where the mistake is}`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.web.replies import ErrorReply
from coldstart_gym.agents.serving.web.requests import MAX_BODY_BYTES

# What OpenAPI says of a route that writes to the record.
MAY_BE_UNAVAILABLE: dict[int | str, dict[str, Any]] = {
    HTTPStatus.SERVICE_UNAVAILABLE.value: {
        "model": ErrorReply,
        "description": "The record cannot be written to just now. Nothing was stored: send the request again.",
    }
}
MAX_MESSAGE_CHARACTERS = 400  # a message may quote the request
_UNION_MEMBERS = {"bool", "int", "float", "str"}  # pydantic adds the one that it tried to a field's path


class FieldError(InputError):
    """A mistake in one field of a request."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Attribute an `InputError` within the block to `field`, unless it already names one."""
    try:
        yield
    except FieldError:
        raise
    except InputError as error:
        raise FieldError(field, str(error)) from error


class LimitBodies:
    """ASGI middleware that stops reading a body at the limit. Starlette's own would reply in plain text."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            return message

        await self.app(scope, receive_within_limit, send)


def add_error_handlers(app: FastAPI) -> None:
    """Make `app` reply to mistakes in the one shape."""

    @app.exception_handler(InputError)
    async def refuse_input(_: Request, error: InputError) -> JSONResponse:
        return _refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error), getattr(error, "field", "body"))

    @app.exception_handler(RequestValidationError)
    async def refuse_invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        path = [str(part) for part in first["loc"][1:] if part not in _UNION_MEMBERS]
        if first["type"] == "json_invalid" or not path:
            message = "must be a JSON object, sent with the header Content-Type: application/json"
            return _refusal(HTTPStatus.UNPROCESSABLE_ENTITY, message, "body")
        return _refusal(HTTPStatus.UNPROCESSABLE_ENTITY, first["msg"], ".".join(path))

    @app.exception_handler(HTTPException)
    async def refuse_request(_: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return _refusal(error.status_code, f"is past the limit of {MAX_BODY_BYTES:,} bytes", "body")
        field = "body" if error.status_code == HTTPStatus.BAD_REQUEST else None
        return _refusal(error.status_code, error.detail, field, error.headers)


def _refusal(status: int, message: str, field: str | None, headers: Mapping[str, str] | None = None) -> JSONResponse:
    if field is not None:
        field = _shortened(field)
        message = f"{field}: {message}"
    return JSONResponse(ErrorReply(error=_shortened(message), field=field), status, headers)


def _shortened(text: str) -> str:
    return printable(text[:MAX_MESSAGE_CHARACTERS])
