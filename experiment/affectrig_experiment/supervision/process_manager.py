"""Starts a run's recorder and device processes, passes samples to the recorder, and replaces a process that dies."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from affectrig.session import Run
from affectrig_experiment.messages import Job
from affectrig_hardware.messages import (
    LIVE_ESTIMATE,
    Begin,
    Calibrating,
    CalibrationTrial,
    Chunk,
    DeviceIdentity,
    Frame,
    Marker,
    Report,
    Shown,
    SourceIdentity,
    Speaking,
    Startled,
    StreamState,
)
from affectrig_hardware.processes import Child, Exited, Failed, Inbox, Ready, Stop
from affectrig_signals.weights import weights_folder

SILENCE_SECONDS = 3.0
STUCK_SECONDS = 4.0
RETRY_SECONDS = 3.0
RECORDER, STAND_INS, MICROPHONE = "recorder", "stand-ins", "microphone"
FACE_TRACKER = "live face tracker"
_WHEN_STUCK = {
    RECORDER: "it has stopped writing. Check the drive that the study is on",
    MICROPHONE: "it has stopped recording. Check its cable and the study's drive. If it stays so, quit and resume",
}
"""The alarm for a process that is alive and no longer reports. The recorder notices this of every other device."""


@dataclass
class ProcessSlot:
    """One task, such as recording or reading a camera, with its active process and a spare to take over."""

    name: str
    module: str
    arguments: tuple[object, ...]
    active: Child | None = None
    spare: Child | None = None
    report: Report = field(default_factory=Report)
    failure: str | None = None
    started_at: float = -RETRY_SECONDS
    awaits_begin: bool = False
    reported_at: float | None = None
    device: DeviceIdentity | None = None
    written: dict[str, float] = field(default_factory=dict)
    """The last saved timestamp of each of its streams."""

    def children(self) -> list[Child]:
        return [child for child in (self.active, self.spare) if child]


class ProcessManager:
    """Manages the recorder, the simulated and replayed sources, and a process for each board, camera and microphone.

    `note(kind, **fields)` writes an entry to the journal.
    """

    def __init__(self, job: Job, run: Run, inbox: Inbox, note: Callable[..., None]):
        self._inbox = inbox
        self._note = note
        self._identities: dict[str, SourceIdentity] = {}
        self._closed: set[str] = set()
        self._speaking: Speaking | None = None
        devices, uuid = job.rig.devices, run.info.session_uuid
        stand_ins = {
            n: d for n, d in devices.items() if d.replay or (d.simulated and not (d.is_camera or d.is_microphone))
        }
        self._stand_ins = list(stand_ins)
        self._streamed = [name for name, device in devices.items() if not device.file]
        wanted = {name: device.lsl.wanted for name, device in devices.items() if device.lsl}
        source_ids = {name: f"affectrig-{run.name}-{name}" for name in stand_ins}
        wanted |= {name: {"source_id": source_id} for name, source_id in source_ids.items()}
        self._slots: dict[str, ProcessSlot] = {}
        self._add(RECORDER, "recording.recorder", job.rig, wanted, self._identities, run.folder, uuid)
        if stand_ins:
            self._add(STAND_INS, "sources.stand_ins", stand_ins, job.rig_folder, source_ids, job.feelings)
        self._boards = [f"{name} board" for name, device in devices.items() if device.driver]
        cameras = [name for name, device in devices.items() if device.is_camera]
        self.calibration = job.calibration
        tracked = None
        if job.live:
            self._add(LIVE_ESTIMATE, "live.process", job.live, job.rig, wanted)
            has_tracker = any(
                device.kind == "face" and not (device.is_camera or device.file) for device in devices.values()
            )
            if not has_tracker and any(each.kind == "face" for each in job.live.model.inputs):
                self._add(FACE_TRACKER, "live.face_tracker", tracked := cameras[0], weights_folder())
        self._cameras = cameras
        for name, device in devices.items():
            if device.driver:
                self._add(f"{name} board", f"sources.{device.driver}", name, device)
            elif device.is_camera:
                path = run.folder / ("camera.mkv" if len(cameras) == 1 else f"camera_{name}.mkv")
                self._add(f"{name} video", "sources.camera", name, device, job.rig_folder, path, uuid, name == tracked)
            elif device.is_microphone:
                self._add(MICROPHONE, "sources.microphone", name, device, run.folder, uuid, job.feelings)

    @property
    def streams(self) -> dict[str, StreamState]:
        return {name: state for slot in self._slots.values() for name, state in slot.report.streams.items()}

    @property
    def is_recording(self) -> bool:
        """Whether every streamed device has samples on disk, and the recorder's spare has started."""
        recorder = self._slots[RECORDER]
        loaded = len(recorder.children()) == 2 and all(child.heard_at for child in recorder.children())
        return loaded and all(self.streams.get(name, StreamState()).on_disk for name in self._streamed)

    @property
    def failures(self) -> dict[str, str]:
        """The errors that prevent a session from starting, by device or process."""
        refusals = {name: state.refusal for name, state in self.streams.items() if state.refusal}
        return refusals | {slot.name: slot.failure for slot in self._slots.values() if slot.failure}

    @property
    def unsaved_bytes(self) -> int:
        return sum(slot.report.unsaved_bytes for slot in self._slots.values())

    def problems(self) -> dict[str, str]:
        """Return the present problems of the processes and their devices, by subject."""
        found: dict[str, str] = {}
        for slot in self._slots.values():  # a device's report overrides the recorder's, as it knows the cause
            found |= slot.report.problems
            if slot.failure and slot.name not in self._closed:
                found[slot.name] = f"its process has stopped, and is being restarted. {slot.failure}"
        # A stuck recorder is not replaced. Its spare would write to the same drive, and LSL buffers the samples.
        for name in _WHEN_STUCK.keys() & (self._slots.keys() - self._closed):
            if (reported_at := self._slots[name].reported_at) and time.monotonic() - reported_at > STUCK_SECONDS:
                found.setdefault(name, _WHEN_STUCK[name])
        return found

    def record(self, chunk: Chunk) -> None:
        """Send samples to the recorder, and to its spare so that a takeover loses nothing."""
        for child in self._slots[RECORDER].children():
            child.send(chunk)

    def mark(self, code: int) -> None:
        """Send an event's code to each board, which stores it with its samples."""
        for name in self._boards:
            self._send(name, Marker(code))

    def show(self, shown: Shown | Startled) -> None:
        """Tell the simulated devices which stimulus is on the screen, or that a sound has come."""
        self._send(STAND_INS, shown)

    def begin_speaking(self, speaking: Speaking) -> None:
        self._speaking = speaking
        self._send(MICROPHONE, speaking)

    def end_speaking(self, time: float) -> None:
        """Tell the microphone that a `speak` step has ended, if one is going on."""
        if self._speaking and time < self._speaking.end:
            self.begin_speaking(replace(self._speaking, end=time))

    def tell_live_estimate(self, message: Calibrating | CalibrationTrial) -> None:
        self._send(LIVE_ESTIMATE, message)

    def handle(self, child: Child, message: object) -> None:
        """Act on a message from one of the processes."""
        slot = next((slot for slot in self._slots.values() if child in slot.children()), None)
        if slot is None:
            return
        if isinstance(message, Exited):
            self._replace(slot, child)
        elif isinstance(message, Chunk):
            self.record(message)
            if message.header.device not in self._cameras:
                self._send(LIVE_ESTIMATE, message)
        elif isinstance(message, Frame):
            self._send(FACE_TRACKER, message)
        elif child is not slot.active:
            return
        elif isinstance(message, DeviceIdentity):
            slot.device = message
            recorded = "voice" if slot.name == MICROPHONE else slot.name
            self._note("notice", text=f"The {recorded} comes from {message.name or 'a device with no name'}.")
        elif isinstance(message, Failed):
            slot.failure = message.message
            self._note("error", process=slot.name, text=message.message, details=message.details)
        elif isinstance(message, Report):
            slot.failure, slot.reported_at = None, time.monotonic()
            if not self._closed:  # once the sources are told to stop, their silence is no problem
                slot.report = message
            slot.written |= message.written
            self._identities |= {name: state.identity for name, state in message.streams.items() if state.identity}
        elif isinstance(message, Ready) and slot.name == STAND_INS:
            slot.awaits_begin = True

    def maintain(self, watching: bool) -> None:
        """Start missing processes and spares, and kill those that have hung.

        `watching` is False just after the supervisor itself has stalled, when silence does not mean that a process
        hangs.
        """
        now = time.monotonic()
        for slot in self._slots.values():
            if slot.name in self._closed:
                continue
            for child in slot.children():
                if watching and child.heard_at and now - child.heard_at > SILENCE_SECONDS:
                    child.kill()
            if not slot.active and now - slot.started_at > RETRY_SECONDS:
                self._activate(slot, self._start(slot))
                slot.started_at = now if slot.failure else -RETRY_SECONDS
            loaded = slot.active and (slot.active.heard_at or slot.name == RECORDER)
            if loaded and not slot.spare and slot.name != STAND_INS and now - slot.started_at > RETRY_SECONDS:
                slot.spare, slot.started_at = self._start(slot), now
            if slot.awaits_begin and all(self.streams.get(name, StreamState()).connected for name in self._stand_ins):
                slot.awaits_begin, slot.failure = False, None
                self._send(slot.name, Begin())

    def stop(self, recorder: bool) -> None:
        """Ask the recorder to stop or, if `recorder` is False, all the processes that feed it."""
        for slot in self._slots.values():
            if (slot.name == RECORDER) == recorder:
                self._closed.add(slot.name)
                for child in slot.children():
                    child.send(Stop())
                if slot.spare:
                    slot.spare.kill()

    @property
    def stopped(self) -> bool:
        return not any(self._slots[name].children() for name in self._closed)

    @property
    def has_recorder_stopped(self) -> bool:
        return not self._slots[RECORDER].children()

    def kill(self) -> None:
        for slot in self._slots.values():
            for child in slot.children():
                child.kill()

    def _add(self, name: str, module: str, *arguments: object) -> None:
        self._slots[name] = ProcessSlot(name, f"affectrig_hardware.{module}", arguments)

    def _send(self, name: str, message: object) -> None:
        if (slot := self._slots.get(name)) and slot.active:
            slot.active.send(message)

    def _start(self, slot: ProcessSlot) -> Child:
        child = Child(slot.name, slot.module, slot.arguments, self._inbox)
        self._note("process", name=f"spare {slot.name}" if slot.active else slot.name, pid=child.pid)
        return child

    def _activate(self, slot: ProcessSlot, child: Child) -> None:
        slot.active = child
        if slot.name != STAND_INS:
            child.send(Begin(dict(slot.written), slot.device, self.calibration))
        if slot.name == MICROPHONE and self._speaking:
            child.send(self._speaking)

    def _replace(self, slot: ProcessSlot, child: Child) -> None:
        """Handle the exit of a process: its spare takes over, if there is one."""
        child.kill()  # reaps the dead process
        if child is slot.spare:
            slot.spare = None
            return
        slot.active, slot.awaits_begin = None, False
        if slot.name == MICROPHONE:  # no other process would report that its sound has stopped
            slot.report = Report()
        if slot.name in self._closed:
            return
        self._note("notice", text=f"The {slot.name} process died, and is being replaced.")
        if slot.spare:
            spare, slot.spare = slot.spare, None
            self._activate(slot, spare)
            self._note("process", name=slot.name, pid=spare.pid)
        else:
            slot.failure = slot.failure or "It ended unexpectedly."
