"""Keeps what a backtest has measured when Ctrl-C stops it."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from coldstart_gym._util.threads import SHARD_THREAD
from coldstart_gym.experiments.evaluation.shards import Arrays


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a backtest. `result` is what the function would have returned, from the finished rounds."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


class FinishedRounds:
    """The latest figures of each fold. The threads that do the work hand them in after every round."""

    def __init__(self) -> None:
        self.was_interrupted = False
        self._folds: dict[int, Arrays] = {}

    def keep(self, fold: int, arrays: Arrays) -> None:
        """Replace a fold's figures. After Ctrl-C this ends the caller's work instead."""
        if self.was_interrupted:
            raise CancelledError
        self._folds[fold] = arrays

    def folds(self) -> list[Arrays]:
        """Those that have any figures, in order."""
        return [arrays for _, arrays in sorted(self._folds.copy().items())]

    def wait_for(self, work: Callable[[], None]) -> None:
        """Do the `work`, until it ends or Ctrl-C is pressed.

        It runs in another thread, because Python hears no signal while the main one is inside a compiled kernel.
        """
        outcome: Future[None] = Future()

        def run() -> None:
            try:
                work()
                outcome.set_result(None)
            except BaseException as error:
                outcome.set_exception(error)

        try:
            threading.Thread(target=run, name=SHARD_THREAD, daemon=True).start()
            outcome.result()
        except KeyboardInterrupt:
            self.was_interrupted = True
