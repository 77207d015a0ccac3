import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from coldstart_gym._util import threads
from coldstart_gym._util.threads import for_each_block, single_threaded


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 2)


def blocks_of(rows):
    blocks = []
    for_each_block(blocks.append, rows, block_size=1)
    return blocks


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


def test_work_that_already_shares_the_cores_is_not_split():
    whole = [slice(0, 4)]
    assert len(blocks_of(4)) == 4
    with single_threaded():
        assert blocks_of(4) == whole
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(blocks_of, 4).result() == whole
    nested = []
    for_each_block(lambda block: nested.append(blocks_of(4)), 3, block_size=1)
    assert nested == [whole] * 3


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
