"""Plays a clip's sound against the run's clock, so that it stays with the picture."""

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
"""Beyond this error, one sample in each block is dropped or repeated. That cannot be heard."""
JUMP_SECONDS = 0.010
AUDIBLE_SECONDS = 0.05

Sound = NDArray[np.int16]
"""Samples × 2, at the speaker's rate."""


@dataclass
class Playback:
    sound: Sound
    start: float
    """When its first sample should be heard. It may be moved while it plays."""
    position: int | None = None
    dropouts: int = 0


class Speaker:
    """The stream stays open and silent between clips, since opening one takes time and can click."""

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
        return lsl.now() - self._called_at < 2

    def dropouts(self, playback: Playback) -> int:
        """The times that it ran dry or jumped, and one more if it has not kept up until now."""
        due = min((lsl.now() - playback.start) * self.rate, len(playback.sound))
        return playback.dropouts + ((playback.position or 0) < due - AUDIBLE_SECONDS * self.rate)

    def close(self) -> None:
        self.playback = None
        if self.works:  # closing a device that has gone can hang
            self._stream.close()

    def _fill(self, block: Sound, frames: int, timing: Any, status: Any) -> None:
        self._called_at = lsl.now()
        ahead = timing.outputBufferDacTime - timing.currentTime
        heard_at = self._called_at + (ahead if 0 < ahead < 2 else self.latency)  # some drivers report no times
        if status.output_underflow:
            self._origins.clear()
        # A single report jitters; the median of the recent ones still follows the sound card's drift.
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
