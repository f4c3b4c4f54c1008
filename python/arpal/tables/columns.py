"""Turn one column of numbers, dates, categories or vectors into features.

What is learned from a column is a dict of JSON values, its *recipe*.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from arpal.tables.dates import read_dates
from arpal.tables.numbers import Numbers, read_numbers
from arpal.tables.table import Table, as_text, distinct, fold, is_vector

MAX_CATEGORIES = 100

Recipe = dict[str, Any]


def fit_column(table: Table, name: str, kind: str) -> tuple[Recipe, NDArray[Any], str]:
    """The recipe, the column's features, and what was done in a few words."""
    recipe: Recipe = {"name": name, "kind": kind}
    if kind == "vector":
        block = _vectors(table, name)
        return recipe | {"width": block.shape[1]}, block, f"{block.shape[1]} numbers each"
    if kind == "category":
        keys, positions = _category_keys(table, name)
        counts: Counter[str] = Counter()
        for key, count in zip(keys, np.bincount(positions % len(keys)).tolist(), strict=False):
            counts[key] += count
        ranked = sorted((key for key in counts if counts[key]), key=lambda k: (-counts[k], k))
        recipe["values"] = sorted(ranked[:MAX_CATEGORIES])
        detail = f"{len(ranked):,} values"
        if len(ranked) > MAX_CATEGORIES:
            detail += f", of which the commonest {MAX_CATEGORIES} are used"
        return recipe, _one_hot(recipe, keys, positions), detail

    details = []
    if kind == "date":
        numbers, recipe["order"] = read_dates(table, name)
        details += {"dmy": ["day first"], "mdy": ["month first"]}.get(recipe["order"], [])
    else:
        numbers = read_numbers(table, name)
        details += [f"in {numbers.unit}"] if numbers.unit else []
    missing = np.isnan(numbers.values)
    recipe["fill"] = 0.0 if missing.all() else float(np.median(numbers.values[~missing]))
    recipe["flag_missing"] = bool(missing.any())
    if missing.any():
        details.append(f"{missing.sum():,} missing, filled with the median and flagged")
    if len(numbers.unreadable):
        details.append(_unreadable(table, name, numbers))
    return recipe, _filled(recipe, numbers), "; ".join(details)


def feature_names(recipe: Recipe) -> list[str]:
    name = recipe["name"]
    if recipe["kind"] == "vector":
        return [f"{name}[{index}]" for index in range(recipe["width"])]
    if recipe["kind"] == "category":
        return [f"{name}={value}" for value in recipe["values"]]
    return [name, f"{name}=missing"] if recipe["flag_missing"] else [name]


def encode_column(table: Table, recipe: Recipe) -> NDArray[Any]:
    """The features of new rows. Cells that cannot be read are reported in `table.notes`."""
    name, kind = recipe["name"], recipe["kind"]
    if kind == "vector":
        return _vectors(table, name, recipe["width"])
    if kind == "category":
        return _one_hot(recipe, *_category_keys(table, name))
    numbers = (
        read_dates(table, name, recipe["order"])[0] if kind == "date" else read_numbers(table, name)
    )
    if len(numbers.unreadable):
        problem = f"column {name!r} should hold {kind}s: {_unreadable(table, name, numbers)}"
        if np.isnan(numbers.values).all():
            raise ValueError(f"{table.source}: {problem}.")
        table.notes.append(f"{table.source}: {problem}; they count as missing.")
    return _filled(recipe, numbers)


def _unreadable(table: Table, name: str, numbers: Numbers) -> str:
    row = int(numbers.unreadable[0])
    cell = as_text(table.column(name).slice(row, 1))[0].as_py()
    return (
        f"{len(numbers.unreadable):,} unreadable, as {cell!r:.40} in row {table.row_numbers[row]}"
    )


def _filled(recipe: Recipe, numbers: Numbers) -> NDArray[np.float64]:
    missing = np.isnan(numbers.values)
    values = np.where(missing, recipe["fill"], numbers.values)
    return np.column_stack([values, missing]) if recipe["flag_missing"] else values[:, None]


def _category_keys(table: Table, name: str) -> tuple[list[str], NDArray[np.intp]]:
    """An empty cell is a category too: the last key, which position -1 reaches."""
    texts, positions = distinct(table.column(name))
    return [*map(spelling_key, texts), ""], positions


def spelling_key(text: str) -> str:
    """The same for `Spam`, `spam ` and `spam.`, and for `007`, `7` and `7.0`."""
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    key = fold(text)
    key = key.removesuffix(".") or key
    whole, _, zeros = key.replace(",", ".").partition(".")
    digits = whole.lstrip("+-")
    if (
        digits.isdecimal()
        and not zeros.strip("0")
        and len(zeros) < 3
        and len(whole) <= len(digits) + 1
    ):
        return "-" * whole.startswith("-") + (digits.lstrip("0") or "0")
    return key


def _one_hot(recipe: Recipe, keys: list[str], positions: NDArray[np.intp]) -> NDArray[np.bool_]:
    index_of = {value: index for index, value in enumerate(recipe["values"])}
    indices = np.array([index_of.get(key, -1) for key in keys])[positions]
    return indices[:, None] == np.arange(len(index_of))


def _vectors(table: Table, name: str, width: int | None = None) -> NDArray[Any]:
    column = table.column(name)
    if not is_vector(column):
        raise ValueError(f"{table.source}: column {name!r} should hold lists of numbers.")
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    width = width or int(lengths.max())
    if len(odd := np.flatnonzero(lengths != width)):
        raise ValueError(
            f"{table.place(odd[0])}: column {name!r} has {lengths[odd[0]]} numbers, not {width}."
        )
    block = pc.list_flatten(column).to_numpy().reshape(len(column), width)
    if len(odd := np.flatnonzero(~np.isfinite(block).all(axis=1))):
        raise ValueError(f"{table.place(odd[0])}: column {name!r} has a missing or infinite value.")
    return block
