"""`Storefront`: the items and topics of one model as strangers see them, find them and filter them."""

import copy
from typing import Self

import numpy as np

from coldstart_gym.agents.serving.popular import popular_items
from coldstart_gym.agents.serving.recommendations import list_maker
from coldstart_gym.agents.serving.scope import Shelf
from coldstart_gym.agents.serving.search import ItemSearch, TopicSearch
from coldstart_gym.agents.serving.web.cards import Cards, attribute_summaries
from coldstart_gym.agents.serving.web.public_attributes import Public
from coldstart_gym.agents.serving.web.replies import ItemCard, QuestionCard
from coldstart_gym.agents.serving.web.settings import ServerSettings
from coldstart_gym.agents.serving.web.suggested_filters import FilterSuggester
from coldstart_gym.catalogue import Where
from coldstart_gym.interfaces import UserModel

TOPICS_IN_A_SEARCH = 3


class Storefront:
    """It begins with the model's own shelf. Making it is slow, and `with_shelf` is quick.

    Args:
        earlier: that of the model which this one replaces. Its search index is brought up to date, and not made anew.

    Attributes:
        filters: the attributes that a request may filter by.
    """

    def __init__(self, model: UserModel, settings: ServerSettings, earlier: "Storefront | None" = None) -> None:
        self._words = settings.words
        self._popular = popular_items(model)
        public = Public(model, settings.filters)
        maker = list_maker(model)
        # Search finds favourites, so it offers only the items that the model takes an answer about. It also indexes
        # the hidden ones, which another shelf may show.
        nameable = np.flatnonzero(model.nameable) if model.questions.about_single_items else np.arange(model.items)
        self._search: ItemSearch = ItemSearch(
            public.catalogue,
            maker.audiences.popularity,
            maker.relations.products,
            nameable,
            None if earlier is None else earlier._search,
        )
        self._show(public)

    def with_shelf(self, shelf: Shelf) -> Self:
        """A copy that shows what is on this shelf."""
        other = copy.copy(self)
        other.public = self.public.with_shelf(shelf)
        if other.public.edition != self.public.edition:
            other._show(other.public)
        return other

    def search(self, text: str, count: int, where: Where | None = None) -> list[ItemCard]:
        """The items whose titles or labels match `text` best."""
        among = self.public.shelf.shown
        if where:
            self.public.check_filter(where)
            among = among & self.public.catalogue.matching(where)
        return [self.cards.at(position) for position in self._search.find(text, count, among=among).tolist()]

    def search_topics(self, text: str, where: Where | None = None) -> list[QuestionCard]:
        """The topics that `text` may mean. Under a filter, which `search` has checked, they hold only what meets it."""
        found = self._topic_search.find(text, TOPICS_IN_A_SEARCH)
        if where and found:
            among = self.public.catalogue.matching(where)
            found = [topic for whole in found if (topic := self.public.topics.narrowed(whole, among))]
        return [self.cards.topic(topic) for topic in found]

    def _show(self, public: Public) -> None:
        self.public = public
        self.cards = Cards(public, self._popular, self._words)
        self.filters = attribute_summaries(public)
        self.suggester = FilterSuggester(public.catalogue, public.shelf.shown)
        self._topic_search = TopicSearch(public.topics, self.cards.topic_name)
