"""Withdrawal of consent: deletes all that a study holds of one person, or only their video or voice."""

from collections.abc import Collection
from pathlib import Path

from affectrig.errors import UserError
from affectrig.people.exclusions import exclusion_rows
from affectrig.people.finding import fingerprints_of, folders_of, paths_to_delete, possible_copies, require_known_owner
from affectrig.people.identifying import IDENTIFYING, VIDEO, VOICE, Identifying
from affectrig.people.log import EXPORTED, MERGED, TRAINED, WITHDRAWN, Log
from affectrig.people.pending import carry_out, finish_pending
from affectrig.phrases import first_few
from affectrig.session import Session
from affectrig.store.identity import fingerprint, session_uuids
from affectrig.study import Study


def withdraw(study: Study, participant: str, only: Collection[Identifying], confirmed: bool) -> list[str]:
    """Withdraw a participant, and return lines that say what was deleted. Unless `confirmed`, nothing is changed."""
    lines = finish_pending(study)
    require_known_owner(study, participant)
    sessions, listed = study.sessions_of(participant), study.roster.find(participant)
    fingerprints = fingerprints_of(study, participant)
    paths = paths_to_delete(study, participant, fingerprints, only)
    if not (listed or paths or sessions):
        if Log(study.folder).about(participant, WITHDRAWN):
            return [*lines, f"{participant} has withdrawn already."]
        raise UserError(f"there is no participant '{participant}'.", "See 'affectrig participants list'.")
    name = sessions[0].participant if sessions else listed.id if listed else participant
    deleted = [f"{path.relative_to(study.folder).as_posix()} ({_megabytes(path):,.1f} MB)" for path in paths]
    if only:
        lines += study.roster.consent_notes(f"consent_{kind.consent}" for kind in only)
    else:
        deleted.append("their rows in participants.csv, exclusions.csv and log.csv")
    if (study.folder / "results").exists():
        deleted.append("all of results/, with its cache and fitted models")
    links = [inside for path in paths for inside in (path, *path.rglob("*")) if inside.is_symlink()]
    elsewhere = [f"{link.resolve()}, of which only the link is in the study" for link in links]
    for path in possible_copies(study, name, folders_of(study, participant, fingerprints)):
        elsewhere.append(f"whatever is theirs in {path.relative_to(study.folder).as_posix()}")
    elsewhere += _out_of_reach(study, sessions, only)
    exclusion_rows(study.folder)  # an error in that table must be raised before anything is deleted
    if confirmed:
        flags = {f"{kind.name}_only": kind in only for kind in IDENTIFYING}
        carry_out(study, "withdrawal", participant=name, sessions=" ".join(fingerprints), **flags)
    return [
        *lines,
        f"{'Deleted' if confirmed else 'This would delete'}, of {name}:",
        *(f"  {line}" for line in deleted or ["nothing: there is no such recording"]),
        "affectrig cannot reach these copies. Delete them yourself:",
        *(f"  {line}" for line in elsewhere),
        "The receipt is in log.csv. Score again."
        if confirmed
        else "Nothing was changed. It cannot be undone: add --yes to do it.",
    ]


def _out_of_reach(study: Study, sessions: list[Session], only: Collection[Identifying]) -> list[str]:
    """List the places outside the study's sessions that may hold the person's data."""
    log = Log(study.folder)
    places = [f"the export of {entry.date} in {entry.detail}" for entry in log.entries(EXPORTED)]
    places += [f"the other PC's study, merged from {entry.detail}" for entry in log.entries(MERGED)]
    theirs = {fingerprint(uuid) for session in sessions for uuid in session_uuids(session.folder)}
    for entry in log.entries(TRAINED):
        path, _, trained_on = entry.detail.rpartition(" from ")
        if theirs.intersection(trained_on.split()):
            places.append(
                f"the model of {entry.date} in {path}, which was trained on them, and its copies. Train it again"
            )
    files = [path for session in sessions for path in session.folder.glob("imports/*/files/*")]
    if originals := [path.name for path in files if not only or any(kind.includes(path) for kind in only)]:
        places.append(f"the originals of {first_few(originals, 8)}")
    if VOICE in only and VIDEO not in only and (videos := [path.name for path in files if VIDEO.includes(path)]):
        places.append(f"any sound in the imported {first_few(videos, 8)}, which --video would delete")
    if (study.folder / "rig-tests").exists():
        places.append("any video or sound in rig-tests/, if they sat for it")
    places.append(
        "backups, copies of the study or its results, and any tables or models from 'face', 'pose', 'voice' and "
        "'face-train'"
    )
    return list(dict.fromkeys(places))


def _megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6
