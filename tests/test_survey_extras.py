"""Streams, feature feedback, the PCA subspace, the cluster index, long-term memory, Gibbs."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.spatial.distance import pdist
from sklearn import svm
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.metrics.pairwise import rbf_kernel

import arpal
from arpal.ranking import cluster_index
from arpal.strategies import LongTerm
from loops import blobs, label, svc_learner

X, y = blobs(3000, n_classes=2)


def taught(pool=X[:300], labels=y, n_labelled=40, **options):
    learner = svc_learner(pool, **options)
    learner.teach(range(n_labelled), labels[:n_labelled])
    return learner


@given(st.lists(st.integers(0, 40), max_size=25), st.floats(0, 1), st.sampled_from([0, 40]))
def test_a_stream_never_outruns_its_rate(sizes, rate, n_labelled):
    learner, seen, spent = taught(n_labelled=n_labelled), 0, 0
    for size in sizes:
        positions = learner.select(X[300 + seen : 300 + seen + size], rate)
        assert len(set(positions)) == len(positions)
        assert set(positions) <= set(range(size))
        seen, spent = seen + size, spent + len(positions)
        assert spent <= rate * seen + 1e-6


@pytest.mark.parametrize("size", [1, 50, 2000])
def test_a_stream_spends_its_rate_on_doubtful_rows(size):
    learner, arriving = taught(), X[1000:]
    chosen = np.concatenate(
        [at + learner.select(arriving[at : at + size], 0.1) for at in range(0, 2000, size)]
    )
    margins = np.abs(learner.decision_function(arriving))
    assert 180 <= len(chosen) <= 200
    assert np.quantile(margins[chosen], 0.95) < np.quantile(margins, 0.15)


def test_a_stream_is_learned_from_and_survives_a_restart(tmp_path):
    learner = arpal.ActiveLearner(X[:100], store=tmp_path / "project.arpal")
    pool = X[:100]
    for at in range(100, 415, 105):
        chosen = at + learner.select(X[at : at + 105], 0.1)
        learner.teach(learner.extend(X[chosen]), y[chosen])
        pool = np.vstack([pool, X[chosen]])
    assert np.mean(learner.predict(X) == y) > 0.8
    learner.select(X[500:507])
    loaded = arpal.ActiveLearner.load(tmp_path / "project.arpal", pool)
    for at in range(600, 640, 4):
        assert loaded.select(X[at : at + 4]).tolist() == learner.select(X[at : at + 4]).tolist()


def test_bad_arrivals_change_nothing():
    learner = taught()
    for rows, message in [(X[:50, :3], "3 features"), (np.full((50, 8), np.nan), "row 0")]:
        with pytest.raises(ValueError, match=message):
            learner.select(rows)
    with pytest.raises(ValueError, match="rate"):
        learner.select(X, 2)
    assert not len(learner.select(X[:9]))


@pytest.mark.parametrize("is_text", [False, True])
def test_features_are_offered_by_information_gain(is_text):
    pool, labels = blobs(300, n_features=200)
    pool = pool * (pool > 3) if is_text else pool
    known = pool[:90]
    splits = known != 0 if is_text else known > np.median(known, axis=0)
    gains = np.array([mutual_info_score(labels[:90], column) for column in splits.T])
    best = np.sort(gains)[::-1]
    for stored in (pool, sparse.csr_array(pool)):
        learner = taught(stored, labels, 90)
        offered = learner.query_features()
        assert gains[offered] == pytest.approx(best[:10])
        learner.teach_features(offered, np.arange(10) < 2)
        assert gains[learner.query_features(5)] == pytest.approx(best[10:15])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("density", [1, 0.03])
def test_confirmed_features_count_tenfold_once(kernel, density):
    pool = sparse.random_array((300, 200), density=density, rng=0, dtype=np.float32).tocsr()
    dense = pool.toarray().astype(np.float64)
    parameters = {"kernel": kernel, "gamma": 0.01, "tol": 1e-6}
    learner = taught(pool.toarray() if density == 1 else pool, model=arpal.SVC(**parameters))
    learner.teach_features([3, 5, 9], [True, False, True])
    learner.teach_features([3, 7])
    learner.teach_features([9], False)
    weights = np.where(np.isin(range(200), [3, 7]), 10, 1)
    expected = svm.SVC(**parameters).fit(dense[:40] * weights, y[:40])
    values = expected.decision_function(dense * weights)
    model = pickle.loads(pickle.dumps(learner.model_))
    assert model.decision_function(dense) == pytest.approx(values, abs=1e-3)
    assert clone(model).fit(dense[:40], y[:40]).decision_function(pool) == pytest.approx(
        values, abs=1e-3
    )
    margins = np.abs(values)
    assert margins[learner.query(5)] == pytest.approx(np.sort(margins[40:])[:5], abs=1e-3)
    assert learner.predict_proba().shape == (300, 2)


def test_feature_answers_outlive_copies_growth_and_a_discarded_model(tmp_path, monkeypatch):
    path = tmp_path / "project.arpal"
    learner = taught(store=path, model=arpal.SVC(gamma=0.01))
    learner.teach_features([1, 2], [True, False])
    twins = [copy.deepcopy(learner), arpal.ActiveLearner.load(path, X[:300])]
    expected = label(learner, y, 2)
    assert [label(twin, y, 2) for twin in twins] == [expected] * 2
    values = learner.decision_function(X[:20])
    learner.extend(X[300:310])
    monkeypatch.setattr("arpal.session.MODEL_VERSION", -1)
    for other in (learner, arpal.ActiveLearner.load(path, X[:310])):
        assert other.decision_function(X[:20]) == pytest.approx(values, abs=1e-2)
        assert not {1, 2} & set(other.query_features())


def test_bad_feature_answers_are_refused():
    learner = taught()
    for columns, relevant in [([8], True), (["a"], True), ([1], "yes"), ([1, 2], [True])]:
        with pytest.raises(ValueError, match=r"columns|relevant"):
            learner.teach_features(columns, relevant)
    assert len(learner.query_features(100)) == 8
    with pytest.raises(ValueError, match=r"arpal\.SVC"):
        arpal.ActiveLearner(X[:50]).query_features()


def test_the_subspace_of_a_plane_keeps_its_distances():
    rng = np.random.default_rng(0)
    plane = rng.normal(size=(200, 2))
    pool = plane @ np.linalg.qr(rng.normal(size=(10, 2)))[0].T + 5
    learner = taught(pool, plane[:, 0] > 0, model=arpal.PCASubspace())
    projected = learner.model_.transform_(pool)
    assert projected.shape == (200, 2)
    assert pdist(projected) == pytest.approx(pdist(pool), abs=1e-4)
    assert np.mean(learner.predict() == (plane[:, 0] > 0)) > 0.9
    fitted = arpal.PCASubspace().fit(pool, plane[:, 0] > 0)
    assert fitted.transform_(pool) == pytest.approx(projected, abs=1e-4)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_the_positives_subspace_has_a_residual_column(storage):
    pool = X[:300].copy()
    pool[y[:300] == 1, 2:] = 1
    model = arpal.PCASubspace(fit_on="positives", variance=0.999)
    learner = taught(storage(pool), n_labelled=8, model=model)
    assert learner.model_.transform_(pool).shape[1] == 8  # Four positives are too few.
    learner.teach(range(8, 30), y[8:30])
    projected = learner.model_.transform_(storage(pool))
    assert projected.shape[1] == 3
    assert projected[:, 2] == pytest.approx(np.linalg.norm(pool[:, 2:] - 1, axis=1), abs=1e-2)


@pytest.mark.parametrize("fit_on", ["pool", "positives"])
@pytest.mark.parametrize("n_columns", [8, 5000])
def test_a_subspace_model_is_saved_and_simulated(fit_on, n_columns, tmp_path):
    pool = sparse.random_array((150, n_columns), density=6 / n_columns, rng=0, format="csr")
    model = arpal.PCASubspace(arpal.SVC(C=3), max_components=5, fit_on=fit_on)
    learner = taught(pool, model=model)
    label(learner, y, 1)
    learner.save(tmp_path / "project.arpal")
    loaded = arpal.ActiveLearner.load(tmp_path / "project.arpal", pool)
    assert label(loaded, y, 3) == label(learner, y, 3)
    runs = arpal.simulate(X[:300], y[:300], model=model, strategies="margin", budget=40)
    assert runs[-1]["metric"] > 0.7


@pytest.fixture
def rows_scanned(monkeypatch):
    sizes, scanner = [], cluster_index.RowScanner

    def counting(features, ids, **options):
        sizes.append(len(ids))
        return scanner(features, ids, **options)

    monkeypatch.setattr(cluster_index, "RowScanner", counting)
    return sizes


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("strategy", ["margin", "most_relevant", "least_confident"])
def test_the_cluster_index_prunes_and_stays_exact(kernel, strategy, rows_scanned, monkeypatch):
    monkeypatch.setattr(cluster_index, "_MAX_SHARE", 0.9)
    pool = np.random.default_rng(0).normal(size=(40_000, 2))
    labels = np.digitize(pool[:, 0] + 0.2 * pool[:, 1] ** 2, [-0.5, 1.5])
    options = {"model": arpal.SVC(kernel=kernel), "strategy": strategy, "target_class": 2}
    expected = label(taught(pool, labels, ranking="exact", **options), labels, 6)
    assert label(taught(pool, labels, ranking="cluster_index", **options), labels, 6) == expected
    assert len(rows_scanned) == 1 + 6 * 3  # No round fell back on a scan of the pool.


def test_the_approximate_index_scans_a_bounded_number_of_rows(rows_scanned, monkeypatch):
    monkeypatch.setattr(cluster_index, "_APPROXIMATE_ROWS", 500)
    learner = taught(X, ranking=arpal.Ranking(index="approximate"))
    margins = np.abs(learner.decision_function())
    assert margins[learner.query(10)].max() < np.quantile(margins, 0.02)
    assert 500 <= max(rows_scanned) < 800


def earlier_run(labels, pool=X[:50]):
    learner = svc_learner(pool)
    learner.teach(list(labels), list(labels.values()))
    return learner


def with_memory(**options):
    history = [earlier_run({0: True, 1: True, 2: False}), earlier_run({0: False, 3: True})]
    return svc_learner(X[:50], cold_start=LongTerm(history), **options)


def test_long_term_seeks_what_is_missing_through_runs_that_agree(tmp_path):
    with_memory(store=tmp_path / "project.arpal").teach([0], [True])
    learner = arpal.ActiveLearner.load(tmp_path / "project.arpal", X[:50])
    assert learner.query(5)[0] == 2
    assert learner.labels == {0: True}

    learner = with_memory()
    learner.teach([0], [False])
    assert learner.query(1).tolist() == [3]


def test_long_term_starts_with_old_positives_newest_first():
    ids = with_memory().query(8)
    assert ids[:3].tolist() == [3, 0, 1]
    assert len(set(ids)) == 8


def test_long_term_with_many_classes():
    history = [earlier_run({0: "cat", 1: "cat", 2: "dog", 3: "eel"})]
    learner = svc_learner(X[:50], cold_start=LongTerm(history))
    learner.teach([0], ["pet"])
    assert learner.query(2).tolist() == [2, 3]


def test_long_term_refuses_another_pool_but_not_a_grown_one():
    cold_start = LongTerm([earlier_run({0: True})])
    assert svc_learner(X[:60], cold_start=cold_start).query(1).tolist() == [0]
    with pytest.raises(ValueError, match="another pool"):
        svc_learner(X[1:51], cold_start=cold_start)


def test_gibbs_bound_on_the_line():
    learner = taught(np.array([[-1.0], [1], [3]]), n_labelled=2, model=arpal.SVC(kernel="linear"))
    bound, uncapped, log_mass = learner.gibbs_bound()
    assert (bound, uncapped, np.exp(log_mass)) == pytest.approx((1, 3.384, 0.25), abs=1e-3)


def test_gibbs_mass_is_a_gaussian_orthant(monkeypatch):
    monkeypatch.setattr("arpal.gibbs._BLOCK", 4)
    signs = 2 * y[:6] - 1
    covariance = (rbf_kernel(X[:6], gamma=0.1) + 1) * np.outer(signs, signs)
    expected = stats.multivariate_normal(cov=covariance, seed=0).cdf(np.zeros(6))
    learner = taught(n_labelled=6, model=arpal.SVC(gamma=0.1))
    assert np.exp(learner.gibbs_bound().log_mass) == pytest.approx(expected, rel=0.1)


def test_gibbs_bound_tightens_with_labels_and_needs_two_classes():
    pool, labels = blobs(400, n_classes=2, spread=0.3)
    few, many = (taught(pool, labels, n).gibbs_bound().bound for n in (40, 400))
    assert many < 0.15 < few
    with pytest.raises(ValueError, match="two classes"):
        taught(*blobs(60)).gibbs_bound()
