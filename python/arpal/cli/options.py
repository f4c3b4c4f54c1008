"""Options that several commands share."""

from __future__ import annotations

import argparse
import codecs
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpal.cli.console import Result, shows_progress

if TYPE_CHECKING:
    from arpal.tables.roles import Choices
    from arpal.tables.table import ReadOptions

Parser = argparse.ArgumentParser
Arguments = argparse.Namespace

DATA_KINDS = "CSV, TSV, Excel, Parquet, .npy, .npz or LIBSVM text"


def add_command(
    commands: Any, name: str, summary: str, run: Callable[[Arguments], Result], project: bool = True
) -> Parser:
    """The function's docstring is the command's description."""
    parser: Parser = commands.add_parser(name, help=summary, description=run.__doc__)
    if project:
        parser.add_argument("project", type=Path, metavar="PROJECT", help="the project file")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=run)
    return parser


def add_author(parser: Parser) -> None:
    parser.add_argument("--by", metavar="NAME", help="who gave the labels")


def add_new_classes(parser: Parser) -> None:
    parser.add_argument(
        "--new-classes",
        action="store_true",
        help="accept labels that are not declared, or that look like a mistyped class",
    )


def add_output(parser: Parser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=".csv, .tsv, .xlsx or .parquet (default: CSV on standard output)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace FILE whatever it holds")


def add_columns(parser: Parser) -> None:
    group = parser.add_argument_group("columns (lists take commas, spaces and wildcards)")
    group.add_argument("--id", metavar="COLUMN", help="what identifies a row (default: id)")
    group.add_argument("--label", metavar="COLUMN", help="labels known so far (default: label)")
    for name, meaning in (
        ("--text", "free text; other columns are then used only if named in --features"),
        ("--features", "learn from these alone (default: all but ids and labels)"),
        ("--ignore", "do not learn from these"),
    ):
        group.add_argument(name, action="extend", nargs="+", metavar="COLUMN", help=meaning)


def add_reading(parser: Parser) -> None:
    add = parser.add_argument_group("if a file leaves doubt").add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="default: utf-8")
    add("--header-row", type=int, metavar="N", help="the row of column names, or 0 for none")
    add("--decimal", choices=["point", "comma"], help="the decimal mark")
    add("--dates", choices=["dmy", "mdy"], help="whether the day or the month comes first")


def read_options(arguments: Arguments, *expected: str | None) -> ReadOptions:
    from arpal.tables.table import ReadOptions

    return ReadOptions(
        sheet=arguments.sheet,
        encoding=arguments.encoding,
        header_row=arguments.header_row,
        decimal={"point": ".", "comma": ","}.get(arguments.decimal),
        dates=arguments.dates,
        expected=tuple(name for name in expected if name),
        progress=shows_progress(),
    )


def column_choices(arguments: Arguments) -> Choices:
    from arpal.tables.roles import Choices

    lists = (arguments.text or (), arguments.features or (), arguments.ignore or ())
    return Choices(arguments.id, arguments.label, *lists)


def split_names(given: list[str] | None) -> list[str]:
    """One argument may list several names with commas; among several arguments, commas are text."""
    names = given[0].split(",") if given and len(given) == 1 else given or []
    return [name.strip() for name in names if name.strip()]


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def _encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known encoding") from None
