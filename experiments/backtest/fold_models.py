"""What a fold learns from its training users, whichever items are scored on. Each part is fitted when first used."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.experiments.backtest.histories import CASES, Case, Scorer
from coldstart_gym.experiments.backtest.methods import Part
from coldstart_gym.experiments.backtest.recommenders.tuning import Tuned, tune
from coldstart_gym.fitting.groups.correlated import with_factors
from coldstart_gym.fitting.pipeline import fit_in_detail
from coldstart_gym.fitting.result import Fit
from coldstart_gym.fitting.tastes import fit_taste_model, well_known_items
from coldstart_gym.fitting.topics import add_topics
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.settings import DEFAULT_SETTINGS, TasteSettings
from coldstart_gym.questions import Questions, changed_questions


class FoldModels:
    """The models of the training users `train`, whose items are those of `catalogue`.

    Args:
        questions: the kind of answer.
        groups: how many the group models have. By default, validation users decide.
        cases: the kinds of history that the baselines are tuned for.
    """

    def __init__(
        self,
        train: Ratings,
        catalogue: Catalogue,
        questions: Questions,
        groups: int | None,
        seed: int,
        settings: TasteSettings = DEFAULT_SETTINGS,
        cases: Sequence[Case] = CASES,
    ) -> None:
        self.train = train
        self.catalogue = catalogue
        self.questions = changed_questions(questions, {"askable": well_known_items(train.matrix, settings)})
        self.groups = groups
        self.seed = seed
        self.settings = settings
        self.cases = cases
        self._recommenders: dict[Part, list[Tuned]] = {}

    @cached_property
    def tastes(self) -> TasteModel:
        """As `coldstart fit` makes it: the items after the last one that has a rating are added by their features."""
        rated = np.arange(self.train.matrix.indices.max() + 1)
        if len(rated) == self.train.items:
            return fit_taste_model(self.train, self.catalogue, self.questions, self.seed, self.settings)
        train, catalogue = self.train.select_items(rated), self.catalogue.select(rated)
        model = fit_taste_model(train, catalogue, self.questions, self.seed, self.settings)
        return model.with_catalogue(self.catalogue)

    @cached_property
    def tastes_with_topics(self) -> TasteModel:
        """The same, with the topics that `coldstart fit` would find. There may be none."""
        return add_topics(self.tastes, self.train.matrix, seed=self.seed)

    @cached_property
    def independent_groups(self) -> GroupModel:
        """The paper's model."""
        return self._group_fit.model.part(GroupModel)

    @cached_property
    def correlated_groups(self) -> GroupModel:
        """The same groups, with answers that go together within each."""
        return with_factors(self.independent_groups, self.train.matrix, self._group_fit.labels, self.seed)

    def recommender(self, part: Part) -> list[Tuned]:
        """Its scorer for each of `cases`."""
        if part not in self._recommenders:
            if part.is_one_of("ease", "item-knn", "als"):
                rng = np.random.default_rng(self.seed)
                self._recommenders[part] = tune(
                    part.name, self.train.matrix, self.questions.liked_from, rng, self.cases
                )
            else:
                self._recommenders[part] = [Tuned(self._scorer(part), {})] * len(self.cases)
        return self._recommenders[part]

    @cached_property
    def _group_fit(self) -> Fit:
        return fit_in_detail(self.train, self.groups, self.seed, independent=True)

    def _scorer(self, part: Part) -> Scorer:
        if callable(part.own):
            return _checked(part.name, part.own(self.train.select_users(np.arange(self.train.users))))  # a copy
        if part.name == "taste":
            tastes = self.tastes
            return lambda histories: tastes.beliefs_from(histories).scores(np.arange(tastes.items))
        matrix = self.train.matrix
        likes = np.bincount(matrix.indices[matrix.data >= self.questions.liked_from], minlength=matrix.shape[1])
        return lambda histories: np.tile(likes.astype(np.float32), (histories.shape[0], 1))


def _checked(name: str, scorer: Callable[[csr_array], Any]) -> Scorer:
    if not callable(scorer):
        raise InputError(f"{name}(ratings) must return a function from histories to scores, not {scorer!r:.60}")

    def scores(histories: csr_array) -> Floats32:
        given = scorer(histories.copy())
        try:
            result = np.array(given.toarray() if hasattr(given, "toarray") else given, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"the scores of {name} must be an array of numbers ({error})") from error
        if result.shape != histories.shape:
            raise InputError(f"the scores of {name} must be [users, items], {histories.shape}, not {result.shape}")
        if np.isnan(result).any():
            raise InputError(f"the scores of {name} hold NaN: give -inf to an item that must not be recommended")
        return result

    return scores
