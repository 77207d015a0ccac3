"""The kernels' cache, and the files that a killed writer leaves."""

import pickle
import signal
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from coldstart_gym._util import kernel_cache
from coldstart_gym._util.archive import atomic_write
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.references import by_reference, typed_once

CALLEE = """
from typing import NamedTuple
from coldstart_gym._util.jit import kernel, subroutine
STEP = 1
SCALE = 10
class Pair(NamedTuple):
    first: int
    second: int
@subroutine
def add_step(value):
    return value + STEP
@kernel
def advance(value):
    return add_step(value)
"""
CALLER = """
from callee import SCALE, Pair, advance
from coldstart_gym._util.jit import kernel
@kernel
def total(pair):
    return advance(pair.first) * SCALE
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports the two modules afresh, and gives the kernel's result and whether it came from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(kernel_cache, "user_cache_path", lambda name: tmp_path / "home")
    (tmp_path / "caller.py").write_text(CALLER)

    def call(callee=CALLEE):
        (tmp_path / "callee.py").write_text(callee)
        import caller

        result = caller.total(caller.Pair(2, 5))
        del sys.modules["caller"], sys.modules["callee"]
        return result, bool(caller.total.stats.cache_hits)

    return call


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("value + STEP", "value - STEP", 10),
        ("STEP = 1", "STEP = 2", 40),
        ("SCALE = 10", "SCALE = 20", 60),
        ("first: int\n    second: int", "second: int\n    first: int", 60),
    ],
)
def test_a_change_in_another_file_compiles_the_caller_again(run, old, new, expected):
    assert run() == (30, False)
    assert run("# only a comment\n" + CALLEE) == (30, True)
    assert run(CALLEE.replace(old, new)) == (expected, False)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:999] + data[:998:-1]])
def test_a_damaged_cache_is_replaced(run, tmp_path, damage):
    run()
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [(30, False), (30, True)]


def test_the_cache_moves_to_the_users_folder_if_the_packages_cannot_be_written(run, tmp_path):
    (tmp_path / "__pycache__").touch()  # unlike permissions, this stops root too
    assert [run(), run()] == [(30, False), (30, True)]
    assert len(list((tmp_path / "home").rglob("*.kernel"))) == 1  # the callees are part of it


def test_a_filled_cache_is_read_where_nothing_can_be_written(run, monkeypatch):
    def refuse(path, durable):
        raise PermissionError

    run()
    monkeypatch.setattr(kernel_cache, "atomic_write", refuse)
    assert run() == (30, True)
    assert run(CALLEE.replace("STEP = 1", "STEP = 2")) == (40, False)


def test_a_lean_kernel_is_compiled_without_numbas_runtime():
    def allocate(size):
        return np.zeros(size).sum()

    assert kernel(allocate)(3) == 0
    with pytest.raises(TypingError):
        kernel(lean=True)(allocate)(3)


class Range(NamedTuple):
    start: int
    stop: int


@by_reference
class Table(NamedTuple):
    values: np.ndarray
    rows: Range


@pytest.mark.parametrize("lean", [False, True])
def test_a_tuple_passed_by_reference_is_read_afresh_and_released(lean):
    @subroutine
    def double(table, row):
        table.values[row] *= 2

    @kernel(lean=lean)
    def double_rows(table):
        for row in range(table.rows.start, table.rows.stop):
            double(table, row)

    values = np.ones(4)
    references = sys.getrefcount(values)
    double_rows(Table(values, Range(0, 2)))
    double_rows(Table(values, Range(1, 3)))
    assert values.tolist() == [2, 4, 2, 1]
    assert sys.getrefcount(values) == references


class Weighted(NamedTuple):
    values: np.ndarray
    weight: float


def test_a_tuple_that_is_typed_once_stands_in_for_the_named_tuple():
    def first(weighted):
        return weighted.weight * weighted.values[0]

    compiled = numba.njit(first)
    named = Weighted(np.array([3.0]), 2.0)
    typed = typed_once(named)
    assert first(typed) == compiled(typed) == compiled(pickle.loads(pickle.dumps(typed))) == compiled(named) == 6
    assert len(compiled.signatures) == 1
    assert compiled(typed_once(Weighted(np.array([4], np.int8), 2.0))) == 8


def test_a_subroutine_is_compiled_once_for_all_constants_and_apart_for_fast_arithmetic(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))  # a kernel from an earlier run compiles nothing

    @subroutine
    def is_number(value, other):
        return value == value and other > 0

    def check(value):
        return is_number(value, 1) and is_number(value, 2)

    assert kernel(fastmath=True)(check)(1.0)
    assert len(is_number._callees) == 1
    assert not kernel(lambda value: is_number(value, 3))(np.nan)


def test_a_killed_writers_draft_is_removed_and_a_living_writers_is_not(tmp_path, fresh_python):
    writer = """
import os, sys
from coldstart_gym._util.archive import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(bytes(100_000))
    file.flush()
    if sys.argv[2] == "killed":
        os.kill(os.getpid(), 9)
"""
    with atomic_write(tmp_path / "slow") as living:
        living.write(bytes(100_000))
        living.flush()
        killed = subprocess.run([sys.executable, "-c", writer, tmp_path / "lost", "killed"])
        assert killed.returncode == -signal.SIGKILL and len(list(tmp_path.glob(".*.tmp"))) == 2
        fresh_python(writer, tmp_path / "next", "spared")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["next", "slow"]
