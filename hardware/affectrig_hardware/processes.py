"""Child processes that talk to their supervisor by pipe, and end when it does."""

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

Message = TypeVar("Message")

_M_ARENA_MAX = -8
HEARTBEAT_SECONDS = 0.5
ORPHAN_SECONDS = 2.0
"""How long a child has to close its files once the supervisor is gone."""


@dataclass(frozen=True)
class Ready:
    """The child has loaded its code."""


@dataclass(frozen=True)
class Heartbeat: ...


@dataclass(frozen=True)
class Stop: ...


@dataclass(frozen=True)
class Failed:
    message: str
    details: str = ""


@dataclass(frozen=True)
class Exited: ...


class _Pipe:
    """Sending never waits: a stalled process holds up no other."""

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
        """All that have come. Waits up to `timeout` for the first."""
        received = []
        with suppress(Empty):
            received.append(self._inbox.get(timeout=timeout) if timeout else self._inbox.get_nowait())
            while True:
                received.append(self._inbox.get_nowait())
        return received

    def wait_for(self, kind: type[Message]) -> Message | None:
        """The next message of that kind, or None if the process is stopped first."""
        while not isinstance(message := self._inbox.get(), (kind, Stop)):
            pass
        return message if isinstance(message, kind) else None

    def beat(self) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            self.send(Heartbeat())

    def flush(self) -> None:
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
    """The supervisor's end. `module` has a function `serve(link, *arguments)`, and is loaded only in the child."""

    def __init__(self, name: str, module: str, arguments: tuple[object, ...], inbox: Inbox, urgent: bool = False):
        self.name = name
        self.heard_at: float | None = None
        self._inbox = inbox
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(module, theirs, urgent), name=name, daemon=True)
        self._process.start()
        theirs.close()
        super().__init__(ours)
        # By pipe, because `start` would wait for the child to read large arguments.
        self.send(arguments)

    @property
    def pid(self) -> int | None:
        return self._process.pid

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
    # The terminal sends these to every process. The supervisor alone decides how the run ends.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", "SIGTSTP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    _set_priority(urgent)
    _share_one_heap()
    try:
        arguments = connection.recv()
    except (EOFError, OSError):
        return
    link = Link(connection)
    try:
        serve = import_module(module).serve
        link.send(Ready())
        threading.Thread(target=link.beat, daemon=True).start()
        serve(link, *arguments)
    except UserError as error:
        link.send(Failed(str(error)))
    except Exception as error:
        link.send(Failed(f"{type(error).__name__}: {error}", traceback.format_exc()))
    link.flush()
    os._exit(0)  # the native libraries' threads can hang a normal exit


def _set_priority(urgent: bool) -> None:
    """The window comes first, but only just: a starved camera loses frames."""
    if sys.platform != "win32":
        os.nice(0 if urgent else 3)
    elif urgent:
        psutil.Process().nice(psutil.ABOVE_NORMAL_PRIORITY_CLASS)


def _share_one_heap() -> None:
    """glibc gives new threads heaps of their own and keeps each at its peak, so every clip's decoder would add one."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
