import io
import multiprocessing
import os
import pty
import resource
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from arpal import ActiveLearner
from arpal.cli import main
from commands import Shell, mails, read, write
from loops import blobs

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


@pytest.fixture
def arpal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)


@pytest.fixture
def truth(arpal):
    """Makes the project `p`."""
    rows, truth = mails()
    write("mails.csv", rows)
    arpal("init p mails.csv")
    return truth


def test_a_whole_campaign(arpal, truth):
    for _ in range(2):
        arpal.round(truth, "-n 15")
    assert "Accuracy is unknown" in arpal("status p")
    arpal.round(truth, "--audit -n 30")
    status = arpal.json("status p --plot --budget 60")
    assert (status["n_labelled"], status["n_audit"], status["stop"]) == (60, 30, True)
    assert status["audit"]["accuracy"]["low"] > 0.8
    assert Path("status.png").read_bytes().startswith(b"\x89PNG")

    arpal("predict p -o out.csv")
    out = read("out.csv")
    assert list(out[0])[-3:] == ["label", "prediction", "confidence"]
    assert {row["id"]: row["label"] for row in out if row["label"]} == arpal.labels()
    learner = ActiveLearner.load("p")
    assert [row["prediction"] for row in out] == learner.predict().tolist()
    confidence = [float(row["confidence"]) for row in out]
    np.testing.assert_allclose(confidence, learner.predict_proba().max(axis=1), atol=1e-4)
    assert np.mean([row["prediction"] == truth[row["id"]] for row in out]) > 0.95

    rows, new_truth = mails(20, first=500)
    write("new.csv", [dict(reversed(row.items())) for row in rows], delimiter=";")
    predicted = {row["id"]: row["prediction"] for row in arpal.json("predict p new.csv")["rows"]}
    assert predicted == new_truth
    write("test.csv", [row | {"label": new_truth[row["id"]].upper()} for row in rows])
    assert "accuracy is 100.0%" in arpal("status p --test test.csv --target-accuracy 0.9")


def test_commands_ask_what_python_would(arpal, truth):
    learner, ids = ActiveLearner.load("p"), list(truth)
    for _ in range(5):
        asked = [int(row["arpal_row"]) for row in read(arpal.round(truth, "-n 10"))]
        assert learner.query(10).tolist() == asked
        learner.teach(asked, [truth[ids[row]] for row in asked])
    frame = pd.read_csv("mails.csv")
    assert ActiveLearner.load("p").predict(frame).tolist() == learner.predict().tolist()


def test_init_says_what_it_did_uses_labels_and_never_replaces(arpal):
    rows, truth = mails()
    write("a.csv", [r | {"Kind": truth[r["id"]] if i < 9 else ""} for i, r in enumerate(rows)])
    facts = arpal.json("init p a.csv --label kind")
    kinds = {column["name"]: column["kind"] for column in facts["columns"]}
    assert kinds == {
        "id": "id",
        "body": "text",
        "size": "number",
        "city": "category",
        "Kind": "label",
    }
    assert arpal.labels() == dict(list(truth.items())[:9])
    assert "never replaced" in arpal("init p a.csv", 1)
    assert "no column 'txt'" in arpal("init q a.csv --text txt", 1)
    assert "Ids must differ" in arpal("init q a.csv --id size", 1)
    assert sorted(os.listdir()) == ["a.csv", "p"]


def test_a_batch_survives_a_spreadsheet(arpal, truth):
    arpal("query p -n 10 -o b.csv")
    assert "never replaced" in arpal("query p -o b.csv", 1)
    batch = read("b.csv")
    assert list(batch[0]) == ["arpal_row", "id", "body", "size", "city", "label"]
    for position, row in enumerate(batch):
        row["label"] = truth[row["id"]] if position < 6 else "?" if position == 6 else ""
    expected = {row["id"]: row["label"] for row in batch[:6]}
    batch[0]["label"] = f" {batch[0]['label'].title()} "
    mangled = [r | {"id": int(r["id"]), "size": r["size"].replace(".", ",")} for r in batch[::-1]]
    write("b.csv", mangled, "utf-8-sig", delimiter=";")
    assert arpal.json("teach p b.csv")["n_pending"] == 3
    assert arpal.json("teach p b.csv")["already_known"] == 6
    assert arpal.labels() == expected
    again = arpal.json("query p --pending")["rows"]
    assert again == [int(row["arpal_row"]) for row in batch[7:]]
    arpal("undo p")
    assert arpal.labels() == {}


