"""An installation without extras, and one whose kernels are compiled ahead of time."""

import json

import pytest

from coldstart_gym.data.datasets.made_up_films import made_up_films
from coldstart_gym.data.ratings import read_ratings

WITHOUT_MATPLOTLIB = """
import sys
sys.modules["matplotlib"] = None
sys.stderr = sys.stdout
from coldstart_gym.experiments.cli.main import main
main()
"""


def test_without_the_plot_extra_everything_else_is_written(fresh_python, tmp_path):
    output = fresh_python(WITHOUT_MATPLOTLIB, "compare", "--agents", "random", "--users", 8, "--out", tmp_path)
    assert json.loads((tmp_path / "results.json").read_text())[0]["agent"] == "random"
    assert ".[plot]" in output and not list(tmp_path.glob("*.png"))


@pytest.mark.slow
def test_warming_reaches_every_kernel(fresh_python):
    program = """
import importlib, pathlib, pkgutil
import coldstart_gym
from numba.extending import is_jitted
from coldstart_gym._util.bytecode import names_used, outside_values
from coldstart_gym.experiments.cli.warm_up import FEATURES

for warm in FEATURES.values():
    warm()
modules = [
    importlib.import_module(name)
    for finder, name, _ in pkgutil.walk_packages(coldstart_gym.__path__, "coldstart_gym.")
    if "@kernel" in pathlib.Path(finder.find_spec(name).origin).read_text("utf-8")
]
assert len(modules) > 30
unreached = {value for module in modules for value in vars(module).values() if is_jitted(value)}
reached = [kernel for kernel in unreached if kernel.signatures]
while reached:
    kernel = reached.pop()
    if kernel in unreached:
        unreached.remove(kernel)
        reached += filter(is_jitted, outside_values(kernel.py_func, names_used(kernel.py_func)).values())
print([kernel.__name__ for kernel in unreached])
"""
    assert fresh_python(program) == "[]"


def test_warming_fits_the_types_of_array_that_a_file_gives(tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\n1,1,5\n1,2,3\n2,1,4\n")
    matrices = read_ratings(tmp_path / "ratings.csv").matrix, made_up_films(10, 10).ratings.matrix
    from_file, made_up = ([part.dtype for part in (one.data, one.indices, one.indptr)] for one in matrices)
    assert made_up == from_file


@pytest.mark.slow
def test_after_warming_another_process_compiles_nothing(command, fresh_python):
    assert "agents" in command("warm", "agents")
    program = "import sys; sys.stderr = sys.stdout\nfrom coldstart_gym.experiments.cli.main import main; main()"
    output = fresh_python(program, "compare", "--users", 8, "--budget", 3)
    assert "greedy" in output and "compiling" not in output
