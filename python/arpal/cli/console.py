"""Everything that a command prints goes through here, so that users' text stays text."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TextIO

from arpal.tables.safe_text import for_terminal


class Result(NamedTuple):
    """What a command did, for scripts and for people."""

    facts: dict[str, Any]
    lines: Sequence[str] = ()


def show(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.facts, default=str))
    elif result.lines:
        say("\n".join(result.lines))


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    printable = for_terminal(text).encode(encoding, "backslashreplace").decode(encoding)
    print(printable, file=stream, flush=True)


def warn(text: str) -> None:
    say(f"arpal: {text}", sys.stderr)


def shows_progress() -> bool:
    return sys.stderr.isatty()


@contextmanager
def working(what: str) -> Iterator[None]:
    """A running clock for long work that cannot say how far it has got."""
    if not shows_progress():
        yield
        return
    import threading

    from tqdm import tqdm

    done = threading.Event()
    with tqdm(desc=what, bar_format="{desc}... {elapsed}", delay=1, leave=False) as bar:

        def tick() -> None:
            while not done.wait(0.5):
                bar.update()

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            done.set()
            clock.join()


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def command(*words: Any) -> str:
    """A command line that can be pasted."""
    return shlex.join(["arpal", *map(str, words)])


def aligned(rows: Iterable[Sequence[Any]], right: Sequence[int] = ()) -> list[str]:
    """Indented columns; those at the positions `right` are aligned to the right."""
    cells = [[for_terminal(" ".join(str(cell).split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    padded = (
        [(cell.rjust if i in right else cell.ljust)(widths[i]) for i, cell in enumerate(row)]
        for row in cells
    )
    return [("  " + "  ".join(row)).rstrip() for row in padded]
