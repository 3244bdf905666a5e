"""A study's folder: its settings, its rig and its sessions."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice
from os import PathLike
from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.config.rig_keys import load_rig
from affectrig.config.study_file import StudySettings
from affectrig.config.yaml_file import YamlFile
from affectrig.errors import FaultList, UserError
from affectrig.io.copy_names import is_named_as_copy, visible_in
from affectrig.people.identifying import IDENTIFYING, Identifying
from affectrig.people.log import WITHDRAWN, Log
from affectrig.people.roster import (
    ID_PATTERN,
    RESERVED_COLUMNS,
    IdSet,
    Roster,
    canonical_id,
    check_id,
    confusable,
    same_id,
)
from affectrig.session import Session
from affectrig.store.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig.store.identity import session_slot, session_uuids
from affectrig.store.register import Register


class Study:
    """A study: a folder with study.yaml, the roster, and the sessions that were recorded or imported.

    Parameters
    ----------
    folder : path-like
        The study's folder, or its study.yaml.
    protocol : str
        The file in that folder from which the settings are read.

    Attributes
    ----------
    folder : pathlib.Path
        The study's folder.
    settings : StudySettings
        The contents of study.yaml. They are read and validated on first use.

    Raises
    ------
    UserError
        If the folder has no study.yaml.

    Examples
    --------
    >>> study = Study("first-study")
    >>> [session.participant for session in study.sessions()]
    ['01', '02']
    """

    def __init__(self, folder: str | PathLike[str], protocol: str = "study.yaml"):
        folder = Path(folder)
        self._protocol = protocol
        self.folder = folder.parent if folder.name == "study.yaml" else folder
        self.roster = Roster(self.folder / "participants.csv")
        if not (self.folder / "study.yaml").is_file():
            above = next(
                (parent for parent in self.folder.resolve().parents if (parent / "study.yaml").is_file()), None
            )
            remedy = f"Did you mean {above}?" if above else "Check the path, or make one with 'affectrig init'."
            raise UserError("this is no study: it has no study.yaml.", remedy, file=self.folder)

    @cached_property
    def file(self) -> YamlFile:
        """The parsed study.yaml, which knows the line of each key."""
        return YamlFile(self.folder / self._protocol)

    @cached_property
    def settings(self) -> StudySettings:
        """The validated contents of study.yaml."""
        settings = self.file.load(StudySettings)
        faults = FaultList()
        for keys, message in settings.cross_faults((*TRIAL_COLUMNS, *TRIAL_DETAILS), RESERVED_COLUMNS):
            faults.add(self.file.error(keys, message))
        faults.raise_any()
        if settings.assignment is None and len(settings.assigning_blocks) > 1:
            return settings.model_copy(update={"assignment": self._assignment_so_far()})
        return settings

    def _assignment_so_far(self) -> str:
        """Return the `assignment` that earlier sessions used, so that every slot keeps its plan."""
        for session in self.sessions():
            with suppress(UserError):
                if StudySettings.model_validate(session.info.study).ran_together:
                    return "together"
        return "crossed"

    def rig(self, choice: str = "") -> tuple[Rig, Path]:
        """Load a rig.

        Parameters
        ----------
        choice : str
            A rig file, or 'simulated' for the study's rig with simulated devices. The default is the study's rig.yaml.

        Returns
        -------
        rig : Rig
            The validated settings.
        path : pathlib.Path
            The rig's file.
        """
        default = self.folder / "rig.yaml"
        if choice.lower() == "simulated":
            rig = load_rig(default) if default.exists() else Rig(format=1)
            return rig.simulated(self.settings.scoring.electrodes, self.settings.has_speech), default
        path = default if not choice else Path(choice) if Path(choice).exists() else self.folder / choice
        if choice and not path.suffix and not path.exists():
            raise UserError(f"there is no rig '{choice}'.", "Give --rig a YAML file, or the word 'simulated'.")
        return load_rig(path), path

    def sessions(self) -> list[Session]:
        """List the study's sessions.

        Returns
        -------
        list of Session
            Sorted by participant and number. A session whose folder was copied is listed once.
        """
        sessions = session_folders(self.folder, self.roster).sessions
        return sorted(sessions, key=lambda session: (_natural_order(session.participant), session.number))

    def sessions_of(self, participant: str) -> list[Session]:
        """List one participant's sessions. Case and leading zeros in the ID are ignored."""
        return [session for session in self.sessions() if same_id(session.participant, participant)]

    def withdrawn_recordings(self, session: Session) -> list[Identifying]:
        """List the kinds of recording that the participant has withdrawn, under whichever ID the session had then."""
        log, withdrawn = Log(self.folder), []
        for kind in IDENTIFYING:
            # The receipt does not list a visit that was still on another PC.
            person = self.roster.find(session.participant) if log.about(session.participant, kind.receipt) else None
            if log.has_receipt(session.folder, kind.receipt) or (person and not person.agrees_to(kind.consent)):
                withdrawn.append(kind)
        return withdrawn

    def is_withdrawn(self, session: Session, path: Path) -> bool:
        """Whether this file of a session is a video or a sound that the participant has withdrawn."""
        is_identifying = any(kind.includes(path) for kind in IDENTIFYING)
        return is_identifying and any(kind.includes(path) for kind in self.withdrawn_recordings(session))

    def unused_ids(self, prefix: str = "") -> Iterator[str]:
        """Yield the IDs 01, 02 … after the prefix, apart from those that are listed, have data or have withdrawn."""
        people = [*(p.id for p in self.roster.read()), *(session.participant for session in self.sessions())]
        taken = IdSet([*people, *(entry.participant for entry in Log(self.folder).entries(WITHDRAWN))])
        return (name for number in count(1) if (name := f"{prefix}{number:02}") not in taken)

    def list_ahead(self, people: int) -> list[str]:
        """Add this many new IDs to the roster, each with a slot, and return them."""
        names = list(islice(self.unused_ids(), people))
        self.roster.add(names)
        return names

    def session(self, participant: str, number: int = 1) -> Session:
        """Get one session, whether or not it has been run yet.

        Parameters
        ----------
        participant : str
            The participant's ID.
        number : int
            Which of their visits it is, counted from 1.

        Returns
        -------
        Session
            The session. Its ``exists()`` says whether it has been begun.

        Raises
        ------
        UserError
            If the ID is invalid, has withdrawn, or differs from a known one only in case or leading zeros.
        """
        check_id(participant)
        if Log(self.folder).about(participant, WITHDRAWN):
            raise UserError(
                f"participant {participant} has withdrawn, and that ID is not used again.", "Choose another."
            )
        # A folder keeps the spelling that a spreadsheet may have changed in the roster.
        spellings = [folder.name.removeprefix("sub-") for folder in self.folder.glob("sessions/sub-*")]
        matches = [known for known in spellings if same_id(known, participant)]
        listed = None if matches else self.roster.find(participant)
        # A spreadsheet saves 02 as 2, so the roster's spelling of a plain number says nothing.
        if listed and not (listed.id.isdecimal() and listed.id == canonical_id(participant)):
            matches = [listed.id]
        if matches and participant not in matches:
            raise confusable(participant, matches[0])
        session = Session(self.folder / "sessions" / f"sub-{participant}" / f"ses-{number}")
        if session.exists() and all(known.folder != session.folder for known in self.sessions()):
            remedy = "'affectrig check' says more. Move it out of the study, or give it its right name."
            raise UserError("this folder is a copy of another session's.", remedy, file=session.folder)
        return session


def _natural_order(text: str) -> str:
    """Return a sort key under which p2 comes before p10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(32), text)


@dataclass
class SessionFolders:
    """The folders under sessions/, sorted into sessions, copies of them, and unknown folders."""

    sessions: list[Session] = field(default_factory=list)
    """One session for each UUID."""
    copies: dict[Path, list[Path]] = field(default_factory=dict)
    """For each session's folder, the other folders with the same UUID."""
    unknown: list[Path] = field(default_factory=list)


def session_folders(study_folder: Path, roster: Roster) -> SessionFolders:
    """Find the sessions in a study. A session is identified by its UUID, and not by its folder's name."""
    found, candidates = SessionFolders(), list[Path]()
    for person in filter(Path.is_dir, visible_in(study_folder / "sessions")):
        if session_uuids(person):  # a session that lies directly in sessions/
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
    """Whether a path ends like sub-01/ses-1."""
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
