"""The data sets of labels.py. docs/autosvc.md says where the files come from."""

import gzip
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import common
from common import Data


class Source(NamedTuple):
    kind: str  # images, embeddings, text or table: what tells an expert which loops to try
    load: Callable[[], Data]


def split(X, y):
    order = np.random.default_rng(0).permutation(len(y))
    pool, test = np.split(order, [3 * len(y) // 4])
    return Data(X[pool], y[pool], X[test], y[test])


def keel(folder, name):
    rows = pd.read_csv(folder / f"{name}.dat", header=None, skipinitialspace=True)
    y = rows.pop(rows.columns[-1]).to_numpy(str)
    return split(pd.get_dummies(rows).to_numpy(np.float64), y)


def fashion(folder):
    def read(name, header_bytes):
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8)[header_bytes:]

    X = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:20_000] / np.float32(255)
    return split(X, read("train-labels-idx1-ubyte.gz", 8)[:20_000])


def embeddings(folder):
    with np.load(folder / "embeddings.npz") as arrays:
        return split(arrays["X"], arrays["y"])


def relabelled(load, label):
    X, y, X_test, y_test = load()
    return Data(X, label(y), X_test, label(y_test))


def crossed_clusters(n_features):
    """Twelve tight clusters, each cut in three by the same two random directions."""
    rng = np.random.default_rng(0)
    centres, offsets = rng.normal(size=(12, n_features)), rng.normal(size=(8000, n_features))
    # Offsets fade along a random basis, as real data do.
    basis = np.linalg.qr(rng.normal(size=(n_features, n_features)))[0]
    X = (
        2 * centres[rng.integers(12, size=8000)]
        + offsets / np.arange(1, n_features + 1) ** 0.25 @ basis
    )
    return split(X, (offsets[:, :10] @ rng.normal(size=(10, 3))).argmax(axis=1))


def hidden_columns():
    """Five columns of fifty matter."""
    return split(*make_classification(8000, 50, n_informative=5, n_redundant=0, random_state=0))


def sources(data, more):
    """Three groups: those with targets, those consulted in development, and those that were not."""

    def tables(*names):
        return {name: Source("table", partial(keel, more, name)) for name in names}

    def is_science(labels):
        return np.char.startswith(labels.astype(str), "sci.")

    news, vectors = partial(common.newsgroups, data), partial(embeddings, more)
    digits = partial(common.mnist, data, 10_000)
    main = {
        "mnist": Source("images", partial(common.mnist, data)),
        "newsgroups": Source("text", news),
        "letter": Source("table", partial(common.table, data, "letter")),
        "spambase": Source("table", partial(common.table, data, "spambase")),
    }
    consulted = {
        "embeddings": Source("embeddings", vectors),
        "fashion": Source("images", partial(fashion, more)),
        "science-text": Source("text", partial(relabelled, news, is_science)),
        "crossed-20": Source("table", partial(crossed_clusters, 20)),
        "crossed-200": Source("embeddings", partial(crossed_clusters, 200)),
        "hidden-columns": Source("table", hidden_columns),
        **tables("satimage", "magic", "splice", "phoneme", "chess"),
    }
    unseen = {
        "science-embeddings": Source("embeddings", partial(relabelled, vectors, is_science)),
        "odd-digits": Source("images", partial(relabelled, digits, lambda y: y % 2)),
        **tables("texture", "segment", "ring", "twonorm", "penbased", "marketing"),
    }
    return main, consulted, unseen


def thinned(data, target, seed):
    """The pool with `target` cut to 0.5%, whether each row is one, and the id of one that is."""
    rng = np.random.default_rng(seed)
    others = np.flatnonzero(data.y != target)
    rare = rng.permutation(np.flatnonzero(data.y == target))[: round(len(others) / 199)]
    ids = np.union1d(others, rare)
    return data.X[ids], data.y[ids] == target, np.searchsorted(ids, rare[0])
