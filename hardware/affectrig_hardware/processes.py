"""Child processes that talk to their supervisor through a pipe, and that exit when the supervisor does."""

import ctypes
import multiprocessing
import os
import platform
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import psutil

from affectrig.errors import UserError
from affectrig.libraries import missing_library

Message = TypeVar("Message")

_M_ARENA_MAX = -8
HEARTBEAT_SECONDS = 0.5
ORPHAN_SECONDS = 2.0
"""How long a child has to close its files once the supervisor is gone."""


@dataclass(frozen=True)
class Ready:
    """The child has loaded its code."""


@dataclass(frozen=True)
class Heartbeat:
    """Sent at regular intervals to show that the child has not hung."""


@dataclass(frozen=True)
class Stop:
    """Asks the child to close its files and exit."""


@dataclass(frozen=True)
class Failed:
    """The child has raised an exception. `details` holds the traceback of an unexpected one."""

    message: str
    details: str = ""


@dataclass(frozen=True)
class Exited:
    """The child's end of the pipe has closed."""


class _Pipe:
    """One end of a pipe. Threads do the sending and receiving, so that a stalled process cannot block another."""

    def __init__(self, connection: Any):
        self._connection = connection
        self._outbox: SimpleQueue[object] = SimpleQueue()
        self._sender = threading.Thread(target=self._send_all, daemon=True)
        self._sender.start()
        threading.Thread(target=self._receive_all, daemon=True).start()

    def send(self, message: object) -> None:
        if self._sender.is_alive():
            self._outbox.put(message)

    @property
    def waiting(self) -> int:
        """The number of messages that have not been sent yet."""
        return self._outbox.qsize()

    def _send_all(self) -> None:
        with suppress(OSError):
            while (message := self._outbox.get()) is not None:
                self._connection.send(message)

    def _receive_all(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._received(self._connection.recv())
        self._closed()

    def _received(self, message: object) -> None:
        raise NotImplementedError

    def _closed(self) -> None:
        raise NotImplementedError


class Link(_Pipe):
    """A child's end of the pipe."""

    def __init__(self, connection: Any):
        self.stopping = threading.Event()
        self._inbox: SimpleQueue[object] = SimpleQueue()
        super().__init__(connection)

    def messages(self, timeout: float = 0.0) -> list[object]:
        """Return all pending messages, waiting up to `timeout` seconds for the first."""
        received = []
        with suppress(Empty):
            received.append(self._inbox.get(timeout=timeout) if timeout else self._inbox.get_nowait())
            while True:
                received.append(self._inbox.get_nowait())
        return received

    def put(self, message: object) -> None:
        """Add a message from elsewhere to those that the supervisor has sent."""
        self._inbox.put(message)

    def wait_for(self, kind: type[Message]) -> Message | None:
        """Discard messages until one of this type arrives, and return it. Return None if told to stop first."""
        while not isinstance(message := self._inbox.get(), (kind, Stop)):
            pass
        return message if isinstance(message, kind) else None

    def send_heartbeats(self) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            self.send(Heartbeat())

    def flush(self) -> None:
        """Send the remaining messages before the process exits."""
        self._outbox.put(None)
        self._sender.join(ORPHAN_SECONDS)

    def _received(self, message: object) -> None:
        self._inbox.put(message)
        if isinstance(message, Stop):
            self.stopping.set()

    def _closed(self) -> None:
        self._received(Stop())
        time.sleep(ORPHAN_SECONDS)
        os._exit(1)


Inbox = SimpleQueue[tuple["Child", object]]


class Child(_Pipe):
    """Starts a child process, and is the supervisor's end of its pipe.

    The child imports `module` and calls its `serve(link, *arguments)`. Its messages arrive in `inbox`. An `urgent`
    child gets a higher scheduling priority than the others.
    """

    def __init__(self, name: str, module: str, arguments: tuple[object, ...], inbox: Inbox, urgent: bool = False):
        self.name = name
        self.heard_at: float | None = None
        self._inbox = inbox
        context = multiprocessing.get_context("spawn")
        parent_end, child_end = context.Pipe()
        self._process = context.Process(target=_run, args=(module, child_end, urgent), name=name, daemon=True)
        self._process.start()
        child_end.close()
        super().__init__(parent_end)
        # The arguments go through the pipe, because `start` would block until the child had read large ones.
        self.send(arguments)

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def has_exited_cleanly(self, patience: float) -> bool:
        """Wait this many seconds at most, and return whether the process has ended by itself."""
        self._process.join(patience)
        return self._process.exitcode == 0

    def kill(self) -> None:
        self._process.kill()
        self._process.join(5)

    def _received(self, message: object) -> None:
        self.heard_at = time.monotonic()
        if not isinstance(message, Heartbeat):
            self._inbox.put((self, message))

    def _closed(self) -> None:
        self._outbox.put(None)
        self._inbox.put((self, Exited()))


def _run(module: str, connection: Any, urgent: bool) -> None:
    """The entry point of every child process."""
    # The terminal sends these to every process. The supervisor alone decides how the run ends.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", "SIGTSTP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    _set_priority(urgent)
    _share_one_heap()
    use_true_pixels()
    try:
        arguments = connection.recv()
    except (EOFError, OSError):
        return
    link = Link(connection)
    try:
        serve = import_module(module).serve
        link.send(Ready())
        threading.Thread(target=link.send_heartbeats, daemon=True).start()
        serve(link, *arguments)
    except UserError as error:
        link.send(Failed(str(error)))
    except Exception as error:
        link.send(Failed(str(missing_library(error) or f"{type(error).__name__}: {error}"), traceback.format_exc()))
    link.flush()
    os._exit(0)  # the native libraries' threads can hang a normal exit


def _set_priority(urgent: bool) -> None:
    """Favour the stimulus window, but only slightly, because a camera that is starved of CPU time drops frames."""
    if sys.platform != "win32":
        os.nice(0 if urgent else 3)
    elif urgent:
        psutil.Process().nice(psutil.ABOVE_NORMAL_PRIORITY_CLASS)


def use_true_pixels() -> None:
    """On Windows, opt out of display scaling, under which a window would be drawn small and then stretched."""
    if sys.platform == "win32":
        per_monitor_awareness = 2
        ctypes.windll.shcore.SetProcessDpiAwareness(per_monitor_awareness)


def _share_one_heap() -> None:
    """Limit glibc to one heap.

    It would otherwise give new threads their own heaps and never shrink them, so memory would grow with every clip.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
