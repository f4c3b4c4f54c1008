"""The `arpal` command. Each command imports what it needs when it runs, so that --help is quick."""

from __future__ import annotations

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

from arpal.cli import (
    classes,
    export,
    extend,
    features,
    init,
    label,
    mistakes,
    predict,
    query,
    rows,
    select,
    simulate,
    status,
    teach,
)
from arpal.cli.console import Result, say, show, warn

_COMMANDS = (
    *(init, query, teach, label, status, predict, export),
    *(mistakes, rows, classes, extend, select, features, simulate),
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="arpal",
        description="Which rows to label next.",
        epilog="A campaign is init, then query and teach in turns (or label), then predict.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.register(commands)
    arguments = parser.parse_args(argv)
    if argv is None:  # the process is ours
        sys.meta_path.insert(0, _WithoutPandas())
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            show(arguments.run(arguments), arguments.json)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        message = _explain(error)
        warn(message)
        if arguments.json:
            show(Result({"error": message}), as_json=True)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return f"there is not enough memory. {error}".strip()
    if isinstance(error, ValueError | TypeError | OSError):
        return str(error)
    return f"unexpected {error!r}. Run it as `python -X dev -m arpal ...` to see where."


class _WithoutPandas:
    """Arrow and scikit-learn import pandas if they find it. No command needs it, and it would
    double the time that `teach` takes."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        import arpal

        say(f"arpal {arpal.__version__}")
        parser.exit()
