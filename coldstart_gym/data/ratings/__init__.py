"""Read who rated or chose what."""

from typing import TYPE_CHECKING

from coldstart_gym._util.lazy import lazy_exports
from coldstart_gym.data.ratings.matrix import Ratings
from coldstart_gym.data.ratings.options import ReadingOptions

if TYPE_CHECKING:
    from coldstart_gym.data.ratings.reader import read_ratings

__all__ = ["Ratings", "ReadingOptions", "read_ratings"]
__getattr__ = lazy_exports(__name__, read_ratings="coldstart_gym.data.ratings.reader")
