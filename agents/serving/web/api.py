"""Version 1 of the JSON API. The routes are coroutines, so that they all compute in the one `ApiThread`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from coldstart_gym.agents.serving.web import requests
from coldstart_gym.agents.serving.web.arms import Arms, Place
from coldstart_gym.agents.serving.web.caching import MAY_BE_UNCHANGED, Cacheable
from coldstart_gym.agents.serving.web.errors import MAY_BE_UNAVAILABLE, blaming
from coldstart_gym.agents.serving.web.experiment_api import add_experiment_routes
from coldstart_gym.agents.serving.web.monitoring import ServerMetrics, Stage
from coldstart_gym.agents.serving.web.recorder import Recorder
from coldstart_gym.agents.serving.web.replies import ErrorReply, ModelReply, RecommendReply, SearchReply, TurnReply
from coldstart_gym.agents.serving.web.revisions import arrival_of, revision_of, shown, shown_in_turn
from coldstart_gym.agents.serving.web.session import Session

ArmName = Annotated[str | None, Query(description="During an experiment, the user's arm. By default the control.")]
WhereAsJson = Annotated[
    str | None,
    Query(max_length=requests.MAX_WHERE_CHARACTERS, description='A filter in JSON, such as {"genres": "Comedy"}.'),
]


def make_router(arms: Arms, recorder: Recorder | None, metrics: ServerMetrics) -> APIRouter:
    """The routes under /v1."""
    router = APIRouter(
        prefix="/v1",
        responses={"4XX": {"model": ErrorReply, "description": "A mistake in the request."}},
        generate_unique_id_function=lambda route: route.name,
    )

    def resume(request: requests.NextRequest) -> tuple[Place, Session]:
        place = arms.place_of(request.state)
        return place, place.onboarding.resume(request.state)

    async def conclude(place: Place, session: Session, request: requests.View) -> TurnReply:
        """The reply to a turn. It is sent only after any change has been recorded."""
        if recorder is not None:
            arms.join_record(session, place)
        reply = place.onboarding.turn(session, request)
        if recorder is not None:
            await _record_turn(recorder, place, session, request, reply)
        for answer in session.new_answers():
            metrics.answers.labels(arm_of(place), answer.arrival).inc()
        metrics.count_list(arm_of(place), request, len(reply["recommendations"]))
        return reply

    def arm_of(place: Place) -> str:
        return arms.serving(place.visit.arm)

    @router.get("/model", response_model=ModelReply, responses=MAY_BE_UNCHANGED)
    async def model(request: Request, arm: ArmName = None) -> Response:
        """What is being served: the flow, the kind of answer, the attributes to filter by, and the limits."""
        return Cacheable(to_json(arms.current(arm).description), "application/json").reply_to(request)

    @router.post("/start", responses=MAY_BE_UNAVAILABLE)
    async def start(request: requests.StartRequest) -> TurnReply:
        """Begin an interview. Its history is recorded with its first answer, so sending this twice does no harm."""
        place = arms.place_of_new(request)
        session = place.onboarding.start(request)
        reply = await conclude(place, session, request)
        if arms.is_experiment:
            reply["arm"] = place.visit.arm
        metrics.started.labels(arm_of(place)).inc()
        if reply["progress"]["done"]:  # as in a flow that asks nothing
            metrics.completed.labels(arm_of(place)).inc()
        return reply

    @router.post("/next")
    async def next_questions(request: requests.NextRequest) -> TurnReply:
        """The open questions and the recommendations of an interview, which stays as it is."""
        return await conclude(*resume(request), request)

    @router.post("/answer", responses=MAY_BE_UNAVAILABLE)
    async def answer(request: requests.AnswerRequest) -> TurnReply:
        """Add answers, a screen of tiles or favourites. Sending the same request twice does no harm."""
        place, session = resume(request)
        before = Stage.of(session.interview, done=place.onboarding.progress(session.interview)["done"])
        session.take_answers(request)
        reply = await conclude(place, session, request)
        metrics.count_steps(arm_of(place), before, Stage.of(session.interview, done=reply["progress"]["done"]))
        return reply

    @router.post("/react", responses=MAY_BE_UNAVAILABLE)
    async def react(request: requests.ReactRequest) -> TurnReply:
        """Add or take back reactions: "not for me", "already have it", clicks and views. They cost no turn."""
        place, session = resume(request)
        session.take_reactions(request.reactions)
        return await conclude(place, session, request)

    @router.post("/change", responses=MAY_BE_UNAVAILABLE)
    async def change(request: requests.ChangeRequest) -> TurnReply:
        """Change or remove any earlier answer."""
        place, session = resume(request)
        session.change(request)
        return await conclude(place, session, request)

    @router.post("/save", responses=MAY_BE_UNAVAILABLE)
    async def save(request: requests.SaveRequest) -> TurnReply:
        """Make this state the one that is recorded: after going back to an earlier state, or for a hand-over."""
        place, session = resume(request)
        session.take_taps(request.tapped)
        if request.adventure is not None:
            with blaming("adventure"):
                session.interview.adventure = request.adventure
        if request.variety is not None:
            session.interview.variety = request.variety
        return await conclude(place, session, request)

    @router.get("/search")
    async def search(
        q: Annotated[str, Query(max_length=requests.MAX_SEARCH_CHARACTERS, description="Words of a title or a label.")],
        count: Annotated[int, Query(ge=1, le=requests.MAX_RESULTS)] = 10,
        topics: Annotated[bool, Query(description="Also find topics, such as a genre.")] = False,
        where: WhereAsJson = None,
        arm: ArmName = None,
    ) -> SearchReply:
        """Find items, whatever the case and the accents, and despite a typing error."""
        with blaming("where"):
            return arms.current(arm).search(q, count, requests.where_in(where), topics=topics)

    @router.post("/recommend")
    async def recommend(request: requests.RecommendRequest) -> RecommendReply:
        """Recommend from an interview, finished or not."""
        place = arms.place_of_any(request.state)
        reply = place.onboarding.recommend(request)
        metrics.count_list(arm_of(place), request, len(reply["recommendations"]))
        if recorder is not None:
            recorder.note(shown(place.record_id, "list", reply["recommendations"]))
        return reply

    @router.post("/recommend-from-history")
    async def recommend_from_history(request: requests.HistoryRequest, arm: ArmName = None) -> RecommendReply:
        """Recommend from a user's ratings, purchases or clicks, in one call. They are not recorded."""
        reply = arms.current(arm).recommend_from_history(request)
        metrics.count_list(arms.serving(arm), request, len(reply["recommendations"]))
        return reply

    add_experiment_routes(router, arms, recorder)
    return router


async def _record_turn(
    recorder: Recorder, place: Place, session: Session, request: requests.View, reply: TurnReply
) -> None:
    """Waits for the disk if the interview has begun or changed."""
    is_screen = place.onboarding.tiles_for(request) is not None
    on_show = shown_in_turn(session.served.record_id, reply, is_screen=is_screen, preview=request.preview)
    if isinstance(request, requests.StartRequest):
        revision = arrival_of(session, place.visit)._replace(restarts=place.record_id is not None)
    elif isinstance(request, requests.SaveRequest):
        revision = revision_of(session, place.visit)._replace(rewinds=True, finished=request.finished)
    elif session.has_changed:
        revision = revision_of(session, place.visit)
    else:
        recorder.note(on_show)
        return
    await recorder.store(revision._replace(completed=reply["progress"]["done"]), *on_show)
