"""The second process that compiles on a first run."""

import subprocess

import pytest

from coldstart_gym.experiments.cli.compile_ahead import compiling_ahead


@pytest.fixture
def started(monkeypatch):
    """The processes that are started, on a machine with two cores."""
    processes = []

    class Noted(subprocess.Popen):
        def __enter__(self):
            processes.append(self)
            return self

    monkeypatch.setattr("coldstart_gym._util.threads._cores", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", Noted)
    return processes


def test_the_process_ends_with_the_command_even_after_an_error(started, monkeypatch):
    monkeypatch.setattr("coldstart_gym._util.kernel_cache.is_saved", lambda kernel: False)
    with pytest.raises(ZeroDivisionError), compiling_ahead():
        assert started[0].poll() is None
        raise ZeroDivisionError
    assert started[0].returncode is not None


def test_once_it_has_finished_no_other_is_started(started, monkeypatch):
    with monkeypatch.context() as first_run:
        first_run.setattr("coldstart_gym._util.kernel_cache.is_saved", lambda kernel: False)
        with compiling_ahead():
            assert started[0].wait() == 0
    with compiling_ahead():
        assert len(started) == 1
