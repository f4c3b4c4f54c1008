"""How a learner turns the rows that it is given into a matrix, the same way every time."""

from __future__ import annotations

import copy
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from arpal.matrices import Matrix, as_matrix, as_pool_matrix, column_names
from arpal.plan import State

if TYPE_CHECKING:
    from arpal.tables.features import TableFeatures


class Encoded(NamedTuple):
    """Rows that have been through the intake already."""

    matrix: Matrix

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape


@dataclass
class Intake:
    """Arrays and DataFrames of complete numbers are taken as they are; other tables are encoded."""

    names: list[str] | None = None
    features: TableFeatures | None = None

    @classmethod
    def fit(cls, X: Any) -> tuple[Intake, Matrix]:
        if not is_frame(X) or _is_ready(X):
            names = column_names(X)
            return cls(None if names is None else names.tolist()), as_pool_matrix(_values(X))
        from arpal.tables.features import TableFeatures
        from arpal.tables.roles import FEATURE_KINDS, Choices, assign_roles
        from arpal.tables.table import from_frame

        table = from_frame(X)
        if not len(table):
            raise ValueError("X has no rows.")
        roles = assign_roles(table, Choices(), guess_leaks=False)
        features, matrix = TableFeatures.fit(table, roles, as_given=True)
        if left_out := [role for role in roles if role.kind not in FEATURE_KINDS]:
            why = ", ".join(
                f"{role.name!r} ({role.detail or 'the ' + role.kind})" for role in left_out
            )
            warnings.warn(f"These columns of X are not used as features: {why}.", stacklevel=4)
        return cls(features=features), as_matrix(matrix)

    def matrix(self, X: Any, name: str = "X") -> Matrix:
        """New rows. A DataFrame's columns are found by name."""
        if isinstance(X, Encoded):
            return X.matrix
        if self.features is not None:
            return as_matrix(self.features.transform_frame(X))
        names = column_names(X)
        if self.names is not None and names is not None and names.tolist() != self.names:
            if missing := set(self.names) - set(names):
                raise ValueError(f"{name} lacks the pool's columns {sorted(missing)}.")
            X = X[self.names]
        return as_pool_matrix(_values(X), name)

    def estimator(self, of_matrices: Any) -> Any:
        """An estimator of the rows as the user has them."""
        estimator = copy.copy(of_matrices)
        if self.features is not None:
            from sklearn.pipeline import Pipeline

            from arpal.tables.transformer import TableTransformer

            return Pipeline([("columns", TableTransformer(self.features)), ("model", estimator)])
        if self.names is not None:
            estimator.feature_names_in_ = np.array(self.names, dtype=object)
        return estimator

    def state(self) -> State:
        return {"names": self.names, "features": self.features and self.features.state()}

    @classmethod
    def from_state(cls, state: State) -> Intake:
        if state["features"] is None:
            return cls(state["names"])
        from arpal.tables.features import TableFeatures

        return cls(features=TableFeatures.from_state(state["features"]))


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def _is_ready(frame: Any) -> bool:
    """Whether a frame holds only numbers, none missing, and no column named as an id or a label."""
    from arpal.tables.roles import may_leak

    if not hasattr(frame, "iloc") or any(may_leak(str(name)) for name in frame.columns):
        return False
    return all(dtype.kind in "biuf" for dtype in frame.dtypes) and not frame.isna().any(axis=None)


def _values(X: Any) -> Any:
    """NumPy would make objects of a frame that mixes booleans or nullable types with floats."""
    if hasattr(X, "iloc") and is_frame(X) and len(set(X.dtypes)) > 1:
        numeric = all(dtype.kind in "biuf" for dtype in X.dtypes)
        return X.to_numpy(np.float64, na_value=np.nan) if numeric else X
    return X
