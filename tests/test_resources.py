"""Memory limits, the GIL and Ctrl-C."""

import signal
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import arpal
from arpal.resources import cgroup_limits
from loops import blobs, label, svc_learner

X, y = blobs(30_000, n_features=32, n_classes=4, spread=3)


@contextmanager
def ctrl_c_inside(function_name):
    """Interrupts the main thread once it is found in the core, called from this function."""
    done = threading.Event()

    def interrupt(_, frame):
        if frame.f_code.co_name == function_name and not done.is_set():
            done.set()
            raise KeyboardInterrupt

    def keep_signalling():
        while not done.wait(0.002):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, interrupt)
    sender = threading.Thread(target=keep_signalling)
    sender.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        done.set()
        sender.join()
        signal.signal(signal.SIGUSR1, previous)


def test_ctrl_c_stops_a_solver_that_would_run_for_hours():
    # The signals come from a Python thread, so this also needs the GIL to be released.
    model = arpal.SVC(kernel="linear", C=1e9, tol=1e-9, max_iter=10**12)
    learner = svc_learner(X[:2000], model=model)
    learner.teach([0, 1], y[:2])
    before = learner.predict()
    with ctrl_c_inside("update"):
        learner.teach(range(2, 2000), y[2:2000])
    assert len(learner.labels) == 2000
    learner.undo()
    np.testing.assert_array_equal(learner.predict(), before)


def test_an_interrupted_scan_leaves_the_same_picks():
    learner, undisturbed = (svc_learner(X, ranking="exact") for _ in range(2))
    for each in (learner, undisturbed):
        each.teach(range(3000), y[:3000])
    with ctrl_c_inside("scored_top"):
        learner.query(10)
    assert len(learner.pending) == 0
    assert label(learner, y, 3) == label(undisturbed, y, 3)


@pytest.mark.parametrize("ranking", ["exact", "auto", "arpal+mlp"])
def test_caches_and_solver_stay_within_memory_bytes(ranking):
    limit = 12_000_000
    learner = svc_learner(X, ranking=ranking, memory_bytes=limit)
    advisor, peak = learner._advisor, 0
    for _ in range(14):
        label(learner, y, 1, batch_size=50)
        cached = sum(cache.cached_bytes for cache in advisor.pool.resources._caches)
        peak = max(peak, cached + advisor.trainer._svm.bytes)
    assert limit / 4 < peak <= limit


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/jobs/mine", {"jobs/mine/memory.max": "max", "jobs/memory.max": "4096"}),
        ("5:cpu:/x\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "4096"}),
    ],
)
def test_container_limits_are_found(tmp_path, membership, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(cgroup_limits(tmp_path)) == [4096]
