"""`coldstart interview`: be the new user, in a terminal."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli.options import Answers, Seed, Unseen

if TYPE_CHECKING:
    from coldstart_gym.agents import Interview
    from coldstart_gym.interfaces import UserModel

KEYS = "Enter: haven't seen it   s: skip   u: undo   q: finish"


def interview(
    model: Annotated[str, Argument(help="A model's name or file.")] = "netflix-8",
    agent: Annotated[
        str | None, Option(help="A name or a policy file.", show_default="taste if the model has tastes, else greedy")
    ] = None,
    budget: Annotated[int | None, Option(help="Questions to ask.", show_default="10")] = None,
    recommend: Annotated[int, Option(help="Items to recommend at the end.")] = 10,
    context: Annotated[str | None, Option(help="One of the model's contexts.")] = None,
    answers: Answers = None,
    unseen: Unseen = None,
    seed: Seed = 0,
) -> None:
    """Answer a model's questions yourself, and get recommendations."""
    from coldstart_gym.agents.registry import make_agent, parse_agent
    from coldstart_gym.agents.serving.interview import Interview
    from coldstart_gym.data.models import load_model
    from coldstart_gym.experiments.reporting.report import print_table
    from coldstart_gym.models.fitted import has_tastes

    loaded = load_model(model, answers=answers, unseen=unseen)
    whole_number("--recommend", recommend, 0)
    name, options = parse_agent(agent or ("taste" if has_tastes(loaded) else "greedy"))
    budget = min(10, len(loaded.questions)) if budget is None else budget
    session = Interview(make_agent(name, loaded, budget, seed, **options), context=context)
    print(printable(f"{loaded.name}: {loaded.origin}"), KEYS, sep="\n")
    while not session.done and _turn(session):
        pass
    print()
    rows = [(_title(loaded, item)[:100], item) for item in session.recommend(recommend)]
    print_table(["title", "id"], rows, title="Recommended for you")


def _turn(session: "Interview") -> bool:
    """Ask once. Returns false if the user wants to stop."""
    from coldstart_gym.envs.render import belief_bars

    subject, budget = session.ask(), session.agent.budget
    try:
        reply = input(f"\n[{budget - session.left + 1}/{budget}] {_prompt(session.model, subject)} ").strip().lower()
    except EOFError:
        return False
    try:
        if reply in ("q", "quit"):
            return False
        if reply in ("u", "undo"):
            session.undo()
        elif reply in ("s", "skip"):
            session.skip()
        else:
            session.answer(subject, _parse(session.model, subject, reply) if reply else None)
        print(*belief_bars(session.beliefs, 0), sep="\n")
    except InputError as error:
        print(printable(error), KEYS, sep="\n")
    return True


def _prompt(model: "UserModel", subject: Any) -> str:
    if isinstance(subject, tuple):
        return f"1: {_title(model, subject[0])}\n      2: {_title(model, subject[1])}\n{model.questions.prompt}"
    return f"{_title(model, subject)}\n{model.questions.prompt}"


def _parse(model: "UserModel", subject: Any, reply: str) -> Any:
    answer = model.questions.parse(reply)
    if isinstance(subject, tuple):
        return subject[0] if answer == 1 else subject[1]
    return answer


def _title(model: "UserModel", item: Any) -> str:
    return printable(model.catalogue.label(model.catalogue.positions[str(item)]))
