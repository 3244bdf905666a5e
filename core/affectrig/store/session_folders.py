"""Sorts the folders under sessions/ into sessions, copies of them, and unknown folders."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from affectrig.io.copy_names import is_named_as_copy, visible_in
from affectrig.people.roster import ID_PATTERN, Roster, canonical_id
from affectrig.session import Session
from affectrig.store.identity import session_slot, session_uuids
from affectrig.store.register import Register


@dataclass
class SessionFolders:
    sessions: list[Session] = field(default_factory=list)
    """One for each UUID."""
    copies: dict[Path, list[Path]] = field(default_factory=dict)
    """The other folders with a session's UUID, by that session's folder."""
    unknown: list[Path] = field(default_factory=list)


def session_folders(study_folder: Path, roster: Roster) -> SessionFolders:
    found, candidates = SessionFolders(), list[Path]()
    for person in filter(Path.is_dir, visible_in(study_folder / "sessions")):
        if session_uuids(person):
            candidates.append(person)
        else:
            candidates += [folder for folder in visible_in(person) if folder.is_dir() and visible_in(folder)]
            if not (_is_participant_folder(person) or any(path.is_dir() for path in visible_in(person))):
                found.unknown.append(person)
    uuids = {folder: session_uuids(folder) for folder in candidates}
    named = [session for session in map(Session, filter(has_session_name, candidates)) if session.exists()]
    every_uuid = [uuid for session in named for uuid in uuids[session.folder]]
    if len(set(every_uuid)) < len(every_uuid) or any("-" in session.participant for session in named):
        named = _originals_first(named, uuids, Register(study_folder), roster)
    originals: dict[str, Path] = {}
    for session in named:
        if not uuids[session.folder] & originals.keys():
            found.sessions.append(session)
            originals |= dict.fromkeys(uuids[session.folder], session.folder)
    for folder in sorted(set(candidates) - {session.folder for session in found.sessions}):
        if shared := uuids[folder] & originals.keys():
            found.copies.setdefault(originals[min(shared)], []).append(folder)
        else:
            found.unknown.append(folder)
    return found


def _is_participant_folder(folder: Path) -> bool:
    return bool(re.fullmatch(f"sub-{ID_PATTERN}", folder.name))


def has_session_name(folder: Path) -> bool:
    return _is_participant_folder(folder.parent) and bool(re.fullmatch(r"ses-[0-9]+", folder.name))


def _originals_first(
    sessions: list[Session], uuids: dict[Path, set[str]], register: Register, roster: Roster
) -> list[Session]:
    """Sort sessions so that an original comes before its copies, and leave out those that are named as copies.

    OneDrive's 'sub-01-LAB-PC' is a valid ID, so the register and the roster must tell which folder is the original.
    """
    slots = {canonical_id(person.id): person.slot for person in roster.read()}
    registered = {entry.session_uuid: entry for entry in register.entries().values()}
    folders_with = Counter(uuid for session in sessions for uuid in uuids[session.folder])
    ranks = {}
    for session in sessions:
        name, its_uuids = session.participant, uuids[session.folder]
        entries = [registered[uuid] for uuid in its_uuids if uuid in registered]
        known_as = [entry.participant for entry in entries] if its_uuids else [other.participant for other in sessions]
        is_listed = canonical_id(name) in slots
        if not is_listed and any(is_named_as_copy(name, original) for original in known_as):
            continue
        is_registered = any(entry.is_of(name) and entry.session == session.number for entry in entries)
        is_in_doubt = is_listed and not is_registered and any(folders_with[uuid] > 1 for uuid in its_uuids)
        has_their_slot = is_in_doubt and session_slot(session.folder) == slots[canonical_id(name)]
        ranks[session] = (not is_registered, not is_listed, not has_their_slot, len(name), name, session.number)
    return sorted(ranks, key=ranks.__getitem__)
