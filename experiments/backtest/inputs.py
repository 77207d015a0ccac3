"""`Inputs`: the ratings and items of a backtest, read once and ready to be divided into folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym.agents.recommend.fixed_lists import BestList
from coldstart_gym.agents.recommend.tuned_list import TunedList
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.protocol import NO_ITEMS, Fold, Protocol
from coldstart_gym.experiments.backtest.recommenders.models import PlainModel
from coldstart_gym.fitting.groups.estimates import rating_levels
from coldstart_gym.fitting.side_inputs import SideInputs
from coldstart_gym.fitting.training_set import TrainingSet
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.questions import Questions, changed_questions, make_questions

MAX_BUDGET = 100


@dataclass(frozen=True, eq=False)
class Inputs:
    """What every fold shares.

    Attributes:
        rated, catalogue: the items that somebody has rated; and those with any others that the item file lists.
        listed: the positions of the published items of the item file.
    """

    ratings: Ratings
    rated: Catalogue
    catalogue: Catalogue
    listed: Ints
    questions: Questions
    protocol: Protocol
    settings: TasteSettings

    @classmethod
    def read(
        cls, ratings: Any, protocol: Protocol, settings: TasteSettings, items: Any, embeddings: Any, encoding: str
    ) -> Self:
        """The arguments are those of `run_backtest`."""
        reading = ReadingOptions(encoding=encoding)
        side = SideInputs.read(
            ratings, items=items, embeddings=embeddings, labels=None, contexts=None, askable=None, reading=reading
        )
        data = read_ratings(ratings, times=protocol.split == "time", encoding=encoding)
        rated, catalogue = side.catalogues_of(data, report=lambda _: None)
        if len(catalogue) > len(rated):
            data = data.align_items(catalogue.ids)
        listed = NO_ITEMS if side.items is None else catalogue.known(side.items.ids)
        questions = questions_of(data)
        if not data.chosen:
            data = replace(data, scale=questions.scale)  # so that every fold has the same idea of liking
        return cls(data, rated, catalogue, listed[catalogue.published[listed]], questions, protocol, settings)

    def folds(self) -> Iterator[Fold]:
        """Each is made when it is needed."""
        return self.protocol.divide(self.ratings, self.listed)

    @property
    def dense(self) -> bool:
        """Whether nearly everybody has rated everything."""
        return self._training.dense

    @property
    def titles(self) -> dict[str, str]:
        """By id."""
        titles = self.catalogue.titles
        return {} if titles is None else dict(zip(map(str, self.catalogue.ids), titles, strict=True))

    def questionnaire(self, length: int, *, tuned: bool = False) -> list[Any]:
        """The ids that `best-list` or `tuned-list` asks about, when it learns from all users."""
        training = self._training
        with one_blas_thread():
            if tuned:
                tastes = self._everybody.tastes.replace(askable=training.targets)
                best: BestList = TunedList(tastes, length, ratings=training)
            else:
                best = BestList(PlainModel(training.catalogue, training.questions), length, ratings=training)
        return list(training.catalogue.ids[best.items].tolist())

    @cached_property
    def _everybody(self) -> FoldModels:
        everybody, kept = self.protocol.training(self.ratings, self.protocol.users(self.ratings))
        return FoldModels(
            everybody, self.catalogue.select(kept), self.questions, None, self.protocol.seed, self.settings
        )

    @cached_property
    def _training(self) -> TrainingSet:
        """With every item both askable and a target."""
        models = self._everybody
        items = np.arange(models.train.items)
        questions = changed_questions(models.questions, {"askable": items})
        return TrainingSet(models.catalogue, questions, models.train.matrix, items)


def questions_of(data: Ratings) -> Questions:
    """About every item, with the kind of answer that `fit` would choose."""
    items = np.arange(data.items)
    if data.chosen:
        return make_questions("chosen", items, (0, 1))
    scale = data.scale or (float(data.matrix.data.min()), float(data.matrix.data.max()))
    levels = rating_levels(data.matrix.data, scale)
    if levels is None:
        return make_questions("ratings", items, scale, unseen=True, liked_from=data.liked_from)
    scale = (levels[0], levels[-1])
    return make_questions("stars", items, scale, levels=levels, unseen=True, liked_from=data.liked_from)
