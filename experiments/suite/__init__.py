"""Benchmark suites: fixed tasks, and one score over them all."""

from coldstart_gym.experiments.suite.entries import SuiteTask
from coldstart_gym.experiments.suite.feed import run_feed_suite
from coldstart_gym.experiments.suite.groups import run_suite
from coldstart_gym.experiments.suite.recommend import RecommendTask, run_recommend_suite

__all__ = ["RecommendTask", "SuiteTask", "run_feed_suite", "run_recommend_suite", "run_suite"]
