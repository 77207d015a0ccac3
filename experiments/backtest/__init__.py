"""How many questions are worth asking, and by which method? Measured on the user's own ratings."""

from coldstart_gym.experiments.backtest.findings import Findings
from coldstart_gym.experiments.backtest.methods import METHODS, Method
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.run import run_backtest

__all__ = ["METHODS", "Findings", "Method", "Protocol", "run_backtest"]
