import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from coldstart_gym._util import threads
from coldstart_gym._util.threads import alongside, for_each_block, single_threaded


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 2)


@pytest.mark.parametrize("rows", [0, 1, 7, 8, 100])
def test_every_row_is_worked_on_once(rows):
    visits = np.zeros(rows, int)
    for_each_block(lambda block: np.add.at(visits, block, 1), rows, block_size=7)
    assert (visits == 1).all()


def test_two_blocks_run_at_the_same_time():
    both_arrived = threading.Barrier(2, timeout=60)
    arrivals = []
    for_each_block(lambda block: arrivals.append(both_arrived.wait()), 2, block_size=1)
    assert sorted(arrivals) == [0, 1]


def test_work_that_already_shares_the_cores_gets_no_helper(monkeypatch):
    def blocks_without_a_pool():
        blocks = []
        with monkeypatch.context() as patch:
            patch.setattr(threads, "_pool", None)
            for_each_block(blocks.append, 3, block_size=2)
        return blocks

    in_order = [slice(0, 2), slice(2, 3)]
    with single_threaded():
        assert blocks_without_a_pool() == in_order
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(blocks_without_a_pool).result() == in_order
    nested = []
    for_each_block(lambda block: nested.append(threads.may_split()), 3, block_size=1)
    assert nested == [False] * 3


def test_an_error_in_a_helper_reaches_the_caller():
    both_arrived = threading.Barrier(2, timeout=60)

    def work(block):
        both_arrived.wait()
        if threading.current_thread() is not threading.main_thread():
            raise KeyError("from the helper")

    with pytest.raises(KeyError, match="from the helper"):
        for_each_block(work, 2, block_size=1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_threads_of_its_own(fresh_python):
    code = """
import os, threading
from coldstart_gym._util import threads
threads._cores = lambda: 2

def meet():
    barrier = threading.Barrier(2, timeout=60)
    threads.for_each_block(lambda block: barrier.wait(), 2, block_size=1)

meet()
if child := os.fork():
    print(os.waitpid(child, 0)[1])
else:
    meet()
"""
    assert fresh_python(code) == "0"


@pytest.mark.parametrize("cores", [1, 2])
def test_work_alongside_gives_its_result_or_its_error(cores, monkeypatch):
    monkeypatch.setattr("coldstart_gym._util.threads._cores", lambda: cores)
    with alongside(threading.current_thread) as thread:
        pass
    assert (thread.result(timeout=0) is threading.current_thread()) == (cores == 1)
    with pytest.raises(ZeroDivisionError):
        with alongside(lambda: 1 / 0) as quotient:
            pass
        quotient.result(timeout=0)
