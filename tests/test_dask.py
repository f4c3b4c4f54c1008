"""Pools on a cluster of real worker processes."""

import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.linear_model import LogisticRegression

import arpal
from arpal import dask_pool
from loops import blobs, label, svc_learner

X, Y = blobs(12_000)
X[5000:5010] = X[100]  # Copies that lie in different partitions.


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def spread(rows=X):
    return da.from_array(rows, chunks=(3500, 5))


def started(rows, **options):
    learner = svc_learner(rows, **options)
    learner.teach(np.arange(30), Y[:30])
    return learner


@pytest.mark.parametrize(
    "options",
    [
        {"ranking": "exact"},
        {"ranking": "exact", "model": arpal.SVC(kernel="linear")},
        {"ranking": "exact", "model": LogisticRegression()},
        {"ranking": "auto"},
        {"ranking": "arpal+mlp"},
        {"model": None, "strategy": "auto"},
    ],
    ids=str,
)
def test_picks_are_those_of_one_machine(options):
    assert label(started(spread(), **options), Y, 3) == label(started(X, **options), Y, 3)


def test_only_a_few_rows_come_to_the_client(monkeypatch):
    taken, take = [], dask_pool.DaskPool.take
    monkeypatch.setattr(
        dask_pool.DaskPool, "take", lambda pool, ids: taken.append(len(ids)) or take(pool, ids)
    )
    learner = started(spread(), ranking="exact")
    label(learner, Y, 3)
    learner.predict()
    assert sum(taken) < 300


def test_predictions_projects_and_new_rows(tmp_path):
    remote, local = started(spread(), ranking="exact"), started(X, ranking="exact")
    np.testing.assert_array_equal(remote.predict(), local.predict())
    np.testing.assert_allclose(remote.predict_proba(), local.predict_proba())
    np.testing.assert_array_equal(local.predict(spread()), local.predict())
    local.save(tmp_path / "project.arpal")
    remote = arpal.ActiveLearner.load(tmp_path / "project.arpal", spread())
    for learner in (remote, local):
        assert learner.extend(X[:5] + 1).tolist() == list(range(12_000, 12_005))
    np.testing.assert_array_equal(remote.query(10), local.query(10))


def test_confirmed_features_reach_the_predictions():
    remote, local = started(spread(), ranking="exact"), started(X, ranking="exact")
    for learner in (remote, local):
        learner.teach_features([1, 2])
    np.testing.assert_allclose(
        remote.decision_function(X[:200]), local.decision_function(X[:200]), atol=1e-2
    )


def test_bad_arrays_are_named():
    bad = X.copy()
    bad[9000, 6] = np.inf
    with pytest.raises(ValueError, match="row 9000, column 6"):
        svc_learner(spread(bad))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        svc_learner(spread()[spread()[:, 0] > 0])
    with pytest.raises(ValueError, match="shape"):
        svc_learner(spread()[:, 0])
    with pytest.raises(ValueError, match="cluster index"):
        svc_learner(spread(), ranking="cluster_index")


def test_a_worker_killed_during_a_scan_costs_nothing_but_time(client, tmp_path):
    remote, local = started(spread(), ranking="exact"), started(X, ranking="exact")
    death = tmp_path / "death"

    def die_in_the_next_scan():
        from arpal import dask_pool

        scan_block = dask_pool.apply_at

        def fatal(*arguments):
            try:
                death.touch(exist_ok=False)
            except FileExistsError:
                return scan_block(*arguments)
            os.kill(os.getpid(), signal.SIGKILL)

        dask_pool.apply_at = fatal

    client.run(die_in_the_next_scan)
    assert label(remote, Y, 2) == label(local, Y, 2)
    assert death.exists()
