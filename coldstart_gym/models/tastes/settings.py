"""`TasteSettings`: the hand-set numbers that decide the taste model's scores and the `taste` agent's questions."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from coldstart_gym._util.arrays import checked_numbers
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.models.tastes.history_weights import MAX_WEIGHT, TYPICAL_WEIGHTS

MAX_RANK = 128


def _setting(default: Any, low: float, high: float, meaning: str) -> Any:
    return field(default=default, metadata={"range": (low, high), "meaning": meaning})


class KernelSettings(NamedTuple):
    """Those of `TasteSettings` that kernels read. Passing them all would slow every call."""

    link_threshold: float
    misfit_noise: float
    noise_doubling: float
    max_observations: int
    neutral_weight: float
    context_length: float
    max_label_boost: float
    fan_odds: float
    fan_loyalty: float
    fan_share: float
    min_fan_favourites: int
    sibling_correlation: float
    sibling_share: float
    disliked_sibling_share: float
    disliked_sibling_floor: float
    finalists: int
    sibling_swap_share: float


@dataclass(frozen=True, kw_only=True)
class TasteSettings:
    """The settings of a taste model. `fit` takes them, and the model stores them under its fingerprint.

    docs/reference/tastes.md has the equations that use them. A prior that is given as a number of raters, ratings or
    likes counts as much as that many real ones.
    """

    # Factors and links
    rank: int = _setting(32, 1, MAX_RANK, "the most factors, or broad tastes, that the model has")
    core_items: int = _setting(2500, 3, 20_000, "how many of the best-known items define the factors")
    opinion_weight: float = _setting(0.5, 0, 10, "the weight of opinions, against knowing, in choosing the factors")
    user_weight_ratings: float = _setting(10.0, 0, 1e6, "a user with n ratings has the weight 1 / sqrt(n + this)")
    item_prior_raters: float = _setting(
        5.0, 0.01, 1e3, "the prior on an item's mean, variance and like rate, in raters"
    )
    popularity_prior_raters: float = _setting(
        2.0, 0.01, 1e3, "added to an item's number of raters before dividing by it"
    )
    min_like_slope: float = _setting(0.1, 0.01, 10, "the least that an opinion of 1 adds to the probability of liking")
    links_per_item: int = _setting(48, 1, 512, "the most links that a rated item keeps")
    link_threshold: float = _setting(1.5, 0, 100, "the standard errors by which a link must differ from zero")
    max_ratings: int = _setting(20_000_000, 1, 10**10, "past this many ratings, a sample of the users is fitted")
    max_rating_pairs: int = _setting(
        10**10, 1, 10**15, "past this many pairs of ratings by one user, a sample is fitted too"
    )
    min_askable: int = _setting(1000, 1, 10**6, "how many of the best-known items are always askable")
    max_askable: int = _setting(5000, 1, 10**6, "the most items that become askable")
    askable_raters: int = _setting(5, 1, 10**6, "the raters that an item needs to be askable beyond `min_askable`")

    # Asked answers
    sampling_noise: float = _setting(10.0, 0.1, 1e4, "an answer's noise variance is this over the number of users")
    misfit_noise: float = _setting(0.05, 0, 100, "an answer's further noise, as a share of its unique variance")
    noise_doubling: float = _setting(40.0, 1, 1e6, "the number of observations at which their noise has doubled")
    min_unique_share: float = _setting(0.05, 0.001, 1, "the share of a variance that the factors never explain")
    max_observations: int = _setting(2048, 2, 4096, "from this many observations on, ratings are read as a history")
    max_opinion: float = _setting(3.0, 0.1, 100, "opinions are clipped to this; 1 is two standard deviations")
    neutral_width: float = _setting(0.125, 0, 1, "the share of the scale, just below liking, that counts as neutral")

    # Volunteered histories
    neutral_weight: float = _setting(0.5, 0, 1, "the weight of a neutral rating, against 1 for a like")
    context_length: float = _setting(3.0, 0.01, 1e3, "a context counts as much as a history of this many items")
    prior_history_weights: tuple[tuple[float, ...], ...] = _setting(
        TYPICAL_WEIGHTS, -MAX_WEIGHT, MAX_WEIGHT, "the weight of each signal by history length, before fitting"
    )
    history_prior_likes: float = _setting(
        100.0, 0.01, 1e9, "how firmly the history weights keep to that table, in likes"
    )
    validation_share: float = _setting(0.2, 0.05, 0.5, "the share of the users in a fold that fits the history weights")
    validation_folds: int = _setting(3, 0, 20, "the most folds that are used to fit the history weights")
    validation_users: int = _setting(1500, 1, 10**6, "no fold is added once this many users have been held out")
    validation_histories: int = _setting(600, 1, 10_000, "the histories of each length that are drawn from a fold")
    validation_items: int = _setting(200, 1, 1000, "how many of the best-scored items are fitted for each history")

    # Scores
    novelty_power: float = _setting(0.1, 0, 1, "scores are divided by relative popularity to this power")
    min_relative_popularity: float = _setting(0.03, 1e-6, 1, "in scores, a rarer item counts as having this popularity")
    min_probability_share: float = _setting(0.1, 0.001, 1, "a user's probability is at least this share of the average")
    max_probability: float = _setting(0.95, 0.5, 0.999, "a probability is at most this, unless the average is higher")
    rating_shrinkage: float = _setting(0.15, 0.01, 10, "how far an expected rating leans on the user's mean opinion")
    user_prior_ratings: float = _setting(
        4.0, 0.01, 1e3, "the prior that holds a user's mean opinion to zero, in ratings"
    )

    # Fans of a label
    max_label_boost: float = _setting(6.0, 1, 100, "the most that a fan's label multiplies a score by; 1 turns it off")
    fan_odds: float = _setting(
        0.1, 1e-6, 100, "the prior odds of being a label's fan are this times its share of likes"
    )
    fan_loyalty: float = _setting(0.85, 0.5, 0.999, "the share of a fan's favourites that have the label")
    fan_share: float = _setting(0.5, 0.01, 0.9, "a fan's label is boosted towards this share of their likes")
    min_fan_favourites: int = _setting(2, 1, 100, "how many favourites with a label a user needs to be its fan")

    # Siblings, such as the films of a series
    siblings: int = _setting(8, 1, 64, "the most siblings that the ratings give an item")
    sibling_correlation: float = _setting(0.25, 0.01, 1, "the least correlation between knowing two siblings")
    sibling_share: float = _setting(0.7, 0, 1, "a sibling needs this share of the closest sibling's correlation")
    sibling_prior_raters: float = _setting(5.0, 0.01, 1e3, "the prior that holds that correlation to zero, in raters")
    title_siblings: int = _setting(6, 0, 64, "the most siblings that similar titles add")
    title_cosine: float = _setting(0.45, 0.1, 1, "the least cosine between two titles' words that makes them siblings")
    disliked_sibling_share: float = _setting(0.85, 0, 1, "the share of its score that a disliked item's sibling keeps")
    disliked_sibling_floor: float = _setting(0.6, 0, 1, "such a sibling keeps at least this share of its usual score")

    # Item features and new items
    feature_rank: int = _setting(14, 1, 128, "how many directions of the items' features are kept")
    feature_raters: float = _setting(2.0, 0.01, 1e3, "an item's features count as much as this many raters")
    feature_ridge: float = _setting(1.0, 0.01, 1e4, "the penalty of the regressions on the features")
    new_item_discount: float = _setting(0.5, 0.01, 1, "the share of its predicted popularity that a new item gets")
    new_item_neighbours: int = _setting(40, 1, 512, "how many similar rated items a new item inherits links from")
    new_item_links: int = _setting(64, 1, 512, "the most links that a new item inherits")

    # Topics
    label_topics: int = _setting(250, 0, 1000, "the most labels that become topics to ask about")
    broad_topics: int = _setting(8, 2, 32, "how many of the broadest topics are learned")
    topic_levels: int = _setting(4, 0, 4, "the most levels of learned topics; each has three times as many as the last")
    topic_rank: int = _setting(64, 1, MAX_RANK, "the factors behind the learned topics, and behind the items' lifts")
    topic_recall: float = _setting(0.7, 0.1, 1, "the share of their likes that a user has in mind when tapping topics")
    topic_prior_likers: float = _setting(5.0, 0.01, 1e3, "the prior that holds an item's lifts to those of its topics")
    topic_ridge: float = _setting(30.0, 0.01, 1e4, "the penalty of the regression of the lifts on an item's topics")
    topic_noise: float = _setting(0.005, 1e-4, 100, "the noise variance of a tap on a topic")
    topic_sampling_noise: float = _setting(40.0, 0, 1e4, "a tap's further noise is this over the number of users")
    topic_misfit_noise: float = _setting(0.1, 0, 100, "a tap's further noise, as a share of its variance")
    min_topic_level: float = _setting(0.5, -100, 2, "after taps, the least share of the average user's likes to expect")
    tapped_topic_boost: float = _setting(1.2, 1, 100, "what a tap on a topic multiplies its items' scores by")
    named_topic_items: int = _setting(5, 1, 1000, "how many items of a favourite topic are boosted to the top score")
    min_named_topic_boost: float = _setting(2.0, 1, 100, "the least that a favourite topic multiplies a score by")
    max_named_topic_boost: float = _setting(200.0, 1, 1e4, "the most that a favourite topic multiplies a score by")
    rejected_topic_share: float = _setting(0.01, 0, 1, "the share of its score that an item of a rejected topic keeps")
    topic_opening_targets: int = _setting(512, 1, 5000, "how many items a first screen with topics aims at")
    topic_targets: int = _setting(128, 1, 5000, "how many items a later screen with topics aims at")
    topic_shortlist: int = _setting(64, 1, 1000, "how many topics, and how many items, are candidates for a screen")

    # Simulated users
    max_clusters: int = _setting(128, 1, 1024, "the most clusters of real users that tastes are drawn from")
    users_per_cluster: int = _setting(30, 10, 10**6, "the least mean size of a cluster")
    simulated_tastes: int = _setting(4096, 1, 65_536, "how many different tastes are drawn")
    max_shared_draws: float = _setting(0.9, 0, 1, "how often at most an item reuses the random draw of a linked one")
    simulated_shrinkage: float = _setting(0.1, 0.01, 10, "damps a taste's effect on the rating of a rarely known item")
    simulated_noise_share: float = _setting(0.8, 0, 1, "the share of an item's variance in ratings that is random")

    # The `taste` agent
    shortlist: int = _setting(192, 1, 5000, "how many questions are candidates at each turn")
    finalists: int = _setting(32, 1, 5000, "on sparse data, how many candidates are also judged by their opinions")
    targets: int = _setting(192, 1, 5000, "questions aim at no more than this many of the user's best items")
    target_likes: float = _setting(
        10.0, 0.1, 1e4, "a single question aims at only enough items to hold this many likes"
    )
    target_pool: int = _setting(5000, 1, 10**6, "how many of the best-known items can be targets")
    dense_from: float = _setting(0.5, 0, 1, "data is dense if the mean popularity of those items is at least this")
    min_question_value: float = _setting(0.004, 0, 1, "`has_learnt_enough` once no question has this value")
    preference_power: float = _setting(8.0, 0.1, 100, "in distillation, questions are weighted by value to this power")
    sibling_swap_share: float = _setting(0.6, 0, 1, "a better-known sibling replaces a tile at this share of its value")
    genre_bonus: float = _setting(0.5, 0, 100, "what each unknown or disliked item adds to an untried genre's weight")
    free_misses: int = _setting(5, 0, 1000, "how many such misses come before that bonus starts")
    misses_per_hit: int = _setting(4, 0, 1000, "how many misses one liked item makes up for")
    min_genre_share: float = _setting(0.008, 0, 1, "the share of the items that a label needs to count as a genre")

    def __post_init__(self) -> None:
        for setting in fields(self):
            checked = _checked(setting.name, getattr(self, setting.name), setting.default, *setting.metadata["range"])
            object.__setattr__(self, setting.name, checked)

    @classmethod
    def of(cls, settings: "Self | Mapping[str, Any] | None") -> Self:
        """`settings`, or the defaults with the changes that a mapping gives."""
        if isinstance(settings, cls):
            return settings
        if not isinstance(settings, Mapping | None):
            raise InputError(f"settings must be a TasteSettings or a dict such as {{'rank': 16}}, not {settings!r:.60}")
        names = [setting.name for setting in fields(cls)]
        for name in settings or {}:
            if name not in names:
                closest = ", ".join(get_close_matches(str(name), names, cutoff=0))
                raise InputError(f"there is no setting {name!r}: the closest are {closest}")
        return cls(**settings or {})

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        """The settings that a model stored. Any that it lacks have the values that they had before they were stored."""
        try:
            return cls.of(_format_2_values() | json.loads(text))
        except (TypeError, ValueError) as error:
            raise InputError(f"the stored settings are unusable: {error}") from error

    def to_json(self) -> bytes:
        """Every setting, so that later defaults change nothing."""
        return json.dumps(asdict(self)).encode()

    @property
    def for_kernels(self) -> KernelSettings:
        """The settings that compiled code reads."""
        return KernelSettings(*(getattr(self, name) for name in KernelSettings._fields))


@cache
def _format_2_values() -> dict[str, Any]:
    """Models of formats 1 and 2 store no settings. Their values are frozen in a file, apart from today's defaults."""
    return dict(json.loads(files(__package__).joinpath("format_2_settings.json").read_bytes()))


def _checked(name: str, value: Any, default: Any, low: Any, high: Any) -> Any:
    """`value` with the type of the `default`, so that equal settings are stored alike."""
    if isinstance(default, tuple):
        return tuple(map(tuple, checked_numbers(name, value, np.shape(default), low, high).tolist()))
    if isinstance(default, int):
        return whole_number(name, value, low, high)
    if not (isinstance(value, Real) and low <= value <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


DEFAULT_SETTINGS = TasteSettings()
