import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import arpal
from arpal import stopping
from loops import blobs, label, svc_learner


def mixed_frame(n=200):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, n)
    words = np.array([["cheap", "prize", "win"], ["agenda", "minutes", "lunch"]])
    frame = pd.DataFrame(
        {
            "note": [
                " ".join([*rng.choice(words[c], 3), f"w{i % 50}", "the", "a"])
                for i, c in enumerate(y)
            ],
            "size": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "city": rng.choice(["Oslo", "Lima"], n),
        },
        index=[f"r{i}" for i in rng.permutation(n)],
    )
    return frame, y


def test_a_frame_of_numbers_equals_its_array_and_is_matched_by_name():
    X, y = blobs(200)
    frame = pd.DataFrame(X, columns=list("hgfedcba"), index=np.arange(200)[::-1])
    learner, plain = svc_learner(frame), svc_learner(X)
    assert label(learner, y, 3) == label(plain, y, 3)
    np.testing.assert_array_equal(learner.predict(frame.iloc[:, ::-1]), plain.predict())


def test_a_frame_of_text_and_categories(tmp_path):
    frame, y = mixed_frame()
    with pytest.warns(UserWarning, match="'id'.*'label'"):
        learner = arpal.ActiveLearner(frame.assign(id=range(200), label=y), store=tmp_path / "p")
    label(learner, y, 3)
    assert np.mean(learner.predict() == y) > 0.95
    model = pickle.loads(pickle.dumps(learner.model_))
    np.testing.assert_array_equal(model.predict(frame), learner.predict())
    assert label(arpal.ActiveLearner.load(tmp_path / "p", frame), y, 1) == label(learner, y, 1)
    assert arpal.simulate(frame, y, budget=30)[-1]["metric"] > 0.9


def test_audit_rows_change_no_model_and_score_it():
    X, y = blobs(500)
    learner = svc_learner(X)
    label(learner, y, 3)
    before, ids = learner.decision_function(), learner.audit(100)
    with pytest.raises(ValueError, match="no audit row"):
        learner.audit_report()
    learner.teach(ids[:90], y[ids[:90]])
    np.testing.assert_array_equal(learner.decision_function(), before)
    report = learner.audit_report()
    assert report.accuracy.estimate == np.mean(learner.predict()[ids[:90]] == y[ids[:90]])
    assert report.n_unanswered == 10
    assert not set(learner.query(500)) & set(ids)


def test_audit_intervals_cover_the_truth_in_simulated_campaigns():
    X, y = blobs(1500, spread=1.5)
    covered = []
    for seed in range(150):
        learner = svc_learner(X, random_state=seed)
        label(learner, y, 3)
        rest = np.setdiff1d(np.arange(len(X)), list(learner.labels))
        right = (learner.predict() == y)[rest]
        ids = learner.audit(80)
        learner.teach(ids, y[ids])
        report = learner.audit_report(0.9)
        truths = [(report.accuracy, right.mean()), (report.recall[0], right[y[rest] == 0].mean())]
        covered.append([p.low <= truth <= p.high for p, truth in truths])
    assert (np.mean(covered, axis=0) >= 0.9).all()
    assert not np.all(covered)


def test_planted_mistakes_are_listed_first():
    X, y = blobs(300, spread=0.4)
    given = y.copy()
    given[[5, 50, 100]] = (y[[5, 50, 100]] + 1) % 3
    learner = svc_learner(X, model=arpal.SVC())
    learner.teach(np.arange(200), given[:200])
    found = learner.likely_mistakes(3)
    assert {(m.id, m.label, m.suggested) for m in found} == {
        (i, given[i], y[i]) for i in (5, 50, 100)
    }


def test_a_budget_shortens_the_last_batch():
    X, y = blobs(100)
    learner = svc_learner(X)
    learner.teach([0, 1], y[:2])
    sizes = []
    for ids in learner.batches(10, stop=stopping.LabelBudget(25)):
        learner.teach(ids, y[ids])
        sizes.append(len(ids))
    assert sizes == [10, 10, 3]


@pytest.mark.parametrize(("pool", "stops"), [([-0.9, 0.1, 0.5, 3], False), ([-2, 3], True)])
def test_margin_exhaustion(pool, stops):
    X = np.array([-1, 1, *pool], dtype=float)[:, None]
    learner = svc_learner(X, model=arpal.SVC(kernel="linear", C=1000))
    learner.teach([0, 1], [False, True])
    assert learner.should_stop("margin_exhaustion").stop == stops


def test_earlier_models_equal_fits_on_the_first_labels_and_disturb_nothing():
    X, y = blobs(400)
    learner, twin = (svc_learner(X, model=arpal.SVC(gamma=0.1)) for _ in range(2))
    asked = np.ravel(label(learner, y, 5))
    stages = learner._session.progress.stages(3, 15)
    assert [stage.n_labels for stage in stages] == [10, 30, 50]
    for n, codes in stages:
        expected = SVC(gamma=0.1).fit(X[asked[:n]], y[asked[:n]]).predict(X)
        assert np.mean(learner._session.ledger.decode(codes) == expected) > 0.98
    learner.likely_mistakes()
    assert label(learner, y, 2) == label(twin, y, 7)[5:]


def test_settled_predictions_stop_a_run_unless_a_class_is_rare():
    X, y = blobs(3000, n_classes=2, spread=0.4)
    rows = arpal.simulate(X, y, strategies="margin", stop="stabilizing_predictions")
    assert [row["stopped_by"] for row in rows[-2:]] == [None, "stabilizing_predictions"]
    kept = (y == 0) | (np.arange(3000) < 40)
    learner = svc_learner(X[kept])
    learner.teach([0, 1], [0, 1])
    label(learner, y[kept], 12)
    verdict = learner.should_stop()
    assert not verdict
    assert "settled" in verdict.reason
    assert "recall is unknown" in verdict.reason


def test_target_accuracy_and_consecutive_irrelevant():
    X, y = blobs(300, n_classes=2, spread=0.3)
    learner = svc_learner(X[:200])
    rule = stopping.TargetAccuracy(X[200:], y[200:], 0.95)
    assert not learner.should_stop(rule)
    label(learner, y, 2)
    assert learner.should_stop(rule).rule == "target_accuracy"
    ids = learner.query(4)
    learner.teach(ids[::-1], [0, 0, 0, 1])
    assert [learner.should_stop(stopping.ConsecutiveIrrelevant(n)).stop for n in (3, 4)] == [
        True,
        False,
    ]


def test_merging_classes_retrains():
    X, y = blobs(100)
    learner = svc_learner(X)
    label(learner, np.array(["a", "b", "c"])[y], 3)
    learner.rename_class("c", "a")
    assert set(learner.predict()) == {"a", "b"}
