"""Run in an empty folder, with a Python that has the package and its `serve` extra: do the main commands work?"""

import json
import socket
import subprocess
import sys
from pathlib import Path

COLDSTART = Path(sys.executable).with_name("coldstart")
VISITORS = 40


def coldstart(*arguments: object) -> str:
    return subprocess.run([COLDSTART, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


assert "greedy" in coldstart("compare", "--agents", "random,greedy", "--users", 50)
suite = ["suite", "--agents", "random,taste", "--tasks", "shop-screens", "--populations", "simulated"]
assert "taste" in coldstart(*suite, "--seeds", 1, "--users", 50)

coldstart("example-data")
files = ["ratings.csv", "--items", "movies.csv"]
coldstart("fit", *files, "--out", "shop.npz")
assert "coldstart serve" in coldstart("backtest", *files, "--test-users", 100, "--out", "backtest.html")
assert "<svg" in Path("backtest.html").read_text("utf-8")

port = free_port()
serve = [COLDSTART, "serve", "shop.npz", "--record", "answers.sqlite", "--port", str(port)]
with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
    try:
        assert server.stdout.readline().startswith("serving on")
        coldstart("simulate", "ratings.csv", "--users", VISITORS, "--port", port)
    finally:
        server.terminate()

report = json.loads(coldstart("report", "answers.sqlite", "--json"))
assert sum(arm["users"] for study in report["studies"] for arm in study["arms"]) == VISITORS
print("compare, suite, fit, backtest, serve and report work")
