"""Plays sounds on the run's clock, so that each begins at its marker and a clip's stays with its frames."""

import threading
from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affectrig.errors import UserError
from affectrig_hardware import lsl
from affectrig_hardware.outputs.sound_devices import find_sound_device

BUFFER_SECONDS = 0.06
QUEUING_SECONDS = 0.05
SLIP_SECONDS = 0.0005
"""Above this timing error, one sample per audio block is dropped or repeated, which is inaudible."""
JUMP_SECONDS = 0.010
"""Above this timing error, playback jumps straight to the right sample."""
AUDIBLE_SECONDS = 0.05
"""A timing error above this counts as a dropout."""

Sound = NDArray[np.int16]
"""Stereo audio as samples × 2, at the speaker's sampling rate."""


@dataclass(eq=False)
class Playback:
    """A sound that is scheduled or playing."""

    sound: Sound
    start: float
    """The time at which the first sample should be heard. It may be changed during playback."""
    is_never_cut: bool = False
    """Whether `start` is moved if the sound is queued too late. Otherwise its beginning is left out."""
    position: int | None = None
    dropouts: int = 0

    @property
    def has_begun(self) -> bool:
        """Whether its first samples have gone to the sound card, and so will be heard."""
        return (self.position or 0) > 0


class Speaker:
    """An audio output. It stays open and silent between clips, because opening a device is slow and can click."""

    def __init__(self, device: str):
        try:
            import sounddevice
        except OSError as error:
            raise _no_sound(device, error) from error
        self._playbacks: list[Playback] = []
        self._lock = threading.Lock()
        self._frames = 0
        self._origins: deque[float] = deque(maxlen=31)
        self._called_at = lsl.now()
        try:
            info = find_sound_device(device, "output")
            self.name, self.rate = str(info["name"]), int(info["default_samplerate"])
            self._stream = sounddevice.OutputStream(
                self.rate,
                device=info["index"],
                channels=2,
                dtype="int16",
                latency=BUFFER_SECONDS,
                callback=self._fill,
            )
            self.latency = float(self._stream.latency)
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            raise _no_sound(device, error) from error

    @property
    def works(self) -> bool:
        """Whether the audio driver is still asking for samples."""
        return lsl.now() - self._called_at < 2

    @property
    def lead_seconds(self) -> float:
        """How long before its start a sound must be queued."""
        return self.latency + QUEUING_SECONDS

    def play(self, playback: Playback) -> None:
        """Queue a sound. It is mixed with any others."""
        with self._lock:
            self._playbacks.append(playback)

    def stop(self, playback: Playback | None = None, unless_begun: bool = False) -> None:
        """Stop one sound, or all."""
        with self._lock:
            stopped = [each for each in self._playbacks if playback in (None, each)]
            for each in stopped:
                if not (unless_begun and each.has_begun):
                    self._playbacks.remove(each)

    def dropouts(self, playback: Playback) -> int:
        """Count a playback's buffer underruns and audible jumps, plus one if it is behind schedule now."""
        due = min((lsl.now() - playback.start) * self.rate, len(playback.sound))
        return playback.dropouts + ((playback.position or 0) < due - AUDIBLE_SECONDS * self.rate)

    def close(self) -> None:
        self.stop()
        if self.works:  # closing a device that has gone can hang
            self._stream.close()

    def _fill(self, block: Sound, frames: int, timing: Any, status: Any) -> None:
        """Fill the next audio block. PortAudio calls this from its own thread."""
        self._called_at = lsl.now()
        output_delay = timing.outputBufferDacTime - timing.currentTime
        # Some drivers report no times.
        heard_at = self._called_at + (output_delay if 0 < output_delay < 2 else self.latency)
        if status.output_underflow:
            self._origins.clear()
        # The driver's reported times jitter. Their running median is steady, and still follows the sound card's drift.
        self._origins.append(heard_at - self._frames / self.rate)
        heard_at = median(self._origins) + self._frames / self.rate
        self._frames += frames
        mixed = np.zeros(block.shape, np.int32)
        with self._lock:
            for playback in self._playbacks:
                playback.dropouts += bool(status.output_underflow)
                self._mix(playback, heard_at, mixed)
            self._playbacks = [each for each in self._playbacks if (each.position or 0) < len(each.sound)]
        block[:] = mixed.clip(-32768, 32767)

    def _mix(self, playback: Playback, heard_at: float, block: NDArray[np.int32]) -> None:
        """Add the part of a sound that is due in a block, whose first sample will be heard at this time."""
        if playback.is_never_cut and not playback.has_begun:
            playback.start = max(playback.start, heard_at)
        due = round((heard_at - playback.start) * self.rate)
        error = (due - (playback.position or 0)) / self.rate
        playback.dropouts += playback.has_begun and abs(error) > AUDIBLE_SECONDS
        if playback.position is None or not playback.has_begun or abs(error) > JUMP_SECONDS:
            playback.position = due
        elif abs(error) > SLIP_SECONDS:
            playback.position += 1 if error > 0 else -1
        silence = min(max(-playback.position, 0), len(block))
        part = playback.sound[max(playback.position, 0) :][: len(block) - silence]
        block[silence : silence + len(part)] += part
        playback.position += len(block)


def _no_sound(device: str, error: Exception) -> UserError:
    return UserError(
        f"the study has sound, and the sound device '{device}' cannot be opened ({error}).",
        "Connect one, and choose it from 'affectrig rig list'. If only clips have sound, 'audio: none' in rig.yaml "
        "plays them mute.",
    )
