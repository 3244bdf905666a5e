"""A clip's whole sound track, decoded before it is shown."""

from pathlib import Path

import av
import numpy as np

from affectrig_hardware.speaker import Sound

HOLE_SECONDS = 0.02


def load_sound(path: Path, first_frame_time: float, seconds: float, rate: int) -> Sound:
    """Stereo samples whose first belongs to the clip's first frame."""
    sound = np.zeros((round(seconds * rate), 2), np.int16)
    resampler = av.AudioResampler("s16", "stereo", rate)
    position: int | None = None
    with av.open(str(path)) as container:
        for frame in container.decode(audio=0):
            stamped = None if frame.time is None else round((frame.time - first_frame_time) * rate)
            # Stamps are rounded, so follow them only at the start and across a hole in the track.
            if position is None or (stamped is not None and abs(stamped - position) > HOLE_SECONDS * rate):
                position = stamped or 0
            if position >= len(sound):
                break
            for converted in resampler.resample(frame):
                samples = converted.to_ndarray().reshape(-1, 2)
                part = samples[max(-position, 0) : max(len(sound) - position, 0)]
                sound[max(position, 0) :][: len(part)] = part
                position += len(samples)
    return sound
