"""No connection stays open for ever."""

import asyncio
import socket
from contextlib import suppress

import pytest
import uvicorn

from coldstart_gym.agents.serving.web import slow_clients

LIMIT_SECONDS = 0.2
PATIENCE_SECONDS = 30
WHOLE = b"GET / HTTP/1.1\r\nHost: test\r\n\r\n"
HALF_A_BODY = b"POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 100000\r\n\r\n{"


async def slow_application(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    await asyncio.sleep(2 * LIMIT_SECONDS)
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})


async def replies_until_closed(first, trickle):
    config = uvicorn.Config(
        slow_application, http=slow_clients.ImpatientProtocol, lifespan="off", ws="none", log_config=None
    )
    config.timeout_keep_alive = LIMIT_SECONDS
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as client:
        client.sendall(first)
        reader, writer = await asyncio.open_connection(sock=client)
        serving = asyncio.create_task(server.serve([listener]))
        received = b""
        with suppress(ConnectionError):
            while not reader.at_eof():
                writer.write(trickle)
                with suppress(TimeoutError):
                    received += await asyncio.wait_for(reader.read(1000), LIMIT_SECONDS / 4)
        writer.close()
        server.should_exit = True
        await serving
    return received.count(b"204 No Content")


@pytest.mark.parametrize(
    ("first", "trickle", "replies"),
    [
        (b"", b"", 0),
        (b"", b"\r\n", 0),
        (b"GET / HTTP/1.1\r\nHost: ", b"a", 0),
        (HALF_A_BODY, b" ", 0),
        (WHOLE, b"", 1),
    ],
)
def test_an_unfinished_request_is_cut_off_and_a_slow_reply_is_not(monkeypatch, first, trickle, replies):
    monkeypatch.setattr(slow_clients, "REQUEST_SECONDS", LIMIT_SECONDS)
    assert asyncio.run(asyncio.wait_for(replies_until_closed(first, trickle), PATIENCE_SECONDS)) == replies
