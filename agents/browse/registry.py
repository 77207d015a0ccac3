"""The click-stream agents by name."""

from collections.abc import Callable
from typing import TypeAlias

from coldstart_gym.agents.browse.base import Agent
from coldstart_gym.agents.browse.batch import Batch
from coldstart_gym.agents.browse.blend import Blend
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.node import Node
from coldstart_gym.agents.browse.yardsticks import Markov, Popular

Builder: TypeAlias = Callable[[Knowledge], Agent]

# These need only what a routes file holds.
SERVED: dict[str, Builder] = {
    "blend": lambda known: Blend(known.traffic, known.site, known.ranker),
    "node": Node,
    "batch": Batch,
    "markov": lambda known: Markov(known.traffic),
    "popular": lambda known: Popular(known.traffic),
}


def all_agents() -> dict[str, Builder]:
    """The served agents and the paper's rivals, which refit on past visits and so run only in a replay."""
    # Imported here to keep scikit-learn out of a server.
    from coldstart_gym.agents.browse.filterbots import Filterbots
    from coldstart_gym.agents.browse.stereotypes import Stereotypes
    from coldstart_gym.agents.browse.triadic import Triadic

    return {**SERVED, "filterbots": Filterbots, "triadic": Triadic, "stereotypes": Stereotypes}
