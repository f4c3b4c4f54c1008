"""Turning class scores into probabilities, from scores of rows that the model was not fitted on."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.geometry import Floats
from arpal.plan import Labelled, Setup
from arpal.scan import RowScanner

_FOLDS = 10
_ENOUGH_ROWS = 600
_SHARPNESSES = np.geomspace(1 / 30, 100, 120)


def probabilities(scores: NDArray[np.floating], sharpness: float) -> Floats:
    """The softmax of `sharpness * scores`, so the likeliest class is the one of highest score."""
    weights = np.exp(sharpness * (scores - scores.max(axis=1, keepdims=True)).astype(np.float64))
    return weights / weights.sum(axis=1, keepdims=True)


def fit_sharpness(scores: NDArray[np.floating], truth: NDArray[np.integer], usual: float) -> float:
    """The most probable sharpness given held-out `scores` and the columns of the true classes.

    The prior is log-normal around `usual`, so that a few flawless rows do not claim certainty.
    """
    rows, gaps = np.arange(len(truth)), scores - scores.max(axis=1, keepdims=True)
    losses = [
        (np.log(np.exp(value * gaps).sum(axis=1)) - value * gaps[rows, truth]).sum()
        for value in usual * _SHARPNESSES
    ]
    return float(usual * _SHARPNESSES[np.argmin(losses + np.log(_SHARPNESSES) ** 2 / 2)])


def svm_sharpness(setup: Setup, labelled: Labelled) -> float:
    """For the class scores of a setup's SVM, by cross-validation. It stops after the fold that
    has scored enough rows, so many labels take a single refit."""
    classes, truth, counts = np.unique(labelled.codes, return_inverse=True, return_counts=True)
    folds = np.empty(len(truth), np.intp)
    folds[np.argsort(truth, kind="stable")] = np.arange(len(truth)) % _FOLDS
    # Every fit must see every class.
    folds[(counts[truth] == 1) | (len(classes) == 1)] = -1
    features, resources = setup.features, setup.features.resources
    space = _core.Space.around(setup.kernel, features.profile)
    options = _core.SolverOptions(
        setup.tol, setup.max_iter, resources.spare_bytes // 4, resources.n_threads
    )
    scores, held_out = [np.empty((0, len(classes)), np.float32)], [truth[:0]]
    for fold in np.unique(folds[folds >= 0]):
        kept = folds != fold
        rows = features.rows(labelled.ids[kept])
        model, *_ = _core.fit(
            space, rows, truth[kept], setup.costs[kept], _core.Solver.incremental, options
        )
        scanner = RowScanner(features, labelled.ids[~kept])
        scores.append(scanner.evaluate(model, _core.Output.class_scores))
        held_out.append(truth[~kept])
        if sum(map(len, held_out)) >= _ENOUGH_ROWS:
            break
    return fit_sharpness(np.vstack(scores), np.concatenate(held_out), usual=2.0)
