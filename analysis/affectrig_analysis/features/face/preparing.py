"""Tracks all sessions' video before they are scored, in pieces that every core can share."""

from pathlib import Path

from affectrig.config.scoring import Scoring
from affectrig.errors import UserError
from affectrig.io.suffixes import CLIP_SUFFIXES
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.execution.inventory import Inventory
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.face.excerpts import Excerpt, FaceTools, session_excerpts
from affectrig_analysis.features.face.track import Track
from affectrig_analysis.features.face.trained import load_trained
from affectrig_analysis.features.face.weights import require_weights


def prepare_faces(study: Study, sessions: list[Session], inventory: Inventory, workers: Workers) -> list[FaceTools]:
    scoring = study.settings.scoring
    trained = load_trained([study.folder / name for name in scoring.face_trained])
    filmed = [s for s in sessions if any(path.suffix.lower() in CLIP_SUFFIXES for path in s.folder.rglob("*.*"))]
    if inventory.weights_fault or not filmed:
        return [FaceTools(trained, fault=inventory.weights_fault)] * len(sessions)
    model = study.folder / scoring.face_model if scoring.face_model else None
    planned = workers.map("Videos", _plan, filmed, Scoring(baseline=scoring.baseline), key=inventory.session_key)
    pieces = [(session, excerpt) for session, own in zip(filmed, planned, strict=True) for excerpt in own]
    keys = workers.fill(
        "Faces",
        _track,
        [(session.folder / excerpt.video, excerpt, model) for session, excerpt in pieces],
        key=lambda piece: (inventory.files.of_file(piece[0]), piece[1].seconds, inventory.face_model),
    )
    by_session: dict[Session, dict[str, str]] = {session: {} for session in sessions}
    for (session, excerpt), key in zip(pieces, keys, strict=True):
        by_session[session][excerpt.name] = key
    return [FaceTools(trained, own, workers.cache.folder) for own in by_session.values()]


def _plan(session: Session, scoring: Scoring) -> list[Excerpt]:
    try:
        return session_excerpts(Session(session.folder), scoring)
    except (UserError, OSError, ValueError, LookupError, TypeError):
        return []  # scoring that session will say what is wrong with it


def _track(piece: tuple[Path, Excerpt, Path | None]) -> Track:
    from affectrig_analysis.features.face.files import track_video

    path, excerpt, model = piece
    return track_video(path, excerpt.seconds, require_weights(), model)
