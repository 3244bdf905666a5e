"""Takes a run through its phases: devices, the operator's word, the trials, and a safe end."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from affectrig.errors import UserError
from affectrig.session import Run
from affectrig_experiment.console.host import Console
from affectrig_experiment.messages import SOUND, Command, Job, Outcome, trial_name
from affectrig_experiment.supervision.console_controller import ConsoleController
from affectrig_experiment.supervision.message_router import MessageRouter
from affectrig_experiment.supervision.status import Alarms, by_device, health_rows
from affectrig_experiment.supervision.terminal import WINDOW_HELP, Status, Terminal
from affectrig_hardware.lsl import now
from affectrig_hardware.messages import Begin

SETTLE_SECONDS = 1.2
"""Before the start, long enough for a flat channel or a wrong clock to show."""
CONFIRM_SECONDS = 10
OWED_PAUSE_SECONDS = 3.0
"""After an alarm that has cleared by itself, the operator gets this long to keep the session paused."""
CLOSING_SECONDS = 6


@dataclass(frozen=True)
class Ending:
    complete: bool
    error: str = ""


@dataclass(frozen=True)
class _Question:
    command: Command
    until: float


class Supervisor:
    def __init__(self, job: Job, run: Run, terminal: Terminal, console: Console, title: str):
        self._job = job
        self._terminal = terminal
        self._title = title
        self._board = MessageRouter(job, run, terminal, console)
        self._desk = ConsoleController(job, self._board, console, title)
        self._alarms = Alarms()
        self._paused = self._blanked = self._held = False
        self._stops = 0
        self._pause_owed = False
        self._asked: _Question | None = None

    def run(self) -> Ending:
        board = self._board
        board.note("process", name="supervisor", pid=os.getpid())
        error = ""
        try:
            with self._stopped_by_signals():
                try:
                    if self._await_devices() and self._await_operator():
                        self._run_trials()
                except UserError as refusal:
                    error = str(refusal)
                error = self._shut_down() or error or board.window_error
                if not (error or board.finished or self._stops):
                    error = "the participant's window ended unexpectedly."
                self._desk.save_draft()
                complete = bool(board.finished and board.finished.complete)
                board.note("run_end", complete=complete, error=error)
        finally:
            board.close()
        return Ending(complete, error)

    def _await_devices(self) -> bool:
        board, started, recording_since = self._board, now(), None
        while self._goes_on():
            self._turn("Waiting for every device to have samples on disk.")
            if board.crew.failures:
                raise self._no_start(board.crew.failures)
            recording_since = (recording_since or now()) if board.crew.is_recording else None
            settled = recording_since and now() - recording_since > SETTLE_SECONDS * bool(self._job.rig.devices)
            if settled and board.window_ready:
                return True
            loaded = board.window.heard_at is not None  # a first start, which compiles PsychoPy, can be slow
            overdue = loaded and not self._terminal.interactive and now() - started > self._job.rig.wait_seconds
            if overdue and (problems := [f"{subject}: {text}." for subject, text in board.problems().items()]):
                raise self._no_start(problems)
        return False

    def _no_start(self, causes: Iterable[str]) -> UserError:
        is_rehearsal = self._job.autopilot and not self._job.rig.has_stand_ins
        remedy = "To rehearse with no hardware, add --rig simulated." * is_rehearsal
        return UserError("the session cannot start. " + " ".join(causes), remedy)

    def _await_operator(self) -> bool:
        board, rig = self._board, self._job.rig
        own_files = [name for name, device in rig.devices.items() if device.file]
        asks = self._terminal.interactive and self._job.asks
        question = f"Start {self._title}? Press y."
        if rig.triggers:
            board.window.send(Command("test_marker"))
            systems = ", ".join(own_files or [trigger.label for trigger in rig.triggers])
            question = (
                f"Is {systems} recording, and did the test marker (code {self._job.codes.pulse}) show there? "
                f"Press y to start {self._title}, or t to send the marker again."
            )
        self._terminal.say(WINDOW_HELP)
        cautions = [f"{name}: {text}" for name, state in board.crew.streams.items() for text in state.cautions]
        for caution in filter(None, [*cautions, self._job.caution]):
            board.note("notice", text=caution)
        while asks and self._goes_on():
            self._watch()
            doubts = "Mend the alarms, or press c to accept them." if self._alarms.blocking else ""
            if board.crew.failures or not board.crew.is_recording:
                doubts = " ".join(["The session cannot start until every device is recording.", *board.crew.failures])
            self._desk.phase, self._desk.may_start = "checklist", not doubts
            commands = self._turn(doubts or f"{self._job.caution} {question}".strip(), doubts and "Not ready to start.")
            if "test" in commands:
                board.window.send(Command("test_marker"))
            self._stops += "no" in commands
            if "yes" in commands and not doubts:
                break
        if self._goes_on():
            by = "operator" if asks else "autopilot" if self._job.autopilot else "command line"
            board.note("confirmed", by=by, devices=own_files)
        return self._goes_on()

    def _run_trials(self) -> None:
        board = self._board
        self._watch()
        board.window.send(Begin())
        self._desk.phase = "running"
        while self._goes_on():
            self._watch()
            # With nobody to ask, the autopilot goes on without a device. Never without the disk or the sound.
            if self._job.autopilot and self._alarms.blocking and self._waited > self._job.rig.wait_seconds:
                if lasting := {"disk", SOUND} & self._alarms.active.keys():
                    raise UserError(f"the {lasting.pop()} did not recover.")
                self._accept_alarms()
            self._turn(*self._hold_prompts())

    @property
    def _waited(self) -> float:
        """How long the window has been holding at a trial boundary."""
        return now() - self._board.waiting_since if self._board.waiting_since else 0.0

    def _shut_down(self) -> str:
        board = self._board
        self._desk.phase = "closing"
        self._close_window()
        stops = self._stops
        patience = self._job.rig.wait_seconds if self._job.autopilot else float("inf")
        prompt = "The disk is full, and data wait in memory. Free some space; quitting now would lose them."
        self._wait_until(lambda: not board.unsaved_bytes or self._stops > stops, patience, prompt)
        lost = board.unsaved_bytes
        for recorder in (False, True):
            board.crew.stop(recorder)
            self._wait_until(lambda: board.crew.stopped, CLOSING_SECONDS, "")
        return f"the disk was full, and the last {lost / 1e6:.1f} MB could not be saved." if lost else ""

    def _close_window(self) -> None:
        """It stays up, empty, while the last stimulus's response is being recorded."""
        board, asked_at, stops = self._board, now(), min(self._stops, 1)
        board.window.send(Command("end"))
        prompt = "Recording the response to the last stimulus for a few seconds more. Quit again to do without it."
        while now() < board.responding_until or (
            board.window_alive and now() < max(asked_at, board.responding_until) + CLOSING_SECONDS
        ):
            if self._stops > stops and now() < board.responding_until:
                board.responding_until = now()
                board.window.send(Command("hurry"))
            self._turn(prompt * (now() < board.responding_until))
        board.window.kill()

    def _wait_until(self, done: Callable[[], bool], seconds: float, prompt: str) -> None:
        deadline = now() + seconds
        while not done() and now() < deadline:
            self._turn(prompt)

    def _goes_on(self) -> bool:
        return self._board.window_alive and not self._stops

    def _turn(self, prompt: str, on_console: str | None = None) -> list[str]:
        """Returns the commands that only the present phase understands."""
        board, asked = self._board, self._asked
        self._desk.show(prompt if on_console is None else on_console, self._alarms, self._paused or self._blanked)
        if asked and now() > asked.until:
            self._asked = None
        if self._asked:
            what = f"skip {self._asked.command.trial}" if self._asked.command.name == "skip" else "end the session"
            prompt = f"Really {what}? Press y here, or Ctrl+Y in the window. Otherwise it goes on."
        rows = health_rows(self._job.rig, board.crew.streams, board.problems())
        headline = f"{self._title}.  {board.progress.text(now())}"
        self._terminal.show(Status(headline, board.progress.fraction(now()), rows, prompt))
        return [command.name for command in board.turn() + self._desk.commands() if not self._obey(command)]

    def _obey(self, command: Command) -> bool:
        board, asked, self._asked = self._board, self._asked, None
        if command.name == "quit" or (command.name == "ask to skip" and board.window_open):
            wanted = command if command.name == "quit" else Command("skip", board.window_state.to_skip)
            self._asked = _Question(wanted, now() + CONFIRM_SECONDS)
            return True
        if asked and command.name == "no":
            return True
        command = asked.command if asked and command.name == "yes" else command
        match command.name:
            case "close" | "quit":
                self._stops += 1
            case "pause":
                self._paused = True
                after = trial_name(board.progress.trial)
                board.tell(Outcome(f"The session pauses after {after}." if after else "The session pauses."))
            case "continue":
                if self._paused or self._blanked:
                    board.tell(Outcome("The session goes on."))
                self._paused = self._blanked = self._pause_owed = False
                self._accept_alarms()
                board.window.send(Command("unblank"))
            case "blank" | "skip" | "repeat" | "cancel repeat" | "focus" if self._desk.phase in ("running", "closing"):
                self._blanked |= command.name == "blank"
                board.window.send(command)
            case _:
                return False
        board.note("command", name=command.name, about=command.trial or trial_name(board.progress.trial))
        return True

    def _accept_alarms(self) -> None:
        accepted = self._alarms.accept_all()
        for subject in accepted:
            self._board.note("accepted", subject=subject)
        for subject in by_device(dict.fromkeys(accepted, "")):
            self._terminal.say(f"Going on in spite of {subject}.", "yellow")

    def _watch(self) -> None:
        """Raise and clear alarms, and hold the window at its next trial boundary while any stands."""
        board = self._board
        raised, cleared = self._alarms.update(board.problems())
        for subject, text in raised.items():
            board.note("alarm", subject=subject, text=text)
        for subject in cleared:
            board.note("recovered", subject=subject)
        for subject, text in by_device(raised).items():
            self._terminal.alarm(f"{subject}: {text}.")
        for subject in by_device(dict.fromkeys(cleared, "")):
            self._terminal.say(f"{subject} is well again.", "green")
        self._pause_owed |= bool(raised) and board.progress.trial is not None
        self._pause_owed &= self._waited < OWED_PAUSE_SECONDS
        if self._held != (self._paused or self._pause_owed or self._alarms.blocking):
            self._held = not self._held
            board.waiting_since = None
            board.window.send(Command("hold" if self._held else "release"))

    def _hold_prompts(self) -> tuple[str, str]:
        """For the terminal, and for the console."""
        key = "c" if self._terminal.interactive else "Ctrl+R in the window"
        state = "Paused" if self._board.waiting_since else "Pausing after this trial"
        if self._blanked:
            told, how = "The screen is blank and silent.", f"Press {key} to continue."
        elif SOUND in self._alarms.active:
            told, how = f"{state}, until the sound is back. If it does not come back, quit and resume.", ""
        elif self._alarms.blocking:
            told, how = f"{state}, until the alarm clears.", f"Press {key} to go on in spite of it."
        else:
            told, how = (f"{state}.", f"Press {key} to continue.") if self._paused else ("", "")
        window = self._board.window_state
        if not told and window.waits_for_space:
            told = "Waiting for the participant to press the space bar."
        if not (window.has_keyboard and window.has_pointer) and self._terminal.interactive:
            how += f" The participant has no {'mouse' if window.has_keyboard else 'keyboard'}: h hands it back."
        return f"{told} {how.strip()}".strip(), told

    @contextmanager
    def _stopped_by_signals(self) -> Iterator[None]:
        def stop(*_: object) -> None:
            self._stops += 1

        handlers = dict.fromkeys(("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"), stop)
        wanted = {getattr(signal, name): handler for name, handler in handlers.items() if hasattr(signal, name)}
        before = {number: signal.signal(number, handler) for number, handler in wanted.items()}
        if hasattr(signal, "SIGTSTP"):  # Ctrl-Z would stop the journal while the window went on
            before[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, signal.SIG_IGN)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
