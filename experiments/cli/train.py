"""`coldstart train`."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

import coldstart_gym
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli.options import Answers, Json, Scheduler, Seed, Unseen, Workers

if TYPE_CHECKING:
    from coldstart_gym.experiments.training.outcome import Outcome

app = Typer(help="Train a policy, or export episodes to train on.", rich_markup_mode=None)

Model = Annotated[str, Argument(help="A model's name or file.")]
Out = Annotated[Path, Option(metavar="FILE", help="The policy file. The same command resumes an interrupted run.")]
Budget = Annotated[int, Option(help="The most questions that a user is asked.")]
Steps = Annotated[int | None, Option(help="Questions to train on. Such a run is repeatable.", show_default=False)]
Minutes = Annotated[float | None, Option(help="Time to train for, instead of --steps.", show_default="2")]
Width = Annotated[int | None, Option(help="Of the two hidden layers.", show_default="8 x groups, from 64 to 256")]
Device = Annotated[str, Option(help="Where torch trains: cpu, cuda, ...")]


@app.command()
def distill(
    out: Out,
    model: Model = "netflix-8",
    teacher: Annotated[str, Option(help="uct, greedy or lookahead, with any options: uct:turns=5000.")] = "greedy",
    budget: Budget = 5,
    steps: Steps = None,
    minutes: Minutes = None,
    finetune: Annotated[float, Option(metavar="SHARE", help="Of the run, for policy gradient. 0 turns it off.")] = 0.5,
    width: Width = None,
    answers: Answers = None,
    unseen: Unseen = None,
    seed: Seed = 0,
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
    shards: Annotated[int, Option(help="In a round. So many workers can label at once.")] = 16,
    as_json: Json = False,
) -> None:
    """Imitate a planner, then fine-tune on the reward."""
    from coldstart_gym.experiments.training import distill

    run: dict[str, Any] = {"teacher": teacher, "budget": budget, "steps": steps, "minutes": minutes, "width": width}
    run |= {"seed": seed, "device": device, "workers": workers, "scheduler": scheduler, "progress": True}
    loaded = coldstart_gym.load_model(model, answers=answers, unseen=unseen)
    _report(lambda: distill(loaded, out, finetune=finetune, shards=shards, **run), as_json)


@app.command()
def ppo(
    out: Out,
    model: Model = "netflix-8",
    teacher: Annotated[str, Option(help="Only measured, for its line in TensorBoard.")] = "greedy",
    budget: Budget = 5,
    steps: Steps = None,
    minutes: Minutes = None,
    width: Width = None,
    answers: Answers = None,
    unseen: Unseen = None,
    seed: Seed = 0,
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Train MaskablePPO from scratch."""
    from coldstart_gym.experiments.training import train_ppo

    run: dict[str, Any] = {"teacher": teacher, "budget": budget, "steps": steps, "minutes": minutes, "width": width}
    run |= {"seed": seed, "device": device, "workers": workers, "scheduler": scheduler, "progress": True}
    _report(lambda: train_ppo(coldstart_gym.load_model(model, answers=answers, unseen=unseen), out, **run), as_json)


@app.command()
def export(
    dataset: Annotated[str, Option(metavar="ID", help="The new data set's Minari id, such as coldstart/greedy-v0.")],
    model: Model = "netflix-8",
    agent: Annotated[str, Option(help="A name, a policy file or module:function.")] = "greedy",
    budget: Budget = 5,
    episodes: Annotated[int, Option(help="Users to meet.")] = 1000,
    observation: Annotated[str, Option(help="full, belief or answers.")] = "full",
    reward: Annotated[str, Option(help="accuracy or confidence.")] = "accuracy",
    answers: Answers = None,
    unseen: Unseen = None,
    seed: Seed = 0,
) -> None:
    """Save an agent's episodes as a Minari data set."""
    from coldstart_gym.experiments.training import export_minari

    loaded = coldstart_gym.load_model(model, answers=answers, unseen=unseen)
    layout: dict[str, Any] = {"budget": budget, "observation": observation, "reward": reward}
    saved = export_minari(loaded, dataset, agent, episodes=episodes, seed=seed, progress=True, **layout)
    folder = Path(saved.spec.data_path).parent
    print(printable(f"{dataset}: {saved.total_episodes:,} episodes, {saved.total_steps:,} steps, in {folder}"))


def _report(train: Callable[[], "Outcome"], as_json: bool) -> None:
    from coldstart_gym.experiments.reporting.report import print_json

    usual_hook = threading.excepthook
    # On a full disk TensorBoard's thread prints a traceback, and then hands the same error to this one.
    threading.excepthook = lambda failure: None if isinstance(failure.exc_value, OSError) else usual_hook(failure)
    try:
        outcome = train()
    except KeyboardInterrupt:
        print("interrupted: the same command goes on from the last checkpoint", file=sys.stderr)
        raise Exit(130) from None
    finally:
        threading.excepthook = usual_hook
    if as_json:
        print_json(outcome.row())
    else:
        outcome.print()
