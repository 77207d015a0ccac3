"""From the keywords of `gym.make` to what an environment plays: a model, its users and a task."""

from typing import Any, NamedTuple, TypedDict

from coldstart_gym._util.errors import InputError, check_instance, one_of
from coldstart_gym.data.models import ModelLike, load_model
from coldstart_gym.episodes import checked_budget
from coldstart_gym.interfaces import Task, UserModel, Users
from coldstart_gym.tasks import default_task
from coldstart_gym.tasks.purpose import with_purpose

DEFAULT_GROUPS = 8


class Setting(NamedTuple):
    """All that decides an environment's episodes.

    Attributes:
        observation: the layout, one of `OBSERVATIONS`.
        dense: whether each step pays its gain in the task's progress, instead of the last step paying the score.
        screen, patience: as in `Episodes`.
        in_passes: whether every user is met once before any is met again, instead of each being drawn afresh.
    """

    model: UserModel
    users: Users
    task: Task
    budget: int
    observation: str
    dense: bool
    screen: int = 1
    patience: float | None = None
    in_passes: bool = False


class Keywords(TypedDict, total=False):
    """The signature of `make_setting`, for the environments that pass their keywords on to it."""

    family: str | None
    groups: int | None
    model: ModelLike | None
    users: Users | None
    task: Task | None
    budget: int
    observation: str
    reward: str | None
    answers: str | None
    unseen: bool | None
    replay: Any
    missing: str
    new_users: bool


def make_setting(
    *,
    family: str | None = None,
    groups: int | None = None,
    model: ModelLike | None = None,
    users: Users | None = None,
    task: Task | None = None,
    budget: int = 5,
    observation: str = "full",
    reward: str | None = None,
    answers: str | None = None,
    unseen: bool | None = None,
    replay: Any = None,
    missing: str = "unseen",
    new_users: bool = False,
) -> Setting:
    """Every keyword here is a keyword of `gym.make`.

    Args:
        family, groups: name the model `FAMILY-GROUPS`. A registered id sets the family; there are 8 groups by default.
        model: a `UserModel`, a model's name or a file, instead.
        users: who answers. By default, the model's simulated users.
        task: what is rewarded. By default, naming the group if the users have one, and otherwise recommending.
        budget: questions in an episode.
        observation: one of `OBSERVATIONS`.
        reward: one of the task's two `rewards`. The first, which pays the score at the end, is the default.
        answers, unseen: another kind of answer than the model's own.
        replay, missing, new_users: ratings whose users answer, as in `replay_users`.
    """
    if (model is None) == (family is None) or (model is not None and groups is not None):
        raise InputError("ColdStart-v0 needs model=, a name or a file; the other ids take groups= instead")
    if model is None:
        model = f"{family}-{DEFAULT_GROUPS if groups is None else groups}"
    loaded = load_model(model, answers=answers, unseen=unseen)
    budget = checked_budget(loaded, budget)
    if replay is not None:
        from coldstart_gym.fitting.held_out import replay_users

        if users is not None:
            raise InputError("give users= or replay=, not both")
        users = replay_users(loaded, replay, missing=missing, new_users=new_users)
    elif users is None:
        users = loaded.simulated_users()
    check_instance("users", users, Users)
    if task is None:
        task = default_task(loaded, users)
    check_instance("task", task, Task)
    final, dense = task.rewards
    reward = one_of("reward", final if reward is None else reward, task.rewards)
    return Setting(with_purpose(loaded, task, budget), users, task, budget, observation, dense=reward == dense)
