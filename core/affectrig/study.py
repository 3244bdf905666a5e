"""A study's folder."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count, islice
from os import PathLike
from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.config.rig_keys import load_rig
from affectrig.config.study_file import StudySettings
from affectrig.config.yaml_file import YamlFile
from affectrig.errors import FaultList, UserError
from affectrig.people.log import WITHDRAWN, Log
from affectrig.people.roster import IdSet, Roster, canonical_id, check_id, confusable
from affectrig.session import Session
from affectrig.store.session_folders import session_folders


class Study:
    def __init__(self, folder: str | PathLike[str], protocol: str = "study.yaml"):
        folder = Path(folder)
        self._protocol = protocol
        self.folder = folder.parent if folder.name == "study.yaml" else folder
        self.roster = Roster(self.folder / "participants.csv")
        if not (self.folder / "study.yaml").is_file():
            above = next((one for one in self.folder.resolve().parents if (one / "study.yaml").is_file()), None)
            remedy = f"Did you mean {above}?" if above else "Check the path, or make one with 'affectrig init'."
            raise UserError("this is no study: it has no study.yaml.", remedy, file=self.folder)

    @cached_property
    def file(self) -> YamlFile:
        return YamlFile(self.folder / self._protocol)

    @cached_property
    def settings(self) -> StudySettings:
        settings = self.file.load(StudySettings)
        faults = FaultList()
        for keys, message in settings.cross_faults():
            faults.add(self.file.error(keys, message))
        faults.raise_any()
        if settings.assignment is None and len(settings.assigning_blocks) > 1:
            return settings.model_copy(update={"assignment": self._assignment_so_far()})
        return settings

    def _assignment_so_far(self) -> str:
        """A study goes on as it began, so that every slot keeps its plan."""
        for session in self.sessions():
            with suppress(UserError):
                if StudySettings.model_validate(session.info.study).ran_together:
                    return "together"
        return "crossed"

    def rig(self, choice: str = "") -> tuple[Rig, Path]:
        """A rig and its file. `choice` is a file or 'simulated'; by default it is the study's rig.yaml."""
        own = self.folder / "rig.yaml"
        if choice.lower() == "simulated":
            return (self.rig()[0] if own.exists() else Rig(format=1)).simulated(self.settings.scoring.electrodes), own
        path = own if not choice else Path(choice) if Path(choice).exists() else self.folder / choice
        if choice and not path.suffix and not path.exists():
            raise UserError(f"there is no rig '{choice}'.", "Give --rig a YAML file, or the word 'simulated'.")
        return load_rig(path), path

    def sessions(self) -> list[Session]:
        """Each session once, however often its folder was copied."""
        sessions = session_folders(self.folder, self.roster).sessions
        return sorted(sessions, key=lambda session: (_natural(session.participant), session.number))

    def sessions_of(self, participant: str) -> list[Session]:
        return [
            session for session in self.sessions() if canonical_id(session.participant) == canonical_id(participant)
        ]

    def unused_ids(self, prefix: str = "") -> Iterator[str]:
        people = [*(p.id for p in self.roster.read()), *(session.participant for session in self.sessions())]
        taken = IdSet([*people, *(entry.participant for entry in Log(self.folder).entries(WITHDRAWN))])
        return (name for number in count(1) if (name := f"{prefix}{number:02}") not in taken)

    def list_ahead(self, people: int) -> list[str]:
        names = list(islice(self.unused_ids(), people))
        self.roster.add(names)
        return names

    def session(self, participant: str, number: int = 1) -> Session:
        """The session of that ID, whether it exists yet or not. An ID that is nearly another is refused."""
        check_id(participant)
        if Log(self.folder).about(participant, WITHDRAWN):
            raise UserError(
                f"participant {participant} has withdrawn, and that ID is not used again.", "Choose another."
            )
        # A folder keeps the spelling that a spreadsheet may have changed in the roster.
        spellings = [folder.name.removeprefix("sub-") for folder in self.folder.glob("sessions/sub-*")]
        twins = [known for known in spellings if canonical_id(known) == canonical_id(participant)]
        listed = None if twins else self.roster.find(participant)
        # A spreadsheet saves 02 as 2, so the roster's spelling of a plain number says nothing.
        if listed and not (listed.id.isdecimal() and listed.id == canonical_id(participant)):
            twins = [listed.id]
        if twins and participant not in twins:
            raise confusable(participant, twins[0])
        session = Session(self.folder / "sessions" / f"sub-{participant}" / f"ses-{number}")
        if session.exists() and all(known.folder != session.folder for known in self.sessions()):
            remedy = "'affectrig check' says more. Move it out of the study, or give it its right name."
            raise UserError("this folder is a copy of another session's.", remedy, file=session.folder)
        return session


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(32), text)
