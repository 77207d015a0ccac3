"""Run beside an installed wheel with no extras: is every source file there, and does every module and model load?"""

import importlib
import sys
from pathlib import Path

import coldstart_gym
from coldstart_gym.agents import make_agent
from coldstart_gym.agents.learned.shipped import SHIPPED
from coldstart_gym.data.models import EMBEDDED

EXTRAS = ("torch", "stable_baselines3", "sb3_contrib", "minari", "onnx", "distributed", "fastapi")

repository, installed = Path(sys.argv[1]), Path(coldstart_gym.__file__).parent
assert repository not in installed.parents, "this imported the repository, not the wheel"

for folder, prefix in (("coldstart_gym", ""), ("agents", "agents"), ("experiments", "experiments")):
    for source in (repository / folder).rglob("*.py"):
        path = Path(prefix, source.relative_to(repository / folder))
        assert (installed / path).is_file(), f"the wheel lacks {path}"
        try:
            importlib.import_module(".".join(("coldstart_gym", *path.with_suffix("").parts)).removesuffix(".__init__"))
        except (ModuleNotFoundError, coldstart_gym.InputError) as error:
            assert any(extra in str(error) for extra in EXTRAS), error

for source in (repository / "agents/serving/web/page").iterdir():
    assert (installed / source.relative_to(repository)).is_file(), f"the wheel lacks the page's {source.name}"

for name in EMBEDDED:
    coldstart_gym.load_model(name)
for name in SHIPPED:
    make_agent("distilled", name, 25)
print(f"the wheel is whole: {len(EMBEDDED)} models and {len(SHIPPED)} policies load")
