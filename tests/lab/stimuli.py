"""Stimuli whose every frame can be read back from the screen."""

from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import soundfile
from PIL import Image

from affectrig.store import checksums
from affectrig_experiment.simulation.clips import SOUND_RATE, write_video

BITS = 14
BEEP_SECONDS = 0.1


def picture(path, colour="white", size=(160, 120)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path


def tone(path, seconds, db=-6, hz=997, rate=SOUND_RATE, channels=2):
    """A sine whose peak is at `db` of full scale, written by libsndfile and not by FFmpeg."""
    path.parent.mkdir(parents=True, exist_ok=True)
    wave = 10 ** (db / 20) * np.cos(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)
    soundfile.write(path, np.repeat(wave[:, None], channels, axis=1), rate)
    return path


def numbered_clip(path, seconds, fps=30, size=(320, 240), beeps=None, times=None, busy=False):
    """Frame n shows n + 1 in binary, as bars across its upper half. `beeps` are seconds; [] is a silent track."""
    times = np.arange(round(seconds * fps)) / fps if times is None else times
    bit_of_column = np.arange(size[0]) * BITS // size[0]
    texture = np.asarray(Image.effect_noise((size[0] // 4, size[1] // 8), 60).resize((size[0], size[1] // 2)))

    def frame(number):
        pixels = np.full((size[1], size[0], 3), 90, np.uint8)
        pixels[: size[1] // 2] = ((number + 1 >> bit_of_column) & 1)[None, :, None] * 255
        if busy:  # moving detail, so that decoding costs what a film does
            pixels[size[1] // 2 :] = np.roll(texture, 3 * number, axis=1)[:, :, None]
        return pixels

    sound = None
    if beeps is not None:
        sound = np.zeros(round(seconds * SOUND_RATE))
        tone = 0.6 * np.cos(2 * np.pi * 1000 * np.arange(round(BEEP_SECONDS * SOUND_RATE)) / SOUND_RATE)
        for beep in beeps:
            place = sound[round(beep * SOUND_RATE) :][: len(tone)]
            place[:] = tone[: len(place)]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, ((time, frame(number)) for number, time in enumerate(times)), fps, sound)
    return path


def oriented_clip(path, rgb, rotation=0, mirrored=False):
    """Three frames that a player turns counter-clockwise by `rotation`, and then mirrors."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "5", "preset": "ultrafast"})
        stream.height, stream.width = rgb.shape[:2]
        stream.set_display_rotation(rotation, hflip=mirrored)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")))
        container.mux(stream.encode())
    return path


def quadrants():
    """A picture that looks different in each of the eight orientations."""
    colours = np.array([[(200, 40, 40), (40, 180, 60)], [(40, 40, 200), (220, 220, 40)]], np.uint8)
    return colours.repeat(24, axis=0).repeat(32, axis=1)


def bar_points(screen_size):
    """Where a numbered clip's bars are when it fills the screen."""
    return [((bit + 0.5) * screen_size[0] / BITS, screen_size[1] / 4) for bit in range(BITS)]


def frames_seen(changes):
    """When each frame first showed. A reading that lasted under 3 ms caught the screen while it was being written."""
    seen, changing_since = {}, None
    for (time, lit), (until, _) in zip(changes, [*changes[1:], (np.inf, 0)], strict=True):
        changing_since = changing_since or time
        if until - time > 0.003:
            if lit:
                seen.setdefault(lit - 1, changing_since)
            changing_since = None
    return seen


def add_face_video(run, start, seconds, fps=30, size=(140, 80), repeats=1):
    """Gives a finished run a camera's video of a numbered clip, whose first frame was taken at `start`."""
    with TemporaryDirectory() as folder, av.open(str(run.folder / "camera.mkv"), "w") as video:
        clip, track = numbered_clip(Path(folder, "clip.mp4"), seconds, fps, size, busy=repeats > 1), None
        video.metadata.update(AFFECTRIG_CLOCK_START=repr(float(start)), AFFECTRIG_DEVICE="camera")
        for repeat in range(repeats):
            with av.open(str(clip)) as source:
                track = track or video.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux(video=0) if packet.size):
                    later = round(repeat * seconds / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + later, packet.dts + later, track
                    video.mux(packet)
    (run.folder / checksums.NAME).unlink(missing_ok=True)
    checksums.seal(run.folder)
