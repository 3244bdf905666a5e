"""Tracks the face and the body in all sessions' videos before they are scored."""

from dataclasses import replace
from pathlib import Path

from affectrig.config.scoring import Scoring
from affectrig.errors import UserError
from affectrig.io.files import typed_path
from affectrig.io.suffixes import CLIP_SUFFIXES
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.execution.fingerprints import source_digest
from affectrig_analysis.execution.inventory import Inventory
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.video.excerpts import Excerpt, VideoTools, excerpts_of, tracked_frames
from affectrig_analysis.features.video.tracks import Trackers, Tracks
from affectrig_signals.face.trained import load_trained
from affectrig_signals.weights import weights_fault, weights_folder

_TRACKING_PACKAGES = (
    "affectrig_signals.face",
    "affectrig_signals.pose",
    "affectrig_signals.vision",
    "affectrig.io.media",
    "affectrig_analysis.features.video",
)
_TRACKING_LIBRARIES = ("av", "opencv-python-headless", "ai-edge-litert")
"""Tracking takes hours, so it is repeated only when a release changes one of these."""


def prepare_videos(study: Study, sessions: list[Session], inventory: Inventory, workers: Workers) -> list[VideoTools]:
    """Tracks each excerpt that the cache lacks, and returns what each session needs to score its video."""
    scoring = study.settings.scoring
    trained = load_trained([typed_path(study.folder, name) for name in scoring.face_trained])
    filmed = [s for s in sessions if any(path.suffix.lower() in CLIP_SUFFIXES for path in s.folder.rglob("*.*"))]
    tools = VideoTools(trained, {}, workers.cache.folder, weights_fault("face"), weights_fault("pose"))
    if tools.face_fault or not filmed:
        return [tools] * len(sessions)
    model = typed_path(study.folder, scoring.face_model) if scoring.face_model else None
    trackers = Trackers(weights_folder(), not tools.body_fault, model, trained)
    lab_models = inventory.face_model, trained.points, trained.units and trained.units.texture
    planned = workers.map("Videos", _excerpts, filmed, Scoring(baseline=scoring.baseline), key=inventory.session_key)
    jobs = [(session, excerpt) for session, excerpts in zip(filmed, planned, strict=True) for excerpt in excerpts]
    keys = workers.fill(
        "Faces and bodies",
        _track_excerpt,
        [(session.folder / excerpt.video, excerpt, trackers) for session, excerpt in jobs],
        key=lambda job: (inventory.files.of_file(job[0]), job[1].seconds, trackers.has_body, lab_models),
        version=source_digest(_TRACKING_PACKAGES, _TRACKING_LIBRARIES),
    )
    keys_by_session: dict[Session, dict[str, str]] = {session: {} for session in sessions}
    for (session, excerpt), key in zip(jobs, keys, strict=True):
        keys_by_session[session][excerpt.name] = key
    return [replace(tools, cache_keys=cache_keys) for cache_keys in keys_by_session.values()]


def _excerpts(session: Session, scoring: Scoring) -> list[Excerpt]:
    try:
        session = Session(session.folder)  # a new object, so that the caller's does not keep what is loaded here
        return [
            excerpt
            for run, contents in session.recordings()
            for recording, rows in tracked_frames(session, run.name, contents, scoring).items()
            for excerpt in excerpts_of(recording, rows, session)
        ]
    except (UserError, OSError, ValueError, LookupError, TypeError):
        return []  # scoring this session will report what is wrong with it


def _track_excerpt(job: tuple[Path, Excerpt, Trackers]) -> Tracks:
    # Imported here, so that a study without video does not wait for OpenCV and PyAV to load.
    from affectrig_analysis.features.video.decoding import track_video

    path, excerpt, trackers = job
    return track_video(path, trackers, excerpt.seconds)
