"""MediaScout stereotypes (Shani et al., 2007): visitors as mixtures of a few content profiles."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.browse.base import MissingInputError, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.rivals import PaperRival, category_matrix, value_matrix

MAX_STEREOTYPES = 32
ROUNDS = 5


class Stereotypes(PaperRival):
    """Starts with a stereotype for each large category, then moves each to the mean of the visits nearest to it.

    Attributes:
        profiles: [stereotypes, categories], of unit length.
        relevance: [stereotypes, pages] a page's match to the profile, times the attention that its members paid.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        if not len(knowledge.site.labels):
            raise MissingInputError("needs the pages' categories (--categories)")
        super().__init__(knowledge)
        self._content = normalize(category_matrix(knowledge.site))
        values = value_matrix(knowledge)
        interests = normalize(values @ self._content)
        largest = np.argsort(-interests.sum(axis=0), stable=True)[:MAX_STEREOTYPES]
        self.profiles = np.equal.outer(largest, np.arange(interests.shape[1])).astype(float)
        visit = np.arange(values.shape[0])
        for _ in range(ROUNDS):
            nearest = (interests @ self.profiles.T).argmax(axis=1)
            members = sparse.csr_array((np.ones(len(visit)), (nearest, visit)), (len(largest), len(visit)))
            self.profiles = normalize(self.profiles + (members @ interests).toarray())
        attention = normalize((members @ values).toarray() + 1, norm="l1")
        self.relevance = (self._content @ self.profiles.T).T * attention

    def affinity(self, paths: Paths) -> Floats:
        """[paths, stereotypes] v(s), summing to 1. The path stands in for MediaScout's questionnaire."""
        return np.asarray(normalize(self.path_matrix(paths) @ self._content @ self.profiles.T, norm="l1"))

    def predict(self, paths: Paths) -> Floats:
        """[paths, pages] equation 10."""
        return np.asarray(self.affinity(paths) @ self.relevance)
