"""Data and labelling loops that many tests share."""

import numpy as np

import arpal
from arpal.ranking import NAMED_RANKINGS

RANKINGS = [*NAMED_RANKINGS, arpal.Ranking(every=3)]
KERNELS = ["linear", "rbf", "poly", "sigmoid"]


def blobs(n_rows, n_features=8, n_classes=3, seed=0, spread=1.0):
    """Overlapping Gaussian classes; the first rows hold one of each."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    centres = rng.normal(size=(n_classes, n_features))
    return centres[y] + spread * rng.normal(size=(n_rows, n_features)), y


def svc_learner(X, **options):
    """Plain margin sampling around a fixed SVC, whatever the defaults are."""
    defaults = {"model": arpal.SVC(C=10), "strategy": "margin", "cold_start": "random"}
    return arpal.ActiveLearner(X, **{**defaults, **options})


def label(learner, y, n_rounds, batch_size=10):
    """Answer some rounds from y, and return the batches as lists."""
    batches = []
    for _ in range(n_rounds):
        ids = learner.query(batch_size)
        learner.teach(ids, y[ids])
        batches.append(ids.tolist())
    return batches
