"""The click-stream agents by name."""

from collections.abc import Callable
from typing import TypeAlias

from coldstart_gym.agents.browse.base import PageAgent
from coldstart_gym.agents.browse.baselines import Markov, Popular
from coldstart_gym.agents.browse.batch import BatchAgent
from coldstart_gym.agents.browse.blend import Blend
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.node import NodeAgent
from coldstart_gym.agents.browse.shortlist import ScoringAgent

Builder: TypeAlias = Callable[[Knowledge], PageAgent]

# These need only what a routes file holds.
SERVED: dict[str, Callable[[Knowledge], ScoringAgent]] = {
    "blend": lambda known: Blend(known.traffic, known.site, known.is_private, known.ranker),
    "node": NodeAgent,
    "batch": BatchAgent,
    "markov": Markov,
    "popular": Popular,
}


def all_agents() -> dict[str, Builder]:
    """The served agents and the rivals, which refit on past visits and so run only in a replay."""
    # Imported here to keep scikit-learn out of a server.
    from coldstart_gym.agents.browse.filterbots import Filterbots
    from coldstart_gym.agents.browse.neighbours import STAN, VSKNN
    from coldstart_gym.agents.browse.stereotypes import Stereotypes
    from coldstart_gym.agents.browse.triadic import Triadic

    return {
        **SERVED,
        "vsknn": VSKNN,
        "stan": STAN,
        "filterbots": Filterbots,
        "triadic": Triadic,
        "stereotypes": Stereotypes,
    }
