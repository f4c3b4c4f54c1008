"""Free text in any script as TF-IDF rows.

On ASCII text this equals scikit-learn's `TfidfVectorizer(sublinear_tf=True, min_df=2)`. Arrow
splits the bytes, and Python looks only at the distinct tokens, which makes it several times faster.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from arpal.tables.table import UNSPACED

MAX_TERMS = 200_000

_BLOCK_BYTES = 1 << 24
_TOPICS = 32
_RUNS = re.compile(f"([{UNSPACED}]+)|([^ {UNSPACED}]+)")
_LOWER_WORD_BYTES = bytes(
    byte if byte > 127 else ord(chr(byte).lower()) if re.match(r"\w", chr(byte)) else 32
    for byte in range(256)
)


class _WordCharacters(dict[int, str]):
    """For `str.translate`: keeps letters, marks and digits, and makes each emoji a word."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category[0] in "LMN" or character == "_":
            self[code] = "" if character == "\ufe0f" else character
        else:
            self[code] = f" {character} " if category == "So" else "" if category == "Cf" else " "
        return self[code]


_WORD_CHARACTERS = _WordCharacters()


def _terms(token: str) -> list[str]:
    """Words; for scripts without spaces, characters and pairs of characters."""
    if token.isascii():
        return [token] if len(token) > 1 else []
    terms: list[str] = []
    words = unicodedata.normalize("NFKC", token).casefold().translate(_WORD_CHARACTERS)
    for unspaced, word in _RUNS.findall(words):
        terms += unspaced
        terms += map(str.__add__, unspaced, unspaced[1:])
        if len(word) > 1 or not word.isascii():
            terms.append(word)
    return terms


def _blocks(texts: pa.ChunkedArray) -> Iterator[pa.Array]:
    texts = texts.cast(pa.large_string()).fill_null("")
    step = max(1, len(texts) * _BLOCK_BYTES // max(texts.nbytes, 1))
    for start in range(0, len(texts), step):
        yield pa.concat_arrays(texts.slice(start, step).chunks)


def _count(block: pa.Array, index_of: dict[str, int], grow: bool) -> sparse.csr_matrix:
    """Rows by terms. With `grow`, new terms are added to `index_of`."""
    _, offsets, data = block.buffers()
    cleaned = pa.py_buffer(data.to_pybytes().translate(_LOWER_WORD_BYTES))
    split = pc.ascii_split_whitespace(
        pa.LargeStringArray.from_buffers(len(block), offsets, cleaned)
    )
    tokens = pc.dictionary_encode(split.values)
    columns: list[int] = []
    ends = [0]
    for token in tokens.dictionary.to_pylist():
        for term in _terms(token):
            index = index_of.setdefault(term, len(index_of)) if grow else index_of.get(term)
            if index is not None:
                columns.append(index)
        ends.append(len(columns))
    rows_by_tokens = _ones(tokens.indices.to_numpy(), split.offsets.to_numpy(), len(ends) - 1)
    return rows_by_tokens @ _ones(np.array(columns, np.int32), np.array(ends), len(index_of))


def _ones(columns: np.ndarray, ends: np.ndarray, width: int) -> sparse.csr_matrix:
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_matrix((ones, columns, ends), shape=(len(ends) - 1, width))


def unit_rows(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Scale each row to length 1, in place. Empty rows stay empty."""
    counts = np.diff(matrix.indptr)
    if matrix.nnz:
        squares = np.add.reduceat(np.square(matrix.data), matrix.indptr[:-1][counts > 0])
        matrix.data /= np.repeat(np.sqrt(squares), counts[counts > 0])
    return matrix


def leading_topics(words: sparse.csr_matrix) -> NDArray[np.float32]:
    """Terms by topics: the leading right singular vectors of a sample of the rows."""
    from sklearn.utils.extmath import randomized_svd

    rows = words[:: 1 + words.shape[0] // 50_000]
    if not rows.nnz:
        return np.zeros((words.shape[1], 0), np.float32)
    topics = randomized_svd(rows, min(_TOPICS, *rows.shape), n_iter=3, random_state=0)[2]
    return np.ascontiguousarray(topics.T, dtype=np.float32)


@dataclass
class Tfidf:
    terms: list[str]
    idf: NDArray[np.float32]

    @classmethod
    def fit(
        cls, texts: pa.ChunkedArray, advance: Callable[[int], object] = int
    ) -> tuple[Tfidf, sparse.csr_matrix]:
        """Learn the terms, and return the rows too. `advance` is told of the rows done."""
        index_of: dict[str, int] = {}
        blocks = []
        for block in _blocks(texts):
            blocks.append(_count(block, index_of, grow=True))
            advance(len(block))
        n_rows_with = np.zeros(len(index_of), np.int64)
        for counts in blocks:
            counts.resize(counts.shape[0], len(index_of))
            n_rows_with += np.bincount(counts.indices, minlength=len(index_of))
        found = list(index_of)
        shared = np.flatnonzero(n_rows_with >= min(2, n_rows_with.max(initial=0)))
        kept = np.array(sorted(shared.tolist(), key=found.__getitem__), dtype=np.intp)
        kept = kept[np.sort(np.argsort(-n_rows_with[kept], kind="stable")[:MAX_TERMS])]
        idf = np.log((1 + len(texts)) / (1 + n_rows_with[kept])) + 1
        model = cls([found[index] for index in kept], idf.astype(np.float32))
        for position, counts in enumerate(blocks):
            blocks[position] = model._weigh(counts[:, kept])
        return model, sparse.vstack(blocks, format="csr")

    def transform(self, texts: pa.ChunkedArray) -> sparse.csr_matrix:
        blocks = [self._weigh(_count(b, self._index_of, grow=False)) for b in _blocks(texts)]
        empty = sparse.csr_matrix((0, len(self.terms)), dtype=np.float32)
        return sparse.vstack([empty, *blocks], format="csr")

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return {term: index for index, term in enumerate(self.terms)}

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        counts.sort_indices()
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return unit_rows(counts)
