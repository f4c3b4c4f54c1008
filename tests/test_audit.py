import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import precision_score, recall_score

from arpal.audit import Proportion, audit_report, draw_audit


@pytest.mark.parametrize("n", [5, 30, 200])
def test_intervals_cover_every_true_share_as_often_as_claimed(n):
    intervals = [Proportion.of(hits, n, 0.95) for hits in range(n + 1)]
    low, high = np.array([(p.low, p.high) for p in intervals]).T
    truth = np.linspace(0.001, 0.999, 500)[:, None]
    chances = stats.binom.pmf(np.arange(n + 1), n, truth)
    coverage = (chances * ((low <= truth) & (truth <= high))).sum(axis=1)
    assert 0.95 <= coverage.min() < 0.98


def test_report_equals_scikit_learn():
    truth, predicted = np.random.default_rng(0).integers(0, 2, (2, 40))
    report = audit_report(truth, predicted, {0: "a", 1: "b", 2: "unseen"})
    assert report.recall["b"].estimate == recall_score(truth, predicted)
    assert report.precision["b"].estimate == precision_score(truth, predicted)
    assert report.recall["unseen"] == Proportion(0, 0, 0.0, 1.0)


def test_draws_are_uniform_over_the_available_rows():
    taken = np.array([7, 0, 3, 4])
    draws = [draw_audit(9, taken, 2, [seed]) for seed in range(2000)]
    counts = np.bincount(np.concatenate(draws))
    assert np.flatnonzero(counts).tolist() == [1, 2, 5, 6, 8]
    assert stats.chisquare(counts[counts > 0]).pvalue > 0.001
    assert sorted(draw_audit(9, taken, 99, [0])) == [1, 2, 5, 6, 8]
