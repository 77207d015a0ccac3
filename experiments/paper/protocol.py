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

SLOW = ("uct", "lookahead")

ROLLOUT_TABLES = ("netflix-8", "goodreads-8")  # Figure 4
CURVE_GROUPS = (4, 16)  # Figure 5
GROUP_TABLES, GROUP_BUDGET = ("netflix-8", "netflix-16"), 15  # Figure 6
BELIEF_TABLE, BELIEF_GROUP, BELIEF_BUDGET = "netflix-8", 4, 10  # Figure 3
TREE_TABLE = "netflix-16"  # Figure 1b


class Cell(NamedTuple):
    """One agent on one table at one budget. `turns` and `rollouts` are UCT's options."""

    table: str
    agent: str
    budget: int
    turns: int | None = None
    rollouts: bool = False

    def spec(self) -> str:
        """The agent as `evaluate` takes it."""
        return self.agent + (f":turns={self.turns}" if self.turns else "") + ":rollouts=true" * self.rollouts


@dataclass(frozen=True)
class Protocol:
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
        # The tree and the bandit ignore the budget, so their longest run holds the shorter ones.
        cells = [Cell(table, agent, max(self.budgets)) for agent in ("tree", "cbb")]
        cells += [Cell(table, agent, t) for agent in ("fixed", "greedy", "lookahead", "uct") for t in self.budgets]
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
        per_group = min(USERS_PER_GROUP, int(self.allowance * _priority(cell) / _work(cell, model) / model.groups))
        return per_group * model.groups if per_group >= 2 and per_group * model.groups >= FEWEST_USERS else 0


def factor_cell(table: str, model: GroupModel, factor: int) -> Cell:
    """A cell of Table 2."""
    return Cell(table, "uct", 5, factor * model.groups * model.feedback.questions)


def _priority(cell: Cell) -> float:
    """Figure 6 splits its users by group, so it needs more of them. `lookahead` matters at short budgets."""
    if cell.agent == "lookahead":
        return float(cell.budget <= 5)
    return 6 if cell == Cell(cell.table, "uct", GROUP_BUDGET) and cell.table in GROUP_TABLES else 1


def _work(cell: Cell, model: GroupModel) -> float:
    """Of one user's interview."""
    if cell.agent == "lookahead":
        return STEP_COST * EFFORT * sum(range(1, cell.budget))
    # A rollout adds a question for each one left, and a question costs about a quarter of a turn.
    turns = {left: cell.turns or paper_turns(model, left) for left in range(1, cell.budget + 1)}
    return sum(count * (1 + cell.rollouts * left / 4) for left, count in turns.items())
