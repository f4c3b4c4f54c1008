"""LIBSVM's model files, to and from scikit-learn's fitted attributes.

LIBSVM's own reader and writer are not used: they change the process's locale, trust the counts in
a file, and round features to eight digits.
"""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal import _core
from arpal.checks import check_integer
from arpal.files import whole_file

Fields = dict[str, Any]

# Per kernel: its name in a file, and the parameters that it has.
_KERNELS = {
    "linear": ("linear", ()),
    "poly": ("polynomial", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
}
_MAX_LABEL = 2**31 - 1


def check_kernel(kernel: Any) -> None:
    if kernel not in _KERNELS:
        raise ValueError(f"a LIBSVM model file cannot hold the kernel {kernel!r}.")


def write(path: Path, parameters: Fields, labels: NDArray[Any], fitted: Fields) -> None:
    if len(labels) < 2:
        raise ValueError("a LIBSVM model file needs at least two classes.")
    if labels.dtype.kind not in "biuf" or (labels % 1).any() or abs(labels).max() > _MAX_LABEL:
        raise ValueError(
            f"LIBSVM's classes are 32-bit integers, but this model has {labels.tolist()!r:.60}; "
            "fit it on encoded labels."
        )
    name, used = _KERNELS[parameters["kernel"]]
    sign = _sign(labels)
    header = {
        "svm_type": ["c_svc"],
        "kernel_type": [name],
        **{key: [(int if key == "degree" else float)(parameters[key])] for key in used},
        "nr_class": [len(labels)],
        "total_sv": [fitted["n_support_"].sum()],
        "rho": (-sign * fitted["intercept_"]).tolist(),
        "label": labels.astype(np.int64),
        "nr_sv": fitted["n_support_"],
        "SV": [],
    }
    with whole_file(path, replace=True) as draft, draft.open("w", encoding="ascii") as file:
        file.writelines(" ".join([key, *map(str, row)]) + "\n" for key, row in header.items())
        file.writelines(_vector_lines(sign * fitted["dual_coef_"], fitted["support_vectors_"]))


def read(
    path: Path, n_features: int | None, zero_based: bool
) -> tuple[Fields, NDArray[Any], Fields]:
    """An SVC's parameters, its classes in the file's order, and its fitted attributes."""
    if n_features is not None:
        check_integer("n_features", n_features, 1, _core.MAX_FEATURES)
    with path.open("rb") as file:
        lines = (line for line in file if not line.isspace())
        try:
            header = _header(lines)
            parameters = _parameters(header)
            return parameters, *_machines(header, list(lines), n_features, zero_based)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"{path.name} is not a usable LIBSVM model: {error}.") from None


def _sign(labels: NDArray[Any]) -> int:
    return -1 if len(labels) == 2 else 1


def _vector_lines(coef: NDArray[np.float64], support_vectors: Any) -> Iterator[str]:
    rows = sparse.csr_array(support_vectors)
    width = rows.shape[1]
    for row, own in enumerate(coef.T.tolist()):
        span = slice(rows.indptr[row], rows.indptr[row + 1])
        cells = dict(zip((rows.indices[span] + 1).tolist(), rows.data[span].tolist(), strict=True))
        if row == 0:
            cells.setdefault(width, 0)  # so that the file tells the width
        yield " ".join([*map(str, own), *(f"{key}:{cell}" for key, cell in cells.items())]) + "\n"


def _header(lines: Iterator[bytes]) -> dict[str, list[str]]:
    header: dict[str, list[str]] = {}
    for line in lines:
        key, *values = line.decode("utf-8-sig").split() or [""]
        if key == "SV":
            return header
        header[key] = values
    raise ValueError("it has no line 'SV'")


def _field(header: dict[str, list[str]], key: str, kind: type, count: int = 1) -> list[Any]:
    if len(values := header.get(key, [])) != count:
        raise ValueError(f"{key} should have {count} value(s), not {len(values)}")
    return [kind(value) for value in values]


def _parameters(header: dict[str, list[str]]) -> Fields:
    (svm_type,), (name,) = _field(header, "svm_type", str), _field(header, "kernel_type", str)
    if svm_type not in ("c_svc", "nu_svc"):
        raise ValueError(f"its svm_type is {svm_type!r}, and only classifiers are read")
    for kernel, (known, used) in _KERNELS.items():
        if name == known:
            values = {
                key: _field(header, key, int if key == "degree" else float)[0] for key in used
            }
            return {"kernel": kernel, "gamma": 1.0, **values}
    raise ValueError(f"its kernel_type is {name!r}")


def _machines(
    header: dict[str, list[str]], lines: list[bytes], n_features: int | None, zero_based: bool
) -> tuple[NDArray[Any], Fields]:
    n_classes = check_integer("nr_class", _field(header, "nr_class", int)[0], 2, _core.MAX_CLASSES)
    labels = np.array(_field(header, "label", int, n_classes), np.int64)
    n_support = np.array(_field(header, "nr_sv", int, n_classes), np.int32)
    rho = np.array(_field(header, "rho", float, n_classes * (n_classes - 1) // 2))
    (total,) = _field(header, "total_sv", int)
    if len(set(labels)) < n_classes:
        raise ValueError("a label appears twice")
    if not 0 < total == len(lines) == n_support.sum() or n_support.min() < 0:
        raise ValueError(
            f"it holds {len(lines)} support vectors, but total_sv is {total} and nr_sv is "
            f"{n_support.tolist()}"
        )
    # LIBSVM ends every line, so a last one that does not end has lost its tail.
    if not lines[-1][-1:].isspace():
        raise ValueError("its last line is cut short")
    parts = [line.split(maxsplit=n_classes - 1) for line in lines]
    if min(map(len, parts)) < n_classes - 1:
        raise ValueError(f"a support vector has fewer than {n_classes - 1} coefficient(s)")
    coef = np.array([[*map(float, part[: n_classes - 1])] for part in parts]).T
    if not (np.abs(np.append(coef, rho)) < 1e30).all():
        raise ValueError("a coefficient or rho is not finite, or is beyond 1e30")
    cells = [b"".join(part[n_classes - 1 :]).rstrip() for part in parts]
    return labels, {
        "support_vectors_": _support_vectors(cells, n_features, zero_based),
        "n_support_": n_support,
        "dual_coef_": _sign(labels) * coef,
        "intercept_": -_sign(labels) * rho,
    }


def _support_vectors(cells: list[bytes], n_features: int | None, zero_based: bool) -> Any:
    from sklearn.datasets import load_svmlight_file

    rows, _ = load_svmlight_file(BytesIO(b"0 " + b"\n0 ".join(cells)), zero_based=True)
    if not zero_based and rows.nnz and rows.indices.min() == 0:
        raise ValueError("it has a feature 0; pass zero_based=True if the data was numbered so")
    first = int(not zero_based)
    needed = max(1, rows.shape[1] - first)
    if needed > (limit := n_features or _core.MAX_FEATURES):
        raise ValueError(f"it has {needed} features, which is more than {limit}")
    shape = len(cells), n_features or needed
    rows = sparse.csr_array((rows.data, rows.indices - first, rows.indptr), shape)
    # The core multiplies dense rows about ten times faster per cell.
    return rows.toarray() if 10 * rows.nnz > shape[0] * shape[1] else rows
