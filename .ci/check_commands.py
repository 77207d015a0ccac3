"""Run beside an installed wheel with the `serve` extra: do `fit`, `backtest` and `serve` work?"""

import json
import random
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

COLDSTART = Path(sys.executable).with_name("coldstart")
START_SECONDS = 300  # a cold start compiles


def write_ratings() -> None:
    rng = random.Random(0)
    rows = ["user,item,rating"]
    for user in range(200):
        for item in rng.sample(range(40), 15):
            rows.append(f"u{user},i{item},{rng.choice([4, 5] if user % 2 == item % 2 else [1, 2, 3])}")
    Path("ratings.csv").write_text("\n".join(rows))


def first_turn(server: subprocess.Popen, port: int) -> dict:
    request = urllib.request.Request(f"http://127.0.0.1:{port}/v1/start", b"{}", {"Content-Type": "application/json"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(START_SECONDS):
        assert server.poll() is None, "the server stopped"
        try:
            with opener.open(request, timeout=START_SECONDS) as reply:
                return json.load(reply)
        except OSError:
            time.sleep(1)
    raise TimeoutError("the server never answered")


write_ratings()
subprocess.run([COLDSTART, "fit", "ratings.csv", "--out", "shop.npz"], check=True)
subprocess.run(
    [COLDSTART, "backtest", "ratings.csv", "--budget", "5", "--folds", "2", "--item-splits", "1"], check=True
)
with socket.create_server(("127.0.0.1", 0)) as probe:
    free_port = probe.getsockname()[1]
with subprocess.Popen([COLDSTART, "serve", "shop.npz", "--port", str(free_port)]) as process:
    try:
        assert len(first_turn(process, free_port)["recommendations"]) == 10
    finally:
        process.terminate()
print("fit, backtest and serve work from the wheel")
