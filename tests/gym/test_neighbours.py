"""The search for the nearest rows of a sparse matrix."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.preprocessing import normalize

from coldstart_gym.catalogue import neighbours
from coldstart_gym.catalogue.neighbours import nearest_rows


def recall(found, queries, pool):
    """The share of the found rows whose product is among the query's true largest."""
    products = (queries @ pool.T).toarray()
    least = np.sort(products)[:, -found.rows.shape[1], None]
    return np.mean((found.rows >= 0) & (np.take_along_axis(products, found.rows, axis=1) >= least - 1e-6))


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(neighbours, "SHARED_STEPS", 0)
    monkeypatch.setattr(neighbours, "LEAST_STEPS", 300)


def test_a_small_search_is_exact():
    matrix = random_array((330, 40), density=0.2, format="csr", dtype=np.float32, rng=0)
    found = nearest_rows(matrix[:30], matrix[30:], 5)
    products = (matrix[:30] @ matrix[30:].T).toarray()
    np.testing.assert_array_equal(found.rows, np.argsort(-products)[:, :5])
    np.testing.assert_allclose(found.products, -np.sort(-products)[:, :5], rtol=1e-5)


def test_earlier_rows_win_ties_and_unrelated_ones_are_left_out():
    pool = csr_array(np.array([[0, 1], [0.5, 0], [0.52, 0], [0.9, 0]], np.float32))
    query = csr_array(np.array([[1, 0]], np.float32))
    assert nearest_rows(query, pool, 4).rows.tolist() == [[3, 2, 1, -1]]
    assert nearest_rows(query, pool, 4, resolution=0.1).rows.tolist() == [[3, 1, 2, -1]]


def test_a_rare_feature_finds_its_rows_though_a_common_one_is_cut_short(few_steps):
    rows = np.arange(3000)
    features = np.zeros((len(rows), 301), np.float32)
    features[:, 300] = 0.3
    features[rows, rows // 10] = 1
    found = nearest_rows(csr_array(features[::50]), csr_array(features), 10)
    assert (found.rows // 10 == rows[::50, None] // 10).all()


def test_embeddings_need_no_steps_in_the_index(few_steps):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 32)).repeat(10, axis=0) + 0.3 * rng.normal(size=(2000, 32))
    matrix = csr_array(normalize(rng.permutation(vectors)), dtype=np.float32)
    found = nearest_rows(matrix[:50], matrix[50:], 5, is_dense=np.ones(32, np.bool_))
    assert recall(found, matrix[:50], matrix[50:]) > 0.9
