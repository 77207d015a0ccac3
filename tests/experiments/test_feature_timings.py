import io
from functools import partial

import numpy as np
import pytest

from coldstart_gym.experiments.backtest import Protocol, choose_flow
from coldstart_gym.experiments.bench import features


@pytest.mark.slow
def test_each_feature_is_timed_through_its_interfaces(tmp_path, monkeypatch, command, capsys):
    pytest.importorskip("uvicorn")
    monkeypatch.setattr(features, "REPEATS", 2)
    monkeypatch.setattr(features, "choose_flow", partial(choose_flow, protocol=Protocol(test_users=10)))
    monkeypatch.setattr("sys.stdin", io.StringIO())

    def run_here(*arguments):
        """A new interpreter for each command would take most of this test's time."""
        few_users = ["--test-users", 10] if arguments[0] == "backtest" else []
        return features._seconds(lambda: command(*arguments, *few_users))

    monkeypatch.setattr(features, "_command", run_here)
    rng = np.random.default_rng(0)
    ratings = [f"{user},{item},{rng.integers(1, 6)}" for user in range(120) for item in rng.permutation(60)[:25]]
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item,rating", *ratings]))
    clicks = [f"{step // 4},/{rng.integers(12)},{1_700_000_000 + 10 * step}" for step in range(800)]
    (tmp_path / "clicks.csv").write_text("\n".join(["session,page,time", *clicks]))

    features.main(tmp_path / "ratings.csv", tmp_path / "clicks.csv")

    rows = capsys.readouterr().out.splitlines()[2:]
    interfaces = [sum(word in ("s", "ms", "µs") for word in row.split()) for row in rows]
    assert interfaces == [2, 3, 2, 3, 2, 2, 2, 2, 2, 2]
