"""`golbandi`: Golbandi, Koren and Lempel's (2011) tree, which splits users into like, dislike and unknown."""

from collections import deque

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import State
from coldstart_gym.agents.recommend.baseline import Baseline, first_open
from coldstart_gym.agents.recommend.covariances import covariance_products
from coldstart_gym.fitting.training_set import TrainingSet, with_values
from coldstart_gym.questions import Questions

SHRINKAGES = (10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0)  # users' worth of the parent's prediction in a child's
TRIAL_SHRINKAGE = 30.0  # of the tree that the validation users walk down
LEAST_TO_SPLIT = 20  # users
LEAST_GAIN = 1e-6  # anything less is rounding

LIKE = 0
DISLIKE = 1
UNKNOWN = 2
SIDES = 3
LEAF = -1


class Golbandi(Baseline):
    """Asks down the tree. Past a leaf it asks about the most rated items.

    Attributes:
        score_shrinkage, rating_shrinkage: those that validation users favour for the tree's predictions.
    """

    reads_answers = True

    def learn(self, training: TrainingSet) -> None:
        score_errors, rating_errors = _validation_errors(training, self.length)
        self.score_shrinkage = SHRINKAGES[score_errors.argmin()]
        self.rating_shrinkage = SHRINKAGES[rating_errors.argmin()]
        self.tree = QuestionTree(training, self.length, self.score_shrinkage)
        self._questions = np.where(self.tree.items == LEAF, LEAF, self.question_of[self.tree.items])

    def act(self, state: State) -> Ints:
        sides = sides_of(self.model.questions, state.answers)
        asked = np.ascontiguousarray(state.questions)
        nodes = np.zeros(len(state.mask), np.int64)
        users = np.arange(len(nodes))
        while True:
            nodes = descend(self._questions, self.tree.children, nodes, asked, sides)
            questions = self._questions[nodes]
            is_closed = (questions != LEAF) & (state.mask[users, questions] == 0)
            if not is_closed.any():
                return np.where(questions == LEAF, first_open(state.mask, self.by_popularity), questions)
            nodes[is_closed] = self.tree.children[nodes[is_closed], UNKNOWN]  # as for an excluded item


class QuestionTree:
    """Each split most lowers the squared error of the utilities. Nodes are numbered level by level.

    Attributes:
        items: [N] the position of the item that each node asks about, or `LEAF`.
        children: [N, SIDES] by answer.
        parents: [N] of each node. The root is its own.
    """

    def __init__(self, training: TrainingSet, depth: int, shrinkage: float) -> None:
        items = []
        children = []
        parents = [0]
        sides = _sides_matrix(training, training.candidate_answers)
        waiting = deque([(np.arange(training.users), list[int]())])
        while waiting:
            users, asked = waiting.popleft()
            split = None
            if len(asked) < depth and len(users) >= LEAST_TO_SPLIT:
                split = _best_split(training, users, sides[users], asked, shrinkage)
            if split is None:
                items.append(LEAF)
                children.append([LEAF] * SIDES)
                continue
            question, side_of_user = split
            children.append([len(parents) + side for side in range(SIDES)])
            parents += [len(items)] * SIDES
            items.append(training.candidates[question])
            waiting.extend((users[side_of_user == side], [*asked, question]) for side in range(SIDES))
        self.items = np.array(items, np.int64)
        self.children = np.array(children, np.int64)
        self.parents = np.array(parents, np.int64)

    def members(self, training: TrainingSet) -> csr_array:
        """[N, U] which users pass through each node."""
        sides = _sides_matrix(training, training.answers)
        users = np.arange(training.users)
        nodes = np.zeros_like(users)
        visits = [(nodes, users)]
        while (goes_on := self.items[nodes] != LEAF).any():
            users = users[goes_on]
            nodes = nodes[goes_on]
            nodes = self.children[nodes, UNKNOWN - sides[users, self.items[nodes]].astype(np.int64)]
            visits.append((nodes, users))
        nodes, users = np.concatenate(visits, axis=1)
        return csr_array((np.ones(len(users), np.float32), (nodes, users)), (len(self.items), training.users))

    def levels(self) -> list[slice]:
        """The nodes at each depth below the root."""
        levels = []
        start = 1
        while start < len(self.items):
            end = int(np.searchsorted(self.parents, start))
            levels.append(slice(start, end))
            start = end
        return levels


