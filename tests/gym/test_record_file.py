"""The record as a file: copied, moved, read-only, damaged, and as release 0.2 left it."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from coldstart_gym import InputError
from coldstart_gym.data.record.answer_records import (
    RecordedAnswer,
    Revision,
    check_writable,
    read_interviews,
    write_entries,
)
from coldstart_gym.interfaces import Arrival

SAMPLE = Path(__file__).parents[1] / "formats" / "answers-1.sqlite"


def store(path, *names):
    answer = RecordedAnswer("4", "", Arrival.ASKED, 5.0)
    write_entries(path, [Revision(name, "", "stars", [[answer]], []) for name in names])


def names_in(path):
    return {interview.id for interview in read_interviews(path)}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def with_log(tmp_path):
    """A record whose interview "late" is only in the write-ahead log, as when a server of release 0.2 is killed."""
    live = shutil.copy(SAMPLE, tmp_path / "live.sqlite")
    left = tmp_path / "left" / "answers.sqlite"
    left.parent.mkdir()
    with closing(sqlite3.connect(live, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("INSERT INTO interviews VALUES ('late', '2026-01-01', '', 'stars')")
        connection.execute("INSERT INTO answers VALUES ('late', '4', '', 0, 'asked', 'answered', 5)")
        for suffix in ("", "-wal"):
            shutil.copy(f"{live}{suffix}", f"{left}{suffix}")
    return left


def test_a_write_ahead_log_is_taken_into_the_one_file(with_log, tmp_path):
    store(with_log, "new")
    assert list(with_log.parent.iterdir()) == [with_log]
    names = names_in(shutil.copy(with_log, tmp_path / "copy.sqlite"))
    assert len(names) == 3 and {"late", "new"} < names


def test_a_record_in_a_read_only_folder_is_read_whole_and_left_as_it_is(with_log, monkeypatch):
    before = contents(with_log.parent)
    with_log.parent.chmod(0o555)
    if os.access(with_log.parent, os.W_OK):  # the superuser may write anywhere
        monkeypatch.setattr(os, "access", lambda *_: False)
    try:
        names = names_in(with_log)
    finally:
        with_log.parent.chmod(0o755)
    assert len(names) == 2 and "late" in names
    assert contents(with_log.parent) == before


def test_moving_the_file_again_and_again_under_two_writers_loses_nothing(tmp_path):
    path = tmp_path / "answers.sqlite"
    acknowledged = set()

    def write(writer):
        for number in range(60):
            with suppress(InputError):  # the file went in the middle of the commit
                store(path, f"{writer} {number}")
                acknowledged.add(f"{writer} {number}")

    moved = []
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, writer) for writer in range(2)]
        while not all(writer.done() for writer in writers):
            with suppress(TimeoutError):
                writers[0].result(0.005)
            with suppress(FileNotFoundError):
                moved.append(path.rename(tmp_path / f"moved-{len(moved)}.sqlite"))
    files = [file for file in tmp_path.iterdir() if file.stat().st_size]
    assert len(moved) > 1 and acknowledged
    assert acknowledged <= set().union(*map(names_in, files))


def test_a_copy_with_pages_from_before_and_after_a_write_is_refused(tmp_path):
    path = tmp_path / "answers.sqlite"
    store(path, *map(str, range(500)))
    before = path.read_bytes()
    store(path, *map(str, range(500, 1000)))
    half = len(before) // 2
    path.write_bytes(before[:half] + path.read_bytes()[half:])
    with pytest.raises(InputError, match=r"damaged|malformed"):
        read_interviews(path)


def test_a_trial_write_leaves_nothing_and_notices_a_full_disk(tmp_path, monkeypatch):
    path = tmp_path / "answers.sqlite"
    check_writable(path)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT * FROM interviews").fetchall() == []
    full = shutil.disk_usage(tmp_path)._replace(free=20_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(InputError, match="disk is full"):
        check_writable(path)
