"""Memmaps, blocks, and the probing that ranks a huge pool."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arpal
from arpal import blocks, profiling, trainer
from arpal.pool import MappedFeatures, Pool
from arpal.ranking import adaptive, probing
from arpal.ranking.cells import Cells
from arpal.ranking.source import Source
from arpal.resources import Resources
from arpal.row_memo import RowMemo
from loops import blobs, label, svc_learner


@pytest.fixture
def probed(monkeypatch):
    """Makes 40,000 rows a huge pool."""
    monkeypatch.setattr(probing, "MIN_PROBED_ROWS", 10_000)
    monkeypatch.setattr(probing, "MAX_SCANNED_ROWS", 10_000)
    monkeypatch.setattr(probing, "_PROBES", 4000)
    monkeypatch.setattr(adaptive, "_SHORTLIST_ROWS", 200)
    return blobs(40_000, n_classes=4)


def started(X, y, **options):
    learner = svc_learner(X, **options)
    learner.teach(np.arange(40), y[:40])
    return learner


@pytest.mark.parametrize("ranking", ["auto", "exact", "arpal+mlp"])
def test_a_read_only_memmap_is_used_in_place(tmp_path, ranking):
    X, y = blobs(3000)
    X = np.clip(20 * X + 128, 0, 255).astype(np.uint8)
    np.save(tmp_path / "pool.npy", X)
    mapped = np.load(tmp_path / "pool.npy", mmap_mode="r")
    learner = started(mapped, y, ranking=ranking)
    assert np.shares_memory(learner._advisor.pool.matrix, mapped)
    assert label(learner, y, 4) == label(started(X, y, ranking=ranking), y, 4)


def test_blocks_give_the_moments_and_hashes_of_the_whole(monkeypatch):
    X = blobs(1000)[0] + [1e9, 0, 0, 0, 0, 0, 0, 0]
    X[:, 1] = 0.1
    _, hashes = profiling.profile_in_blocks(X, 1)
    monkeypatch.setattr(profiling, "_BLOCK_ROWS", 300)
    profile, block_hashes = profiling.profile_in_blocks(X, 1)
    np.testing.assert_array_equal(block_hashes, hashes)
    np.testing.assert_allclose(profile.mean, X.mean(axis=0))
    np.testing.assert_allclose(profile.variance, X.var(axis=0), rtol=1e-6, atol=1e-20)
    assert profile.variance[1] == 0
    assert profile.longest_row == np.square(X).sum(axis=1).argmax()


def test_a_bad_cell_in_a_later_block_is_named_by_its_row_in_the_whole(monkeypatch):
    monkeypatch.setattr(profiling, "_BLOCK_ROWS", 300)
    monkeypatch.setattr(blocks, "_ROWWISE_CELLS", 1)
    X, y = blobs(1000)
    learner, bad = started(X, y), X.copy()
    bad[812, 3] = np.nan
    for call in (svc_learner, learner.predict, learner.predict_proba):
        with pytest.raises(ValueError, match="row 812, column 3"):
            call(bad)


@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
def test_predictions_do_not_depend_on_the_blocks(monkeypatch, method):
    X, y = blobs(1000)
    call = getattr(started(X, np.array(["a", "bb", "cccc"])[y]), method)
    whole = call()
    monkeypatch.setattr(blocks, "_ROWWISE_CELLS", 1)
    np.testing.assert_array_equal(call(), whole)


@given(st.integers(1, 12), st.lists(st.lists(st.integers(0, 20), max_size=15), max_size=6))
def test_a_memo_gives_the_rows_asked_for(capacity, calls):
    rows = np.arange(42.0).reshape(21, 2)
    memo = RowMemo(capacity, rows)
    for ids in (np.array(call, np.int64) for call in calls):
        np.testing.assert_array_equal(memo.take(ids, rows.__getitem__), rows[ids])


def test_mapped_rows_are_computed_once_and_only_when_read():
    X, seen = blobs(20_000)[0], []

    def doubled(rows):
        seen.append(len(rows))
        return 2 * rows

    features = MappedFeatures(Pool(X, Resources()), doubled)
    seen.clear()
    for _ in range(2):
        np.testing.assert_array_equal(features.take(np.arange(50)), 2 * X[:50])
    assert seen == [50]
    features.hold()
    np.testing.assert_array_equal(features.matrix, 2 * X)


def test_cursors_that_move_on_visit_every_row_once():
    cells = Cells(Pool(blobs(5000)[0], Resources()))
    start, half = np.full(len(cells.sizes), 3), cells.sizes // 2
    visited = [*cells.runs(start, half), *cells.runs(start + half, cells.sizes - half)]
    assert sorted(visited) == list(range(5000))


def test_probing_picks_rows_near_the_boundary_without_a_full_scan(probed, monkeypatch):
    X, y = probed
    monkeypatch.delattr(Source, "top")
    monkeypatch.delattr(Source, "top_set")
    learner, shares = started(X, y), []
    for _ in range(10):
        margins = arpal.margins(learner.model_, X)
        ids = learner.query(10)
        shares += [np.mean(margins < margins[row]) for row in ids]
        learner.teach(ids, y[ids])
    assert np.median(shares) < 0.005


@pytest.mark.parametrize("strategy", ["most_relevant", "margin"])
def test_probing_finds_a_rare_class(probed, strategy):
    X, _ = probed
    y = np.zeros(len(X), bool)
    y[np.random.default_rng(0).choice(len(X), 20, replace=False)] = True
    X[y] = 0.6 * X[y] + 3
    learner = svc_learner(X, strategy=strategy)
    exact = svc_learner(X, strategy=strategy, ranking="exact")
    first = np.append(np.flatnonzero(y)[:1], np.flatnonzero(~y)[:20])
    for each in (learner, exact):
        each.teach(first, y[first])
        label(each, y, 10)
    assert sum(learner.labels.values()) >= 0.9 * sum(exact.labels.values()) > 5


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": None},
        {"strategy": "most_relevant", "target_class": 2},
        {"model": None, "strategy": "auto", "target_class": 2},
    ],
    ids=str,
)
def test_probing_repeats_whatever_the_resources_and_across_a_save(probed, tmp_path, options):
    X, y = (part[:12_000] for part in probed)
    learner = started(X, y, **options)
    frugal = started(X, y, **options, memory_bytes=2_000_000, n_threads=1)
    assert label(learner, y, 3) == label(frugal, y, 3)
    learner.save(tmp_path / "project.arpal")
    copies = arpal.ActiveLearner.load(tmp_path / "project.arpal", X), pickle.dumps(learner)
    expected = label(learner, y, 3)
    assert label(copies[0], y, 3) == label(pickle.loads(copies[1]), y, 3) == expected


def test_probing_hands_out_the_last_rows(probed):
    X, y = probed
    learner = started(X, y)
    learner.query(10)
    learner.skip(np.arange(40, 39_990))
    left = set(range(39_990, 40_000)) - set(learner.pending)
    assert set(learner.query(50)) == left


def test_too_many_rows_or_labels_are_refused_and_change_nothing(monkeypatch):
    with pytest.raises(ValueError, match="1,000,000,000,000 rows"):
        svc_learner(np.broadcast_to(np.float32(1), (10**12, 2)))
    monkeypatch.setattr(trainer, "MAX_LABELS", 100)
    X, y = blobs(200)
    learner = started(X, y)
    with pytest.raises(ValueError, match="at most 100"):
        learner.teach(np.arange(101), y[:101])
    assert label(learner, y, 2) == label(started(X, y), y, 2)
