"""A time limit on sending a request, which uvicorn lacks."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

REQUEST_SECONDS = 30  # from a request's first byte to its last; the page itself gives up after 15


class ImpatientProtocol(HttpToolsProtocol):
    """Closes a connection whose request is not complete in time, however steadily its bytes trickle in."""

    _request_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """A connection that sends nothing at all is as idle as one between two requests."""
        super().connection_made(transport)
        self._close_when_idle()

    def data_received(self, data: bytes) -> None:
        """Any byte starts the clock, even a blank line that begins no request."""
        self._start_clock()
        super().data_received(data)

    def on_message_begin(self) -> None:
        """A request may begin in the same packet in which the one before it ends."""
        self._start_clock()
        super().on_message_begin()

    def on_message_complete(self) -> None:
        """The time that the server takes is not the client's."""
        self._stop_clock()
        super().on_message_complete()
        if self.cycle.response_complete:  # it was refused before its end, so uvicorn will set no timer
            self._close_when_idle()

    def connection_lost(self, exc: Exception | None) -> None:
        """Leave no timer behind."""
        self._stop_clock()
        super().connection_lost(exc)

    def _close_when_idle(self) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)

    def _start_clock(self) -> None:
        if self._request_timer is None:
            self._request_timer = self.loop.call_later(REQUEST_SECONDS, self.transport.abort)

    def _stop_clock(self) -> None:
        if self._request_timer is not None:
            self._request_timer.cancel()
            self._request_timer = None
