"""A table's columns as one feature matrix, with a fitted state of plain arrays and JSON."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from tqdm import tqdm

from arpal.tables.columns import Recipe, encode_column, feature_names, fit_column
from arpal.tables.roles import FEATURE_KINDS, TEXT_KINDS, Role
from arpal.tables.table import Table, as_text, from_frame, listed, natural_order
from arpal.tables.text import Tfidf, leading_topics, unit_rows

# Beside text, whose rows have length 1, each other column gets about the variance of one of the
# text's leading topics. Several times more lets an irrelevant column cost points of accuracy.
_VARIANCE_BESIDE_TEXT = 0.01
_QUANTILES = np.linspace(0, 1, 33)


@dataclass
class TableFeatures:
    """Without text the matrix is dense and unscaled: scaling is the model's business.

    With text it is sparse: TF-IDF, then the other columns as ranks, each row of length 1.
    Short text among many columns only adds a few topics to the dense matrix.
    """

    recipes: list[Recipe]
    text_columns: list[str]
    dtype: str = "float32"
    tfidf: Tfidf | None = None
    quantiles: NDArray[np.float64] | None = None  # per feature beside the text
    weight: float = 1.0
    topics: NDArray[np.float32] | None = None  # terms by topics, for short text

    @classmethod
    def fit(
        cls, table: Table, roles: list[Role], *, as_given: bool = False, progress: bool = False
    ) -> tuple[TableFeatures, Any]:
        """Learn from the table and return its matrix too. Fills in each role's `detail`.

        `as_given` keeps the columns' order and precision. Otherwise they are sorted by name, so
        that the order in a file makes no difference, and held as float32 where that is enough.
        """
        used = [role for role in roles if role.kind in FEATURE_KINDS]
        if not used:
            why = "; ".join(f"{role.name!r}: {role.detail or role.kind}" for role in roles[:12])
            raise ValueError(f"{table.source} has no column to learn from ({why}).")
        if not as_given:
            used.sort(key=lambda role: natural_order(role.name))
        self = cls([], [role.name for role in used if role.kind in TEXT_KINDS])
        blocks = []
        others = [role for role in used if role.kind not in TEXT_KINDS]
        for role in tqdm(others, "Columns", delay=1, leave=False, disable=not progress):
            recipe, block, role.detail = fit_column(table, role.name, role.kind)
            self.recipes.append(recipe)
            if _needs_float64(block, as_given):
                self.dtype = "float64"
            blocks.append(block)
        if not self.text_columns:
            return self, _side_by_side(blocks, self.dtype)

        with tqdm(None, "Text", len(table), delay=1, leave=False, disable=not progress) as bar:
            self.tfidf, words = Tfidf.fit(self._text(table), bar.update)
        if not self.tfidf.terms and not blocks:
            raise ValueError(f"{table.source} has no words in column {self.text_columns[0]!r}.")
        detail = f"TF-IDF of {len(self.tfidf.terms):,} terms"
        if not any(role.kind == "text" for role in used):
            self.topics = leading_topics(words)
            detail = f"{self.topics.shape[1]} topics; if it matters most, name it in --text"
        elif blocks:
            some = _side_by_side([b[:: max(1, len(b) // 20_000)] for b in blocks], "float64")
            self.quantiles = np.quantile(some, _QUANTILES, axis=0).T
            variance = self._ranks([some]).toarray().var(axis=0, dtype=np.float64).sum()
            n_columns = sum(recipe.get("width", 1) for recipe in self.recipes)
            wanted = min(_VARIANCE_BESIDE_TEXT * n_columns, 1.0)
            self.weight = float(np.sqrt(wanted / max(variance, 4 * wanted)))
        for role in used:
            if role.kind in TEXT_KINDS:
                role.detail = detail
        return self, self._beside(words, blocks)

    def transform(self, table: Table) -> Any:
        """The matrix of new rows, whose columns are found by name."""
        blocks = [encode_column(table, recipe) for recipe in self.recipes]
        if self.tfidf is None:
            return _side_by_side(blocks, self.dtype)
        return self._beside(self.tfidf.transform(self._text(table)), blocks)

    def transform_frame(self, frame: Any) -> Any:
        if not hasattr(frame, "columns"):
            raise TypeError(
                f"X must be a DataFrame with the pool's columns ({listed(self.column_names)}), "
                f"not a {type(frame).__name__}."
            )
        table = from_frame(frame)
        matrix = self.transform(table)
        for note in table.notes:
            warnings.warn(note, stacklevel=2)
        return matrix

    def extended(self, tables: list[Table]) -> tuple[TableFeatures, Any]:
        """The matrix of all these tables' rows, with the text's terms learned from them all."""
        blocks = [
            np.concatenate([encode_column(t, recipe) for t in tables]) for recipe in self.recipes
        ]
        texts = pa.chunked_array([chunk for table in tables for chunk in self._text(table).chunks])
        tfidf, words = Tfidf.fit(texts)
        topics = None if self.topics is None else leading_topics(words)
        features = replace(self, tfidf=tfidf, topics=topics)
        return features, features._beside(words, blocks)

    @property
    def column_names(self) -> list[str]:
        return self.text_columns + [recipe["name"] for recipe in self.recipes]

    def names(self) -> list[str]:
        """Of the matrix's columns."""
        names = [name for recipe in self.recipes for name in feature_names(recipe)]
        if self.topics is not None:
            return names + [f"topic[{index}]" for index in range(self.topics.shape[1])]
        return names if self.tfidf is None else self.tfidf.terms + names

    def state(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "tfidf"}
        if self.tfidf is not None:
            state["tfidf"] = {"terms": " ".join(self.tfidf.terms), "idf": self.tfidf.idf}
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> TableFeatures:
        fields = dict(state)
        if words := fields.get("tfidf"):
            fields["tfidf"] = Tfidf(words["terms"].split(), words["idf"])
        return cls(**fields)

    def _text(self, table: Table) -> pa.ChunkedArray:
        parts = [as_text(table.column(n)).cast(pa.large_string()) for n in self.text_columns]
        if len(parts) == 1:
            return parts[0]
        space = pa.scalar(" ", pa.large_string())
        return pc.binary_join_element_wise(*parts, space, null_handling="replace")

    def _beside(self, words: sparse.csr_matrix, blocks: list[NDArray[Any]]) -> Any:
        if self.topics is not None:
            return _side_by_side([*blocks, words @ self.topics], self.dtype)
        if not blocks:
            return words
        others = self._ranks(blocks) * np.float32(self.weight)
        return unit_rows(sparse.hstack([words, others], format="csr", dtype=np.float32))

    def _ranks(self, blocks: list[NDArray[Any]]) -> sparse.csr_matrix:
        """Each feature from 0 to 1, evenly, so that no unit or outlier drowns the text."""
        assert self.quantiles is not None
        features = (feature for block in blocks for feature in block.T)
        ranks = []
        for values, quantiles in zip(features, self.quantiles, strict=True):
            steps = np.unique(quantiles)
            rank = np.interp(values, steps, np.linspace(0, 1, len(steps))).astype(np.float32)
            ranks.append(sparse.csc_matrix(rank[:, None]))
        return sparse.hstack(ranks, format="csc").tocsr()


def _needs_float64(block: NDArray[Any], exactly: bool) -> bool:
    """Whether float32 would blur the values, as it does timestamps a minute apart."""
    if block.dtype.itemsize < 4 or block.dtype == np.float32:
        return False
    largest = float(np.abs(block).max())
    if largest > 1e18:  # squares would overflow
        return True
    if exactly:
        return bool((block.astype(np.float32) != block).any())
    return bool(largest > 1e3 * block[:, 0].std() > 0)


def _side_by_side(blocks: list[NDArray[Any]], dtype: str) -> NDArray[Any]:
    matrix = np.empty((len(blocks[0]), sum(block.shape[1] for block in blocks)), dtype)
    # A few rows at a time, or each narrow block would sweep the whole matrix through the cache.
    for start in range(0, len(matrix), 4096):
        rows = slice(start, start + 4096)
        np.concatenate(
            [block[rows] for block in blocks], axis=1, out=matrix[rows], casting="unsafe"
        )
    return matrix
