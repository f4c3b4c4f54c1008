"""Make files that are either whole or absent."""

from __future__ import annotations

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "It exists already and is never replaced", str(path))


@contextmanager
def whole_file(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """A draft to write to, which becomes `path` if the block ends without an error."""
    if not replace:
        refuse_existing(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "There is no such folder", str(path.parent))
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        yield draft
        _flush(draft, os.O_RDWR)
        if replace:
            os.replace(draft, path)
        else:
            _publish(draft, path)
        if os.name == "posix":
            _flush(path.parent, os.O_RDONLY)
    finally:
        draft.unlink(missing_ok=True)


def _publish(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # unlike a rename, this fails if the name was taken meanwhile
    except OSError:  # it was, or the file system has no hard links
        refuse_existing(path)
        path.touch(exist_ok=False)
        os.replace(draft, path)


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
