"""Files that hold features already: .npy, .npz and LIBSVM text."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arpal.tables.delimited import open_bytes
from arpal.tables.table import listed

_LIBSVM_LINE = re.compile(
    rb"[-+]?[\d.]+(?:[eE][-+]?\d+)?(?:\s+qid:\d+)?\s+\d+:[-+.\d]+[^,;:]*(:|$)"
)
_ROWS_AND_LABELS = (("X", "y"), ("X_train", "y_train"), ("data", "target"), ("arr_0", "arr_1"))


@dataclass
class Arrays:
    """Rows of features, with whatever else the file holds."""

    X: Any  # an array, a memmap or a CSR matrix
    y: NDArray[Any] | None = None
    test: tuple[Any, NDArray[Any]] | None = None
    open_ended: bool = False  # LIBSVM text does not say how many columns it has

    def __len__(self) -> int:
        return int(self.X.shape[0])


def read_npy(path: Path) -> Arrays:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} cannot be read as an array of numbers: {error}") from None
    return Arrays(_as_rows(array, path))


def read_npz(path: Path, features: str | None = None, label: str | None = None) -> Arrays:
    """`features` and `label` name arrays in the archive; the usual names need no saying."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return _from_archive(archive, path, features, label)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} cannot be read as a .npz archive: {error}.") from None


def _from_archive(archive: Any, path: Path, features: str | None, label: str | None) -> Arrays:
    names = {name.lower(): name for name in archive.files}

    def get(name: str) -> NDArray[Any]:
        if name not in archive.files and name.lower() not in names:
            raise ValueError(f"{path} has no array {name!r}; it has {listed(archive.files)}.")
        try:
            return archive[name if name in archive.files else names[name.lower()]]
        except ValueError as error:
            raise ValueError(f"{path}: array {name!r} cannot be read: {error}.") from None

    def labels_for(rows: Any, name: str) -> NDArray[Any]:
        labels = get(name)
        if labels.shape not in ((rows.shape[0],), (rows.shape[0], 1)):
            raise ValueError(
                f"{path}: {name!r} has shape {labels.shape}, but there are {rows.shape[0]} rows; "
                "it must hold one label for each."
            )
        return labels.ravel().astype(str) if labels.dtype.kind == "S" else labels.ravel()

    if {"format", "shape", "data"} <= names.keys():
        from scipy import sparse

        try:
            matrix = sparse.load_npz(path)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} cannot be read as a sparse matrix: {error}") from None
        return Arrays(sparse.csr_matrix(matrix))
    usual = [pair for pair in _ROWS_AND_LABELS if pair[0].lower() in names]
    if features is None and not usual and len(names) != 1:
        raise ValueError(
            f"{path} holds {listed(archive.files)}; name the array of rows with --features."
        )
    found = Arrays(_as_rows(get(features or (usual[0][0] if usual else archive.files[0])), path))
    candidates = [y for x, y in usual if x.lower() == (features or x).lower()]
    label = label or next((name for name in [*candidates, "labels"] if name in names), None)
    if label is not None:
        found.y = labels_for(found.X, label)
    if features is None and {"x_test", "y_test"} <= names.keys():
        rows = _as_rows(get("x_test"), path)
        found.test = rows, labels_for(rows, "y_test")
    return found


def looks_like_libsvm(path: Path) -> bool:
    with open_bytes(path) as stream:
        lines = stream.read(1 << 16).splitlines()
    pairs = [line.strip() for line in lines if len(line.split()) > 1 and not line.startswith(b"#")]
    return bool(pairs) and all(_LIBSVM_LINE.match(line) for line in pairs[:5])


def read_libsvm(path: Path) -> Arrays:
    """Column j holds feature j, so files that count from 0 and from 1 both keep their meaning."""
    from sklearn.datasets import load_svmlight_file

    with open_bytes(path) as stream:
        try:
            X, y = load_svmlight_file(io.BufferedReader(stream), zero_based=True)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"{path} cannot be read as LIBSVM text: {error}") from None
    are_whole = ((y == np.round(y)) & (abs(y) < 2**53)).all()
    return Arrays(X, y.astype(np.int64) if are_whole else y, open_ended=True)


def _as_rows(array: NDArray[Any], path: Path) -> NDArray[Any]:
    """Images and other blocks are flattened to one row each."""
    if array.dtype.kind not in "biuf" or array.ndim < 2 or not array.size:
        raise ValueError(
            f"{path} must hold one row of numbers per item, "
            f"but it holds {array.dtype} of shape {array.shape}."
        )
    return array.reshape(len(array), -1)
