"""Follows docs/tutorials/ratings-to-page.md as its reader would. Only the port is the test's own."""

import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

TUTORIAL = (Path(__file__).parents[1] / "docs/tutorials/ratings-to-page.md").read_text()
BLOCKS = re.findall(r"^```(sh|toml)\n(.*?)\n```", TUTORIAL, re.DOTALL | re.MULTILINE)  # the install is fenced as bash


@contextmanager
def serving(block, port):
    """Runs a block that ends in `coldstart serve` in a shell. With `exec`, stopping the shell stops the server."""
    script = block.replace("coldstart serve", "exec coldstart serve") + f" --port {port}"
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(["bash", "-ec", script], env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline().startswith("serving on")
            yield
        finally:
            server.terminate()


def page_at(port):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/")
        return connection.getresponse().read().decode()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the tutorial's commands are for a POSIX shell")
def test_the_tutorial_works_and_says_what_happens(command, tmp_path, monkeypatch):
    pytest.importorskip("uvicorn")
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    printed = {}
    with ExitStack() as server:
        for language, block in BLOCKS:
            if language == "toml":
                Path("welcome.toml").write_text(block)
            elif "coldstart serve" in block:
                server.close()
                server.enter_context(serving(block, port))
                assert "<html" in page_at(port)
            else:
                program, name, *arguments = shlex.split(block)
                assert program == "coldstart"
                printed[name] = command(name, *arguments, *(["--port", port] if name == "simulate" else []))

    for file in "ratings.csv", "movies.csv":
        assert "\n".join(Path(file).read_text().splitlines()[:3]) in TUTORIAL
    assert printed["recommend"].count("Horror") == 3
    assert printed["backtest"].rstrip().endswith("--flow topics")
    assert "simulated" in printed["report"] and "click" in printed["report"]
    assert Path("backtest.html").is_file() and Path("report.html").is_file()
