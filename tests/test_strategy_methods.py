"""Each strategy against a case worked by hand, or against a plain restatement of its rule."""

import pytest
from scipy.spatial.distance import cdist

import arpal
from loops import blobs, svc_learner


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_k_center_is_the_plain_greedy_rule(kernel):
    X, y = blobs(3000)
    learner = svc_learner(X, strategy="k_center", model=arpal.SVC(kernel=kernel, gamma=0.01))
    learner.teach(range(6), y[:6])
    covered = list(range(6))
    for n, is_answered in [(40, True), (3, False), (25, True)]:
        ids = learner.query(n)
        for _ in range(n):
            covered.append(cdist(X, X[covered]).min(axis=1).argmax())
        assert ids.tolist() == covered[-n:]
        if is_answered:
            learner.teach(ids, y[ids])
