"""Picks depend on the seed and the answers alone."""

import copy
import os
import pickle

import numpy as np
import pytest
from scipy import sparse

import arpal
from loops import RANKINGS, blobs, label, svc_learner

# Large enough that "auto" keeps a shortlist.
X, y = blobs(9000, n_features=12, n_classes=4)


@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_threads_and_memory_change_no_pick(ranking, kernel):
    def picks(**limits):
        model = arpal.SVC(kernel=kernel)
        return label(svc_learner(X, model=model, ranking=ranking, **limits), y, 12)

    expected = picks(n_threads=1)
    assert picks(n_threads=3) == expected
    assert picks(memory_bytes=2_500_000) == expected  # Part of the kernel values fit.
    assert picks(memory_bytes=1000) == expected  # None do.


def test_seeds_differ():
    assert label(svc_learner(X, random_state=1), y, 2) != label(svc_learner(X), y, 2)


@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.parametrize("pool", [X, sparse.csr_array(X.clip(min=0))], ids=["dense", "sparse"])
def test_a_copy_goes_on_from_the_same_state(ranking, duplicate, pool):
    learner = svc_learner(pool, ranking=ranking)
    first = label(learner, y, 15)[0]
    learner.teach(first[:2], (y[first[:2]] + 1) % 4)
    label(learner, y, 3)
    learner.undo()
    learner.skip(learner.pending[:3])
    twin = duplicate(learner)

    assert twin.labels == learner.labels
    assert label(twin, y, 10) == label(learner, y, 10)
    assert twin.stats.rerank_rounds == learner.stats.rerank_rounds
    np.testing.assert_array_equal(twin.decision_function(), learner.decision_function())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_goes_on_with_its_own_threads():
    learner = svc_learner(X, n_threads=2)
    label(learner, y, 3)
    expected = label(copy.deepcopy(learner), y, 3)
    child = os.fork()
    if child == 0:
        try:
            os._exit(0 if label(learner, y, 3) == expected else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
