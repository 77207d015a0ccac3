"""`create_app`: the page, the API and the routes for operators, put together."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from prometheus_client import CONTENT_TYPE_LATEST

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.flows import DEFAULT_FLOW
from coldstart_gym.agents.serving.web.api import make_router
from coldstart_gym.agents.serving.web.api_thread import ApiThread, ComputeInThread
from coldstart_gym.agents.serving.web.arms import Arms
from coldstart_gym.agents.serving.web.errors import LimitBodies, add_error_handlers
from coldstart_gym.agents.serving.web.experiment import read_experiment
from coldstart_gym.agents.serving.web.monitoring import ServerMetrics, TimeRequests
from coldstart_gym.agents.serving.web.page_files import add_page, page_files
from coldstart_gym.agents.serving.web.recorder import Recorder
from coldstart_gym.agents.serving.web.replies import HealthReply
from coldstart_gym.agents.serving.web.settings import ServerSettings, cors_origins
from coldstart_gym.agents.serving.web.stock import Conditions
from coldstart_gym.agents.serving.web.theme import theme_css
from coldstart_gym.agents.serving.web.tokens import tokens_for
from coldstart_gym.agents.serving.web.words import Words
from coldstart_gym.data.models import ModelLike


def create_app(
    model: ModelLike | None = None,
    *,
    flow: str = DEFAULT_FLOW,
    agent: Any = None,
    budget: int = 10,
    screens: int = 3,
    tiles: int = 12,
    record: PathLike | None = None,
    experiment: PathLike | Mapping[str, Any] | None = None,
    secret: str | None = None,
    brand: str | None = None,
    words: PathLike | None = None,
    colour: str | None = None,
    background: str | None = None,
    logo: PathLike | None = None,
    continue_url: str | None = None,
    where: Conditions | None = None,
    stock: PathLike | None = None,
    encoding: str = "utf-8",
    filters: Sequence[str] | None = None,
    topics: bool = True,
    repeats: bool = False,
    cors: Sequence[str] = (),
    spares: PathLike | None = None,
) -> FastAPI:
    """An ASGI application that is ready to answer. Run it, or mount it in your own.

    Args:
        model: a model, its name or its file. A file is watched, and taken up again when it is replaced.
        flow: what a user is asked: `nothing`, `favourites`, `questions`, `screens`, `topics` or `full`.
        agent: whatever `evaluate` takes: a name, a policy file, an `Agent`, its class or a function. By default, the
            model's own planner, such as `taste`.
        budget: the length of an interview of single questions.
        screens, tiles: the length of an interview of screens, and the tiles on each. With 0 the page offers none.
        record: an SQLite file in which to keep the answers. By default nothing is kept.
        experiment: a TOML file, or a mapping with the same keys, of arms among which to deal out the users. It needs
            a `record` and a `secret`. An arm takes from these keywords whatever it does not set itself.
        secret: signs users' ids and arms. By default the environment's `COLDSTART_SECRET`.
        brand: the name at the top of the page. By default "Welcome".
        words: a file that translates or rewords the page. `coldstart words` prints the English one.
        colour, background: of the page's buttons and of the page itself, as CSS writes them. The other colours follow.
        logo: a picture's file, for the top of the page and the browser's tab.
        continue_url: where the page's last button leads. The interview's state follows in the address's fragment.
        where: the only items to show anywhere, as a filter such as `{"region": "EU"}` or as conditions such as
            `["region=EU"]`. Users can neither see it nor lift it, and its columns need not be public.
        stock: a table of ids with their stock, their status or the columns of `where`. It is watched, and what it says
            counts in place of what the model says.
        encoding: of the `stock` file.
        filters: the items' attributes that users may see and filter by. By default those that are usually public, such
            as genres, year and price.
        topics: whether tiles and searches may offer the model's topics, to the page and to requests that ask for them.
        repeats: whether what a user has bought or named may be recommended to them again.
        cors: the origins whose pages may call the API, such as `https://shop.example`. By default none.
        spares: a folder in which to keep the last model and policy files that worked. A worker that starts while the
            model's file is damaged then serves those. By default it fails to start.
    """
    if isinstance(filters, str):
        filters = [filters]
    wording = Words(words)
    files = page_files(wording, theme_css(colour, background), logo)
    settings = ServerSettings(
        agent=agent,
        budget=budget,
        screens=screens,
        tiles=tiles,
        brand=wording.say("defaultBrand") if brand is None else brand,
        words=wording,
        continue_url=continue_url,
        where=where,
        stock=stock,
        encoding=encoding,
        filters=filters,
        topics=topics,
        repeats=repeats,
        flow=flow,
    )
    origins = cors_origins(cors or ())
    metrics = ServerMetrics()
    design = None if experiment is None else read_experiment(experiment)
    if design is not None and record is None:
        raise InputError("an experiment's results go into a record: give one, as with --record answers.sqlite")
    arms = Arms(
        model, settings, design, tokens_for(secret), metrics.count_reload, None if spares is None else Path(spares)
    )
    try:
        recorder = None if record is None else Recorder(record, arms.plan)
    except InputError:
        arms.close()
        raise

    metrics.describe_arms(arms.served)
    api_thread = ApiThread()

    def close() -> None:
        api_thread.close()
        arms.close()
        if recorder is not None:
            recorder.close()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        close()

    app = FastAPI(
        title="coldstart onboarding",
        summary="Interviews a new user and recommends items. The client keeps the state.",
        version="1",
        docs_url=None,  # FastAPI's two viewers load their code from elsewhere
        redoc_url=None,
        lifespan=lifespan,
    )
    app.state.close = close  # for a host application, since a mounted one is not told of the shutdown
    add_error_handlers(app)
    app.add_middleware(LimitBodies)
    app.add_middleware(ComputeInThread, thread=api_thread)
    app.add_middleware(TimeRequests, metrics=metrics)
    if origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"])
    _add_operator_routes(app, arms, recorder, metrics)
    app.include_router(make_router(arms, recorder, metrics))
    add_page(app, files)
    return app


def _add_operator_routes(app: FastAPI, arms: Arms, recorder: Recorder | None, metrics: ServerMetrics) -> None:
    @app.get("/health", operation_id="health", responses={HTTPStatus.SERVICE_UNAVAILABLE.value: {"model": HealthReply}})
    async def health(response: Response) -> HealthReply:
        """Whether the server can take answers. It listens only once it is ready."""
        status = "ok"
        if recorder is not None and not await recorder.is_writable():
            status = "cannot record answers"
            response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
        return HealthReply(status=status, model=arms.current().model.fingerprint, stale=arms.is_stale)

    @app.get("/metrics", operation_id="metrics", response_class=Response)
    def prometheus_metrics() -> Response:
        """Counts and timings, in Prometheus's text format."""
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)
