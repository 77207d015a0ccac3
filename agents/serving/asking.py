"""What an agent asks one person next: a question, or a screen of them."""

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.randomness import fold_each
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.serving.answers import AnswerLog
from coldstart_gym.agents.serving.reactions import Reactions
from coldstart_gym.agents.serving.recommendations import list_maker, shopper_of
from coldstart_gym.topics import Topic, Topics

LEAST_ALLOWED_ITEMS = 3  # of a topic, under a filter
MOST_ALLOWED_SHARE = 0.9  # among horror films alone, "Horror" is no question


def narrowed(
    state: State, wanted: int, log: AnswerLog, reactions: Reactions, allowed: Flags | None, variety: float
) -> State:
    """`state` without the questions that a person would find odd, as long as the `wanted` number remain.

    Those are about what they have said that they own or do not want. With `variety` they are also about a second form
    of one product, and about a sequel before the part that comes first.
    """
    questions = log.model.questions
    maker = list_maker(log.model)
    has_forms = variety > 0 and questions.about_single_items and maker.has_forms_or_sequels
    unrejected = log.without_rejected(allowed) if log.has_topics else allowed
    if not (has_forms or reactions or unrejected is not allowed):
        return state
    shopper = shopper_of(log, reactions)
    is_askable = np.zeros(log.model.items, np.bool_)
    is_askable[questions.askable] = True if unrejected is None else unrejected[questions.askable]
    is_askable[[*shopper.had, *shopper.refused]] = False
    if has_forms:
        is_askable = maker.first_unread(np.flatnonzero(is_askable), shopper)
    mask = state.mask & is_askable.take(questions.items.T).all(axis=0)
    return state._replace(mask=mask) if np.count_nonzero(mask) >= wanted else state


def next_question(agent: Agent, state: State) -> int:
    """The agent's choice for a state of one user."""
    return _checked(agent.act(state).item(), state)


def next_screen(agent: Agent, log: AnswerLog, state: State, size: int) -> list[int]:
    """`size` open questions that do not all probe the same thing."""
    plans_tiles = type(agent).screen is not Agent.screen and agent.model.questions.about_single_items
    if plans_tiles:
        screen = agent.screen(state, size)
    elif state.beliefs.alternative is not None and agent.model.can_simulate:
        return _after_imagined_answers(agent, log, state, size)
    else:
        screen = Agent.screen(agent, state, size)
    return [_checked(question, state) for question in screen[0].tolist()]


def open_topics(topics: Topics, log: AnswerLog, allowed: Flags | None) -> Ints:
    """The numbers of those `topics` that are unanswered, hold some `allowed` items, and lie in no rejected topic."""
    answered = [topic.number for topic in log.topics() if topic.number is not None]
    is_open = np.bincount(answered, minlength=topics.numbers.max() + 1)[topics.numbers] == 0
    sizes = np.diff(topics.members.indptr)
    if allowed is not None:
        held = topics.sizes_among(allowed)
        most = MOST_ALLOWED_SHARE * np.count_nonzero(allowed)
        is_open &= (held >= np.minimum(sizes, LEAST_ALLOWED_ITEMS)) & (held <= most)
    if (unrejected := log.without_rejected(None)) is not None:
        is_open &= topics.sizes_among(unrejected) > sizes / 2
    return np.asarray(topics.numbers[is_open])


def next_screen_with_topics(agent: Agent, state: State, size: int, topics: Ints) -> list[int | Topic] | None:
    """Up to `size` open questions and `topics`, or None from an agent that asks about no topics."""
    tiles = agent.screen_with_topics(state, size, topics)
    if tiles is None:
        return None
    first_topic = state.mask.size
    numbered = agent.model.topics.numbered
    return [_checked(tile, state) if tile < first_topic else numbered(tile - first_topic) for tile in tiles.tolist()]


def _after_imagined_answers(agent: Agent, log: AnswerLog, state: State, size: int) -> list[int]:
    """Interview a user who is drawn from the present belief, which must be a distribution over alternatives."""
    users = agent.model.simulated_users().given(np.array(state.belief[0]), {})
    cohort = users.sample(fold_each(agent.keys(state)[0], np.zeros(1, np.int64)))
    trial = log.with_steps(log.steps).episodes
    trial.mask[:] = state.mask
    questions = []
    for tile in range(size):
        questions.append(next_question(agent, trial.state(state.users, max(state.left - tile, 1))))
        trial.ask(np.array(questions[-1:]), users, cohort)
    return questions


def _checked(question: int, state: State) -> int:
    if not (0 <= question < state.mask.size and state.mask.item(question)):
        raise InputError(f"the agent chose question {question}, which is not open")
    return question
