"""Which environment a training run or an export plays, given a model's name, a file or an environment's id."""

from typing import Any, NamedTuple, TypedDict

from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.entrants import as_agent
from coldstart_gym.agents.registry import default_agent
from coldstart_gym.data.models import ModelLike, load_model
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.recommend_setting import POPULATIONS
from coldstart_gym.envs.registration import FAMILIES, FEED_IDS, RECOMMEND_IDS
from coldstart_gym.envs.setting import Setting
from coldstart_gym.models.feed import FeedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.tasks import IdentifyGroup, Recommend

TASKS = ("identify", "recommend")


class EnvironmentKeywords(TypedDict, total=False):
    """The keywords of `choose_environment`."""

    task: str | None
    users: str | None
    ratings: Any
    new_users: bool
    budget: int | None
    screen: int | None
    patience: float | None
    items: Any
    groups: int | None
    data_set: str | None


class Environment(NamedTuple):
    """The arguments of `gym.make`."""

    id: str
    keywords: dict[str, Any]

    @property
    def recommends(self) -> bool:
        """Whether it pays for the list that follows the questions."""
        return self.id in RECOMMEND_IDS

    @property
    def is_feed(self) -> bool:
        """Whether it pays for each item that is shown and tapped."""
        return self.id in FEED_IDS

    @property
    def has_splits(self) -> bool:
        """Whether its users are split for training, validation and testing."""
        return self.recommends or self.is_feed

    def with_keywords(self, **keywords: Any) -> "Environment":
        """The same with more keywords. One that is None keeps the environment's default."""
        given = {name: value for name, value in keywords.items() if value is not None}
        return Environment(self.id, self.keywords | given)

    def setting(self) -> Setting:
        """What it plays."""
        return setting_for(self.id, **self.keywords)


def choose_environment(
    model: ModelLike,
    *,
    task: str | None = None,
    users: str | None = None,
    ratings: Any = None,
    new_users: bool = False,
    budget: int | None = None,
    screen: int | None = None,
    patience: float | None = None,
    items: Any = None,
    groups: int | None = None,
    data_set: str | None = None,
) -> Environment:
    """The environment that plays `model` under these options.

    Args:
        model: a `UserModel`, a model's name or file, or an environment's id.
        task: `identify` names the user's group, and `recommend` is paid the NDCG@10. The default is `identify` where
            the model has groups and none of `ratings`, `screen` and `patience` is given.
        users: `simulated`, or `real`, which is the default where `ratings` are given.
        ratings: the real users of a model that has none of its own, as anything that `read_ratings` takes.
        new_users, budget, screen, patience: as in `gym.make`.
        items, groups, data_set: as in `gym.make`, for `ColdStart-Feed-v0` alone.
    """
    feed_keywords = {"items": items, "groups": groups, "data_set": data_set}
    if is_feed_id(model):
        if task is not None or new_users:
            raise InputError("a feed pays for hits, and splits its users itself: leave out the task and new users")
        if data_set is not None and FEED_IDS[str(model)] is not None:
            raise InputError(f"{model} has its own data set: give another to ColdStart-Feed-v0")
        return Environment(str(model), {}).with_keywords(
            users=users, ratings=ratings, budget=budget, screen=screen, patience=patience, **feed_keywords
        )
    if isinstance(model, FeedModel):
        raise InputError("a feed's model does not bring its users: give the id, such as ColdStart-Feed-v0, instead")
    if given := [name for name, value in feed_keywords.items() if value is not None]:
        raise InputError(f"{given[0]} is an option of ColdStart-Feed-v0 alone: leave it out")

    if task is not None:
        one_of("task", task, TASKS)
    if users is None:
        users = "simulated" if ratings is None else "real"
    if one_of("users", users, POPULATIONS) == "simulated" and ratings is not None:
        raise InputError("ratings hold real users, and simulated ones were asked for: leave out one of the two")

    environment = _named_environment(model)
    if new_users:
        environment = environment.with_keywords(new_users=True)
    has_options = screen not in (None, 1) or patience is not None
    if task is None:
        identifies = not environment.recommends and environment.keywords["model"].has_part(GroupModel)
        task = "identify" if identifies and ratings is None and not has_options else "recommend"

    if task == "recommend":
        if not environment.recommends:
            environment = Environment("ColdStart-Recommend-v0", environment.keywords)
        return environment.with_keywords(users=users, ratings=ratings, budget=budget, screen=screen, patience=patience)
    if environment.recommends or not environment.keywords["model"].has_part(GroupModel):
        raise InputError("this model has no groups to identify: use the task recommend")
    if has_options:
        raise InputError("screen and patience are options of the task recommend, not of identify")
    if users == "real" and ratings is None:
        raise InputError("real users need ratings: a model holds nobody's")
    return environment.with_keywords(replay=ratings, budget=budget)


def is_feed_id(model: ModelLike) -> bool:
    """Whether `model` is the id of a feed environment."""
    return isinstance(model, str) and model in FEED_IDS


def default_planner(setting: Setting) -> str:
    """The name of the quick planner that suits the setting."""
    if isinstance(setting.task, IdentifyGroup):
        return "greedy"
    return default_agent(setting.model)


def agent_for(agent: Any, setting: Setting, seed: int) -> Agent:
    """Anything that `evaluate` takes for an agent, ready for the setting and aimed at the items that it judges."""
    ready = as_agent(agent, setting.model, setting.budget, seed, setting.observation, setting.screen)
    return ready.aimed_at(setting.task.items) if isinstance(setting.task, Recommend) else ready


def _named_environment(model: ModelLike) -> Environment:
    """The id that has this data set as its own, or else `ColdStart-v0` with the loaded model."""
    for env_id, data_set in RECOMMEND_IDS.items():
        if data_set is not None and model in (env_id, data_set):
            return Environment(env_id, {})
    if isinstance(model, str) and model in {*FAMILIES, *RECOMMEND_IDS}:
        if FAMILIES.get(model) is None:
            raise InputError(f"{model} has no model of its own: name your model's file instead")
        model = setting_for(model).model
    return Environment("ColdStart-v0", {"model": load_model(model)})
