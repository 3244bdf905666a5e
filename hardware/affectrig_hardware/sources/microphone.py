"""The process that records a microphone. It listens throughout, and saves only what the `speak` steps ask for.

The last seconds stay in memory. A step can thus be saved from its very onset, although its message comes a little
later, and a spare process can take over with no gap.
"""

from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from affectrig.config.rig_file import Device
from affectrig.errors import UserError
from affectrig.io.durable_file import DurableFile
from affectrig_hardware import lsl
from affectrig_hardware.messages import Begin, DeviceIdentity, Report, Speaking, StreamState
from affectrig_hardware.processes import Link, Stop
from affectrig_hardware.simulation.feelings import Feelings
from affectrig_hardware.simulation.voice import SimulatedVoice
from affectrig_hardware.sources.audio_input import BUFFER_SECONDS, AudioInput, SimulatedInput, SoundBlock
from affectrig_hardware.sources.sound_level import LevelMonitor
from affectrig_hardware.sources.voice_writer import VoiceWriter

TICK_SECONDS, REPORT_SECONDS = 0.02, 0.1
MEMORY_SECONDS = 8
STALL_SECONDS = 2
SLIP_SECONDS = 0.02
"""A new file begins when the samples' times differ by this much from their count, after a loss or through drift."""


@dataclass
class _Segment:
    """A period that is to be saved."""

    start: float
    end: float
    last_block: int = -1
    writer: VoiceWriter | None = None


class VoiceRecorder:
    """Keeps the latest blocks, and once it has begun saves those that fall in a step."""

    def __init__(self, name: str, device: Device, folder: Path, session_uuid: str):
        self._name, self._folder, self._session_uuid = name, folder, session_uuid
        self._saves_everything = device.record == "session"
        self._blocks: deque[tuple[int, SoundBlock]] = deque()
        self._numbers = count()
        self._segments: list[_Segment] = []
        self._steps: dict[float, Speaking] = {}
        self._files: list[DurableFile] = []
        self._levels = LevelMonitor(name)
        self._saved_before: float | None = None
        self._saved_until = 0.0
        self._heard_at = lsl.now()
        self._gaps = 0

    @property
    def has_begun(self) -> bool:
        return self._saved_before is not None

    @property
    def has_stalled(self) -> bool:
        return lsl.now() - self._heard_at > STALL_SECONDS

    def begin(self, begin: Begin) -> None:
        self._heard_at = lsl.now()
        self._saved_before = self._saved_until = begin.written.get(self._name, 0.0)
        if self._saves_everything:
            self._segments.append(_Segment(self._saved_before or lsl.now(), np.inf))

    def follow(self, speaking: Speaking) -> None:
        """Note that a step has begun, or that its end is now known."""
        is_new, start = speaking.start not in self._steps, max(speaking.start, self._saved_before or 0)
        self._steps[speaking.start] = speaking
        if is_new:
            # Each step begins a file, so that no drift comes between its onset and that of the speech.
            for earlier in self._segments:
                earlier.end = min(earlier.end, start)
            self._segments.append(_Segment(start, np.inf))
        if self._segments and not self._saves_everything:
            self._segments[-1].end = speaking.end

    def add(self, blocks: list[SoundBlock], rate: int) -> None:
        for block in blocks:
            self._heard_at = lsl.now()
            self._blocks.append((next(self._numbers), block))
            self._levels.add(block, rate, any(step.start <= block.time < step.end for step in self._steps.values()))
            while self._blocks[0][1].time < block.time - MEMORY_SECONDS:
                self._blocks.popleft()
        for segment in self._segments if self.has_begun else ():
            self._save(segment, rate)
        past = lsl.now() - STALL_SECONDS
        self._steps = {start: step for start, step in self._steps.items() if step.end > past - MEMORY_SECONDS}
        self._finish([segment for segment in self._segments if segment.end < past])

    def report(self, rate: int) -> Report:
        problems = next(({"disk": file.error} for file in self._files if file.error), {})
        works = bool(self._blocks)
        state = StreamState(works, works, rate * works, 1, self._gaps, level_db=self._levels.level_db)
        return Report(
            problems | self._levels.problems(),
            sum(file.waiting_bytes for file in self._files),
            {self._name: state},
            {self._name: self._saved_until},
            [preview] if (preview := self._levels.preview()) else [],
        )

    def close(self) -> None:
        self._finish(list(self._segments))

    def _save(self, segment: _Segment, rate: int) -> None:
        for number, (time, samples) in (item for item in self._blocks if item[0] > segment.last_block):
            first, last = np.clip((np.array([segment.start, segment.end]) - time) * rate, 0, len(samples)).astype(int)
            segment.last_block, start = number, float(time + first / rate)
            if first >= last:
                continue
            if segment.writer and abs(start - segment.writer.end) > SLIP_SECONDS:
                self._gaps += int(start - segment.writer.end > 2 * SLIP_SECONDS)
                segment.writer.finish()
                segment.writer = None
            if not segment.writer:
                segment.writer = VoiceWriter(self._folder, rate, start, self._name, self._session_uuid)
                self._files.append(segment.writer.file)
            segment.writer.add(samples[first:last])
            self._saved_until = segment.writer.end

    def _finish(self, segments: list[_Segment]) -> None:
        for segment in segments:
            self._segments.remove(segment)
            if segment.writer:
                segment.writer.finish()
        in_use = [segment.writer.file for segment in self._segments if segment.writer]
        for file in [file for file in self._files if file not in in_use and not file.waiting_bytes]:
            self._files.remove(file)
            file.close()


