"""Exact values in a small made-up world, with one tile a turn: the best that any agent can do, and what one does."""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent
from coldstart_gym.episodes import Episodes, checked_budget
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.feed import FeedBeliefs, MadeUpFeed

MAX_STATES = 5_000_000
MAX_ENUMERATED_TURNS = 16


def optimal_hits(model: UserModel, budget: int) -> float:
    """The expected hits of the best possible agent in `budget` turns, by dynamic programming over all beliefs.

    Tiles with the same tap rates are one *kind*, and the order of the answers does not matter. A state is therefore a
    sorted list of events, where the event 2 k + 1 is a tap on a tile of kind k, and 2 k is none.
    """
    world = model.part(MadeUpFeed)
    budget = checked_budget(world, budget)
    pays = np.arange(world.items) >= world.topic_count
    kinds, stocks = np.unique(np.vstack([world.tap_rates, pays]).T, axis=0, return_counts=True)
    rates, pays = kinds[:, :-1], kinds[:, -1]
    likelihoods = np.stack([1 - rates, rates], axis=1).reshape(2 * len(kinds), -1)  # [events, G]
    if (count := math.comb(len(likelihoods) + budget - 2, budget - 1)) > MAX_STATES:
        raise InputError(
            f"{world.groups} groups and {budget} turns make {count:,} states, past the limit of {MAX_STATES:,} for the "
            "exact optimum: use fewer of either"
        )

    layers = [np.zeros((1, 0), np.int64)]  # the states after each number of turns
    successors = []
    for _ in range(budget - 1):
        states, following = _next_states(layers[-1], len(likelihoods))
        layers.append(states)
        successors.append(following)

    # A value is multiplied by the probability of its state's answers, so that branches simply add up.
    values = np.zeros(0)
    for turn in reversed(range(budget)):
        states = layers[turn]
        joint = np.full((len(states), world.groups), 1 / world.groups)
        shown = np.zeros((len(states), len(kinds)), np.int8)
        for events in states.T:
            joint *= likelihoods[events]
            shown[np.arange(len(states)), events // 2] += 1
        returns = joint @ (rates.T * pays)
        if turn < budget - 1:
            returns += values[successors[turn]].reshape(len(states), len(kinds), 2).sum(axis=2)
        values = np.where(shown < stocks, returns, 0).max(axis=1)
    return float(values[0])


def expected_hits(agent: Agent, budget: int) -> float:
    """The exact expected hits of an agent, by playing every possible run of answers and weighing it.

    An agent that draws at random makes one draw for each run of answers so far, so average over its seeds.
    """
    world = agent.model.part(MadeUpFeed)
    if budget > MAX_ENUMERATED_TURNS:
        raise InputError(f"{budget} turns are past the limit of {MAX_ENUMERATED_TURNS} for playing every answer")
    episodes = Episodes.begin(world, budget, 1)
    joint: Floats = np.full((1, world.groups), 1 / world.groups)  # [runs, G]
    for _ in range(budget):
        runs = np.arange(len(joint))
        tiles = episodes.checked(agent.act(episodes.state(runs))).repeat(2)
        answers = np.tile([0.0, 1.0], len(runs))
        rates = world.tap_rates[:, tiles].T
        joint = joint.repeat(2, axis=0) * np.where(answers[:, None], rates, 1 - rates)
        episodes = episodes.select(runs.repeat(2))
        episodes.record(tiles, answers)
    return float(joint.sum(axis=1) @ episodes.beliefs.part(FeedBeliefs).hits)


def _next_states(states: Ints, events: int) -> tuple[Ints, Ints]:
    """The different states that one more event leads to, and [states, events] which of them follows from each."""
    longer = np.column_stack([states.repeat(events, axis=0), np.tile(np.arange(events), len(states))])
    longer.sort(axis=1)
    codes = np.ravel_multi_index(tuple(longer.T), (events,) * longer.shape[1])
    _, firsts, following = np.unique(codes, return_index=True, return_inverse=True)
    return longer[firsts], following.reshape(len(states), events)
