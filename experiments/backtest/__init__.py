"""What should a new user be asked? Measured on the held-out users of your own ratings.

`choose_flow` decides which flow to serve. `run_backtest` is the full study of every method.
"""

from coldstart_gym.experiments.backtest.decision import Decision
from coldstart_gym.experiments.backtest.findings import Findings
from coldstart_gym.experiments.backtest.interruption import Interrupted
from coldstart_gym.experiments.backtest.methods import METHODS, Method
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.run import run_backtest
from coldstart_gym.experiments.backtest.sampling import choose_flow

__all__ = ["METHODS", "Decision", "Findings", "Interrupted", "Method", "Protocol", "choose_flow", "run_backtest"]