def test_workbooks_go_both_ways(arpal, truth):
    arpal("classes p --add spam ham")
    arpal("query p -n 5 -o b.xlsx")
    book = openpyxl.load_workbook("b.xlsx")
    assert [cell.value for cell in book["classes"]["A"]] == ["ham", "spam"]
    for row in book["rows"].iter_rows(min_row=2):
        row[-1].value = truth[str(row[1].value)]
    book.save("b.xlsx")
    arpal("teach p b.xlsx")
    assert len(arpal.labels().items() & truth.items()) == 5


def teach(arpal, labels, options="", code=0):
    write("t.csv", [{"id": name, "label": label} for name, label in labels.items()])
    return arpal(f"teach p t.csv {options}", code)


def test_an_old_file_cannot_revert_a_fix(arpal, truth):
    teach(arpal, {"7": "spam"}, "--by first")
    assert "007  spam    ham" in teach(arpal, {"7": "ham", "8": "ham"}, code=1)
    assert arpal.labels() == {"007": "spam"}
    teach(arpal, {"7": "ham"}, "--overwrite --by second")
    teach(arpal, {"7": "spam", "8": "spam"}, "--keep")
    assert arpal.labels() == {"007": "ham", "008": "spam"}
    history = arpal.json("export p --history")["rows"]
    assert [(r["label"], r["previous_label"], r["labelled_by"]) for r in history[:2]] == [
        ("spam", None, "first"),
        ("ham", "spam", "second"),
    ]


def test_classes_are_guarded_renamed_and_merged(arpal, truth):
    teach(arpal, {"1": "spam", "2": "ham", "3": "junk"})
    assert "row 2: the label 'spma' looks like a slip" in teach(arpal, {"4": "spma"}, code=1)
    assert "use --merge" in arpal("classes p --rename junk spam", 1)
    arpal("classes p --merge junk spam")
    arpal("classes p --rename ham fine")
    teach(arpal, {"2": "ham", "3": "junk", "4": "Ham"})
    assert arpal.json("classes p --add spam,fine")["classes"] == {"spam": 2, "fine": 2}
    assert "not one of the classes" in teach(arpal, {"5": "other"}, code=1)
    teach(arpal, {"5": "other"}, "--new-classes")


def test_a_batch_of_another_project_is_refused(arpal):
    rows = [{"body": row["body"]} for row in mails()[0]]
    write("a.csv", rows)
    write("b.csv", rows[::-1])
    arpal("init p a.csv")
    arpal("init q b.csv")
    arpal("query q -o q.csv")
    write("q.csv", [row | {"label": "spam"} for row in read("q.csv")])
    assert "another project" in arpal("teach p q.csv", 1)


def test_skip_release_and_an_exhausted_pool(arpal, truth):
    arpal("skip p 7 008")
    assert sorted(arpal.json("query p -n 999 -o b.csv")["rows"]) == [*range(7), *range(9, 120)]
    assert arpal.json("query p -o c.csv")["file"] is None
    assert not Path("c.csv").exists()
    assert arpal.json("release p 003 007")["rows"] == [3]
    assert len(arpal.json("release p --file b.csv")["rows"]) == 117
    assert "no row with the id '999'" in arpal("skip p 999", 1)


def test_outputs_replace_only_what_the_project_can_make_again(arpal, truth):
    batch = arpal.round(truth)
    for _ in range(2):
        arpal("predict p -o out.csv")
        arpal("export p -o labels.xlsx")
        arpal.round(truth)
    write("out.csv", [row | {"label": "typed in"} for row in read("out.csv")])
    for name in ("out.csv", "mails.csv", batch):
        assert "--overwrite" in arpal(f"predict p -o {name}", 1)


def test_mistakes_are_listed_and_corrected(arpal, truth):
    teach(arpal, truth | {"005": "spam" if truth["005"] == "ham" else "ham"})
    assert arpal.json("mistakes p -n 1 -o m.csv")["mistakes"][0]["id"] == "005"
    write("m.csv", [row | {"label": row["suggested_label"]} for row in read("m.csv")])
    arpal("teach p m.csv --overwrite")
    assert arpal.labels() == truth


