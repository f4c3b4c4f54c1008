"""The loop's contract, and the faults that users of other libraries report."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import arpal
from loops import RANKINGS, blobs, label, svc_learner

X, y = blobs(400)


def test_the_default_learner_beats_random_on_digits(digits):
    pool, labels = digits

    def accuracy(**options):
        learner = arpal.ActiveLearner(pool, **options)
        label(learner, labels, 15)
        return np.mean(learner.predict() == labels)

    assert accuracy() > max(0.96, accuracy(strategy="random"))


@pytest.mark.parametrize(
    "names",
    [["cat", "dog", "ant"], [100, 3, 7], [True, False], [0.5, -1.5], [("a", 1), "b", 2]],
    ids=str,
)
def test_labels_come_back_as_given(names):
    pool, codes = blobs(90, n_classes=len(names), spread=0.05)
    labels = [names[code] for code in codes]
    learner = svc_learner(pool)
    learner.teach(range(30), labels[:30])
    predicted = learner.predict().tolist()
    assert predicted == labels
    assert list(map(type, predicted)) == list(map(type, labels))
    assert learner.labels == dict(enumerate(labels[:30]))


@pytest.mark.parametrize("ranking", RANKINGS)
def test_batches_avoid_labelled_skipped_and_pending_rows(ranking):
    learner = svc_learner(X, ranking=ranking)
    label(learner, y, 3)
    first, second = learner.query(10), learner.query(10)
    assert first.dtype == np.int64
    assert learner.pending.tolist() == [*first, *second]
    learner.skip(first[:4])
    learner.release(second)
    rest = learner.query(10**30)
    assert sorted([*rest, *first, *learner.labels]) == list(range(400))
    assert len(learner.query(5)) == 0


@pytest.mark.parametrize("ranking", RANKINGS)
def test_copies_wait_while_other_rows_remain(ranking):
    pool = np.tile(X[:40], (6, 1))
    learner = svc_learner(pool, ranking=ranking)
    batches = label(learner, np.tile(y[:40], 6), 24)
    assert len(set(np.ravel(batches[:4]) % 40)) == 40
    assert all(len(set(np.array(batch) % 40)) == 10 for batch in batches[:16])
    assert sorted(np.ravel(batches)) == list(range(240))


@pytest.mark.parametrize("ranking", RANKINGS)
def test_a_pool_of_identical_rows(ranking):
    learner = svc_learner(np.ones((25, 3)), ranking=ranking)
    batches = label(learner, np.arange(25) % 2, 3)
    assert sorted(np.concatenate(batches)) == list(range(25))


def test_empty_rows_do_not_crowd_the_ranking():
    learner = svc_learner(np.vstack([np.zeros((300, 8)), X]), model=arpal.SVC(kernel="linear"))
    learner.teach([300, 301], [0, 1])
    asked = np.ravel(label(learner, np.r_[np.zeros(300, int), y], 10))
    assert np.sum(asked < 300) <= 1


def test_one_class_keeps_exploring_and_predicts_that_class():
    learner = svc_learner(X)
    with pytest.raises(NotFittedError):
        learner.predict()
    assert len(np.unique(label(learner, np.full(400, "only"), 3))) == 30
    assert set(learner.predict()) == {"only"}
    assert set(pickle.loads(pickle.dumps(learner.model_)).predict(X[:3])) == {"only"}


def test_a_late_class_is_learned():
    pool = np.vstack([X, X[:20] + 30])
    learner = svc_learner(pool, model=arpal.SVC(C=10, gamma=0.05))
    learner.skip(range(400, 420))
    label(learner, y, 30)
    learner.teach([400, 401], [9, 9])
    assert np.mean(learner.predict()[400:] == 9) > 0.7


def test_the_model_stands_alone():
    learner = svc_learner(X)
    label(learner, y, 5)
    model = pickle.loads(pickle.dumps(learner.model_))
    assert model.gamma == pytest.approx(1 / (8 * X.var()))
    np.testing.assert_array_equal(model.predict(X), learner.predict())
    np.testing.assert_array_equal(learner.decision_function(X), learner.decision_function())
    np.testing.assert_array_equal(X[model.support_], model.support_vectors_)


def unsorted_csr(values):
    csr = sparse.csr_matrix(values[:, ::-1])
    flipped = (values.shape[1] - 1 - csr.indices).astype(np.int64)
    return sparse.csr_matrix((csr.data, flipped, csr.indptr.astype(np.int64)), shape=values.shape)


def memmap(values, folder):
    np.save(folder / "pool.npy", values)
    return np.load(folder / "pool.npy", mmap_mode="r")


FORMS = {
    "float16": lambda values, _: values.astype(np.float16),
    "float32": lambda values, _: values.astype(np.float32),
    "uint8": lambda values, _: values.astype(np.uint8),
    "int64": lambda values, _: values.astype(np.int64),
    "big-endian": lambda values, _: values.astype(">f4"),
    "fortran": lambda values, _: np.asfortranarray(values),
    "strided": lambda values, _: np.repeat(values[::-1], 2, axis=1)[::-1, ::2],
    "lists": lambda values, _: values.tolist(),
    "memmap": memmap,
    "frame": lambda values, _: pd.DataFrame(values, index=[f"r{-i}" for i in range(len(values))]),
    "csr": lambda values, _: sparse.csr_array(values),
    "csc": lambda values, _: sparse.csc_matrix(values),
    "coo": lambda values, _: sparse.coo_array(values),
    "unsorted csr": lambda values, _: unsorted_csr(values),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_pool_gives_the_same_picks(form, tmp_path):
    values = np.round(20 * X).clip(0, 255)
    pool = FORMS[form](values, tmp_path)
    before = pickle.dumps(pool)
    learner, expected = svc_learner(pool), svc_learner(values)
    assert label(learner, y, 6) == label(expected, y, 6)
    np.testing.assert_array_equal(learner.predict(pool), expected.predict())
    assert pickle.dumps(pool) == before


def test_a_wide_sparse_pool_is_not_densified():
    rows, columns = np.nonzero(X > 0.5)
    pool = sparse.coo_array((X[X > 0.5], (rows, columns * 250_000)), shape=(400, 2_000_000))
    learner = svc_learner(pool, model=arpal.SVC(gamma=0.1), ranking="mlp")
    label(learner, y, 4)
    assert sparse.issparse(learner.model_.support_vectors_)
    assert np.mean(learner.predict() == y) > 0.6


def test_timestamps_give_the_picks_of_centred_features():
    def picks(pool):
        return label(svc_learner(pool, model=arpal.SVC(gamma=0.1, tol=1e-6)), y, 4)

    assert picks(X + np.array([1.7e9, *[0] * 7])) == picks(X)


def test_threads_may_share_a_learner():
    learner = svc_learner(X)
    with ThreadPoolExecutor(4) as threads:
        batches = list(threads.map(lambda _: label(learner, y, 5, 5), range(4)))
    assert len(np.unique(batches)) == len(learner.labels) == 100


def test_stats():
    learner = svc_learner(X, ranking="exact")
    label(learner, y, 4)
    stats = learner.stats
    assert (stats.n_labelled, stats.n_rounds, stats.rerank_rounds) == (40, 4, [1, 2, 3])
    assert stats.n_reranks == 3
    assert stats.seconds["train"] > 0
