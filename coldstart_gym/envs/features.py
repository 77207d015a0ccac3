"""Each question as a vector, for policies that score actions instead of having an output for each."""

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.interfaces import UserModel


def question_features(model: UserModel) -> Floats32:
    """[Q, F] a row for each action.

    A model with `embeddings` [I, E] gives those of each question's items. For any other, a row holds how far the
    best answer moves the belief's summary at the first turn, and then how far the least favourable answer does.
    """
    questions = model.questions
    embeddings = getattr(model, "embeddings", None)
    if embeddings is not None:
        return np.array(embeddings[questions.items].reshape(len(questions), -1), np.float32)

    count = len(questions)
    shifts = []
    for favourable in (True, False):
        beliefs = model.beliefs(count)
        beliefs.reset(np.arange(count))
        before = np.array(beliefs.summary())
        beliefs.update(np.arange(count), questions.screen_answers(np.full(count, favourable)))
        shifts.append(beliefs.summary() - before)
    return np.hstack(shifts).astype(np.float32)
