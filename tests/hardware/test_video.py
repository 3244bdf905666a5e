import shutil

import numpy as np
import pytest

from affectrig.io.formats.video import read_cameras
from affectrig_hardware.sources.video_writer import VideoWriter


def test_each_frame_keeps_its_own_time_also_in_a_file_that_was_never_closed(tmp_path):
    """The camera states 24 frames per second, delivers 23.05, and once drops three frames."""
    times = 5000.1234 + np.delete(np.arange(100), [40, 41, 42]) / 23.05
    writer = VideoWriter(tmp_path / "camera.mkv", (65, 49), 24, float(times[0]), "camera", "uuid")
    for time in times:
        writer.add(time, np.full((49, 65, 3), 100, np.uint8))
    shutil.copy(tmp_path / "camera.mkv", tmp_path / "killed.mkv")
    writer.close()
    (whole,), (killed,) = (read_cameras([tmp_path / name]) for name in ("camera.mkv", "killed.mkv"))
    saved, survived = whole.times, killed.times
    assert whole.device == "camera" and saved == pytest.approx(times, abs=0.00051)
    assert survived.tolist() == saved[: len(survived)].tolist() and times[-1] - survived[-1] < 0.25
