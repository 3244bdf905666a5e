"""Deletes all that a study holds of one person, or only their video."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from affectrig.errors import UserError
from affectrig.io.suffixes import CLIP_SUFFIXES
from affectrig.io.tables import TableRow, parse_number, read_table, write_table
from affectrig.people import exclusions
from affectrig.people.finding import fingerprints_of, folders_of, possible_copies, records_of, require_known_owner
from affectrig.people.log import EXPORTED, MERGED, RELABELLED, VIDEO_WITHDRAWN, WITHDRAWN, Log
from affectrig.people.pending import carry_out, finish_pending
from affectrig.people.roster import canonical_id, id_in
from affectrig.session import Session
from affectrig.store.identity import fingerprint, session_uuids
from affectrig.study import Study


def withdraw(study: Study, participant: str, video_only: bool, confirmed: bool) -> list[str]:
    """Unless `confirmed`, it only says what it would do."""
    lines = finish_pending(study)
    require_known_owner(study, participant)
    sessions, listed = study.sessions_of(participant), study.roster.find(participant)
    known_by = fingerprints_of(study, participant)
    doomed = _doomed(study, participant, known_by, video_only)
    if not (listed or doomed or sessions):
        if Log(study.folder).about(participant, WITHDRAWN):
            return [*lines, f"{participant} has withdrawn already."]
        raise UserError(f"there is no participant '{participant}'.", "See 'affectrig participants list'.")
    name = sessions[0].participant if sessions else listed.id if listed else participant
    what = [f"{path.relative_to(study.folder).as_posix()} ({_megabytes(path):,.1f} MB)" for path in doomed]
    what += [] if video_only else ["their rows in participants.csv, exclusions.csv and log.csv"]
    what += ["all of results/, with its cache and fitted models"] * (study.folder / "results").exists()
    links = [one for path in doomed for one in (path, *path.rglob("*")) if one.is_symlink()]
    elsewhere = [f"{link.resolve()}, of which only the link is in the study" for link in links]
    for path in possible_copies(study, name, folders_of(study, participant, known_by)):
        elsewhere.append(f"whatever is theirs in {path.relative_to(study.folder).as_posix()}")
    elsewhere += _out_of_reach(study, sessions, video_only)
    lines += study.roster.consent_notes(["consent_face"] * video_only)
    exclusion_rows(study)  # a fault in it must show before anything is deleted
    if confirmed:
        carry_out(
            study,
            "withdrawal",
            participant=name,
            video_only=video_only,
            sessions=" ".join(known_by),
        )
    return [
        *lines,
        f"{'Deleted' if confirmed else 'This would delete'}, of {name}:",
        *(f"  {line}" for line in what or ["nothing: there is no video"]),
        "affectrig cannot reach these copies. Delete them yourself:",
        *(f"  {line}" for line in elsewhere),
        "The receipt is in log.csv. Score again."
        if confirmed
        else "Nothing was changed. It cannot be undone: add --yes to do it.",
    ]


def apply(study: Study, participant: str, video_only: bool, sessions: str) -> None:
    log = Log(study.folder)
    # The receipt comes first, since it is what keeps these data from coming back.
    relabels = [] if video_only else log.about(participant, RELABELLED, VIDEO_WITHDRAWN)
    log.add(
        VIDEO_WITHDRAWN if video_only else WITHDRAWN,
        participant,
        f"sessions {sessions}" * bool(sessions),
        relabels,
    )
    trash = study.folder / ".deleting"
    doomed = _doomed(study, participant, sessions.split(), video_only)
    for number, path in enumerate(doomed, len(list(trash.glob("*")))):
        trash.mkdir(exist_ok=True)
        path.rename(trash / str(number))  # at once, so that half a session is never scored
    if trash.exists():
        shutil.rmtree(trash)
    if video_only:
        study.roster.set_cells(participant, {"consent_face": "no"})
    else:
        study.roster.restore(participant, None)
        rewrite_exclusions(study, participant, None)
        drop_locks(study, participant)


def fingerprints(session: Session) -> list[str]:
    """By which another PC's copy of it is known, whatever ID it has there. They tell nothing else."""
    return sorted(map(fingerprint, session_uuids(session.folder)))


def has_receipt(study: Study, session: Session, action: str) -> bool:
    own = set(fingerprints(session))
    return any(own.intersection(entry.detail.split()) for entry in Log(study.folder).entries(action))


def video_is_withdrawn(study: Study, session: Session) -> bool:
    """By the session itself, so that it holds under any ID."""
    log = Log(study.folder)
    if has_receipt(study, session, VIDEO_WITHDRAWN):
        return True
    # A visit on another PC is in no receipt.
    person = study.roster.find(session.participant) if log.about(session.participant, VIDEO_WITHDRAWN) else None
    return bool(person and not person.agrees_to("face"))


def _doomed(study: Study, participant: str, known_by: list[str], video_only: bool) -> list[Path]:
    folders = folders_of(study, participant, known_by)
    if video_only:
        return [path for folder in folders for path in _videos_in(folder)]
    return [*records_of(study, known_by), *folders]


def videos_of(session: Session) -> list[Path]:
    return _videos_in(session.folder)


def _videos_in(folder: Path) -> list[Path]:
    """An imported video goes with its whole import."""
    files = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in CLIP_SUFFIXES]
    return list(dict.fromkeys(path.parents[1] if path.parent.name == "files" else path for path in files))


def drop_locks(study: Study, participant: str) -> None:
    for lock in study.folder.glob(f"sessions/.locks/{canonical_id(participant)}.*"):
        lock.unlink(missing_ok=True)


def exclusion_rows(study: Study) -> list[TableRow]:
    path = study.folder / exclusions.NAME
    return read_table(path, ["participant"]) if path.exists() else []


def rewrite_exclusions(study: Study, participant: str, renamed: str | None, numbers: Sequence[int] = ()) -> None:
    """Their rows, or only those that name one of these sessions."""
    rows = exclusion_rows(study)
    own = [
        id_in(row["participant"]) == canonical_id(participant)
        and (not numbers or parse_number(row["session"]) in numbers)
        for row in rows
    ]
    kept = [
        row.cells | {"participant": renamed} if is_own else row.cells
        for row, is_own in zip(rows, own, strict=True)
        if renamed or not is_own
    ]
    if any(own):
        write_table(rows[0].file, kept, list(rows[0].cells))


def _out_of_reach(study: Study, sessions: list[Session], video_only: bool) -> list[str]:
    log = Log(study.folder)
    files = [path for session in sessions for path in session.folder.glob("imports/*/files/*")]
    originals = [path.name for path in files if not video_only or path.suffix.lower() in CLIP_SUFFIXES]
    return [
        *dict.fromkeys(f"the export of {entry.date} in {entry.detail}" for entry in log.entries(EXPORTED)),
        *dict.fromkeys(f"the other PC's study, merged from {entry.detail}" for entry in log.entries(MERGED)),
        *[f"the originals of {', '.join(originals)}"] * bool(originals),
        *["any video in rig-tests/, if they sat for it"] * (study.folder / "rig-tests").exists(),
        "backups, copies of the study or its results, and any tables or models from 'face' and 'face-train'",
    ]


def _megabytes(path: Path) -> float:
    return sum(one.stat().st_size for one in [path, *path.rglob("*")] if one.is_file()) / 1e6
