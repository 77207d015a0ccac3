"""Reloading, metrics and the record, in this process; then the real command."""

import asyncio
import json
import shutil
import signal
import socket
import sqlite3
import time
from contextlib import closing, suppress
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from coldstart_gym import InputError
from coldstart_gym.agents.serving.web import create_app
from coldstart_gym.data.record.answer_records import read_interviews
from coldstart_gym.experiments.bench.serving import connected, interview, running_server
from coldstart_gym.experiments.cli.serve import _claimed
from coldstart_gym.questions import UNSEEN

STARS = [1, 2, 3, 4, 5]
PATIENCE_SECONDS = 60


def total(exposition, name, **labels):
    samples = [sample for family in text_string_to_metric_families(exposition) for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def stored(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT turn, item, arrival, outcome, answer FROM answers ORDER BY 1, 2").fetchall()


def items_in(path):
    """The items of each interview."""
    return sorted(sorted(answer.item for turn in one.turns for answer in turn) for one in read_interviews(path))


def test_a_replaced_model_is_taken_up_and_a_damaged_one_is_not(serve, films, with_tastes, tmp_path, monkeypatch):
    monkeypatch.setattr("coldstart_gym.agents.serving.web.reloading.POLL_SECONDS", 0.01)
    path = tmp_path / "shop.npz"
    films.save(path)
    api = serve(path)
    begun = api.call("answer", state=api.call("start")["state"], favourites=["5", "150"])

    def keep_answering_until(**health):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not health.items() <= api.get("/health").json().items():
            assert time.monotonic() < deadline
            api.rate(begun, 4)

    path.write_bytes(path.read_bytes()[:2000])
    keep_answering_until(stale=True, model=films.fingerprint)
    with_tastes.save(path)
    keep_answering_until(stale=False, model=with_tastes.fingerprint)

    # The new model has only 60 items. An interview that the old one began goes on, whatever it was asked.
    reply = api.call("answer", state=begun["state"], answers=[{"item": "140", "answer": 5}], with_answers=True)
    assert [answer["item"]["id"] for answer in reply["answers"]] == ["5"]
    assert total(api.get("/metrics").text, "coldstart_model_reloads_total", result="failed") >= 1


def test_metrics_count_by_route_and_never_by_a_request_s_text(serve, films):
    api = serve(films, budget=1)
    api.rate(api.call("start"), 5)
    api.post("/v1/answer", json={})
    api.get("/secret-path")
    api.get("/page/secret-file")
    exposition = api.get("/metrics").text
    assert total(exposition, "coldstart_request_seconds_count", route="/v1/answer", status="200") == 1
    assert total(exposition, "coldstart_request_seconds_count", route="/v1/answer", status="422") == 1
    assert total(exposition, "coldstart_answers_total", arrival="asked") == 1
    assert total(exposition, "coldstart_interviews_completed_total") == 1
    assert "secret" not in exposition


def test_an_interview_that_asks_nothing_counts_as_completed(serve, films):
    api = serve(films, flow="nothing")
    api.call("answer", state=api.call("start")["state"], favourites=["1"])
    assert total(api.get("/metrics").text, "coldstart_interviews_completed_total") == 1


def test_the_record_holds_each_standing_answer_once(serve, films, tmp_path):
    path = tmp_path / "answers.sqlite"
    api = serve(films, record=path)
    api.headers["User-Agent"] = "Telltale/1.0"
    state = api.call("start")["state"]
    for route, body in [
        ("answer", {"favourites": ["4"]}),
        ("answer", {"favourites": ["5"]}),
        ("answer", {"screen": {"shown": ["6", "7"], "liked": ["6"]}}),
        ("answer", {"answers": [{"item": "8", "answer": 2}]}),
        ("answer", {"answers": [{"item": "9", "answer": None}]}),
        ("answer", {"answers": [{"item": "10", "skip": True}]}),
        ("change", {"item": "8", "answer": 3}),
        ("change", {"item": "4", "remove": True}),
    ]:
        api.call(route, state=state, **body)  # its reply is lost, so the client sends it again
        state = api.call(route, state=state, **body)["state"]
    api.call("recommend", state=state, screen={"shown": ["11"], "liked": ["11"]})
    api.call("recommend-from-history", history=[{"item": "12"}])
    api.app.state.close()

    assert stored(path) == [
        (1, "5", "volunteered", "answered", 5),
        (2, "6", "screen", "answered", 1),
        (2, "7", "screen", "answered", 0),
        (3, "8", "asked", "answered", 3),
        (4, "9", "asked", "unseen", None),
        (5, "10", "asked", "skipped", None),
    ]
    assert len(read_interviews(path)) == 1
    assert list(tmp_path.iterdir()) == [path]
    assert b"Telltale" not in path.read_bytes()
    assert b"testclient" not in path.read_bytes()


def test_a_tapped_tile_that_is_changed_to_one_star_is_no_longer_a_like(serve, films, tmp_path):
    api = serve(films, record=tmp_path / "answers.sqlite")
    state = api.call("answer", state=api.call("start")["state"], screen={"shown": ["6"], "liked": ["6"]})["state"]

    reply = api.call("change", state=state, item="6", answer=1, count=100)
    assert stored(tmp_path / "answers.sqlite") == [(0, "6", "asked", "answered", 1)]
    assert not any(card["reason"].startswith("Because you like") for card in reply["recommendations"])

    api.call("change", state=reply["state"], item="6", answer=True)
    assert stored(tmp_path / "answers.sqlite") == [(0, "6", "screen", "answered", 1)]


def test_while_answers_cannot_be_recorded_neither_they_nor_health_get_a_200(serve, films, tmp_path, monkeypatch):
    monkeypatch.setattr("coldstart_gym.data.record.connections.LOCK_WAIT_SECONDS", 0.01)
    path = tmp_path / "answers.sqlite"
    api = serve(films, record=path)
    body = {"state": api.call("start")["state"], "favourites": ["4"]}
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert api.get("/health").status_code == 503
        assert api.post("/v1/answer", json=body).status_code == 503
    assert api.get("/health").json()["status"] == "ok"
    api.call("answer", **body)
    assert len(stored(path)) == 1


def test_a_copy_or_a_move_of_the_live_file_holds_what_was_acknowledged(serve, films, tmp_path):
    path = tmp_path / "answers.sqlite"
    api = serve(films, record=path)
    state = api.call("answer", state=api.call("start")["state"], favourites=["4"])["state"]
    assert list(tmp_path.iterdir()) == [path]
    copied = shutil.copy(path, tmp_path / "copied.sqlite")
    moved = path.rename(tmp_path / "moved.sqlite")
    api.call("answer", state=state, favourites=["5"])
    assert items_in(copied) == items_in(moved) == [["4"]]
    assert items_in(path) == [["4", "5"]]


def test_two_tabs_are_one_person_whose_record_equals_the_tab_that_acted_last(serve, films, tmp_path):
    path = tmp_path / "answers.sqlite"
    api = serve(films, record=path)
    shared = api.call("answer", state=api.call("start")["state"], favourites=["4"])["state"]
    first = api.call("answer", state=shared, favourites=["5"])["state"]
    second = api.call("answer", state=shared, favourites=["6"])["state"]
    assert items_in(path) == [["4", "6"]]
    api.call("change", state=second, item="4", remove=True)
    assert items_in(path) == [["6"]]
    api.call("answer", state=first, favourites=["7"])
    assert items_in(path) == [["4", "5", "7"]]


def test_a_repeat_that_arrives_late_undoes_nothing(serve, films, tmp_path):
    api = serve(films, record=tmp_path / "answers.sqlite")
    early = {"state": api.call("start")["state"], "favourites": ["4"]}
    api.call("answer", state=api.call("answer", **early)["state"], favourites=["5"])
    api.call("answer", **early)
    assert items_in(tmp_path / "answers.sqlite") == [["4", "5"]]


def test_starting_again_erases_the_discarded_interview_and_no_other(serve, films, tmp_path):
    path = tmp_path / "answers.sqlite"
    api = serve(films, record=path)
    api.call("answer", state=api.call("start")["state"], favourites=["9"])
    discarded = api.call("answer", state=api.call("start")["state"], favourites=["4"])["state"]
    api.call("start", replaces="not a state")
    state = api.call("start", replaces=discarded)["state"]
    assert items_in(path) == [["9"]]
    api.call("answer", state=state, favourites=["5"])
    assert items_in(path) == [["5"], ["9"]]


def test_a_resent_start_counts_its_history_once(serve, films, tmp_path):
    api = serve(films, record=tmp_path / "answers.sqlite")
    for _ in range(3):
        state = api.call("start", history=[{"item": "4"}])["state"]
    api.call("answer", state=state, favourites=["5"])
    assert items_in(tmp_path / "answers.sqlite") == [["4", "5"]]


@pytest.mark.slow
def test_metrics_leave_out_those_of_a_host_application_in_the_same_folder(fresh_python, tmp_path):
    exposition = fresh_python(f"""
import os
os.environ["PROMETHEUS_MULTIPROC_DIR"] = {str(tmp_path)!r}
from prometheus_client import Counter
from coldstart_gym.agents.serving.web.monitoring import ServerMetrics

Counter("shop_revenue", "The host's own.").inc(100)
metrics = ServerMetrics()
metrics.started.labels("full").inc()
print(metrics.exposition().decode())
""")
    assert total(exposition, "coldstart_interviews_started_total") == 1
    assert "revenue" not in exposition


def test_a_worker_that_starts_while_the_file_is_damaged_serves_the_last_good_model(serve, films, with_tastes, tmp_path):
    path = tmp_path / "shop.npz"
    for model in (with_tastes, films):
        model.save(path)
        serve(path, spares=tmp_path / "spares").app.state.close()
    path.write_bytes(path.read_bytes()[:2000])
    health = serve(path, spares=tmp_path / "spares").get("/health").json()
    assert (health["model"], health["stale"]) == (films.fingerprint, True)
    with pytest.raises(InputError):
        create_app(path, spares=tmp_path / "none yet")


def test_a_port_is_refused_to_a_second_server_before_the_first_listens(command, films_file):
    with _claimed("127.0.0.1", 0) as first, pytest.raises(SystemExit, match="change --host or --port"):
        command("serve", films_file, "--port", first.getsockname()[1], "--workers", 2)


def test_no_other_file_is_taken_for_a_record(films, films_file, tmp_path):
    database = tmp_path / "shop.sqlite"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE orders (id)")
    for path in (database, films_file):
        before = path.read_bytes()
        with pytest.raises(InputError, match="record of answers"):
            create_app(films, record=path)
        assert path.read_bytes() == before


def test_the_command_refuses_before_it_listens(command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="change --host or --port"):
        command("serve", "--port", taken.getsockname()[1])
    with pytest.raises(SystemExit, match="neither a model file"):
        command("serve", tmp_path / "none.npz", "--port", 0)


@pytest.mark.slow
def test_workers_give_concurrent_interviews_what_they_give_alone_and_stop_cleanly(films_file, command):
    users = range(40)

    async def one(port, user):
        async with connected(port) as client:
            return [
                reply async for reply in interview(client, STARS, ["4", "5", "6", "7"], user, 12 if user % 2 else None)
            ]

    async def both_ways(port):
        return await asyncio.gather(*(one(port, user) for user in users)), [await one(port, user) for user in users]

    with running_server(films_file, "--workers", 2) as server:
        together, alone = asyncio.run(both_ways(server.port))
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{server.port}/metrics") as response:
            exposition = response.read().decode()
        with pytest.raises(SystemExit, match="change --host or --port"):
            command("serve", films_file, "--port", server.port, "--workers", 2)
    assert together == alone
    assert total(exposition, "coldstart_interviews_completed_total") == 2 * len(users)
    assert total(exposition, "coldstart_interview_steps_total", step="screen 2") == len(users)
    assert total(exposition, "coldstart_items_shown") == 160  # and not that for each worker
    assert server.process.returncode == 0


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGTERM"])
@pytest.mark.slow
def test_stopping_under_load_loses_no_acknowledged_answer(films_file, tmp_path, stop):
    path = tmp_path / "answers.sqlite"
    acknowledged = set()

    async def keep_answering(server):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            async with connected(server.port) as client:
                for _ in range(100):
                    reply = await client.request("/v1/start", {})
                    while not reply["progress"]["done"]:
                        answer = {"item": reply["questions"][0]["id"], "answer": None}
                        reply = await client.request("/v1/answer", {"state": reply["state"], "answers": [answer]})
                        acknowledged.add((json.loads(reply["state"])["served"]["record"], answer["item"]))
                        if len(acknowledged) == 300:
                            server.process.send_signal(getattr(signal, stop))

    async def load(server):
        await asyncio.gather(*(keep_answering(server) for _ in range(16)))

    with running_server(films_file, "--record", path) as server:
        asyncio.run(load(server))
        assert server.process.wait(PATIENCE_SECONDS) == (0 if stop == "SIGTERM" else -signal.SIGKILL)
    kept = {(one.id, answer.item) for one in read_interviews(path) for (answer,) in one.turns if answer.value == UNSEEN}
    assert len(acknowledged) >= 300
    assert acknowledged <= kept
