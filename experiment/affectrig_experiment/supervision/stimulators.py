"""The supervisor's side of the stimulators: their processes, their arming, and when they must not fire."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from typing import Any

from affectrig_experiment.messages import Job
from affectrig_experiment.supervision.process_manager import SILENCE_SECONDS
from affectrig_hardware.lsl import now
from affectrig_hardware.outputs.stimulator import NOT_ARMED, Inhibition, StimulatorState, lower_line
from affectrig_hardware.processes import Child, Exited, Failed, Inbox, Stop

CLOSING_SECONDS = 3.0


class Stimulators:
    """Runs a process for each stimulator that the job may fire. `note(kind, **fields)` writes to the journal.

    A process that dies is not replaced, since its count of pulses dies with it. A resume counts them from the journal.
    """

    def __init__(self, job: Job, inbox: Inbox, note: Callable[..., None]):
        self._settings = {name: job.rig.stimulators[name] for name in job.pulses_given}
        self._note = note
        self._children: dict[str, Child] = {}
        self._states: dict[str, StimulatorState] = {}
        self._lowering: dict[str, threading.Thread] = {}
        self.is_armed: bool | None = None
        """None until the operator has decided."""
        self.window_ends: dict[str, Any] = {}
        """The window asks for pulses through these pipes, so that a stalled supervisor cannot delay them."""
        for name, settings in self._settings.items():
            self.window_ends[name], own_end = multiprocessing.get_context("spawn").Pipe()
            arguments = (settings, own_end, job.pulses_given[name])
            self._children[name] = Child(name, "affectrig_hardware.outputs.stimulator", arguments, inbox, urgent=True)
            note("process", name=f"stimulator {name}", pid=self._children[name].pid)
        if self._settings and job.is_armed is not None:
            self.arm(job.is_armed)

    @property
    def names(self) -> str:
        return ", ".join(self._settings)

    @property
    def is_undecided(self) -> bool:
        return bool(self._settings) and self.is_armed is None

    @property
    def are_ready(self) -> bool:
        return self._states.keys() == self._settings.keys() and not self.problems()

    def arm(self, is_armed: bool) -> None:
        self.is_armed = is_armed
        self._note("arming", armed=is_armed, stimulators=list(self._settings))

    def inhibit(self, reason: str | None) -> None:
        """Forbid pulses for this reason and end any that is on, or with None allow them if they are armed.

        The permission lapses unless this is called again, because nobody can disarm through a supervisor that hangs.
        """
        for child in self._children.values():
            child.send(Inhibition(reason if self.is_armed else NOT_ARMED, now() + SILENCE_SECONDS))

    def owns(self, child: Child) -> bool:
        return self._children.get(child.name) is child

    def handle(self, child: Child, message: object) -> None:
        if isinstance(message, StimulatorState):
            self._states[child.name] = message
        elif isinstance(message, Failed):
            self._note("error", process=f"stimulator {child.name}", text=message.message, details=message.details)
        elif isinstance(message, Exited):
            self._take_over(child)

    def maintain(self) -> None:
        """Kill a process that has hung."""
        for child in self._children.values():
            if child.heard_at and time.monotonic() - child.heard_at > SILENCE_SECONDS:
                self._take_over(child)

    def problems(self) -> dict[str, str]:
        found = {name: state.problem for name, state in self._states.items() if state.problem}
        found |= dict.fromkeys(self._lowering, "its process has stopped, so it gives no pulses. Quit and resume")
        return {f"stimulator {name}": problem for name, problem in found.items()}

    def descriptions(self) -> dict[str, str]:
        """Say for each stimulator whether it is armed, and how many pulses it has given."""
        state = "ARMED" if self.is_armed else "not armed"
        return {
            f"stimulator {name}": f"{state}; {self._states[name].given} of at most {settings.max_pulses} pulses given"
            for name, settings in self._settings.items()
            if name in self._states
        }

    def close(self) -> None:
        """End the processes, each of which sets its line low. For one that does not end, this does."""
        for child in self._children.values():
            child.send(Stop())
        for child in self._children.values():
            if not child.has_exited_cleanly(CLOSING_SECONDS):
                self._take_over(child)
        for thread in self._lowering.values():
            thread.join(CLOSING_SECONDS)

    def _take_over(self, child: Child) -> None:
        if child.name not in self._lowering:
            child.kill()
            self._lowering[child.name] = threading.Thread(
                target=lower_line, args=(self._settings[child.name],), daemon=True
            )
            self._lowering[child.name].start()