class NodeTotals:
    """What the users of each of a tree's N nodes make of the M targets. Predictions are shrunk to the parent's.

    Attributes:
        sizes: [N, 1] the number of users.
        utilities, raters, ratings: [N, M] summed over those users.
    """

    def __init__(self, tree: QuestionTree, training: TrainingSet, members: csr_array) -> None:
        self.tree = tree
        self.sizes = np.diff(members.indptr).astype(np.float32)[:, None]
        offsets = training.utility_offsets[training.targets]
        self.utilities = (members @ training.target_utilities).toarray() + self.sizes * offsets
        ratings = training.ratings[:, training.targets]
        self.raters = (members @ with_values(ratings, np.ones(ratings.nnz))).toarray()
        self.ratings = (members @ ratings).toarray()
        self._mean_ratings = training.mean_ratings[training.targets]

    def predicted_scores(self, shrinkage: float) -> Floats32:
        """[N, M]"""
        scores = np.empty_like(self.utilities)
        scores[0] = self.utilities[0] / self.sizes[0]
        for nodes in self.tree.levels():
            inherited = scores[self.tree.parents[nodes]]
            scores[nodes] = (self.utilities[nodes] + shrinkage * inherited) / (self.sizes[nodes] + shrinkage)
        return np.asarray(scores)

    def predicted_ratings(self, shrinkage: float) -> Floats32:
        """[N, M]"""
        ratings = np.empty_like(self.ratings)
        ratings[0] = self._mean_ratings
        for nodes in self.tree.levels():
            inherited = ratings[self.tree.parents[nodes]]
            raters = self.raters[nodes]
            # How generous a node's users are shows in all items at once, and so needs far fewer of them.
            excess = (self.ratings[nodes] - raters * inherited).sum(1, keepdims=True)
            inherited += excess / (raters.sum(1, keepdims=True) + shrinkage)
            ratings[nodes] = (self.ratings[nodes] + shrinkage * inherited) / (raters + shrinkage)
        return np.asarray(ratings)


def sides_of(questions: Questions, answers: Floats) -> Ints:
    """The branch that each of `answers` takes."""
    return np.where(questions.is_liking(answers), LIKE, np.where(questions.is_answered(answers), DISLIKE, UNKNOWN))


@kernel
def descend(subjects: Ints, children: Ints, nodes: Ints, asked: Ints, sides: Ints) -> Ints:
    """[B] the nodes below `nodes` [B] that users reach by their answers, in whatever order they were given.

    Args:
        subjects: [N] what each node asks, numbered as in `asked`.
        asked, sides: [B, T] what each user was asked, and the branch of the answer.
    """
    reached = nodes.copy()
    for user in range(len(reached)):
        turn = 0
        while turn < asked.shape[1] and subjects[reached[user]] != LEAF:
            if asked[user, turn] == subjects[reached[user]]:
                reached[user] = children[reached[user], sides[user, turn]]
                turn = 0
            else:
                turn += 1
    return reached


def _sides_matrix(training: TrainingSet, answers: csr_array) -> csr_array:
    """Holds `UNKNOWN` minus each answer's side, so that the unknown items are the empty cells."""
    return with_values(answers, UNKNOWN - sides_of(training.questions, answers.data))


def _best_split(
    training: TrainingSet, users: Ints, sides: csr_array, asked: list[int], shrinkage: float
) -> tuple[int, Ints] | None:
    """The best candidate for a node's users, and [users] the side that each goes to. None if nothing gains."""
    answers = sides.tocsc()
    side_of_entry = UNKNOWN - answers.data
    features = np.column_stack([side_of_entry == LIKE, side_of_entry == DISLIKE])
    products, sizes = covariance_products(answers, features, training.target_utilities[users], training.own_targets)
    gains = products[:, LIKE, LIKE] / (sizes[:, LIKE] + shrinkage)
    gains += products[:, DISLIKE, DISLIKE] / (sizes[:, DISLIKE] + shrinkage)
    # The centred utilities of the users who do not know the item sum to minus those of the rest.
    gains += products.sum((1, 2)) / (len(users) - sizes.sum(1) + shrinkage)
    gains[asked] = 0
    best = int(gains.argmax())
    if gains[best] <= LEAST_GAIN:
        return None
    entries = slice(answers.indptr[best], answers.indptr[best + 1])
    side_of_user = np.full(len(users), UNKNOWN)
    side_of_user[answers.indices[entries]] = side_of_entry[entries]
    return best, side_of_user


def _validation_errors(training: TrainingSet, depth: int) -> tuple[Floats, Floats]:
    """The squared errors of scores and of ratings under each of `SHRINKAGES`, less a constant."""
    learners, validators = training.validation_split
    tree = QuestionTree(learners, depth, TRIAL_SHRINKAGE)
    learnt = NodeTotals(tree, learners, tree.members(learners))
    leaves = tree.items == LEAF
    true = NodeTotals(tree, validators, tree.members(validators)[leaves])
    score_errors = []
    rating_errors = []
    for shrinkage in SHRINKAGES:
        scores = learnt.predicted_scores(shrinkage)[leaves]
        score_errors.append((scores * (true.sizes * scores - 2 * true.utilities)).sum(dtype=np.float64))
        ratings = learnt.predicted_ratings(shrinkage)[leaves]
        rating_errors.append((ratings * (true.raters * ratings - 2 * true.ratings)).sum(dtype=np.float64))
    return np.array(score_errors), np.array(rating_errors)
