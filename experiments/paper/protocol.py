"""What the reproduction runs, as data: its cells, and how many users each gets."""

from dataclasses import dataclass
from typing import NamedTuple

from coldstart_gym.agents.groups.lookahead import EFFORT
from coldstart_gym.agents.groups.uct import paper_turns
from coldstart_gym.experiments.paper import printed
from coldstart_gym.models.groups.model import GroupModel

USERS_PER_GROUP = 1000  # the paper's
# `greedy` gets this many users over the number of groups. Tables with few groups leave errors near 0.001, and a
# ratio over an error that is measured on few users comes out too high.
GREEDY_USERS = 1_228_800
FEWEST_USERS = 32  # a cell that cannot afford these is left out
ALLOWANCE = 150_000_000  # of work for a slow cell in the default run, in turns of UCT: about 13 seconds
STEP_COST = 15  # a simulated question of `lookahead`, in the same unit
ROLLOUT_QUESTION_COST = 0.25  # a random question of a rollout, in the same unit
GROUP_FIGURE_PRIORITY = 6  # Figure 6 splits its users by group, so its cells get this many allowances
LOOKAHEAD_MAX_BUDGET = 5  # it matters at short budgets, so the default run leaves out the others

SLOW = ("uct", "lookahead")
BASELINES = ("tree", "cbb")  # they ignore the budget, so their longest run holds the shorter ones
PLANNERS = ("fixed", "greedy", "lookahead", "uct")

FACTOR_BUDGET = 5  # Table 2
TREE_TABLE = "netflix-16"  # Figure 1b
BELIEF_TABLE = "netflix-8"  # Figure 3
BELIEF_GROUP = 4
BELIEF_BUDGET = 10
ROLLOUT_TABLES = ("netflix-8", "goodreads-8")  # Figure 4
CURVE_GROUPS = (4, 16)  # Figure 5
GROUP_TABLES = ("netflix-8", "netflix-16")  # Figure 6
GROUP_BUDGET = 15


class Cell(NamedTuple):
    """One agent on one table at one budget. `turns` and `rollouts` are UCT's options."""

    table: str
    agent: str
    budget: int
    turns: int | None = None
    rollouts: bool = False

    def spec(self) -> str:
        """The agent as `evaluate` takes it."""
        parts = [self.agent]
        if self.turns is not None:
            parts.append(f"turns={self.turns}")
        if self.rollouts:
            parts.append("rollouts=true")
        return ":".join(parts)


@dataclass(frozen=True)
class Scope:
    """The scope of a run.

    Attributes:
        allowance: the work that a slow cell may take. With None, each gets the paper's 1,000 users a group.
        source: what stands before a table's name to make a model's name.
    """

    allowance: int | None = ALLOWANCE
    seed: int = 0
    tables: tuple[str, ...] = tuple(printed.ACCURACY)
    budgets: tuple[int, ...] = printed.BUDGETS
    source: str = "paper/"

    def cells(self, table: str, model: GroupModel) -> list[Cell]:
        """All that the tables and figures need of one model."""
        cells = [Cell(table, agent, max(self.budgets)) for agent in BASELINES]
        cells += [Cell(table, agent, budget) for agent in PLANNERS for budget in self.budgets]
        if table in printed.BY_FACTOR:
            cells += [factor_cell(table, model, factor) for factor in printed.FACTORS]
        if table in ROLLOUT_TABLES:
            cells += [Cell(table, "uct", budget, rollouts=True) for budget in self.budgets]
        return cells

    def seed_for(self, cell: Cell) -> int:
        """Agents meet the same users on one table and budget. Other cells are independent of those."""
        return 10_000 * self.seed + 100 * list(printed.ACCURACY).index(cell.table) + cell.budget

    def users(self, cell: Cell, model: GroupModel) -> int:
        """How many users a cell gets: as many of each group, or none."""
        if cell.agent == "greedy":
            return GREEDY_USERS // model.groups**2 * model.groups
        if cell.agent not in SLOW or self.allowance is None:
            return USERS_PER_GROUP * model.groups
        affordable = self.allowance * _allowances(cell) / _interview_work(cell, model)
        per_group = min(USERS_PER_GROUP, int(affordable / model.groups))
        if per_group < 2 or per_group * model.groups < FEWEST_USERS:
            return 0
        return per_group * model.groups


def factor_turns(model: GroupModel, factor: int) -> int:
    """UCT's turns for a question at the effort that Table 2 calls k."""
    return factor * model.groups * len(model.questions)


def factor_cell(table: str, model: GroupModel, factor: int) -> Cell:
    """A cell of Table 2."""
    return Cell(table, "uct", FACTOR_BUDGET, factor_turns(model, factor))


def _allowances(cell: Cell) -> int:
    if cell.agent == "lookahead" and cell.budget > LOOKAHEAD_MAX_BUDGET:
        return 0
    if cell.table in GROUP_TABLES and cell == Cell(cell.table, "uct", GROUP_BUDGET):
        return GROUP_FIGURE_PRIORITY
    return 1


def _interview_work(cell: Cell, model: GroupModel) -> float:
    """What one user's interview costs, in turns of UCT."""
    if cell.agent == "lookahead":
        return STEP_COST * EFFORT * sum(range(1, cell.budget))
    work = 0.0
    for left in range(1, cell.budget + 1):
        turns = cell.turns or paper_turns(model, left)
        work += turns
        if cell.rollouts:
            work += turns * left * ROLLOUT_QUESTION_COST
    return work
