"""Opens pictures and clips, to learn what they are and that they can be shown."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import av

from affectrig.errors import UserError
from affectrig.media.animation import Animation, is_animation
from affectrig.media.clip import SOUND_PADDING_SECONDS, Clip
from affectrig.media.conversion import FrameConverter
from affectrig.media.deinterlacing import TimedFrame
from affectrig.media.errors import naming_failures
from affectrig.media.filters import frame_layout
from affectrig.media.pictures import load_picture
from affectrig.media.sound import stereo_chunks
from affectrig.media.streams import picture_track, sound_track
from affectrig.suffixes import CLIP_SUFFIXES, PICTURE_SUFFIXES

LIMIT_CLIP_SECONDS = 7200
_TRIAL_PIXELS = 64
_TRIAL_SOUND_RATE = 48_000


@dataclass(frozen=True)
class Media:
    seconds: float | None = None
    """A clip's length; None for a picture, animated or not."""
    has_sound: bool = False
    is_animation: bool = False


def probe(path: Path, thorough: bool = False) -> Media:
    """`thorough` decodes all that a run would. Otherwise only the start is decoded, and a clip's packets are read."""
    if not path.is_file():
        raise UserError(f"the stimulus {path} does not exist.", "Put it there, or correct the manifest.")
    suffix = path.suffix.lower()
    if suffix not in PICTURE_SUFFIXES | CLIP_SUFFIXES:
        known = " ".join(sorted(PICTURE_SUFFIXES | CLIP_SUFFIXES))
        raise UserError(f"{path.name} is neither a picture nor a clip.", f"Use one of: {known}.")
    with naming_failures(path):
        return _probe_clip(path, thorough) if suffix in CLIP_SUFFIXES else _probe_picture(path, thorough)


def _probe_picture(path: Path, thorough: bool) -> Media:
    load_picture(path, draft=_TRIAL_PIXELS)
    moves = is_animation(path)
    if moves and thorough:
        with closing(Animation(path)) as animation:
            _decode_all(animation.frames(repeat=False), animation.converter)
    return Media(is_animation=moves)


def _probe_clip(path: Path, thorough: bool) -> Media:
    with av.open(str(path)) as container, closing(Clip(path)) as clip:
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
            _decode_all(clip.frames(), clip.converter)
        with closing(stereo_chunks(path, clip.start, _TRIAL_SOUND_RATE)) as chunks:
            for _ in islice(chunks, None if thorough else 1):
                pass
        return Media(round(end - clip.start, 6), sound is not None)


def _track_ends(container: Any, frame_interval: float) -> dict[int, float]:
    """When each picture and sound track ends on the file's clock, by its index. Nothing is decoded."""
    ends: dict[int, float] = {}
    played = (picture_track(container), sound_track(container))
    for packet in container.demux(*container.streams.video, *container.streams.audio):
        if packet.is_corrupt and packet.stream in played:
            raise ValueError("it is damaged or cut short")
        stamp = packet.pts if packet.pts is not None else packet.dts
        if stamp is not None and packet.time_base and not packet.is_discard:
            length = float((packet.duration or 0) * packet.time_base)
            if not length and packet.stream.type == "video":
                length = frame_interval
            end = float(stamp * packet.time_base) + length
            ends[packet.stream.index] = max(end, ends.get(packet.stream.index, end))
    return ends


def _decode_all(frames: Iterable[TimedFrame], converter: FrameConverter) -> None:
    """Whether a frame can be converted depends only on its layout, so the first of each layout is tried."""
    for _, alike in groupby((frame for _, frame in frames), key=frame_layout):
        converter.pixels(next(alike), _TRIAL_PIXELS, _TRIAL_PIXELS)
