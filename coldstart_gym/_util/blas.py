"""Keeping BLAS on one thread, so that matrix products round the same way on any number of cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits


class _SharedLimit:
    """The limit holds for the whole process, so the first thread to want it sets it, and the last lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    @contextmanager
    def hold(self) -> Iterator[None]:
        # SciPy has a BLAS of its own, which can be limited only once it is loaded.
        import scipy.linalg  # noqa: F401

        with self._lock:
            if self._holders == 0:
                self._limit.enter_context(threadpool_limits(1, "blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limit.close()


one_blas_thread = _SharedLimit().hold
