"""Each public call, as arpal, NumPy, scikit-learn and scikit-learn-intelex make it.

A contender maps the name of a call to a function that takes rows, does whatever is not timed, and
returns the function to time. Results are comparable across contenders.
"""

from functools import cache, partial
from itertools import chain

import numpy as np
import sklearnex.decomposition
import sklearnex.svm
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn import decomposition, svm
from sklearn.utils.extmath import row_norms
from sklearnex.preview.decomposition import IncrementalPCA as IntelexIncrementalPCA

import arpal
from plain import rbf

BATCH, N_PARTS, BLOCK_ROWS, PROJECTION_ROWS = 10, 4, 1024, 100
# Beyond this width ARPACK finds the leading components faster than LAPACK.
EIGH_FEATURES = 2048


def on_rows(function):
    return lambda X: partial(function, X)


def floats(X):
    return X.astype(np.float32, copy=False)


def float_blocks(X):
    """Converted a block at a time, which stays in cache."""
    if X.dtype == np.float32:
        return [X]
    size = (1 << 22) // X.shape[1]
    return (floats(X[first : first + size]) for first in range(0, X.shape[0], size))


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def parts(X):
    step = -(-X.shape[0] // N_PARTS)
    return [X[first : first + step] for first in range(0, X.shape[0], step)]


def estimator_calls(case, svc, pca, incremental_pca, batch_form=dense):
    """What the three libraries with scikit-learn's interface have in common."""
    model = cache(lambda: case.fitted(svc))
    projection = cache(lambda: pca(case.n_components).fit(case.X[:PROJECTION_ROWS]))

    def in_batches(batches):
        fitted = incremental_pca(case.n_components)
        for batch in batches:
            fitted.partial_fit(batch_form(batch))
        return fitted.explained_variance_.sum()

    return {
        "fit": on_rows(lambda X: svc(**case.parameters).fit(X, case.y[: X.shape[0]]).n_support_),
        "predict": lambda X: partial(model().predict, X),
        "decision_function": lambda X: partial(model().decision_function, X),
        "PCA.fit": on_rows(lambda X: pca(case.n_components).fit(X).explained_variance_.sum()),
        "PCA.partial_fit": lambda X: partial(in_batches, parts(X)),
        "PCA.transform": lambda X: partial(projection().transform, X),
    }


def arpal_calls(case):
    model, earlier = case.fitted(arpal.SVC), case.fitted(arpal.SVC, -BATCH)

    def rounds(X):
        learner = arpal.ActiveLearner(X, model=arpal.SVC(**case.parameters), ranking="exact")
        learner.teach(range(case.n_labels), case.y[: case.n_labels])

        def one_round():
            ids = learner.query(BATCH)
            learner.teach(ids, case.y[ids])

        for _ in range(3):  # The first rounds fill its caches.
            one_round()
        return one_round

    pca = arpal.IncrementalPCA
    return estimator_calls(case, arpal.SVC, pca, pca, batch_form=lambda batch: batch) | {
        "margins": on_rows(partial(arpal.margins, model)),
        "model_similarity": lambda _: partial(arpal.model_similarity, model, earlier),
        "top_q": lambda X: partial(arpal.top_q, case.scores[: X.shape[0]], BATCH),
        "round": rounds,
    }


def scikit_learn_calls(case):
    return estimator_calls(case, svm.SVC, decomposition.PCA, decomposition.IncrementalPCA)


def intelex_calls(case):
    pca = sklearnex.decomposition.PCA
    return estimator_calls(case, sklearnex.svm.SVC, pca, IntelexIncrementalPCA)


class NumpySvm:
    """A fitted SVC applied in float32 on BLAS, a block of rows at a time."""

    def __init__(self, svc, support_vectors, gamma):
        self.vectors, self.gamma, self.n_classes = (
            floats(dense(support_vectors)),
            gamma,
            len(svc.classes_),
        )
        if sparse.issparse(support_vectors):
            self.vectors = np.asfortranarray(self.vectors)
        self.norms = row_norms(self.vectors, squared=True)
        sign = -1 if self.n_classes == 2 else 1
        self.coef, self.bias = sign * floats(dense(svc.dual_coef_)), sign * floats(svc.intercept_)
        ends = np.cumsum(svc.n_support_)
        self.members = list(map(slice, ends - svc.n_support_, ends))
        self.first, self.second = np.triu_indices(self.n_classes, 1)

    def class_sums(self, X):
        """classes x other classes x rows: what each class's support vectors add to a machine."""
        norms = row_norms(X, squared=True)
        if sparse.issparse(X):
            values = rbf(X, norms, self.vectors, self.norms, self.gamma).T
        else:
            values = rbf(self.vectors, self.norms, X, norms, self.gamma)
        sums = np.empty((self.n_classes, self.n_classes - 1, X.shape[0]), np.float32)
        for own, members in zip(sums, self.members, strict=True):
            np.matmul(self.coef[:, members], values[members], out=own)
        return sums

    def over_blocks(self, reduce, X):
        """`reduce` gets, for each class but the last, its machines against all later classes."""
        size = BLOCK_ROWS * (4 if self.n_classes <= 10 else 1)
        results = []
        for start in range(0, X.shape[0], size):
            sums = self.class_sums(floats(X[start : start + size]))
            contests = (
                sums[c, c:] + sums[c + 1 :, c] + self.bias[self.first == c, None]
                for c in range(self.n_classes - 1)
            )
            results.append(reduce(contests, np.zeros(sums.shape[::2], np.float32)))
        return np.concatenate(results)

    def margins(self, X):
        def reduce(contests, scores):
            scores += np.inf
            for c, values in enumerate(contests):
                np.minimum(scores[c], values.min(axis=0), out=scores[c])
                np.minimum(scores[c + 1 :], -values, out=scores[c + 1 :])
            return np.abs(scores.max(axis=0))

        return self.over_blocks(reduce, X)

    def predict(self, X):
        def reduce(contests, votes):
            for c, values in enumerate(contests):
                tally(votes, c, values > 0, values <= 0)
            return votes.argmax(axis=0)

        return self.over_blocks(reduce, X)

    def decision_function(self, X):
        def reduce(contests, votes):
            if self.n_classes == 2:
                return -next(contests)[0]
            sums = np.zeros_like(votes)
            for c, values in enumerate(contests):
                tally(votes, c, values > 0, values <= 0)
                tally(sums, c, values, -values)
            return (votes + sums / (3 * (np.abs(sums) + 1))).T

        return self.over_blocks(reduce, X)

    def inner_product(self, other):
        sums = self.class_sums(other.vectors)
        total = 0.0
        for c, members in enumerate(other.members):
            rivals = np.vstack([sums[:c, c - 1, members], sums[c + 1 :, c % len(sums[0]), members]])
            total += np.vdot(sums[c, :, members] + rivals, other.coef[:, members])
        return total

    def similarity(self, other):
        norms = self.inner_product(self) * other.inner_product(other)
        return self.inner_product(other) / np.sqrt(norms)


def tally(table, c, own, rivals):
    table[c] += own.sum(axis=0, dtype=np.float32)
    table[c + 1 :] += rivals


def numpy_variance(batches, n_components):
    """Of the leading components, from the scatter matrix."""
    scatter, sums, n_rows = 0, 0, 0
    for batch in chain.from_iterable(map(float_blocks, batches)):
        ones = np.ones(batch.shape[0], np.float32)
        if sparse.issparse(batch) or batch.shape[1] < 100:
            scatter += dense(batch.T @ batch)
            sums += ones @ batch
        else:  # SciPy's BLAS, since NumPy's threads would spin against those of `eigh`.
            scatter += linalg.blas.ssyrk(1, batch.T, lower=True)
            sums += linalg.blas.sgemv(1, batch.T, ones)
        n_rows += batch.shape[0]
    scatter -= np.outer(sums, sums / n_rows)
    if len(sums) > EIGH_FEATURES:
        times = partial(linalg.blas.ssymv, 1, np.asfortranarray(scatter), lower=True)
        values, _ = eigsh(LinearOperator(scatter.shape, times, dtype="f"), n_components, tol=1e-4)
    else:
        values, _ = linalg.eigh(scatter, subset_by_index=[len(sums) - n_components, len(sums) - 1])
    return values.sum() / (n_rows - 1)


def numpy_calls(case):
    gamma, C = case.parameters["gamma"], case.parameters["C"]

    def fit(X):
        """scikit-learn's solver on a kernel matrix from BLAS."""
        rows = floats(X)
        norms = row_norms(rows, squared=True)
        gram = rbf(rows, norms, dense(rows), norms, gamma)
        return svm.SVC(C=C, kernel="precomputed").fit(gram, case.y[: X.shape[0]])

    def trained(n_labels=case.n_labels):
        svc = fit(case.X[:n_labels])
        return NumpySvm(svc, case.X[svc.support_], gamma)

    def top_q(scores):
        best = np.argpartition(scores, BATCH)[:BATCH]
        return best[np.argsort(scores[best])]

    def one_round(X):
        top_q(trained().margins(X))

    model, earlier = trained(), trained(case.n_labels - BATCH)
    pca = arpal.IncrementalPCA(case.n_components).fit(case.X[:PROJECTION_ROWS])
    axes = np.ascontiguousarray(floats(pca.components_.T))
    offsets = floats(pca.mean_) @ axes

    def transform(X):
        blocks = [block @ axes for block in float_blocks(X)]
        result = np.vstack(blocks) if len(blocks) > 1 else blocks[0]
        result -= offsets
        return result

    return {
        "fit": on_rows(lambda X: fit(X).n_support_),
        "predict": on_rows(model.predict),
        "decision_function": on_rows(model.decision_function),
        "margins": on_rows(model.margins),
        "model_similarity": lambda _: partial(model.similarity, earlier),
        "top_q": lambda X: partial(top_q, case.scores[: X.shape[0]]),
        "round": on_rows(one_round),
        "PCA.transform": on_rows(transform),
        "PCA.fit": lambda X: partial(numpy_variance, [X], case.n_components),
        "PCA.partial_fit": lambda X: partial(numpy_variance, parts(X), case.n_components),
    }


CONTENDERS = {
    "arpal": arpal_calls,
    "NumPy": numpy_calls,
    "scikit-learn": scikit_learn_calls,
    "intelex": intelex_calls,
}
