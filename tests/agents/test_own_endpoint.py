"""The calls of a hand-written endpoint, as version 0.1.0 documented it."""

import json

import pytest

from coldstart_gym import InputError
from coldstart_gym.agents import Interview, make_agent


def step(agent, request):
    if "state" in request:
        interview = Interview.from_json(agent, request["state"])
        interview.answer(request["item"], request["answer"])
    else:
        interview = Interview(agent)
    if interview.done:
        return {"state": interview.to_json(), "recommendations": interview.recommend(10)}
    return {"state": interview.to_json(), "ask": interview.ask()}


def test_an_interview_goes_on_through_json(with_tastes):
    agent = make_agent("taste", with_tastes, budget=5)
    reply = step(agent, {})
    with pytest.raises(InputError):
        step(agent, {"state": reply["state"], "item": reply["ask"], "answer": 11})
    for answer in (5, None, 2, 4, None):
        reply = json.loads(json.dumps(step(agent, {"state": reply["state"], "item": reply["ask"], "answer": answer})))
    assert len(reply["recommendations"]) == 10
