from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from arpal import stopping


def first_stop(rule, states):
    verdicts = [stopping.decide([rule], SimpleNamespace(n_unlabelled=1, **s)) for s in states]
    return next((step for step, verdict in enumerate(verdicts, 1) if verdict), None)


def test_target_accuracy():
    rule = stopping.TargetAccuracy(np.zeros((100, 1)), [True] * 100, 0.9)
    states = [{"predict": lambda X, n=n: np.arange(100) < n} for n in (80, 89, 90)]
    assert first_stop(rule, states) == 3


def test_label_budget():
    rule = stopping.LabelBudget(25)
    assert [rule.batch_size(n, 10) for n in (2, 12, 22, 25)] == [10, 10, 3, 0]
    assert first_stop(rule, [{"n_labelled": n} for n in (12, 22, 25)]) == 3


@pytest.mark.parametrize(("rare", "expected"), [([], 6), (["fraud"], None)])
def test_stabilizing_predictions(rare, expected):
    a = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    b = np.array([1, 0, 0, 0, 0, 1, 1, 1])
    models = [a, b, a, b, b, b, b]  # kappas 0.5, 0.5, 0.5, 1, 1, 1
    states = [
        {"recent_predictions": lambda n, _, k=k: models[:k][-n:], "rare_classes": lambda: rare}
        for k in range(2, 8)
    ]
    assert first_stop(stopping.StabilizingPredictions(), states) == expected


def test_kappa_equals_scikit_learn_and_a_constant_model_has_none():
    a, b = np.random.default_rng(0).integers(0, 4, (2, 50))
    assert stopping.kappa(a, b) == pytest.approx(cohen_kappa_score(a, b))
    assert stopping.kappa(np.ones(5, int), np.ones(5, int)) == 0


def test_consecutive_irrelevant():
    rule = stopping.ConsecutiveIrrelevant(3)
    answers = np.array([1, 0, 0, 1, 0, 0, 0], bool)
    assert first_stop(rule, [{"relevance": lambda k=k: answers[:k]} for k in range(1, 8)]) == 7
    assert first_stop(rule, [{"relevance": lambda: np.zeros(9, bool)}]) is None


def test_bad_rules_are_named():
    with pytest.raises(ValueError, match="budget"):
        stopping.LabelBudget(0)
    with pytest.raises(ValueError, match="'soon' is not a stopping rule"):
        stopping.as_rules("soon")
