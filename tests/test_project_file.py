import copy
import enum
import multiprocessing
import os
import pickle
import resource
import signal
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from scipy import sparse

import arpal
from arpal.store import ProjectError
from arpal.store.documents import read_document, write_document
from loops import RANKINGS, blobs, label, svc_learner

X, y = blobs(600)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "project.arpal"


def in_child(work, *arguments):
    child = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    child.start()
    return child


@pytest.mark.parametrize("ranking", RANKINGS, ids=str)
@pytest.mark.parametrize("make", [svc_learner, arpal.ActiveLearner])
def test_a_run_resumed_after_every_call_asks_the_same(path, make, ranking):
    def run(learner):
        asked = []
        for step in range(9):
            ids = learner().query(10)
            learner().teach(ids[:5], y[ids[:5]])
            learner().teach(ids[5:8], y[ids[5:8]])
            learner().skip(ids[8:9])
            if step == 4:
                learner().teach(ids[:2], y[ids[:2]] + 1)
                learner().undo()
            asked.append(ids.tolist())
        return asked, learner().pending.tolist(), learner().stats.rerank_rounds

    unbroken = make(X, ranking=ranking)
    assert run(lambda: make(X, ranking=ranking, store=path)) == run(lambda: unbroken)


def test_save_and_load_keep_settings_and_label_types(path):
    model = arpal.SVC(kernel="poly", degree=2, class_weight={3: 2.0})
    learner = svc_learner(sparse.csr_matrix(X), model=model, ranking=arpal.Ranking(every=2))
    for _ in range(2):
        label(learner, y + 3, 2)
        learner.save(path)
    before = path.read_bytes()
    loaded = arpal.ActiveLearner.load(path, sparse.csc_matrix(X))
    assert repr(loaded.labels) == repr(learner.labels)
    assert loaded.model_.get_params() == learner.model_.get_params()
    assert label(loaded, y + 3, 3) == label(learner, y + 3, 3)
    assert path.read_bytes() == before


def test_save_never_replaces_other_labels_or_other_files(path):
    svc_learner(X, store=path).teach([0], ["kept"])
    with pytest.raises(ProjectError, match="never replaced"):
        svc_learner(X).save(path)
    assert arpal.ActiveLearner.load(path, X).labels == {0: "kept"}
    path.write_text("someone's notes")
    with pytest.raises(ProjectError, match="not an arpal project"):
        svc_learner(X).save(path)


@pytest.mark.parametrize(
    ("pool", "options", "message"),
    [
        (X[::-1], {}, "reordered"),
        (np.where(np.arange(600)[:, None] == 17, 0, X), {}, "first being row 17"),
        (X[:-1], {}, "599 rows instead of 600"),
        (X, {"random_state": 1}, "random_state=0, not 1"),
        (X, {"model": arpal.SVC(C=2)}, r"model=SVC\(C=10\)"),
    ],
)
def test_another_pool_or_other_settings_are_named(path, pool, options, message):
    svc_learner(X, store=path)
    with pytest.raises(ValueError, match=message):
        svc_learner(pool, store=path, **options)


def test_a_strategy_of_ones_own_must_be_given_again(path):
    class Mine(arpal.strategies.Margin):
        pass

    label(svc_learner(X, strategy=Mine(), store=path), y, 1)
    assert len(svc_learner(X, strategy=Mine(), store=path).labels) == 10
    with pytest.raises(ValueError, match="Mine"):
        arpal.ActiveLearner.load(path, X)


def test_a_label_that_no_file_can_hold_changes_nothing(path):
    learner = svc_learner(X, store=path)
    with pytest.raises(TypeError, match="cannot hold the label"):
        learner.teach([0], [enum.Enum("Colour", "red").red])
    assert learner.labels == {}


def test_copies_leave_the_file_alone(path):
    learner = svc_learner(X, store=path)
    label(learner, y, 2)
    twins = [copy.deepcopy(learner), pickle.loads(pickle.dumps(learner))]
    assert label(twins[0], y, 2) == label(twins[1], y, 2) == label(learner, y, 2)


def test_extend_keeps_ids_and_tells_other_processes(path):
    learner = svc_learner(X[:30], store=path)
    label(learner, y, 3)
    other, labels = svc_learner(X[:30], store=path), learner.labels
    with pytest.raises(ValueError, match="row 1, column 0"):
        learner.extend([[0] * 8, [np.nan] * 8])
    assert learner.extend(X[30:]).tolist() == list(range(30, 600))
    resumed = arpal.ActiveLearner.load(path, X)
    assert resumed.labels == learner.labels == labels
    assert label(resumed, y, 2) == label(learner, y, 2)
    with pytest.raises(ProjectError, match="extended"):
        other.query(1)


def test_a_model_from_another_release_is_trained_afresh(path):
    learner = svc_learner(X, store=path)
    label(learner, y, 4)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        write_document(db, "model", read_document(db, "model") | {"version": 0})
    resumed = svc_learner(X, store=path)
    assert np.mean(resumed.predict() == learner.predict()) > 0.99


def label_until_killed(path, acknowledgements):
    learner = svc_learner(X, store=path)
    while len(ids := learner.query(1)):
        learner.teach(ids, y[ids])
        os.write(acknowledgements, ids.tobytes())


def test_every_acknowledged_label_survives_kill_9(path):
    reader, writer = os.pipe()
    acknowledged = set()
    for delay in np.random.default_rng(0).uniform(0, 0.02, 20):
        child = in_child(label_until_killed, path, writer)
        acknowledged |= set(np.frombuffer(os.read(reader, 1 << 16), np.int64).tolist())
        time.sleep(delay)
        os.kill(child.pid, signal.SIGKILL)
        child.join()
        os.write(writer, np.int64(min(acknowledged)).tobytes())  # so that reading cannot block
        acknowledged |= set(np.frombuffer(os.read(reader, 1 << 16), np.int64).tolist())
        labels = arpal.ActiveLearner.load(path, X).labels
        assert all(labels.get(row) == y[row] for row in acknowledged)
        if len(labels) > 400:
            break
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


@pytest.mark.parametrize("room", [0, 40_000], ids=["for the journal", "for the file"])
def test_a_full_disk_loses_nothing_and_work_goes_on_after_it(path, room):
    learner = svc_learner(X, store=path)
    label(learner, y, 2)
    before = learner.labels
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room and path.stat().st_size + room, usual[1]))
    try:
        with pytest.raises(ProjectError, match="disk"):
            learner.teach(np.arange(600), [str(code) * 500 for code in y])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert learner.labels == arpal.ActiveLearner.load(path, X).labels == before
    label(learner, y, 1)
    assert len(arpal.ActiveLearner.load(path, X).labels) == 30


def label_as(name, path):
    learner = svc_learner(X, store=path)
    for _ in range(20):
        ids = learner.query(3)
        learner.teach(ids, y[ids], by=name)


def test_processes_that_share_a_project_never_get_the_same_row(path):
    children = [in_child(label_as, name, path) for name in "abc"]
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0, 0]
    history = arpal.ActiveLearner.load(path, X).history
    assert len(history) == len({answer.id for answer in history}) == 180
