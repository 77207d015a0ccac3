"""What the classic questionnaires share: each learns from example users, and so can serve any model."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from coldstart_gym._util.arrays import Ints, Masks
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import Agent
from coldstart_gym.catalogue import ItemId
from coldstart_gym.fitting.training_set import MOST_CANDIDATES, TrainingSet
from coldstart_gym.interfaces import UserModel, Users
from coldstart_gym.tasks.purpose import purpose_of
from coldstart_gym.users import ReplayedUsers

SIMULATED_USERS = 4000
SIMULATED_AT_ONCE = 500
MOST_SIMULATED_TARGETS = 500  # the most popular, which fill most of any top ten
LEAST_USERS = 4  # so that some can learn and one can validate


class Baseline(Agent):
    """An agent that learns its questions from example users, and reads no beliefs.

    Args:
        ratings: the example users: anything that `read_ratings` takes, a sparse matrix over the model's items, `Users`
            or a `TrainingSet`. By default, the model's simulated users.
        among: the ids that may be recommended afterwards. By default all, or with an environment's model those that
            it judges.

    Attributes:
        length: how many questions it prepares: its budget, or more if the model's environment asks more.
        targets: the positions of the items that may be recommended.
        question_of: [I] the number of the question about each askable item.
        by_popularity: the numbers of all questions, the most rated item first.
    """

    kinds = ("ratings", "stars", "likes", "chosen")

    def __init__(
        self, model: UserModel, budget: int, seed: int = 0, ratings: Any = None, among: Iterable[ItemId] | None = None
    ) -> None:
        super().__init__(model, budget, seed)
        purpose = purpose_of(model)
        self.length = max(self.budget, (purpose.budget or 0) * purpose.screen)
        self.learns_from_simulated = ratings is None
        if isinstance(ratings, TrainingSet):
            self.targets = ratings.targets
            training = ratings
        else:
            self.targets = _targets(model, among)
            training = _training_set(model, ratings, self.targets, seed)
        self.question_of = np.full(model.items, -1)
        self.question_of[model.askable] = np.arange(len(model.askable))
        self.by_popularity = self.question_of[training.by_popularity]
        self.learn(training)

    @abstractmethod
    def learn(self, training: TrainingSet) -> None:
        """Prepare for `act`."""


@kernel
def first_open(masks: Masks, order: Ints) -> Ints:
    """[B] the first question in `order` that each user's mask [B, Q] leaves open."""
    questions = np.zeros(len(masks), np.int64)
    for user in range(len(masks)):
        for question in order:
            if masks[user, question]:
                questions[user] = question
                break
    return questions


def _targets(model: UserModel, among: Iterable[ItemId] | None) -> Ints:
    targets = purpose_of(model).items if among is None else np.unique(model.catalogue.among(among))
    if not targets.size:
        raise InputError("among is empty: list the items that may be recommended, or leave it out")
    return targets


def _training_set(model: UserModel, source: Any, targets: Ints, seed: int) -> TrainingSet:
    if source is None:
        if not model.can_simulate:
            raise InputError(f"{model.name} cannot simulate users to learn from: make this agent with ratings=")
        source = model.simulated_users()
    if isinstance(source, ReplayedUsers):
        ratings = source.matrix
    elif isinstance(source, Users):
        targets = most_popular(model, targets, MOST_SIMULATED_TARGETS)
        items = np.union1d(targets, most_popular(model, model.askable, MOST_CANDIDATES))
        ratings = sampled_ratings(model, source, items, seed)
    else:
        ratings = _real_ratings(model, source)
    if ratings.shape[0] < LEAST_USERS or not ratings.nnz:
        raise InputError(f"a questionnaire needs the ratings of {LEAST_USERS} users or more to learn from")
    return TrainingSet(model.catalogue, model.questions, ratings.astype(np.float32, copy=False), targets)


def _real_ratings(model: UserModel, source: Any) -> csr_array:
    if issparse(source):
        return ReplayedUsers(model, cast(csr_array, source)).matrix

    from coldstart_gym.data.ratings import read_ratings

    scale = None if model.questions.implicit else model.scale
    return read_ratings(source, chosen=model.questions.implicit, scale=scale).align_items(model.item_ids).matrix


def most_popular(model: UserModel, items: Ints, count: int) -> Ints:
    """Those of `items` that the model recommends before any answer."""
    return np.sort(model.favourites(items)[:count])


def sampled_ratings(model: UserModel, users: Users, items: Ints, seed: int, count: int = SIMULATED_USERS) -> csr_array:
    """[users, I] the ratings of `items` by a sample of `users`."""
    # Keys of a generator's own, so that an evaluation with the same seed does not meet these very users.
    keys = np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)
    blocks = []
    for start in range(0, len(keys), SIMULATED_AT_ONCE):
        ratings = users.ratings(users.sample(keys[start : start + SIMULATED_AT_ONCE]), items)
        rows, columns = np.nonzero(~np.isnan(ratings))
        values = ratings[rows, columns].astype(np.float32)
        blocks.append(csr_array((values, (rows, items[columns])), (len(ratings), model.items)))
    return csr_array(vstack(blocks, format="csr"))
