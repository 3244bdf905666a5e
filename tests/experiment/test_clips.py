from fractions import Fraction

import av
import numpy as np
import pytest

from affectrig.io.media.probing import probe
from affectrig.io.media.sound import load_sound
from affectrig_experiment.presentation.display.clip_player import Video
from tests.lab import wait_until
from tests.lab.stimuli import numbered_clip


def encode(path, rgb, rotation=0, aspect=None, bt709=False):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "5", "preset": "ultrafast"})
        stream.height, stream.width = rgb.shape[:2]
        stream.set_display_rotation(rotation)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709" if bt709 else "ITU601")
        container.mux([*stream.encode(frame), *stream.encode()])
    return Video(path)


def first_frame(video):
    video.preload(*map(round, video.size))
    return video.pixels_at(0)[:, :, 2::-1].astype(int)


def test_a_phone_clip_is_shown_upright_and_wide_pixels_are_stretched(tmp_path):
    rgb = np.zeros((48, 64, 3), np.uint8)
    rgb[:, 32:] = 255
    shown = first_frame(encode(tmp_path / "phone.mp4", rgb, rotation=90))  # counter-clockwise
    assert shown.shape[:2] == (64, 48) and shown[:28].min() > 240 and shown[36:].max() < 15
    assert encode(tmp_path / "dvd.mp4", rgb, aspect=Fraction(2)).size == (128, 48)


@pytest.mark.parametrize("height", [480, 720])
def test_colours_are_those_that_a_player_shows(tmp_path, height):
    rgb = np.full((height, 640, 3), (200, 40, 60), np.uint8)
    assert np.abs(first_frame(encode(tmp_path / "c.mp4", rgb, bt709=height >= 720)) - rgb).max() <= 4


def test_frames_that_a_slow_screen_missed_are_counted(tmp_path):
    video = Video(numbered_clip(tmp_path / "c.mp4", 1, fps=10))
    video.preload(320, 240)
    for clip_time in (0, 0.01, 0.11, 0.41, 0.51):
        video.pixels_at(clip_time)
    wait_until(lambda: video.dropped(0.99) == 6)
    assert video.shown == 4


@pytest.mark.parametrize(("suffix", "rate"), [("mp4", 48_000), ("mp4", 44_100), ("mkv", 48_000)])
def test_sound_is_cut_to_begin_with_the_first_frame(tmp_path, suffix, rate):
    path = numbered_clip(tmp_path / f"c.{suffix}", 2, beeps=[1.5])
    assert probe(path, thorough=True).seconds == pytest.approx(2, abs=0.002)
    sound = load_sound(path, Video(path).first_time, 2, rate)
    assert np.argmax(np.abs(sound[:, 0]) > 4000) / rate == pytest.approx(1.5, abs=0.002)
