"""Prometheus metrics. No label comes from a request's own text, so their number is bounded."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.web.live import LiveModel
from coldstart_gym.agents.serving.web.requests import Listing
from coldstart_gym.interfaces import Arrival

# Where this is set before prometheus_client is imported, each worker keeps its numbers in that folder.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)


class Stage(NamedTuple):
    """How far an interview has come."""

    has_favourites: bool
    screens: int
    questions: int
    done: bool

    @classmethod
    def of(cls, interview: Interview, *, done: bool) -> Self:
        """`done` is the server's word, since its flow may end before the agent's budget does."""
        has_favourites = any(answer.arrival is Arrival.VOLUNTEERED for answer in interview.answers)
        return cls(has_favourites, interview.screens, interview.spent - interview.screens, done)


class ServerMetrics:
    """The numbers of one application, apart from those of any other in the process."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._served: Mapping[str, LiveModel] = {}
        self.requests = Histogram(
            "coldstart_request_seconds",
            "The time that requests took in the application.",
            ["route", "status"],
            buckets=SECONDS_BUCKETS,
            registry=self._registry,
        )
        self.started = self._counter("interviews_started", "Interviews that were started.", "arm")
        self.steps = self._counter("interview_steps", "Interviews that took each step.", "arm", "step")
        self.completed = self._counter("interviews_completed", "Interviews whose last question was answered.", "arm")
        self.answers = self._counter("answers", "Answers, new or changed, by how they arrived.", "arm", "arrival")
        self.lists = self._counter("lists", "First pages of recommendations that were asked for.", "arm")
        self.empty_lists = self._counter("empty_lists", "Those of the lists that had no item.", "arm")
        self.reloads = self._counter("model_reloads", "Changes of the model file that a worker met.", "result")

    def describe_arms(self, served: Mapping[str, LiveModel]) -> None:
        """Report on these arms' models. Their counters begin at 0, or Prometheus would miss the first rise."""
        self._served = served
        for arm in served:
            for counter in self.started, self.completed, self.lists, self.empty_lists:
                counter.labels(arm)

    def count_steps(self, arm: str, before: Stage, after: Stage) -> None:
        """Note how far one request has taken an interview. What follows its last question is no step."""
        if after.has_favourites and not before.has_favourites:
            self.steps.labels(arm, "favourites").inc()
        if before.done:
            return
        for screen in range(before.screens, after.screens):
            self.steps.labels(arm, f"screen {screen + 1}").inc()
        for question in range(before.questions, after.questions):
            self.steps.labels(arm, f"question {question + 1}").inc()
        if after.done:
            self.completed.labels(arm).inc()

    def count_list(self, arm: str, listing: Listing, items: int) -> None:
        """Note a reply with so many recommendations. That a later page is empty only means that the list has ended."""
        if listing.count and not (listing.offset or listing.after):
            self.lists.labels(arm).inc()
            if not items:
                self.empty_lists.labels(arm).inc()

    def count_reload(self, succeeded: bool) -> None:
        """Note an attempt to take up a new model file."""
        self.reloads.labels("ok" if succeeded else "failed").inc()

    def exposition(self) -> bytes:
        """The text that Prometheus scrapes, summed over all workers."""
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """The counts of all workers, and what this one serves, which is what they all serve."""
        yield from self._counts()
        model_age = _gauge("model_age_seconds", "The time since the served model's file was written.")
        stock_age = _gauge("stock_age_seconds", "The time since the stock file in use was written.")
        shown = _gauge("items_shown", "The items that may be shown.")
        recommendable = _gauge("items_recommendable", "Those of them that are in stock.")
        for arm, live in self._served.items():
            model_written, stock_written = live.written
            model_age.add_metric([arm], time.time() - model_written)
            if stock_written is not None:
                stock_age.add_metric([arm], time.time() - stock_written)
            shelf = live.current().front.public.shelf
            shown.add_metric([arm], int(shelf.shown.sum()))
            recommendable.add_metric([arm], int(shelf.recommendable.sum()))
        yield from (model_age, stock_age, shown, recommendable)

    def _counts(self) -> Iterable[Metric]:
        """A host application keeps its own metrics in the shared folder too, and those are private."""
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return self._registry.collect()
        ours = {family.name for family in self._registry.collect()}
        families = MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        return [family for family in families if family.name in ours]

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"coldstart_{name}", meaning, labels, registry=self._registry)


def _gauge(name: str, meaning: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"coldstart_{name}", meaning, labels=["arm"])


class TimeRequests:
    """ASGI middleware that files each request's duration under its route and status."""

    def __init__(self, app: ASGIApp, metrics: ServerMetrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        status = 500
        start = time.perf_counter()

        async def send_and_note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_and_note_status)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self.metrics.requests.labels(route, status).observe(time.perf_counter() - start)
