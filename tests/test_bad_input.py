"""Bad input gets an error that names the cause, and changes nothing."""

import copy

import numpy as np
import pytest
from scipy import sparse

import arpal
from loops import blobs, label, svc_learner

X, y = blobs(1100)


def with_cell(value, dtype=np.float64):
    pool = X.astype(dtype)
    pool[1050, 3] = value
    return pool


def with_broken_indices(layout):
    pool = layout(X)
    pool.indices[5] = 10**6
    return pool


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        (with_cell(np.nan), "X has NaN at row 1050, column 3"),
        (with_cell(np.nan, np.float16), "X has NaN at row 1050, column 3"),
        (sparse.csc_array(with_cell(-np.inf)), "X has infinity at row 1050, column 3"),
        (with_cell(1e200), "beyond 1e100 at row 1050, column 3"),
        (with_cell("tall", object), "'tall' at row 1050, column 3"),
        (np.ma.masked_less(X, 0), "masked"),
        (X[0], r"X must have shape .* got \(8,\)"),
        (X.reshape(-1, 2, 4), "X must have shape"),
        (X[:, :0], "at least one feature"),
        (X[:0], "no rows"),
        ([[1, 2], [3]], "equal length"),
        (X.astype(complex), "real numbers"),
        (with_broken_indices(sparse.csr_array), "not a valid sparse matrix"),
        (with_broken_indices(sparse.csc_array), "not a valid sparse matrix"),
        (sparse.csr_array((3, 2**31)), "columns; the supported range"),
    ],
)
def test_bad_pools(pool, message):
    with pytest.raises((ValueError, TypeError), match=message):
        svc_learner(pool)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "best"}, "strategy must be one of"),
        ({"ranking": "fast"}, "ranking must be one of"),
        ({"cold_start": "warm"}, "cold_start must be one of"),
        ({"random_state": -1}, "random_state"),
        ({"memory_bytes": 0}, "memory_bytes"),
        ({"memory_bytes": "1GB"}, "memory_bytes"),
        ({"n_threads": 0}, "n_threads"),
        ({"model": "svm"}, "model must be"),
        ({"model": arpal.SVC(C=0)}, "C must be above 0"),
        ({"model": arpal.SVC(C=np.nan)}, "C must be finite"),
        ({"model": arpal.SVC(gamma=-1)}, "gamma"),
        ({"model": arpal.SVC(kernel="cubic")}, "kernel must be one of"),
        ({"model": arpal.SVC(class_weight={0: -1})}, r"class_weight\[0\]"),
        ({"model": arpal.SVC(kernel="poly", gamma=1e6, degree=9)}, "row .* overflow the kernel"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        svc_learner(X, **options)


@pytest.mark.parametrize(
    "settings", [{"sigma": 1.5}, {"every": 0}, {"layers": 99}, {"adaptive": True, "sigma": 0.9}]
)
def test_bad_rankings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        arpal.Ranking(**settings)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("teach", ([5, 1100], [0, 1]), "ids has 1100 at position 1"),
        ("teach", ([5, -1], [0, 1]), "ids has -1 at position 1"),
        ("teach", ([5.5], [0]), "integer row numbers"),
        ("teach", (y == 0, y), "flatnonzero"),
        ("teach", ([[5, 6]], [0, 1]), "flat list"),
        ("teach", ([5, 6], [0]), "2 ids but 1 labels"),
        ("teach", ([5, 6], [0, np.nan]), "nan at position 1"),
        ("teach", ([5, 5], [0, 1]), "row 5 twice"),
        ("teach", (range(1100), range(1100)), "at most 1000 classes"),
        ("skip", ([1100],), "ids has 1100"),
        ("release", (["a"],), "integer row numbers"),
        ("query", (-1,), "n must be at least 0"),
        ("query", (2.5,), "n must be an integer"),
        ("predict", (X[:, :3],), "3 features"),
        ("predict", (with_cell(np.nan),), "NaN at row 1050, column 3"),
    ],
)
def test_a_bad_call_changes_nothing(method, arguments, message):
    learner = svc_learner(X, ranking="arpal")
    label(learner, y, 4)
    learner.query(3)
    untouched = copy.deepcopy(learner)
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(learner, method)(*arguments)
    assert learner.labels == untouched.labels
    assert learner.pending.tolist() == untouched.pending.tolist()
    assert label(learner, y, 4) == label(untouched, y, 4)
