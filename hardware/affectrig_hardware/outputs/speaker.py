"""Plays sound in step with the run's clock, so that a clip's audio stays synchronised with its frames."""

from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affectrig.errors import UserError
from affectrig_hardware import lsl

BUFFER_SECONDS = 0.06
SLIP_SECONDS = 0.0005
"""Above this timing error, one sample per audio block is dropped or repeated, which is inaudible."""
JUMP_SECONDS = 0.010
"""Above this timing error, playback jumps straight to the right sample."""
AUDIBLE_SECONDS = 0.05
"""A timing error above this counts as a dropout."""

Sound = NDArray[np.int16]
"""Stereo audio as samples × 2, at the speaker's sampling rate."""


@dataclass
class Playback:
    """A sound that is scheduled or playing."""

    sound: Sound
    start: float
    """The time at which the first sample should be heard. It may be changed during playback."""
    position: int | None = None
    dropouts: int = 0


class Speaker:
    """An audio output. It stays open and silent between clips, because opening a device is slow and can click."""

    def __init__(self, device: str):
        try:
            import sounddevice
        except OSError as error:
            raise _no_sound(device, error) from error
        self.playback: Playback | None = None
        self._frames = 0
        self._origins: deque[float] = deque(maxlen=31)
        self._called_at = lsl.now()
        try:
            chosen = None if device.lower() == "default" else int(device) if device.isdigit() else device
            info = sounddevice.query_devices(chosen, "output")
            self.name, self.rate = str(info["name"]), int(info["default_samplerate"])
            self._stream = sounddevice.OutputStream(
                self.rate,
                device=chosen,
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

    def dropouts(self, playback: Playback) -> int:
        """Count a playback's buffer underruns and audible jumps, plus one if it is behind schedule now."""
        due = min((lsl.now() - playback.start) * self.rate, len(playback.sound))
        return playback.dropouts + ((playback.position or 0) < due - AUDIBLE_SECONDS * self.rate)

    def close(self) -> None:
        self.playback = None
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
        block[:] = 0
        if playback := self.playback:
            playback.dropouts += bool(status.output_underflow)
            due = round((heard_at - playback.start) * self.rate)
            error = (due - (playback.position or 0)) / self.rate
            playback.dropouts += (playback.position or 0) > 0 and abs(error) > AUDIBLE_SECONDS
            if playback.position is None or playback.position <= 0 or abs(error) > JUMP_SECONDS:
                playback.position = due
            elif abs(error) > SLIP_SECONDS:
                playback.position += 1 if error > 0 else -1
            silence = min(max(-playback.position, 0), frames)
            part = playback.sound[max(playback.position, 0) :][: frames - silence]
            block[silence : silence + len(part)] = part
            playback.position += frames


def _no_sound(device: str, error: Exception) -> UserError:
    return UserError(
        f"the clips have sound, and the sound device '{device}' cannot be opened ({error}).",
        "Choose one from 'affectrig rig list', or set 'audio: none' in rig.yaml to play them mute.",
    )
