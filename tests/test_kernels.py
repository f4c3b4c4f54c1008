"""Kernel values, on every SIMD target that this CPU has."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm

import arpal
from arpal import _core
from arpal.kernels import KERNELS, make_kernel
from arpal.matrices import as_matrix, rows_of, times
from loops import blobs, label, svc_learner
from oracles import gram

# Around the widths of vectors, panels and tiles.
SIZES = st.sampled_from([1, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65])


@pytest.fixture(scope="module", params=_core.simd_targets(), autouse=True)
def target(request):
    _core.set_simd_target(request.param)
    assert _core.simd_target() == request.param
    yield
    _core.set_simd_target(_core.simd_targets()[0])


def kernel_matrix(kernel, a, b, **parameters):
    a, b = rows_of(as_matrix(a)), rows_of(as_matrix(b))
    space = _core.Space.around(make_kernel(kernel, **parameters), _core.profile(b, False, 1)[0])
    return _core.kernel_matrix(space, a, b, 2)


@given(
    st.sampled_from(KERNELS),
    st.sampled_from([np.float16, np.float32, np.float64, np.uint8]),
    st.tuples(SIZES, SIZES, SIZES),
    st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
    st.integers(0, 99),
)
def test_values_match_float64(kernel, dtype, sizes, layout, seed):
    n_a, n_b, n_features = sizes
    rng = np.random.default_rng(seed)
    rows = rng.uniform(0, 4, (n_a + n_b, n_features)) * (rng.random((n_a + n_b, n_features)) < 0.5)
    rows = rows.astype(np.float32 if dtype == np.float16 and layout is sparse.csr_array else dtype)
    a, b = rows[:n_a], rows[n_a:]
    if kernel == "linear":  # Keeps the origin at zero, which a linear kernel's values depend on.
        b = np.vstack([b, 0 * b])
    parameters = {"gamma": 0.3 / n_features, "coef0": -0.2, "degree": 3}
    np.testing.assert_allclose(
        kernel_matrix(kernel, layout(a), layout(b), **parameters),
        gram(kernel, a, b, **parameters),
        rtol=1e-5,
        atol=2e-6,
    )


def test_every_finite_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    profile, _ = _core.profile(_core.Rows.dense(values[None, :]), False, 1)
    np.testing.assert_array_equal(profile.mean, values.astype(np.float64))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_value_depends_on_its_two_rows_alone(layout):
    X = blobs(70, n_features=19)[0].clip(min=0)
    rows = rows_of(layout(X))
    space = _core.Space.around(make_kernel("rbf", 0.1), _core.profile(rows, False, 1)[0])
    whole = _core.kernel_matrix(space, rows, rows, 1)
    some = np.array([69, 3, 40])
    np.testing.assert_array_equal(whole, whole.T)
    np.testing.assert_array_equal(
        _core.kernel_matrix(space, rows, rows.select(some), 2), whole[:, some]
    )


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "offsets", [[1.7e9], [0, 1.7e9], [-1e12, 3e7, 1e12], [0, 1e60]], ids=lambda at: str(at)
)
def test_rbf_distances_survive_far_from_the_origin(offsets, layout):
    X, _ = blobs(90, n_features=3)
    X[:, 0] += np.resize(offsets, len(X))
    values = kernel_matrix("rbf", layout(X), layout(X), gamma=0.5)
    np.testing.assert_allclose(values, gram("rbf", X, X, gamma=0.5), atol=3e-5)


@pytest.mark.parametrize("width", [1, 3, 15, 16, 17, 50, 64, 65, 110])
def test_sparse_products_and_matern_values_match_float64(width):
    rng = np.random.default_rng(width)
    weights = sparse.random_array((300, 40), density=0.1, format="csr", rng=rng)
    dense = rng.normal(size=(40, width))
    np.testing.assert_allclose(times(weights, dense, 2), weights @ dense, atol=1e-5)
    with pytest.raises(ValueError, match="more columns"):
        times(weights, dense[:20], 2)

    a, b = rng.normal(size=(9, 5)), rng.normal(size=(width, 5))
    r = np.sqrt(3) * np.linalg.norm(a[:, None] - b, axis=2)
    values, decays = _core.matern(a @ b.T, (a * a).sum(1), (b * b).sum(1), 0.3, 0.1, True)
    np.testing.assert_allclose(decays, np.exp(-r), atol=1e-5)
    np.testing.assert_allclose(values, (1 + r) * np.exp(-r) + 0.3 * a @ b.T + 0.1, atol=1e-5)


def test_nearest_neighbours_match_brute_force():
    X, _ = blobs(333, n_features=7)
    queries, references = X[:45] + 1e6, X[45:] + 1e6
    positions, distances = _core.nearest_neighbours(rows_of(queries), rows_of(references), 5, 2)
    expected = cdist(queries, references, "sqeuclidean")
    np.testing.assert_array_equal(positions, expected.argsort(axis=1)[:, :5])
    np.testing.assert_allclose(distances, np.sort(expected)[:, :5], rtol=1e-4)


def test_the_whole_loop_is_right():
    X, y = blobs(700, n_classes=4)
    learner = svc_learner(X, ranking="exact")
    label(learner, y, 10)
    ids = list(learner.labels)
    oracle = svm.SVC(C=10, gamma=learner.model_.gamma, tol=1e-6).fit(X[ids], y[ids])
    margins = arpal.reference.margins(oracle, X)
    np.testing.assert_allclose(arpal.margins(learner.model_, X), margins, atol=5e-3)
    margins[ids] = np.inf
    assert margins[learner.query(10)].max() < np.sort(margins)[9] + 5e-3


def test_pca_matches_numpy():
    X, _ = blobs(600, n_features=37)
    expected = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    np.testing.assert_allclose(arpal.IncrementalPCA().fit(X).explained_variance_, expected, 1e-5)


def test_an_unknown_target_is_refused():
    with pytest.raises(ValueError, match="'mmx' is not available"):
        _core.set_simd_target("mmx")
