"""Recommendations from known ratings alone, without any question."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.recommendations import Recommendation
from coldstart_gym.agents.serving.scope import ItemScope
from coldstart_gym.agents.uniform import Random
from coldstart_gym.catalogue import ItemId, Where
from coldstart_gym.data.models import load_model
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.tastes.model import DEFAULT_ADVENTURE, TasteModel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RECOMMENDATIONS_AT_ONCE = 200_000  # bounds the memory, however many users there are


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
    ) -> None:
        questions = model.questions
        takes_ratings = questions.implicit or questions.takes_answers_of("ratings")
        self.model = model if takes_ratings else load_model(model, answers="ratings")
        self._scope = ItemScope.of(model.catalogue, exclude, among, where)
        self._new_interview = partial(
            Interview,
            Random(self.model, 1),  # it is never asked for a question
            self._scope.exclude,
            among=self._scope.among,
            where=self._scope.where,
            adventure=adventure,
        )
        self._adventure = self._new_interview().adventure

    def for_one(self, ratings: Mapping[ItemId, float], count: int) -> list[Recommendation]:
        """One user's list, with reasons."""
        return self._told(ratings.keys(), np.array(list(ratings.values()), np.float64)).explain(count)

    def for_many(self, histories: "csr_array", count: int) -> Iterator[list[Recommendation]]:
        """The list for each row of `histories` [users, I], without reasons."""
        catalogue = self.model.catalogue
        ids = catalogue.ids.tolist()
        titles = [catalogue.title(position) for position in range(len(catalogue))]
        count = min(count, len(catalogue))
        rank = self._rank_at_once if self.model.has_part(TasteModel) else self._rank_one_by_one
        block_size = max(RECOMMENDATIONS_AT_ONCE // count, 1)
        for start in range(0, histories.shape[0], block_size):
            for positions, scores in rank(histories[start : start + block_size], count):
                ranked = zip(positions, scores, strict=True)
                yield [Recommendation(ids[at], titles[at], score, []) for at, score in ranked if at >= 0]

    def _rank_at_once(self, histories: "csr_array", count: int) -> Iterable[tuple[list[int], list[float]]]:
        histories = histories.astype(np.float64)
        histories.data = self._answers(histories.data)
        among = None if self._scope.allowed is None else np.flatnonzero(self._scope.allowed)
        positions, scores = self.model.part(TasteModel).recommend(
            histories, count, among=among, adventure=self._adventure
        )
        return zip(positions.tolist(), scores.tolist(), strict=True)

    def _rank_one_by_one(self, histories: "csr_array", count: int) -> Iterator[tuple[list[int], list[float]]]:
        catalogue = self.model.catalogue
        for row in range(histories.shape[0]):
            entries = slice(*histories.indptr[row : row + 2])
            interview = self._told(catalogue.ids[histories.indices[entries]], histories.data[entries])
            positions = catalogue.known(interview.recommend(count))
            yield positions.tolist(), interview.beliefs.scores(positions)[0].tolist()

    def _told(self, ids: Iterable[ItemId], ratings: Floats) -> Interview:
        interview = self._new_interview()
        interview.tell_many(dict(zip(ids, self._answers(ratings).tolist(), strict=True)))
        return interview

    def _answers(self, ratings: Floats) -> Floats:
        return self.model.questions.from_ratings(ratings.astype(np.float64)[:, None])
