"""What an agent asks one person next: a question, or a screen of them."""

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.randomness import fold_each
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.serving.answers import AnswerLog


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


def _after_imagined_answers(agent: Agent, log: AnswerLog, state: State, size: int) -> list[int]:
    """Interview a user who is drawn from the present belief, which must be a distribution over alternatives."""
    users = agent.model.simulated_users().given(np.array(state.belief[0]), {})
    cohort = users.sample(fold_each(agent.keys(state)[0], np.zeros(1, np.int64)))
    trial = log.with_steps(log.steps).episodes
    questions = []
    for tile in range(size):
        questions.append(next_question(agent, trial.state(state.users, max(state.left - tile, 1))))
        trial.ask(np.array(questions[-1:]), users, cohort)
    return questions


def _checked(question: int, state: State) -> int:
    if not (0 <= question < state.mask.size and state.mask.item(question)):
        raise InputError(f"the agent chose question {question}, which is not open")
    return question
