"""arpal's estimators in the places where people use scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import arpal
import readme
from loops import blobs


def expected_failures(estimator):
    # scikit-learn's SVC fails these too: gamma="scale" ignores weights, and they ask for 1e-7.
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, "as scikit-learn's SVC") if isinstance(estimator, arpal.SVC) else {}


@parametrize_with_checks(
    [
        arpal.SVC(),
        arpal.SVC(kernel="linear", probability=True, solver="incremental"),
        arpal.AutoSVC(),
        arpal.IncrementalPCA(),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_sample_weight_is_worth_that_many_copies():
    X, y = blobs(60)
    counts = np.arange(60) % 4
    model = arpal.SVC(gamma=0.1, tol=1e-6, decision_function_shape="ovo")
    weighted = clone(model).fit(X, y, counts)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert np.allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "line",
    [
        {},
        {"C": 10, "gamma": "auto", "random_state": 42, "shrinking": False, "verbose": 0},
        {"kernel": "linear", "class_weight": "balanced", "cache_size": 200},
        {"kernel": "poly", "degree": 2, "coef0": 1, "class_weight": {"c1": 3}},
        {"kernel": "sigmoid", "gamma": 0.01, "decision_function_shape": "ovo"},
        {"C": np.inf, "gamma": 0.5, "break_ties": True},
        {"C": np.float32(2), "degree": np.int64(3), "random_state": np.random.RandomState(0)},
        {"kernel": laplacian_kernel},
    ],
    ids=lambda line: "-".join(line),
)
def test_an_existing_line_gives_the_same_model(line, n_classes):
    X, y = blobs(400, n_classes=n_classes)
    y = np.char.add("c", y.astype(str))
    theirs = svm.SVC(**line, tol=1e-6).fit(X[:150], y[:150])
    ours = pickle.loads(pickle.dumps(arpal.SVC(**theirs.get_params()).fit(X[:150], y[:150])))
    assert np.array_equal(ours.predict(X), theirs.predict(X))
    assert np.allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    for name in ("classes_", "support_", "n_support_", "shape_fit_", "fit_status_"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name)), name
    for name in ("dual_coef_", "intercept_", "support_vectors_", "class_weight_"):
        assert np.allclose(getattr(ours, name), getattr(theirs, name), atol=5e-3), name
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    assert not hasattr(ours, "predict_proba")


def test_a_precomputed_kernel_is_split_both_ways_in_cross_validation():
    X, y = blobs(90)
    scores = [
        cross_val_score(kind(kernel="precomputed"), X @ X.T, y) for kind in (arpal.SVC, svm.SVC)
    ]
    assert np.array_equal(*scores)


def test_probabilities_are_as_good_as_calibrated_ones():
    X, y = blobs(2300, n_classes=4, spread=1.5)
    ours = arpal.SVC(probability=True).fit(X[:300], y[:300]).predict_proba(X[300:])
    peer = CalibratedClassifierCV(svm.SVC(), ensemble=False).fit(X[:300], y[:300])
    assert log_loss(y[300:], ours) < 1.05 * log_loss(y[300:], peer.predict_proba(X[300:]))


def test_a_grid_search_in_worker_processes_scores_as_with_scikit_learns():
    X, y = blobs(150)
    grid = {"svc__C": [0.1, 10], "incrementalpca__n_components": [2, 5]}
    ours, theirs = (
        GridSearchCV(make_pipeline(arpal.IncrementalPCA(), kind()), grid, cv=3, n_jobs=n_jobs)
        for kind, n_jobs in ((arpal.SVC, 2), (svm.SVC, 1))
    )
    scores = [search.fit(X, y).cv_results_["mean_test_score"] for search in (ours, theirs)]
    assert np.allclose(*scores, atol=0.01)


@pytest.mark.parametrize("model", [arpal.SVC(probability=True), arpal.AutoSVC()], ids=repr)
@pytest.mark.parametrize(
    "wrap",
    [
        OneVsRestClassifier,
        lambda model: BaggingClassifier(model, n_estimators=3, n_jobs=2, random_state=0),
        lambda model: VotingClassifier([("only", model)], voting="soft"),
        lambda model: make_pipeline(StandardScaler(), arpal.IncrementalPCA(4), model).set_output(
            transform="pandas"
        ),
    ],
)
def test_inside_meta_estimators(model, wrap):
    X, y = blobs(200, spread=0.5)
    X = pd.DataFrame(X, columns=list("abcdefgh"))
    fitted = wrap(clone(model)).fit(X[:100], y[:100])
    assert pickle.loads(pickle.dumps(fitted)).score(X[100:], y[100:]) > 0.9


def test_margins_of_scikit_learns_svc_are_its_decision_values():
    X, y = blobs(200, n_classes=2)
    for rows in (X, sparse.csr_matrix(X)):
        theirs = svm.SVC().fit(rows, y)
        assert np.allclose(arpal.margins(theirs, rows), abs(theirs.decision_function(X)), atol=1e-5)
    with pytest.raises(ValueError, match="the kernel of model must be one of"):
        arpal.margins(svm.SVC(kernel="precomputed").fit(X @ X.T, y), X)


def test_the_pages_examples(digits):
    names = readme.run_python(readme.README.parent / "docs/scikit-learn.md")
    for name in ("search", "learner", "model"):
        assert np.mean(names[name].predict(names["X"]) == digits[1]) > 0.85
