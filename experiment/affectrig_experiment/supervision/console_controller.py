"""Sends the state of a run to the console, and turns the page's commands into commands for the supervisor."""

from datetime import datetime
from typing import Any

from affectrig.config.rig_file import Device, Rig
from affectrig_experiment.console.host import Console
from affectrig_experiment.console.messages import PageCommand
from affectrig_experiment.design.estimates import expected_bytes
from affectrig_experiment.messages import Command, CommandOutcome, Job, trial_name
from affectrig_experiment.supervision.message_router import MessageRouter
from affectrig_experiment.supervision.status import Alarms, by_device, rate_text
from affectrig_hardware.lsl import now
from affectrig_hardware.messages import StreamState

_COMMANDS = {"accept": "continue", "stop": "close"}
"""The page's commands that the supervisor knows by another name."""
_NOT_NOW = "it is not possible now"
_HEADLINES = {"preparing": "Getting ready", "checklist": "Check, then start", "closing": "Saving and checking the data"}


class ConsoleController:
    """Decides what the page shows, and which of its buttons are enabled.

    The supervisor sets `phase` to preparing, checklist, running and closing in turn.
    """

    def __init__(self, job: Job, router: MessageRouter, console: Console, title: str):
        self._job = job
        self._router = router
        self._console = console
        self._title = title[:1].upper() + title[1:]
        self._needed_bytes = expected_bytes(job.trials, job.rig)
        self._programs = job.rig.file_devices or [trigger.label for trigger in job.rig.triggers]
        self._possible: list[str] = []
        self._draft = PageCommand("draft")
        self._draft_clock = ""
        self.phase = "preparing"
        self.may_start = False

    def show(self, prompt: str, alarms: Alarms, is_paused: bool) -> None:
        """Send the present state to the page."""
        router, state, time = self._router, self._router.window_state, now()
        targets = {"skip": state.to_skip, "repeat": state.to_repeat, "cancel repeat": state.waiting_repeat}
        possible = {"start": self.may_start, "test": self._job.rig.triggers, "accept": alarms.blocking, "stop": True}
        if self.phase == "running":
            possible = {"pause": not is_paused, "continue": is_paused or alarms.blocking, "blank": True, "stop": True}
            possible |= {"focus": True} | targets
        elif self.phase != "checklist":
            possible = {"stop": self.phase == "preparing"}
        if router.stimulators.names and self.phase in ("checklist", "running"):
            possible |= {"arm": not router.stimulators.is_armed, "disarm": router.stimulators.is_armed is not False}
        self._possible = [name for name, is_possible in possible.items() if is_possible]
        groups = [
            (by_device({s: a.text for s, a in alarms.active.items() if a.accepted == accepted}), accepted)
            for accepted in (False, True)
        ]
        disk = f"{router.free_bytes / 1e9:,.0f} GB free; this run needs {max(self._needed_bytes / 1e9, 0.1):.1f}"
        checks = [
            (disk, router.free_bytes > 2 * self._needed_bytes),
            ("Every device is recording", router.processes.is_recording),
        ]
        if self._job.caution:
            checks.append((self._job.caution, False))
        self._console.show(
            phase=self.phase,
            now=time,
            title=self._title,
            headline=_HEADLINES.get(self.phase) or router.progress.position_text(),
            left=router.progress.time_left(time),
            fraction=router.progress.fraction(time),
            trial=trial_name(router.progress.trial),
            targets=targets,
            has_keyboard=state.has_keyboard,
            has_pointer=state.has_pointer,
            draft=(self._draft.text, self._draft.trial),
            prompt=prompt,
            alarms=[(f"{subject}: {text}", accepted) for group, accepted in groups for subject, text in group.items()],
            devices=device_cards(self._job.rig, router.processes.streams, router.problems())
            + _live_cards(router, time),
            checks=checks,
            stimulators=". ".join(
                f"{name.capitalize()}: {text}" for name, text in router.stimulators.descriptions().items()
            ),
            is_armed=bool(router.stimulators.is_armed),
            programs=self._programs,
            possible=self._possible,
            **router.recent.parts(time),
        )

    def commands(self) -> list[Command]:
        """Return the page's new commands. Notes are saved here, and commands that do not apply now are refused."""
        commands = []
        for command in self._console.page_commands():
            if command.name in ("draft", "note"):
                if not self._draft.text:
                    self._draft_clock = datetime.now().astimezone().strftime("%H:%M:%S")
                self._draft = command
                if command.name == "note":
                    self.save_draft()
            elif refusal := self._refusal(command):
                self._router.tell(
                    CommandOutcome(f"{command.name.capitalize()} has no effect: {refusal}.", is_refusal=True)
                )
            else:
                commands.append(Command(_COMMANDS.get(command.name, command.name), command.trial))
        return commands

    def save_draft(self) -> None:
        """Write the note to the journal, under the trial and the time at which the operator began to type it."""
        if text := self._draft.text.strip():
            self._router.note("note", text=text, clock=self._draft_clock, during=self._draft.trial)
        self._draft = PageCommand("draft")

    def _refusal(self, command: PageCommand) -> str | None:
        """Return why a command does not apply now, or None if it does."""
        if command.name == "start" and not set(command.text.splitlines()) >= set(self._programs):
            return "not every program is confirmed"
        # Only the window knows whether a command that names a trial has come in time.
        if command.name in (*self._possible, "focus") or (command.trial and self.phase == "running"):
            return None
        if self.phase == "running":
            causes = {"pause": "the session is already paused", "continue": "the session is not paused"}
            return causes.get(command.name, _NOT_NOW)
        return "the session has ended" if self.phase == "closing" else _NOT_NOW


def device_cards(rig: Rig, streams: dict[str, StreamState], problems: dict[str, str]) -> list[dict[str, Any]]:
    """Describe each device for its card on the page."""
    cards = []
    for name, device in rig.devices.items():
        state = streams.get(name, StreamState())
        cards.append(
            {"name": name, "identity": _identity(device, state), "contacts": state.contacts}
            | {"rate": rate_text(device, state) if state.rate else ""}
            | {"problem": problems.get(name, "")}
            | {"well": (bool(device.file) or state.on_disk) and not any(p.partition("/")[0] == name for p in problems)}
        )
    return cards


def _live_cards(router: MessageRouter, time: float) -> list[dict[str, Any]]:
    problems = router.problems()
    return [
        {"name": name, "identity": "", "contacts": {}, "rate": text}
        | {"problem": problems.get(name, ""), "well": name not in problems}
        for name, text in router.live.descriptions(time).items()
    ]


def _identity(device: Device, state: StreamState) -> str:
    """Say where a device's data come from."""
    if device.file:
        return "records its own file"
    if device.simulated or device.replay:
        return "simulated" if device.simulated else "replayed"
    if device.brainflow:
        return f"BrainFlow {device.brainflow.board}"
    if device.lsl:
        found = f", from {state.identity.hostname} ({state.identity.source_id})" if state.identity else ""
        return f"LSL {' '.join(device.lsl.wanted.values())}{found}"
    if device.audio_input:
        return f"microphone {device.audio_input}"
    return device.driver or f"camera {device.webcam}"
