"""A clip's whole sound track, decoded before it is shown."""

from contextlib import closing
from pathlib import Path

import numpy as np

from affectrig.io.media.errors import naming_failures
from affectrig.io.media.sound import stereo_chunks
from affectrig_hardware.outputs.speaker import Sound


def load_sound(path: Path, start: float, seconds: float, rate: int) -> Sound:
    """Stereo samples, of which the first is at `start` on the file's clock."""
    sound = np.zeros((round(seconds * rate), 2), np.int16)
    with naming_failures(path), closing(stereo_chunks(path, start, rate)) as chunks:
        for position, samples in chunks:
            if position >= len(sound):
                break
            part = samples[max(-position, 0) : len(sound) - position]
            sound[max(position, 0) :][: len(part)] = part
    return sound
