"""Streams, feature feedback, other models, long-term memory and the Gibbs bound, by command."""

from pathlib import Path

import numpy as np
import pytest

import arpal
from commands import Shell, mails, read, write

ROWS, TRUTH = mails()


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("mails.csv", ROWS)
    return Shell(capsys)


def feature_weights():
    learner = arpal.ActiveLearner.load("p")
    names, weights = learner._session.intake.features.names(), learner.model_[-1].weights
    return {name: weight for name, weight in zip(names, weights, strict=True) if weight != 1}


def test_long_term(shell):
    shell("init p mails.csv --target-class spam")
    shell.round(TRUTH, "-n 20")
    finds = {row for row, answer in shell.labels().items() if answer == "spam"}
    shell("init again mails.csv --history p")
    assert {row["id"] for row in read(shell.json("query again -n 4")["file"])} <= finds


@pytest.mark.parametrize(("name", "kind"), [("svc", "SVC"), ("pca_subspace", "PCASubspace")])
def test_a_campaign_with_another_model(shell, name, kind):
    shell(f"init p mails.csv --model {name} --ranking cluster_index")
    for _ in range(2):
        shell.round(TRUTH, "-n 15")
    learner = arpal.ActiveLearner.load("p")
    assert type(learner.model_[-1]).__name__ == kind
    assert shell.json("status p --gibbs-bound")["gibbs_bound"] == learner.gibbs_bound().bound
    rows = shell.json("predict p")["rows"]
    assert np.mean([row["prediction"] == TRUTH[row["id"]] for row in rows]) > 0.9


@pytest.mark.parametrize("ignores_labels", [False, True])
def test_selected_rows_come_back_with_their_labels(shell, ignores_labels):
    if ignores_labels:
        write("mails.csv", [row | {"label": "old"} for row in ROWS])
    shell("init p mails.csv" + " --ignore label" * ignores_labels)
    shell.round(TRUTH, "-n 20")
    arriving, truth = mails(55, first=200)
    write("new.csv", arriving)
    hint = shell("select p new.csv").split("then: arpal ")[1]
    chosen = read("selected-1.csv")
    assert len(chosen) == 5
    write("selected-1.csv", [row | {"label": truth[row["id"]]} for row in chosen])
    shell(hint)
    assert {(row["id"], truth[row["id"]]) for row in chosen} <= shell.labels().items()

    assert "never replaced" in shell("select p new.csv -o selected-1.csv", code=1)
    assert "--rate" in shell("select p new.csv --rate 2", code=1)
    assert "no column 'answer'" in shell("extend p new.csv --label answer", code=1)
    assert not Path("selected-2.csv").exists()
    assert len(shell.json("select p new.csv --rate 1")["rows"]) == 55


def test_selecting_from_an_array(shell):
    X = np.random.default_rng(0).normal(size=(200, 3))
    np.savez("pool.npz", X=X[:100], y=X[:100, 0] > 0)
    np.save("new.npy", X[100:])
    shell("init p pool.npz --model svc")
    margins = np.abs(arpal.ActiveLearner.load("p").decision_function(X[100:]))
    shell("select p new.npy -o new.csv")
    assert [int(row["row"]) for row in read("new.csv")] == np.argsort(margins)[:10].tolist()
    assert shell.json("features p -n 1")["features"] == ["0"]


def test_feature_answers_follow_their_words_when_new_text_arrives(shell):
    shell("init p mails.csv --model svc --text body --features size city")
    shell.round(TRUTH, "-n 40")
    first, second, third = shell.json("features p -n 3")["features"]
    assert first in "cheap prize win offer agenda minutes lunch team"
    answers = f"--relevant {first} city=oslo --irrelevant {second}"
    assert shell.json(f"features p -n 1 {answers}")["features"] == [third]
    assert "no feature 'nosuch'" in shell(f"features p --relevant {third} nosuch", code=1)
    assert feature_weights() == {first: 10, "city=oslo": 10}
    write("new.csv", [row | {"body": "aardvark abacus"} for row in mails(5, first=200)[0]])
    shell("extend p new.csv")
    assert feature_weights() == {first: 10, "city=oslo": 10}
    assert second not in shell.json("features p -n 99")["features"]


def test_feature_feedback_names_the_model_that_it_needs(shell):
    shell("init p mails.csv")
    assert "--model svc" in shell("features p", code=1)
