"""An installation without extras, and one whose kernels are compiled ahead of time."""

import json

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


def test_after_warming_another_process_compiles_nothing(command, fresh_python):
    assert "agents" in command("warm", "agents")
    program = "import sys; sys.stderr = sys.stdout\nfrom coldstart_gym.experiments.cli.main import main; main()"
    output = fresh_python(program, "compare", "--users", 8, "--budget", 3)
    assert "greedy" in output and "compiling" not in output
