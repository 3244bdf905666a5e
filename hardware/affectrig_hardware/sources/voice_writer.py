"""Writes sound to a WAV file whose comment gives its start on the run's clock. Each block is written at once."""

import json
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from affectrig.io.durable_file import DurableFile
from affectrig.io.formats.sound import VOICE_FILES


class VoiceWriter:
    """The next of a run's numbered voice files."""

    def __init__(self, folder: Path, rate: int, start: float, device: str, session_uuid: str):
        numbers = count(len(list(folder.glob(VOICE_FILES))) + 1)
        paths = (folder / VOICE_FILES.replace("*", f"{number:04}") for number in numbers)
        self.file = DurableFile(next(path for path in paths if not path.exists()))
        self.end = start
        """The time that follows its last sample."""
        self._container: Any = av.open(self.file, "w", format="wav", container_options={"flush_packets": "1"})
        self._container.metadata["comment"] = json.dumps({"start": start, "device": device, "session": session_uuid})
        self._stream = self._container.add_stream("pcm_s16le", rate, layout="mono")
        self._rate = rate

    def add(self, samples: NDArray[np.int16]) -> None:
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate = self._rate
        self._container.mux(self._stream.encode(frame))
        self.end += len(samples) / self._rate

    def finish(self) -> None:
        """Complete the header. The file stays open, since a full disk may still hold data back."""
        self._container.close()
