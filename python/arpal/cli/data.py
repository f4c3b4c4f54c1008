"""A data file as commands take it: rows to learn from, cells to show, ids and labels."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from arpal.cli.options import Arguments, read_options
from arpal.tables.arrays import Arrays
from arpal.tables.reading import read_data, read_table
from arpal.tables.roles import LABEL_COLUMN, Choices, id_and_label
from arpal.tables.table import Table, as_text, fold

if TYPE_CHECKING:
    from arpal.matrices import Matrix
    from arpal.session import Session


@dataclass
class Data:
    path: Path
    table: Table | None  # the file itself, or the table that describes an array's rows
    arrays: Arrays | None
    id: str | None = None
    label: str | None = None
    labels: list[str | None] = field(default_factory=list)  # one per row, or none at all
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.arrays if self.arrays is not None else self.table or ())

    def place(self, row: int) -> str:
        return f"{self.path}, row {row}" if self.table is None else self.table.place(row)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """The core knows every matrix as X."""
        try:
            yield
        except ValueError as error:
            raise ValueError(re.sub("^X ", lambda _: f"{self.path} ", str(error))) from None

    def cells(self) -> pa.Table | None:
        """What is shown to people: every column but the labels."""
        if self.table is None:
            return None
        shown = [name for name in self.table.names if name != self.label]
        return self.table.cells.select(shown) if shown else None

    def check_ids(self) -> None:
        if self.table is None or self.id is None:
            return
        row_of: dict[str | None, int] = {}
        for row, name in enumerate(self.table.strings(self.id)):
            if name is None:
                raise ValueError(f"{self.place(row)} has no id in column {self.id!r}.")
            if row_of.setdefault(name, row) != row:
                raise ValueError(
                    f"{self.place(row)} has the id {name!r:.60}, as row "
                    f"{self.table.row_numbers[row_of[name]]} does. Ids must differ; without --id, "
                    "rows go by their number."
                )

    def matrix_for(self, session: Session) -> Matrix:
        """The rows as features of an existing project."""
        from arpal.matrices import as_matrix

        features, width = session.intake.features, session.advisor.pool.matrix.shape[1]
        if (features is None) != (self.arrays is not None):
            kind = "an array" if features is None else "a table"
            raise ValueError(f"the project was made from {kind}, so {self.path} must be one too.")
        if features is not None and self.table is not None:
            n_notes = len(self.table.notes)
            matrix = features.transform(self.table)
            self.notes += self.table.notes[n_notes:]
            return as_matrix(matrix)
        assert self.arrays is not None
        X = self.arrays.X
        if self.arrays.open_ended:
            X.resize(X.shape[0], width)
        if X.shape[1] != width:
            raise ValueError(f"{self.path} has {X.shape[1]} columns, but the project has {width}.")
        return as_matrix(X, str(self.path))


def load_data(path: Path, arguments: Arguments, choices: Choices, *, strict: bool = True) -> Data:
    """Unless `strict`, the id and label columns are used if they are there."""
    meta = getattr(arguments, "meta", None)
    options = read_options(arguments, choices.id, choices.label, *choices.text)
    array_name = choices.features[0] if choices.features else None
    in_archive = choices.label if strict and not meta else None
    found = read_data(path, options, features=array_name, label=in_archive)
    if isinstance(found, Table):
        if meta:
            raise ValueError(f"--meta describes the rows of an array, but {path} is a table.")
        data = Data(path, found, None)
    else:
        data = Data(path, read_table(meta, options) if meta else None, found)
        _check_array_options(data, choices, strict)
        choices = replace(choices, features=())

    if data.table is not None:
        if not strict:
            present = [name and data.table.find(name) for name in (choices.id, choices.label)]
            choices = Choices(id=present[0], label=present[1])
        data.id, data.label = id_and_label(data.table, choices)
        data.labels = data.table.strings(data.label) if data.label else []
        data.notes += data.table.notes
    unwanted = {LABEL_COLUMN, "y"} & {fold(name) for name in choices.ignore}
    if data.arrays is not None and data.arrays.y is not None and not (data.label or unwanted):
        data.labels = as_texts(data.arrays.y)
        if data.arrays.open_ended and len(set(data.labels)) == 1:
            data.notes.append("Every row has the same label, so it is taken for a placeholder.")
            data.labels = []
    return data


def _check_array_options(data: Data, choices: Choices, strict: bool) -> None:
    if data.table is not None and len(data.table) != len(data):
        raise ValueError(
            f"{data.table.source} has {len(data.table):,} rows, but {data.path} has {len(data):,}; "
            "--meta needs a header and one row for each."
        )
    is_archive = data.path.suffix.lower() == ".npz"
    if choices.text or (choices.features and not is_archive):
        raise ValueError(f"{data.path} has no named columns for --text or --features to choose.")
    if strict and data.table is None and (choices.id or (choices.label and not is_archive)):
        raise ValueError(
            f"{data.path} has no named columns; give ids and labels in a --meta table."
        )


def as_texts(labels: np.ndarray) -> list[str | None]:
    return [
        (text or "").strip() or None for text in as_text(pa.chunked_array([labels])).to_pylist()
    ]
