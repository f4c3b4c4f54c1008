"""Both solvers against scikit-learn's LIBSVM."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

import arpal
from loops import KERNELS, blobs, svc_learner
from oracles import dual_objectives

SOLVERS = ["libsvm", "incremental"]


def assert_same_machines(ours, theirs, X, atol=1e-3):
    """For solvers run to a tolerance of 1e-6, where single precision is the larger error."""
    np.testing.assert_array_equal(ours.classes_, theirs.classes_)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=atol)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 4.0}])
def test_fit_matches_scikit_learn(solver, n_classes, kernel, class_weight):
    X, y = blobs(260, n_classes=n_classes)
    y[200:] = 1
    options = {"kernel": kernel, "C": 3, "class_weight": class_weight, "tol": 1e-6}
    # A sigmoid kernel has one optimum only while it is nearly linear.
    options |= {"gamma": 0.005} if kernel == "sigmoid" else {"coef0": 1.0}
    ours = arpal.SVC(solver=solver, decision_function_shape="ovo", **options).fit(X, y)
    theirs = svm.SVC(decision_function_shape="ovo", **options).fit(X, y)
    assert_same_machines(ours, theirs, X, atol=3e-3)
    np.testing.assert_allclose(dual_objectives(ours), dual_objectives(theirs), rtol=1e-5)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_row_costs_match_scikit_learn():
    X, y = blobs(200)
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    options = {"tol": 1e-6, "decision_function_shape": "ovo", "gamma": 0.1}
    ours = arpal.SVC(**options).fit(X, y, sample_weight=weights)
    assert_same_machines(ours, svm.SVC(**options).fit(X, y, sample_weight=weights), X)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_shift_of_the_features_changes_nothing(kernel):
    X, y = blobs(200)
    options = {"kernel": kernel, "gamma": 0.1, "tol": 1e-6, "decision_function_shape": "ovo"}
    shifted = X + np.array([1.7e9, -2027, 0, 0, 0, 0, 0, 0])
    np.testing.assert_allclose(
        arpal.SVC(**options).fit(shifted, y).decision_function(shifted),
        svm.SVC(**options).fit(X, y).decision_function(X),
        atol=2e-3,
    )


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_classes", "megabytes"), [(3, 0.01), (3, 0.3), (2, 0.1), (2, 1)])
def test_a_tiny_cache_gives_the_same_model(layout, n_classes, megabytes):
    X, y = blobs(600, n_classes=n_classes, spread=2)
    X = layout(X.clip(min=0))
    roomy, tight = (
        arpal.SVC(solver="incremental", cache_size=mb).fit(X, y) for mb in (99, megabytes)
    )
    np.testing.assert_array_equal(roomy.dual_coef_, tight.dual_coef_)


def test_running_out_of_iterations_warns():
    with pytest.warns(ConvergenceWarning):
        assert arpal.SVC(max_iter=3).fit(*blobs(200)).fit_status_ == 1


STEPS = st.one_of(
    st.just("undo"),
    st.dictionaries(st.integers(0, 39), st.integers(0, 3), min_size=1, max_size=12),
)


@given(
    st.lists(STEPS, min_size=1, max_size=12),
    st.sampled_from(["rbf", "linear", "poly"]),
    st.sampled_from([0.05, 1, 50]),
    st.sampled_from([None, "balanced"]),
)
def test_warm_starts_reach_libsvm_after_any_history(steps, kernel, C, class_weight):
    X, _ = blobs(40, n_features=4)
    X[35:] = X[:5]
    options = {"kernel": kernel, "C": C, "gamma": 0.2, "class_weight": class_weight, "tol": 1e-5}
    learner = svc_learner(X, model=arpal.SVC(**options))
    for step in steps:
        if step != "undo":
            learner.teach(list(step), list(step.values()))
        elif learner.labels:
            learner.undo()
        labels = learner.labels
        if len(set(labels.values())) > 1:
            oracle = svm.SVC(**options).fit(X[list(labels)], list(labels.values()))
            np.testing.assert_allclose(
                dual_objectives(learner.model_), dual_objectives(oracle), rtol=2e-4
            )
