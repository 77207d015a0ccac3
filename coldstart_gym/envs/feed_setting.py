"""From the keywords of `ColdStart-Feed-v0`, `-Toys-v0`, `-Sports-v0` and `-Papers-v0` to what they play."""

import logging
from functools import lru_cache
from typing import Any, TypedDict

from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.envs.observations import OBSERVATIONS
from coldstart_gym.envs.setting import Setting
from coldstart_gym.envs.text import TEXT
from coldstart_gym.episodes import checked_budget
from coldstart_gym.fitting.feed import SPLITS, Feed, make_feed
from coldstart_gym.interfaces import Users
from coldstart_gym.models.feed import FeedModel, LearnedFeed, MadeUpFeed, Rules
from coldstart_gym.tasks.hits import Hits
from coldstart_gym.users import NumberedUsers
from coldstart_gym.users.feed import FeedUsers

DEFAULT_GROUPS = 32
FEED_DATA_SETS = ("toys", "sports", "papers", "shop")
logger = logging.getLogger(__name__)


class FeedKeywords(TypedDict, total=False):
    """The signature of `make_feed_setting`, for the environments that pass their keywords on to it."""

    data_set: str | None
    ratings: Any
    items: Any
    groups: int | None
    users: str | None
    split: str
    budget: int
    screen: int
    patience: float | None
    observation: str


def make_feed_setting(
    *,
    data_set: str | None = None,
    ratings: Any = None,
    items: Any = None,
    groups: int | None = None,
    users: str | None = None,
    split: str = "train",
    budget: int = 6,
    screen: int = 8,
    patience: float | None = None,
    observation: str = "history",
) -> Setting:
    """Every keyword here is a keyword of `gym.make`. Without `data_set` or `ratings`, the world is made up.

    Args:
        data_set: one of `FEED_DATA_SETS`. A registered id sets it.
        ratings: your own users, as anything that `read_ratings` takes.
        items: their items' titles and labels, as anything that `read_items` takes. The labels become the topics.
        groups: the made-up world's dial. The more groups, the more questions it takes to find a user's. 32 by default.
        users: `simulated` for the made-up world and `real` for data, which is also the default.
        split: `train`, `validation` or `test`. No two share a user.
        budget: turns in an episode.
        screen: tiles in a turn.
        patience: the mean number of turns without a tap at which a user leaves. By default all stay.
        observation: one of `OBSERVATIONS`, or `text`.
    """
    _check_sources(data_set, ratings, items, groups, users)
    one_of("split", split, SPLITS)
    one_of("observation", observation, (*OBSERVATIONS, TEXT))
    rules = Rules(budget, screen, patience)

    model: FeedModel
    population: Users
    if data_set is not None:
        model, population = _replayed(*_public_feed(data_set), data_set, split, rules)
    elif ratings is not None:
        model, population = _replayed(_own_feed(ratings, items), "your ratings", "feed", split, rules)
    else:
        model = MadeUpFeed(DEFAULT_GROUPS if groups is None else groups, rules)
        population = NumberedUsers(model.simulated_users(), list(SPLITS).index(split))
    budget = checked_budget(model, budget, screen)
    in_passes = population.count is not None
    return Setting(model, population, Hits(model), budget, observation, True, screen, patience, in_passes)


def _check_sources(data_set: str | None, ratings: Any, items: Any, groups: int | None, users: str | None) -> None:
    if data_set is not None:
        one_of("data_set", data_set, FEED_DATA_SETS)
        if ratings is not None or items is not None:
            raise InputError("this id has its own ratings and items: give yours to ColdStart-Feed-v0")
    elif ratings is None and items is not None:
        raise InputError("items= describes the items of ratings=: give both, or neither for the made-up world")

    is_made_up = data_set is None and ratings is None
    if groups is not None and not is_made_up:
        raise InputError("groups= is the dial of the made-up world: leave it out where there are real users")
    if users is not None and (one_of("users", users, ("simulated", "real")) == "simulated") != is_made_up:
        raise InputError(
            'users="real" needs ratings=, since the made-up world has none'
            if is_made_up
            else 'a feed of ratings simulates nobody: leave users out, and learn on split="train"'
        )


def _replayed(feed: Feed, origin: str, name: str, split: str, rules: Rules) -> tuple[FeedModel, Users]:
    training = feed.splits["train"]
    model = LearnedFeed(feed.topics, feed.items, training.taps, training.ids, rules, name=name, origin=origin)
    ids, taps = feed.splits[split]
    if not len(ids):
        raise InputError(f"none of the users is in the {split} split: bring more users")
    return model, FeedUsers(model, taps, ids, f"real, {split} split")


@lru_cache(maxsize=len(FEED_DATA_SETS))
def _public_feed(name: str) -> tuple[Feed, str]:
    """The feed, and the credit for its data."""
    from coldstart_gym.data.datasets.public_ratings import DATA_SETS, load_data_set
    from coldstart_gym.data.datasets.sparse_sets import SPARSE_SETS, load_sparse_set

    if name in SPARSE_SETS:
        return make_feed(*load_sparse_set(name)), SPARSE_SETS[name].credit
    ratings = load_data_set(name)
    # The shop's postage, bank charges and the like have codes without a number, and are not for recommending.
    goods = ratings.select_items([str(item)[0].isdigit() for item in ratings.item_ids])
    return _own_feed(goods, None), DATA_SETS[name].credit


def _own_feed(source: Any, items: Any) -> Feed:
    """The files are read and matched to each other as in `fit`."""
    from coldstart_gym.data.items.catalogues import read_catalogue
    from coldstart_gym.data.ratings.options import ReadingOptions
    from coldstart_gym.fitting.item_file import read_ratings_and_items
    from coldstart_gym.fitting.side_inputs import SideInputs

    ratings, table = read_ratings_and_items(source, items, ReadingOptions())
    side = SideInputs(None if table is None else read_catalogue(table), None, None, None, [])
    rated_items, _ = side.catalogues_of(ratings, report=logger.info)
    return make_feed(ratings, rated_items)
