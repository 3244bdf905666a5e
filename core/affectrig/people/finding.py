"""Finds everything that a study's folder holds of one person, including copies, by their sessions' UUIDs."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from affectrig.errors import UserError
from affectrig.io.copy_names import is_named_as_copy, visible_in
from affectrig.people.identifying import Identifying
from affectrig.people.log import WITHDRAWN, Log
from affectrig.people.roster import ID_PATTERN, same_id
from affectrig.session import Session
from affectrig.store import register, result_list
from affectrig.store.identity import (
    fingerprint,
    import_folders,
    import_identity,
    run_name,
    session_of_run,
    session_uuid,
    session_uuids,
)
from affectrig.study import Study, has_session_name, session_folders


def require_known_owner(study: Study, participant: str) -> None:
    """Refuse if a session was moved by hand to or from this person, since it may then be someone else's."""
    folders = session_folders(study.folder, study.roster)
    sessions = [*folders.sessions, *map(Session, filter(has_session_name, folders.unknown))]
    for moved in register.Register(study.folder).moved(sessions):
        if same_id(moved.recorded_as, participant) or same_id(moved.session.participant, participant):
            raise UserError(str(moved), "Then withdraw again.")


def false_starts(study: Study, participant: str) -> list[Path]:
    """List the person's folders under false-starts/."""
    folders = sorted(study.folder.glob("false-starts/sub-*_ses-*"))
    return [folder for folder in folders if same_id(folder.name[4:].rpartition("_ses-")[0], participant)]


def fingerprints_of(study: Study, participant: str) -> list[str]:
    """List the fingerprints of the person's sessions, including false starts and lost or withdrawn sessions."""
    folders = [*(session.folder for session in study.sessions_of(participant)), *false_starts(study, participant)]
    uuids = {uuid for folder in folders for uuid in session_uuids(folder)}
    entries = register.Register(study.folder).entries().values()
    uuids |= {entry.session_uuid for entry in entries if entry.is_of(participant)} - set(
        _other_owners(study, participant)
    )
    receipts = Log(study.folder).about(participant, WITHDRAWN)
    return sorted({*map(fingerprint, uuids), *(word for entry in receipts for word in entry.detail.split()[1:])})


def folders_of(study: Study, participant: str, fingerprints: Collection[str]) -> list[Path]:
    """List the person's folders, and each copy of one of their sessions, runs or imports.

    Raises a UserError if any of them also holds someone else's data.
    """
    originals = [folder for folder in study.folder.glob("sessions/sub-*") if same_id(folder.name[4:], participant)]
    originals += false_starts(study, participant)
    sessions = study.sessions_of(participant)
    imports = {import_identity(folder) for session in sessions for folder in import_folders(session.folder)}
    runs = {name for session in sessions for name in session.run_names} - {"imported"}

    def is_copy(folder: Path, files: list[str]) -> bool:
        if "session.json" in files and session_uuid(folder):
            return any(fingerprint(uuid) in fingerprints for uuid in session_uuids(folder))
        if "run.json" in files and (uuid := session_of_run(folder)):
            return fingerprint(uuid) in fingerprints
        if "import.json" in files and import_identity(folder) in imports:
            # The same vendor's file may also have been imported into someone else's session.
            return all(fingerprint(uuid) in fingerprints for uuid in session_uuids(folder.parent.parent))
        return folder.parent.name == "runs" and run_name(folder) in runs  # a run that was copied in part

    copies = []
    for folder, subfolders, files in _walk(study):
        if folder in originals:
            subfolders.clear()
        elif is_copy(folder, files):
            copies.append(folder)
            subfolders.clear()
    # The originals go last, so that an interrupted withdrawal can still recognise their runs and imports.
    folders = [*_with_emptied_parents(copies), *originals]
    _require_nobody_else(study, participant, fingerprints, folders)
    return folders


