"""Opens pictures, clips and sounds to measure their length and to verify that they can be shown."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import av

from affectrig.errors import UserError
from affectrig.io.media.animation import Animation, is_animation
from affectrig.io.media.clip import SOUND_PADDING_SECONDS, Clip
from affectrig.io.media.conversion import FrameConverter
from affectrig.io.media.errors import UnsupportedMedia, naming_failures
from affectrig.io.media.filters import TimedFrame, frame_layout
from affectrig.io.media.pictures import load_picture
from affectrig.io.media.sound import stereo_chunks
from affectrig.io.media.streams import open_video, picture_track, sound_track
from affectrig.io.suffixes import CLIP_SUFFIXES, SOUND_SUFFIXES, STIMULUS_SUFFIXES

LIMIT_CLIP_SECONDS = 7200
_JUMP_BACK_SECONDS = 0.5
_JUMP_AHEAD_SECONDS = 10
"""In an MPEG stream, FFmpeg takes a longer gap for a join, and not for a pause."""
_TEST_PIXELS = 64
_TEST_SOUND_RATE = 48_000


@dataclass(frozen=True)
class Media:
    seconds: float | None = None
    """The length of a clip or a sound, or None for a picture, whether animated or not."""
    has_sound: bool = False
    is_animation: bool = False


def probe(path: Path, thorough: bool = False) -> Media:
    """Check a stimulus file, and describe it.

    With `thorough`, everything that a run would decode is decoded. Otherwise only the start is, and a clip's packets
    are read.
    """
    if not path.is_file():
        raise UserError(f"the stimulus {path} does not exist.", "Put it there, or correct the manifest.")
    suffix = path.suffix.lower()
    if suffix not in STIMULUS_SUFFIXES:
        known = " ".join(sorted(STIMULUS_SUFFIXES))
        raise UserError(f"{path.name} is neither a picture, nor a clip, nor a sound.", f"Use one of: {known}.")
    with naming_failures(path):
        if suffix in SOUND_SUFFIXES:
            return _probe_sound(path)
        return _probe_clip(path, thorough) if suffix in CLIP_SUFFIXES else _probe_picture(path, thorough)


def _probe_picture(path: Path, thorough: bool) -> Media:
    load_picture(path, draft=_TEST_PIXELS)
    moves = is_animation(path)
    if moves and thorough:
        with closing(Animation(path)) as animation:
            _decode_all(animation.frames(repeat=False), animation.converter)
    return Media(is_animation=moves)


def _probe_sound(path: Path) -> Media:
    """Decode the whole sound, since the length that an MP3 file states may be an estimate."""
    with open_video(path) as container:
        if (track := sound_track(container)) is None:
            raise ValueError("it has no sound")
        if (container.duration or 0) / av.time_base > LIMIT_CLIP_SECONDS:
            raise ValueError(f"it is over the limit of {LIMIT_CLIP_SECONDS // 60} minutes")
        seconds = sum(frame.samples / frame.sample_rate for frame in container.decode(track))
    if not seconds:
        raise ValueError("no sound can be decoded")
    return Media(round(seconds, 6), has_sound=True)


def _probe_clip(path: Path, thorough: bool) -> Media:
    with open_video(path) as container, closing(Clip(path)) as clip:
        stated_seconds = (container.duration or 0) / av.time_base
        if stated_seconds > LIMIT_CLIP_SECONDS:
            raise ValueError(f"it is over the limit of {LIMIT_CLIP_SECONDS // 60} minutes")
        ends = _track_ends(container, clip.interval)
        picture, sound = picture_track(container), sound_track(container)
        if picture.index not in ends:
            raise ValueError("no frame can be decoded")
        if max(ends.values()) < stated_seconds - 0.5:
            raise ValueError(f"it is cut short after {ends[picture.index] - clip.start:.1f} s")
        end = ends[picture.index]
        if sound is not None and ends.get(sound.index, end) > end + SOUND_PADDING_SECONDS:
            end = ends[sound.index]
        if thorough:
            _decode_all(_undamaged(clip.frames()), clip.converter)
        with closing(stereo_chunks(path, clip.start, _TEST_SOUND_RATE)) as chunks:
            for _ in islice(chunks, None if thorough else 1):
                pass
        return Media(round(end - clip.start, 6), sound is not None)


def _track_ends(container: Any, frame_interval: float) -> dict[int, float]:
    """Return when each track ends on the file's clock, by its index. Nothing is decoded.

    Subtitles count, since the length that a file states includes them.
    """
    ends: dict[int, float] = {}
    picture, sound = picture_track(container), sound_track(container)
    longest_gap = _JUMP_AHEAD_SECONDS if container.format.name in ("mpeg", "mpegts") else math.inf
    latest: float | None = None
    streams = container.streams
    for packet in container.demux(*streams.video, *streams.audio, *streams.subtitles):
        if packet.is_corrupt and packet.stream in (picture, sound):
            raise ValueError("it is damaged or cut short")
        stamp = packet.pts if packet.pts is not None else packet.dts
        if stamp is None or not packet.time_base or packet.is_discard:
            continue
        length = float((packet.duration or 0) * packet.time_base)
        if not length and packet.stream.type == "video":
            length = frame_interval
        start = float(stamp * packet.time_base)
        if packet.stream is picture:
            # Other frames may be stored long after those that follow them.
            if latest is not None and packet.is_keyframe and not -_JUMP_BACK_SECONDS <= start - latest <= longest_gap:
                cause = f"its timestamps jump by {start - latest:+.1f} s, as where two files were joined"
                raise UnsupportedMedia(cause, "Convert it again, which gives it one clock.")
            latest = start if latest is None else max(latest, start)
        ends[packet.stream.index] = max(start + length, ends.get(packet.stream.index, -math.inf))
    return ends


def _undamaged(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
    """Raise at a damaged frame. A decoder would conceal the damage and go on, which smears the picture."""
    for time, frame in frames:
        if frame.is_corrupt:
            raise ValueError(f"its picture is damaged at {time:.1f} s")
        yield time, frame


def _decode_all(frames: Iterable[TimedFrame], converter: FrameConverter) -> None:
    """Decode every frame, and convert the first of each layout, since conversion depends on nothing else."""
    for _, alike in groupby((frame for _, frame in frames), key=frame_layout):
        converter.pixels(next(alike), _TEST_PIXELS, _TEST_PIXELS)
