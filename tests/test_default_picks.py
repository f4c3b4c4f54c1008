"""Cold starts, the default strategy and hunts."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import arpal
from loops import blobs, label

COLD_STARTS = ["precluster", "random", "two_stage"]
MODELS = [None, arpal.SVC(C=10)]


def near_copies(n_originals, n_copies):
    """Rows, labels, and which original each row is a slightly noisy copy of."""
    X, y = blobs(n_originals)
    originals = np.repeat(np.arange(n_originals), n_copies)
    noise = 1e-3 * np.random.default_rng(1).normal(size=(len(originals), X.shape[1]))
    return X[originals] + noise, y[originals], originals


def needles(n_rows=4000, n_rare=20):
    X, y = blobs(n_rows, 12, n_classes=8, spread=0.6)
    kept = (y != 0) | (np.arange(n_rows) < 8 * n_rare)
    return X[kept], y[kept]


@pytest.mark.parametrize("cold_start", COLD_STARTS)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_cold_starts_need_no_labels(cold_start, model):
    X, y = blobs(600, spread=0.5)
    learner = arpal.ActiveLearner(X, model=model, cold_start=cold_start)
    unanswered = [*learner.query(10), *learner.query(10)]
    asked = np.append(unanswered, label(learner, y, 5))
    assert len(set(asked)) == 70
    assert np.mean(learner.predict() == y) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_precluster_asks_for_the_middle_of_every_cluster(seed):
    X, y = blobs(2000, 16, n_classes=20, spread=0.2)
    ids = arpal.ActiveLearner(X[:200], random_state=seed).query(20)
    assert len(set(y[ids])) >= 19
    middles = np.array([X[:200][y[:200] == it].mean(axis=0) for it in range(20)])
    distances = np.linalg.norm(X[:200] - middles[y[:200]], axis=1)
    assert distances[ids].mean() < distances.mean()


def test_two_stage_draws_near_a_known_positive():
    X, y = needles(n_rare=100)
    distances = cdist(X[:1], X)[0]
    learner = arpal.ActiveLearner(X, cold_start="two_stage", target_class=0)
    learner.teach([0], [0])
    last = label(learner, y, 4, batch_size=100)[-1]
    # Three standard errors of a uniform draw.
    assert distances[last].mean() < distances.mean() - 3 * distances.std() / 10


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_class_far_from_the_boundary_is_found(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 5))
    y = (X[:, 0] > 0).astype(int)
    X[-20:], y[-20:] = X[-20:] / 3 + [7, 0, 0, 0, 0], 2
    # Rows on the boundary that margin sampling prefers to them abound.
    X[40:2000, 0] /= 50
    learner = arpal.ActiveLearner(X, model=model, cold_start="random")
    learner.teach(np.arange(40), y[:40])
    assert 2 in y[label(learner, y, 8)]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(("size", "n_originals", "n_copies"), [(10, 300, 20), (1000, 3000, 5)])
def test_a_batch_holds_no_near_duplicates(model, size, n_originals, n_copies):
    X, y, originals = near_copies(n_originals, n_copies)
    first = np.arange(60) * n_copies

    def n_distinct(strategy):
        learner = arpal.ActiveLearner(X, model=model, strategy=strategy)
        learner.teach(first, y[first])
        return len(set(originals[learner.query(size)]))

    assert n_distinct("auto") >= 0.99 * size
    assert n_distinct("margin") <= 0.5 * size


@pytest.mark.parametrize("size", [10, 1000])
def test_a_first_batch_holds_no_near_duplicates(size):
    X, _, originals = near_copies(3000, 5)
    assert len(set(originals[arpal.ActiveLearner(X).query(size)])) >= 0.99 * size


def test_near_duplicates_of_pending_and_labelled_rows_wait():
    X, y, originals = near_copies(300, 20)
    learner = arpal.ActiveLearner(X)
    asked = np.concatenate([*label(learner, y, 10), learner.query(10), learner.query(10)])
    assert len(set(originals[asked])) >= 0.97 * len(asked)


@pytest.mark.parametrize("strategy", ["auto", "most_relevant"])
def test_a_hunt_finds_a_rare_class_from_one_positive(strategy):
    X, y = needles()
    answers = np.where(y == 0, "keep", "drop")
    learner = arpal.ActiveLearner(X, strategy=strategy, target_class="keep")
    learner.teach([0], ["keep"])
    assert 1 + np.count_nonzero(y[label(learner, answers, 6)] == 0) >= 19


def test_a_hunt_without_a_positive_explores_until_it_has_one():
    X, y = needles()
    learner = arpal.ActiveLearner(X, target_class=0)
    assert np.count_nonzero(y[label(learner, y, 15)] == 0) >= 19
    assert np.mean(learner.predict() == y) > 0.8


def test_a_rare_class_is_predicted_without_any_setting():
    X, y = needles()
    learner = arpal.ActiveLearner(X)
    learner.teach([0], [True])
    label(learner, y == 0, 12)
    predicted = learner.predict()
    assert predicted[y == 0].mean() >= 0.9
    assert predicted[y != 0].mean() < 0.002
