"""Routes the messages between a run's processes, and writes what happens to the journal."""

import shutil
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from affectrig.io.durable_file import DurableFile
from affectrig.session import Run
from affectrig.store.journal import Entry, encode, entry
from affectrig_experiment.console.host import Console
from affectrig_experiment.messages import (
    Command,
    CommandOutcome,
    Finished,
    Job,
    Responding,
    Waiting,
    WindowState,
    journal_chunks,
)
from affectrig_experiment.simulation import respondent
from affectrig_experiment.supervision.live_relay import LiveRelay
from affectrig_experiment.supervision.process_manager import ProcessManager
from affectrig_experiment.supervision.status import RecentEvents, RunProgress, outcome_of
from affectrig_experiment.supervision.stimulators import Stimulators
from affectrig_experiment.supervision.terminal import Terminal
from affectrig_hardware.lsl import now
from affectrig_hardware.messages import Estimate, Report, Startled
from affectrig_hardware.processes import Child, Exited, Failed, Inbox

POLL_SECONDS = 0.1
LOW_DISK_BYTES = 100_000_000
FROZEN_SECONDS = 4.0


class MessageRouter:
    """Owns the journal and the window process, and keeps the latest state that the window has reported."""

    def __init__(self, job: Job, run: Run, terminal: Terminal, console: Console):
        self._run = run
        self._terminal = terminal
        self._console = console
        self._console_pid: int | None = None
        self.recent = RecentEvents()
        self._journal = DurableFile(run.journal_path)
        self._inbox: Inbox = SimpleQueue()
        self._commands: list[Command] = []
        self._window_report: tuple[float, Report] | None = None
        self._awake_since = self._polled_at = time.monotonic()
        self.progress = RunProgress(job.trials)
        self.processes = ProcessManager(job, run, self._inbox, self.note)
        self.live = LiveRelay(job, self.processes)
        self.stimulators = Stimulators(job, self._inbox, self.note)
        arguments = (job, run.name, self.stimulators.window_ends)
        self.window = Child(
            "window", "affectrig_experiment.presentation.window.process", arguments, self._inbox, urgent=True
        )
        self.note("process", name="window", pid=self.window.pid)
        self.window_alive = True
        self.window_open = False
        self.window_error: str | None = None
        self.window_state = WindowState()
        self.finished: Finished | None = None
        self.waiting_since: float | None = None
        """When the window paused between two trials, if it has."""
        self.responding_until = 0.0
        """The time until which the response to the last stimulus must be recorded."""

    @property
    def window_ready(self) -> bool:
        return self._window_report is not None and not self._window_report[1].problems

    @property
    def unsaved_bytes(self) -> int:
        return self._journal.waiting_bytes + self.processes.unsaved_bytes

    @property
    def free_bytes(self) -> float:
        try:
            return shutil.disk_usage(self._run.folder).free
        except OSError:
            return float("inf")  # the journal's own error will say more

    def note(self, kind: str, **fields: Any) -> None:
        """Write an entry to the journal, stamped with the present time."""
        self._write([entry(kind, now(), **fields)])

    def tell(self, outcome: CommandOutcome) -> None:
        """Write a command's outcome to the journal, and show it to the operator."""
        self.note("outcome", text=outcome.text, refused=outcome.is_refusal)

    def poll(self) -> list[Command]:
        """Route messages for POLL_SECONDS, and return the operator's commands from the terminal and the window."""
        if time.monotonic() - self._polled_at > 1:  # this process stalled, so the others' silence means nothing
            self._awake_since = time.monotonic()
        is_watching = time.monotonic() - self._awake_since > 1
        self.processes.maintain(is_watching)
        if is_watching:
            self.stimulators.maintain()
        self._polled_at = time.monotonic()
        with suppress(Empty):
            while (left := self._polled_at + POLL_SECONDS - time.monotonic()) > 0:
                child, message = self._inbox.get(timeout=left)
                if child is self.window:
                    self._from_window(message)
                elif isinstance(message, Estimate):
                    self.window.send(message)
                    self._take(self.live.take(message))
                elif isinstance(message, list):
                    self._take(message)
                elif self.stimulators.owns(child):
                    self.stimulators.handle(child, message)
                else:
                    self.processes.handle(child, message)
                    for preview in message.previews if isinstance(message, Report) else ():
                        self._console.send(preview)
        if self._console.pid not in (None, self._console_pid):
            self._console_pid = self._console.pid
            self.note("process", name="console", pid=self._console_pid)
        commands, self._commands = [*self._commands, *map(Command, self._terminal.commands())], []
        return commands

    def problems(self) -> dict[str, str]:
        """Return the present problems of the devices, the window and the disk, by subject."""
        found = self.live.problems(now()) | self.processes.problems() | self.stimulators.problems()
        if self._window_report and self.window_alive:
            reported_at, report = self._window_report
            found |= report.problems
            if time.monotonic() - max(reported_at, self._awake_since) > FROZEN_SECONDS:
                found["window"] = "the participant's window does not respond. If it stays so, quit and resume"
        if error := self._journal.error or found.get("disk"):
            found["disk"] = f"{error}. New data wait in memory: free some space now, or check the drive"
        elif self.free_bytes < LOW_DISK_BYTES:
            found["free space"] = f"under {LOW_DISK_BYTES // 10**6} MB are left on the disk. Free some now"
        return found

    def close(self) -> None:
        self.stimulators.close()
        self.window.kill()
        self.processes.kill()
        self._journal.close()

    def _from_window(self, message: object) -> None:
        match message:
            case list():
                self._take(message)
            case Report():
                self._window_report = time.monotonic(), message
            case Command():
                self._commands.append(message)
            case CommandOutcome():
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
                self.processes.end_speaking(now())
                self.stimulators.inhibit("the window had ended")

    def _take(self, entries: list[Entry]) -> None:
        if entries:
            self._relay(entries)
            self._write(entries)

    def _relay(self, entries: list[Entry]) -> None:
        """Pass the window's journal entries on to the recorder, the boards and the simulated devices."""
        for chunk in journal_chunks(entries):
            self.processes.record(chunk)
        # A board puts one marker on each sample, so the most urgent, which comes first, is on time.
        for item in entries:
            self.live.follow(item)
            if item["type"] == "choice":
                self.progress.choose(item)
            elif item["type"] == "trial_start":
                self.progress.begin(item)
                self.waiting_since = None
            elif item["type"] == "display":
                self.window_open = True
            elif item["type"] == "step_end":
                self.processes.end_speaking(item["time"])
            elif item["type"] == "event":
                self.processes.mark(item["code"])
                trial = self.progress.trial
                if "during" in item and not item["stimulator"]:
                    self.processes.show(Startled(item["time"]))
                elif item["value"].startswith("speak_on") and trial:
                    self.processes.begin_speaking(respondent.speaking(trial, item["step"], item["time"]))
                elif item["value"].startswith("stimulus_on") and trial and trial.stimulus and not trial.recall:
                    seconds = trial.steps[item["step"]].duration or 0
                    self.processes.show(respondent.shown(trial, item["time"], seconds))

    def _write(self, entries: list[Entry]) -> None:
        """Append entries to the journal, and print those that concern the operator."""
        self._journal.write(b"".join(map(encode, entries)))
        for item in entries:
            self.recent.take(item)
            if item["type"] in ("trial_start", "answer", "trial_end", "note", "blanked", "block_end") or item.get(
                "stimulator"
            ):
                self._journal.sync_soon()
            if item["type"] == "notice":
                self._terminal.say(item["text"], "yellow")
            elif outcome := outcome_of(item):
                self._terminal.say(outcome.text, "red" if outcome.is_refusal else "yellow")
            elif item["type"] == "trial_start" and not self._terminal.interactive:
                self._terminal.say(self.progress.text(now()))
            elif item["type"] == "display" and not item["vsync"]:
                self._terminal.say("The screen has no vsync, so flips are paced by the clock.", "yellow")
