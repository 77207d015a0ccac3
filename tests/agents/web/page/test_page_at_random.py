"""A user who does things at random, on a site that fails at random. Page, state and record must hold what was done.

`COLDSTART_PAGE_SEEDS=40` plays more users than the default.
"""

import os
import random
from collections import Counter
from copy import deepcopy

import pytest

SEEDS = int(os.environ.get("COLDSTART_PAGE_SEEDS", "2"))
MOVES = 45
SCREEN_WITH_EVERY_TILE_IN_VIEW = (1280, 1100)
RATINGS = ["1 star", "3 stars", "4 stars", "I don't know it"]
REACTIONS = ["Not for me", "Already have it"]
GENRES = ["Horror", "Western", "Documentary"]


class Diary:
    """What the user has done, kept without a look at the page's own account of it."""

    def __init__(self):
        self.steps = []  # (whether it cost a turn, {id: words})
        self.taps = set()

    def submitted(self):
        return {item: words for _, step in self.steps for item, words in step.items()}

    def open_taps(self):
        return {item for item in self.taps if self.submitted().get(item, "Skipped") == "Skipped"}

    def everything(self):
        return self.submitted() | dict.fromkeys(self.open_taps(), "Liked")

    def turns(self):
        return [step for is_turn, step in self.steps if is_turn and step]

    def volunteer(self, item, words):
        self.steps.append((False, {item: words}))

    def reject(self, topic):
        self.volunteer(topic, "Not for me")
        self.taps.discard(topic)

    def change(self, item, words):
        if words == "Not for me" and self.submitted()[item] in ("Liked", "Passed over", "Skipped"):
            self.reject(item)  # a tile's topic is rejected for good, and not as a part of its screen
        next(step for _, step in reversed(self.steps) if item in step)[item] = words

    def remove(self, item):
        if item not in self.open_taps():
            for _, step in self.steps:
                step.pop(item, None)
        self.taps.discard(item)

    def go_back(self):
        turn = self.turns()[-1]
        self.taps |= {item for item, words in turn.items() if words == "Liked" == self.submitted()[item]}
        turn.clear()


