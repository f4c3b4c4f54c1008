import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import arpal
from arpal.store import ProjectFile
from arpal.store.documents import read_document, write_document
from arpal.tables.features import TableFeatures
from arpal.tables.roles import FEATURE_KINDS, Choices, assign_roles
from arpal.tables.table import from_frame
from loops import blobs

WORDS = ["Free", "offer", "lunch", "MEETING", "a", "x_1", "it's", "report,", "42", "prize!"]


def fit(columns, **choices):
    table = from_frame(pd.DataFrame(columns))
    roles = assign_roles(table, Choices(**choices))
    return *TableFeatures.fit(table, roles), {role.name: role for role in roles}


def mixed(n=60):
    rng = np.random.default_rng(0)
    return {
        "text": [" ".join(rng.choice(WORDS, 7)) for _ in range(n)],
        "amount": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(5, 3, n)),
        "city": rng.choice(["Oslo", "oslo ", "Lima", None], n),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, n), "D"),
        "vector": list(rng.normal(size=(n, 3))),
    }


def test_text_equals_scikit_learn():
    texts = [*mixed()["text"], "", "unique"]
    features, X, _ = fit({"text": texts}, text=["text"])
    oracle = TfidfVectorizer(sublinear_tf=True, min_df=2)
    np.testing.assert_allclose(X.toarray(), oracle.fit_transform(texts).toarray(), atol=1e-6)
    assert features.tfidf.terms == oracle.get_feature_names_out().tolist()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("今天天气很好", "明天天气不好"),
        ("ภาษาไทยง่าย", "คนไทยใจดี"),
        ("हिन्दी भाषा", "हिन्दी गाना"),
        ("ПРИВЕТ, мир", "«привет»"),
        ("cafe\u0301 noir", "Café crème"),
        ("great👍", "👍 ok"),
    ],
)
def test_shared_words_are_found_in_any_script(a, b):
    _, X, _ = fit({"text": [a, b, "other words", "other things"]}, text=["text"])
    similarity = (X @ X.T).toarray()
    assert similarity[0, 1] > 0.5
    assert similarity[0, 2] == 0


def test_numbers_categories_and_missing_cells():
    _, X, roles = fit({"b": ["x", "X ", None, "y"], "a": [1, None, 5, 2]})
    assert X.tolist() == [[1, 0, 0, 1, 0], [2, 1, 0, 1, 0], [5, 0, 1, 0, 0], [2, 0, 0, 0, 1]]
    assert "1 missing" in roles["a"].detail


def test_a_stray_word_among_numbers_is_reported():
    _, X, roles = fit({"a": ["1", "3", "about 2", "5", "3"]})
    assert X[:, 0].tolist() == [1, 3, 3, 5, 3]
    assert "'about 2' in row 2" in roles["a"].detail


def test_timestamps_keep_their_seconds():
    seconds = 1.7e9 + np.array([3.0, 1, 2])
    assert fit({"t": seconds})[1][:, 0].tolist() == seconds.tolist()


@pytest.mark.parametrize("ignore", [[], ["text"], ["vector"]])
def test_a_stored_state_transforms_alike_whatever_the_column_order(tmp_path, ignore):
    features, X, _ = fit(mixed(), ignore=ignore)
    with ProjectFile(tmp_path / "p").creating() as db:
        write_document(db, "features", features.state())
        restored = TableFeatures.from_state(read_document(db, "features"))
    again = restored.transform(from_frame(pd.DataFrame(mixed()).iloc[5:9, ::-1]))
    assert abs(again - X[5:9]).max() == 0
    with pytest.raises(ValueError, match="no column 'amount'"):
        restored.transform(from_frame(pd.DataFrame(mixed()).drop(columns="amount")))


def test_large_numbers_do_not_drown_the_text():
    features, X, _ = fit(mixed(), text=["text"], features=["amount", "city"])
    variance = X.toarray().var(axis=0)
    n_terms = len(features.tfidf.terms)
    assert 0.02 < variance[n_terms:].sum() / variance[:n_terms].sum() < 1


def test_names_among_many_columns_do_not_drown_them():
    X, y = blobs(600, n_classes=8, spread=0.3)
    names = [f"first{a} last{b}" for a, b in np.random.default_rng(0).integers(0, 40, (600, 2))]
    frame = pd.DataFrame(X).add_prefix("x").assign(name=names)
    assert arpal.simulate(frame, y, strategies="auto", budget=80)[-1]["metric"] > 0.9


def test_ids_and_labels_stay_out_of_the_features():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 80)
    known = np.arange(80) < 40
    columns = {
        "Label": np.where(known, np.array(["ham", "spam"])[truth], None),
        "class_number": truth,
        "checked_by": np.where(known, rng.choice(["p", "q"], 80), None),
        "ID": rng.permutation(80) * 7,
        "orderId": rng.permutation(80) * 3,
        "n": np.arange(80),
        "path": [f"img/{i}.png" for i in range(80)],
        "split": rng.choice(["train", "test"], 80),
        "size": rng.normal(size=80),
        "paid": rng.permutation(80) * 5,
    }

    def used(**choices):
        return [n for n, role in fit(columns, **choices)[2].items() if role.kind in FEATURE_KINDS]

    assert used() == ["size", "paid"]
    assert used(features=["*"]) == ["size", "paid"]
    assert used(features=["n,size"]) == ["n", "size"]
    assert used(text=["path"]) == ["path"]
    with pytest.raises(ValueError, match="is the label"):
        used(label="label", features=["label"])
