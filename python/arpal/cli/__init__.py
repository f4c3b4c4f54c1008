"""The `arpal` command. Each command imports what it needs when it runs, so that --help is quick."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from arpal.cli import simulate

_COMMANDS = (simulate,)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="arpal", description="Which rows to label next.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.register(commands)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except (ValueError, TypeError, OSError, MemoryError) as error:
        print(f"arpal: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
