"""The frame times in a camera file, which need no other file."""

from pathlib import Path

import av
import numpy as np

from affectrig.recording import Times

CLOCK_TAG = "AFFECTRIG_CLOCK_START"
"""The run's clock at the video's time zero."""
DEVICE_TAG = "AFFECTRIG_DEVICE"
SESSION_TAG = "AFFECTRIG_SESSION"


def frame_times(path: Path) -> tuple[str, Times]:
    """The device's name, and each frame's time on the run's clock, to 1 ms. Empty if nothing was saved."""
    try:
        with av.open(str(path)) as container:
            tags = container.metadata
            packets = container.demux(container.streams.video[0])
            seconds = [float(p.pts * p.time_base) for p in packets if p.pts is not None and p.time_base]
            return tags[DEVICE_TAG], float(tags[CLOCK_TAG]) + np.sort(seconds)
    except (av.FFmpegError, KeyError, IndexError):
        return "", np.zeros(0)