def serve(link: Link, name: str, device: Device, folder: Path, session_uuid: str, feelings: Feelings) -> None:
    """Record until told to stop. If the microphone is lost, the process ends, since only a new one finds it again."""
    recorder, voice = VoiceRecorder(name, device, folder, session_uuid), SimulatedVoice(feelings)
    source = SimulatedInput(voice) if device.simulated else _open(link, str(device.audio_input), recorder)
    reported_at, stop_at = 0.0, np.inf
    with closing(recorder):
        while source and lsl.now() < stop_at:
            for message in link.messages(TICK_SECONDS):
                if isinstance(message, Begin):
                    _begin(link, message, source.name, recorder)
                elif isinstance(message, Speaking):
                    recorder.follow(message)
                    voice.speaks(message)
                elif isinstance(message, Stop):
                    stop_at = lsl.now() + 2 * BUFFER_SECONDS  # the last sound is still on its way
            recorder.add(source.blocks(), source.rate)
            if recorder.has_stalled:
                raise UserError("the microphone gives no sound.", "Plug it in again.")
            if lsl.now() - reported_at > REPORT_SECONDS:
                reported_at, report = lsl.now(), recorder.report(source.rate)
                if recorder.has_begun:
                    link.send(report)


def _open(link: Link, device: str, recorder: VoiceRecorder) -> AudioInput | None:
    """Open the microphone. A device that only one process can open is tried again when this one has to take over."""
    with suppress(UserError):
        return AudioInput(device)
    if not (begin := link.wait_for(Begin)):
        return None
    source = AudioInput(device)
    _begin(link, begin, source.name, recorder)
    return source


def _begin(link: Link, begin: Begin, microphone: str, recorder: VoiceRecorder) -> None:
    """Start saving, unless this is another microphone than the run began with.

    When a microphone is unplugged, the system makes another one its default, whose levels are not comparable.
    """
    if not begin.device:
        link.send(DeviceIdentity(microphone))
    elif begin.device.name != microphone:
        raise UserError(
            f"the microphone '{begin.device.name}' is gone, and '{microphone}' is not taken in its place.",
            "Plug it into the same socket again, or quit and resume.",
        )
    recorder.begin(begin)
