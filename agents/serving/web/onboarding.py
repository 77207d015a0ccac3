"""`Onboarding`: one model, made ready to serve. It turns requests into calls of `Interview`, and knows no HTTP."""

import copy
import math
from collections import OrderedDict
from collections.abc import Iterable
from typing import Self

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.entrants import as_agent
from coldstart_gym.agents.registry import default_agent
from coldstart_gym.agents.serving.flows import FLOWS
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.scope import Shelf
from coldstart_gym.agents.serving.web import requests
from coldstart_gym.agents.serving.web.errors import FieldError, blaming
from coldstart_gym.agents.serving.web.replies import (
    AnswerKind,
    ModelReply,
    Progress,
    QuestionCard,
    RecommendationCard,
    RecommendReply,
    SearchReply,
    TurnReply,
)
from coldstart_gym.agents.serving.web.session import Session
from coldstart_gym.agents.serving.web.settings import ServerSettings
from coldstart_gym.agents.serving.web.states import Served, read_state
from coldstart_gym.agents.serving.web.storefront import Storefront
from coldstart_gym.agents.serving.web.suggested_filters import LEADING_ITEMS
from coldstart_gym.catalogue import Where
from coldstart_gym.data.datasets.made_up_films import ORIGIN as MADE_UP
from coldstart_gym.interfaces import Arrival, UserModel

LIMITS = {
    "body_bytes": requests.MAX_BODY_BYTES,
    "state_characters": requests.MAX_STATE_CHARACTERS,
    "search_characters": requests.MAX_SEARCH_CHARACTERS,
    "history": requests.MAX_ANSWERS,
    "asked": requests.MAX_ASKED,
    "among": requests.MAX_CANDIDATES,
    "tiles": requests.MAX_TILES,
    "count": requests.MAX_RESULTS,
    "offset": requests.MAX_OFFSET,
}
FAVOURITES_WANTED = 3
MAX_REHEARSED_WORDS = 5
REMEMBERED_TURNS = 500
LONGEST_REMEMBERED = 1000  # characters of a transcript; a longer one is one person's alone

TurnCards = tuple[list[QuestionCard], list[RecommendationCard]]


