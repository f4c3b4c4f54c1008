"""Every reader that arpal wrote, on damaged input: a result or a message, and nothing else.

`pytest tests/test_fuzzing.py --hypothesis-profile=fuzz` searches 15 times as long, unseeded.
"""

import contextlib
import io
import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import arpal
from arpal.cli import main
from arpal.store.documents import read_document, write_document
from arpal.tables.features import TableFeatures
from arpal.tables.reading import read_data
from arpal.tables.roles import Choices, assign_roles
from arpal.tables.table import Table
from commands import mails, read, write
from test_libsvm_files import MODEL

TABLE = b"""Export of 2024

id;amount;share;day;time;note;label
007;1.234,5;12%;31.01.2024;2024-01-31T10:00:00+01:00;"a; ""b"" c
d";spam
008;-2,5;7%;01.02.2024;2024-02-01 11:30;caf\xc3\xa9 au lait;
009;(12);n/a;15.03.2024;2024-03-15T00:00:00Z;\xe4\xbd\xa0\xe5\xa5\xbd;ham
Total;1220;;;;;
"""
PIECES = [
    *(bytes([byte]) for byte in b" \n\r\t,;|\"'.:-+/#%(=\\\x00\xff09eT"),
    *b"nan inf 1e308 1e-400 99999999999999999999 qid:1 sep=; Feb PM 24:00 0000 2147483648".split(),
    *(
        text.encode()
        for text in ["", "\n\n", "\ufeff", "\xa0", "\u0663", "\xb2", "\u2212", "\u0130"]
    ),
]
# A seeded generator spreads the edits over a file; hypothesis itself favours the first bytes.
RANDOM = st.integers(0, 2**32).map(np.random.default_rng)
many = settings(max_examples=5 * settings().max_examples)


def damaged(data, rng, keep_length=False):
    data = bytearray(data)
    for _ in range(rng.integers(1, 5)):
        at, other = rng.integers(len(data) + 1, size=2)
        piece = PIECES[rng.integers(len(PIECES))]
        if rng.random() < 0.3:
            piece = data[other : other + rng.integers(20)]
        length = len(piece) if keep_length else rng.choice([0, 0, 1, 1, 2, 5, 50])
        data[at : at + length] = piece
    return bytes(data)


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def run(line):
    """The command's error message, if it has one."""
    with contextlib.redirect_stdout(io.StringIO()) as out:
        main([*line.split(), "--json"])
    return json.loads(out.getvalue()).get("error", "")


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    """A sound project, to copy to `p`. Its last batch is filled in but not taught."""
    rows, truth = mails(40)
    with contextlib.chdir(tmp_path_factory.mktemp("fuzzing")):
        write("mails.csv", rows)
        assert not run("init p mails.csv")
        for name in ("first.csv", "batch.csv"):
            assert not run(f"query p -n 8 -o {name}")
            write(name, [row | {"label": truth[row["id"]]} for row in read(name)])
            assert not run("teach p first.csv")
        yield Path("p").rename("sound")


def check_data_file(name, content):
    Path(name).write_bytes(content)
    try:
        data = read_data(name)
        if not isinstance(data, Table):
            return
        features, matrix = TableFeatures.fit(data, assign_roles(data, Choices()))
    except ValueError as error:
        assert name in str(error)  # noqa: PT017 - either outcome is right.
        return
    again = features.transform(data)
    assert matrix.shape[0] == len(data)
    assert np.isfinite(sparse.csr_array(matrix).data).all()
    assert abs(matrix - again).max() <= 1e-5


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("short.csv", TABLE),
        ("long.tsv", b"a\tb\tc\n" + b"1.5\tJan 5, 2024\t$1,200\n3 \t1/31/24 1:05 PM\t$7\n" * 310),
        ("lone.txt", b"one sentence, of some length\nand another one of them\n"),
        ("rows.svm", b"# a remark\n1 1:0.5 3:1\n-1 qid:2 2:1e-3\n"),
        ("rows.npy", saved(np.save, np.eye(3, dtype=np.uint8))),
        ("rows.npz", saved(np.savez, X=np.eye(3), y=np.arange(3))),
        ("sparse.npz", saved(sparse.save_npz, sparse.eye_array(3).tocsr(), False)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@given(RANDOM)
def test_data_files(name, content, rng):
    check_data_file(name, damaged(content, rng, keep_length=".np" in name))


@many
@given(
    st.sampled_from(
        ["1,234.5", "-1 234,5", "(12)", "$1e3", "12 kg", "2024-01-31T10:00:00+01:00", "31 Jan 2024"]
    ),
    RANDOM,
)
def test_numbers_and_dates(cell, rng):
    odd = damaged(cell.encode(), rng).replace(b'"', b'""')
    check_data_file("cells.csv", b"x,y\n" + f'"{cell}",1\n'.encode() * 10 + b'"' + odd + b'",2\n')


@given(RANDOM)
def test_batches(project, rng):
    shutil.copy(project, "p")
    Path("odd.csv").write_bytes(damaged(Path("batch.csv").read_bytes(), rng))
    if error := run("teach p odd.csv"):
        assert "odd.csv" in error or "contradicts" in error
        assert Path("p").read_bytes() == project.read_bytes()


@many
@given(RANDOM)
def test_libsvm_models(rng):
    Path("model").write_bytes(damaged(MODEL.encode(), rng))
    try:
        model = arpal.SVC.load_libsvm("model", n_features=100)
        predicted = model.predict(np.eye(3, 100))
    except ValueError:
        return
    assert np.isin(predicted, model.classes_).all()


@given(RANDOM)
def test_bytes_of_a_project(project, rng):
    data = np.fromfile(project, np.uint8)
    # Most of a page is empty, so aim at its two ends, which SQLite fills first.
    pages = 16384 * rng.integers(1, len(data) // 16384 + 1, 2)
    data[pages - rng.choice([*range(1, 600), *range(16384 - 200, 16385)], 2)] = rng.integers(256)
    Path("p").write_bytes(data)
    for line in ("export p", "query p -n 2"):
        error = run(line)
        assert not error or error.startswith("p "), error


@given(RANDOM)
def test_documents_of_a_project_with_sound_checksums(project, rng):
    """Such a file was made by hand, so any message will do. It must not crash or hang."""

    def changed(value):
        if isinstance(value, dict | list) and len(value) and rng.random() < 0.9:
            keys = list(value if isinstance(value, dict) else range(len(value)))
            key = keys[rng.integers(len(keys))]
            value[key] = changed(value[key])
            return value
        if isinstance(value, np.ndarray) and value.size:
            cells = value.copy()
            cells.flat[rng.integers(value.size)] = np.array(rng.choice([-1, 10**6])).astype(
                value.dtype
            )
            return [cells, cells, value[1:], value.T, value.astype(np.uint8)][rng.integers(5)]
        return [None, -1, 0, 10**6, float("nan"), "x", [], {}][rng.integers(8)]

    shutil.copy(project, "p")
    with contextlib.closing(sqlite3.connect("p", isolation_level=None)) as db:
        name = rng.choice([name for (name,) in db.execute("SELECT name FROM documents")])
        write_document(db, name, changed(read_document(db, name)))
        events = db.execute("SELECT * FROM events").fetchall()
        for line in ("query p -n 2", "predict p"):
            run(line)
        assert db.execute("SELECT * FROM events").fetchall()[: len(events)] == events
