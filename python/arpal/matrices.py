"""Users' matrices in the forms that the core reads."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal import _core

Matrix: TypeAlias = NDArray[Any] | sparse.csr_array

_NATIVE_DTYPES = tuple(map(np.dtype, (np.float32, np.float64, np.float16, np.uint8)))


def as_matrix(X: Any, name: str = "X") -> Matrix:
    """A 2-D array or canonical CSR matrix. Values are checked later, as the core reads them.

    Arrays of a native dtype are never copied, whatever their strides. `X` is never modified.
    """
    if np.ma.is_masked(X):
        raise ValueError(f"{name} has masked cells; fill or drop missing values first.")
    try:
        matrix = X if sparse.issparse(X) else np.asarray(X)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length: {error}") from None
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise ValueError(
            f"{name} must have shape (n_samples, n_features) with at least one feature, got "
            f"{matrix.shape}. Reshape your data with reshape(1, -1) for one row, "
            "reshape(-1, 1) for one feature, or reshape(len(X), -1) for images."
        )
    if isinstance(matrix, np.ndarray):
        return _as_numbers(matrix, name)
    return _as_csr(matrix, name)


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "chunks")


def as_pool_matrix(X: Any, name: str = "X") -> Matrix:
    """As `as_matrix`, except that a Dask array is left where it is."""
    return X if is_dask(X) else as_matrix(X, name)


def rows_of(matrix: Matrix) -> _core.Rows:
    """The core's view of what `as_matrix` returned."""
    if isinstance(matrix, np.ndarray):
        return _core.Rows.dense(matrix)
    return _core.Rows.csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])


def times(matrix: Matrix, dense: NDArray[Any], n_threads: int) -> NDArray[np.float32]:
    """`matrix @ dense` in single precision. A sparse matrix must be CSR."""
    if isinstance(matrix, np.ndarray):
        return matrix @ dense
    return _core.sparse_product(matrix.data, matrix.indices, matrix.indptr, dense, n_threads)


def column_names(X: Any) -> NDArray[np.object_] | None:
    """A DataFrame's column names, if they are all strings, as scikit-learn records them."""
    names = list(getattr(X, "columns", ()))
    if names and all(isinstance(name, str) for name in names):
        return np.array(names, dtype=object)
    return None


def _as_numbers(values: NDArray[Any], name: str) -> NDArray[Any]:
    if values.dtype in _NATIVE_DTYPES:
        return values
    if values.dtype == bool:
        return values.view(np.uint8)
    if values.dtype.kind in "iuf":
        return values.astype(np.float32 if np.can_cast(values.dtype, np.float32) else np.float64)
    if values.dtype.kind not in "OUS":
        raise TypeError(f"{name} must hold real numbers, got {values.dtype}.")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        for (row, column), cell in np.ndenumerate(values):
            try:
                float(cell)
            except (TypeError, ValueError, OverflowError):
                raise ValueError(
                    f"{name} has {cell!r:.40} at row {row}, column {column}, which is not a number."
                ) from None
        raise


def _as_csr(matrix: Any, name: str) -> sparse.csr_array:
    # SciPy trusts index arrays when it converts, and users can edit them. Checking may replace
    # a matrix's arrays, so it is done on a twin that shares them.
    try:
        if matrix.format == "coo":
            matrix = sparse.coo_array((matrix.data, matrix.coords), shape=matrix.shape)
        elif matrix.format in ("csr", "csc", "bsr"):
            matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
            matrix.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}.") from None
    csr = sparse.csr_array(matrix)
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    csr.data = np.ascontiguousarray(_as_numbers(csr.data, name))
    return csr


def stacked(first: Matrix, second: Matrix) -> Matrix:
    """Both sets of rows, stored as the first is."""
    if sparse.issparse(first):
        second = as_matrix(second)
        second = second.astype(np.float32) if second.dtype == np.float16 else second
        return as_matrix(sparse.vstack([first, sparse.csr_array(second)], format="csr"))
    return np.concatenate(
        [first, second.toarray() if isinstance(second, sparse.sparray) else second]
    )
