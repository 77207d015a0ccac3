"""Benchmark suites: fixed tasks, and one score over them all."""

from coldstart_gym.experiments.suite.groups import run_suite

__all__ = ["run_suite"]
