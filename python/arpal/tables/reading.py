"""Read a data file of any supported kind."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import pyarrow as pa

from arpal.tables.arrays import Arrays, looks_like_libsvm, read_libsvm, read_npy, read_npz
from arpal.tables.delimited import read_delimited
from arpal.tables.table import ReadOptions, Table, from_arrow

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARRAYS = (".npy", ".npz")
_UNSUPPORTED = (".json", ".jsonl", ".pkl", ".pickle", ".h5", ".hdf5", ".zip", ".xz", ".numbers")
_DAMAGE = (OSError, RuntimeError, SyntaxError, TokenError, UnicodeDecodeError, pa.ArrowException)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Libraries report a damaged file in many ways, and seldom say which file it is."""
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "filename", None) and isinstance(error, OSError):
            raise
        raise ValueError(f"{path} is damaged or cut short: {str(error).strip()}") from None


def read_data(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    *,
    features: str | None = None,
    label: str | None = None,
) -> Table | Arrays:
    """A table, or ready-made features. `features` and `label` name the arrays of a .npz file."""
    path = Path(path)
    suffix = path.suffix.lower()
    with _naming(path):
        if suffix == ".npy":
            return read_npy(path)
        if suffix == ".npz":
            return read_npz(path, features, label)
        if suffix in (".libsvm", ".svm", ".svmlight") or looks_like_libsvm(path):
            return read_libsvm(path)
    table = read_table(path, options)
    if not len(table):
        raise ValueError(f"{path} has a header but no rows.")
    return table


def read_table(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Table:
    path, options = Path(path), options or ReadOptions()
    suffix = path.suffix.lower()
    if suffix in _ARRAYS + _UNSUPPORTED:
        raise ValueError(
            f"{path} is not a kind of table that arpal reads: CSV, TSV, Excel, Parquet."
        )
    with _naming(path):
        if suffix in _WORKBOOKS:
            from arpal.tables.workbook import read_workbook

            table = read_workbook(path, options)
        elif suffix in (".parquet", ".pq"):
            table = _read_parquet(path)
        else:
            table = read_delimited(path, options)
    table.decimal, table.dates = options.decimal, options.dates
    return table


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    with path.open("rb") as file:
        return from_arrow(pyarrow.parquet.ParquetFile(file).read(), str(path), first_row=1)
