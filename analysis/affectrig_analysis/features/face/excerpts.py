"""The stretches of video that a session's trials need. They are tracked first, and wait in the cache."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from affectrig.config.scoring import Scoring
from affectrig.data.face_points import POINT_CHANNELS
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig_analysis.execution.cache import Cache
from affectrig_analysis.features.face.track import Track
from affectrig_analysis.features.face.trained import Trained
from affectrig_analysis.features.trials import has_physiology

FRAMES_IN_AN_EXCERPT = 900
BASELINE_SECONDS = 5.0


@dataclass(frozen=True)
class Excerpt:
    video: str
    """From the session's folder."""
    seconds: Times
    """Each frame's time in the file."""

    @property
    def name(self) -> str:
        return f"{self.video} {self.seconds[0]} {len(self.seconds)}"


@dataclass(frozen=True)
class FaceTools:
    """What a session needs from outside its folder to score its face."""

    trained: Trained = field(default_factory=Trained)
    keys: dict[str, str] = field(default_factory=dict)
    """Where in the cache each excerpt's track is, by its name."""
    cache: Path = Path()
    fault: str = ""
    """Why no video was tracked."""

    def track(self, excerpt: Excerpt) -> Track:
        track: Track = Cache(self.cache).require(self.keys[excerpt.name], Track)
        return track


def face_baseline(attempt: Attempt, scoring: Scoring) -> tuple[float, float]:
    """The last five seconds of the baseline. With no baseline screen, those before the onset."""
    assert attempt.span
    start, end = attempt.baseline(scoring.baseline) or (attempt.span[0] - BASELINE_SECONDS, attempt.span[0])
    return (start if scoring.baseline else max(start, end - BASELINE_SECONDS)), end


def needed_frames(
    contents: Contents, attempts: list[Attempt], scoring: Scoring
) -> dict[Recording, tuple[list[Attempt], Samples]]:
    """Each trial goes to one source that covers it: another tracker's table first, since the lab chose to add it."""
    sources = [r for r in contents if len(r.times) and any(channel.kind == "face" for channel in r.channels)]
    found: dict[Recording, tuple[list[Attempt], list[Samples]]] = {}
    for attempt in filter(lambda attempt: attempt.span and sources, attempts):
        assert attempt.span
        windows = face_baseline(attempt, scoring), attempt.span
        rows = {r: np.concatenate([np.arange(*np.searchsorted(r.times, w)) for w in windows]) for r in sources}
        seconds = {r: len(rows[r]) / (r.rate or 1) * _preference(r) for r in sources}
        best = max(sources, key=seconds.__getitem__)
        own = found.setdefault(best, ([], []))
        own[0].append(attempt)
        own[1].append(rows[best])
    return {recording: (own, np.unique(np.concatenate(rows))) for recording, (own, rows) in found.items()}


def _preference(source: Recording) -> float:
    gives_emotions = {channel.name for channel in source.channels} & {"happiness", "z_0_3d", POINT_CHANNELS[0]}
    return 1.0 if source.videos else 1.5 if gives_emotions else 0.1


def excerpts_of(recording: Recording, rows: Samples, session: Session) -> Iterator[Excerpt]:
    firsts = [first for _, first in recording.videos]
    files = np.searchsorted(firsts, rows, "right") - 1
    for run in (
        np.split(np.arange(len(rows)), np.flatnonzero((np.diff(rows) > 1) | (np.diff(files) > 0)) + 1)
        if len(rows)
        else []
    ):
        video = recording.videos[files[run[0]]][0].relative_to(session.folder).as_posix()
        for piece in np.array_split(rows[run], 1 + len(run) // FRAMES_IN_AN_EXCERPT):
            yield Excerpt(video, recording.channel("video_time")[piece])


def tracked_frames(session: Session, run: str, contents: Contents, scoring: Scoring) -> dict[Recording, Samples]:
    """Of each video. Those of excluded trials too, so that an exclusion makes no new work."""
    attempts = [attempt for attempt in session.attempts() if attempt.run == run and has_physiology(attempt)]
    return {video: rows for video, (_, rows) in needed_frames(contents, attempts, scoring).items() if video.videos}


def session_excerpts(session: Session, scoring: Scoring) -> list[Excerpt]:
    return [
        excerpt
        for run, contents in session.recordings()
        for recording, rows in tracked_frames(session, run.name, contents, scoring).items()
        for excerpt in excerpts_of(recording, rows, session)
    ]
