"""The routes by which a user gets their arm, and by which outcomes are reported."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from coldstart_gym.agents.serving.web import requests
from coldstart_gym.agents.serving.web.arms import Arms
from coldstart_gym.agents.serving.web.errors import MAY_BE_UNAVAILABLE, FieldError
from coldstart_gym.agents.serving.web.recorder import Recorder
from coldstart_gym.agents.serving.web.replies import AssignReply, OutcomeReply
from coldstart_gym.agents.serving.web.tokens import HOW_TO_SET_A_SECRET, SECRET_VARIABLE
from coldstart_gym.data.record.visits import Outcome

_bearer = HTTPBearer(auto_error=False, description=f"The server's `{SECRET_VARIABLE}`. Only your back end sends it.")
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


def add_experiment_routes(router: APIRouter, arms: Arms, recorder: Recorder | None) -> None:
    """Add `assign` and `outcome`."""

    def is_operator(credentials: Credentials) -> bool:
        return bool(credentials and arms.tokens and arms.tokens.is_secret(credentials.credentials))

    def require_operator(credentials: Credentials) -> None:
        if not is_operator(credentials):
            message = (
                f"only the operator may name a user: send Authorization: Bearer, with the server's {SECRET_VARIABLE}"
            )
            raise HTTPException(HTTPStatus.UNAUTHORIZED, message, {"WWW-Authenticate": "Bearer"})

    @router.post("/assign")
    async def assign(request: requests.AssignRequest, credentials: Credentials) -> AssignReply:
        """A visitor's token and arm. Nothing is recorded until an interview starts with the token."""
        if arms.tokens is None:
            field = "body" if request.visitor is None else "visitor"
            raise FieldError(field, f"this server makes no tokens: {HOW_TO_SET_A_SECRET}")
        visitor = arms.visitor_in(request.visitor)
        if request.user is not None:
            require_operator(credentials)
            if request.visitor is not None:
                raise FieldError("user", "give either a user or a visitor's token")
            visitor = visitor._replace(user=request.user)
        arm = arms.arm_of(visitor)
        return AssignReply(visitor=arms.tokens.token_of(visitor), arm=arm, flow=arms.current(arm).flow.name)

    @router.post("/outcome", responses=MAY_BE_UNAVAILABLE)
    async def outcome(request: requests.OutcomeRequest, credentials: Credentials) -> OutcomeReply:
        """Record something that a user did, such as a click or a purchase."""
        if (request.user is None) == (request.state is None):
            raise FieldError("user", "give either the user's id or their interview's state")
        if request.user is not None:
            require_operator(credentials)
        if recorder is None:
            raise FieldError("body", "this server keeps no record: start it with --record")
        interview = None if request.state is None else arms.place_of_any(request.state).record_id
        source = "operator" if is_operator(credentials) else "page"
        entry = Outcome(request.name, source, interview, request.user, request.event, request.item, request.value)
        return OutcomeReply(recorded=await recorder.store(entry))