class Onboarding:
    """The constructor does all that is slow, compiling included. An `earlier` one, which it replaces, saves it work."""

    def __init__(self, model: UserModel, settings: ServerSettings, earlier: "Onboarding | None" = None) -> None:
        self.model = model
        self._settings = settings
        self.flow = FLOWS[settings.flow]
        turns = min(max(settings.budget, settings.screens), len(model.questions))
        if isinstance(settings.agent, Agent):
            turns = min(turns, settings.agent.budget)
        self._agent = as_agent(settings.agent or default_agent(model), model, turns)
        self._budget = min(settings.budget, turns)
        self._about_single_items = model.questions.about_single_items
        self._screens = min(settings.screens, turns) if self._about_single_items and self.flow.screens else 0
        self._unaimed_agent = self._agent
        self._can_adventure = Interview(self._agent).can_adventure
        self._open(Storefront(model, settings, None if earlier is None else earlier.front))
        self._check_flow()
        self._rehearse()

    def with_shelf(self, shelf: Shelf) -> Self:
        """A copy that shows and recommends only what is on this shelf. Interviews under way go on in it."""
        other = copy.copy(self)
        other._open(self.front.with_shelf(shelf))
        if self._settings.where and other._public.edition != self._public.edition:
            other._agent = self._unaimed_agent.aimed_at(np.flatnonzero(shelf.shown))
        return other

    def start(self, request: requests.StartRequest) -> Session:
        """A new interview."""
        session = self._begin(request.exclude, request.context, request.seed)
        if request.where:
            with blaming("where"):
                self._public.check_filter(request.where)
                session.interview.restrict(where=request.where)
        session.take_history(request.history)
        session.take_past_reactions(request.reactions)
        return session

    def resume(self, state: str) -> Session:
        """An interview under way."""
        interview, served = read_state(self._agent, state, self._public)
        return Session(interview, self._public, served)

    def turn(self, session: Session, view: requests.View) -> TurnReply:
        """The interview's state, its next questions and its recommendations."""
        interview = session.interview
        progress = self.progress(interview)
        state = session.state()
        questions, recommendations = self._cards_for(interview, view, done=progress["done"])
        reply = TurnReply(state=state, progress=progress, questions=questions, recommendations=recommendations)
        if view.with_answers:
            reply["answers"] = self._cards.answers(interview, topics=view.topics)
            reply["reactions"] = self._cards.reactions(interview)
        return reply

    def progress(self, interview: Interview) -> Progress:
        """An interview is `budget` single questions or `screens` screens, or a mixture in proportion."""
        if not (self.flow.questions or self.flow.screens):
            named = sum(answer.arrival is Arrival.VOLUNTEERED for answer in interview.answers)
            share = min(named / FAVOURITES_WANTED, 1.0) if self.flow.favourites else 1.0
            return Progress(share=share, questions_left=0, screens_left=0, done=share == 1)
        screens = interview.screens
        share = (interview.spent - screens) / self._budget + screens / (self._screens or self._budget)
        if interview.done or round(share, 9) >= 1:
            return Progress(share=1.0, questions_left=0, screens_left=0, done=True)
        return Progress(
            share=share,
            questions_left=min(_rounded_up((1 - share) * self._budget), interview.left),
            screens_left=min(_rounded_up((1 - share) * self._screens), interview.left),
            done=False,
        )

    def tiles_for(self, view: requests.View) -> int | None:
        """The size of the next screen, or None for one question. A request chooses only where the flow has both."""
        if not self.flow.screens:
            return None
        return view.tiles if self.flow.questions else view.tiles or self._settings.tiles

    def recommend(self, request: requests.RecommendRequest) -> RecommendReply:
        """From an interview's answers."""
        session = self.resume(request.state)
        if request.screen:
            session.take_screen(request.screen)
        unknown = [printable(item) for item in session.interview.missing]
        return self._recommend_reply(session.interview, request, unknown)

    def recommend_from_history(self, request: requests.HistoryRequest) -> RecommendReply:
        """From ratings, purchases or clicks."""
        session = self._begin(request.exclude, request.context)
        unknown = session.take_history(request.history) + session.take_past_reactions(request.reactions)
        if unknown and not (session.interview.answers or session.interview.reactions):
            example = self._cards.at(0)["id"]
            raise FieldError(
                "history" if request.history else "reactions",
                f"has no item of the model, whose ids look like {example!r}",
            )
        return self._recommend_reply(session.interview, request, unknown)

    def search(self, text: str, count: int, where: Where | None = None, *, topics: bool = False) -> SearchReply:
        """The items, and if wanted the topics, that match `text` best."""
        reply = SearchReply(items=self.front.search(text, count, where))
        if topics:
            reply["topics"] = self.front.search_topics(text, where) if self._offers_topics else []
        return reply

    def _open(self, front: Storefront) -> None:
        self.front = front
        self._public, self._cards = front.public, front.cards
        self._offers_topics = self._settings.topics and self.flow.topics and len(front.public.topics) > 0
        self._remembered: OrderedDict[object, TurnCards] = OrderedDict()
        self.description = self._describe()

    def _check_flow(self) -> None:
        """A flow that would quietly become another is refused."""
        flow = self.flow
        if flow.questions:
            return
        if (flow.favourites or flow.screens) and not self._about_single_items:
            raise InputError(f"this model asks for comparisons, so it cannot serve the flow {flow.name}: use questions")
        if flow.screens and not self._screens:
            raise InputError(f"the flow {flow.name} needs at least one screen")
        if flow.screens and flow.topics and not self._offers_topics:
            raise InputError(f"the flow {flow.name} has no topics to offer here: use the flow screens")

    def _begin(self, exclude: Iterable[str], context: str | None, seed: int = 0) -> Session:
        with blaming("context"):
            self.model.prior_for(context)
        with blaming("exclude"):
            interview = Interview(
                self._agent, exclude, seed, context=context, repeats=self._settings.repeats, shelf=self._public.shelf
            )
        return Session(interview, self._public, Served())

    def _cards_for(self, interview: Interview, view: requests.View, *, done: bool) -> TurnCards:
        """The latest are remembered, because many users begin with the same answers and so get the same reply."""
        transcript = interview.to_json()
        key = (transcript, view.tiles, view.topics, view.count, view.offset, view.adventure, view.variety, *view.after)
        cards = self._remembered.pop(key, None)
        if cards is None:
            cards = [] if done else self._questions(interview, view), self._recommendations(interview, view)
        is_fading = any(reaction.time is not None for reaction in interview.reactions)
        if len(transcript) <= LONGEST_REMEMBERED and not is_fading:
            self._remembered[key] = cards
            if len(self._remembered) > REMEMBERED_TURNS:
                self._remembered.popitem(last=False)
        return cards

    def _questions(self, interview: Interview, view: requests.View) -> list[QuestionCard]:
        if not (self.flow.questions or self.flow.screens):
            return []
        tiles = self.tiles_for(view)
        if tiles is None:
            return [self._cards.question(interview.ask(), interview)]
        if not self._about_single_items:
            raise FieldError("tiles", "this model asks for comparisons, which make no tiles: leave it out")
        topics = self._public.topics if view.topics and self._offers_topics else False
        return [self._cards.question(tile, interview) for tile in interview.ask_many(tiles, topics=topics)]

    def _recommend_reply(
        self, interview: Interview, listing: requests.FilteredListing, unknown: list[str]
    ) -> RecommendReply:
        reply = RecommendReply(recommendations=self._recommendations(interview, listing), unknown=unknown)
        if (vector := interview.vector) is not None:
            reply["vector"] = vector.tolist()
        if listing.with_filters:
            # Without the request's `where`, so that choosing one filter leaves the others on offer.
            with blaming("among"):
                leading = interview.recommend(
                    LEADING_ITEMS, listing.among, adventure=listing.adventure, variety=listing.variety
                )
            reply["filters"] = self.front.suggester.suggest(leading)
        return reply

    def _recommendations(self, interview: Interview, listing: requests.Listing) -> list[RecommendationCard]:
        if listing.adventure is not None and not self._can_adventure:
            raise FieldError("adventure", "this model has no tastes, and so no such setting: leave it out")
        if not listing.count:
            return []
        among = None
        where = None
        if isinstance(listing, requests.FilteredListing):
            among = listing.among
            where = listing.where
            with blaming("where"):
                self._public.check_filter(where or {})
        with blaming("among"):
            explained = interview.explain(
                listing.count,
                among,
                where=where,
                adventure=listing.adventure,
                variety=listing.variety,
                offset=listing.offset,
                after=listing.after,
            )
        liked = set(interview.liked)
        return [self._cards.recommendation(one, liked, topics=listing.topics) for one in explained]

    def _describe(self) -> ModelReply:
        model = self.model
        return ModelReply(
            name=printable(model.name),
            origin=printable(model.origin),
            fingerprint=model.fingerprint,
            made_up=model.origin == MADE_UP,
            items=model.items,
            answers=AnswerKind(kind=model.answers, values=model.questions.values.tolist(), scale=list(model.scale)),
            experiment=self._settings.in_experiment,
            flow=self.flow.name,
            favourites=self._about_single_items and self.flow.favourites,
            questions=self.flow.questions,
            adventure=self._can_adventure,
            topics=self._offers_topics,
            tiles=self._settings.tiles if self._screens else 0,
            filters=self.front.filters,
            contexts=list(model.contexts),
            limits=LIMITS,
            brand=self._settings.brand,
            continue_url=self._settings.continue_url,
        )

    def _rehearse(self) -> None:
        """Take every path once, so that no user waits for the compiler."""
        session = self.start(requests.StartRequest())
        if self._offers_topics:
            session.interview.tell(next(iter(self._public.topics)))
            self._questions(session.interview, requests.View(tiles=self._settings.tiles, topics=True))
        subject = session.interview.ask()
        if self._about_single_items:
            session.interview.answer(subject, self.model.questions.best_answer)
            if shown := session.interview.ask_many(self._settings.tiles):
                session.interview.answer_many(shown, shown[:1])
            session.interview.tell_many(self.model.item_ids[self.model.nameable][-2:])
        else:
            session.interview.answer(subject, subject[0])
        view = requests.View(adventure=1 if self._can_adventure else None, with_answers=True)
        self.turn(self.resume(session.state()), view)
        for word in self.model.catalogue.label(0).split()[:MAX_REHEARSED_WORDS]:  # a word may be a topic
            self.search(word, 1, topics=True)


def _rounded_up(number: float) -> int:
    return math.ceil(round(number, 9))  # or 0.3 * 10 would become 4
