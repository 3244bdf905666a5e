"""Clips and animations look and sound as in a standard player."""

from colorsys import rgb_to_hsv
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from fractions import Fraction
from itertools import islice
from threading import Event

import av
import numpy as np
import pytest
from PIL import Image

from affectrig.config.rig_file import ScreenSettings
from affectrig.config.steps import StimulusStep
from affectrig.errors import UserError
from affectrig.io.media.animation import Animation
from affectrig.io.media.clip import Clip
from affectrig.io.media.probing import probe
from affectrig.io.media.sound import load_sound
from affectrig.store.plan import Stimulus, Trial
from affectrig_analysis.features.video.decoding import pictures_at
from affectrig_experiment.languages.fonts import Fonts
from affectrig_experiment.languages.wording import english
from affectrig_experiment.presentation.display.drawing import Box, Theme
from affectrig_experiment.presentation.screens.base import Equipment, Page
from affectrig_experiment.presentation.screens.building import build_screen
from affectrig_experiment.presentation.screens.stimulus import require_room
from tests.lab import FAULTS, needs_faults
from tests.lab.stimuli import numbered_clip, oriented_clip, quadrants

RATE = 48_000
RED, GREEN, BLUE = (200, 40, 40), (40, 180, 60), (40, 40, 200)


def screen_of(path, size=(640, 360), seconds=None, background=(0, 0, 0)):
    stimulus = Stimulus(id="s", block="b", file=path.name, seconds=seconds)
    page = Page(Box(0, 0, *size), Theme(background), Fonts(None, "en"), english())
    equipment = Equipment({stimulus.key: path}, ScreenSettings(), size[0], False, None, None, {}, {})
    screen = build_screen(page, StimulusStep(seconds=5), Trial.model_construct(stimulus=stimulus), equipment)
    screen.flipped(0)
    return closing(screen)


def rgb_at(screen, time):
    pixels = screen.layers(time, 1 / 60)[0].pixels
    assert pixels.strides[0] > 0 and pixels.strides[1:] == (4, 1), "OpenGL could not read these rows"
    return pixels[:, :, 2::-1].astype(int)


def first_frame(path, size=(640, 360)):
    with screen_of(path, size, probe(path, thorough=True).seconds) as screen:
        return rgb_at(screen, 0)


def played_sound(path):
    with closing(Clip(path)) as clip:
        return load_sound(path, clip.start, probe(path, thorough=True).seconds, RATE)[:, 0] / 32768


def pitch(sound):
    return np.abs(np.fft.rfft(sound)).argmax() * RATE / len(sound)


