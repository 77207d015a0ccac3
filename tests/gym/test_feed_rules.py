"""How ratings and labels become a feed."""

import hashlib
import logging

import numpy as np
import pandas as pd
import pytest

from coldstart_gym import InputError
from coldstart_gym.envs.ids import setting_for

SPLITS = ("train", "validation", "test")


def feed(ratings, items=None, split="test"):
    return setting_for("ColdStart-Feed-v0", ratings=ratings, items=items, split=split, budget=1)


def test_the_splits_share_the_model_and_no_user(cinema):
    settings = [feed(*cinema, split) for split in SPLITS]
    assert len({setting.model.fingerprint for setting in settings}) == 1
    assert sorted(np.concatenate([setting.users.ids for setting in settings])) == list(range(800))


def test_a_user_taps_the_paying_items_that_they_rated_highly(cinema):
    ratings, _ = cinema
    model, users, *_ = feed(*cinema)
    taps = users.matrix[:, model.topic_count :].tocoo()
    paying = model.item_ids[model.topic_count :]
    liked = ratings[(ratings.rating >= 4) & ratings.item.isin(paying) & ratings.user.isin(users.ids)]
    assert set(zip(users.ids[taps.row], paying[taps.col], strict=True)) == set(zip(liked.user, liked.item, strict=True))


def test_no_tap_on_a_topic_depends_on_a_paying_item_and_no_rule_on_a_test_user(cinema):
    ratings, items = cinema
    model, users, *_ = feed(ratings, items)
    is_changed = ratings.user.isin(users.ids) & ratings.item.isin(model.item_ids)
    changed = feed(ratings.assign(rating=ratings.rating.mask(is_changed, 6 - ratings.rating)), items)
    assert changed.model.fingerprint == model.fingerprint
    differences = (changed.users.matrix != users.matrix).sum(axis=0)
    assert model.topic_count >= 3 and users.matrix[:, : model.topic_count].nnz > 100
    assert not differences[: model.topic_count].any() and differences.any()


def test_the_order_of_the_rows_changes_nothing(cinema):
    ordered = feed(*cinema)
    shuffled = feed(*(table.sample(frac=1, random_state=0) for table in cinema))
    assert shuffled.model.fingerprint == ordered.model.fingerprint
    assert (shuffled.users.ids == ordered.users.ids).all()
    assert (shuffled.users.matrix != ordered.users.matrix).nnz == 0


def test_words_of_titles_stand_in_for_labels(cinema):
    ratings, items = cinema
    worded = pd.DataFrame({"item": items.item, "title": items.genres + " no. " + items.item})
    assert feed(ratings, worded).model.fingerprint == feed(ratings, items).model.fingerprint


def test_the_same_label_in_two_columns_makes_two_topics(cinema):
    ratings, items = cinema
    columns = {"category": items.genres, "tags": np.roll(items.genres, 1)}
    model = feed(ratings, pd.DataFrame({"item": items.item, **columns})).model
    assert {"topic: horror (category)", "topic: horror (tags)"} <= set(model.titles)


def test_without_labels_or_titles_there_is_nothing_to_ask(cinema, caplog):
    with caplog.at_level(logging.WARNING):
        assert feed(cinema[0]).model.topic_count == 0
    assert "no topics" in caplog.text


def test_a_handful_of_users_is_refused(cinema):
    with pytest.raises(InputError, match="too few for a feed"):
        feed(cinema[0].query("user < 8"))


@pytest.mark.parametrize(
    ("data_set", "users", "model_hash", "taps_hash"),
    [
        ("toys", [9753, 3864, 5795], "01c378b2f46fbcaf", "3498d84df863083c"),
        ("sports", [17855, 7070, 10673], "a989a5adc1b236fb", "71e62d552248eaa8"),
        ("papers", [2825, 1096, 1630], "b96bdb681f414132", "1bca178e48d6b790"),
        ("shop", [2159, 882, 1285], "ad61a73b3336d3c1", "2694c32a5b4bc64e"),
    ],
)
def test_the_public_feeds_never_change(shared_data, data_set, users, model_hash, taps_hash):
    settings = [setting_for("ColdStart-Feed-v0", data_set=data_set, split=split) for split in SPLITS]
    assert [setting.users.count for setting in settings] == users
    assert settings[0].model.fingerprint == model_hash
    taps = b"".join(setting.users.matrix.toarray().astype(np.uint8).tobytes() for setting in settings[1:])
    assert hashlib.sha256(taps).hexdigest()[:16] == taps_hash
