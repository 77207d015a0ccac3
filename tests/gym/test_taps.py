import numpy as np
from scipy.sparse import csr_array

from coldstart_gym.users.taps import topic_shares, topic_taps

MEMBERS = csr_array(np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]]))
LIKES = csr_array(np.array([[1, 0, 0, 0, 0, 0], [1, 1, 1, 1, 0, 0], [0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 0]]))


def test_a_user_taps_the_topics_that_they_favour():
    shares = topic_shares(LIKES, MEMBERS)
    assert shares.tolist() == [0.5, 0.5]
    assert topic_taps(LIKES, MEMBERS, shares).tolist() == [[True, False], [True, False], [False, True], [False, False]]


def test_without_a_lift_one_liked_item_is_enough():
    assert topic_taps(LIKES, MEMBERS, np.full(2, 0.5), lift=0)[1].tolist() == [True, True]


def test_no_tap_depends_on_an_item_outside_the_evidence():
    evidence = np.array([False, True, True, True, True, False])
    other_likes = LIKES.toarray()
    other_likes[:, ~evidence] = 1 - other_likes[:, ~evidence]
    taps = [
        topic_taps(likes, MEMBERS, topic_shares(likes, MEMBERS, evidence), evidence)
        for likes in (LIKES, csr_array(other_likes))
    ]
    assert taps[0].any()
    assert (taps[0] == taps[1]).all()
