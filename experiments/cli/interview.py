"""`coldstart interview`: be the new user, in a terminal."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli.item_choices import (
    Adventure,
    Among,
    Conditions,
    Favourites,
    Repeats,
    Variety,
    find_item_or_topic,
    read_among,
)
from coldstart_gym.experiments.cli.options import Answers, Seed, Unseen
from coldstart_gym.experiments.cli.recommend import print_recommendations

if TYPE_CHECKING:
    from coldstart_gym.agents import Interview

QUESTIONS = 10
SCREENS = 3
QUESTION_KEYS = "Enter: haven't seen it"
SCREEN_KEYS = "Enter: none of these"
OTHER_KEYS = "s: skip   u: undo   q: finish   +NAME: name a favourite"
EXAMPLES = 3  # of a topic


def interview(
    model: Annotated[str, Argument(help="A model's name or file.")] = "netflix-8",
    agent: Annotated[
        str | None,
        Option(
            help="The agent that asks the questions: its name, or a trained policy's file.",
            show_default="taste if the model has tastes, else greedy",
        ),
    ] = None,
    budget: Annotated[
        int | None, Option(help="How many questions, or screens, to show.", show_default="10 questions or 3 screens")
    ] = None,
    screen: Annotated[int, Option(help="Show this many items at a time, to pick the liked ones from.")] = 1,
    topics: Annotated[bool, Option(help="Let screens show topics, such as genres, beside items.")] = True,
    like: Favourites = None,
    recommend: Annotated[int, Option(help="How many items to recommend at the end.")] = 10,
    among: Among = None,
    where: Conditions = None,
    adventure: Adventure = 0.5,
    variety: Variety = 0.5,
    repeats: Repeats = False,
    context: Annotated[
        str | None, Option(help="What is known of you, such as a country, if the model was fitted with --users.")
    ] = None,
    answers: Answers = None,
    unseen: Unseen = None,
    seed: Seed = 0,
) -> None:
    """Answer a model's questions yourself, and get recommendations with their reasons."""
    from coldstart_gym.agents.registry import default_agent, make_agent, parse_agent
    from coldstart_gym.agents.serving.interview import MAX_SCREEN, Interview
    from coldstart_gym.catalogue.conditions import parse_conditions
    from coldstart_gym.data.models import load_model

    loaded = load_model(model, answers=answers, unseen=unseen)
    whole_number("--recommend", recommend, 0)
    if whole_number("--screen", screen, 1, MAX_SCREEN) > 1 and not loaded.questions.about_single_items:
        raise InputError(f"a screen shows single items, but {loaded.name} asks about pairs: leave --screen out")
    if budget is None:
        budget = min(QUESTIONS if screen == 1 else SCREENS, len(loaded.questions))
    name, options = parse_agent(agent or default_agent(loaded))
    session = Interview(
        make_agent(name, loaded, budget, seed, **options),
        context=context,
        among=read_among(among),
        where=parse_conditions(loaded.catalogue, where),
        adventure=adventure,
        variety=variety,
        repeats=repeats,
    )
    session.tell_many([find_item_or_topic(loaded, text) for text in like or []])

    print(printable(f"{loaded.name}: {loaded.origin}"))
    TerminalInterview(session, screen, topics=topics).run()
    print()
    print_recommendations(session.explain(recommend), loaded)


class TerminalInterview:
    """Puts the questions, or screens of `screen` items and perhaps `topics`, to whoever is at the keyboard."""

    def __init__(self, interview: "Interview", screen: int, *, topics: bool) -> None:
        self.interview = interview
        self.catalogue = interview.model.catalogue
        self.screen = screen
        self.topics = topics
        self.keys = f"{QUESTION_KEYS if screen == 1 else SCREEN_KEYS}   {OTHER_KEYS}"

    def run(self) -> None:
        """Until the budget is spent or the user finishes."""
        interview = self.interview
        print(self.keys)
        has_offered_to_stop = False
        while not interview.done:
            if interview.spent and not has_offered_to_stop and interview.has_learnt_enough:
                print("\nMore questions are unlikely to improve your list: q finishes.")
                has_offered_to_stop = True
            shown = [interview.ask()] if self.screen == 1 else interview.ask_many(self.screen, topics=self.topics)
            try:
                reply = input(f"\n[{interview.spent + 1}/{interview.agent.budget}] {self._prompt(shown)} ").strip()
            except EOFError:
                return
            if reply.lower() in ("q", "quit"):
                return
            try:
                self._take(shown, reply)
            except InputError as error:
                print(printable(error), self.keys, sep="\n")
            else:
                self._show_belief()

    def _prompt(self, shown: list[Any]) -> str:
        prompt = self.interview.model.questions.prompt
        if self.screen > 1:
            tiles = [f"{number:>4}: {self._title(item)}" for number, item in enumerate(shown, 1)]
            return "\n".join(["Which of these do you like?", *tiles, "Their numbers, such as 1 4 7:"])
        titles = [self._title(item) for item in self.interview.model.questions.ids_in(shown[0])]
        numbered = [f"{number}: {title}" for number, title in enumerate(titles, 1)]
        return "\n      ".join(numbered if len(titles) > 1 else titles) + f"\n{prompt}"

    def _take(self, shown: list[Any], reply: str) -> None:
        interview = self.interview
        command = reply.lower()
        if command in ("u", "undo"):
            interview.undo()
        elif reply.startswith("+") and not self._is_rating(reply):
            favourite = find_item_or_topic(interview.model, reply[1:])
            interview.tell(favourite)
            print(f"Favourite: {self._title(favourite)}")
        elif self.screen > 1:
            if command in ("s", "skip"):
                interview.skip_many(shown)
            else:
                interview.answer_many(shown, _picked(shown, reply))
        elif command in ("s", "skip"):
            interview.skip()
        else:
            interview.answer(shown[0], self._answer_to(shown[0], command) if reply else None)

    def _is_rating(self, reply: str) -> bool:
        """On a scale of -10 to 10, people type +5."""
        try:
            self.interview.model.questions.parse(reply)
        except InputError:
            return False
        return self.screen == 1

    def _answer_to(self, subject: Any, reply: str) -> Any:
        questions = self.interview.model.questions
        return questions.reply_for(questions.parse(reply), questions.ids_in(subject))

    def _show_belief(self) -> None:
        """Where the recommendations come from tastes, the leading ones say more than the groups would."""
        from coldstart_gym.envs.render import belief_bars

        if self.interview.can_adventure:
            print("So far:", "; ".join(map(self._title, self.interview.recommend(3))))
        else:
            print(*belief_bars(self.interview.beliefs, 0), sep="\n")

    def _title(self, item: Any) -> str:
        if topic := self.interview.model.topics.find(item):
            examples = "; ".join(map(self._title, self.interview.examples(topic.id, EXAMPLES)))
            return f"[{printable(topic.name)}] such as {examples}" if examples else f"[{printable(topic.name)}]"
        return printable(self.catalogue.label(self.catalogue.position(item)))


def _picked(shown: list[Any], reply: str) -> list[Any]:
    by_number = {str(number): item for number, item in enumerate(shown, 1)}
    numbers = reply.replace(",", " ").split()
    if not by_number.keys() >= set(numbers):
        raise InputError(f"type numbers from 1 to {len(shown)}, with spaces between")
    return [by_number[number] for number in numbers]
