"""The steps of a fit with pseudo-users, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.special import logit

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.data.items.topic_edits import TopicEdit
from coldstart_gym.data.record.answer_records import RecordedInterview
from coldstart_gym.fitting.launch.basis import Basis
from coldstart_gym.fitting.launch.links import with_links
from coldstart_gym.fitting.launch.pseudo_users import Likings, make_pseudo_users
from coldstart_gym.fitting.launch.settings import launch_settings
from coldstart_gym.fitting.recorded.learning import lessons_of, shifted, with_tap_rates
from coldstart_gym.fitting.recorded.replay import replay
from coldstart_gym.fitting.recorded.shifts import EXTREME, MAX_RISE, Trust
from coldstart_gym.fitting.side_inputs import Report
from coldstart_gym.fitting.tastes.pipeline import fit_tastes
from coldstart_gym.fitting.topics import add_topics
from coldstart_gym.fitting.training_set import with_values
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.extension import with_average_items
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.questions import Questions, changed_questions

PSEUDO_USERS = 20_000  # with no ratings
FEWEST_PSEUDO_USERS = 50
CONTINUOUS_LEVELS = 21  # at which pseudo-users rate, on a scale without levels of its own
MAX_LAUNCH_RISE = 50  # what recorded answers may multiply an item's odds by, when there are no ratings


@dataclass(frozen=True)
class Launch:
    """Fits tastes and topics to the `ratings` [users, first items of the catalogue] and to pseudo-users.

    Attributes:
        groups: fitted to the same ratings.
        askable: the positions of the items that may be asked about. By default, the best-known.
        topic_edits: None to find no topics.
    """

    basis: Basis
    ratings: csr_array
    groups: GroupModel
    askable: Ints | None
    settings: TasteSettings
    topic_edits: Sequence[TopicEdit] | None
    seed: int

    def fit(self, interviews: Sequence[RecordedInterview] | None, report: Report) -> FittedModel:
        """With `interviews`, a first fit tells what was surprising in them, and a second one takes that in."""
        raters = self.basis.popularity.raters + self._counts()
        model = self._taste_model(raters, (), report)
        lessons = None if interviews is None else lessons_of(model, interviews, self._trust(raters), report)
        if lessons is None:
            return self._beside_groups(model, self.groups.origin)

        model = self._taste_model(raters * np.exp(lessons.log_odds), lessons.replay.likings, lambda _: None)
        tastes = shifted(model.tastes, np.zeros(model.items), lessons.ratings, model.scale)
        model = model.replace(arrays=tastes.arrays())
        model = model.replace(arrays=with_tap_rates(model.tastes, replay(model, lessons.interviews).taps).arrays())
        return self._beside_groups(model, lessons.added_to(self.groups.origin))

    def _taste_model(self, raters: Floats, likings: Sequence[Likings], report: Report) -> TasteModel:
        """`raters` [I] are the ratings that each item has, or is taken to have."""
        catalogue, core, share = self.basis.catalogue, self.basis.core, self.basis.share
        rng = np.random.default_rng(self.seed)
        # The groups' questions may be about items outside the core. Only their kind matters here.
        questions = changed_questions(self.groups.questions, {"askable": np.arange(2)})
        users = max(round(PSEUDO_USERS * share**2), FEWEST_PSEUDO_USERS)
        likings = [[members[members < len(core)] for members in own if members.min() < len(core)] for own in likings]
        assert core.named_features is not None
        pseudo_users = make_pseudo_users(core.named_features, raters[: len(core)], users, likings, rng)
        made_up = pseudo_users.ratings(levels_of(questions), questions.liked_from, rng)
        entries = self.ratings.data, self.ratings.indices, self.ratings.indptr
        real = csr_array(entries, shape=(self.ratings.shape[0], len(core)))
        ratings = vstack([real, made_up], format="csr")

        settings = launch_settings(self.settings, self.basis, ratings.nnz / len(core))
        tastes = fit_tastes(ratings, core, questions, self.seed, settings)
        model = TasteModel(replace(tastes, prior_share=share).arrays(), core, questions)
        if len(core) < len(catalogue):
            model = model.with_catalogue(catalogue)
        if self.topic_edits is not None:
            # Taps follow from all that a pseudo-user knows, or their tastes would seem sharper than anybody's are.
            all_liked = with_values(made_up, np.full(made_up.nnz, questions.scale[1]))
            model = add_topics(model, vstack([real, all_liked], format="csr"), self.topic_edits, self.seed, report)

        # The luck of the draws must not rank the items, so each gets the popularity that was expected of it.
        draws = made_up.nnz / users * raters / raters[: len(core)].sum()
        expected = self._counts() - users * np.expm1(-draws)
        tastes = _with_levels(model, expected / ratings.shape[0], self.ratings)
        tastes = with_links(tastes, pseudo_users.neighbours, likings, share)
        return model.replace(arrays=tastes.arrays())

    def _counts(self) -> Ints:
        return np.bincount(self.ratings.indices, minlength=len(self.basis.catalogue))

    def _trust(self, raters: Floats) -> Trust:
        return Trust(raters, 0.0, MAX_RISE * (MAX_LAUNCH_RISE / MAX_RISE) ** self.basis.share)

    def _beside_groups(self, model: TasteModel, origin: str) -> FittedModel:
        groups = with_average_items(self.groups, model.catalogue, model.popularity[self.groups.items :])
        askable = self.askable
        if askable is None:
            luck = np.random.default_rng(self.seed).random(model.items)
            best_known_first = np.lexsort((luck, -model.popularity * model.catalogue.published))
            askable = np.sort(best_known_first[: self.settings.max_askable])
        return FittedModel(groups.replace(askable=askable, origin=origin), model.arrays)


def levels_of(questions: Questions) -> Floats:
    """The ratings that a pseudo-user can give."""
    if questions.implicit:
        return np.ones(1)
    return np.linspace(*questions.scale, CONTINUOUS_LEVELS) if questions.levels is None else questions.levels


def _with_levels(model: TasteModel, popularity: Floats, real: csr_array) -> Tastes:
    """The tastes with this `popularity` [I], and with the mean ratings and like rates that the `real` ratings give."""
    tastes = model.tastes
    old = tastes.statistics
    prior_raters = tastes.settings.item_prior_raters
    counts = np.bincount(real.indices, minlength=model.items)

    def real_means(values: NDArray[Any], made_up: Floats32) -> Floats32:
        usual = np.average(made_up, weights=old.popularity)
        totals = np.bincount(real.indices, values - usual, model.items)
        return np.asarray(usual + totals / (counts + prior_raters), np.float32)

    log_odds = logit(popularity.clip(EXTREME, 1 - EXTREME)) - logit(old.popularity.clip(EXTREME, 1 - EXTREME))
    tastes = shifted(tastes, log_odds, np.zeros(model.items), model.scale)
    statistics = tastes.statistics
    if not model.questions.implicit:
        statistics = statistics._replace(
            mean_rating=real_means(real.data, old.mean_rating),
            like_rate=real_means(real.data >= model.questions.liked_from, old.like_rate),
        )
    topics = tastes.topics
    if topics is not None:
        topics = replace(topics, like_probabilities=statistics.popularity * statistics.like_rate)
    return replace(tastes, statistics=statistics, topics=topics)
