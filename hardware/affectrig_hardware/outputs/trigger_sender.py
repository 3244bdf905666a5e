"""Sends trigger codes in the background."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from affectrig.config.rig_file import Trigger
from affectrig.store.journal import Entry, entry
from affectrig_hardware import lsl
from affectrig_hardware.outputs.triggers import Output, open_output, port_problem, spacing

CHECK_SECONDS = 0.5


class TriggerSender:
    """Sends one port's codes from its own thread, so that it cannot delay a screen flip or another port.

    It reopens the port after a failure, and passes a journal entry for every code, sent or not, to `record`.
    """

    def __init__(self, trigger: Trigger, record: Callable[[Entry], None]):
        self.trigger = trigger
        self.problem: str | None = "the port is being opened"
        self._record = record
        self._output: Output | None = None
        self._opened_at = 0.0
        self._queue: SimpleQueue[tuple[str, int, float] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def send(self, event: str, code: int, at: float) -> None:
        self._queue.put((event, code & self.trigger.mask, at))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(1 + self._queue.qsize() * spacing(self.trigger))

    def _run(self) -> None:
        self._service_port(None)
        while True:
            try:
                marker = self._queue.get(timeout=CHECK_SECONDS)
            except Empty:
                self._service_port(None)
                continue
            if marker is None:
                break
            self._service_port(marker)
        self._disconnect()

    def _service_port(self, marker: tuple[str, int, float] | None) -> None:
        """Open the port if necessary, send the marker if there is one, and test the connection."""
        sent_at = None
        try:
            if not self._output:
                self._output, self._opened_at, self.problem = open_output(self.trigger), lsl.now(), None
            # A code that was queued before the port reopened would mark the wrong moment.
            if marker and marker[2] >= self._opened_at:
                if (early := marker[2] - lsl.now()) > 0:  # a sound's onset can lie just after its flip
                    time.sleep(early)
                sent_at = self._output.send(*marker)
                self._log(marker, sent_at)
                self._output.recover()
            self._output.check()
        except (OSError, ValueError) as error:
            self.problem = port_problem(error)
            self._disconnect()
        if marker and sent_at is None:
            self._log(marker, None)

    def _log(self, marker: tuple[str, int, float], sent_at: float | None) -> None:
        event, code, at = marker
        self._record(entry("marker", at, value=event, code=code, port=self.trigger.label, sent=sent_at))

    def _disconnect(self) -> None:
        if self._output:
            with suppress(OSError):
                self._output.close()
        self._output = None
