"""Splitting the rows of a batch over the processor's cores.

Only the main thread splits its work, with the one that it starts by `alongside`. Code that runs in any other thread,
such as an evaluator's, a Dask worker's or a web server's, already shares the cores with its siblings.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

BYTES_PER_BLOCK = 8 * 2**20  # writing so many takes longer than waking a thread
SHARD_THREAD = "shard"  # the name of the evaluator's threads, which Ctrl-C leaves behind
SIDE_THREAD = "alongside"  # likewise
Result = TypeVar("Result")
_single_threaded = ContextVar("single_threaded", default=False)


def for_each_block(work: Callable[[slice], object], rows: int, *, block_size: int) -> None:
    """Cut `range(rows)` into slices of `block_size` and call `work` on each, on several cores if there are several.

    `work` writes its own rows of the result, so the order makes no difference. It gains only while it releases
    the GIL, as kernels do. Waking a thread takes some tens of microseconds, so a block should take longer than that.
    """
    if rows <= block_size:
        work(slice(0, rows))
        return

    waiting = deque(blocks_of(rows, block_size))
    if not may_split():
        _take_blocks(work, waiting)
        return

    helper_count = min(_cores(), len(waiting)) - 1
    helpers = [_pool().submit(_take_blocks, work, waiting) for _ in range(helper_count)]
    try:
        with single_threaded():
            _take_blocks(work, waiting)
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()


@contextmanager
def alongside(work: Callable[[], Result]) -> Iterator["Future[Result]"]:
    """Do `work` on another core during the `with` block, or before the block if there is none to spare.

    Leaving the block waits for the work, except after Ctrl-C. The future then has its result or its error.
    """
    future: Future[Result] = Future()
    if not may_split():
        future.set_result(work())
        yield future
        return

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # An executor's thread would hold up the end of the program after Ctrl-C.
    thread = threading.Thread(target=run, name=SIDE_THREAD, daemon=True)
    thread.start()
    try:
        yield future
    except Exception:
        thread.join()
        raise
    thread.join()


def blocks_of(rows: int, size: int) -> list[slice]:
    """`range(rows)` cut into slices of `size` rows, or of one if `size` is less."""
    size = max(size, 1)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def even_block_size(rows: int, most: int) -> int:
    """A size of at most `most` that cuts `rows` into blocks of equal size, so that no thread waits for a longer one."""
    return math.ceil(rows / math.ceil(rows / most)) if rows else most


def copy_rows(array: NDArray[Any]) -> NDArray[Any]:
    """`array.copy()`, on all cores if the array is large."""
    if array.nbytes <= BYTES_PER_BLOCK:
        return array.copy()
    copied = np.empty_like(array)
    block_size = even_block_size(len(array), max(1, BYTES_PER_BLOCK // array[0].nbytes))
    for_each_block(lambda rows: np.copyto(copied[rows], array[rows]), len(array), block_size=block_size)
    return copied


@contextmanager
def single_threaded() -> Iterator[None]:
    """Within the `with` block, `for_each_block` does all its work in the calling thread."""
    token = _single_threaded.set(True)
    try:
        yield
    finally:
        _single_threaded.reset(token)


def _take_blocks(work: Callable[[slice], object], waiting: deque[slice]) -> None:
    """Work on blocks until none is left. After an error or Ctrl-C, no thread starts another."""
    try:
        while True:
            try:
                block = waiting.popleft()
            except IndexError:
                return
            work(block)
    finally:
        waiting.clear()


def may_split() -> bool:
    """Whether the calling thread has other cores to give work to."""
    thread = threading.current_thread()
    is_in_charge = thread is threading.main_thread() or thread.name == SIDE_THREAD
    return is_in_charge and not _single_threaded.get() and _cores() > 1


@cache
def _cores() -> int:
    """The cores that this process may use, within its container's limit and `NUMBA_NUM_THREADS`."""
    import joblib
    import numba

    return int(min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores() - 1, thread_name_prefix="coldstart")


# A forked child inherits the pool without its threads, so it starts its own.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
