"""The loops that people write today, around scikit-learn and scikit-activeml.

A loop takes (data, seed, sizes) and yields its test accuracy at each of those numbers of labels.
"""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC, LinearSVC

import plain

BATCH = 10
FIRST_LABELS = 20
CANDIDATES = 2000

LOGISTIC = LogisticRegression(max_iter=300)
LOGISTIC_10 = LogisticRegression(C=10, max_iter=300)
FOREST = RandomForestClassifier(random_state=0)
READERS = {
    "logistic": LogisticRegression(class_weight="balanced", max_iter=300),
    "LinearSVC": LinearSVC(class_weight="balanced", random_state=0),
}


def prepared(data, kind, features):
    """As "given" (but standardised, for a table), or "reduced" and of unit length."""
    if features == "reduced":
        reduction = TruncatedSVD(100, random_state=0) if kind == "text" else PCA(50, random_state=0)
        steps = make_pipeline(reduction, Normalizer())
    elif kind == "table":
        steps = StandardScaler()
    else:
        return data
    X, X_test = steps.fit_transform(data.X), steps.transform(data.X_test)
    return data._replace(X=X.astype(np.float32), X_test=X_test.astype(np.float32))


def first_ids(y, seed):
    return np.random.default_rng(seed).choice(len(y), FIRST_LABELS, replace=False)


def fitted_scores(model, X, y, ids, rows):
    """The fitted model's scores for `rows`, and its classes."""
    train = X[ids]
    if sparse.issparse(X):
        # Words that no labelled row has get weight 0 anyway, and only slow the solver.
        used = np.unique(train.indices)
        train, rows = train[:, used], rows[:, used]
    model = clone(model).fit(train, y[ids])
    score = model.decision_function if isinstance(model, LinearSVC) else model.predict_proba
    scores = score(rows)
    return np.c_[-scores, scores] if scores.ndim == 1 else scores, model.classes_


def margin_loop(model, data, seed, sizes):
    X, y, X_test, y_test = data
    ids = first_ids(y, seed)
    while True:
        if len(ids) in sizes:
            scores, classes = fitted_scores(model, X, y, ids, X_test)
            yield np.mean(classes[scores.argmax(axis=1)] == y_test)
        if len(ids) == max(sizes):
            return
        ids = with_next_batch(ids, fitted_scores(model, X, y, ids, X)[0])


def with_next_batch(ids, scores):
    top = np.partition(scores, -2, axis=1)
    margins = top[:, -1] - top[:, -2]
    margins[ids] = np.inf
    return np.append(ids, np.argpartition(margins, BATCH)[:BATCH])


def linear_svc_run(X, y, n_labels):
    """The loop as it is usually written, for timing."""
    ids = first_ids(y, 0)
    while len(ids) < n_labels:
        ids = with_next_batch(ids, LinearSVC().fit(X[ids], y[ids]).decision_function(X))


def svc_loop(C, data, seed, sizes):
    """scikit-learn's SVC, with kernel values from BLAS, as its own would take hours."""
    X, y, X_test, y_test = data
    loop, ids = plain.CachedLoop(X, max(sizes), C), first_ids(y, seed)
    while len(loop.ids) < max(sizes):
        loop.teach(ids, y[ids])
        if len(loop.ids) in sizes:
            known = X[loop.ids], loop.norms[loop.ids]
            values = plain.rbf(X_test, plain.squared_norms(X_test), *known, loop.gamma)
            yield np.mean(loop.svc.predict(values) == y_test)
        ids = loop.query(BATCH)


def loops(kind):
    """By name: the features that a loop takes, and the loop."""
    if kind == "text":
        given = {"LinearSVC": partial(margin_loop, LinearSVC(random_state=0))}
    else:
        given = {"SVC C=1": partial(svc_loop, 1), "SVC C=10": partial(svc_loop, 10)}
    given["logistic"] = partial(margin_loop, LOGISTIC)
    if kind == "table":
        given["forest"] = partial(margin_loop, FOREST)
    if kind == "embeddings":
        given["logistic C=10"] = partial(margin_loop, LOGISTIC_10)
    found = {name: ("given", loop) for name, loop in given.items()}
    if kind != "table":
        found["reduced SVC C=10"] = "reduced", partial(svc_loop, 10)
        found["reduced logistic C=10"] = "reduced", partial(margin_loop, LOGISTIC_10)
    return found


def activeml_loop(strategy_name, model, data, seed, sizes):
    """Each round it picks among random candidates, as scikit-activeml advises for large pools."""
    from skactiveml import pool
    from skactiveml.classifier import SklearnClassifier

    X, labels, X_test, y_test = data
    classes, codes = np.unique(labels, return_inverse=True)
    classifier = SklearnClassifier(model, classes=np.arange(len(classes)), random_state=seed)
    strategy = pool.SubSamplingWrapper(
        getattr(pool, strategy_name)(random_state=seed),
        max_candidates=CANDIDATES,
        exclude_non_subsample=True,
        random_state=seed,
    )
    y, ids = np.full(len(X), np.nan), first_ids(labels, seed)
    role = "estimator" if strategy_name == "Clue" else "clf"
    for n_labelled in range(FIRST_LABELS, max(sizes) + 1, BATCH):
        y[ids] = codes[ids]
        classifier.fit(X, y)
        if n_labelled in sizes:
            yield np.mean(classes[classifier.predict(X_test).astype(int)] == y_test)
        ids = strategy.query(X, y, batch_size=BATCH, **{role: classifier, f"fit_{role}": False})


def activeml_loops(kind):
    """Its batch strategies, around the classifier of the best stock loop for that kind of data."""
    svc = SVC(C=10, probability=True, random_state=0)
    model = {"table": FOREST, "images": svc}.get(kind, LOGISTIC_10)
    features = "given" if kind == "table" else "reduced"
    names = "Badge", "Clue", "Falcun"
    return {name: (features, partial(activeml_loop, name, model)) for name in names}


def read_from_the_top(model, X, is_rare, known, seed):
    """Yields batches: the known positive with random rows, then always the highest scores."""
    others = np.delete(np.arange(len(is_rare)), known)
    ids = np.append(known, np.random.default_rng(seed).choice(others, BATCH, replace=False))
    yield ids
    while True:
        scores = fitted_scores(model, X, is_rare, ids, X)[0][:, 1]
        scores[ids] = -np.inf
        batch = np.argsort(-scores)[:BATCH]
        ids = np.append(ids, batch)
        yield batch
