"""`Arms`: what a server offers to each of its users. Without an experiment it has one arm, named after its flow."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.flows import FLOWS
from coldstart_gym.agents.serving.web.errors import FieldError
from coldstart_gym.agents.serving.web.experiment import Experiment
from coldstart_gym.agents.serving.web.live import LiveModel
from coldstart_gym.agents.serving.web.onboarding import Onboarding
from coldstart_gym.agents.serving.web.requests import StartRequest
from coldstart_gym.agents.serving.web.session import Session
from coldstart_gym.agents.serving.web.settings import ServerSettings
from coldstart_gym.agents.serving.web.states import parsed_state
from coldstart_gym.agents.serving.web.tokens import HOW_TO_SET_A_SECRET, Tokens, Visitor, random_id
from coldstart_gym.data.models import ModelLike
from coldstart_gym.data.record.visits import Plan, PlannedArm, Visit


class Place(NamedTuple):
    """Where an interview belongs: what serves it, its id in the record if it has one yet, and whose it is."""

    onboarding: Onboarding
    record_id: str | None
    visit: Visit


class Arms:
    """Keeps each arm's model up to date with its file, and finds the arm of a visitor or a state.

    Args:
        model, settings: for an arm that has none of its own.
        report, spares: as `LiveModel` takes them.
    """

    def __init__(
        self,
        model: ModelLike | None,
        settings: ServerSettings,
        experiment: Experiment | None,
        tokens: Tokens | None,
        report: Callable[[bool], None],
        spares: Path | None,
    ) -> None:
        self._experiment = experiment
        self.tokens = tokens
        self.served: dict[str, LiveModel] = {}
        self.plan: Plan | None = None
        if experiment is None:
            self.served[settings.flow] = _served(model, settings, report, spares)
            return
        if tokens is None:
            raise InputError(f"an experiment needs a secret, which signs each user's arm: {HOW_TO_SET_A_SECRET}")
        planned = []
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for number, (name, arm) in enumerate(experiment.arms.items()):
                own_model = model if arm.model is None else arm.model
                try:
                    own_settings = replace(settings, in_experiment=True, **arm.settings)
                    self.served[name] = _served(own_model, own_settings, report, spares and spares / f"arm-{number}")
                except InputError as error:
                    raise InputError(f"arm {name!r}: {error}") from error
                planned.append(PlannedArm(name, experiment.shares[number], _setup(own_model, own_settings)))
            on_failure.pop_all()
        self.plan = Plan(experiment.name, planned)

    @property
    def is_experiment(self) -> bool:
        """Whether users are dealt out among several arms."""
        return self._experiment is not None

    @property
    def is_stale(self) -> bool:
        """Whether any arm's file has changed and could not be taken up."""
        return any(served.error is not None for served in self.served.values())

    def current(self, arm: str | None = None) -> Onboarding:
        """What serves an arm now. The control stands in for a name that no arm has, as after an experiment's end."""
        return self.served[self.serving(arm)].current()

    def serving(self, arm: str | None) -> str:
        """The name of the arm that serves a request for this one."""
        return arm if arm in self.served else self._control

    def close(self) -> None:
        """Stop watching the files."""
        for served in self.served.values():
            served.close()

    def visitor_in(self, token: str | None) -> Visitor:
        """The visitor who holds a token, or without one a new visitor."""
        if token is None:
            return Visitor(random_id())
        if self.tokens is None:
            raise FieldError("visitor", "this server has no secret, and so takes no tokens")
        return self.tokens.visitor_in(token)

    def arm_of(self, visitor: Visitor) -> str:
        """The same in every worker, and after a restart."""
        return self._control if self._experiment is None else self._experiment.arm_of(visitor)

    def place_of_new(self, request: StartRequest) -> Place:
        """An interview that replaces another of the same user takes its place."""
        visitor = self.visitor_in(request.visitor)
        if request.replaces is not None:
            with suppress(FieldError):  # a user whose state is damaged must still be able to start again
                place = self.place_of(request.replaces)
                if request.visitor is None or visitor.user == place.visit.user:
                    return place
        arm = self.arm_of(visitor)
        experiment = "" if self._experiment is None else self._experiment.name
        token_id = None if request.visitor is None else visitor.id
        return Place(self.current(arm), None, Visit(experiment, arm, visitor.user, token_id, request.simulated))

    def place_of(self, state: str) -> Place:
        """For a request that carries an interview on. During an experiment, it must be one of the experiment's."""
        place = self.place_of_any(state)
        if self._experiment is not None and place.visit.experiment != self._experiment.name:
            raise FieldError("state", "has been edited, or is from before this experiment: start again")
        return place

    def place_of_any(self, state: str) -> Place:
        """A state that is no part of the present experiment gets the control arm's model."""
        _, served = parsed_state(state)
        visit = None
        if self.tokens is not None and served.ticket is not None:
            visit = self.tokens.visit_in(served.ticket, served.record_id)
        # During an experiment, an id without its ticket gives no access to the record.
        record_id = None if visit is None and self._experiment is not None else served.record_id
        visit = visit or Visit(arm=self.current().flow.name, simulated=served.simulated)
        is_current = self._experiment is not None and visit.experiment == self._experiment.name
        return Place(self.current(visit.arm if is_current else None), record_id, visit)

    def join_record(self, session: Session, place: Place) -> None:
        """Give an interview its id in the record and, if there is a secret, its ticket."""
        if session.served.record_id is None:
            record_id = place.record_id or random_id()
            ticket = None if self.tokens is None else self.tokens.ticket_for(record_id, place.visit)
            session.served = session.served._replace(
                record_id=record_id, ticket=ticket, simulated=place.visit.simulated
            )

    @property
    def _control(self) -> str:
        return next(iter(self.served))


def _served(
    model: ModelLike | None, settings: ServerSettings, report: Callable[[bool], None], spares: Path | None
) -> LiveModel:
    if model is None:
        raise InputError("there is no model to serve: give one to the server, or one to each arm")
    return LiveModel(model, settings, report, spares)


def _setup(model: Any, settings: ServerSettings) -> str:
    """An arm's settings in words, for its report."""
    flow = FLOWS[settings.flow]
    parts = [f"flow {flow.name}"]
    if flow.screens:
        parts.append(f"screens {settings.screens}, tiles {settings.tiles}")
    if flow.questions:
        parts.append(f"budget {settings.budget}")
    parts.append(f"model {_name_of(model)}")
    if settings.agent is not None:
        parts.append(f"agent {_name_of(settings.agent)}")
    return ", ".join(parts)


def _name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return Path(source).name
    return str(getattr(source, "name", None) or getattr(source, "__name__", type(source).__name__))
