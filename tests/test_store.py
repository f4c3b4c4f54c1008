import sqlite3
import zlib
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from arpal.ledger import Ledger
from arpal.matrices import as_matrix
from arpal.pool import Pool
from arpal.resources import Resources
from arpal.store import ProjectError, ProjectFile
from arpal.store.cells import append_cells, read_cells
from arpal.store.documents import read_document, write_document
from arpal.store.events import append_events, read_events
from arpal.store.fingerprint import difference, fingerprint


@pytest.fixture
def project(tmp_path):
    project = ProjectFile(tmp_path / "p ?#é.arpal")
    with project.creating() as db:
        write_document(db, "d", {"a": np.arange(9)})
    return project


def test_documents_come_back_as_written(project):
    arrays = {
        "large": np.arange(1_200_000, dtype=np.float64).reshape(-1, 3).T,
        "odd": np.array([True, False, True]),
        "scalar": np.array(2.5, np.float16),
        "empty": np.empty((0, 4), np.int32),
    }
    with project.transaction(write=True) as db:
        write_document(db, "d", {"nested": [arrays], "big": 2**100, "inf": np.float32("inf")})
        found = read_document(db, "d")
    assert (found["big"], found["inf"]) == (2**100, np.inf)
    for name, array in arrays.items():
        np.testing.assert_array_equal(found["nested"][0][name], array, strict=True)


def test_labels_keep_their_types(project):
    ledger = Ledger(9)
    ledger.teach(range(6), ["1", 2, 2.5, True, (1, ("a", None)), b"\xff"], by="someone")
    with project.transaction(write=True) as db:
        append_events(db, ledger.events, 0)
        assert repr(read_events(db)) == repr(ledger.events)


def test_cells_are_read_by_row_across_blocks_and_types(project):
    with project.transaction(write=True) as db:
        append_cells(db, pa.table({"n": range(100_000)}), 0)
        append_cells(db, pa.table({"n": ["last"]}), 100_000)
        assert read_cells(db, [99_999, 3, 50_000, 3])["n"].to_pylist() == [99_999, 3, 50_000, 3]
        assert read_cells(db, [100_000, 0])["n"].to_pylist() == ["last", "0"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", "version 99"),
        ("PRAGMA application_id = 0", "not an arpal project"),
        ("UPDATE arrays SET bytes = zeroblob(72)", "damaged"),
        ("UPDATE documents SET json = json || ' '", "fails its checksum"),
        (
            "UPDATE documents SET json = replace(json, '<i8', '|O'), "
            "crc32 = crc32(replace(json, '<i8', '|O'))",
            "array of object",
        ),
    ],
)
def test_foreign_newer_and_damaged_files_are_named(project, change, message):
    with closing(sqlite3.connect(project.path, isolation_level=None)) as db:
        db.create_function("crc32", 1, lambda text: zlib.crc32(text.encode()))
        db.execute(change)
    with pytest.raises(ProjectError, match=message), project.transaction(write=False) as db:
        read_document(db, "d")


def test_a_project_appears_whole_and_is_never_replaced(project, tmp_path):
    with pytest.raises(FileExistsError), project.creating():
        pass
    with pytest.raises(TypeError), ProjectFile(tmp_path / "other").creating() as db:
        write_document(db, "d", {"a": object()})
    assert list(tmp_path.iterdir()) == [project.path]


def test_fingerprints_go_by_value_and_name_the_difference():
    X = np.random.default_rng(0).integers(0, 3, (9000, 20)).astype(np.uint8)

    def of(X):
        return fingerprint(Pool(as_matrix(X), Resources()))

    stored = of(X)
    for same in (X.astype(np.float32, order="F"), sparse.csr_matrix(X)):
        assert difference(stored, of(same)) is None
    changed = X.astype(float)
    changed[812, 3] += 1e-9
    assert "first being row 812" in difference(stored, of(changed))
    assert "reordered" in difference(stored, of(X[::-1]))
    assert "have changed" in difference(stored, of(X[:, ::-1]))
    assert "extend" in difference(stored, of(np.vstack([X, X])))
