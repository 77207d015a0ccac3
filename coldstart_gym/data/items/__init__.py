"""Read item files into what a catalogue knows of each item."""

from coldstart_gym.data.items.reader import find_items_file, read_item_list, read_items, read_titles
from coldstart_gym.data.items.table import ItemTable

__all__ = ["ItemTable", "find_items_file", "read_item_list", "read_items", "read_titles"]
