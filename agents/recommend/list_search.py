"""The search behind `tuned-list`: for the fixed list after which a model's own recommendations are best."""

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import UserModel
from coldstart_gym.metrics import ndcg_of_hits, ranking
from coldstart_gym.tasks.purpose import Purpose
from coldstart_gym.users import ReplayedUsers

PASSES = 2  # over the places of a list
FINALISTS = 3  # for each place, which are tried on all users


class ListSearch:
    """Tries lists of the model's questions on example users, under the rules of a `purpose`.

    Args:
        ratings: [U, I] those of the example users.
    """

    def __init__(self, model: UserModel, ratings: csr_array, purpose: Purpose) -> None:
        self.model = model
        self.purpose = purpose
        users = ReplayedUsers(model, ratings)
        cohort = np.arange(users.count)
        self.keys = fold_each(seed_key(0), cohort)
        self.liked = users.ratings(cohort, purpose.items) >= model.questions.liked_from
        self.liked_counts = self.liked.sum(1)
        self.everybody = np.flatnonzero(self.liked_counts)  # the others have no NDCG
        questions = range(len(model.questions))
        self.answers = np.column_stack([users.answer(cohort, np.full(users.count, q)) for q in questions])
        if purpose.screen == 1:
            self.responds = model.questions.is_answered(self.answers)
        else:
            self.responds = model.questions.is_liking(self.answers)
            self.answers = model.tile_answers(self.responds)

    def improved(self, questions: Ints) -> Ints:
        """`questions`, with one after another exchanged for as long as that raises the mean NDCG."""
        if not len(self.everybody):
            return questions
        best = self.scores(questions, self.everybody).sum()
        for _ in range(PASSES):
            before = best
            for place in range(len(questions)):
                for finalist in self._finalists(questions, place):
                    trial = _with_question(questions, place, finalist)
                    total = self.scores(trial, self.everybody).sum()
                    if total > best:
                        best, questions = total, trial
            if best == before:
                break
        return questions

    def scores(self, questions: Ints, rows: Ints) -> Floats:
        """[B] the NDCG of the example users `rows` after these questions."""
        episodes = self._play(questions, rows)
        # Most users know few of the items, so many give the same answers, and one ranking serves them all.
        answers = episodes.answers.view(f"V{episodes.answers[0].nbytes}")[:, 0]
        _, distinct, repeats = np.unique(answers, return_index=True, return_inverse=True)
        lists = ranking(episodes.beliefs.select(distinct).scores(self.purpose.items))[repeats]
        return ndcg_of_hits(self.liked[rows[:, None], lists], self.liked_counts[rows])

    def _finalists(self, questions: Ints, place: int) -> list[int]:
        """The questions that look best for a place, judged only on the users who would answer them.

        Those users are few, and account for most of a question's worth.
        """
        rows = self.everybody
        if self.purpose.patience is not None:
            rows = rows[self._play(questions, rows).asked > place]
        if not len(rows):
            return []
        wasted = questions.copy()
        wasted[place] = questions[place - 1]  # a repeat, which reveals nothing
        without = self.scores(wasted, rows)

        # The order matters only to users who may leave.
        settled = questions if self.purpose.patience is None else questions[: place + 1]
        gains = {}
        for question in np.setdiff1d(np.arange(len(self.model.questions)), settled).tolist():
            responds = self.responds[rows, question]
            if responds.any():
                trial = _with_question(questions, place, question)
                gains[question] = (self.scores(trial, rows[responds]) - without[responds]).sum()
        return sorted(gains, key=gains.__getitem__, reverse=True)[:FINALISTS]

    def _play(self, questions: Ints, rows: Ints) -> Episodes:
        screen = self.purpose.screen
        turns = questions if screen == 1 else questions.reshape(-1, screen)
        episodes = Episodes.begin(
            self.model, len(turns), len(rows), screen=screen, patience=self.purpose.patience, keys=self.keys[rows]
        )
        answers = self.answers[rows]
        for turn in turns:
            if episodes.record(np.full((len(rows), *turn.shape), turn), answers.take(turn, axis=1)) == len(rows):
                break
        return episodes


def _with_question(questions: Ints, place: int, question: int) -> Ints:
    """A copy with `question` at `place`. If it stood elsewhere in the list, the two change places."""
    changed = np.where(questions == question, questions[place], questions)
    changed[place] = question
    return changed
