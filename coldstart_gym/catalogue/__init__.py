"""The items: their ids, what the item file says about them, and the features and filters made from that."""

from coldstart_gym.catalogue.attributes import Attributes
from coldstart_gym.catalogue.filters import Where
from coldstart_gym.catalogue.ids import ItemId, id_list, plain_id
from coldstart_gym.catalogue.items import Catalogue

__all__ = ["Attributes", "Catalogue", "ItemId", "Where", "id_list", "plain_id"]
