"""Models of a first feed, whose screens mix topics and recommendations. docs/environments/feed.md has the rules."""

from coldstart_gym.models.feed.learned import LearnedFeed
from coldstart_gym.models.feed.model import FeedBeliefs, FeedModel, Rules
from coldstart_gym.models.feed.world import MadeUpFeed

__all__ = ["FeedBeliefs", "FeedModel", "LearnedFeed", "MadeUpFeed", "Rules"]
