"""The baselines: margin sampling as a competent NumPy user writes it, in float32 on BLAS."""

from itertools import combinations

import numpy as np
from sklearn.svm import SVC

BLOCK_ROWS = 4096  # Anything from 256 to 8,192 is as fast.


def scale_gamma(X):
    return 1 / (X.shape[1] * float(X.var()))


def squared_norms(X):
    return np.einsum("ij,ij->i", X, X)


def rbf(a, a_norms, b, b_norms, gamma):
    values = a @ b.T
    values *= np.float32(2 * gamma)
    values -= np.float32(gamma) * a_norms[:, None]
    values -= np.float32(gamma) * b_norms
    return np.exp(values, out=values)


class Machines:
    """A fitted SVC's pair machines as one dense matrix, so that BLAS evaluates them."""

    def __init__(self, svc):
        self.n_classes = len(svc.classes_)
        self.pairs = list(combinations(range(self.n_classes), 2))
        owner = np.repeat(np.arange(self.n_classes), svc.n_support_)
        self.coef = np.zeros((len(self.pairs), len(owner)), np.float32)
        for pair, (a, b) in enumerate(self.pairs):
            self.coef[pair, owner == a] = svc.dual_coef_[b - 1, owner == a]
            self.coef[pair, owner == b] = svc.dual_coef_[a, owner == b]
        self.bias = svc.intercept_.astype(np.float32)[:, None]

    def margins(self, sums):
        """From coef @ kernel values, pairs x rows."""
        scores = np.full((self.n_classes, sums.shape[1]), np.inf, np.float32)
        for (a, b), values in zip(self.pairs, sums + self.bias, strict=True):
            np.minimum(scores[a], values, out=scores[a])
            np.minimum(scores[b], -values, out=scores[b])
        return np.abs(scores.max(axis=0))


def scan(X, norms, support_vectors, machines, gamma):
    """The margin of every row, in blocks that stay in cache."""
    support_norms = squared_norms(support_vectors)
    sums = np.empty((len(machines.pairs), len(X)), np.float32)
    for start in range(0, len(X), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        values = rbf(support_vectors, support_norms, X[block], norms[block], gamma)
        sums[:, block] = machines.coef @ values
    return machines.margins(sums)


def scan_at(X, y, n_support=1000):
    """A function that makes one plain scan of X with this many support vectors: the unit in which
    several targets are stated."""
    gamma, norms = scale_gamma(X[:10_000]), squared_norms(X)
    svc = SVC(C=10, gamma=gamma).fit(X[: 2 * n_support], y[: 2 * n_support])
    machines = Machines(svc)
    kept = np.resize(np.arange(len(svc.support_)), n_support)
    machines.coef = np.ascontiguousarray(machines.coef[:, kept])
    support_vectors = X[svc.support_[kept]]
    return lambda: scan(X, norms, support_vectors, machines, gamma)


class PlainLoop:
    """Fits scikit-learn's SVC on a Gram matrix that it extends, and rescans the pool each round."""

    def __init__(self, X, max_labels, C=10):
        self.X, self.C = X, C
        self.gamma, self.norms = scale_gamma(X), squared_norms(X)
        self.ids, self.labels = np.empty(0, np.int64), []
        self.gram = np.empty((max_labels, max_labels))

    def teach(self, ids, labels):
        self.add(ids, labels)
        n = len(self.ids)
        self.svc = SVC(C=self.C, kernel="precomputed").fit(self.gram[:n, :n], self.labels)

    def add(self, ids, labels):
        old, self.ids = len(self.ids), np.concatenate([self.ids, ids])
        self.labels.extend(labels)
        n, values = len(self.ids), self.kernel_rows(ids)
        self.gram[old:n, :n], self.gram[:n, old:n] = values, values.T

    def kernel_rows(self, ids):
        X, norms = self.X, self.norms
        return rbf(X[ids], norms[ids], X[self.ids], norms[self.ids], self.gamma)

    def margins(self):
        support_vectors = self.X[self.ids[self.svc.support_]]
        return scan(self.X, self.norms, support_vectors, Machines(self.svc), self.gamma)

    def query(self, n):
        margins = self.margins()
        margins[self.ids] = np.inf
        return np.argpartition(margins, n)[:n]


class CachedLoop(PlainLoop):
    """Also keeps each labelled row's kernel values against the whole pool."""

    def __init__(self, X, max_labels, C=10):
        super().__init__(X, max_labels, C)
        self.cache = np.empty((max_labels, len(X)), np.float32)

    def kernel_rows(self, ids):
        n = len(self.ids)
        values = rbf(self.X, self.norms, self.X[ids], self.norms[ids], self.gamma)
        self.cache[n - len(ids) : n] = values.T
        return self.cache[n - len(ids) : n, self.ids]

    def margins(self):
        machines = Machines(self.svc)
        # Zero coefficients for the other rows cost less than gathering the support vectors' rows.
        coef = np.zeros((len(machines.pairs), len(self.ids)), np.float32)
        coef[:, self.svc.support_] = machines.coef
        return machines.margins(coef @ self.cache[: len(self.ids)])
