"""arpal's strategies inside the real loops of modAL and scikit-activeml."""

import inspect

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_X_y

import arpal
import readme
from arpal.adapters.modal import margin_sampling
from loops import blobs

X, Y = blobs(400, n_classes=2, spread=2)


def nearest_boundary(known, candidates, n):
    values = svm.SVC(tol=1e-6).fit(X[known], Y[known]).decision_function(X[candidates])
    return np.argsort(abs(values))[:n]


@pytest.fixture
def modal(monkeypatch):
    models = pytest.importorskip("modAL.models")
    # modAL's `teach` passes a keyword that scikit-learn 1.8 renamed.
    if "force_all_finite" not in inspect.signature(check_X_y).parameters:

        def renamed(*arrays, force_all_finite, **options):
            return check_X_y(*arrays, ensure_all_finite=force_all_finite, **options)

        monkeypatch.setattr(models.learners, "check_X_y", renamed)
    return models


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kind", [arpal.SVC, svm.SVC])
def test_modal_loop(modal, kind, store):
    learner = modal.ActiveLearner(kind(tol=1e-6), margin_sampling, store(X[:20]), Y[:20])
    known, pool = np.arange(20), np.arange(20, len(Y))
    for _ in range(3):
        positions, rows = learner.query(store(X[pool]), n_instances=5)
        assert np.array_equal(positions, nearest_boundary(known, pool, 5))
        learner.teach(rows, Y[pool[positions]])
        known, pool = np.append(known, pool[positions]), np.delete(pool, positions)


def test_modal_with_another_classifier_picks_what_its_own_strategy_picks(modal):
    from modAL.uncertainty import margin_sampling as theirs

    rows, y = blobs(300, n_classes=4)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    learner = modal.ActiveLearner(model, margin_sampling, rows[:40], y[:40])
    assert set(margin_sampling(learner, rows, 7)[0]) == set(theirs(learner, rows, 7)[0])


@pytest.mark.parametrize("model", [arpal.SVC(), arpal.AutoSVC(), LogisticRegression()], ids=repr)
def test_modal_before_any_label(modal, model):
    learner = modal.ActiveLearner(model, margin_sampling)
    positions, _ = learner.query(X, n_instances=20, random_tie_break=True)
    assert len(set(positions)) == 20
    learner.teach(X[:20], Y[:20])
    assert (np.diff(learner.query(X, n_instances=5, return_metrics=True)[2]) >= 0).all()


@pytest.fixture
def activeml():
    pytest.importorskip("skactiveml")
    from skactiveml.classifier import SklearnClassifier

    from arpal.adapters.skactiveml import MarginSampling

    return MarginSampling, SklearnClassifier


@pytest.mark.parametrize("wrapped", [False, True])
def test_activeml_loop_from_no_labels(activeml, wrapped):
    strategy, clf = activeml[0](random_state=0), arpal.SVC(tol=1e-6)
    clf = activeml[1](clf, classes=[0, 1]) if wrapped else clf
    y = np.full(len(Y), np.nan)
    for round in range(4):
        known, pool = np.flatnonzero(~np.isnan(y)), np.flatnonzero(np.isnan(y))
        ids, utilities = strategy.query(X, y, clf=clf, batch_size=15, return_utilities=True)
        assert round == 0 or np.array_equal(ids, pool[nearest_boundary(known, pool, 15)])
        assert np.array_equal(np.nanargmax(utilities, axis=1), ids) or round == 0
        assert np.isnan(utilities[:, known]).all()
        y[ids] = Y[ids]
    assert np.count_nonzero(~np.isnan(y)) == 60


def test_activeml_candidates_text_labels_and_a_fitted_wrapper(activeml):
    y = np.where(np.arange(len(Y)) < 30, np.array(["no", "yes"])[Y], "?")
    strategy, ids = activeml[0](missing_label="?"), np.arange(100, 200)
    clf = activeml[1](arpal.SVC(tol=1e-6), missing_label="?").fit(X, y)
    expected = nearest_boundary(np.arange(30), ids, 4)
    by_id = strategy.query(X, y, clf, candidates=ids, batch_size=4)
    by_row = strategy.query(X, y, clf, fit_clf=False, candidates=X[ids], batch_size=4)
    assert np.array_equal(by_id, ids[expected])
    assert np.array_equal(by_row, expected)


def test_activeml_own_strategy_and_classifier(activeml):
    from skactiveml.classifier import ParzenWindowClassifier
    from skactiveml.pool import UncertaintySampling

    y = np.where(np.arange(len(Y)) < 30, Y, np.nan)
    theirs = UncertaintySampling(method="margin_sampling", random_state=0)
    clf = ParzenWindowClassifier(metric_dict={"gamma": 0.02})
    picks = [s.query(X, y, clf, batch_size=5) for s in (theirs, activeml[0](random_state=0))]
    assert np.array_equal(*picks)
    assert len(theirs.query(X, y, activeml[1](arpal.SVC(probability=True)), batch_size=5)) == 5


@pytest.mark.usefixtures("modal", "activeml")
@pytest.mark.parametrize("library", ["modal", "scikit-activeml"])
def test_migration_pages(library, digits):
    names = readme.run_python(readme.README.parent / f"docs/from-{library}.md")
    assert np.mean(names["learner"].predict() == digits[1]) > 0.85