def _records_of(study: Study, fingerprints: Collection[str]) -> list[Path]:
    """List the person's files in the register and in copies of it, and all copies of results/."""
    found = []
    for path in study.folder.rglob(f"{register.FOLDER}*/*.json"):
        uuids = re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", path.name)
        if any(fingerprint(uuid) in fingerprints for uuid in uuids):
            found.append(path)
    copies = (folder for folder in visible_in(study.folder) if is_named_as_copy(folder.name, "results"))
    return [*sorted(found), *(folder for folder in copies if (folder / result_list.NAME).exists())]


def possible_copies(study: Study, participant: str, deleted: Collection[Path]) -> list[Path]:
    """List folders and tables that may hold the person's data, but have no UUID to prove it. They are never deleted."""
    others, found = _other_owners(study, participant), []
    for folder, subfolders, _ in _walk(study):
        if folder in deleted:
            subfolders.clear()
        elif _is_named_after(folder, participant):
            if not any(session_uuids(inside) & others.keys() for inside in visible_in(folder)):
                found.append(folder)
            subfolders.clear()
    for path in study.folder.glob("*.csv"):
        if any(is_named_as_copy(path.stem, table) for table in ("participants", "exclusions", "log")):
            found.append(path)
    return sorted(found)


def _walk(study: Study) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Walk through all folders inside the study, apart from those that a withdrawal deletes whole."""
    for place, subfolders, files in os.walk(study.folder):
        if Path(place) == study.folder:
            subfolders[:] = sorted(set(subfolders) - {"results", ".deleting"})
        else:
            yield Path(place), subfolders, files


def _other_owners(study: Study, participant: str) -> dict[str, str]:
    """Return the participant of each session that is someone else's, by the session's UUID."""
    owners = {entry.session_uuid: entry.participant for entry in register.Register(study.folder).entries().values()}
    owners |= {uuid: session.participant for session in study.sessions() for uuid in session_uuids(session.folder)}
    return {uuid: owner for uuid, owner in owners.items() if not same_id(owner, participant)}


def _require_nobody_else(study: Study, participant: str, fingerprints: Collection[str], folders: list[Path]) -> None:
    """Refuse if another participant's data lie inside these folders, as after an accidental move."""
    others = _other_owners(study, participant)
    for folder in (Path(place) for top in folders for place, _, _ in os.walk(top)):
        uuid = session_uuid(folder) or session_of_run(folder)
        if not uuid or fingerprint(uuid) in fingerprints:
            continue
        named = re.fullmatch(f"sub-({ID_PATTERN})", folder.parent.name)
        owner = others.get(uuid) or (named[1] if named else participant)
        if not same_id(owner, participant):
            raise UserError(
                f"this folder holds data of participant {owner}, and lies among those of {participant}.",
                "Move it back to where it belongs, or out of the study if it is a copy. Then withdraw again.",
                file=folder,
            )


def _is_named_after(folder: Path, participant: str) -> bool:
    return folder.name == f"sub-{participant}" or is_named_as_copy(folder.name, f"sub-{participant}")


def _with_emptied_parents(copies: list[Path]) -> list[Path]:
    """Replace the copies by the participant's or session's folder that holds nothing else, since its name is an ID."""
    parents = {copy.parent for copy in copies if re.search("(^| )(sub-|ses-|runs$|imports$)", copy.parent.name)}
    emptied = {parent for parent in parents if set(visible_in(parent)) <= set(copies)}
    if not emptied:
        return sorted(copies)
    return _with_emptied_parents(list({copy.parent if copy.parent in emptied else copy for copy in copies}))


def paths_to_delete(
    study: Study, participant: str, fingerprints: Collection[str], only: Collection[Identifying]
) -> list[Path]:
    """List the files and folders that a withdrawal deletes, apart from results/. With no `only`, that is all."""
    folders = folders_of(study, participant, fingerprints)
    if only:
        return [path for kind in only for folder in folders for path in kind.files_in(folder)]
    return [*_records_of(study, fingerprints), *folders]
