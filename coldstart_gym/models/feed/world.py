"""`MadeUpFeed`: an invented world in which a myopic agent provably fails.

Each user belongs to one of G equally common groups. A group has niche items that its members nearly always like, and
that others hardly ever do. Bestsellers are liked now and then by anybody, and so reveal nothing. From five groups on,
a bestseller is a better bet than any niche item, so an agent that wants hits now never learns the user's group.

The topics halve the groups again and again, so about log2(G) well-chosen ones find a user's group.
"""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Keys, frozen
from coldstart_gym._util.errors import whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import Key, fold, mix, uniform
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.interfaces import FINGERPRINT_DIGITS, Cohort, Users
from coldstart_gym.models.feed.gaussian import Gaussian
from coldstart_gym.models.feed.model import FeedModel, Rules
from coldstart_gym.models.feed.taps import IGNORED, NOT_SHOWN, TAPPED, Taps

MAX_GROUPS = 256
BESTSELLERS = 48
NICHE_ITEMS = 16  # of each group
MEMBERS = 2**54  # of each group, so that every user has a number of 64 bits

# The probability of a tap.
BESTSELLER = 0.2
OWN_NICHE = 0.9
OTHER_NICHE = 0.02
OWN_TOPIC = 0.95
OTHER_TOPIC = 0.05


class MadeUpFeed(FeedModel):
    """The world with so many `groups`. Its beliefs are exact.

    Attributes:
        tap_rates: [G, Q] the probability that a member of each group taps each tile.
    """

    description = "the made-up world of ColdStart-Feed-v0"

    def __init__(self, groups: int, rules: Rules) -> None:
        self.groups = whole_number("groups", groups, 2, MAX_GROUPS)
        topics = sorted(_first_halves(range(groups)), key=len, reverse=True)
        titles = [f"bestseller {number}" for number in range(BESTSELLERS)]
        titles += [f"item {number} for group {group}" for group in range(groups) for number in range(NICHE_ITEMS)]
        names = [f"groups {topic[0]} to {topic[-1]}" if len(topic) > 1 else f"group {topic[0]}" for topic in topics]
        items = Catalogue(range(len(titles)), titles)
        super().__init__(names, items, rules, name=f"feed-{groups}", origin="a made-up world, with no real data")

        in_topic = np.array([[group in topic for topic in topics] for group in range(groups)])
        in_niche = np.eye(groups, dtype=np.bool_).repeat(NICHE_ITEMS, axis=1)
        rates = (
            np.where(in_topic, OWN_TOPIC, OTHER_TOPIC),
            np.full((groups, BESTSELLERS), BESTSELLER),
            np.where(in_niche, OWN_NICHE, OTHER_NICHE),
        )
        self.tap_rates: Floats = frozen(np.hstack(rates))
        self._log_likelihoods = np.empty((2, *self.tap_rates.T.shape))  # [answer, Q, G]
        self._log_likelihoods[IGNORED] = np.log1p(-self.tap_rates.T)
        self._log_likelihoods[TAPPED] = np.log(self.tap_rates.T)

    def posteriors(self, taps: Taps) -> Floats:
        """[B, G] the probability of each group, given each user's `taps`."""
        return _posteriors(self._log_likelihoods, taps)

    def probabilities(self, taps: Taps) -> Floats32:
        return np.asarray(self.posteriors(taps) @ self.tap_rates).astype(np.float32)

    def topic_covariances(self, taps: Taps) -> Floats32:
        return self._covariances(self.posteriors(taps[None])[0], self.topic_count)

    @cached_property
    def gaussian(self) -> Gaussian:
        covariance = self._covariances(np.full(self.groups, 1 / self.groups), len(self.questions))
        return Gaussian(frozen(self.tap_rates.mean(axis=0).astype(np.float32)), frozen(covariance))

    def simulated_users(self) -> "MadeUpUsers":
        return MadeUpUsers(self)

    def draw_user(self, taps: Taps, seed: Key, other_than: Any = None) -> tuple[Users, Cohort]:
        """A new member of a group that is drawn from the exact posterior."""
        rng = np.random.default_rng(seed)
        group = rng.choice(self.groups, p=self.posteriors(taps[None])[0])
        member = rng.integers(MEMBERS)
        return self.simulated_users(), np.array([member * self.groups + group], np.uint64)

    def practice(self) -> tuple[FeedModel, Users]:
        return self, self.simulated_users()

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.tap_rates.astype("<f8").tobytes()).hexdigest()[:FINGERPRINT_DIGITS]

    def _covariances(self, posterior: Floats, count: int) -> Floats32:
        """[count, Q] of the first `count` tiles. Within a group, taps are independent."""
        means = posterior @ self.tap_rates
        centred = self.tap_rates - means
        covariances = (centred[:, :count].T * posterior) @ centred
        covariances[np.diag_indices(count)] = (means * (1 - means))[:count]
        return np.asarray(covariances).astype(np.float32)


class MadeUpUsers(Users):
    """A cohort is a random number for each user. Its remainder by G is their group, and it keys their taps."""

    description = "made up"

    def __init__(self, model: MadeUpFeed) -> None:
        self.tap_rates = model.tap_rates
        self.made_for = model.fingerprint

    def sample(self, keys: Keys) -> Cohort:
        return _scrambled(keys)

    def answer(self, cohort: Cohort, questions: Ints) -> Floats:
        return self.answer_screen(cohort, questions[:, None])[:, 0]

    def answer_screen(self, cohort: Cohort, questions: Ints) -> Floats:
        answers = np.empty(questions.shape)
        _draw_taps(answers, self.tap_rates, cohort, questions)
        return answers

    def ratings(self, cohort: Cohort, items: Ints) -> Floats:
        tiles = np.arange(self.tap_rates.shape[1])[items]
        return self.answer_screen(cohort, np.tile(tiles, (len(cohort), 1)))


def _first_halves(groups: range) -> Iterator[range]:
    """The first half of `groups`, and then those of both halves, down to single groups: G - 1 ranges in all."""
    if len(groups) > 1:
        middle = len(groups) // 2
        yield groups[:middle]
        yield from _first_halves(groups[:middle])
        yield from _first_halves(groups[middle:])


@kernel
def _posteriors(log_likelihoods: Floats, taps: Taps) -> Floats:
    posteriors = np.zeros((len(taps), log_likelihoods.shape[2]))
    for row in range(len(taps)):
        posterior = posteriors[row]
        for tile in range(taps.shape[1]):
            if taps[row, tile] != NOT_SHOWN:
                for group in range(len(posterior)):
                    posterior[group] += log_likelihoods[taps[row, tile], tile, group]
        posterior[:] = np.exp(posterior - posterior.max())
        posterior /= posterior.sum()
    return posteriors


@kernel
def _scrambled(keys: Keys) -> Keys:
    """Keys that share a remainder, as those of one split do, then still fall in every group."""
    users = np.empty(len(keys), np.uint64)
    for row in range(len(keys)):
        users[row] = mix(keys[row])
    return users


@kernel(lean=True)
def _draw_taps(answers: Floats, tap_rates: Floats, users: Keys, tiles: Ints) -> None:
    for row in range(len(users)):
        group = users[row] % np.uint64(len(tap_rates))
        for place in range(tiles.shape[1]):
            tile = tiles[row, place]
            answers[row, place] = uniform(fold(users[row], tile)) < tap_rates[group, tile]
