import ast
import runpy
import sys
from pathlib import Path

import pytest

PPO_FEED = Path(__file__).parents[1] / "examples" / "ppo_feed.py"
torch = pytest.importorskip("torch")


@pytest.fixture
def hits_after(monkeypatch, capsys):
    """Runs the example with these flags, and gives the mean hits that it prints."""

    def run(flags):
        monkeypatch.setattr(sys, "argv", [PPO_FEED.name, "--eval-episodes", "200", *flags.split()])
        runpy.run_path(str(PPO_FEED), run_name="__main__")
        return float(capsys.readouterr().out.split("validation users: ")[1].split()[0])

    threads = torch.get_num_threads()
    yield run
    torch.set_num_threads(threads)


def test_the_ppo_example_learns(hits_after):
    assert hits_after("--total-timesteps 4000") > 8  # random screens earn 3


def test_the_ppo_example_takes_single_tiles(hits_after):
    assert 0 <= hits_after("--total-timesteps 1 --screen 1 --budget 3") <= 3


def test_the_ppo_example_imports_nothing_from_inside_the_package():
    imports = [
        node for node in ast.walk(ast.parse(PPO_FEED.read_text())) if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert [line for line in map(ast.unparse, imports) if "coldstart_gym" in line] == ["import coldstart_gym"]
