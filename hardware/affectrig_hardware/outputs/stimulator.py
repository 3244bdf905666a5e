"""The process that fires one stimulator, and is the only one to write to its port.

It enforces the limits and ends each pulse by itself, so a window or a supervisor that hangs or dies cannot leave the
line high. It leaves their process group and console, so that it outlives whatever kills them all.
"""

import ctypes
import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from affectrig.config.rig_file import Stimulator
from affectrig_hardware.lsl import now
from affectrig_hardware.outputs.triggers import SerialOutput, port_problem
from affectrig_hardware.processes import Link, Stop

LATE_SECONDS = 0.02
"""A pulse that cannot begin within this time of its plan is dropped."""
NOT_ARMED = "the stimulator was not armed"
NO_REPLY, WRITE_FAILED = "the stimulator's process did not answer", "its port failed as it was sent"
"""A pulse that is dropped for one of these reasons may have reached the stimulator all the same."""
_NO_PORT = "its port did not work"
_CHECK_SECONDS = 0.25
_PRECISE_WAIT_SECONDS = 0.05
"""For this long before an edge the process sleeps in short steps, since Windows times a wait only to 16 ms."""
_STEP_SECONDS = 0.0005


@dataclass(frozen=True)
class PulseRequest:
    """The window asks for a pulse at this time."""

    number: int
    at: float


@dataclass(frozen=True)
class PulseCancellation:
    """The window takes back a request. If its pulse has begun, it is ended."""

    number: int
    reason: str


@dataclass(frozen=True)
class PulseOutcome:
    """The answer to a request: when the line went high, or why it did not."""

    number: int
    sent: float | None
    reason: str = ""


@dataclass(frozen=True)
class Inhibition:
    """The supervisor gives the reason why no pulse may be given now. With None, pulses are allowed."""

    reason: str | None
    expires: float = float("inf")
    """When a permission lapses, unless it is renewed."""


@dataclass(frozen=True)
class StimulatorState:
    """What the process reports to the supervisor."""

    given: int
    problem: str | None


def serve(link: Link, settings: Stimulator, window: Any, given: int) -> None:
    """Answer the requests that come through the pipe `window`. `given` counts the pulses of earlier runs."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.FreeConsole()
    else:
        os.setsid()
    threading.Thread(target=_forward, args=(window, link), daemon=True).start()
    pulser, checked_at = _Pulser(settings, window, given), -_CHECK_SECONDS
    try:
        while not link.stopping.is_set():
            wait = pulser.next_edge - now()
            if wait > _PRECISE_WAIT_SECONDS and now() - checked_at >= _CHECK_SECONDS:
                pulser.check_port()
                link.send(StimulatorState(pulser.given, pulser.problem))
                checked_at = now()
                continue
            if 0 < wait <= _PRECISE_WAIT_SECONDS:
                time.sleep(min(wait, _STEP_SECONDS))
            for message in link.messages(min(max(wait - _PRECISE_WAIT_SECONDS, 0), _CHECK_SECONDS)):
                pulser.handle(message)
            pulser.advance()
    finally:
        pulser.close()


def lower_line(settings: Stimulator) -> None:
    """Set a stimulator's line low in place of its process, which has died. Opening the port does that."""
    with suppress(OSError, ValueError):
        SerialOutput(settings.port).close()


def _forward(window: Any, link: Link) -> None:
    with suppress(EOFError, OSError):
        while True:
            link.put(window.recv())


class _Pulser:
    """The pending requests, the state of the line, and the rules on which pulses are given."""

    def __init__(self, settings: Stimulator, window: Any, given: int):
        self._settings = settings
        self._window = window
        self._port: SerialOutput | None = None
        self._pending: dict[int, float] = {}
        self._inhibition: str | None = NOT_ARMED
        self._allowed_until = 0.0
        self._high: int | None = None
        """The number of the request whose pulse is on the line."""
        # Clocks cannot be compared between runs, so an earlier run's last pulse is taken to have been just now.
        self._last_onset = now() if given else -float("inf")
        self.given = given
        self.problem: str | None = None

    @property
    def next_edge(self) -> float:
        falling = [] if self._high is None else [self._last_onset + self._settings.pulse_seconds]
        return min([*self._pending.values(), *falling], default=float("inf"))

    def handle(self, message: object) -> None:
        match message:
            case PulseRequest():
                self._pending[message.number] = message.at
            case PulseCancellation() if message.number in self._pending:
                self._answer(PulseOutcome(message.number, None, message.reason))
            case PulseCancellation() if message.number == self._high:
                self._lower()
            case Inhibition(reason=None):
                self._inhibition, self._allowed_until = None, message.expires
            case Inhibition() | Stop():
                self._inhibition = message.reason if isinstance(message, Inhibition) else "the run had ended"
                self._lower()

    def advance(self) -> None:
        """Make the edges that are due."""
        if self._high is not None and now() >= self._last_onset + self._settings.pulse_seconds:
            self._lower()
        for number, at in list(self._pending.items()):
            if now() < at:
                continue
            if reason := self._refusal(at):
                self._answer(PulseOutcome(number, None, reason))
                continue
            # A write that fails may still have reached the stimulator, so it counts against the limits.
            is_sent = self._write(self._settings.code)
            self._high, self._last_onset, self.given = number, now(), self.given + 1
            self._answer(
                PulseOutcome(number, self._last_onset) if is_sent else PulseOutcome(number, None, WRITE_FAILED)
            )

    def check_port(self) -> None:
        """Open the port if it is closed, which sets the line low, and test the connection."""
        try:
            self._port = self._port or SerialOutput(self._settings.port)
            self._port.check()
            self.problem = None
        except (OSError, ValueError) as error:
            self._fail(error)

    def close(self) -> None:
        self._write(0)
        if self._port:
            with suppress(OSError):
                self._port.close()

    def _refusal(self, at: float) -> str | None:
        """Return why a pulse that is planned for this time must not be given now, or None if it may."""
        if self._inhibition or not self._port:
            return self._inhibition or _NO_PORT
        if now() > self._allowed_until:
            return "the operator's controls were not responding"
        if self.given >= self._settings.max_pulses:
            return f"max_pulses ({self._settings.max_pulses}) had been reached"
        if now() - self._last_onset < self._settings.min_interval:
            return f"it came within min_interval ({self._settings.min_interval:g} s)"
        late = now() - at
        return f"it was {1000 * late:.0f} ms late" if late > LATE_SECONDS else None

    def _answer(self, outcome: PulseOutcome) -> None:
        del self._pending[outcome.number]
        with suppress(OSError):
            self._window.send(outcome)

    def _lower(self) -> None:
        if self._high is not None:
            self._high = None
            self._write(0)

    def _write(self, code: int) -> bool:
        try:
            if self._port:
                self._port.write(code)
        except OSError as error:
            self._fail(error)
        return self._port is not None

    def _fail(self, error: Exception) -> None:
        self.problem = port_problem(error)
        if self._port:
            with suppress(OSError):
                self._port.close()
        self._port = None
