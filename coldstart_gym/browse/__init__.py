"""Click logs as anonymous visits, what is known of a site's pages, and a synthetic site."""

from typing import TYPE_CHECKING

from coldstart_gym._util.lazy import lazy_exports
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.synthetic import news_site
from coldstart_gym.browse.visits import Visits

if TYPE_CHECKING:
    from coldstart_gym.browse.logs import read_visits
    from coldstart_gym.browse.side_files import read_site

__all__ = ["Site", "Visits", "news_site", "read_site", "read_visits"]
__getattr__ = lazy_exports(__name__, read_site=f"{__name__}.side_files", read_visits=f"{__name__}.logs")
