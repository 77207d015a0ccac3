"""Screens with topics, for the replay loop that knows only items.

Each topic becomes one more item, after the real ones. A replayed user has "rated" it if they would tap it, by the rule
in `users/taps.py`. The beliefs hand those taps on to the taste model as answers about topics.
"""

import numpy as np
from scipy.sparse import csr_array, hstack

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.agents.recommend.topic_screens import Tiles, forward_selection, target_weights
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.fitting.topics.pipeline import likes_in
from coldstart_gym.fitting.training_set import with_values
from coldstart_gym.interfaces import Arrival, Beliefs, Scores, State, UserModel
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.questions import SKIPPED, changed_questions
from coldstart_gym.users.taps import topic_shares, topic_taps

FIXED_TOPIC_TARGETS = 256  # the best-liked scoring items, which a fixed screen of topics is chosen for


class TopicTiles(UserModel):
    """A taste model with I items, Q questions and T topics. Topic t is item I + t here, and question Q + t."""

    reads_untapped_tiles = True

    def __init__(self, tastes: TasteModel) -> None:
        self.tastes = tastes
        self.listed = [tastes.topics.numbered(number) for number in range(len(tastes.topics))]
        count = tastes.items + len(self.listed)
        askable = np.concatenate([tastes.askable, np.arange(tastes.items, count)])
        super().__init__(Catalogue(np.arange(count)), changed_questions(tastes.questions, {"askable": askable}))

    def beliefs(self, size: int) -> "TileBeliefs":
        return TileBeliefs(self, size)

    @property
    def fingerprint(self) -> str:
        """It is never saved, so it need only differ from every other model of this run."""
        return f"{id(self):x}"

    def with_taps(self, test: csr_array, train: csr_array, is_open: Flags) -> csr_array:
        """[users, I + T] the `test` users' ratings, and the best rating for each topic that they would tap.

        Only the items that are open [I] count, so that no tap gives a scoring item away.
        """
        tastes = self.tastes
        members = tastes.topics.members[np.argsort(tastes.topics.numbers)]
        shares = topic_shares(likes_in(train, tastes.questions, tastes.items), members, is_open)
        taps = csr_array(topic_taps(likes_in(test, tastes.questions, tastes.items), members, shares, is_open))
        return csr_array(hstack([test, with_values(taps, np.full(taps.nnz, tastes.scale[1]))], format="csr"))

    def fixed_topics(self, scoring: Ints, count: int, targets: int = FIXED_TOPIC_TARGETS) -> Ints:
        """The positions of up to `count` topics for everybody: those that tell most about the `scoring` items."""
        reader = self.tastes.beliefs(1).topic_reader
        assert reader is not None
        likes = reader.parameters.like_probabilities
        aimed = scoring[np.argsort(-likes[scoring], kind="stable")[:targets]]
        weights = target_weights(likes[aimed], likes[aimed], reader.settings.target_likes)
        with_targets = np.ascontiguousarray(reader.parameters.with_items(aimed).T * weights)
        tiles = Tiles(with_targets, reader.parameters.covariances.copy(), reader.noise, np.full((0, 1), -1))
        return self.tastes.items + forward_selection(tiles, min(count, len(self.listed)))


class TileBeliefs(Beliefs):
    """The taste model's beliefs, behind the numbering of `TopicTiles`. They take favourites and screens."""

    def __init__(self, model: TopicTiles, size: int) -> None:
        super().__init__(model.questions, size)
        self.model = model
        self.tastes = model.tastes.beliefs(size)

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        self.tastes.reset(rows, prior)

    def update(self, questions: Ints, answers: Floats) -> None:
        self.update_screen(questions[:, None], answers[:, None])

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        self.tastes.update_items(items, answers, arrival)

    def update_screen(self, questions: Ints, answers: Floats) -> None:
        numbers = questions - len(self.tastes.questions)
        is_topic = numbers >= 0
        self.tastes.update_screen(np.where(is_topic, 0, questions), np.where(is_topic, SKIPPED, answers))
        for row in np.flatnonzero(is_topic.any(1)).tolist():
            topics = [self.model.listed[number] for number in numbers[row, is_topic[row]].tolist()]
            self.tastes.update_topics(row, topics, answers[row, is_topic[row]], Arrival.SCREEN)

    def scores(self, items: Ints) -> Scores:
        return self.tastes.scores(items)

    def summary(self) -> Scores:
        return self.tastes.summary()


class MixedScreens(Agent):
    """Shows a batch of users the screens of items and topics that `taste` shows each of them on the page."""

    block = Taste.block

    def __init__(self, model: TopicTiles, taste: Taste) -> None:
        super().__init__(model, taste.budget)
        self.taste = taste

    def act(self, state: State) -> Ints:
        return self.screen(state, 1)[:, 0]

    def screen(self, state: State, size: int) -> Ints:
        assert isinstance(state.beliefs, TileBeliefs)
        beliefs = state.beliefs.tastes
        beliefs.posterior  # noqa: B018  # worked out for the whole batch at once
        evidence = beliefs.evidence
        first_topic = len(beliefs.questions)
        chosen: dict[bytes, Ints] = {}  # many users have given the same answers, and share the work
        screens = np.empty((beliefs.size, size), np.int64)
        for row, count in enumerate(evidence.counts):
            told = evidence.items[row, :count], evidence.opinions[row, :count], state.questions[row], state.answers[row]
            key = b"".join(part.tobytes() for part in told)
            if key not in chosen:
                alone = state._replace(beliefs=beliefs.select(np.array([row])), mask=state.mask[[row], :first_topic])
                chosen[key] = self.taste.screen_with_topics(alone, size, np.flatnonzero(state.mask[row, first_topic:]))
            screens[row] = chosen[key]
        return screens
