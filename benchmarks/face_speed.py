"""Measures how many frames of 640 × 480 one core scores per second, from the camera's file to the emotions."""

import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from affectrig.io.formats.video import read_video
from affectrig_analysis.features.video.decoding import pictures_at, track_video
from affectrig_analysis.features.video.tracks import Trackers
from affectrig_hardware.sources.video_writer import VideoWriter
from affectrig_signals.face import networks
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.trained import TrainedModels
from affectrig_signals.pose import gestures
from affectrig_signals.vision import runtime
from tests.lab import DATA, MODELS


def frames_a_second(path, has_body=False):
    video, start = read_video(path)[0], time.perf_counter()
    tracks = track_video(path, Trackers(MODELS, has_body), video.channel("video_time"))
    frames = score_frames(tracks.face, video.times, None, TrainedModels())
    gestures.score_frames(tracks.body, video.times[tracks.body_frames])
    assert frames["found"].mean() > 0.95
    return len(frames) / (time.perf_counter() - start)


if __name__ == "__main__":
    os.sched_setaffinity(0, {0})
    clip = DATA / "stimuli" / "clips" / "face_20s.mp4"
    with tempfile.TemporaryDirectory() as folder:
        writer = VideoWriter(path := Path(folder) / "camera.mkv", (640, 480), 30, 0, "camera", "")
        for number, picture in enumerate(pictures_at(clip, read_video(clip)[0].channel("video_time"))):
            writer.add(number / 30, cv2.resize(np.ascontiguousarray(picture[:, 80:560, ::-1]), (640, 480)))
        writer.close()
        print(f"LiteRT: {max(frames_a_second(path) for _ in range(3)):.0f} (target: 60)")
        print(f"with the body: {max(frames_a_second(path, True) for _ in range(3)):.0f} (target: 40)")
        networks.landmarker_network.cache_clear()
        with mock.patch.object(runtime, "find_spec", lambda name: None):
            print(f"cv2.dnn: {max(frames_a_second(path) for _ in range(3)):.0f} (target: 45)")
