"""`LiveModel`: one arm's `Onboarding`, kept up to date with its model's file and with the stock file."""

import gc
import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.web import reloading
from coldstart_gym.agents.serving.web.onboarding import Onboarding
from coldstart_gym.agents.serving.web.reloading import Spares, WatchedFile
from coldstart_gym.agents.serving.web.settings import ServerSettings
from coldstart_gym.agents.serving.web.stock import ShelfRules, Stock
from coldstart_gym.data.models import ModelLike, load_model

Result = TypeVar("Result")
_log = logging.getLogger("coldstart_gym.serve")


class _Sources(NamedTuple):
    """All that decides what is served.

    Attributes:
        model: ready to serve, with `model_stock` as it was in its own file.
        newer_stock: from the latest model file, until the model in that is ready too.
        file_stock: from the stock file.
        model_written, stock_written: when those two files were written, in seconds since 1970.
    """

    model: Onboarding
    model_stock: Stock
    model_written: float
    newer_stock: Stock | None = None
    file_stock: Stock | None = None
    stock_written: float | None = None

    @property
    def stocks(self) -> list[Stock]:
        return [stock for stock in (self.model_stock, self.newer_stock, self.file_stock) if stock is not None]


class LiveModel:
    """A change takes effect only when it is complete. If a file cannot be taken up, what it said before stays.

    A large model takes many seconds to get ready, and a sold-out item cannot wait so long. So one thread reads only
    the stock from a file that has changed, and puts it on the present model. Another then prepares the new model.

    Args:
        report: is told after each reload of the model whether it succeeded.
        spares: a folder for copies of the last files that worked. If the first attempt fails, it is given those.
    """

    def __init__(
        self, model: ModelLike, settings: ServerSettings, report: Callable[[bool], None], spares: Path | None
    ) -> None:
        self._given = (model, settings.agent)
        self._settings = settings
        self._report = report
        self._rules = ShelfRules(settings.where)
        self._read_stock = partial(self._rules.read_stock_file, encoding=settings.encoding)
        self._model_file = WatchedFile(model if isinstance(model, str | os.PathLike) else None)
        self._stock_file = WatchedFile(settings.stock)
        self._model_spares = Spares(spares, self._given)
        self._stock_spares = Spares(spares and spares / "stock", [settings.stock])
        self._errors: dict[str, str] = {}
        self._lock = threading.Lock()
        self._model_has_changed = threading.Event()
        self._closed = threading.Event()
        self._watching_process: int | None = None
        self._start()
        self._keep_watching()

    def current(self) -> Onboarding:
        """A request calls this once, and so never meets two models or two shelves."""
        self._keep_watching()
        return self._current

    @property
    def error(self) -> str | None:
        """Why a file, as it now is, could not be taken up."""
        return "; ".join(list(self._errors.values())) or None

    @property
    def written(self) -> tuple[float, float | None]:
        """When the served model and the stock file were written. A model without a file counts from the start."""
        return self._sources.model_written, self._sources.stock_written

    def close(self) -> None:
        """Stop watching."""
        self._closed.set()
        self._model_has_changed.set()

    def _start(self) -> None:
        is_first_start = not self._model_spares.exist()  # a worker that replaces another must take the stock as it is
        sources = self._first("model", self._model_spares, self._prepare)
        catalogue = sources.model.model.catalogue
        if self._settings.stock is not None:
            stock = self._first("stock", self._stock_spares, partial(self._read_stock, catalogue=catalogue))
            sources = sources._replace(file_stock=stock, stock_written=self._stock_file.written)
        if is_first_start:
            self._rules.check(catalogue, sources.stocks)
        self._serve(sources, sources.model)

    def _first(self, kind: str, spares: Spares, read: Callable[..., Result]) -> Result:
        try:
            return spares.read(read)
        except Exception as error:
            if not spares.exist():
                raise
            self._note_failure(kind, error)
            return read(*spares.sources())

    def _prepare(self, model: ModelLike, agent: Any, earlier: Onboarding | None = None) -> _Sources:
        written = self._model_file.written
        loaded = load_model(model)
        stock = self._rules.stock_in(loaded.catalogue)
        return _Sources(Onboarding(loaded, replace(self._settings, agent=agent), earlier), stock, written)

    def _serve(self, sources: _Sources, latest: Onboarding) -> None:
        """`latest` has the same model. Where it also shows the same items, nothing about those is worked out again."""
        self._current = latest.with_shelf(self._rules.shelf(sources.model.model.catalogue, sources.stocks))
        self._sources = sources

    def _restock(self, **changes: Any) -> None:
        with self._lock:
            self._serve(self._sources._replace(**changes), self._current)

    def _watch_files(self) -> None:
        while not self._closed.wait(reloading.POLL_SECONDS):
            if self._stock_file.has_changed():
                self._attempt("stock", self._take_up_stock_file)
            if self._model_file.has_changed():
                with suppress(Exception):  # the reload will say what is wrong with the file
                    self._restock(newer_stock=self._rules.read_model_file(str(self._given[0])))
                self._model_has_changed.set()

    def _reload_models(self) -> None:
        while self._model_has_changed.wait() and not self._closed.is_set():
            self._model_has_changed.clear()
            self._report(self._attempt("model", lambda: self._model_spares.read(self._take_up_model)))
            gc.collect()  # the old model is large, and may otherwise outlive several new ones

    def _take_up_stock_file(self) -> None:
        stock = self._stock_spares.read(partial(self._read_stock, catalogue=self._current.model.catalogue))
        self._restock(file_stock=stock, stock_written=self._stock_file.written)

    def _take_up_model(self, model: ModelLike, agent: Any) -> None:
        stock_at_start = self._sources.newer_stock
        fresh = self._prepare(model, agent, self._sources.model)
        with self._lock:
            old = self._sources
            newer_stock = None if old.newer_stock is stock_at_start else old.newer_stock
            fresh = fresh._replace(newer_stock=newer_stock, file_stock=old.file_stock, stock_written=old.stock_written)
            self._serve(fresh, fresh.model)
        _log.info("now serving the new %s", printable(model))

    def _attempt(self, kind: str, take_up: Callable[[], None]) -> bool:
        try:
            take_up()
        except Exception as error:  # whatever is wrong with the new file, the old one must go on serving
            self._note_failure(kind, error)
            return False
        self._errors.pop(kind, None)
        return True

    def _note_failure(self, kind: str, error: Exception) -> None:
        self._errors[kind] = printable(error)
        _log.warning("still serving the previous %s: %s", kind, printable(error))

    def _keep_watching(self) -> None:
        """Start the threads, or start them again in a worker that a server has forked."""
        has_files = self._model_file.path or self._stock_file.path
        if has_files and self._watching_process != os.getpid():
            self._watching_process = os.getpid()
            for task in self._watch_files, self._reload_models:
                threading.Thread(target=task, name=task.__name__, daemon=True).start()
