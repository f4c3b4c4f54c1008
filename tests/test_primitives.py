"""The four primitives against arpal.reference, and the reference against scikit-learn."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError

import arpal
from arpal import _core, reference
from arpal.matrices import rows_of
from loops import KERNELS, blobs

SEEDS = st.integers(0, 999)


@given(st.sampled_from([*KERNELS, "tanimoto"]), st.integers(2, 6), st.integers(1, 200), SEEDS)
def test_margins_match_the_reference(kernel, n_classes, n_rows, seed):
    X, y = blobs(80 + n_rows, n_classes=n_classes, seed=seed)
    model = arpal.SVC(kernel=kernel, C=5).fit(X[:80], y[:80])
    np.testing.assert_allclose(
        arpal.margins(model, X[80:]), reference.margins(model, X[80:]), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("module", [arpal, reference])
@pytest.mark.parametrize("kernel", KERNELS)
def test_margins_follow_scikit_learns_decision_values(module, kernel):
    X, y = blobs(150)
    binary = svm.SVC(kernel=kernel).fit(X, y > 0)
    expected = np.abs(binary.decision_function(X))
    np.testing.assert_allclose(module.margins(binary, X), expected, atol=1e-4)
    model = svm.SVC(kernel=kernel, decision_function_shape="ovo").fit(X, y)
    f01, f02, f12 = model.decision_function(X).T
    scores = [np.minimum(f01, f02), np.minimum(-f01, f12), np.minimum(-f02, -f12)]
    np.testing.assert_allclose(module.margins(model, X), np.abs(np.max(scores, 0)), atol=1e-4)


def test_margins_refuse_bad_input():
    X, y = blobs(60)
    model = arpal.SVC().fit(X, y)
    with pytest.raises(ValueError, match="5 features"):
        arpal.margins(model, X[:, :5])
    with pytest.raises(NotFittedError):
        arpal.margins(arpal.SVC(), X)
    with pytest.raises(TypeError, match="model must be"):
        arpal.margins("svm", X)
    X[41, 2] = np.inf
    with pytest.raises(ValueError, match="X has infinity at row 41, column 2"):
        arpal.margins(model, X)


@given(
    arrays(
        st.sampled_from([np.float32, np.float64]),
        st.integers(0, 400),
        elements=st.floats(width=32, allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0]),
    ),
    st.integers(0, 450),
)
def test_top_q_is_the_head_of_a_stable_sort(scores, q):
    expected = np.argsort(scores, kind="stable")[:q]
    np.testing.assert_array_equal(arpal.top_q(scores, q), expected)
    np.testing.assert_array_equal(reference.top_q(scores, q), expected)


@pytest.mark.parametrize("step", [1, -1, 3])
def test_top_q_on_long_ordered_and_strided_scores(step):
    scores = (np.arange(20_000) // 7).astype(np.float32)[::step]
    np.testing.assert_array_equal(arpal.top_q(scores, 50), np.argsort(scores, kind="stable")[:50])


def test_top_q_refuses_bad_input():
    scores = np.arange(1000.0)
    with pytest.raises(ValueError, match="q must be at least 0"):
        arpal.top_q(scores, -1)
    with pytest.raises(ValueError, match="one-dimensional"):
        arpal.top_q(scores.reshape(10, -1), 3)
    scores[812] = np.nan
    with pytest.raises(ValueError, match="NaN at position 812"):
        arpal.top_q(scores, 3)


@given(
    st.sampled_from(["linear", "rbf", "poly"]),
    st.sampled_from(["kernel", "input"]),
    st.integers(2, 5),
    st.booleans(),
    SEEDS,
)
def test_similarity_matches_the_reference(kernel, space, n_classes, drop_a_class, seed):
    X, y = blobs(200, n_classes=n_classes, seed=seed)
    first = np.flatnonzero(y[:90] != (1 if drop_a_class and n_classes > 2 else -1))
    a, b = (
        arpal.SVC(kernel=kernel, gamma=0.1).fit(X[ids], y[ids]) for ids in (first, np.arange(200))
    )
    expected = reference.model_similarity(a, b, space)
    assert arpal.model_similarity(a, b, space) == pytest.approx(expected, abs=1e-4)
    assert arpal.model_similarity(b, a, space) == pytest.approx(expected, abs=1e-4)
    assert arpal.model_similarity(b, b, space) == pytest.approx(1)


@pytest.mark.parametrize("module", [arpal, reference])
def test_linear_similarity_is_the_cosine_of_the_weights(module):
    X, y = blobs(200, n_classes=4)
    a, b = (svm.SVC(kernel="linear").fit(X[:n] + 50, y[:n]) for n in (40, 200))
    cosine = np.sum(a.coef_ * b.coef_) / np.linalg.norm(a.coef_) / np.linalg.norm(b.coef_)
    assert module.model_similarity(a, b) == pytest.approx(cosine, abs=1e-4)


def test_similarity_needs_equal_kernels():
    X, y = blobs(60)
    with pytest.raises(ValueError, match="different kernels"):
        arpal.model_similarity(arpal.SVC(gamma=1).fit(X, y), arpal.SVC(gamma=2).fit(X, y))


def stretched(n_rows, n_features, seed=0):
    """Rows whose principal variances are well apart, away from the origin."""
    rng = np.random.default_rng(seed)
    rank = min(n_features, 30)
    turn, _ = np.linalg.qr(rng.normal(size=(n_features, rank)))
    return (rng.normal(size=(n_rows, rank)) * 0.7 ** np.arange(rank)) @ turn.T + 1000


@given(
    st.integers(1, 40),
    st.lists(st.integers(1, 299), max_size=4, unique=True),
    st.sampled_from([1, 0.5, 0.9]),
    SEEDS,
)
def test_pca_matches_the_reference_however_it_is_batched(n_features, cuts, n_components, seed):
    X = stretched(300, n_features, seed)
    ours, expected = arpal.IncrementalPCA(n_components), reference.IncrementalPCA(n_components)
    for batch in np.split(X, sorted(cuts)):
        ours.partial_fit(batch)
        expected.partial_fit(batch)
    np.testing.assert_allclose(ours.explained_variance_, expected.explained_variance_, rtol=1e-5)
    np.testing.assert_allclose(ours.transform(X), expected.transform(X), atol=1e-3)


@pytest.mark.parametrize("n_features", [25, 2100])
@pytest.mark.parametrize("n_components", [6, 0.95])
def test_pca_has_scikit_learns_attributes(n_features, n_components):
    X = stretched(400, n_features)
    ours = arpal.IncrementalPCA(n_components).partial_fit(X[:150])
    ours = pickle.loads(pickle.dumps(ours)).partial_fit(X[150:])
    theirs = PCA(n_components, svd_solver="full").fit(X)
    for name in (
        "n_components_",
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
        "noise_variance_",
        "mean_",
    ):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-4, 1e-5)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-4)
    np.testing.assert_allclose(ours.var_, X.var(axis=0))


@pytest.mark.parametrize(
    "X",
    [np.zeros((9, 5)), np.vstack([np.eye(70), -np.eye(70)]), stretched(50, 45)],
    ids=["constant", "repeated variances", "low rank"],
)
def test_pca_axes_are_orthonormal_eigenvectors_in_degenerate_cases(X):
    pca = arpal.IncrementalPCA().fit(X)
    axes = pca.components_
    np.testing.assert_allclose(axes @ axes.T, np.eye(len(axes)), atol=1e-8)
    np.testing.assert_allclose(
        axes @ np.cov(X.T) @ axes.T, np.diag(pca.explained_variance_), atol=1e-6
    )


def test_pca_of_sparse_rows_equals_dense():
    X = blobs(200, n_features=20)[0].clip(min=0)
    dense, csr = (arpal.IncrementalPCA(4).fit(rows) for rows in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(csr.transform(sparse.csr_array(X)), dense.transform(X), atol=1e-4)


def test_a_bad_batch_leaves_pca_unchanged():
    X = stretched(100, 6)
    pca = arpal.IncrementalPCA(2).fit(X)
    before = pca.transform(X)
    bad = X.copy()
    bad[70, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 70, column 1"):
        pca.partial_fit(bad)
    np.testing.assert_array_equal(pca.transform(X), before)
    with pytest.raises(ValueError, match="n_components=7"):
        arpal.IncrementalPCA(7).fit(X)


def thin(n_rows, n_features, rank, seed=0):
    """Sparse rows of this rank, but for a column of timestamps that one row lacks."""
    rng = np.random.default_rng(seed)
    patterns = rng.normal(size=(rank, n_features)) * (rng.random((rank, n_features)) < 0.05)
    X = patterns[rng.integers(rank, size=n_rows)] * rng.normal(size=(n_rows, 1))
    X[:, 3] = 1e3 + rng.normal(size=n_rows)
    X[7, 3] = 0
    return X


@pytest.fixture(params=_core.simd_targets())
def each_simd_target(request):
    _core.set_simd_target(request.param)
    yield
    _core.set_simd_target(_core.simd_targets()[0])


@pytest.mark.usefixtures("each_simd_target")
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [31, 32, 130, 2100])
def test_pca_of_low_rank_is_exact_by_every_route(n_features, store):
    X = thin(300, n_features, rank=25)
    one, many = (arpal.IncrementalPCA(8, n_threads=n) for n in (1, 3))
    for batch in np.split(X, [1, 20, 200]):
        one.partial_fit(store(batch))
        many.partial_fit(store(batch))
    assert np.array_equal(one.transform(store(X)), many.transform(store(X)))
    centred = X - X.mean(axis=0)
    exact = np.linalg.eigvalsh(centred @ centred.T)[::-1][:8] / 299
    np.testing.assert_allclose(one.explained_variance_, exact, rtol=1e-3)
    np.testing.assert_allclose(one.transform(store(X)).var(axis=0, ddof=1), exact, rtol=1e-3)


@pytest.mark.parametrize("n_batches", [1, 30])
def test_a_sketch_finds_directions_that_only_late_batches_have(n_batches):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2100)) / (1 + np.arange(2100)) ** 0.5
    X[500:] = X[500:, ::-1] * 3
    pca = arpal.IncrementalPCA(10)
    for batch in np.split(X, n_batches):
        pca.partial_fit(batch)
    centred = X - X.mean(axis=0)
    exact = np.linalg.eigvalsh(centred @ centred.T)[::-1][:10] / 599
    np.testing.assert_allclose(pca.explained_variance_, exact, rtol=0.03)


@pytest.mark.parametrize("rank", [0, 3])
def test_a_sketch_has_orthonormal_axes_and_no_variance_beyond_the_rank(rank):
    rng = np.random.default_rng(0)
    X = rng.random((200, rank)) @ rng.random((rank, 2100))
    pca = arpal.IncrementalPCA().fit(X)
    np.testing.assert_allclose(pca.components_ @ pca.components_.T, np.eye(200), atol=1e-8)
    assert pca.explained_variance_.sum() == pytest.approx(X.var(axis=0, ddof=1).sum(), rel=2e-5)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [5, 100])
def test_projection_onto_sparse_axes_checks_the_unused_columns_too(n_features, store):
    X, mean = blobs(300, n_features=n_features)[0], np.arange(n_features) / 10
    axes = X[:3] * (np.arange(n_features) % 2)
    projection = _core.Projection(mean, rows_of(sparse.csr_array(axes)))
    np.testing.assert_allclose(
        projection.apply(rows_of(store(X)), 2), (X - mean) @ axes.T, 1e-4, 1e-3
    )
    X[250, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 250, column 2"):
        projection.apply(rows_of(store(X)), 2)


@given(st.lists(st.lists(st.integers(-1, 5), max_size=3), max_size=5))
def test_only_ascending_columns_in_range_make_sparse_rows(rows):
    columns = np.array([column for row in rows for column in row], np.int32)
    arguments = np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)]), 5
    if all(row == sorted(set(row) & set(range(5))) for row in rows):
        assert len(_core.Rows.csr(*arguments)) == len(rows)
    else:
        with pytest.raises(ValueError, match="unsorted or out-of-range"):
            _core.Rows.csr(*arguments)
