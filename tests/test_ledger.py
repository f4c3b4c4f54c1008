import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arpal.ledger import Ledger


def view(ledger):
    ids, codes = ledger.training()
    return {
        "training": list(zip(ids.tolist(), ledger.decode(codes).tolist(), strict=True)),
        "labels": ledger.labels,
        "classes": list(ledger.classes),
        "pending": set(ledger.pending.tolist()),
        "skipped": set(ledger.skipped.tolist()),
        "unavailable": sorted(ledger.unavailable().tolist()),
    }


def test_training_keeps_its_order_through_corrections():
    ledger = Ledger(10**12)
    ledger.teach([7, 3], ["dog", "cat"])
    ledger.teach([10**11, 7], ["dog", "eel"])
    ids, codes = ledger.training()
    assert (ids.dtype, codes.dtype) == (np.int64, np.int32)
    assert ids.tolist() == [7, 3, 10**11]
    assert codes.tolist() == [2, 1, 0]
    assert ledger.classes == ["dog", "cat", "eel"]


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (["cat", "dog"], "U"),
        (np.array([100, 3], dtype=np.uint8), "i"),
        ([np.True_, np.False_], "b"),
        ([0.5, 2.0], "f"),
        (pd.Series(["b", "a"], index=[1, 0], dtype="category"), "U"),
        ([1, "1"], "O"),
        ([(1, 2), (3, 4)], "O"),
        ([-1, 2**63], "O"),
    ],
)
def test_labels_come_back_as_given(labels, kind):
    ledger = Ledger(5)
    ledger.teach([0, 1], labels)
    decoded = ledger.decode([0, 1])
    assert decoded.dtype.kind == kind
    assert decoded.tolist() == list(labels)


@pytest.mark.parametrize(
    ("ids", "labels", "message"),
    [
        ([1, 2], ["new", None], "None at position 1"),
        ([1, 2], np.array([1.0, np.nan]), "nan at position 1"),
        ([1, 2], pd.array([pd.NA, 1]), "position 0"),
        ([1, 2], ["new", [1]], "position 1, which is not hashable"),
        ([1, 2], "ab", "list or array"),
        ([1], 5, "list or array"),
        ([1, 2], ["new"], "2 ids but 1 labels"),
        ([1, 1], ["new", "other"], "row 1 twice"),
    ],
)
def test_bad_labels_change_nothing(ids, labels, message):
    ledger = Ledger(5)
    ledger.hand_out([0, 1])
    ledger.teach([0], ["a"])
    before = view(ledger)
    with pytest.raises((TypeError, ValueError), match=message):
        ledger.teach(ids, labels)
    assert view(ledger) == before


def test_nothing_to_undo():
    with pytest.raises(ValueError, match="nothing to undo"):
        Ledger(5).undo()


def test_a_row_is_not_handed_out_twice():
    ledger = Ledger(5)
    ledger.hand_out([1])
    with pytest.raises(ValueError, match="row 1 is already"):
        ledger.hand_out([0, 1])


def test_audit_rows_stay_out_of_training():
    ledger = Ledger(9)
    ledger.hand_out([1, 2, 3], audit=True)
    ledger.teach([0, 1], ["a", "b"])
    ledger.release([3])
    assert ledger.training()[0].tolist() == [0]
    assert ledger.audited()[0].tolist() == [1]
    assert ledger.audit_ids.tolist() == [1, 2]
    assert ledger.labels == {0: "a", 1: "b"}


def test_answers_follow_the_order_asked_not_the_order_taught():
    ledger = Ledger(9)
    ledger.hand_out([5, 2, 7])
    ledger.teach([0, 2, 5], ["a", "a", "b"])
    assert ledger.answers_in_query_order()[0].tolist() == [5, 2]


def test_history_keeps_old_values_authors_and_undone_labels():
    ledger = Ledger(5)
    ledger.teach([0], ["a"], by="first")
    ledger.teach([0], ["b"], by="second")
    ledger.teach([1], ["typo"])
    ledger.undo()
    ledger.rename("a", "A")
    assert [(a.id, a.label, a.previous, a.by, a.undone) for a in ledger.history()] == [
        (0, "A", None, "first", False),
        (0, "b", "A", "second", False),
        (1, "typo", None, None, True),
    ]


def test_a_merged_class_cannot_come_back_by_undo_or_by_its_old_name():
    ledger = Ledger(5)
    ledger.declare(["unused"])
    ledger.teach([0, 1, 2], ["junk", "spam", "junk"])
    ledger.teach([0], ["ham"])
    ledger.rename("junk", "spam")
    ledger.undo()
    ledger.teach([3], ["junk"])
    assert ledger.class_counts() == {"unused": 0, "spam": 4}
    assert ledger.former_names() == {"junk": "spam"}


rows = st.lists(st.integers(0, 7), min_size=1, max_size=4, unique=True)
actions = st.tuples(
    st.sampled_from(["teach", "teach", "skip", "hand_out", "audit", "release", "undo", "rename"]),
    rows,
    st.sampled_from("abc"),
    st.sampled_from("abc"),
)


def act(ledger, kind, ids, label, other):
    if kind == "teach":
        ledger.teach(ids, [label] * len(ids))
    elif kind in ("hand_out", "audit"):
        ledger.hand_out(np.setdiff1d(ids, ledger.unavailable()), audit=kind == "audit")
    elif kind == "rename":
        if label in ledger.class_counts():
            ledger.rename(label, other)
    elif kind == "undo":
        kinds = [event.kind for event in ledger.events]
        if kinds.count("teach") + kinds.count("skip") > kinds.count("undo"):
            ledger.undo()
    else:
        getattr(ledger, kind)(ids)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(actions, max_size=25), rows)
def test_any_sequence_stays_consistent_replays_and_undoes(script, last):
    ledger = Ledger(8)
    for action in script:
        act(ledger, *action)
    now = view(ledger)
    assert now["unavailable"] == sorted([*now["labels"], *now["pending"], *now["skipped"]])
    audit = ledger.audit_ids.tolist()
    assert dict(now["training"]) == {i: v for i, v in now["labels"].items() if i not in audit}
    for twin in (
        Ledger(8, ledger.events),
        copy.deepcopy(ledger),
        pickle.loads(pickle.dumps(ledger)),
    ):
        assert view(twin) == now

    n_events = len(ledger.events)
    ledger.skip(last)
    ledger.teach(last, ["new"] * len(last))
    ledger.undo()
    ledger.undo()
    assert view(ledger) == now
    ledger.teach(last, ["new"] * len(last))
    ledger.rewind(n_events)
    assert view(ledger) == now


def test_an_interrupted_call_leaves_no_trace(monkeypatch):
    ledger = Ledger(5)
    ledger.hand_out([0, 1])
    before, set_code = view(ledger), Ledger._set_code

    def interrupted(self, row, code):
        if row == 1:
            raise KeyboardInterrupt
        set_code(self, row, code)

    monkeypatch.setattr(Ledger, "_set_code", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ledger.teach([0, 1], ["a", "b"])
    assert view(ledger) == before
