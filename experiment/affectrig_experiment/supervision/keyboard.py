"""Single keys from the operator's terminal, with no Enter after them."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

ESCAPE = "\x1b"

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def single_keys() -> Iterator[Callable[[], str]]:
        def pressed() -> str:
            key = msvcrt.getwch() if msvcrt.kbhit() else ""
            if key in ("\0", "\xe0"):  # an arrow or function key, whose second half is a letter and no command
                msvcrt.getwch()
            return key

        yield pressed

else:
    import select
    import termios
    import tty

    @contextmanager
    def single_keys() -> Iterator[Callable[[], str]]:
        terminal = sys.stdin.fileno()
        before = termios.tcgetattr(terminal)
        tty.setcbreak(terminal)

        def pressed() -> str:
            with suppress(OSError):  # the terminal may have been closed
                if select.select([terminal], [], [], 0)[0]:
                    keys = os.read(terminal, 64).decode(errors="ignore")
                    # An arrow key is an escape sequence that ends in a letter, which is no command.
                    return "" if keys.startswith(ESCAPE) and keys.strip(ESCAPE) else keys
            return ""

        try:
            yield pressed
        finally:
            with suppress(termios.error):
                termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
