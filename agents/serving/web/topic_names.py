"""What the server calls a topic. The fit names learned topics in English, and some of them after two of their items."""

import re

from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.web.words import Words
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.topics import Topic
from coldstart_gym.topics.definitions import Source
from coldstart_gym.topics.titles import short_title

_AFTER_ITEMS = re.compile(r"(?P<kind>.+?) like (?P<titles>.+)")
_AND = " and "


def topic_name(topic: Topic, fitted: Topic, catalogue: Catalogue, words: Words) -> str:
    """In the page's `words`, and without the title of an item that is hidden.

    Args:
        topic, fitted: the topic with only the items that may be shown, and as the model has it.
    """
    name = printable(topic.name)
    if topic.source is not Source.LEARNED:
        return name
    parts = _AFTER_ITEMS.fullmatch(name)
    if parts is None:
        terms, _, last = name.rpartition(_AND)
        if terms and last == "more":
            return words.say("topicNames.andMore", terms=terms)
        return _listed([terms, last] if terms else [last], words)

    examples = [printable(short_title(catalogue.label(position))) for position in topic.example_positions.tolist()]
    titles = _titles_in(parts["titles"], examples)
    has_lost_examples = not set(fitted.examples) <= set(topic.examples)
    if has_lost_examples and not set(titles) <= set(examples):
        titles = examples[:2]
    key = "topicNames.moreLike" if parts["kind"] == "More" else "topicNames.kindLike"
    return words.say(key, kind=parts["kind"], titles=_listed(titles, words))


def _titles_in(text: str, examples: list[str]) -> list[str]:
    """The one or two titles of "Romeo and Juliet and Emma"."""
    if text in examples:
        return [text]
    first = next((title for title in examples if text.startswith(title + _AND)), None)
    return text.split(_AND, 1) if first is None else [first, text.removeprefix(first + _AND)]


def _listed(parts: list[str], words: Words) -> str:
    return words.say("topicNames.both", first=parts[0], second=parts[1]) if len(parts) == 2 else "".join(parts)
