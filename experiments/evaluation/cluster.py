"""Runs shards on a Dask cluster, and says so when the cluster cannot."""

import concurrent.futures
import logging
import operator
import pickle
import sys
import time
from collections.abc import Callable, Generator, Mapping
from functools import partial
from typing import Any

from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.errors import InputError, require
from coldstart_gym.experiments.evaluation.code_hash import is_users_module

CONNECT_SECONDS = 10
POLL_SECONDS = 0.01
HEALTH_CHECK_SECONDS = 2
WORKER_WAIT_SECONDS = 30  # enough for a worker to start, or for one that died to be replaced


class Cluster:
    """A connection to a Dask scheduler. Its workers need this package, and none of the caller's files."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._distributed = require("distributed", "cluster")
        try:
            self._client = self._distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: start one with `dask scheduler`") from error

    def close(self) -> None:
        """Disconnect, which cancels the shards that have not run."""
        # A client that is trying to reach a dead scheduler logs a traceback as it closes.
        with self._distributed.utils.silence_logging_cmgr(logging.CRITICAL):
            self._client.close()

    def run(self, job: Callable[[Any], Any], parts: Mapping[int, Any]) -> Generator[tuple[int, Any]]:
        """Each part's index and `job(part)`, in the order in which they finish."""
        if not parts:
            return
        try:
            # The job travels once, as a task: unlike scattered data, that is made again when its worker dies.
            # The scheduler sees only bytes and Python's own functions, so it imports nothing of this package.
            pickled_job = _pickle_with_users_code(partial(_call, job))
            shared_job = self._client.submit(pickle.loads, pickled_job, pure=False)
            indices = {
                self._client.submit(operator.call, shared_job, pickle.dumps(part), pure=False): index
                for index, part in parts.items()
            }
            finished = self._distributed.as_completed(indices, loop=self._client.loop)
            for _ in parts:
                self._wait_for_one(finished)
                future = next(finished)
                yield indices[future], future.result()
        except self._distributed.KilledWorker as error:
            raise InputError(
                f"a shard killed every Dask worker that ran it: see the logs of the workers at {self.address}"
            ) from error
        except Exception as error:
            lost = (concurrent.futures.CancelledError, self._distributed.comm.CommClosedError)
            if self._client.status == "running" and not isinstance(error, lost):
                raise
            raise InputError(
                f"the Dask scheduler at {self.address} has gone: start it and run the same command again"
            ) from error

    def _wait_for_one(self, finished: Any) -> None:
        last_check = time.monotonic()
        last_worker = last_check
        announced = False
        while not finished.has_ready():
            time.sleep(POLL_SECONDS)
            if time.monotonic() - last_check < HEALTH_CHECK_SECONDS:
                continue
            last_check = time.monotonic()
            if self._has_workers():
                last_worker = last_check
            elif last_check - last_worker > WORKER_WAIT_SECONDS:
                raise InputError(
                    f"the Dask scheduler at {self.address} has had no worker for {WORKER_WAIT_SECONDS} s: "
                    f"start one with `dask worker {self.address}`"
                )
            elif not announced:
                print(f"waiting for a Dask worker to join {self.address}", file=sys.stderr)
                announced = True

    def _has_workers(self) -> bool:
        if self._client.status != "running":
            raise self._distributed.comm.CommClosedError
        try:
            return bool(self._client.sync(self._client.scheduler.ncores, callback_timeout=CONNECT_SECONDS))
        except OSError as error:
            raise self._distributed.comm.CommClosedError from error


def _call(job: Callable[[Any], Any], part: bytes) -> Any:
    with one_blas_thread():
        return job(pickle.loads(part))


def _pickle_with_users_code(job: object) -> bytes:
    """The user's own classes and functions travel whole, so that a worker neither lacks them nor has older ones."""
    cloudpickle = require("cloudpickle", "cluster")
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if getattr(module, "__name__", None) == name and name not in registered and _is_users_source(module)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(job))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"the agent cannot be sent to a cluster ({error}): run it without a scheduler") from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_users_source(module: Any) -> bool:
    return str(vars(module).get("__file__")).endswith(".py") and is_users_module(module.__name__)
