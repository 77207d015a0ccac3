"""The Triadic Aspect Model (Lam et al., 2008): latent types of visitor behind age, gender and job."""

from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents.browse.base import MissingInputError, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.rivals import TINY, PaperRival, value_matrix

TYPES = 12
MAX_ROUNDS = 200
TOLERANCE = 1e-6  # of the log-likelihood, relative
_SMALLEST = 1e-300  # keeps a sum that has underflowed from being 0


@dataclass(frozen=True, eq=False)
class Aspects:
    """P(z) [types], and P(a | z), P(g | z) and P(j | z), [values, types] each."""

    prior: Floats
    tables: tuple[Floats, ...]

    @classmethod
    def fit(cls, profiles: Ints, types: int = TYPES, seed: int = 0) -> "Aspects":
        """Run EM on `profiles` [visitors, 3] until the likelihood stops rising."""
        triples, counts = np.unique(profiles, axis=0, return_counts=True)
        rng = np.random.default_rng(seed)
        tables = tuple(rng.dirichlet(np.ones(size + 1), types).T for size in triples.max(axis=0))
        model = cls(np.full(types, 1 / types), tables)
        likelihood = -np.inf
        for _ in range(MAX_ROUNDS):
            model = model.improved(triples, counts)
            previous = likelihood
            likelihood = model.log_likelihood(triples, counts)
            if likelihood - previous <= TOLERANCE * abs(likelihood):
                break
        return model

    def joint(self, triples: Ints) -> Floats:
        """[triples, types] the terms of equation 2. A value that training never saw is no evidence."""
        joint = np.tile(self.prior, (len(triples), 1))
        for table, codes in zip(self.tables, triples.T, strict=True):
            seen = codes < len(table)
            joint[seen] *= table[codes[seen]] + TINY
        return joint

    def log_likelihood(self, triples: Ints, counts: Ints) -> float:
        """Equation 3."""
        return float(counts @ np.log(self.joint(triples).sum(axis=1)))

    def posterior(self, triples: Ints) -> Floats:
        """[triples, types] equation 4, the E step."""
        joint = self.joint(triples)
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    def improved(self, triples: Ints, counts: Ints) -> "Aspects":
        """One round of EM; equations 5 to 7 are its M step."""
        members = counts[:, None] * self.posterior(triples)
        tables = tuple(np.zeros_like(table) for table in self.tables)
        for table, codes in zip(tables, triples.T, strict=True):
            np.add.at(table, codes, members / (members.sum(axis=0) + _SMALLEST))
        return Aspects(members.sum(axis=0) / counts.sum(), tables)


class Triadic(PaperRival):
    """Ranks pages by expected value over the visitor's types, counting a page not opened as 0."""

    def __init__(self, knowledge: Knowledge) -> None:
        profiles = [visits.profile for visits in knowledge.history if visits.profile is not None]
        if len(profiles) < max(len(knowledge.history), 1):
            raise MissingInputError("needs the visitors' age, gender and job (--demographics)")
        super().__init__(knowledge)
        self.aspects = Aspects.fit(np.vstack(profiles))
        member = self.aspects.posterior(np.vstack(profiles))  # [visits, types]
        values = value_matrix(knowledge)
        self._expected = (values.T @ member / (member.sum(axis=0) + TINY)).T  # [types, pages]
        opened = values.astype(bool).T @ member + 1
        self._log_probability = np.log(opened / opened.sum(axis=0))  # [pages, types]

    def predict(self, paths: Paths) -> Floats:
        """[paths, pages] equation 9 for an empty path; equation 8 once the pages opened have revised P(z | u)."""
        evidence = self.path_matrix(paths) @ self._log_probability
        prior = self.aspects.prior if paths.profile is None else self.aspects.posterior(paths.profile)
        member = prior * np.exp(evidence - evidence.max(axis=1, keepdims=True)) + _SMALLEST
        return np.asarray(member / member.sum(axis=1, keepdims=True) @ self._expected)
