"""Work cut into shards, which run on threads or on a Dask cluster, and can be saved so that a sweep resumes."""

import contextlib
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import joblib
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike, read_archive, write_archive
from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.threads import SHARD_THREAD, single_threaded
from coldstart_gym.experiments.evaluation.cluster import Cluster
from coldstart_gym.experiments.evaluation.code_hash import UnknownCodeError, hash_with_code

Arrays = dict[str, NDArray[Any]]
Job = Callable[[Any], Arrays]  # from a part, such as a block of users, to its results

MAX_WORKERS = 1024
SHARD_VERSION = 1
logger = logging.getLogger(__name__)


class Runner:
    """Runs shards and keeps their results. A cluster's connection lasts until the `with` block ends.

    Args:
        workers: the number of threads. All cores by default.
        store: a folder for finished shards. A shard that is there already is not run again.
        scheduler: a Dask scheduler's address, to run the shards there instead of on threads.
    """

    def __init__(self, workers: int | None = None, store: PathLike | None = None, scheduler: str | None = None) -> None:
        self.workers = joblib.cpu_count() if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
        self.store = None if store is None else Path(store)
        self._cluster = None if scheduler is None else Cluster(scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._cluster is not None:
            self._cluster.close()

    def map(
        self, job: Job, parts: Sequence[Any], *, settings: object = None, done: Callable[[Any], None] = lambda _: None
    ) -> list[Arrays]:
        """`job(part)` for every part, in order. `done(part)` is called as each comes in.

        A shard is saved under a hash of its part, of `settings` and of the code behind them. `settings` must hold
        everything else that the result depends on. Without `settings` nothing is saved.
        """
        paths = self._shard_paths(parts, settings)
        results = {}
        for index, path in paths.items():
            with contextlib.suppress(FileNotFoundError, InputError):  # a damaged shard is simply run again
                _, results[index] = read_archive(path, "shard", SHARD_VERSION)
        for index in results:
            done(parts[index])

        pending = {index: part for index, part in enumerate(parts) if index not in results}
        with contextlib.closing(self.as_finished(job, pending)) as finished:
            for index, arrays in finished:
                results[index] = arrays
                if index in paths:
                    write_archive(paths[index], "shard", SHARD_VERSION, {}, arrays)
                done(parts[index])
        return [results[index] for index in range(len(parts))]

    def as_finished(self, job: Job, parts: Mapping[int, Any]) -> Generator[tuple[int, Arrays]]:
        """Each part's key and result, as they come in. Nothing is saved."""
        return self._run_here(job, parts) if self._cluster is None else self._cluster.run(job, parts)

    def _shard_paths(self, parts: Sequence[Any], settings: object) -> dict[int, Path]:
        if self.store is None or settings is None:
            return {}
        try:
            folder = self.store / hash_with_code(settings)
        except UnknownCodeError as error:
            logger.warning("this work is not saved for resuming, since its code cannot be identified: %s", error)
            return {}
        return {index: folder / f"{joblib.hash(part)}.npz" for index, part in enumerate(parts)}

    def _run_here(self, job: Job, parts: Mapping[int, Any]) -> Generator[tuple[int, Arrays]]:
        # One BLAS thread a shard: matrix products then round the same way for any number of workers.
        with one_blas_thread():
            if self.workers > 1:
                yield from _run_on_threads(job, parts, self.workers)
                return
            for index, part in parts.items():
                with single_threaded():
                    arrays = job(part)
                yield index, arrays


def _run_on_threads(job: Job, parts: Mapping[int, Any], workers: int) -> Generator[tuple[int, Arrays]]:
    """Each part's index and result, as they finish.

    A compiled kernel cannot be interrupted, and `ThreadPoolExecutor` waits for its threads even at exit. These threads
    are left behind instead, after Ctrl-C or an error: each ends with the shard that it has begun.
    """
    waiting = deque(parts.items())
    finished: queue.SimpleQueue[tuple[int, Arrays] | BaseException] = queue.SimpleQueue()

    def work() -> None:
        while True:
            try:
                index, part = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put((index, job(part)))
            except BaseException as error:
                finished.put(error)
                return

    try:
        for _ in range(min(workers, len(parts))):
            threading.Thread(target=work, name=SHARD_THREAD, daemon=True).start()
        for _ in parts:
            outcome = finished.get()
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome
    finally:
        waiting.clear()
