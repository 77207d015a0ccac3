"""From the keywords of `ColdStart-Books-v0`, `-Shop-v0` and `-Recommend-v0` to what they play."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError, check_instance, one_of, whole_number
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.models import ModelLike, load_model
from coldstart_gym.envs.observations import OBSERVATIONS
from coldstart_gym.envs.setting import Setting
from coldstart_gym.envs.text import TEXT
from coldstart_gym.episodes import checked_budget
from coldstart_gym.fitting.benchmark import SPLITS, fit_to_half, in_split, is_fitted, with_items_held_back
from coldstart_gym.interfaces import UserModel, Users
from coldstart_gym.models.stored import StoredModel
from coldstart_gym.tasks.purpose import with_purpose
from coldstart_gym.tasks.recommend import Metric, Recommend
from coldstart_gym.users import NamedUsers, NumberedUsers

if TYPE_CHECKING:
    from coldstart_gym.data.ratings import Ratings

POPULATIONS = ("simulated", "real")


class RecommendKeywords(TypedDict, total=False):
    """The signature of `make_recommend_setting`, for the environments that pass their keywords on to it."""

    data_set: str | None
    ratings: Any
    model: ModelLike | None
    items: Any
    held_back: Iterable[Any] | None
    new_users: bool
    users: str | Users
    split: str
    budget: int
    screen: int
    patience: float | None
    observation: str
    reward: str | Metric


def make_recommend_setting(
    *,
    data_set: str | None = None,
    ratings: Any = None,
    model: ModelLike | None = None,
    items: Any = None,
    held_back: Iterable[Any] | None = None,
    new_users: bool = False,
    users: str | Users = "simulated",
    split: str = "train",
    budget: int = 10,
    screen: int = 1,
    patience: float | None = None,
    observation: str = "history",
    reward: str | Metric = "final",
) -> Setting:
    """Every keyword here is a keyword of `gym.make`.

    Args:
        data_set: `books` or `shop`, which stands for both `model` and `ratings`. A registered id sets it.
        ratings: the real users, as anything that `read_ratings` takes. Without a `model`, half of them fit one.
        model: a `UserModel`, a model's name or a file. The users whom it was fitted on are never met.
        items: titles and features for the model that is fitted here, as in `fit`.
        held_back: the ids of the items that are judged and never asked. `with_items_held_back` has the default.
        new_users: vouches that `model` was fitted on none of the users in `ratings`, as in `replay_users`.
        users: `simulated`, `real`, or `Users` of your own.
        split: `train`, `validation` or `test`. No two share a user, real or simulated.
        budget: turns in an episode.
        screen: items shown in a turn. On a screen of several, the user taps what they like.
        patience: the mean number of unanswered turns at which a user leaves. By default all stay.
        observation: one of `OBSERVATIONS`, or `text`. For that, the titles of `books` and `shop` are downloaded.
        reward: `final` pays the NDCG@10 at the end, and `dense` each turn's gain in it. A function of the scores and
            the true ratings of the held-back items, as in `Recommend`, is paid at the end instead.
    """
    _check_sources(data_set, ratings, model, items, users)
    one_of("split", split, SPLITS)
    one_of("observation", observation, (*OBSERVATIONS, TEXT))
    if not callable(reward):
        one_of("reward", reward, Recommend.rewards)

    if data_set is not None:
        model = _with_titles(data_set) if observation == TEXT else data_set
    elif model is None:
        model, ratings = _fit_and_keep_the_rest(ratings, items)
        new_users = True
    given = load_model(model)
    judged = None if held_back is None else _positions(given, held_back)
    loaded = with_items_held_back(given, judged)
    if whole_number("budget", budget, 1) * whole_number("screen", screen, 1) > len(loaded.questions):
        raise InputError(
            f"a budget of {budget} with screen={screen} needs more than the {len(loaded.questions)} questions that are "
            f"left once items of {loaded.name} are held back to be judged: pass a smaller budget= or screen=, or "
            "fewer items as held_back="
        )
    budget = checked_budget(loaded, budget, screen)

    if isinstance(users, Users):
        # The part of a model that recommends has its own fingerprint, though it may ask just the same questions.
        is_for_given = users.made_for == given.fingerprint and np.array_equal(given.askable, loaded.askable)
        users.check_made_for(given if is_for_given else loaded)
        population = users
    elif users == "simulated":
        simulated = loaded.simulated_users()
        population = NumberedUsers(simulated, list(SPLITS).index(split), Recommend(loaded, simulated, judged).can_judge)
    else:
        population = _real_users(loaded, _source(data_set, ratings), split, judged, new_users)
    task = Recommend(loaded, population, judged, metric=reward if callable(reward) else None)
    in_passes = population.count is not None
    loaded = with_purpose(loaded, task, budget, screen, patience)
    return Setting(loaded, population, task, budget, observation, reward == "dense", screen, patience, in_passes)


def _check_sources(data_set: str | None, ratings: Any, model: ModelLike | None, items: Any, users: str | Users) -> None:
    if isinstance(users, str):
        one_of("users", users, POPULATIONS)
    else:
        check_instance("users", users, Users)
    if data_set is not None:
        if not (ratings is None and model is None and items is None):
            raise InputError("this id has its own model and ratings: give yours to ColdStart-Recommend-v0")
    elif ratings is None and model is None:
        raise InputError("ColdStart-Recommend-v0 needs ratings=, model= or both")
    elif ratings is None and users == "real":
        raise InputError('users="real" needs ratings= beside model=: a model holds nobody\'s ratings')
    elif items is not None and model is not None:
        raise InputError("items= describes the items of a model that is fitted here: leave it out, or use add_items")


def _with_titles(data_set: str) -> UserModel:
    """The embedded model, which ships without titles. They change neither its fingerprint nor any episode."""
    from coldstart_gym.data.datasets.public_ratings import load_titles

    model = load_model(data_set)
    assert isinstance(model, StoredModel)
    titles = load_titles(data_set)
    ids = model.item_ids
    return model.replace(catalogue=Catalogue(ids, [titles.get(str(item)) for item in ids], model.catalogue.attributes))


def _fit_and_keep_the_rest(source: Any, items: Any) -> tuple[UserModel, "Ratings"]:
    from coldstart_gym.data.ratings import read_ratings

    ratings = read_ratings(source)
    return fit_to_half(ratings, items), ratings.select_users(~is_fitted(ratings))


def _positions(model: UserModel, ids: Iterable[Any]) -> Ints:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InputError(f"held_back must be a list of item ids, not {ids!r}")
    return np.unique(np.array([model.catalogue.position(item) for item in ids], np.int64))


def _source(data_set: str | None, ratings: Any) -> Any:
    from coldstart_gym.data.datasets.public_ratings import load_data_set

    return ratings if data_set is None else load_data_set(data_set)


def _real_users(model: UserModel, source: Any, split: str, judged: Ints | None, new_users: bool) -> NamedUsers:
    """Those of the split whom the model was not fitted on, and who like at least one held-back item."""
    from coldstart_gym.fitting.held_out import new_ratings

    ratings = new_ratings(model, source, new_users=new_users)
    everybody = NamedUsers(model, ratings.matrix, ratings.user_ids)
    can_judge = Recommend(model, everybody, judged).can_judge(np.arange(ratings.users))
    rows = np.flatnonzero(in_split(ratings, split) & can_judge)
    if not len(rows):
        raise InputError(
            f"none of the {ratings.users:,} users whom {model.name} was not fitted on is in the {split} split and "
            "likes a held-back item: bring more users, or hold back other items"
        )
    # In the order of the ids, so that the order of the file's rows changes no episode.
    rows = np.array(sorted(rows, key=lambda row: str(ratings.user_ids[row])))
    return NamedUsers(model, ratings.matrix[rows], ratings.user_ids[rows], f"real, {split} split")
