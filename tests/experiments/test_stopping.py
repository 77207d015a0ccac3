"""Ctrl-C, and clusters that cannot do the work."""

import signal
import subprocess
import sys
import threading

import pytest
from distributed import LocalCluster

from coldstart_gym import InputError
from coldstart_gym.agents import Agent
from coldstart_gym.experiments import evaluate
from coldstart_gym.experiments.evaluation import cluster
from coldstart_gym.experiments.evaluation.shards import Runner

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:Port 8787")

ENDLESS = """
import signal, sys, threading
import numpy as np
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents import Agent
from coldstart_gym.experiments.cli.main import main

@kernel
def spin(values):
    while values[0] > 0:
        values[0] = np.sqrt(values[0]) + 1

def never_return():
    spin(np.zeros(1))
    threading.Timer(0.2, print, ["spinning"], {"flush": True}).start()
    spin(np.ones(1))

class Asking(Agent):
    def act(self, state):
        never_return()

class Preparing(Asking):
    def __init__(self, model, budget, seed):
        never_return()

signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


@pytest.mark.parametrize(("agent", "workers"), [("Asking", 1), ("Asking", 2), ("Preparing", 2)])
@pytest.mark.slow
def test_ctrl_c_stops_a_kernel_that_would_never_return(tmp_path, agent, workers):
    (tmp_path / "endless.py").write_text(ENDLESS)
    arguments = ["compare", "--agents", f"__main__:{agent}", "--workers", str(workers)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, tmp_path / "endless.py", *arguments], **pipes) as process:
        try:
            assert "spinning" in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130
    assert "Traceback" not in errors and "compiling" in errors


def local_cluster(workers):
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def test_a_scheduler_without_workers_is_named(small, monkeypatch):
    monkeypatch.setattr(cluster, "HEALTH_CHECK_SECONDS", 0)
    monkeypatch.setattr(cluster, "WORKER_WAIT_SECONDS", 1)
    with local_cluster(0) as empty, pytest.raises(InputError, match="no worker"):
        evaluate(small, ["random"], 2, 8, scheduler=empty.scheduler_address)


def test_a_scheduler_that_dies_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "HEALTH_CHECK_SECONDS", 0)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    program = (
        "import time, distributed\n"
        "cluster = distributed.LocalCluster(n_workers=0, host='127.0.0.1', dashboard_address=None, processes=False, "
        "protocol='tcp')\n"
        "print(cluster.scheduler_address, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as scheduler:
        try:
            with Runner(scheduler=scheduler.stdout.readline().strip()) as runner:
                threading.Timer(0.5, scheduler.kill).start()
                with pytest.raises(InputError, match="has gone"):
                    runner.map(dict, [{}, {}])
        finally:
            scheduler.kill()


def test_workers_need_none_of_the_users_files(small):
    class Last(Agent):
        def act(self, state):
            return last_open(state.mask)

    with local_cluster(1) as one:
        result = evaluate(small, {"it": Last}, 2, 8, scheduler=one.scheduler_address)["it"]
    assert (result.questions == [23, 22]).all()


def last_open(mask):
    return mask.shape[1] - 1 - mask[:, ::-1].argmax(1)
