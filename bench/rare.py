"""Hunting a class at 1 in 10,000, beside a random subsample and SEALS at the same time or more."""

import time
from unittest import mock

import faiss
import numpy as np

import arpal
from arpal.ranking import probing
from arpal.scan import Score
from arpal.strategies import Strategy
from common import print_table

N_ROWS, N_TARGETS, N_FIRST, N_LABELS, BATCH = 1_000_000, 100, 100, 1000, 10
DIGITS = 0, 2, 4, 6, 8
SVC = arpal.SVC(C=10, class_weight="balanced")


class Seals(Strategy):
    """Scores only the k nearest neighbours of labelled rows (Coleman et al. 2022)."""

    hunts = True

    def __init__(self, X, k):
        sample = X[:: len(X) // 40_000].astype(np.float32)
        self._index, self._k = faiss.index_factory(X.shape[1], "PCA64,IVF1024,Flat"), k
        self._index.train(sample)
        for first in range(0, len(X), 50_000):
            self._index.add(X[first : first + 50_000].astype(np.float32))
        faiss.extract_index_ivf(self._index).nprobe = 16
        self._X, self._candidates, self._n_searched = X, np.empty(0, np.int64), 0

    def select(self, round, n):
        new, self._n_searched = round.labelled.ids[self._n_searched :], len(round.labelled.ids)
        _, near = self._index.search(self._X[new].astype(np.float32), self._k)
        self._candidates = np.union1d(self._candidates, near[near >= 0])
        ids = self._candidates[round.eligible[self._candidates]]
        return ids[arpal.top_q(round.scores(ids, Score("relevance", round.target)), n)]


def thinned(data, digit):
    """The first rows are one known target and some others."""
    rng = np.random.default_rng(digit)
    targets = rng.choice(np.flatnonzero(data.y == digit), N_TARGETS, replace=False)
    others = rng.choice(np.flatnonzero(data.y != digit), N_ROWS - N_TARGETS, replace=False)
    rest = rng.permutation(np.append(targets[1:], others[N_FIRST - 1 :]))
    ids = np.concatenate([targets[:1], others[: N_FIRST - 1], rest])
    return data.X[ids], data.y[ids] == digit


def hunt(X, y, make_strategy=lambda: "most_relevant", ranking="auto", model=SVC):
    """The targets found, and the seconds that it took, any index included."""
    start = time.perf_counter()
    learner = arpal.ActiveLearner(
        X,
        model=model,
        strategy=make_strategy(),
        ranking=ranking,
        cold_start="random",
    )
    learner.teach(np.arange(N_FIRST), y[:N_FIRST])
    for _ in range(N_LABELS // BATCH):
        ids = learner.query(BATCH)
        learner.teach(ids, y[ids])
    return sum(learner.labels.values()) - 1, time.perf_counter() - start


def hunts(X, y):
    # On a million rows as given, `auto` hunts by exact scans. Lowering that limit shows its search.
    results = {"`auto`, which here is `exact`": (scanned := hunt(X, y))}
    with mock.patch.object(probing, "MAX_SCANNED_ROWS", 0):
        results["`auto`'s search of larger pools"] = searched = hunt(X, y)
    # The rows are shuffled, so a head is a random subsample. A scan's time is linear in the rows.
    size = int(N_ROWS * min(1, searched[1] / scanned[1]))
    results["A subsample, in the search's time"] = hunt(X[:size], y[:size], ranking="exact")
    for k in (100, 1000):
        results[f"SEALS, k = {k:,}"] = hunt(X, y, lambda k=k: Seals(X, k), "exact")
    return results


def compare(data):
    runs = [hunts(*thinned(data, digit)) for digit in DIGITS]
    found, times = np.array([list(run.values()) for run in runs]).T
    rows = [
        [
            name,
            ", ".join(f"{n:.0f}" for n in own),
            f"{own.sum() / found[0].sum():.0%}",
            f"{taken:.1f}",
        ]
        for name, own, taken in zip(runs[0], found, times.mean(axis=1), strict=True)
    ]
    header = ["Search", f"Found of {N_TARGETS - 1}, digits {DIGITS}", "Of exact's", "Seconds"]
    print_table("A class at 1 in 10,000", header, rows)
