"""Benchmark suites: fixed tasks, and one score over them all."""

from coldstart_gym.experiments.suite.groups import run_suite
from coldstart_gym.experiments.suite.recommend import RecommendTask, run_recommend_suite

__all__ = ["RecommendTask", "run_recommend_suite", "run_suite"]