@pytest.mark.parametrize("options", ["", "--ignore id", "--ignore id body"])
def test_extend_takes_new_rows_or_the_grown_file(arpal, options):
    rows, more = mails()[0], mails(30, first=200)[0]
    write("a.csv", rows)
    arpal(f"init p a.csv {options}")
    write("a.csv", rows + [row | {"body": "novel words"} for row in more[:10]])
    assert "a.csv has changed" in arpal("status p")
    assert arpal.json("extend p a.csv")["added"] == 10
    assert "has changed" not in arpal("status p")
    write("b.csv", [row | {"label": "spam"} for row in more[10:]], delimiter=";")
    assert [arpal.json("extend p b.csv")["added"] for _ in range(2)] == [20, 0]
    assert arpal.labels() == {row["id"]: "spam" for row in more[10:]}
    words = ActiveLearner.load("p")._session.intake.features.tfidf
    assert "body" in options or "novel" in words.terms


def test_an_array_with_a_table_beside_it(arpal):
    X, y = blobs(90)
    np.save("x.npy", X[:60])
    np.save("more.npy", X[60:])
    write("meta.csv", [{"path": f"{i}.png"} for i in range(60)])
    write("more.csv", [{"path": f"{i}.png"} for i in range(60, 90)])
    assert "one row for each" in arpal("init p x.npy --meta more.csv", 1)
    arpal("init p x.npy --meta meta.csv --id path")
    arpal("extend p more.npy --meta more.csv")
    arpal.round({f"{i}.png": y[i] for i in range(90)}, "-n 90", key="path")
    np.save("x.npy", X[:60][::-1])
    assert "reordered" in arpal("predict p", 1)
    os.remove("x.npy")
    assert "is gone" in arpal("status p")
    assert [row["label"] for row in arpal.json("export p")["rows"]] == list(map(str, y))


@pytest.mark.parametrize("name", ["d.npz", "d.libsvm", "d.parquet", "d.xlsx", "d.tsv"])
def test_init_predict_and_simulate_take_every_kind_of_file(arpal, name):
    X, y = blobs(80, spread=0.2)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    np.savez("d.npz", X=X, y=y)
    dump_svmlight_file(X, y, "d.libsvm", zero_based=False)
    frame.to_parquet("d.parquet")
    frame.to_excel("d.xlsx")
    frame.to_csv("d.tsv", sep="\t", index=False)
    assert "nothing to ask" in arpal(f"init p {name}")
    assert [r["prediction"] for r in arpal.json(f"predict p {name}")["rows"]] == list(map(str, y))
    assert arpal.json(f"init q {name} --ignore label")["n_labelled"] == 0
    facts = arpal.json(f"simulate --data {name} --budget 20 --seeds 1 --rankings exact")
    assert facts["summary"][0]["metric"] > 0.9


def test_a_project_made_in_python_can_be_taught_and_exported(arpal):
    X, y = blobs(50)
    learner = ActiveLearner(X, store="p")
    learner.teach([0, 1], y[:2])
    write("t.csv", [{"arpal_row": 4, "label": "1.0"}])
    arpal("teach p t.csv")
    assert learner.labels == {0: 0, 1: 1, 4: 1}
    assert "3 labelled" in arpal("status p")
    assert "ActiveLearner.load" in arpal("query p", 1)


def test_status_does_not_advise_stopping_on_a_rare_class(arpal):
    X, y = blobs(2000, n_classes=2, spread=0.4)
    X, y = X[(y == 0) | (np.arange(2000) < 30)], y[(y == 0) | (np.arange(2000) < 30)]
    np.save("x.npy", X)
    write("meta.csv", [{"id": i, "label": y[i] if i < 2 else ""} for i in range(len(y))])
    arpal("init p x.npy --meta meta.csv")
    for _ in range(7):
        arpal.round(dict(zip(map(str, range(len(y))), y, strict=True)))
    status = arpal("status p")
    assert "'1' is rare" in status
    assert "in the last 50 answers" in status
    assert "Recall is unknown" in status
    assert "Go on labelling" in status


