"""Work cut into shards, which run on threads or on a Dask cluster, and can be saved so that a sweep resumes."""

import contextlib
import hashlib
import pickle
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache
from pathlib import Path
from typing import Any, Self

import joblib
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

import coldstart_gym
from coldstart_gym._util.archive import PathLike, read_archive, write_archive
from coldstart_gym._util.errors import InputError, require, whole_number

Arrays = dict[str, NDArray[Any]]
Job = Callable[[Any], Arrays]  # from a part, such as a block of users, to its results


class Runner:
    """Where shards run and are kept. A cluster's connection lasts until the `with` block ends.

    Args:
        workers: threads. All cores by default.
        store: a folder for finished shards. A shard that is there already is not run again.
        scheduler: a Dask scheduler's address. Its workers need this package, and none of the caller's files.
    """

    def __init__(self, workers: int | None = None, store: PathLike | None = None, scheduler: str | None = None) -> None:
        self.workers = joblib.cpu_count() if workers is None else whole_number("workers", workers, 1, 1024)
        self.store = None if store is None else Path(store)
        self._client: Any = None if scheduler is None else _connect(scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client is not None:
            self._client.close()

    def map(
        self, job: Job, parts: Sequence[Any], *, settings: object = None, done: Callable[[Any], None] = lambda _: None
    ) -> list[Arrays]:
        """`job(part)` for every part, in order. `done(part)` is called as each comes in.

        A shard is saved under a hash of its part, the package's code and `settings`, which must hold everything else
        that the result depends on. Without `settings` nothing is saved.
        """
        paths: list[Path] = []
        if self.store is not None and settings is not None:
            folder = self.store / joblib.hash((_code_hash(), settings))
            paths = [folder / f"{joblib.hash(part)}.npz" for part in parts]
        results = {index: saved for index, path in enumerate(paths) if (saved := _load(path)) is not None}
        for index in results:
            done(parts[index])
        pending = {index: part for index, part in enumerate(parts) if index not in results}
        run = self._on_threads if self._client is None else self._on_cluster
        with contextlib.closing(run(job, pending)) as finished:
            for index, arrays in finished:
                results[index] = arrays
                if paths:
                    write_archive(paths[index], "shard", 1, {}, arrays)
                done(parts[index])
        return [results[index] for index in range(len(parts))]

    def _on_threads(self, job: Job, parts: dict[int, Any]) -> Generator[tuple[int, Arrays]]:
        # One BLAS thread a shard: matrix products then round the same way for any number of workers.
        with ThreadpoolController().limit(limits=1, user_api="blas"):
            if self.workers == 1 or len(parts) == 1:
                yield from ((index, job(part)) for index, part in parts.items())
                return
            pool = ThreadPoolExecutor(self.workers)
            try:
                futures = {pool.submit(job, part): index for index, part in parts.items()}
                yield from ((futures[future], future.result()) for future in as_completed(futures))
            finally:
                pool.shutdown(cancel_futures=True)

    def _on_cluster(self, job: Job, parts: dict[int, Any]) -> Generator[tuple[int, Arrays]]:
        # The job travels once, as a task: unlike scattered data, that is made again when its worker dies.
        client, distributed = self._client, require("distributed", "cluster")
        shared = client.submit(pickle.loads, pickle.dumps(job), pure=False)
        futures = {client.submit(_call, shared, pickle.dumps(part), pure=False): i for i, part in parts.items()}
        for future, arrays in distributed.as_completed(futures, loop=client.loop, with_results=True):
            yield futures[future], arrays


def _call(job: Job, part: bytes) -> Arrays:
    return job(pickle.loads(part))


def _connect(address: str) -> Any:
    client = require("distributed", "cluster").Client
    try:
        return client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: start one with `dask scheduler`") from error


def _load(path: Path) -> Arrays | None:
    try:
        return read_archive(path, "shard", 1)[1]
    except (FileNotFoundError, InputError):  # a damaged shard is simply run again
        return None


@cache
def _code_hash() -> str:
    """Of the code that decides a shard, so that an upgrade never mixes old shards with new ones."""
    from coldstart_gym import agents, experiments

    files = [
        file for package in (coldstart_gym, agents, experiments) for file in Path(package.__path__[0]).rglob("*.py")
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
