"""The device processes of a run: starts them, passes samples to the recorder, and replaces any that dies."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from affectrig.session import Run
from affectrig_experiment.messages import Job
from affectrig_hardware.messages import Begin, CameraIdentity, Chunk, Identity, Marker, Report, Shown, StreamState
from affectrig_hardware.processes import Child, Exited, Failed, Inbox, Ready, Stop

SILENCE_SECONDS = 3.0
STUCK_SECONDS = 4.0
RETRY_SECONDS = 3.0
RECORDER, STAND_INS = "recorder", "stand-ins"


@dataclass
class ProcessSlot:
    """One duty, the process that does it, and a loaded spare for it."""

    name: str
    module: str
    arguments: tuple[object, ...]
    active: Child | None = None
    spare: Child | None = None
    report: Report = field(default_factory=Report)
    failure: str = ""
    started_at: float = -RETRY_SECONDS
    awaits_begin: bool = False
    reported_at: float | None = None
    camera: CameraIdentity | None = None

    def children(self) -> list[Child]:
        return [child for child in (self.active, self.spare) if child]


class ProcessManager:
    def __init__(self, job: Job, run: Run, inbox: Inbox, note: Callable[..., None]):
        """`note(kind, **fields)` writes to the journal."""
        self._inbox = inbox
        self._note = note
        self._identities: dict[str, Identity] = {}
        self._written: dict[str, float] = {}
        self._closed: set[str] = set()
        devices, uuid = job.rig.devices, run.info.session_uuid
        stand_ins = {n: d for n, d in devices.items() if d.replay or (d.simulated and not d.is_camera)}
        self._stand_ins = list(stand_ins)
        self._streamed = [name for name, device in devices.items() if not device.file]
        wanted = {name: device.lsl.wanted for name, device in devices.items() if device.lsl}
        source_ids = {name: f"affectrig-{run.name}-{name}" for name in stand_ins}
        wanted |= {name: {"source_id": source_id} for name, source_id in source_ids.items()}
        self._posts: dict[str, ProcessSlot] = {}
        self._add(RECORDER, "recording.recorder", job.rig, wanted, self._identities, run.folder, uuid)
        if stand_ins:
            self._add(STAND_INS, "sources.stand_ins", stand_ins, job.rig_folder, source_ids, job.feelings)
        self._boards = [f"{name} board" for name, device in devices.items() if device.driver]
        cameras = [name for name, device in devices.items() if device.is_camera]
        for name, device in devices.items():
            if device.driver:
                self._add(f"{name} board", f"sources.{device.driver}", name, device)
            elif device.is_camera:
                path = run.folder / ("camera.mkv" if len(cameras) == 1 else f"camera_{name}.mkv")
                self._add(f"{name} video", "sources.camera", name, device, job.rig_folder, path, uuid)

    @property
    def streams(self) -> dict[str, StreamState]:
        return self._posts[RECORDER].report.streams

    @property
    def is_recording(self) -> bool:
        """Every streamed device has samples on disk, and the recorder's spare is loaded."""
        recorder = self._posts[RECORDER]
        loaded = len(recorder.children()) == 2 and all(child.heard_at for child in recorder.children())
        return loaded and all(self.streams.get(name, StreamState()).on_disk for name in self._streamed)

    @property
    def failures(self) -> list[str]:
        refusals = [f"{name}: {state.refusal}" for name, state in self.streams.items() if state.refusal]
        return refusals + [f"{post.name}: {post.failure}" for post in self._posts.values() if post.failure]

    @property
    def unsaved_bytes(self) -> int:
        return sum(post.report.unsaved_bytes for post in self._posts.values())

    def problems(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for post in self._posts.values():  # the recorder comes first; a device's own process knows the cause
            found |= post.report.problems
            if post.failure or not post.active:
                found[post.name] = f"its process has stopped, and is being restarted. {post.failure}".strip()
        # It is not replaced: a spare would meet the same drive, and LSL keeps the samples for it meanwhile.
        if (reported_at := self._posts[RECORDER].reported_at) and time.monotonic() - reported_at > STUCK_SECONDS:
            found.setdefault(RECORDER, "it has stopped writing. Check the drive that the study is on")
        return found

    def record(self, chunk: Chunk) -> None:
        for child in self._posts[RECORDER].children():
            child.send(chunk)

    def mark(self, code: int) -> None:
        for name in self._boards:
            self._send(name, Marker(code))

    def show(self, shown: Shown) -> None:
        self._send(STAND_INS, shown)

    def handle(self, child: Child, message: object) -> None:
        post = next((post for post in self._posts.values() if child in post.children()), None)
        if post is None:
            return
        if isinstance(message, Exited):
            self._replace(post, child)
        elif isinstance(message, Chunk):
            self.record(message)
        elif child is not post.active:
            return
        elif isinstance(message, CameraIdentity):
            post.camera = message
            self._note("notice", text=f"The {post.name} comes from {message.name or 'a camera with no name'}.")
        elif isinstance(message, Failed):
            post.failure = message.message
            self._note("error", process=post.name, text=message.message, details=message.details)
        elif isinstance(message, Report):
            post.report, post.failure, post.reported_at = message, "", time.monotonic()
            self._written |= message.written
            self._identities |= {name: state.identity for name, state in message.streams.items() if state.identity}
        elif isinstance(message, Ready) and post.name == STAND_INS:
            post.awaits_begin = True

    def tend(self, watching: bool) -> None:
        """Start what is missing, and end what has hung. `watching` is false just after we were stalled ourselves."""
        now = time.monotonic()
        for post in self._posts.values():
            if post.name in self._closed:
                continue
            for child in post.children():
                if watching and child.heard_at and now - child.heard_at > SILENCE_SECONDS:
                    child.kill()
            if not post.active and now - post.started_at > RETRY_SECONDS:
                self._activate(post, self._start(post))
                post.started_at = now if post.failure else -RETRY_SECONDS
            loaded = post.active and (post.active.heard_at or post.name == RECORDER)
            if loaded and not post.spare and post.name != STAND_INS and now - post.started_at > RETRY_SECONDS:
                post.spare, post.started_at = self._start(post), now
            if post.awaits_begin and all(self.streams.get(name, StreamState()).connected for name in self._stand_ins):
                post.awaits_begin, post.failure = False, ""
                self._send(post.name, Begin())

    def stop(self, recorder: bool) -> None:
        """Stop the recorder, or else all that feed it."""
        for post in self._posts.values():
            if (post.name == RECORDER) == recorder:
                self._closed.add(post.name)
                for child in post.children():
                    child.send(Stop())
                if post.spare:
                    post.spare.kill()

    @property
    def stopped(self) -> bool:
        return not any(self._posts[name].children() for name in self._closed)

    def kill(self) -> None:
        for post in self._posts.values():
            for child in post.children():
                child.kill()

    def _add(self, name: str, module: str, *arguments: object) -> None:
        self._posts[name] = ProcessSlot(name, f"affectrig_hardware.{module}", arguments)

    def _send(self, name: str, message: object) -> None:
        if (post := self._posts.get(name)) and post.active:
            post.active.send(message)

    def _start(self, post: ProcessSlot) -> Child:
        child = Child(post.name, post.module, post.arguments, self._inbox)
        self._note("process", name=f"spare {post.name}" if post.active else post.name, pid=child.pid)
        return child

    def _activate(self, post: ProcessSlot, child: Child) -> None:
        post.active = child
        if post.name != STAND_INS:
            child.send(Begin(dict(self._written), post.camera))

    def _replace(self, post: ProcessSlot, child: Child) -> None:
        child.kill()  # collects it
        if child is post.spare:
            post.spare = None
            return
        post.active, post.awaits_begin = None, False
        if post.name in self._closed:
            return
        self._note("notice", text=f"The {post.name} process died, and is being replaced.")
        if post.spare:
            spare, post.spare = post.spare, None
            self._activate(post, spare)
            self._note("process", name=post.name, pid=spare.pid)
        else:
            post.failure = post.failure or "It ended unexpectedly."
