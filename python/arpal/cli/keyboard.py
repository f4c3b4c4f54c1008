"""Keys from a terminal without waiting for Enter, or from whatever is piped in."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class Keys:
    """Piped input: each character that is not white space is a key."""

    def key(self) -> str:
        """One key; the empty string once input has ended."""
        while (key := sys.stdin.read(1)).isspace():
            pass
        return key

    def line(self) -> str:
        # The name may follow its key on the same line or on the next.
        return sys.stdin.readline().strip() or sys.stdin.readline().strip()


class TerminalKeys(Keys):
    def __init__(self) -> None:
        import termios

        self._descriptor = sys.stdin.fileno()
        self._usual = termios.tcgetattr(self._descriptor)

    def listen(self, for_keys: bool) -> None:
        import termios
        import tty

        if for_keys:
            tty.setcbreak(self._descriptor, termios.TCSANOW)
        else:
            termios.tcsetattr(self._descriptor, termios.TCSANOW, self._usual)

    def key(self) -> str:
        import select

        while (pressed := os.read(self._descriptor, 1)) == b"\x1b":
            # Arrows and function keys send letters and digits, which must not count as labels.
            while select.select([self._descriptor], [], [], 0.05)[0] and os.read(
                self._descriptor, 32
            ):
                pass
        return "" if pressed == b"\x04" else pressed.decode("ascii", "replace")

    def line(self) -> str:
        self.listen(for_keys=False)
        try:
            return os.read(self._descriptor, 4096).decode(sys.stdin.encoding, "replace").strip()
        finally:
            self.listen(for_keys=True)


@contextmanager
def keyboard() -> Iterator[Keys]:
    if not sys.stdin.isatty():
        yield Keys()
        return
    keys = TerminalKeys()
    # Closing the window then ends the work as Ctrl-C does, releasing the row on the screen.
    usual = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGHUP, signal.SIGTERM)
    }
    keys.listen(for_keys=True)
    try:
        yield keys
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if sys.stdin.isatty():
            keys.listen(for_keys=False)
