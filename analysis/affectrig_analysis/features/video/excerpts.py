"""Finds the excerpts of video that a session's trials need, and tracks the face in them before scoring begins.

Tracking is the slowest part of scoring. The excerpts are therefore shared among all cores, and their tracks are cached.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from affectrig.config.scoring import Scoring
from affectrig.data.face_points import POINT_CHANNELS
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig_analysis.execution.cache import Cache
from affectrig_analysis.features.trials import has_physiology
from affectrig_analysis.features.video.tracks import Tracks
from affectrig_signals.face.trained import TrainedModels

MAX_EXCERPT_FRAMES = 900
FACE_BASELINE_SECONDS = 5.0
MIN_FOUND_SHARE = 0.5
MAX_FRAME_SECONDS = 0.25
"""A frame counts for the time until the next one, up to this, since a webcam slows down in the dark."""


@dataclass(frozen=True)
class Excerpt:
    """Consecutive frames of one video file."""

    video: str
    """The file's path, relative to the session's folder."""
    seconds: Times
    """Each frame's time within the file."""

    @property
    def name(self) -> str:
        return f"{self.video} {self.seconds[0]} {len(self.seconds)}"


@dataclass(frozen=True)
class VideoTools:
    """What is needed from outside a session's folder to score its video: the lab's models and the cached tracks."""

    trained: TrainedModels = field(default_factory=TrainedModels)
    cache_keys: dict[str, str] = field(default_factory=dict)
    """The cache key of each excerpt's track, by the excerpt's name."""
    cache: Path = Path()
    face_fault: str | None = None
    """The reason why no video could be tracked, if there is one."""
    body_fault: str | None = None

    def tracks(
        self, session: Session, run: str, contents: Contents, video: Recording, scoring: Scoring
    ) -> tuple[Samples, Tracks]:
        """Returns the indices of a video's tracked frames, and their tracks."""
        rows, cache = tracked_frames(session, run, contents, scoring)[video], Cache(self.cache)
        parts = [cache.require(self.cache_keys[excerpt.name], Tracks) for excerpt in excerpts_of(video, rows, session)]
        return rows, Tracks.concatenate(parts)


def face_baseline(attempt: Attempt, scoring: Scoring) -> tuple[float, float]:
    """The window of `scoring.baseline`, or else the last 5 s of the baseline screen, or else the 5 s before onset."""
    assert attempt.span
    start, end = attempt.baseline(scoring.baseline) or (attempt.span[0] - FACE_BASELINE_SECONDS, attempt.span[0])
    return (start if scoring.baseline else max(start, end - FACE_BASELINE_SECONDS)), end


def frame_durations(times: Times, rate: float) -> Times:
    """The time for which each frame counts."""
    return np.minimum(np.diff(times, append=np.inf), max(MAX_FRAME_SECONDS, 1 / (rate or 1)))


def covered_share(durations: Times, window: tuple[float, float]) -> float:
    """The share of a window that frames of these durations fill."""
    return min(float(durations.sum()) / (window[1] - window[0]), 1.0)


def needed_frames(
    contents: Contents, attempts: list[Attempt], scoring: Scoring
) -> dict[Recording, tuple[list[Attempt], Samples]]:
    """Assigns each trial to the face recording that covers it best.

    Returns, for each recording, its trials and the indices of the frames in their baselines and stimuli.
    """
    sources = [r for r in contents if len(r.times) and any(channel.kind == "face" for channel in r.channels)]
    assigned: dict[Recording, list[Attempt]] = {}
    frames: dict[Recording, list[Samples]] = {}
    for attempt in attempts:
        if not (attempt.span and sources):
            continue
        windows = face_baseline(attempt, scoring), attempt.span
        rows = {r: np.concatenate([np.arange(*np.searchsorted(r.times, w)) for w in windows]) for r in sources}
        coverage = {r: len(rows[r]) / (r.rate or 1) * _source_weight(r) for r in sources}
        best = max(sources, key=coverage.__getitem__)
        assigned.setdefault(best, []).append(attempt)
        frames.setdefault(best, []).append(rows[best])
    return {source: (assigned[source], np.unique(np.concatenate(frames[source]))) for source in assigned}


def _source_weight(source: Recording) -> float:
    """Another tracker's table is preferred to video, since the lab chose to add it, unless it yields no emotions."""
    if source.videos:
        return 1.0
    return 1.5 if {channel.name for channel in source.channels} & {"happiness", "z_0_3d", POINT_CHANNELS[0]} else 0.1


def tracked_frames(session: Session, run: str, contents: Contents, scoring: Scoring) -> dict[Recording, Samples]:
    """The frames to track in each video of a run. Excluded trials count, so that an exclusion keeps the cache valid."""
    attempts = [attempt for attempt in session.attempts() if attempt.run == run and has_physiology(attempt)]
    return {video: rows for video, (_, rows) in needed_frames(only_videos(contents), attempts, scoring).items()}


def only_videos(contents: Contents) -> Contents:
    """The body is tracked in the video also where another tracker's table gives the face."""
    return replace(contents, streams=[recording for recording in contents if recording.videos])


def excerpts_of(recording: Recording, rows: Samples, session: Session) -> Iterator[Excerpt]:
    """Splits these frames of a video recording into excerpts, at each gap and at each new file."""
    if not len(rows):
        return
    files = np.searchsorted([first for _, first in recording.videos], rows, "right") - 1
    breaks = np.flatnonzero((np.diff(rows) > 1) | (np.diff(files) > 0)) + 1
    for consecutive, file in zip(np.split(rows, breaks), files[np.r_[0, breaks]], strict=True):
        video = recording.videos[file][0].relative_to(session.folder).as_posix()
        for piece in np.array_split(consecutive, 1 + len(consecutive) // MAX_EXCERPT_FRAMES):
            yield Excerpt(video, recording.channel("video_time")[piece])
