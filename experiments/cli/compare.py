"""`coldstart compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.text import printable
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments.cli.options import (
    Answers,
    ForceReport,
    Json,
    Scheduler,
    Seed,
    Unseen,
    Workers,
    agent_names,
    with_reading_options,
)
from coldstart_gym.experiments.cli.out_file import ReportFolder

if TYPE_CHECKING:
    from coldstart_gym.interfaces import UserModel, Users

DEFAULT_AGENTS = ("random", "tree", "cbb", "uct", "greedy")
DEFAULT_MODEL = "netflix-8"
DEFAULT_BUDGET = 5
DEFAULT_USERS = 2000


@with_reading_options
def compare(
    model: Annotated[str | None, Argument(help="A model's name or file.", show_default="netflix-8")] = None,
    agents: Annotated[
        str | None,
        Option(
            help="The agents, separated by commas: names such as greedy or uct:turns=5000, files, or module:name.",
            show_default=",".join(DEFAULT_AGENTS),
        ),
    ] = None,
    budget: Annotated[int | None, Option(help="How many turns each interview has.", show_default="5")] = None,
    users: Annotated[int | None, Option(help="How many users each agent interviews.", show_default="2000")] = None,
    seed: Seed = 0,
    answers: Answers = None,
    unseen: Unseen = None,
    screen: Annotated[int, Option(help="Items shown in a turn. On a screen, users tap what they like.")] = 1,
    patience: Annotated[float | None, Option(help="Users leave after this many unanswered turns, on average.")] = None,
    observation: Annotated[
        str | None,
        Option(
            help="Your own function's observation: full, belief, answers or history.", show_default="as in gym.make"
        ),
    ] = None,
    replay: Annotated[Path | None, Option(metavar="RATINGS", help="Meet the real users of this file.")] = None,
    missing: Annotated[
        str,
        Option(help="How a replayed user answers about an unrated item: unseen, or fill with a rating by their group."),
    ] = "unseen",
    new_users: Annotated[
        bool, Option("--new-users", help="Vouch that the model was fitted on none of the replayed users.")
    ] = False,
    suite: Annotated[bool, Option("--suite", help="Run the group-finding benchmark instead.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write JSON and plots here. An interrupted run resumes from it.")
    ] = None,
    force: ForceReport = False,
    as_json: Json = False,
    *,
    reading: ReadingOptions,
) -> None:
    """Let several agents interview the same users, and compare how well each does."""
    from coldstart_gym.experiments.evaluation.evaluator import evaluate
    from coldstart_gym.experiments.reporting.report import print_json

    if suite:
        folder = ReportFolder(out, ["suite.json"], ["group suite"], force)
    else:
        folder = ReportFolder(out, ["results.json"], [model or DEFAULT_MODEL, replay], force)
    names = None if agents is None else agent_names(agents)
    if users is not None:
        whole_number("--users", users, 1)
    if replay is None and (reading != ReadingOptions() or missing != "unseen" or new_users):
        raise InputError(
            "--missing, --new-users and the options that read a file need --replay; --users is the number to meet"
        )
    running: dict[str, Any] = {"workers": workers, "scheduler": scheduler}
    running |= {"store": out and out / "shards", "progress": True}
    if suite:
        from coldstart_gym.experiments.suite.groups import run_suite

        if (
            seed
            or screen != 1
            or any(given is not None for given in (model, budget, answers, unseen, replay, patience))
        ):
            raise InputError("--suite fixes its own models, budgets and seeds: leave those options out")
        results: Any = run_suite(
            names or ["random", "fixed", "greedy"], users, observation=observation or "full", **running
        )
    else:
        loaded, population = _model_and_users(model, answers, unseen, replay, missing, new_users, seed, reading)
        results = evaluate(
            loaded,
            names or _able(loaded),
            DEFAULT_BUDGET if budget is None else budget,
            population,
            seed,
            screen=screen,
            patience=patience,
            observation=observation,
            sample=DEFAULT_USERS if users is None else users,
            **running,
        )
    if as_json:
        print_json(results.rows())
    else:
        results.print()
    if out is not None:
        results.save(out)
        folder.record()


def _model_and_users(
    model: str | None,
    answers: str | None,
    unseen: bool | None,
    replay: Path | None,
    missing: str,
    new_users: bool,
    seed: int,
    reading: ReadingOptions,
) -> tuple["UserModel", "Users"]:
    """The model that was named, with simulated or replayed users; or else one fitted for the replay."""
    from coldstart_gym.data.models import load_model

    if replay is None:
        loaded = load_model(model or DEFAULT_MODEL, answers=answers, unseen=unseen)
        return loaded, loaded.simulated_users()

    from coldstart_gym.fitting.held_out import fit_for_replay, replay_users

    if model is None:
        if answers or unseen is not None:
            raise InputError("--answers and --unseen change a model: name one, fitted with `coldstart fit`")
        return fit_for_replay(replay, missing=missing, seed=seed, reading=reading, report=_report)
    loaded = load_model(model, answers=answers, unseen=unseen)
    return loaded, replay_users(loaded, replay, missing=missing, new_users=new_users, reading=reading, report=_report)


def _report(line: str) -> None:
    echo(printable(line), err=True)


def _able(model: "UserModel") -> list[str]:
    """The default agents that can take the model's kind of answer."""
    from coldstart_gym.agents.registry import agent_class, default_agent
    from coldstart_gym.models.groups.model import GroupModel

    baselines = ("random", "most-rated") if model.can_simulate else ("random",)
    names = DEFAULT_AGENTS if model.has_part(GroupModel) else (*baselines, default_agent(model))
    return [name for name in names if model.answers in agent_class(name).kinds]
