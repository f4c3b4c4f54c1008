import numpy as np
import pandas as pd
import pytest

import arpal
from arpal.cli import main
from loops import blobs, svc_learner

X, y = blobs(500, n_classes=4)
FIXED = {"model": arpal.SVC(C=10), "cold_start": "random", "strategies": ["margin", "random"]}


def test_rows_are_tidy_and_runs_share_their_first_labels():
    result = arpal.simulate(X, y, rankings=["exact", "arpal"], seeds=2, budget=45, **FIXED)
    rows = pd.DataFrame(result)
    assert rows.run.unique().tolist() == ["margin / exact", "margin / arpal", "random"]
    assert rows.n_labelled.tolist() == [10, 20, 30, 40, 45] * 6
    first = rows[rows["round"] == 0]
    assert first.ids.map(tuple).groupby(first.seed).nunique().tolist() == [1, 1]
    assert first.ids.map(tuple).nunique() == 2
    assert (result.settings["n_pool"], result.settings["n_test"]) == (375, 125)


def test_the_metric_is_that_of_a_learner_given_the_same_labels():
    result = arpal.simulate(
        X[:300], y[:300], test=(X[300:], y[300:]), budget=60, initial_ids=[7, 8, 9], **FIXED
    )
    learner = svc_learner(X[:300])
    rows = [row for row in result if row["strategy"] == "margin"]
    assert rows[0]["ids"].tolist() == [7, 8, 9]
    for row in rows:
        learner.teach(row["ids"], y[row["ids"]])
        assert row["metric"] == np.mean(learner.predict(X[300:]) == y[300:])


def test_nothing_is_learned_from_held_out_rows():
    def queried(pool):
        result = arpal.simulate(pool, y, budget=500, batch_size=75, **FIXED)
        return np.concatenate([row["ids"] for row in result if row["strategy"] == "margin"])

    ids = queried(X)
    changed = 1000 * X
    changed[ids] = X[ids]
    assert len(set(ids)) == 375
    np.testing.assert_array_equal(queried(changed), ids)


def test_a_run_stops_at_the_target(digits):
    result = arpal.simulate(*digits, budget=600, target_accuracy=0.93, **FIXED)
    for _, run in pd.DataFrame(result).groupby("run"):
        assert (run.metric >= 0.93).tolist() == [False] * (len(run) - 1) + [True]
    margin, random = result.summary()
    assert margin["n_labelled"] < random["n_labelled"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": y[:-1]}, "y must hold one label for each of the 500 rows"),
        ({"test": (X[:5, :3], y[:5])}, "X_test has shape"),
        ({"test": (X[:5] * np.nan, y[:5])}, "X_test has NaN at row 0"),
        ({"test": 1.0}, "leaves the pool or the test set empty"),
        ({"metric": "auc"}, "metric must be one of"),
        ({"budget": 0}, "budget"),
        ({"initial_ids": [500]}, "initial_ids has 500"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        arpal.simulate(**{"X": X, "y": y, **options})


def test_the_command_prints_a_table_and_saves_a_plot(tmp_path, capsys):
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    plot = tmp_path / "curves.png"
    arguments = ["simulate", "--budget", "40", "--seeds", "1", "--plot", str(plot)]
    for data in ([], ["--data", str(tmp_path / "rows.npz")]):
        plot.unlink(missing_ok=True)
        assert main([*arguments, *data]) == 0
        table = capsys.readouterr().out
        assert all(word in table for word in ("accuracy", "re-ranks", "arpal+mlp", "random"))
        assert plot.read_bytes().startswith(b"\x89PNG")


def test_recall_counts_the_targets_labelled_in_all_of_the_pool():
    names = np.where(np.arange(500) % 20 == 1, "rare", "common")
    rows = X + 3 * (names == "rare")[:, None]
    result = arpal.simulate(rows, names, target_class="rare", initial_ids=[1], budget=60)
    assert [result.settings[key] for key in ("metric", "n_pool", "n_test")] == ["recall", 500, 0]
    for _, run in pd.DataFrame(result).groupby("run"):
        found = np.cumsum([np.count_nonzero(names[ids] == "rare") for ids in run.ids])
        assert run.metric.tolist() == (found / 25).tolist()
    hunt, random = result.summary()
    assert hunt["metric"] == 1
    assert random["metric"] < 0.5


def test_recall_needs_a_class_that_some_row_has():
    with pytest.raises(ValueError, match="needs a target_class"):
        arpal.simulate(X, y, metric="recall")
    with pytest.raises(ValueError, match="no row of y has the target class 9"):
        arpal.simulate(X, y, target_class=9)
    result = arpal.simulate(X, y == 2, metric="recall", budget=500, batch_size=250, **FIXED)
    assert result[-1]["metric"] == 1


def test_the_command_plots_recall_for_a_target_class(tmp_path, capsys):
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(tmp_path / "rows.csv", index=False)
    files = ["--data", str(tmp_path / "rows.csv"), "--plot", str(tmp_path / "curves.png")]
    options = ["--target-class", "2", "--budget", "30", "--seeds", "1", "--rankings", "auto"]
    assert main(["simulate", *files, *options]) == 0
    table = capsys.readouterr().out
    assert "Pool of 500 rows" in table
    assert "recall" in table
