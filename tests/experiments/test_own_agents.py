"""Users' own agents: the forms that they may take, and saved shards after an edit."""

import json
import sys

import numpy as np
import pytest

from coldstart_gym import InputError
from coldstart_gym.experiments import evaluate
from coldstart_gym.experiments.evaluation import code_hash
from coldstart_gym.experiments.evaluation.code_hash import UnknownCodeError, hash_with_code

AGENT = """
import dataclasses, enum, functools, logging, typing
import numpy as np
import own_constants
from coldstart_gym.agents import Agent
from own_base import Base

logger = logging.getLogger(__name__)
FIRST = 0

class Mode(enum.Enum):
    PLAIN = 0

@dataclasses.dataclass(frozen=True)
class Settings:
    shift: int = 0

class Pair(typing.NamedTuple):
    shift: int = 0

@functools.cache
def helper(extra=0):
    return FIRST + extra + Settings().shift + Pair().shift + Mode.PLAIN.value

class Mine(Base):
    @property
    def own(self):
        return +0

    def act(self, state):
        from own_late import late
        logger.debug("asking")
        first = helper() + self.own + self.inherited() + own_constants.SHIFT + late()
        first += next(iter(own_constants.ORDER))
        return np.full(len(state.mask), first if state.left in {1, 2} else -1)
"""
FILES = {
    "own_agent": AGENT,
    "own_base": "from coldstart_gym.agents import Agent\nclass Base(Agent):\n    inherited = staticmethod(lambda: 0)\n",
    "own_constants": "SHIFT = 0\nORDER = {0: None, 1: None}\n",
    "own_late": "def late():\n    return 0\n",
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes modules into the current folder, and forgets the ones that were imported from there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write_modules(files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
            sys.modules.pop(name, None)

    yield write_modules
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("own_agent", "first = helper()", "first = 1 + helper()"),
        ("own_agent", "FIRST = 0", "FIRST = 1"),
        ("own_agent", "extra=0", "extra=1"),
        ("own_agent", "return +0", "return +1"),
        ("own_agent", "PLAIN = 0", "PLAIN = 1"),
        ("own_agent", "Settings:\n    shift: int = 0", "Settings:\n    shift: int = 1"),
        ("own_agent", "Tuple):\n    shift: int = 0", "Tuple):\n    shift: int = 1"),
        ("own_base", "0", "1"),
        ("own_constants", "SHIFT = 0", "SHIFT = 1"),
        ("own_constants", "0: None, 1: None", "1: None, 0: None"),
        ("own_late", "0", "1"),
    ],
)
def test_an_edited_agent_is_run_again(small, write, tmp_path, module, old, new):
    def question(files):
        write(files)
        return evaluate(small, {"it": "own_agent:Mine"}, 1, 8, store=tmp_path / "shards")["it"].questions[0, 0]

    assert question(FILES) == question(FILES) == 0
    assert len(list(tmp_path.glob("shards/*"))) == 1
    assert question(FILES | {module: FILES[module].replace(old, new)}) == 1


@pytest.mark.slow
def test_an_agent_in_a_script_or_notebook_resumes_in_another_process_until_it_is_edited(write, tmp_path, fresh_python):
    write(FILES)
    script = AGENT + (
        "from coldstart_gym.experiments import evaluate\n"
        "print(evaluate('jester-4', {'it': Mine}, 1, 8, store='shards')['it'].questions[0, 0])"
    )
    assert [fresh_python(script), fresh_python(script)] == ["0", "0"]
    assert len(list(tmp_path.glob("shards/*"))) == 1
    assert fresh_python(script.replace("FIRST = 0", "FIRST = 1")) == "1"


def test_code_that_cannot_be_identified_is_not_saved(small, write, tmp_path, caplog):
    write(FILES | {"own_late": "def late():\n    return __import__('own_constants').SHIFT\n"})
    evaluate(small, ["own_agent:Mine"], 1, 8, store=tmp_path / "shards")
    assert not (tmp_path / "shards").exists() and "late uses __import__" in caplog.text
    with pytest.raises(UnknownCodeError):
        hash_with_code(number for number in range(3))


def test_a_changed_library_counts_even_if_only_another_library_uses_it(tmp_path, monkeypatch):
    monkeypatch.setattr(code_hash, "LIBRARY_FOLDERS", [tmp_path])
    monkeypatch.setattr(code_hash, "_installed_code", code_hash._installed_code.__wrapped__)
    hashes = []
    for source in ("SHIFT = 1", "SHIFT = 10"):
        (tmp_path / "library.py").write_text(source)
        hashes += [hash_with_code(1), hash_with_code(1)]
    assert hashes[0] == hashes[1] != hashes[2] == hashes[3]


class ReadsWeightsFirst:
    def __init__(self, path):
        self.weights = np.load(path)


class ReadsWeightsLater:
    def act(self, state):
        return np.load("weights.npy")


def test_weights_in_a_file_count_or_nothing_is_saved(tmp_path):
    hashes = set()
    for weight in 1, 2:
        np.save(tmp_path / "weights.npy", [weight])
        hashes.add(hash_with_code(ReadsWeightsFirst(tmp_path / "weights.npy")))
    assert len(hashes) == 2
    with pytest.raises(UnknownCodeError, match="act uses load"):
        hash_with_code(ReadsWeightsLater())


FORMS = """
import numpy as np
from coldstart_gym.agents import Agent, make_agent

class Subclass(Agent):
    def act(self, state):
        return state.mask.argmax(1)

def factory(model, budget, seed):
    return make_agent("random", model, budget, seed)

def policy_factory(model, budget):
    return lambda observations, masks: masks.argmax(1)

def one_argument(observations): ...

class NoAct(Agent): ...

class WrongAct(Agent):
    def act(self, observations, masks): ...

class WrongInit(Subclass):
    def __init__(self, depth): ...

class NoSuper(Subclass):
    def __init__(self, model, budget, seed): ...

class NeedsArguments:
    def __init__(self, depth): ...

class WrongReset:
    def reset(self): ...
    def __call__(self, observations, masks): ...
"""


def test_subclasses_and_factories_are_agents(command, write):
    write({"own_forms": FORMS})
    agents = "own_forms:Subclass,own_forms:policy_factory,own_forms:factory,random"
    rows = json.loads(command("compare", "--agents", agents, "--users", 64, "--seed", 3, "--json"))
    subclass, policy, factory, random = (row["claimed_accuracy"] for row in rows)
    assert subclass == policy != factory == random


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("one_argument", r"\(observations, masks\)"),
        ("NoAct", "lacks act"),
        ("WrongAct", r"act\(self, state\)"),
        ("WrongInit", r"\(model, budget, seed\)"),
        ("NoSuper", "super"),
        ("NeedsArguments", "no arguments"),
        ("WrongReset", "batch_size"),
    ],
)
def test_a_wrong_signature_is_named_with_the_right_one(small, write, name, fix):
    write({"own_forms": FORMS})
    with pytest.raises(InputError, match=f"{name}.*{fix}"):
        evaluate(small, [f"own_forms:{name}"], 2, 8)
