"""`coldstart train`."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli.interrupts import INTERRUPTED
from coldstart_gym.experiments.cli.options import Answers, Json, Scheduler, Seed, Unseen, Workers, with_flags

if TYPE_CHECKING:
    from coldstart_gym.data.models import ModelLike
    from coldstart_gym.experiments.training.outcome import Outcome

app = Typer(help="Train a policy that chooses questions, or export episodes to train on.", rich_markup_mode=None)

PLANNERS = "greedy to identify, taste to recommend, farsighted in a feed"

Model = Annotated[str, Argument(help="A model's name or file, or an environment's id such as ColdStart-Books-v0.")]
Out = Annotated[
    Path, Option(metavar="FILE", help="The policy file to write. The same command resumes an interrupted run.")
]
Task = Annotated[
    str | None,
    Option(
        help="What is rewarded: identify (name the user's group) or recommend (NDCG@10).",
        show_default="identify, if the model has groups and the other options allow it",
    ),
]
Users = Annotated[
    str | None, Option(help="Who answers: simulated or real users.", show_default="real with --ratings, else simulated")
]
RatingsFile = Annotated[
    Path | None, Option(metavar="FILE", help="Real users' ratings. Those whom the model was fitted on are left out.")
]
NewUsers = Annotated[
    bool, Option("--new-users", help="Vouch that the model was fitted on nobody in --ratings, whatever their ids.")
]
Budget = Annotated[
    int | None,
    Option(help="The most turns in an interview.", show_default="5 to identify, 10 to recommend, 6 in a feed"),
]
Screen = Annotated[
    int | None, Option(help="How many items are shown at once in each turn.", show_default="1, or 8 in a feed")
]
Patience = Annotated[
    float | None,
    Option(help="Users leave after this many turns that they could not answer, on average.", show_default="all stay"),
]
ItemsFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="For ColdStart-Feed-v0: the items of --ratings. Their labels are the topics."),
]
Groups = Annotated[
    int | None, Option(help="For ColdStart-Feed-v0: the groups of the made-up world.", show_default="32")
]
DataSet = Annotated[str | None, Option(help="For ColdStart-Feed-v0: a public data set to play, such as shop.")]
Discount = Annotated[
    float, Option(help="How much a reward counts if it comes a turn later: from 0 (only this turn counts) to 1.")
]
Steps = Annotated[
    int | None, Option(help="Train for this many turns. Such a run can be repeated exactly.", show_default=False)
]
Minutes = Annotated[float | None, Option(help="Train for this many minutes instead.", show_default="2")]
Width = Annotated[
    int | None, Option(help="The width of the network's first hidden layer.", show_default="32 to 256, by the model")
]
Force = Annotated[bool, Option("--force", help="Replace the policy of a run with other settings.")]
Device = Annotated[str, Option(help="The device that torch trains on, such as cpu or cuda.")]


@dataclass(frozen=True)
class EnvironmentFlags:
    """What is played, as in `choose_environment`."""

    task: Task = None
    users: Users = None
    ratings: RatingsFile = None
    new_users: NewUsers = False
    budget: Budget = None
    screen: Screen = None
    patience: Patience = None
    items: ItemsFile = None
    groups: Groups = None
    data_set: DataSet = None


@dataclass(frozen=True)
class RunFlags:
    """How long and where a network trains, as in `Run`."""

    steps: Steps = None
    minutes: Minutes = None
    discount: Discount = 1.0
    width: Width = None
    device: Device = "cpu"
    workers: Workers = None
    scheduler: Scheduler = None
    force: Force = False


@app.command()
@with_flags("run", RunFlags)
@with_flags("environment", EnvironmentFlags)
def distill(
    out: Out,
    model: Model = "netflix-8",
    teacher: Annotated[
        str | None, Option(help="The agent to imitate, with any options, as in uct:turns=5000.", show_default=PLANNERS)
    ] = None,
    finetune: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The share of the run, at its end, that learns from the reward. With 0 it only imitates.",
            show_default="0.5, or 0 to recommend to simulated users",
        ),
    ] = None,
    answers: Answers = None,
    unseen: Unseen = None,
    seed: Seed = 0,
    shards: Annotated[int, Option(help="How many pieces of each round can run at once.")] = 16,
    as_json: Json = False,
    *,
    environment: EnvironmentFlags,
    run: RunFlags,
) -> None:
    """Train a fast network to imitate a planner, and then improve it on the reward."""
    from coldstart_gym.experiments import training

    with _resumable():
        outcome = training.distill(
            with_answers(model, answers, unseen),
            out,
            teacher=teacher,
            finetune=finetune,
            shards=shards,
            seed=seed,
            progress=True,
            **vars(environment),
            **vars(run),
        )
    _print(outcome, as_json)


@app.command()
@with_flags("run", RunFlags)
@with_flags("environment", EnvironmentFlags)
def ppo(
    out: Out,
    model: Model = "netflix-8",
    teacher: Annotated[
        str | None, Option(help="An agent to compare the policy with. It teaches nothing.", show_default=PLANNERS)
    ] = None,
    answers: Answers = None,
    unseen: Unseen = None,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    environment: EnvironmentFlags,
    run: RunFlags,
) -> None:
    """Train a network from the reward alone, with MaskablePPO."""
    from coldstart_gym.experiments import training

    with _resumable():
        outcome = training.train_ppo(
            with_answers(model, answers, unseen),
            out,
            teacher=teacher,
            seed=seed,
            progress=True,
            **vars(environment),
            **vars(run),
        )
    _print(outcome, as_json)


@app.command()
@with_flags("environment", EnvironmentFlags)
def export(
    dataset: Annotated[str, Option(metavar="ID", help="The new data set's Minari id, such as coldstart/greedy-v0.")],
    model: Model = "netflix-8",
    agent: Annotated[
        str | None, Option(help="Who asks: an agent's name, a policy file or module:name.", show_default=PLANNERS)
    ] = None,
    split: Annotated[
        str | None,
        Option(help="Which users to record: train, validation or test.", show_default="train"),
    ] = None,
    episodes: Annotated[int, Option(help="How many interviews to record.")] = 1000,
    epsilon: Annotated[float, Option(help="The share of the turns in which a random question is asked.")] = 0.0,
    observation: Annotated[
        str | None,
        Option(
            help="The observation to record: full, belief, answers or history.", show_default="the environment's own"
        ),
    ] = None,
    reward: Annotated[
        str | None,
        Option(
            help="The reward to record: accuracy or confidence for the task identify, final or dense for recommend.",
            show_default="accuracy, or final",
        ),
    ] = None,
    answers: Answers = None,
    unseen: Unseen = None,
    seed: Seed = 0,
    *,
    environment: EnvironmentFlags,
) -> None:
    """Save an agent's interviews as a Minari data set, for offline reinforcement learning."""
    from coldstart_gym.experiments import training

    saved = training.export_minari(
        with_answers(model, answers, unseen),
        dataset,
        agent,
        split=split,
        episodes=episodes,
        epsilon=epsilon,
        seed=seed,
        observation=observation,
        reward=reward,
        progress=True,
        **vars(environment),
    )
    folder = Path(saved.spec.data_path).parent
    print(printable(f"{dataset}: {saved.total_episodes:,} episodes, {saved.total_steps:,} steps, in {folder}"))


def with_answers(model: str, answers: str | None, unseen: bool | None) -> "ModelLike":
    """The command's model with another kind of answer, if one was asked for."""
    from coldstart_gym.data.models import load_model

    if answers is None and unseen is None:
        return model
    return load_model(model, answers=answers, unseen=unseen)


@contextmanager
def _resumable() -> Iterator[None]:
    """Say how to go on after Ctrl-C, and keep a full disk to one line of error."""
    usual_hook = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        # TensorBoard's thread would print a traceback, and then hand the same error to the main thread.
        if not isinstance(failure.exc_value, OSError):
            usual_hook(failure)

    threading.excepthook = hook
    try:
        yield
    except KeyboardInterrupt:
        print("interrupted: the same command goes on from the last checkpoint", file=sys.stderr)
        raise Exit(INTERRUPTED) from None
    finally:
        threading.excepthook = usual_hook


def _print(outcome: "Outcome", as_json: bool) -> None:
    from coldstart_gym.experiments.reporting.report import print_json

    if as_json:
        print_json(outcome.row())
    else:
        outcome.print()
