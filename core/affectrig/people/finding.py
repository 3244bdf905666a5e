"""Finds all that a study's folder holds of one person, by their sessions' UUIDs, wherever it was copied to."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from affectrig.io.copy_names import is_named_as_copy, visible_in
from affectrig.people.log import WITHDRAWN, Log
from affectrig.people.roster import canonical_id
from affectrig.store import register, result_list
from affectrig.store.identity import fingerprint, import_folders, import_identity, session_of_run, session_uuids
from affectrig.study import Study


def false_starts(study: Study, participant: str) -> list[Path]:
    folders = study.folder.glob("false-starts/sub-*_ses-*")
    return [f for f in sorted(folders) if canonical_id(f.name[4:].rpartition("_ses-")[0]) == canonical_id(participant)]


def fingerprints_of(study: Study, participant: str) -> list[str]:
    """Those of the person's sessions, including false starts, lost sessions and any that they have withdrawn."""
    folders = [*(session.folder for session in study.sessions_of(participant)), *false_starts(study, participant)]
    uuids = {uuid for folder in folders for uuid in session_uuids(folder)}
    entries = register.Register(study.folder).entries().values()
    uuids |= {entry.session_uuid for entry in entries if entry.is_of(participant)} - _others_uuids(study, participant)
    receipts = Log(study.folder).about(participant, WITHDRAWN)
    return sorted({*map(fingerprint, uuids), *(word for entry in receipts for word in entry.detail.split()[1:])})


def folders_of(study: Study, participant: str, fingerprints: Collection[str]) -> list[Path]:
    """The person's folders, and each copy of one of their sessions, runs or imports."""
    own = [f for f in study.folder.glob("sessions/sub-*") if canonical_id(f.name[4:]) == canonical_id(participant)]
    own += false_starts(study, participant)
    others = _others_uuids(study, participant)
    imports = {import_identity(item) for s in study.sessions_of(participant) for item in import_folders(s.folder)}
    copies = []
    for place, subfolders, files in os.walk(study.folder):
        folder = Path(place)
        if folder == study.folder:
            subfolders[:] = sorted(set(subfolders) - {"results", ".deleting"})
            continue
        uuids = session_uuids(folder) | {session_of_run(folder)} - {""}
        is_copy = any(fingerprint(uuid) in fingerprints for uuid in uuids)
        if "import.json" in files and import_identity(folder) in imports:
            # One vendor's file can cover several people.
            is_copy = not session_uuids(folder.parent.parent) & others
        if folder.name.startswith("sub-") and _is_named_after(folder, participant):
            is_copy = is_copy or _holds_only(folder, fingerprints, others)
        if is_copy and folder not in own:
            copies.append(folder)
        if is_copy or folder in own:
            subfolders.clear()
    # The originals go last, so that an interrupted withdrawal still knows their imports.
    return [*_with_emptied_parents(copies), *own]


def records_of(study: Study, fingerprints: Collection[str]) -> list[Path]:
    """The person's files in the register and in copies of it, and copies of results/."""
    found = []
    for path in study.folder.rglob(f"{register.FOLDER}*/*.json"):
        uuids = re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", path.name)
        if any(fingerprint(uuid) in fingerprints for uuid in uuids):
            found.append(path)
    copies = (folder for folder in visible_in(study.folder) if is_named_as_copy(folder.name, "results"))
    return [*sorted(found), *(folder for folder in copies if (folder / result_list.NAME).exists())]


def possible_copies(study: Study, participant: str, deleted: Collection[Path]) -> list[Path]:
    """What may be about the person, but has no UUID that proves it."""
    folders = [f for f in visible_in(study.folder / "sessions") if _is_named_after(f, participant) and f not in deleted]
    others = _others_uuids(study, participant)
    found = [f for f in folders if not any(session_uuids(inside) & others for inside in visible_in(f))]
    for path in study.folder.glob("*.csv"):
        if any(is_named_as_copy(path.stem, table) for table in ("participants", "exclusions", "log")):
            found.append(path)
    return found


def _others_uuids(study: Study, participant: str) -> set[str]:
    others = (s for s in study.sessions() if canonical_id(s.participant) != canonical_id(participant))
    return {uuid for session in others for uuid in session_uuids(session.folder)}


def _is_named_after(folder: Path, participant: str) -> bool:
    return folder.name == f"sub-{participant}" or is_named_as_copy(folder.name, f"sub-{participant}")


def _holds_only(folder: Path, fingerprints: Collection[str], others: set[str]) -> bool:
    """Whether a folder that is named like the person's holds their sessions, or only fragments without a UUID."""
    uuids = {uuid for inside in visible_in(folder) for uuid in session_uuids(inside)}
    if not uuids:
        return " " in folder.name  # otherwise it may be another ID, such as 01-b
    return not uuids & others and all(fingerprint(uuid) in fingerprints for uuid in uuids)


def _with_emptied_parents(copies: list[Path]) -> list[Path]:
    """A participant's folder that holds nothing but these copies goes in their place, since its name is an ID."""
    parents = {copy.parent for copy in copies if re.match("(Copy of )?sub-", copy.parent.name)}
    emptied = {parent for parent in parents if set(visible_in(parent)) <= set(copies)}
    return sorted({copy.parent if copy.parent in emptied else copy for copy in copies})
