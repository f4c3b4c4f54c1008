"""The pool of a project that was made from a file: kept inside it, or in a .npy file beside it."""

from __future__ import annotations

import os
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from arpal.store.database import ProjectError, ProjectFile
from arpal.store.documents import read_document, write_document


class MissingPoolError(ProjectError):
    """The labels are there, but not the rows that a model needs."""


def refer_to_file(db: sqlite3.Connection, project: ProjectFile, path: Path, n_rows: int) -> None:
    """Take the first `n_rows` from a .npy file, which may be far too large to copy."""
    path = path.resolve()
    same_drive = path.anchor == project.path.anchor
    relative = Path(os.path.relpath(path, project.path.parent) if same_drive else path)
    write_document(db, "array file", {"paths": [relative.as_posix(), str(path)], "n_rows": n_rows})


def write_matrix(db: sqlite3.Connection, X: Any) -> None:
    """Keep those rows of the pool that no .npy file holds."""
    if in_file := read_document(db, "array file"):
        X = X[in_file["n_rows"] :]
    if sparse.issparse(X):
        parts = {"data": X.data, "indices": X.indices, "indptr": X.indptr, "shape": X.shape}
        write_document(db, "matrix", parts)
    else:
        write_document(db, "matrix", {"dense": X})


def read_matrix(db: sqlite3.Connection, project: ProjectFile) -> tuple[Any, Path | None]:
    """The pool, and the outside file that it came from, if any."""
    parts = read_document(db, "matrix")
    if parts is None:
        raise MissingPoolError(
            f"{project.name} was made in Python and does not hold its pool, which this needs. "
            "Open it with ActiveLearner.load(path, X)."
        )
    if "dense" not in parts:
        arrays = parts["data"], parts["indices"], parts["indptr"]
        return sparse.csr_array(arrays, shape=tuple(parts["shape"])), None
    in_file = read_document(db, "array file")
    if in_file is None:
        return parts["dense"], None
    from arpal.tables.arrays import read_npy

    paths = [project.path.parent / path for path in in_file["paths"]]
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        raise MissingPoolError(
            f"the pool of {project.name} is gone: put it back at {os.path.normpath(paths[0])}. "
            "The labels are safe, and `arpal export` writes them."
        )
    first, added = read_npy(path).X, parts["dense"]
    fits = len(added) and first.shape[1] == added.shape[1]
    return np.concatenate([first, added]) if fits else first, path
