"""The API computes in a thread of its own, so that the server's event loop stays free for `/health` and the page."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Coroutine
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coldstart_gym.agents.serving.web.requests import MAX_BODY_BYTES

COMPUTED_PATHS = ("/v1/", "/openapi.json")


class ApiThread:
    """One thread with an event loop. There is only one, so no two requests ever use a model at the same moment."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: int | None = None  # in which the thread runs, since it does not survive a server's fork

    async def run(self, work: Coroutine[Any, Any, None]) -> None:
        """Carry out `work` in the thread, which is started at its first use."""
        with self._lock:
            if self._process != os.getpid():
                self._process = os.getpid()
                self._loop, self._closed = asyncio.new_event_loop(), asyncio.Event()
                threading.Thread(target=_serve, args=(self._loop, self._closed), name="api", daemon=True).start()
            done = asyncio.run_coroutine_threadsafe(work, self._loop)
        await asyncio.wrap_future(done)

    def close(self) -> None:
        """End the thread."""
        with self._lock:
            if self._process == os.getpid():
                self._process = None
                self._loop.call_soon_threadsafe(self._closed.set)


def _serve(loop: asyncio.AbstractEventLoop, closed: asyncio.Event) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(closed.wait())


class ComputeInThread:
    """ASGI middleware that hands the API's requests to a `thread`, from the parsing to the writing of the JSON.

    The connection belongs to the server's loop. So the body is read before, and the reply is sent after.
    """

    def __init__(self, app: ASGIApp, thread: ApiThread) -> None:
        self.app = app
        self.thread = thread

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        if scope["type"] != "http" or not path.startswith(COMPUTED_PATHS):
            await self.app(scope, receive, send)
            return
        request = await _read(receive)
        reply: list[Message] = []

        async def replay() -> Message:
            return request.popleft() if request else {"type": "http.disconnect"}

        async def collect(message: Message) -> None:
            reply.append(message)

        async def answer() -> None:
            await self.app(scope, replay, collect)

        await self.thread.run(answer())
        for message in reply:
            await send(message)


async def _read(receive: Receive) -> deque[Message]:
    """A request's body, up to the first part that takes it past the limit. `LimitBodies` then refuses it."""
    messages = deque([await receive()])
    size = len(messages[-1].get("body", b""))
    while messages[-1].get("more_body") and size <= MAX_BODY_BYTES:
        messages.append(await receive())
        size += len(messages[-1].get("body", b""))
    return messages
