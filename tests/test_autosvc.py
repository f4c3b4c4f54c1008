import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import arpal
from arpal.auto import landmarks, machine, plan
from arpal.auto.tuning import Prior
from loops import RANKINGS, blobs, label, svc_learner


def topics(n_rows, n_words=3000, n_classes=4, seed=0):
    """Word counts of short texts, a quarter of whose words belong to their class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    words = rng.integers(n_words, size=(n_rows, 24))
    words[:, :6] = 40 * y[:, None] + rng.integers(40, size=(n_rows, 6))
    owners = np.repeat(np.arange(n_rows), 24)
    return sparse.csr_array((np.ones(words.size), (owners, words.ravel())), (n_rows, n_words)), y


POOLS = {"narrow": blobs(600, spread=0.7), "wide": blobs(600, 150, spread=3), "sparse": topics(600)}


def taught(X, y, n_labels, **options):
    learner = arpal.ActiveLearner(X, **options)
    label(learner, y, n_labels // 10)
    return learner


def accuracy(learner, y):
    return np.mean(learner.predict() == y)


@parametrize_with_checks([arpal.AutoSVC()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_and_a_grid_search():
    X, y = blobs(150, spread=0.5)
    pipeline = make_pipeline(StandardScaler(), arpal.AutoSVC())
    search = GridSearchCV(pipeline, {"autosvc__random_state": [0, 1]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.95


@pytest.mark.parametrize("kind", POOLS)
def test_the_model_takes_raw_rows_and_needs_no_pool(kind):
    X, y = POOLS[kind]
    learner = taught(X[:500], y, 60)
    model = pickle.loads(pickle.dumps(learner.model_))
    assert model.score(X[500:], y[500:]) > 0.85
    np.testing.assert_array_equal(learner.decision_function(), model.decision_function(X[:500]))
    np.testing.assert_allclose(
        model.decision_function(X[7:8]), model.decision_function(X)[7:8], atol=1e-5
    )
    assert sum(model.choices_["views"].values()) == pytest.approx(1)
    assert clone(model).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.85


@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize("target", [None, 1])
def test_threads_memory_and_saving_change_no_pick(kind, target, tmp_path):
    X, y = POOLS[kind]
    expected = label(arpal.ActiveLearner(X, target_class=target, n_threads=2), y, 11)
    lean = arpal.ActiveLearner(X, target_class=target, n_threads=1, memory_bytes=200_000)
    batches = label(lean, y, 7)
    lean.save(tmp_path / "saved.arpal")
    batches += label(arpal.ActiveLearner.load(tmp_path / "saved.arpal", X), y, 4)
    assert batches == expected


def test_the_pools_shape_saves_labels():
    X, y = make_moons(3000, noise=0.06, random_state=0)
    gains = []
    for ids in np.arange(40).reshape(5, 8):
        learner = arpal.ActiveLearner(X)
        learner.teach(ids, y[ids])
        gains.append(accuracy(learner, y) - arpal.AutoSVC().fit(X[ids], y[ids]).score(X, y))
    assert np.mean(gains) > 0


@pytest.mark.parametrize("n_features", [6, 140])
def test_clusters_that_ignore_the_classes_are_given_up(n_features):
    rng = np.random.default_rng(0)
    offsets = rng.normal(size=(1500, n_features)) * np.where(np.arange(n_features) < 6, 1, 0.2)
    X = 2 * rng.normal(size=(5, n_features))[rng.integers(5, size=1500)] * (n_features > 6)
    X[:, :2] = 8 * rng.integers(3, size=(1500, 2))
    y = offsets[:, 2] > offsets[:, 3]
    X += offsets
    plain = svc_learner(X)
    label(plain, y, 15)
    assert accuracy(taught(X, y, 150), y) > max(0.9, accuracy(plain, y))


def test_units_offsets_and_heavy_tails_do_not_matter():
    X, y = blobs(1000, 6, spread=0.7)
    plain = accuracy(taught(X, y, 100), y)
    X = np.exp(2 * X) * 10.0 ** np.arange(-6, 9, 2.5)
    X[:, -1] += 1.7e9
    assert accuracy(taught(X, y, 100), y) > plain - 0.03


def test_irrelevant_columns_lose_their_weight():
    X = np.random.default_rng(0).normal(size=(1500, 12))
    y = X[:, 0] * X[:, 1] > 0
    learner = taught(X, y, 220)
    assert set(np.argsort(learner.model_.choices_["column_weights"])[-2:]) == {0, 1}
    assert accuracy(learner, y) > 0.95


@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize("model", [None, arpal.SVC(C=10, kernel="tanimoto")], ids=repr)
def test_sparse_pools_work_under_every_ranking_and_stay_sparse(ranking, model):
    X, y = topics(800, n_words=100_000)
    tracemalloc.start()
    learner = taught(X, y, 70, ranking=ranking, model=model)
    assert accuracy(learner, y) > 0.7
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 800 * 100_000 * 4 / 2


@pytest.mark.parametrize("kind", POOLS)
def test_storage_changes_no_pick(kind):
    X, y = POOLS[kind]
    other = X.toarray() if sparse.issparse(X) else sparse.coo_array(X)
    assert label(arpal.ActiveLearner(X), y, 7) == label(arpal.ActiveLearner(other), y, 7)


@pytest.mark.parametrize("target", [None, 1])
def test_many_labels_are_taken_by_the_pairwise_svm(target, monkeypatch):
    monkeypatch.setattr(plan, "_MAX_LEAST_SQUARES_ROWS", 100)
    X, y = blobs(1500, spread=1.2)
    learner = arpal.ActiveLearner(X, target_class=target)
    learner.teach(np.arange(400), y[:400])
    assert learner.model_.choices_["machine"] == "one-vs-one"
    assert accuracy(learner, y) > arpal.SVC().fit(X[:400], y[:400]).score(X, y) - 0.03


def test_left_out_scores_are_those_of_refits():
    X, y = blobs(40)
    system = machine.Kernel(0.3, 0.05, 1).system([X.astype(np.float32) / 4])
    r = np.sqrt(3) * cdist(X / 4, X / 4)
    expected = (1 + r) * np.exp(-r) + 0.3 * X @ X.T / 16 + 0.1 + 0.05 * np.eye(40)
    np.testing.assert_allclose(system, expected, atol=1e-3)  # the ridge grows by about that
    targets = machine.class_targets(y)
    _, left_out = machine.fit(system, targets)
    for row in range(40):
        rest = np.arange(40) != row
        coef = np.linalg.solve(system[rest][:, rest], targets[rest])
        np.testing.assert_allclose(left_out[row], system[row, rest] @ coef, atol=1e-6)


@pytest.mark.parametrize("kind", ["narrow", "wide"])
def test_the_tuners_gradient_matches_differences(kind):
    X, y = POOLS[kind]
    fitted = arpal.ActiveLearner(X)._advisor.plan
    prior, ids = Prior(fitted._views), np.arange(40)
    known = fitted.neutral.take(ids), fitted._wide_products(ids), machine.class_targets(y[ids])
    point = np.random.default_rng(0).normal(size=len(prior.origin())) / 3
    differences = optimize.approx_fprime(point, lambda at: prior.loss(at, *known)[0], 3e-3)
    np.testing.assert_allclose(prior.loss(point, *known)[1], differences, atol=0.05, rtol=0.03)


def test_approximate_neighbours_are_nearly_all_true_ones():
    points = blobs(14_000, 10, n_classes=20)[0].astype(np.float32)
    index = landmarks.Index.fit(points, np.random.default_rng(0), 2)
    assert len(index.centres) > 1
    found = index.neighbours(points[:300], 2)
    true = np.argsort(cdist(points[:300], points), axis=1)[:, : found.shape[1]]
    assert (found[:, :, None] == true[:, None]).any(axis=2).mean() > 0.97


def calibration_error(probabilities, y):
    confidences = probabilities.max(axis=1)
    gaps = confidences - (probabilities.argmax(axis=1) == y)
    return np.abs(np.bincount((5 * confidences).astype(int), gaps)).sum() / len(y)


@pytest.mark.parametrize("model", [None, arpal.SVC(C=10)], ids=repr)
@pytest.mark.parametrize(("n_classes", "spread"), [(2, 2.0), (5, 1.5), (5, 0.5)])
def test_probabilities_are_calibrated_although_the_labels_were_chosen(model, n_classes, spread):
    X, y = blobs(3000, n_classes=n_classes, spread=spread)
    learner = taught(X, y, 200, model=model)
    probabilities = learner.predict_proba()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert np.mean(probabilities.argmax(axis=1) == learner.predict()) > 0.9  # SVC votes
    assert calibration_error(probabilities, y) < 0.1