class RandomUser:
    """Each move is a method. It returns False if the page does not offer that move now."""

    WEIGHTS = (
        *[("tap", 8), ("submit_screen", 4), ("rate", 4), ("switch_form", 2), ("go_back", 3), ("add_favourite", 3)],
        *[("change", 3), ("remove", 3), ("reload", 3), ("outage", 4), ("check", 1), ("start_again", 0.3)],
        *[("react", 5), ("reject_topic", 5), ("add_topic", 1.5), ("show_more", 1)],
    )

    def __init__(self, visitor, seed):
        self.visitor = visitor
        self.page = visitor.page
        self.random = random.Random(seed)
        self.diary = Diary()
        self.played = Counter()

    def play(self):
        names, weights = zip(*self.WEIGHTS, strict=True)
        while self.played.total() < MOVES:
            (name,) = self.random.choices(names, weights)
            if getattr(self, name)() is not False:
                print(name, self.visitor.site.fault)  # shown if the test fails
                self.played[name] += 1
                self.catch_up()
        self.check()

    def catch_up(self):
        if self.visitor.site.fault is None:
            self.visitor.settle()

    def press(self, target):
        self.visitor.press(target, clicks=self.random.choice([1, 1, 2]))

    def is_asked(self, selector):
        """Go to the questions, and see whether they are of this form and ready."""
        if not self.page.url.endswith("#questions"):
            self.press("Your taste")
        return self.page.locator(f"#question[aria-busy=false] {selector}").count() > 0

    def tap(self):
        if not self.is_asked(".screen"):
            return False
        shown = self.visitor.shown()
        place = self.random.randrange(len(shown))
        self.press(self.visitor.tiles.nth(place))
        if self.diary.submitted().get(shown[place]) != "Not for me":
            self.diary.taps ^= {shown[place]}
        assert set(self.visitor.ticked()) == self.diary.open_taps() & set(shown)
        return True

    def reject_topic(self):
        """On its tile, or undo that."""
        if not self.is_asked(".reject"):
            return False
        shown = self.visitor.shown()
        topic = self.random.choice([item for item in shown if item.startswith("topic:")])
        self.press(self.page.locator(f"[data-key='reject {topic}']"))
        if self.diary.submitted().get(topic) == "Not for me":
            self.diary.remove(topic)
        else:
            self.diary.reject(topic)
            assert self.visitor.shown() == shown
        return True

    def react(self):
        """To a pick of whichever list is on show, and sometimes undo that."""
        picks = self.visitor.picks(":not(.removed)")
        if not picks:
            return False
        item, words = self.random.choice(picks), self.random.choice(REACTIONS)
        self.press(self.visitor.pick(item).get_by_role("button", name=words))
        self.catch_up()
        if self.random.random() < 0.3:
            self.press(self.visitor.pick(item).get_by_role("button", name="Undo"))
        else:
            self.diary.volunteer(f"pick {item}", words)
        return True

    def show_more(self):
        more = self.visitor.control("Show more")
        return more.is_visible() and self.press(more)

    def submit_screen(self):
        if not self.is_asked(".screen"):
            return False
        shown = set(self.visitor.shown())
        button, rest = self.random.choice([("#next", "Passed over"), ("#next", "Passed over"), ("#skip", "Skipped")])
        self.press(self.page.locator(button))
        others = dict.fromkeys(shown - self.diary.submitted().keys(), rest)
        self.diary.steps.append((True, others | dict.fromkeys(shown & self.diary.open_taps(), "Liked")))
        self.diary.taps -= shown
        return True

    def rate(self):
        if not self.is_asked(".single"):
            return False
        item = self.visitor.id_of(self.page.locator("#question"))
        words = self.random.choice([*RATINGS, "Skipped"])
        self.press("Skip" if words == "Skipped" else words)
        self.diary.steps.append((True, {item: words}))
        return True

    def switch_form(self):
        self.is_asked("*")
        other = self.page.locator("#forms [aria-pressed=false]")
        return other.is_visible() and self.press(other)

    def go_back(self):
        self.is_asked("*")
        assert self.visitor.control("Back").is_visible() == bool(self.diary.turns())
        if not self.diary.turns():
            return False
        self.press("Back")
        return self.diary.go_back()

    def add_favourite(self):
        """Half of the time it is an item that has come up before."""
        model = self.visitor.site.model
        films = {item.removeprefix("pick ") for item in self.diary.everything() if not item.startswith("topic:")}
        known = sorted(films - {"1"})  # film 1 has markup for a title
        item = self.random.choice(known if known and self.random.random() < 0.5 else range(2, model.items))
        if self.diary.submitted().get(str(item)) == "Favourite":
            return False
        self.press("Favourites")
        assert self.visitor.add_favourite(model.titles[model.catalogue.position(item)]) == str(item)
        return self.diary.volunteer(str(item), "Favourite")

    def add_topic(self):
        genre = self.random.choice(GENRES)
        topic = f"topic:genres={genre}"
        if self.diary.submitted().get(topic) == "Favourite":
            return False
        self.press("Favourites")
        assert self.visitor.add_favourite(genre) == topic
        return self.diary.volunteer(topic, "Favourite")

    def change(self):
        items = sorted(self.diary.submitted().keys() - self.diary.open_taps())
        if not items:
            return False
        item = self.random.choice(items)
        self.press("Your answers")
        self.press(self.visitor.row(item).locator(".summary"))
        editor = self.page.locator(".editor")
        words = self.random.choice(
            RATINGS if editor.locator(".stars").count() else editor.locator("button").all_inner_texts()
        )
        self.press(words)
        self.press("Done")
        return self.diary.change(item, words)

    def remove(self):
        """And sometimes undo that."""
        if not self.diary.everything():
            return False
        item = self.random.choice(sorted(self.diary.everything()))
        before = deepcopy(self.diary)
        self.press("Your answers")
        self.press(self.visitor.row(item).locator(".remove"))
        self.diary.remove(item)
        undo = self.visitor.row(item).locator(".undo")
        if self.random.random() < 0.4 and undo.count() and (item in before.open_taps() or item not in before.taps):
            self.catch_up()
            self.press(undo)
            self.diary = before
        return self.press("Done")

    def reload(self):
        self.page.reload()
        assert self.visitor.answers() == self.diary.everything()

    def outage(self):
        if self.visitor.site.fault:
            self.visitor.reconnect()
        else:
            self.visitor.site.fault = self.random.choice(["down", "lost reply", "slow", "signed out"])

    def start_again(self):
        for name in ("Your picks", "Start again", "Start again"):
            self.press(name)
        self.diary = Diary()

    def check(self):
        self.visitor.reconnect()
        interview = self.visitor.check_everywhere(self.diary.everything())
        assert interview.spent == len(self.diary.turns()) + bool(self.diary.open_taps())


@pytest.mark.parametrize("seed", range(SEEDS))
def test_page_state_and_record_agree_with_what_was_done(visit, open_site, seed):
    user = RandomUser(visit("questions", open_site(screens=4), SCREEN_WITH_EVERY_TILE_IN_VIEW), seed)
    user.play()
    assert len(user.played) >= 10
