"""The supervisor's connection to the console process. It never blocks, except briefly at the end of a run."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Self

from affectrig_experiment.console.messages import Fetched, Listening, PageCommand, View
from affectrig_hardware.processes import Child, Exited, Inbox

MAX_QUEUED_MESSAGES = 100
"""How many messages are queued for a console that has stalled. Later ones are dropped."""
WATCHED_SECONDS, CLOSING_SECONDS, RETRY_SECONDS = 5.0, 3.0, 3.0


class Console:
    """Starts the console process, sends it what to show, and receives the operator's commands.

    `say(text, style)` prints a line in the operator's terminal.
    """

    def __init__(self, say: Callable[[str, str], None]):
        self._say = say
        self._token = secrets.token_urlsafe(18)
        self._inbox: Inbox = SimpleQueue()
        self._child: Child | None = None
        self._port = 0
        self._started_at = self._seen_at = -float("inf")
        self._has_seen_the_end = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._child.kill()

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def send(self, message: object) -> None:
        if self._child and self._child.waiting < MAX_QUEUED_MESSAGES:
            self._child.send(message)

    def show(self, **parts: Any) -> None:
        self.send(View(parts))

    def page_commands(self) -> list[PageCommand]:
        """Return the commands that have arrived.

        This also starts the process, and restarts it at the same address if it has died.
        """
        if not self._child and time.monotonic() - self._started_at > RETRY_SECONDS:
            self._started_at = time.monotonic()
            self._child = Child(
                "console", "affectrig_experiment.console.server", (self._token, self._port), self._inbox
            )
        found = []
        with suppress(Empty):
            while True:
                child, message = self._inbox.get_nowait()
                if isinstance(message, PageCommand):
                    found.append(message)
                elif isinstance(message, Fetched):
                    self._seen_at, self._has_seen_the_end = time.monotonic(), message.has_ended
                elif isinstance(message, Listening) and message.port != self._port:
                    self._port = message.port
                    self._say(f"Console: http://127.0.0.1:{self._port}/?token={self._token}", "bold")
                elif isinstance(message, Exited):
                    child.kill()
                    self._child = None
        return found

    def close_with(self, **parts: Any) -> None:
        """Show the closing state, and wait briefly for an open page to fetch it. The page then keeps it."""
        self.page_commands()
        self.show(phase="ended", **parts)
        is_watched = time.monotonic() - self._seen_at < WATCHED_SECONDS
        deadline = time.monotonic() + CLOSING_SECONDS
        while is_watched and not self._has_seen_the_end and time.monotonic() < deadline:
            time.sleep(0.05)
            self.page_commands()
