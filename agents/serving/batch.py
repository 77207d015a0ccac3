"""Recommendations from known ratings alone, without any question."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.recommendations import Recommendation, list_maker
from coldstart_gym.agents.serving.scope import ItemScope
from coldstart_gym.agents.uniform import Random
from coldstart_gym.catalogue import ItemId, Where
from coldstart_gym.data.models import load_model
from coldstart_gym.interfaces import UserModel
from coldstart_gym.lists import DEFAULT_ADVENTURE, DEFAULT_VARIETY, ListOptions, Shopper
from coldstart_gym.lists.candidates import Scored

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SCORES_AT_ONCE = 2**21  # bounds the memory, however many users there are


class HistoryRecommender:
    """Takes ratings on the model's scale, or ones for purchases, whatever kind of answer the model asks for.

    The keywords are those of `Interview`.
    """

    def __init__(
        self,
        model: UserModel,
        *,
        exclude: Iterable[ItemId] = (),
        among: Iterable[ItemId] | None = None,
        where: Where | None = None,
        adventure: float = DEFAULT_ADVENTURE,
        variety: float = DEFAULT_VARIETY,
        repeats: bool = False,
    ) -> None:
        questions = model.questions
        takes_ratings = questions.implicit or questions.takes_answers_of("ratings")
        self.model = model if takes_ratings else load_model(model, answers="ratings")
        self._scope = ItemScope.of(model.catalogue, exclude, among, where)
        self._allowed = self._scope.within(model.catalogue.recommendable)
        self._options = ListOptions().changed(model.popularity, adventure=adventure, variety=variety, repeats=repeats)
        self._new_interview = partial(
            Interview,
            Random(self.model, 1),  # it is never asked for a question
            self._scope.exclude,
            among=self._scope.among,
            where=self._scope.where,
            **self._options._asdict(),
        )

    def for_one(self, ratings: Mapping[ItemId, float], count: int) -> list[Recommendation]:
        """One user's list, with reasons."""
        answers = self._answers(np.array(list(ratings.values()), np.float64))
        interview = self._new_interview()
        interview.tell_many(dict(zip(ratings, answers.tolist(), strict=True)))
        return interview.explain(count)

    def for_many(self, histories: "csr_array", count: int) -> Iterator[list[Recommendation]]:
        """The list for each row of `histories` [users, I], without reasons."""
        catalogue = self.model.catalogue
        ids = catalogue.ids.tolist()
        titles = [catalogue.title(position) for position in range(len(catalogue))]
        maker = list_maker(self.model)
        block_size = max(SCORES_AT_ONCE // len(catalogue), 1)
        for start in range(0, histories.shape[0], block_size):
            block = histories[start : start + block_size].astype(np.float64)
            block.data = self._answers(block.data)
            is_liking = self.model.questions.is_liking(block.data)
            for row, scores in enumerate(self.model.beliefs_from(block).scores(np.arange(len(catalogue)))):
                entries = slice(block.indptr[row], block.indptr[row + 1])
                liked = dict.fromkeys(block.indices[entries][is_liking[entries]].tolist(), 1.0)
                shopper = Shopper(liked, block.indices[entries].tolist(), bought=liked)
                positions, scores = maker.make(Scored.of_all(scores), self._allowed, shopper, count, self._options)
                ranked = zip(positions.tolist(), scores.tolist(), strict=True)
                yield [Recommendation(ids[position], titles[position], score, []) for position, score in ranked]

    def _answers(self, ratings: Floats) -> Floats:
        return self.model.questions.from_ratings(ratings.astype(np.float64)[:, None])