def test_a_batch_that_cannot_be_written_hands_out_nothing(arpal):
    write("a.csv", [{"x": i % 7, "note": "z" * 9000} for i in range(200)])
    arpal("init p a.csv --features x")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize("p") + 200_000, usual[1]))
    try:
        arpal("query p -n 200 -o b.csv", 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert arpal.json("status p")["n_pending"] == 0
    assert sorted(os.listdir()) == ["a.csv", "p"]


def test_label_reads_keys_with_skip_and_undo(arpal, truth, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("u /spam\n /ham\n 1 u 2 s /spma\ny ! q"))
    assert "5 rows answered" in arpal("label p --by me")
    status = arpal.json("status p")
    assert status["classes"] == {"spam": 2, "ham": 2}
    assert (status["n_skipped"], status["n_pending"]) == (1, 0)


def test_label_in_a_terminal_needs_no_enter_and_prints_no_control_codes(arpal):
    write("a.csv", [{"text": f"\x1b[2Jrow number {i}"} for i in range(9)])
    arpal("init p a.csv --classes 0,1 --text text")
    ours, theirs = pty.openpty()
    line = [sys.executable, "-m", "arpal", "label", "p", "-n", "2"]
    process = subprocess.Popen(line, stdin=theirs, stdout=theirs, env=ENVIRONMENT)
    screen = b""
    for n_prompts, keys in ((1, b"\x1b[1~"), (1, b"0"), (2, b"0")):
        while screen.count(b"quit") < n_prompts:
            assert select.select([ours], [], [], 60)[0]
            screen += os.read(ours, 4096)
        os.write(ours, keys)
        select.select([], [], [], 0.3 * (len(keys) > 1))
    assert process.wait(60) == 0
    assert b"\x1b" not in screen
    assert arpal.json("classes p")["classes"] == {"0": 2, "1": 0}


def test_errors_have_no_traceback_and_help_loads_no_library(arpal):
    assert arpal("status nowhere", 1) == "arpal: nowhere: There is no such project.\n"
    script = "import sys, arpal.cli; print({'numpy', 'pyarrow', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT) == b"set()\n"


def test_a_round_imports_neither_scikit_learn_nor_pandas(arpal, truth):
    """Either would take longer than the round itself."""
    batch = arpal.round(truth, "-n 60")
    for line in (["query", "p"], ["teach", "p", batch]):
        command = [sys.executable, "-X", "importtime", "-m", "arpal", *line]
        done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True)
        assert "arpal.ledger" in done.stderr
        assert "sklearn." not in done.stderr
        assert "pandas." not in done.stderr


def in_process(line):
    """A fork is a process of its own that need not import anything again."""
    process = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(main(line.split()))
    )
    process.start()
    return process


def test_commands_that_run_at_once_share_no_row(arpal, truth):
    processes = [in_process(f"query p -n 25 -o {i}.csv") for i in range(4)]
    for process in processes:
        process.join()
    assert len({row["id"] for i in range(4) for row in read(f"{i}.csv")}) == 100


def test_a_killed_command_has_happened_wholly_or_not_at_all(arpal, truth):
    write("t.csv", [{"id": name, "label": label} for name, label in truth.items()])
    for delay in (0.002 * 1.5**step for step in range(12)):
        processes = [in_process("teach p t.csv"), in_process("init q mails.csv")]
        processes[0].join(delay)
        for process in processes:
            process.kill()
            process.join()
        assert arpal.labels() in ([truth] if processes[0].exitcode == 0 else [{}, truth])
        if arpal.labels():
            arpal("undo p")
        if os.path.exists("q"):
            assert arpal.json("status q")["n_rows"] == 120
            os.remove("q")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.npy", "a.xlsx"])
def test_a_file_that_was_cut_short_is_named(arpal, name):
    frame = pd.DataFrame({"x": range(500)})
    frame.to_csv("a.csv.gz")
    frame.to_parquet("a.parquet")
    frame.to_excel("a.xlsx")
    np.save("a.npy", frame.to_numpy())
    os.truncate(name, 200)
    assert arpal(f"init p {name}", 1).startswith(f"arpal: {name} ")
