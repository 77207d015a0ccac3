"""Version 1 of the JSON API.

The routes compute in the event loop: a turn takes about as long as handing it to a thread and back would.
"""

import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.web import requests
from coldstart_gym.agents.serving.web.errors import blaming
from coldstart_gym.agents.serving.web.monitoring import ServerMetrics
from coldstart_gym.agents.serving.web.onboarding import Onboarding
from coldstart_gym.agents.serving.web.recorder import Recorder
from coldstart_gym.agents.serving.web.replies import ErrorReply, ModelReply, RecommendReply, SearchReply, TurnReply
from coldstart_gym.agents.serving.web.session import Session
from coldstart_gym.data.record.answer_records import Revision

_log = logging.getLogger("coldstart_gym.serve")


def make_router(current: Callable[[], Onboarding], recorder: Recorder | None, metrics: ServerMetrics) -> APIRouter:
    """The routes under /v1. `current` gives the model that is being served."""
    router = APIRouter(
        prefix="/v1",
        responses={"4XX": {"model": ErrorReply, "description": "A mistake in the request."}},
        generate_unique_id_function=lambda route: route.name,
    )

    async def store(recorder: Recorder, revision: Revision) -> None:
        try:
            await recorder.store(revision)
        except InputError as error:
            _log.error("cannot record answers: %s", error)
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "the answer was not stored: send it again") from error

    def count_answers(session: Session) -> None:
        for answer in session.new_answers():
            metrics.answers.labels(answer.arrival).inc()

    async def conclude(onboarding: Onboarding, session: Session, view: requests.View) -> TurnReply:
        """The reply to a request that changed an interview. It is sent only after the change has been recorded."""
        if recorder is not None:
            session.join_record()
        reply = onboarding.turn(session, view)
        if recorder is not None and session.has_changed:
            await store(recorder, session.revision())
        count_answers(session)
        return reply

    @router.get("/model")
    async def model() -> ModelReply:
        """What is being served: the kind of answer, the attributes to filter by, and the limits."""
        return current().description

    @router.post("/start")
    async def start(request: requests.StartRequest) -> TurnReply:
        """Begin an interview. Its history is recorded with its first answer, so sending this twice does no harm."""
        onboarding = current()
        session = onboarding.start(request)
        if recorder is not None:
            session.join_record(request.replaces)
        reply = onboarding.turn(session, request)
        if recorder is not None and request.replaces is not None:
            await store(recorder, session.erasure())
        count_answers(session)
        metrics.started.inc()
        return reply

    @router.post("/next")
    async def next_questions(request: requests.NextRequest) -> TurnReply:
        """The open questions and the recommendations of an interview, which stays as it is."""
        onboarding = current()
        return onboarding.turn(onboarding.resume(request.state), request)

    @router.post("/answer")
    async def answer(request: requests.AnswerRequest) -> TurnReply:
        """Add answers, a screen of tiles or favourites. Sending the same request twice does no harm."""
        onboarding = current()
        session = onboarding.resume(request.state)
        was_done = onboarding.progress(session.interview)["done"]
        session.take_answers(request)
        reply = await conclude(onboarding, session, request)
        if reply["progress"]["done"] and not was_done:
            metrics.completed.inc()
        return reply

    @router.post("/react")
    async def react(request: requests.ReactRequest) -> TurnReply:
        """Add or take back reactions: "not for me", "already have it", clicks and views. They cost no turn."""
        onboarding = current()
        session = onboarding.resume(request.state)
        session.take_reactions(request.reactions)
        return await conclude(onboarding, session, request)

    @router.post("/change")
    async def change(request: requests.ChangeRequest) -> TurnReply:
        """Change or remove any earlier answer."""
        onboarding = current()
        session = onboarding.resume(request.state)
        session.change(request)
        return await conclude(onboarding, session, request)

    @router.post("/save")
    async def save(request: requests.SaveRequest) -> TurnReply:
        """Make this state the one that is recorded: after going back to an earlier state, or for a hand-over."""
        onboarding = current()
        session = onboarding.resume(request.state)
        session.take_taps(request.tapped)
        if request.adventure is not None:
            with blaming("adventure"):
                session.interview.adventure = request.adventure
        if request.variety is not None:
            session.interview.variety = request.variety
        if recorder is not None:
            session.join_record()
        reply = onboarding.turn(session, request)
        if recorder is not None:
            await store(recorder, session.revision(rewinds=True))
        return reply

    @router.get("/search")
    async def search(
        q: Annotated[str, Query(max_length=requests.MAX_SEARCH_CHARACTERS, description="Words of a title or a label.")],
        count: Annotated[int, Query(ge=1, le=requests.MAX_RESULTS)] = 10,
        topics: Annotated[bool, Query(description="Also find topics, such as a genre.")] = False,
    ) -> SearchReply:
        """Find items, whatever the case and the accents, and despite a typing error."""
        onboarding = current()
        reply = SearchReply(items=onboarding.search(q, count))
        if topics:
            reply["topics"] = onboarding.search_topics(q)
        return reply

    @router.post("/recommend")
    async def recommend(request: requests.RecommendRequest) -> RecommendReply:
        """Recommend from an interview, finished or not."""
        return current().recommend(request)

    @router.post("/recommend-from-history")
    async def recommend_from_history(request: requests.HistoryRequest) -> RecommendReply:
        """Recommend from a user's ratings, purchases or clicks, in one call. They are not recorded."""
        return current().recommend_from_history(request)

    return router