def loudness(sound):
    """The RMS of each tenth of a second."""
    return sound[: len(sound) // 4800 * 4800].reshape(-1, 4800).std(axis=1)


def clip_with_tones(path, tones, picture_start=0):
    """Half a second of picture, and half a second of sound for each pitch, rate and layout."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", 10, width=64, height=48)
        audio = container.add_stream("ac3", tones[0][1], layout=tones[0][2])
        for number in range(5):
            frame = av.VideoFrame.from_ndarray(quadrants(), format="rgb24")
            frame.pts = picture_start * 10 + number
            container.mux(video.encode(frame))
        container.mux(video.encode())
        time = Fraction(0)
        for hertz, rate, layout in tones:
            encoder = av.CodecContext.create("ac3", "w")
            encoder.sample_rate, encoder.layout, encoder.format = rate, layout, "fltp"
            wave = 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate // 2) / rate, dtype=np.float32)
            frame = av.AudioFrame.from_ndarray(np.tile(wave, (encoder.layout.nb_channels, 1)), "fltp", layout)
            frame.rate = rate
            for packet in [*encoder.encode(frame), *encoder.encode(None)]:
                packet.stream, packet.time_base = audio, Fraction(1, rate)
                packet.pts = packet.dts = round(time * rate)
                time += Fraction(encoder.frame_size, rate)
                container.mux(packet)
    return path


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_all_eight_orientations_are_upright_on_the_screen_and_for_face_scoring(tmp_path, rotation, mirrored):
    path = oriented_clip(tmp_path / "c.mp4", quadrants(), rotation, mirrored)
    expected = np.rot90(quadrants(), rotation // 90).astype(int)
    expected = np.fliplr(expected) if mirrored else expected
    assert np.abs(first_frame(path, expected.shape[1::-1]) - expected).mean() < 6
    faces = list(pictures_at(path, np.array([0, 0.04, 0.08])))
    assert np.abs(np.array(faces) - expected).mean() < 6


def test_a_slanted_clip_is_refused_as_a_stimulus_but_its_faces_are_scored(tmp_path):
    path = oriented_clip(tmp_path / "c.mp4", quadrants(), rotation=70)
    (face,) = pictures_at(path, np.zeros(1))
    assert np.abs(face.astype(int) - np.rot90(quadrants())).mean() < 6
    with pytest.raises(UserError, match=r"(?s)c\.mp4 cannot be shown.*quarter turns.*video editor"):
        probe(path)


@needs_faults
def test_the_mirrored_clip_is_as_a_player_shows_it():
    shown = Image.fromarray(first_frame(FAULTS / "mirrored-clip/study/quad_mirror.mp4").astype(np.uint8))
    with Image.open(FAULTS / "mirrored-clip/right.png") as right:
        assert np.abs(np.asarray(right.convert("RGB").resize(shown.size), int) - shown).mean() < 4


@needs_faults
@pytest.mark.parametrize(
    ("name", "red", "green"),
    [
        ("sd709.mp4", RED, GREEN),
        ("scope_untagged.mp4", RED, GREEN),
        ("hdr_pq.mp4", RED, GREEN),
        # This file's bars, decoded by the formulas of BT.2100, which apply HLG's gamma to luminance.
        ("hdr_hlg.mov", (181, 56, 48), (79, 174, 74)),
    ],
)
def test_colour_bars_keep_their_colours(name, red, green):
    bars = first_frame(FAULTS / "clip-colours/study" / name)[60, 80::160]
    assert bars[[0, 1, 3]] == pytest.approx(np.array([red, green, (128, 128, 128)]), abs=10)


def test_hdr_highlights_are_compressed_and_not_clipped(tmp_path):
    signal = np.array([0, 0.465, 0.75, 0.85, 1])  # black, mid grey, reference white and two highlights in HLG
    grey = np.tile((signal * 255).round().astype(np.uint8).repeat(16)[None, :, None], (16, 1, 3))
    with av.open(str(tmp_path / "hlg.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "1"}, width=80, height=16, pix_fmt="yuv420p10le")
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 18, 9
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(grey, format="rgb24")), *stream.encode()])
    levels = first_frame(tmp_path / "hlg.mp4", (80, 16))[8, 8::16, 1]
    assert levels[[0, 1, 4]] == pytest.approx([0, 128, 255], abs=5)
    assert levels[2] > 225 and (np.diff(levels) > 3).all()


def test_a_bright_hdr_colour_keeps_its_hue(tmp_path):
    """An orange whose red is over twice reference white, encoded by the formulas of ITU-R BT.2087 and BT.2100."""
    linear = 2.5 * np.array([1, 0.35, 0.05])
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    power = (to_bt2020 @ linear * 203 / 10_000) ** 0.1593
    signal = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438
    pixels = np.full((16, 16, 3), (signal * 255).round(), np.uint8)
    with av.open(str(tmp_path / "pq.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "1"}, width=16, height=16, pix_fmt="yuv420p10le")
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 16, 9
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")), *stream.encode()])
    hue, saturation, _ = rgb_to_hsv(*first_frame(tmp_path / "pq.mp4", (16, 16))[8, 8])
    assert 360 * hue == pytest.approx(360 * rgb_to_hsv(*linear ** (1 / 2.2))[0], abs=6) and saturation > 0.5


def test_stimuli_wait_for_the_colour_tables_but_the_window_does_not(tmp_path, monkeypatch):
    path, table_made = oriented_clip(tmp_path / "c.mp4", quadrants()), Event()
    monkeypatch.setattr(
        "affectrig_experiment.presentation.screens.stimulus.prepare_colours", lambda _: table_made.wait()
    )
    stimulus = Stimulus(id="s", block="b", file=path.name, seconds=1)
    equipment = Equipment({stimulus.key: path}, ScreenSettings(), 640, False, None, None, {}, {})
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(require_room, None, [Trial.model_construct(stimulus=stimulus, steps=[])], equipment).result(30)
            shown = pool.submit(first_frame, path, (64, 48))
            assert not wait([shown], 0.5).done
        finally:
            table_made.set()
    assert shown.result()[5, 5] == pytest.approx(RED, abs=6)


@needs_faults
def test_interlaced_edges_are_not_combed_and_no_frame_is_lost():
    with closing(Clip(FAULTS / "interlaced/study/interlaced.mpg")) as clip:
        frames = [(time, clip.converter.pixels(frame, 720, 576)[..., 1].astype(int)) for time, frame in clip.frames()]
    assert [time for time, _ in frames] == pytest.approx(np.arange(len(frames)) / 25) and len(frames) >= 37
    for _, grey in frames:
        combed = (grey[1:-1] - grey[:-2] > 100) & (grey[1:-1] - grey[2:] > 100)
        assert grey.max() > 200 and combed.sum() < 50


@needs_faults
def test_the_default_sound_track_plays():
    assert pitch(played_sound(FAULTS / "default-sound-track/study/two_tracks.mkv")) == pytest.approx(1000, abs=2)


@needs_faults
def test_sound_plays_on_from_stereo_to_surround():
    levels = loudness(played_sound(FAULTS / "sound-layout-change/study/layout_change.mkv"))
    assert len(levels) == 20 and levels.min() > 0.01


@needs_faults
@pytest.mark.parametrize("name", ["still_music.mp4", "long_sound.mp4"])
def test_a_clip_lasts_as_long_as_its_sound(name):
    path = FAULTS / "sound-outlasts-picture/study" / name
    levels = loudness(played_sound(path))
    assert len(levels) == 40 and levels.min() > 0.01


@needs_faults
def test_a_still_stays_while_its_music_plays():
    with screen_of(FAULTS / "sound-outlasts-picture/study/still_music.mp4", seconds=4) as screen:
        assert rgb_at(screen, 3.9)[60, 80] == pytest.approx(RED, abs=5)
        assert screen.counts(4) == {"frames_shown": 1, "dropped_frames": 0}


def test_sound_keeps_its_pitch_across_changes_of_layout_and_rate(tmp_path):
    tones = [(400, 48_000, "stereo"), (800, 32_000, "5.1(side)"), (1200, 44_100, "mono")]
    sound = played_sound(clip_with_tones(tmp_path / "c.mkv", tones))
    assert len(sound) / RATE == pytest.approx(1.55, abs=0.06)
    heard = [pitch(sound[round(start * RATE) :][: RATE // 4]) for start in (0.1, 0.65, 1.2)]
    assert heard == pytest.approx([400, 800, 1200], abs=4)


def test_sound_that_begins_before_the_picture_is_heard(tmp_path):
    tones = [(hertz, RATE, "stereo") for hertz in (400, 800, 1200)]
    path = clip_with_tones(tmp_path / "c.mkv", tones, picture_start=1)
    assert probe(path).seconds == pytest.approx(1.5, abs=0.02)
    assert pitch(played_sound(path)[: RATE // 4]) == pytest.approx(400, abs=4)
    assert first_frame(path, (64, 48))[5, 5] == pytest.approx(RED, abs=6)


def encoded(path, codec, frames, stamps=None, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options, width=frames[0].shape[1], height=frames[0].shape[0])
        for stamp, pixels in zip(stamps or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts = stamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def joined(path, *parts):
    """MPEG files, byte after byte, as `cat` or `copy /b` joins them. Each part is a picture and its first stamp."""
    files = (
        encoded(path, "mpeg2video", [pixels] * 25, range(first, first + 25)).read_bytes() for pixels, first in parts
    )
    path.write_bytes(b"".join(files))
    return path


@pytest.mark.parametrize(("second_start", "jump"), [(100, "-1.0"), (2624, r"\+100.0")])
def test_files_joined_with_their_own_clocks_are_refused(tmp_path, second_start, jump):
    with pytest.raises(UserError, match=rf"c\.mpg cannot be shown: its timestamps jump by {jump} s"):
        probe(joined(tmp_path / "c.mpg", (quadrants(), 100), (quadrants(), second_start)))


def test_a_pause_among_reordered_frames_is_no_jump(tmp_path):
    stamps = [*range(6), *range(500, 506)]
    path = encoded(tmp_path / "c.mkv", "libx264", [quadrants()] * 12, stamps, bf="3", b_strategy="0")
    assert probe(path, thorough=True).seconds == pytest.approx(506 / 25)


def test_the_resolution_may_change_midway_but_not_the_aspect_ratio(tmp_path):
    larger, wider = quadrants().repeat(2, axis=0).repeat(2, axis=1), quadrants().repeat(2, axis=1)
    path = joined(tmp_path / "c.mpg", (quadrants(), 100), (larger, 125))
    assert probe(path, thorough=True).seconds == pytest.approx(2, abs=0.05)
    with closing(Clip(path)) as clip:
        shown = np.array([clip.converter.pixels(frame, 64, 48, "rgb24") for _, frame in clip.frames()], int)
    assert len(shown) > 45 and np.abs(shown - quadrants()).mean(axis=(1, 2, 3)).max() < 6
    with pytest.raises(UserError, match=r"c\.mpg cannot be shown: its aspect ratio changes at 1\.0 s"):
        probe(joined(path, (quadrants(), 100), (wider, 125)), thorough=True)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_damage_that_the_decoder_would_conceal_is_found_by_check(tmp_path, codec):
    noise = np.random.default_rng(0).integers(0, 256, (20, 96, 128, 3), np.uint8)
    path = encoded(tmp_path / "c.mp4", codec, noise, g="1", threads="1")
    probe(path, thorough=True)
    with av.open(str(path)) as container:
        frame_10 = bytes(list(container.demux())[10])
    half = len(frame_10) // 2
    path.write_bytes(path.read_bytes().replace(frame_10, frame_10[:half].ljust(len(frame_10), b"\0")))
    with pytest.raises(UserError, match=r"c\.mp4 cannot be shown: its picture is damaged at 0\.4 s"):
        probe(path, thorough=True)


def test_a_title_in_a_code_page_does_not_stop_playing_or_face_scoring(tmp_path):
    path = clip_with_tones(tmp_path / "c.mkv", [(400, RATE, "stereo")])
    path.write_bytes(path.read_bytes().replace(b"Lavf", "müde".encode("cp1252")))
    assert pitch(played_sound(path)) == pytest.approx(400, abs=4)
    assert first_frame(path, (64, 48))[5, 5] == pytest.approx(RED, abs=6)
    assert next(pictures_at(path, np.zeros(1)))[5, 5] == pytest.approx(RED, abs=6)


def test_a_subtitle_that_outlasts_the_picture_does_not_make_it_cut_short(tmp_path):
    (tmp_path / "s.srt").write_text("1\n00:00:00,100 --> 00:00:05,000\nHello\n")
    picture = encoded(tmp_path / "picture.mkv", "mpeg4", [quadrants()] * 25)
    with av.open(picture) as video, av.open(tmp_path / "s.srt") as text, av.open(tmp_path / "c.mkv", "w") as both:
        tracks = [both.add_stream_from_template(source.streams[0]) for source in (video, text)]
        for source, track in zip((video, text), tracks, strict=True):
            for packet in filter(lambda packet: packet.size, source.demux()):
                packet.stream = track
                both.mux(packet)
    assert probe(tmp_path / "c.mkv", thorough=True).seconds == pytest.approx(1)


def animation(path, **options):
    first, *others = (Image.new("RGB", (32, 18), colour) for colour in (RED, GREEN, BLUE))
    first.save(path, save_all=True, append_images=others, lossless=True, **{"duration": [200, 400, 200]} | options)
    return path


@pytest.mark.parametrize("suffix", ["gif", "webp", "png"])
def test_an_animation_moves_and_repeats(tmp_path, suffix):
    path = animation(tmp_path / f"a.{suffix}", loop=0)
    assert probe(path, thorough=True).seconds is None
    with screen_of(path) as screen:
        seen = [rgb_at(screen, time)[100, 100] for time in (0, 0.25, 0.55, 0.65, 0.85, 1.05)]
    assert np.array(seen) == pytest.approx(np.array([RED, GREEN, GREEN, BLUE, RED, GREEN]), abs=3)


@pytest.mark.parametrize(
    ("name", "options", "times"),
    [
        ("once.gif", {}, [0, 0.2, 0.6]),
        ("twice.gif", {"loop": 1}, [0, 0.2, 0.6, 0.8, 1, 1.4]),
        ("once.webp", {"loop": 1}, [0, 0.2, 0.6]),
        ("no_delay.gif", {"duration": 0}, [0, 0.1, 0.2]),
        ("with_still.png", {"loop": 2, "default_image": True, "duration": 300}, [0, 0.3, 0.6, 0.9]),
    ],
)
def test_an_animation_is_timed_as_in_a_browser(tmp_path, name, options, times):
    with closing(Animation(animation(tmp_path / name, **options))) as opened:
        assert [time for time, _ in islice(opened.frames(), 10)] == pytest.approx(times)


def test_the_background_shows_through_an_animation(tmp_path):
    first, second = (Image.new("RGBA", (32, 18), colour) for colour in ((0, 0, 0, 0), RED))
    first.save(tmp_path / "a.png", save_all=True, append_images=[second])
    with screen_of(tmp_path / "a.png", background=BLUE) as screen:
        assert rgb_at(screen, 0)[100, 100] == pytest.approx(BLUE, abs=3)


def test_damage_after_the_first_frame_is_found_by_check_and_raised_while_playing(tmp_path):
    first, *others = (Image.effect_noise((64, 36), 80) for _ in range(4))
    path = tmp_path / "a.gif"
    first.save(path, save_all=True, append_images=others)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(UserError, match=r"a\.gif cannot be shown"):
        probe(path, thorough=True)
    with pytest.raises(UserError, match=r"a\.gif cannot be shown"), screen_of(path) as screen:
        rgb_at(screen, 0)


@pytest.mark.parametrize(("name", "seconds"), [("c.mp4", 1), ("p.png", None)])
def test_a_file_that_no_longer_opens_is_named_when_its_screen_is_built(tmp_path, name, seconds):
    (tmp_path / name).write_bytes(numbered_clip(tmp_path / "whole.mp4", 0.2).read_bytes()[:200])
    with pytest.raises(UserError, match=f"{name} cannot be shown"):
        screen_of(tmp_path / name, seconds=seconds)
