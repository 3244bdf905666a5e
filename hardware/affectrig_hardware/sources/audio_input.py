"""Captures sound from a microphone, or from the simulated participant, in short blocks on the run's clock."""

from collections import deque
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from affectrig.errors import UserError
from affectrig_hardware import lsl
from affectrig_hardware.outputs.sound_devices import find_sound_device
from affectrig_hardware.simulation import voice

BLOCK_SECONDS = 0.02
BUFFER_SECONDS = 0.1
CLOCK_BLOCKS = 50


class SoundBlock(NamedTuple):
    time: float
    """When its first sample was taken."""
    samples: NDArray[np.int16]


class AudioInput:
    """An open microphone. Raises UserError if it cannot be opened."""

    def __init__(self, device: str):
        try:
            import sounddevice
        except OSError as error:
            raise _cannot_open(device, error) from error
        self._blocks: SimpleQueue[SoundBlock] = SimpleQueue()
        self._origins: deque[float] = deque(maxlen=CLOCK_BLOCKS)
        self._frames = 0
        try:
            info = find_sound_device(device, "input")
            self.name, self.rate = str(info["name"]), int(info["default_samplerate"])
            block_frames = round(BLOCK_SECONDS * self.rate)
            self._stream = sounddevice.InputStream(
                self.rate, block_frames, info["index"], 1, "int16", BUFFER_SECONDS, callback=self._take
            )
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            raise _cannot_open(device, error) from error

    def blocks(self) -> list[SoundBlock]:
        """Return the blocks that have come since the last call."""
        return [self._blocks.get() for _ in range(self._blocks.qsize())]

    def _take(self, samples: NDArray[np.int16], frames: int, timing: Any, status: Any) -> None:
        """Stamp a block. PortAudio calls this from its own thread."""
        delay = timing.currentTime - timing.inputBufferAdcTime
        # Some drivers report no times.
        taken_at = lsl.now() - (delay if frames / self.rate < delay < 2 else frames / self.rate)
        if status.input_overflow:
            self._origins.clear()
        # A block can come late but never early, so the earliest stamps are the truest.
        self._origins.append(taken_at - self._frames / self.rate)
        self._blocks.put(SoundBlock(min(self._origins) + self._frames / self.rate, samples[:, 0].copy()))
        self._frames += frames


class SimulatedInput:
    """A microphone in front of the simulated participant."""

    name = "the simulated participant"
    rate = voice.RATE

    def __init__(self, simulated_voice: voice.SimulatedVoice):
        self._voice = simulated_voice
        self._time = lsl.now()

    def blocks(self) -> list[SoundBlock]:
        blocks = []
        while self._time + BLOCK_SECONDS < lsl.now():
            blocks.append(SoundBlock(self._time, self._voice.sound(self._time, BLOCK_SECONDS)))
            self._time += BLOCK_SECONDS
        return blocks


def _cannot_open(device: str, error: Exception) -> UserError:
    return UserError(
        f"the microphone '{device}' cannot be opened ({error}).", "Plug it in, or choose one from 'affectrig rig list'."
    )
