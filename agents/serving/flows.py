"""The flows: what a new user is asked before they see their list. `serve` offers them, and `backtest` compares them."""

from typing import NamedTuple


class Flow(NamedTuple):
    """One way to begin.

    Attributes:
        favourites: whether the user is asked to search for and name favourites.
        questions: whether they are asked about one item at a time.
        screens: whether they tap tiles on screens.
        topics: whether topics, such as genres, are offered beside items.
    """

    name: str
    description: str
    favourites: bool = False
    questions: bool = False
    screens: bool = False
    topics: bool = False


FLOWS = {
    flow.name: flow
    for flow in (
        Flow("nothing", "Ask nothing, and show the list at once."),
        Flow("favourites", "Ask the user to name favourites.", favourites=True, topics=True),
        Flow("questions", "Ask about one item at a time.", questions=True),
        Flow("screens", "Show screens of items to tap.", screens=True),
        Flow("topics", "Show screens of items and topics to tap.", screens=True, topics=True),
        Flow(
            "full",
            "Ask for favourites, and then offer screens or single questions.",
            favourites=True,
            questions=True,
            screens=True,
            topics=True,
        ),
    )
}
DEFAULT_FLOW = "full"
