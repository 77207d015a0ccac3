"""A model with groups and tastes. Neither needs the other, so they are fitted at the same time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from coldstart_gym._util.threads import alongside
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.items.topic_edits import TopicEdit
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.data.record.answer_records import RecordedInterview
from coldstart_gym.fitting.groups.correlated import with_factors
from coldstart_gym.fitting.groups.estimates import answer_settings
from coldstart_gym.fitting.result import Fit
from coldstart_gym.fitting.side_inputs import Report
from coldstart_gym.fitting.tastes import fit_tastes, well_known_items
from coldstart_gym.fitting.topics import add_topics
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.questions import make_questions


@dataclass(frozen=True)
class BothParts:
    """What a fit with enough ratings for tastes goes by.

    Attributes:
        rated_items, all_items: the columns of `data`, and those followed by the items that nobody has rated.
        answers: the kind to ask for, if it is not the kind in the ratings.
        keeps_askable: unless set, the well-known items become askable beside the groups' own.
        topic_edits: None for a model without topics.
    """

    data: Ratings
    rated_items: Catalogue
    all_items: Catalogue
    answers: str | None
    keeps_askable: bool
    settings: TasteSettings
    topic_edits: Sequence[TopicEdit] | None
    seed: int

    def fit(
        self, fit_groups: Callable[[Catalogue], Fit], interviews: list[RecordedInterview] | None, report: Report
    ) -> Fit:
        """`fit_groups` gives independent groups over a catalogue of the rated items."""
        has_unrated = len(self.all_items) > len(self.rated_items)
        catalogue = Catalogue(self.rated_items.ids) if has_unrated else self.rated_items
        with alongside(lambda: self._correlated(fit_groups(catalogue))) as groups:
            tastes = self._taste_model(report)
        result = groups.result()
        model = FittedModel(result.model.part(GroupModel), tastes.arrays, tastes.catalogue)
        if interviews is not None:
            from coldstart_gym.fitting.recorded import learn_from_interviews

            model = learn_from_interviews(model, interviews, report)
        return replace(result, model=model)

    def _correlated(self, groups: Fit) -> Fit:
        matrix = self.data.matrix
        model = with_factors(groups.model.part(GroupModel), matrix, groups.labels, self.seed)
        if not self.keeps_askable:
            model = model.replace(askable=np.union1d(model.askable, well_known_items(matrix, self.settings)))
        return replace(groups, model=model)

    def _taste_model(self, report: Report) -> TasteModel:
        data = self.data
        kind = answer_settings(data.matrix, data.chosen, data.scale)
        kind["answers"] = self.answers or kind["answers"]
        # The tastes depend on the kind of answer, and not on which items are askable.
        questions = make_questions(askable=np.arange(min(data.items, 2)), liked_from=data.liked_from, **kind)

        report("fitting tastes")
        tastes = fit_tastes(data.matrix, self.rated_items, questions, self.seed, self.settings)
        model = TasteModel(tastes.arrays(), self.rated_items, questions)
        if len(self.all_items) > len(self.rated_items):
            model = model.with_catalogue(self.all_items)
        if self.topic_edits is not None:
            report("finding topics")
            model = add_topics(model, data.matrix, self.topic_edits, self.seed, report)
        return model
