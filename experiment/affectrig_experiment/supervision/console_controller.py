"""Tells the console how a run stands, and turns its orders into the operator's commands."""

from datetime import datetime
from typing import Any

from affectrig.config.rig_file import Device, Rig
from affectrig_experiment.console.host import Console
from affectrig_experiment.console.messages import Order
from affectrig_experiment.design.estimates import disk_need
from affectrig_experiment.messages import Command, Job, Outcome, trial_name
from affectrig_experiment.supervision.message_router import MessageRouter
from affectrig_experiment.supervision.status import Alarms, by_device, rate_text
from affectrig_hardware.lsl import now
from affectrig_hardware.messages import StreamState

_COMMANDS = {"start": "yes", "accept": "continue", "stop": "close"}
_TOO_EARLY = "it is not possible now"
_HEADLINES = {"preparing": "Getting ready", "checklist": "Check, then start", "closing": "Saving and checking the data"}


class ConsoleController:
    def __init__(self, job: Job, board: MessageRouter, console: Console, title: str):
        self._job = job
        self._board = board
        self._console = console
        self._title = title[:1].upper() + title[1:]
        self._need = disk_need(job.trials, job.rig)
        own_files = [name for name, device in job.rig.devices.items() if device.file]
        self._programs = own_files or [trigger.label for trigger in job.rig.triggers]
        self._possible: list[str] = []
        self._draft = Order("draft")
        self._draft_clock = ""
        self.phase = "preparing"
        self.may_start = False

    def show(self, prompt: str, alarms: Alarms, is_held: bool) -> None:
        board, state, time = self._board, self._board.window_state, now()
        targets = {"skip": state.to_skip, "repeat": state.to_repeat, "cancel repeat": state.waiting_repeat}
        possible = {"start": self.may_start, "test": self._job.rig.triggers, "accept": alarms.blocking, "stop": True}
        if self.phase == "running":
            possible = {"pause": not is_held, "continue": is_held or alarms.blocking, "blank": True, "stop": True}
            possible |= {"focus": True} | targets
        elif self.phase != "checklist":
            possible = {"stop": self.phase == "preparing"}
        self._possible = [name for name, holds in possible.items() if holds]
        groups = [
            (by_device({s: a.text for s, a in alarms.active.items() if a.accepted == done}), done)
            for done in (False, True)
        ]
        disk = f"{board.free_bytes / 1e9:,.0f} GB free; this run needs {max(self._need / 1e9, 0.1):.1f}"
        checks = [(disk, board.free_bytes > 2 * self._need), ("Every device is on disk", board.crew.is_recording)]
        self._console.show(
            phase=self.phase,
            now=time,
            title=self._title,
            headline=_HEADLINES.get(self.phase) or board.progress.place(),
            left=board.progress.time_left(time),
            fraction=board.progress.fraction(time),
            trial=trial_name(board.progress.trial),
            targets=targets,
            has_keyboard=state.has_keyboard,
            has_pointer=state.has_pointer,
            draft=(self._draft.text, self._draft.trial),
            prompt=prompt,
            alarms=[(f"{subject}: {text}", done) for group, done in groups for subject, text in group.items()],
            devices=device_cards(self._job.rig, board.crew.streams, board.problems()),
            checks=[*checks, *[(self._job.caution, False)] * bool(self._job.caution)],
            programs=self._programs,
            possible=self._possible,
            **board.recent.parts(time),
        )

    def commands(self) -> list[Command]:
        commands = []
        for order in self._console.orders():
            if order.name in ("draft", "note"):
                if not self._draft.text:
                    self._draft_clock = datetime.now().astimezone().strftime("%H:%M:%S")
                self._draft = order
                if order.name == "note":
                    self.save_draft()
            elif refusal := self._refusal(order):
                self._board.tell(Outcome(f"{order.name.capitalize()} has no effect: {refusal}.", is_refusal=True))
            else:
                commands.append(Command(_COMMANDS.get(order.name, order.name), order.trial))
        return commands

    def save_draft(self) -> None:
        """Under the trial and the time at which the operator began to type it."""
        if text := self._draft.text.strip():
            self._board.note("note", text=text, clock=self._draft_clock, during=self._draft.trial)
        self._draft = Order("draft")

    def _refusal(self, order: Order) -> str:
        if order.name == "start" and not set(order.text.splitlines()) >= set(self._programs):
            return "not every program is confirmed"
        # Only the window knows whether a command still reaches its trial.
        if order.name in (*self._possible, "focus") or (order.trial and self.phase == "running"):
            return ""
        if self.phase == "running":
            return {"pause": "the session is held already", "continue": "nothing is held"}.get(order.name, _TOO_EARLY)
        return "the session has ended" if self.phase == "closing" else _TOO_EARLY


def device_cards(rig: Rig, streams: dict[str, StreamState], problems: dict[str, str]) -> list[dict[str, Any]]:
    cards = []
    for name, device in rig.devices.items():
        state = streams.get(name, StreamState())
        cards.append(
            {"name": name, "identity": _identity(device, state), "contacts": state.contacts}
            | {"rate": rate_text(device, state) if state.rate else "", "is_camera": device.is_camera}
            | {"problem": problems.get(name, "")}
            | {"well": (bool(device.file) or state.on_disk) and not any(p.partition("/")[0] == name for p in problems)}
        )
    return cards


def _identity(device: Device, state: StreamState) -> str:
    if device.file:
        return "records its own file"
    if device.simulated or device.replay:
        return "simulated" if device.simulated else "replayed"
    if device.brainflow:
        return f"BrainFlow {device.brainflow.board}"
    if device.lsl:
        found = f", from {state.identity.hostname} ({state.identity.source_id})" if state.identity else ""
        return f"LSL {' '.join(device.lsl.wanted.values())}{found}"
    return device.driver or f"camera {device.webcam}"
