"""The operator's terminal: messages, a live status panel, and commands by single keys."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

ESCAPE = "\x1b"

if sys.platform == "win32":
    import msvcrt
    import re

    @contextmanager
    def single_keys() -> Iterator[Callable[[], str]]:
        """Provide a function that returns the keys pressed since its last call, without waiting for Enter."""

        def pressed() -> str:
            # getwch() cannot tell a typed à from the first half of an arrow key, and would wait for the second.
            keys = b""
            while msvcrt.kbhit():
                keys += msvcrt.getch()
            # The second byte of an arrow key, a function key or a Japanese character must not count as a command.
            return re.sub(rb"(?s)[\x00\x80-\xff].?", b"", keys).decode()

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
                    # An arrow key is an escape sequence that ends in a letter, which must not count as a command.
                    return "" if keys.startswith(ESCAPE) and keys.strip(ESCAPE) else keys
            return ""

        try:
            yield pressed
        finally:
            with suppress(termios.error):
                termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


KEYS = {
    "p": "pause",
    "c": "continue",
    "s": "ask to skip",
    "b": "blank",
    ESCAPE: "blank",
    "h": "focus",
    "a": "ask to arm",
    "d": "disarm",
    "q": "quit",
    "y": "yes",
    "n": "no",
    "t": "test",
}
TERMINAL_HELP = "p pause   c continue   s skip   b or Esc blank   h hand back the keyboard   q quit"
WINDOW_HELP = "In the participant's window: Esc blanks, Ctrl+P pauses, Ctrl+R continues, Ctrl+S skips, Ctrl+Q quits."


@dataclass(frozen=True)
class StatusPanel:
    """The contents of the live panel."""

    headline: str
    fraction: float
    rows: list[tuple[str, bool, str]]
    """For each device or port: its name, whether it is working, and a description."""
    prompt: str


class Terminal:
    """Prints from a separate thread, because a terminal can stall and the supervisor must not."""

    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=not sys.stdout.isatty())
        self.interactive = bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())
        self._queue: SimpleQueue[Text | StatusPanel | None] = SimpleQueue()
        self._printer = threading.Thread(target=self._print_all, daemon=True)
        self._exits = ExitStack()
        self._pressed: Callable[[], str] = lambda: ""
        self._shown: StatusPanel | None = None

    def __enter__(self) -> Self:
        if self.interactive:
            self._pressed = self._exits.enter_context(single_keys())
        self._printer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.put(None)
        self._printer.join(2)
        self._exits.close()

    def commands(self) -> list[str]:
        """Return the commands of the keys that were pressed since the last call."""
        return [KEYS[key] for key in self._pressed().lower() if key in KEYS]

    def say(self, text: str, style: str = "") -> None:
        self._queue.put(Text(text, style))

    def alarm(self, text: str) -> None:
        self.say(f"ALARM  {text}", "bold red")

    def show(self, status: StatusPanel) -> None:
        """Update the panel. If the output is not a terminal, only a new prompt is printed."""
        if status == self._shown:
            return
        if self.interactive:
            self._queue.put(status)
        elif status.prompt and (not self._shown or status.prompt != self._shown.prompt):
            self.say(status.prompt)
        self._shown = status

    def _print_all(self) -> None:
        with suppress(OSError), Live(console=self._console, auto_refresh=False, transient=True) as live:
            while (item := self._queue.get()) is not None:
                if isinstance(item, Text):
                    self._console.print(item)
                else:
                    live.update(_panel(item), refresh=True)


def _panel(status: StatusPanel) -> Group:
    table = Table.grid(padding=(0, 2))
    for name, is_working, text in status.rows:
        table.add_row(Text("ok" if is_working else "!!", "green" if is_working else "bold red"), Text(name), Text(text))
    bar = Table.grid()  # by itself, a progress bar does not end its line
    bar.add_row(ProgressBar(total=1, completed=status.fraction, width=60))
    headline, prompt = Text(f"\n{status.headline}", "bold"), Text(status.prompt, "bold yellow")
    return Group(headline, bar, prompt, Text(TERMINAL_HELP, "dim"), Text(), table)
