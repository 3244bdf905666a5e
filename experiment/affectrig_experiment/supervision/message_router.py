"""Passes each message of a run to where it belongs, and all that happened to the journal."""

import shutil
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from affectrig.io.durable_file import DurableFile
from affectrig.session import Run
from affectrig.store.journal import Entry, encode, entry
from affectrig_experiment.console.host import Console
from affectrig_experiment.messages import Command, Finished, Job, Outcome, Responding, Waiting, WindowState, chunks_of
from affectrig_experiment.simulation import respondent
from affectrig_experiment.supervision.process_manager import ProcessManager
from affectrig_experiment.supervision.status import Progress, Recent, outcome_of
from affectrig_experiment.supervision.terminal import Terminal
from affectrig_hardware.lsl import now
from affectrig_hardware.messages import Report
from affectrig_hardware.processes import Child, Exited, Failed, Inbox

TURN_SECONDS = 0.1
LOW_DISK_BYTES = 100_000_000
FROZEN_SECONDS = 4.0


class MessageRouter:
    def __init__(self, job: Job, run: Run, terminal: Terminal, console: Console):
        self._run = run
        self._terminal = terminal
        self._console = console
        self._console_pid: int | None = None
        self.recent = Recent()
        self._journal = DurableFile(run.journal_path)
        self._inbox: Inbox = SimpleQueue()
        self._commands: list[Command] = []
        self._window_report: tuple[float, Report] | None = None
        self._awake_since = self._turned_at = time.monotonic()
        self.progress = Progress(job.trials)
        self.crew = ProcessManager(job, run, self._inbox, self.note)
        self.window = Child(
            "window", "affectrig_experiment.presentation.window.process", (job, run.name), self._inbox, urgent=True
        )
        self.note("process", name="window", pid=self.window.pid)
        self.window_alive = True
        self.window_open = False
        self.window_error = ""
        self.window_state = WindowState()
        self.finished: Finished | None = None
        self.waiting_since: float | None = None
        self.responding_until = 0.0

    @property
    def window_ready(self) -> bool:
        return self._window_report is not None and not self._window_report[1].problems

    @property
    def unsaved_bytes(self) -> int:
        return self._journal.waiting_bytes + self.crew.unsaved_bytes

    @property
    def free_bytes(self) -> float:
        try:
            return shutil.disk_usage(self._run.folder).free
        except OSError:
            return float("inf")  # the journal's own error will say more

    def note(self, kind: str, **fields: Any) -> None:
        self._write([entry(kind, now(), **fields)])

    def tell(self, outcome: Outcome) -> None:
        self.note("outcome", text=outcome.text, refused=outcome.is_refusal)

    def turn(self) -> list[Command]:
        """Pass messages on for a moment. Returns the operator's commands."""
        if time.monotonic() - self._turned_at > 1:  # we were stalled, so the others' silence means nothing
            self._awake_since = time.monotonic()
        self.crew.tend(watching=time.monotonic() - self._awake_since > 1)
        self._turned_at = time.monotonic()
        with suppress(Empty):
            while (left := self._turned_at + TURN_SECONDS - time.monotonic()) > 0:
                child, message = self._inbox.get(timeout=left)
                if child is self.window:
                    self._from_window(message)
                else:
                    self.crew.handle(child, message)
                    for sight in message.sights if isinstance(message, Report) else ():
                        self._console.send(sight)
        if self._console.pid not in (None, self._console_pid):
            self._console_pid = self._console.pid
            self.note("process", name="console", pid=self._console_pid)
        commands, self._commands = [*self._commands, *map(Command, self._terminal.commands())], []
        return commands

    def problems(self) -> dict[str, str]:
        found = self.crew.problems()
        if self._window_report and self.window_alive:
            reported_at, report = self._window_report
            found |= report.problems
            if time.monotonic() - max(reported_at, self._awake_since) > FROZEN_SECONDS:
                found["window"] = "the participant's window does not respond. If it stays so, quit and resume"
        if error := self._journal.error or found.get("disk"):
            found["disk"] = f"{error}. New data wait in memory: free some space now, or check the drive"
        else:
            if self.free_bytes < LOW_DISK_BYTES:
                found["free space"] = f"under {LOW_DISK_BYTES // 10**6} MB are left on the disk. Free some now"
        return found

    def close(self) -> None:
        self.window.kill()
        self.crew.kill()
        self._journal.close()

    def _from_window(self, message: object) -> None:
        match message:
            case list():
                self._relay(message)
                self._write(message)
            case Report():
                self._window_report = time.monotonic(), message
            case Command():
                self._commands.append(message)
            case Outcome():
                self.tell(message)
            case WindowState():
                self.window_state = message
            case Waiting():
                self.waiting_since = now()
            case Responding():
                self.responding_until = message.until
            case Finished():
                self.finished = message
            case Failed():
                self.window_error = message.message
                self.note("error", process="window", text=message.message, details=message.details)
            case Exited():
                self.window_alive = False

    def _relay(self, entries: list[Entry]) -> None:
        for chunk in chunks_of(entries):
            self.crew.record(chunk)
        # A board puts one marker on each sample, so the most urgent, which comes first, is on time.
        for item in entries:
            if item["type"] == "trial_start":
                self.progress.begin(item)
                self.waiting_since = None
            elif item["type"] == "display":
                self.window_open = True
            elif item["type"] == "event":
                self.crew.mark(item["code"])
                trial = self.progress.trial
                if item["value"].startswith("stimulus_on") and trial and trial.stimulus and not trial.recall:
                    seconds = trial.steps[item["step"]].duration or 0
                    self.crew.show(respondent.shown(trial, item["time"], seconds))

    def _write(self, entries: list[Entry]) -> None:
        self._journal.write(b"".join(map(encode, entries)))
        for item in entries:
            self.recent.take(item)
            if item["type"] in ("trial_start", "answer", "trial_end", "note", "blanked"):
                self._journal.sync_soon()
            if item["type"] == "notice":
                self._terminal.say(item["text"], "yellow")
            elif outcome := outcome_of(item):
                self._terminal.say(outcome.text, "red" if outcome.is_refusal else "yellow")
            elif item["type"] == "trial_start" and not self._terminal.interactive:
                self._terminal.say(self.progress.text(now()))
            elif item["type"] == "display" and not item["vsync"]:
                self._terminal.say("The screen has no vsync, so flips are paced by the clock.", "yellow")
