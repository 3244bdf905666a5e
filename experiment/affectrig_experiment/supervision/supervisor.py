"""Takes a run through its phases: waiting for the devices, the operator's confirmation, the trials and shutdown."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from wakepy import keep

from affectrig.errors import UserError
from affectrig.session import Run
from affectrig_experiment.console.host import Console
from affectrig_experiment.messages import SOUND, Command, CommandOutcome, Job, trial_name
from affectrig_experiment.supervision.console_controller import ConsoleController
from affectrig_experiment.supervision.message_router import MessageRouter
from affectrig_experiment.supervision.status import Alarms, by_device, health_rows
from affectrig_experiment.supervision.terminal import WINDOW_HELP, StatusPanel, Terminal
from affectrig_hardware.lsl import now
from affectrig_hardware.messages import Begin

SETTLE_SECONDS = 1.2
"""How long the devices record before the start, so that a flat channel or a wrong clock has time to show."""
CONFIRM_SECONDS = 10
ALARM_PAUSE_SECONDS = 3.0
"""After an alarm that has cleared by itself, the session pauses this long so that the operator can react."""
CLOSING_SECONDS = 6


@dataclass(frozen=True)
class Ending:
    """Whether a run reached every trial, and the error that ended it, if any."""

    complete: bool
    error: str | None = None
    obstacles: dict[str, str] = field(default_factory=dict)
    """What kept the run from starting, by the device, process or port."""


@dataclass(frozen=True)
class _Unconfirmed:
    """A command that awaits the operator's confirmation until a deadline."""

    command: Command
    until: float


def _in_words(obstacles: dict[str, str]) -> str:
    return " ".join(f"{subject}: {text}" for subject, text in obstacles.items())


