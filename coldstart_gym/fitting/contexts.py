"""A prior over the groups for each context, such as a country (Rajapakse and Leith, section 5.1)."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.fitting.groups.tallies import group_sizes

# The candidates for how many users everybody's shares count as.
STRENGTHS = 2.0 ** np.arange(1, 15)


def context_priors(contexts: Ints, labels: Ints, groups: int) -> Floats:
    """[C, G] each context's shares of the groups, shrunk to everybody's, from `contexts` and `labels` [users].

    The strength of the shrinkage is the one that best predicts each user's label from the other users', so a context
    that says nothing keeps the overall prior. A user with a context or a label of -1 is left out.
    """
    prior = group_sizes(labels, groups) / max((labels >= 0).sum(), 1)
    known = (contexts >= 0) & (labels >= 0)
    counts = np.zeros((contexts.max(initial=-1) + 1, groups))
    np.add.at(counts, (contexts[known], labels[known]), 1)
    sizes = counts.sum(1, keepdims=True)

    def left_out_likelihood(strength: float) -> float:
        probabilities = (np.maximum(counts - 1, 0) + strength * prior) / (sizes - 1 + strength)
        return float((counts * np.log(probabilities)).sum())

    # A tie goes to the strongest shrinkage.
    strength = max(STRENGTHS[::-1], key=left_out_likelihood)
    return np.asarray((counts + strength * prior) / (sizes + strength))
