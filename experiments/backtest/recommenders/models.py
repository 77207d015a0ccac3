"""Recommenders as user models, so that they can follow an interview."""

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.agents.recommend.golbandi import Golbandi, NodeTotals, descend, sides_of
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.experiments.backtest.histories import Scorer
from coldstart_gym.fitting.training_set import TrainingSet
from coldstart_gym.interfaces import Arrival, Beliefs, Scores, UserModel
from coldstart_gym.questions import SKIPPED, Questions


class PlainBeliefs(Beliefs):
    """Beliefs that only keep the `items` and `answers`, each [B, T], in the order in which they came."""

    def __init__(self, questions: Questions, size: int) -> None:
        super().__init__(questions, size)
        self.items = np.zeros((size, 0), np.int64)
        self.answers = np.zeros((size, 0))

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        self.answers[rows] = SKIPPED

    def update(self, questions: Ints, answers: Floats) -> None:
        self.update_items(self.questions.items[questions], answers)

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        self.items = np.column_stack([self.items, items])
        self.answers = np.column_stack([self.answers, answers])

    def scores(self, items: Ints) -> Scores:
        return np.zeros((self.size, len(items)), np.float32)

    def summary(self) -> Scores:
        return np.zeros((self.size, 0))


class PlainModel(UserModel):
    """Has questions and no opinion, which is all that an asker needs if it reads no beliefs."""

    def beliefs(self, size: int) -> PlainBeliefs:
        return PlainBeliefs(self.questions, size)

    @property
    def fingerprint(self) -> str:
        """It is never saved, so it need only differ from every other model of this run."""
        return f"{id(self):x}"


class ScorerModel(PlainModel):
    """Gives a `Scorer` the ratings among the answers. It takes no notice of "haven't seen it"."""

    def __init__(self, catalogue: Catalogue, questions: Questions, scorer: Scorer) -> None:
        super().__init__(catalogue, questions)
        self.scorer = scorer

    def beliefs(self, size: int) -> PlainBeliefs:
        return _ScorerBeliefs(self, size)


class _ScorerBeliefs(PlainBeliefs):
    def __init__(self, model: ScorerModel, size: int) -> None:
        super().__init__(model.questions, size)
        self.model = model

    def scores(self, items: Ints) -> Floats32:
        rows, turns = np.nonzero(self.questions.is_answered(self.answers))
        entries = self.answers[rows, turns].astype(np.float32), (rows, self.items[rows, turns])
        return self.model.scorer(csr_array(entries, (self.size, self.model.items))).take(items, axis=1)


class TreeModel(PlainModel):
    """Recommends the training set's targets by the node of Golbandi's tree that the answers lead to."""

    def __init__(self, agent: Golbandi, training: TrainingSet) -> None:
        super().__init__(training.catalogue, training.questions)
        self.tree = agent.tree
        totals = NodeTotals(self.tree, training, self.tree.members(training))
        self.targets = training.targets
        self.node_scores = totals.predicted_scores(agent.score_shrinkage)
        self.node_ratings = totals.predicted_ratings(agent.rating_shrinkage).clip(*self.scale)

    def beliefs(self, size: int) -> PlainBeliefs:
        return _TreeBeliefs(self, size)


class _TreeBeliefs(PlainBeliefs):
    def __init__(self, model: TreeModel, size: int) -> None:
        super().__init__(model.questions, size)
        self.model = model

    def scores(self, items: Ints) -> Floats32:
        return self._look_up(self.model.node_scores, items)

    def ratings(self, items: Ints) -> Floats32:
        return self._look_up(self.model.node_ratings, items)

    def _look_up(self, table: Floats32, items: Ints) -> Floats32:
        if not np.array_equal(items, self.model.targets):
            columns = np.searchsorted(self.model.targets, items)
            assert np.array_equal(items, self.model.targets[columns]), "the tree predicts only its targets"
            table = table.take(columns, axis=1)
        tree = self.model.tree
        roots = np.zeros(self.size, np.int64)
        return table[descend(tree.items, tree.children, roots, self.items, sides_of(self.questions, self.answers))]