class Supervisor:
    """Runs one job, acts on the operator's commands, and pauses between trials while there is an alarm."""

    def __init__(self, job: Job, run: Run, terminal: Terminal, console: Console, title: str):
        self._job = job
        self._terminal = terminal
        self._title = title
        self._router = MessageRouter(job, run, terminal, console)
        self._controller = ConsoleController(job, self._router, console, title)
        self._alarms = Alarms()
        self._paused = self._blanked = self._held = False
        self._stop_requests = 0
        """How often the operator has asked to stop. Asking again cuts short the waits of the shutdown."""
        self._alarm_pause_due = False
        self._obstacles: dict[str, str] = {}
        self._unconfirmed: _Unconfirmed | None = None

    def run(self) -> Ending:
        router = self._router
        router.note("process", name="supervisor", pid=os.getpid())
        error = None
        try:
            with self._stopped_by_signals(), keep.presenting(on_fail="pass") as awake:
                router.note("awake", held=bool(awake.active))
                try:
                    if self._await_devices() and self._await_operator():
                        self._run_trials()
                except UserError as refusal:
                    error = str(refusal)
                error = self._shut_down() or error or router.window_error
                if not (error or router.finished or self._stop_requests):
                    error = "the participant's window ended unexpectedly."
                self._controller.save_draft()
                complete = bool(router.finished and router.finished.complete)
                router.note("run_end", complete=complete, error=error or "")
        finally:
            router.close()
        return Ending(complete, error, self._obstacles)

    def _await_devices(self) -> bool:
        """Wait until every device is recording and the window is ready. Returns False if the run was stopped first."""
        router, started, recording_since = self._router, now(), None
        while self._is_active():
            self._poll("Waiting until every device is recording.")
            if router.processes.failures:
                raise self._start_error(router.processes.failures)
            recording_since = (recording_since or now()) if router.processes.is_recording else None
            settled = recording_since and now() - recording_since > (SETTLE_SECONDS if self._job.rig.devices else 0)
            if settled and router.window_ready and router.stimulators.are_ready and router.live.is_ready:
                return True
            loaded = router.window.heard_at is not None  # a first start, which compiles PsychoPy, can be slow
            is_attended = self._terminal.interactive and not self._job.autopilot
            overdue = loaded and not is_attended and now() - started > self._job.rig.wait_seconds
            if overdue and (problems := {subject: f"{text}." for subject, text in router.problems().items()}):
                raise self._start_error(problems)
        return False

    def _start_error(self, obstacles: dict[str, str]) -> UserError:
        self._obstacles = obstacles
        is_rehearsal = self._job.autopilot and not self._job.rig.has_stand_ins
        remedy = "To rehearse with no hardware, add --rig simulated." if is_rehearsal else ""
        return UserError("the session cannot start. " + _in_words(obstacles), remedy)

    def _await_operator(self) -> bool:
        """Send the test marker, and wait for the operator to confirm. Returns False if the run was stopped first."""
        router, rig = self._router, self._job.rig
        asks = self._terminal.interactive and self._job.asks_operator
        question = f"Start {self._title}? Press y."
        if rig.triggers:
            router.window.send(Command("test_marker"))
            systems = ", ".join(rig.file_devices or [trigger.label for trigger in rig.triggers])
            question = (
                f"Is {systems} recording, and did the test marker (code {self._job.codes.pulse}) show there? "
                f"Press y to start {self._title}, or t to send the marker again."
            )
        self._terminal.say(WINDOW_HELP)
        cautions = [f"{name}: {text}" for name, state in router.processes.streams.items() for text in state.cautions]
        for caution in filter(None, [*cautions, self._job.caution]):
            router.note("notice", text=caution)
        while asks and self._is_active():
            self._update_alarms()
            obstacles = "Fix what the alarms name, or press c to accept them." if self._alarms.blocking else ""
            if router.stimulators.is_undecided:
                obstacles = f"Press a to arm the stimulator {router.stimulators.names}, or d to go without pulses."
            if router.processes.failures or not router.processes.is_recording:
                obstacles = (
                    f"The session cannot start until every device is recording. {_in_words(router.processes.failures)}"
                ).strip()
            self._controller.phase, self._controller.may_start = "checklist", not obstacles
            on_console = (
                "Arm the stimulator, or choose No pulses." if router.stimulators.is_undecided else "Not ready to start."
            )
            commands = self._poll(obstacles or f"{self._job.caution} {question}".strip(), obstacles and on_console)
            if "test" in commands:
                router.window.send(Command("test_marker"))
            if "no" in commands:
                self._stop_requests += 1
            if ("yes" in commands or "start" in commands) and not obstacles:
                break
        if self._is_active():
            by = "operator" if asks else "autopilot" if self._job.autopilot else "command line"
            router.note("confirmed", by=by, devices=rig.file_devices)
        return self._is_active()

    def _run_trials(self) -> None:
        router = self._router
        self._update_alarms()
        self._controller.phase = "running"
        self._inhibit_pulses()
        router.window.send(Begin())
        while self._is_active():
            self._update_alarms()
            # The autopilot has nobody to ask, so it continues without a device, but not without the disk or the sound.
            if self._job.autopilot and self._alarms.blocking and self._waited > self._job.rig.wait_seconds:
                if lasting := {"disk", SOUND} & self._alarms.active.keys():
                    raise UserError(f"the {lasting.pop()} did not recover.")
                self._accept_alarms()
            self._poll(*self._pause_prompts())

    @property
    def _waited(self) -> float:
        """How long the window has been paused between two trials, in seconds."""
        return now() - self._router.waiting_since if self._router.waiting_since else 0.0

    def _shut_down(self) -> str | None:
        """Close the window, wait for unsaved data, and stop the devices. Returns an error if data were lost."""
        router = self._router
        self._controller.phase = "closing"
        self._inhibit_pulses()
        self._close_window()
        stops = self._stop_requests
        patience = self._job.rig.wait_seconds if self._job.autopilot else float("inf")

        def wait_for_drive(done: Callable[[], bool], prompt: str) -> None:
            self._wait_until(lambda: done() or self._stop_requests > stops, patience, prompt)

        prompt = "The disk is full, and data wait in memory. Free some space; quitting now would lose them."
        wait_for_drive(lambda: not router.unsaved_bytes, prompt)
        lost = router.unsaved_bytes
        for recorder in (False, True):
            router.processes.stop(recorder)
            self._wait_until(lambda: router.processes.stopped, CLOSING_SECONDS, "")
        prompt = "The recorder is still writing. Check the drive that the study is on; quitting now could lose data."
        wait_for_drive(lambda: router.processes.has_recorder_stopped, prompt)
        if lost:
            return f"the disk was full, and the last {lost / 1e6:.1f} MB could not be saved."
        if not router.processes.has_recorder_stopped:
            return "the recorder had not finished writing, so the end of the recording may be missing."
        return None

    def _close_window(self) -> None:
        """Close the window, which first stays empty while the response to the last stimulus is recorded."""
        router, asked_at, stops = self._router, now(), min(self._stop_requests, 1)
        router.window.send(Command("end"))
        prompt = "Recording the response to the last stimulus for a few seconds more. Quit again to stop at once."
        while now() < router.responding_until or (
            router.window_alive and now() < max(asked_at, router.responding_until) + CLOSING_SECONDS
        ):
            if self._stop_requests > stops and now() < router.responding_until:
                router.responding_until = now()
                router.window.send(Command("hurry"))
            self._poll(prompt if now() < router.responding_until else "")
        router.window.kill()

    def _wait_until(self, done: Callable[[], bool], seconds: float, prompt: str) -> None:
        deadline = now() + seconds
        while not done() and now() < deadline:
            self._poll(prompt)

    def _is_active(self) -> bool:
        return self._router.window_alive and not self._stop_requests

    def _poll(self, prompt: str, on_console: str | None = None) -> list[str]:
        """Update the terminal and the console, route messages briefly, and act on the operator's commands.

        Returns the names of the commands that are left for the present phase to handle. The console shows `on_console`
        in place of the prompt, if it is given.
        """
        router, unconfirmed = self._router, self._unconfirmed
        self._controller.show(prompt if on_console is None else on_console, self._alarms, self._paused or self._blanked)
        if unconfirmed and now() > unconfirmed.until:
            self._unconfirmed = None
        if self._unconfirmed:
            asked = self._unconfirmed.command
            what = {"skip": f"skip {asked.trial}", "arm": "arm the stimulator"}.get(asked.name, "end the session")
            prompt = f"Really {what}? Press y here, or Ctrl+Y in the window. Otherwise the session continues."
        described = router.stimulators.descriptions() | router.live.descriptions(now())
        rows = health_rows(self._job.rig, router.processes.streams, router.problems(), described)
        headline = f"{self._title}.  {router.progress.text(now())}"
        self._terminal.show(StatusPanel(headline, router.progress.fraction(now()), rows, prompt))
        left = [command.name for command in router.poll() + self._controller.commands() if not self._handle(command)]
        self._inhibit_pulses()
        return left

    def _inhibit_pulses(self) -> None:
        """Tell the stimulators whether they may fire. A pause stops them at once, and not only after its trial."""
        reasons = {
            "the run was stopped": self._controller.phase != "running" or not self._is_active(),
            "the screen was blanked": self._blanked,
            "the session was paused": self._paused,
        }
        self._router.stimulators.inhibit(next((reason for reason, holds in reasons.items() if holds), None))

    def _handle(self, command: Command) -> bool:
        """Act on a command that means the same in every phase. Returns False for any other."""
        router, unconfirmed, self._unconfirmed = self._router, self._unconfirmed, None
        if command.name == "quit" or (command.name == "ask to skip" and router.window_open):
            wanted = command if command.name == "quit" else Command("skip", router.window_state.to_skip)
            self._unconfirmed = _Unconfirmed(wanted, now() + CONFIRM_SECONDS)
            return True
        if command.name == "ask to arm" and router.stimulators.names:
            self._unconfirmed = _Unconfirmed(Command("arm"), now() + CONFIRM_SECONDS)
            return True
        if unconfirmed and command.name == "no":
            return True
        command = unconfirmed.command if unconfirmed and command.name == "yes" else command
        match command.name:
            case "close" | "quit":
                self._stop_requests += 1
            case "arm" | "disarm" if router.stimulators.names:
                router.stimulators.arm(command.name == "arm")
            case "pause":
                self._paused = True
                after = trial_name(router.progress.trial)
                router.tell(CommandOutcome(f"The session pauses after {after}." if after else "The session pauses."))
            case "continue":
                if self._paused or self._blanked:
                    router.tell(CommandOutcome("The session continues."))
                self._paused = self._blanked = self._alarm_pause_due = False
                self._accept_alarms()
                router.window.send(Command("unblank"))
            case "blank" | "skip" | "repeat" | "cancel repeat" | "focus" if self._controller.phase in (
                "running",
                "closing",
            ):
                self._blanked |= command.name == "blank"
                router.window.send(command)
            case _:
                return False
        router.note("command", name=command.name, about=command.trial or trial_name(router.progress.trial))
        return True

    def _accept_alarms(self) -> None:
        accepted = self._alarms.accept_all()
        for subject in accepted:
            self._router.note("accepted", subject=subject)
        for subject in by_device(dict.fromkeys(accepted, "")):
            self._terminal.say(f"Continuing despite the alarm for {subject}.", "yellow")

    def _update_alarms(self) -> None:
        """Raise and clear alarms, and tell the window whether to pause before its next trial."""
        router = self._router
        raised, cleared = self._alarms.update(router.problems())
        for subject, text in raised.items():
            router.note("alarm", subject=subject, text=text)
        for subject in cleared:
            router.note("recovered", subject=subject)
        for subject, text in by_device(raised).items():
            self._terminal.alarm(f"{subject}: {text}.")
        for subject in by_device(dict.fromkeys(cleared, "")):
            self._terminal.say(f"{subject} has recovered.", "green")
        self._alarm_pause_due |= bool(raised) and router.progress.trial is not None
        self._alarm_pause_due &= self._waited < ALARM_PAUSE_SECONDS
        if self._held != (self._paused or self._alarm_pause_due or self._alarms.blocking):
            self._held = not self._held
            router.waiting_since = None
            router.window.send(Command("hold" if self._held else "release"))

    def _pause_prompts(self) -> tuple[str, str]:
        """Say why the session is waiting: for the terminal with the keys to press, and for the console without them."""
        key = "c" if self._terminal.interactive else "Ctrl+R in the window"
        state = "Paused" if self._router.waiting_since else "Pausing after this trial"
        if self._blanked:
            reason, how = "The screen is blank and silent.", f"Press {key} to continue."
        elif SOUND in self._alarms.active:
            reason, how = f"{state}, until the sound is back. If it does not come back, quit and resume.", ""
        elif self._alarms.blocking:
            reason, how = f"{state}, until the alarm clears.", f"Press {key} to continue despite it."
        else:
            reason, how = (f"{state}.", f"Press {key} to continue.") if self._paused else ("", "")
        window = self._router.window_state
        if not reason and window.waits_for_space:
            reason = "Waiting for the participant to press the space bar."
        if not (window.has_keyboard and window.has_pointer) and self._terminal.interactive:
            how += f" The participant has no {'mouse' if window.has_keyboard else 'keyboard'}: h hands it back."
        return f"{reason} {how.strip()}".strip(), reason

    @contextmanager
    def _stopped_by_signals(self) -> Iterator[None]:
        """Treat Ctrl-C and the other termination signals as a request to stop, so that the files are closed."""

        def stop(*_: object) -> None:
            self._stop_requests += 1

        names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
        before = {getattr(signal, name): signal.signal(getattr(signal, name), stop) for name in names}
        if hasattr(signal, "SIGTSTP"):  # Ctrl-Z would stop the journal while the window went on
            before[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, signal.SIG_IGN)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
