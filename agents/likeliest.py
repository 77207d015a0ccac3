"""`likeliest`: ask about whatever now leads the user's list."""

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.base import Agent, State


class Likeliest(Agent):
    """Asks about the open item with the best score. It reads nothing else, so it suits any model."""

    reads_answers = True

    def act(self, state: State) -> Ints:
        items, columns = np.unique(self.model.questions.items, return_inverse=True)
        scores = state.beliefs.scores(items)[:, columns.reshape(self.model.questions.items.shape)].sum(axis=2)
        return np.asarray(np.where(state.mask, np.nan_to_num(scores), -np.inf).argmax(axis=1))
