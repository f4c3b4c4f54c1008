"""A learner around a scikit-learn classifier."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import arpal
from loops import RANKINGS, blobs, label, svc_learner

X, Y = blobs(600, spread=1.2)


def started(model, rows=X, y=Y, **options):
    learner = svc_learner(rows, model=model, **options)
    learner.teach(range(30), y[:30])
    return learner


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "model", [LogisticRegression(), make_pipeline(StandardScaler(), RidgeClassifier())]
)
def test_exact_ranking_is_the_plain_loop(model, n_classes):
    rows, y = blobs(500, n_classes=n_classes, spread=1.5)
    learner, known = started(model, rows, y, ranking="exact"), list(range(30))
    for batch in label(learner, y, 4):
        fitted = clone(model).fit(rows[known], y[known])
        scores = getattr(fitted, "predict_proba", fitted.decision_function)(rows)
        gaps = abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
        gaps[known] = np.inf
        assert batch == np.argsort(gaps, kind="stable")[:10].tolist()
        known += batch
    assert np.array_equal(learner.predict(), clone(model).fit(rows[known], y[known]).predict(rows))


@pytest.mark.parametrize("ranking", RANKINGS, ids=str)
def test_every_ranking_resumes_exactly_and_stores_no_pickle(tmp_path, ranking):
    rows, y = blobs(9000, spread=1.2)
    model = RandomForestClassifier(5)
    learner = started(model, rows, y, ranking=ranking)
    label(learner, y, 2)
    learner.save(tmp_path / "p.arpal")
    assert b"sklearn" not in (tmp_path / "p.arpal").read_bytes()
    with pytest.raises(ValueError, match="Give it again"):
        arpal.ActiveLearner.load(tmp_path / "p.arpal", rows)
    loaded = arpal.ActiveLearner.load(tmp_path / "p.arpal", rows, model=model)
    copied = pickle.loads(pickle.dumps(learner))
    assert label(loaded, y, 3) == label(copied, y, 3) == label(learner, y, 3)


def test_arpal_reranks_when_the_scores_have_moved():
    learner = started(LogisticRegression(), ranking="arpal")
    label(learner, Y, 8)
    before = learner.stats.n_reranks
    assert before < 4
    ids = list(learner.labels)
    learner.teach(ids, (Y[ids] + 1) % 3)
    learner.query(10)
    assert learner.stats.n_reranks == before + 1


@pytest.mark.parametrize("strategy", arpal.strategies.names())
def test_a_strategy_works_or_says_that_it_needs_an_svm(strategy):
    options = {"strategy": strategy, "target_class": 1}
    if arpal.strategies.get(strategy).needs_svm:
        with pytest.raises(TypeError, match=f"'{strategy}' needs an SVM, but the model is a Gauss"):
            started(GaussianNB(), **options)
    else:
        assert len(np.unique(label(started(GaussianNB(), **options), Y, 2))) == 20


def test_scikit_learns_svc_takes_the_native_path():
    learners = [started(kind(C=3), strategy="max_min_margin") for kind in (svm.SVC, arpal.SVC)]
    assert label(learners[0], Y, 2) == label(learners[1], Y, 2)
    assert isinstance(learners[0].model_, arpal.SVC)


@pytest.mark.parametrize("names", [["z", "b", "m"], [(1, 2), "a", 0.5], [0.5, 0.25, 3.0]], ids=str)
def test_labels_come_back_as_given(names):
    y = np.fromiter((names[code] for code in Y), object)
    learner = started(LogisticRegression(), y=y)
    expected = LogisticRegression().fit(X[:30], Y[:30])
    assert learner.predict().tolist() == [names[code] for code in expected.predict(X)]
    columns = [names.index(name) for name in learner.model_.classes_.tolist()]
    assert np.allclose(learner.predict_proba(), expected.predict_proba(X)[:, columns], atol=1e-3)


def test_labels_are_kept_while_the_classifier_refuses_them():
    learner = arpal.ActiveLearner(X, model=KNeighborsClassifier(8))
    learner.teach([0], ["a"])
    assert set(learner.predict()) == {"a"}
    learner.teach([0, 1, 2], Y[:3])
    with pytest.warns(UserWarning, match="failed on 3 labels"):
        ids = learner.query(10)
    with pytest.raises(NotFittedError, match="n_neighbors"):
        learner.predict()
    learner.teach(ids, Y[ids])
    known = list(learner.labels)
    expected = KNeighborsClassifier(8).fit(X[known], Y[known]).predict(X)
    assert np.array_equal(learner.predict(), expected)


def test_layers_of_a_classifier_that_refuses_principal_components():
    counts = sparse.csr_array(np.round(abs(X) * 3))
    with pytest.warns(UserWarning, match="Negative values"):
        layered = started(MultinomialNB(), counts, ranking="mlp").query(10)
    assert np.array_equal(layered, started(MultinomialNB(), counts, ranking="exact").query(10))


def test_stopping_mistakes_and_simulation():
    rows, y = blobs(300, spread=0.3)
    learner = started(LogisticRegression(), rows, y)
    learner.teach(40, (y[40] + 1) % 3)
    assert [mistake.id for mistake in learner.likely_mistakes()] == [40]
    for ids in learner.batches(10):
        learner.teach(ids, y[ids])
    assert 31 < learner.stats.n_labelled < 300
    results = arpal.simulate(rows, y, model=LogisticRegression(), budget=30, seeds=[0])
    assert max(row["metric"] for row in results) > 0.95


@pytest.mark.parametrize(
    "model", [LinearRegression(), LogisticRegression, "forest", LogisticRegression(C=-1)], ids=str
)
def test_a_bad_model_is_refused_at_once(model):
    with pytest.raises((TypeError, ValueError), match=r"model must be|'C' parameter"):
        arpal.ActiveLearner(X, model=model)
