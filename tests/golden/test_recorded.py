"""Every `-v0` id and every group agent still does what it did when it was released."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
RECORDED = json.loads((FOLDER / "recorded.json").read_text())
ON_REAL_DATA = [pytest.param(part, marks=pytest.mark.slow) for part in ("paper", "real")]


@pytest.mark.parametrize("part", ["embedded", "agents", "recommend", "feed", *ON_REAL_DATA])
def test_the_recorded_episodes_play_out_the_same(part, fresh_python, request):
    if part in ("paper", "real"):
        request.getfixturevalue("shared_data")
    # In a new interpreter the planners search at their real effort, which this one's fixtures cut short.
    script = f"import runpy; runpy.run_path({str(FOLDER / 'play.py')!r}, run_name='__main__')"
    played = json.loads(fresh_python(script, part))
    assert list(played) == [name for name in RECORDED if name.startswith(part)]
    changed = {name: record for name, record in played.items() if record != pytest.approx(RECORDED[name], abs=2e-5)}
    assert not changed
