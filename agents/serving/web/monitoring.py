"""Prometheus metrics. No label comes from a request's own text, so their number is bounded."""

import os
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Where this is set before prometheus_client is imported, each worker keeps its numbers in that folder.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)


class ServerMetrics:
    """The numbers of one application, apart from those of any other in the process."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = Histogram(
            "coldstart_request_seconds",
            "The time that requests took in the application.",
            ["route", "status"],
            buckets=SECONDS_BUCKETS,
            registry=self._registry,
        )
        self.started = self._counter("interviews_started", "Interviews that were started.")
        self.completed = self._counter("interviews_completed", "Interviews whose last question was answered.")
        self.answers = self._counter("answers", "Answers, new or changed, by how they arrived.", "arrival")
        self.reloads = self._counter("model_reloads", "Changes of the model file that a worker met.", "result")

    def count_reload(self, succeeded: bool) -> None:
        """Note an attempt to take up a new model file."""
        self.reloads.labels("ok" if succeeded else "failed").inc()

    def exposition(self) -> bytes:
        """The text that Prometheus scrapes, summed over all workers."""
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """Our metrics in the shared folder. A host application keeps its own there too, and those are private."""
        ours = {family.name for family in self._registry.collect()}
        for family in MultiProcessCollector(None).collect():  # type: ignore[no-untyped-call]
            if family.name in ours:
                yield family

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"coldstart_{name}", meaning, labels, registry=self._registry)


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
