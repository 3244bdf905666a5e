"""The register: a small file for each finished run, kept outside the run's folder so that a loss is noticed."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from affectrig.errors import UserError
from affectrig.io.copy_names import visible_in
from affectrig.people.roster import canonical_id, same_id
from affectrig.session import Session
from affectrig.store import stored
from affectrig.store.identity import session_uuids
from affectrig.store.plan import Stored

FOLDER = "register"


class RegisteredRun(Stored):
    """One file in register/."""

    format: int = stored.STORED_FORMAT
    session_uuid: str
    participant: str
    session: int
    run: str
    simulated: bool
    imported: bool

    @property
    def is_replaceable(self) -> bool:
        """Whether its session can be made again. The old entry stays, so that a withdrawal finds the old folder."""
        return self.imported or self.simulated

    def is_of(self, participant: str) -> bool:
        return same_id(self.participant, participant)


@dataclass(frozen=True)
class MovedSession:
    """A session whose folder was renamed or moved by hand, so that it is unclear whose it is."""

    session: Session
    recorded_as: str
    register_files: list[Path]

    def __str__(self) -> str:
        folder, files = self.session.folder, ", ".join(f"{FOLDER}/{path.name}" for path in self.register_files)
        return (
            f"sessions/{folder.parent.name}/{folder.name} was recorded as participant {self.recorded_as}, and was "
            "moved by hand. Move it back: a wrong ID is corrected with 'affectrig participants relabel'. "
            f"If it really is {self.session.participant}'s, delete {files}."
        )


class Register:
    """A study's register/ folder. Each run has its own file, so that PCs which share it never write the same one."""

    def __init__(self, study_folder: Path):
        self._folder = study_folder / FOLDER

    def entries(self) -> dict[Path, RegisteredRun]:
        """Read every intact entry, by its file."""
        found = {}
        for path in visible_in(self._folder):
            with suppress(UserError):  # `record` writes a damaged one again
                found[path] = stored.load(path, RegisteredRun)
        return found

    def record(self, sessions: Iterable[Session]) -> None:
        """Register each run in which a trial was begun. Errors such as a full disk or a read-only study are ignored."""
        known = self.entries()
        for session in sessions:
            with suppress(OSError, UserError):
                self._record(session, known)

    def _record(self, session: Session, known: dict[Path, RegisteredRun]) -> None:
        for run in session.runs():
            entry = RegisteredRun(
                session_uuid=run.info.session_uuid,
                participant=session.participant,
                session=session.number,
                run=run.name,
                simulated=session.simulated,
                imported=run.info.anchor_utc is None,
            )
            path = self._folder / f"{run.name}_{Path(entry.session_uuid).name}.json"
            # Only `relabel` changes whose a run is, so that a folder which was moved by hand is noticed.
            was_moved = path in known and not known[path].is_of(session.participant)
            if known.get(path) != entry and not was_moved and run.has_trials():
                stored.save(path, entry)

    def missing(self, sessions: Iterable[Session]) -> dict[Path, RegisteredRun]:
        """Return the entries whose run is in none of these sessions, unless it was imported or simulated again."""
        present: set[tuple[str, str]] = set()
        visits = {}
        for session in sessions:
            visits[canonical_id(session.participant), session.number] = uuids = session_uuids(session.folder)
            present.update(product(uuids, session.run_names))

        def is_replaced(entry: RegisteredRun) -> bool:
            uuids = visits.get((canonical_id(entry.participant), entry.session))
            return entry.is_replaceable and uuids is not None and entry.session_uuid not in uuids

        return {
            path: entry
            for path, entry in self.entries().items()
            if (entry.session_uuid, entry.run) not in present and not is_replaced(entry)
        }

    def moved(self, sessions: Iterable[Session]) -> list[MovedSession]:
        """List the sessions that were recorded under one participant's ID and now lie in another's folder."""
        entries: dict[str, dict[Path, RegisteredRun]] = {}
        for path, entry in self.entries().items():
            entries.setdefault(entry.session_uuid, {})[path] = entry
        moved = []
        for session in sessions:
            recorded_as = {
                path: entry.participant
                for uuid in session_uuids(session.folder)
                for path, entry in entries.get(uuid, {}).items()
                if not entry.is_of(session.participant)
            }
            if recorded_as:
                moved.append(MovedSession(session, min(recorded_as.values()), sorted(recorded_as)))
        return moved

    def relabel(self, uuids: Collection[str], right: str) -> None:
        """Give the runs of the sessions with these UUIDs, and of the sessions they replaced, to another participant."""
        entries = self.entries()
        visits = {(entry.participant, entry.session) for entry in entries.values() if entry.session_uuid in uuids}
        # The replaced ones come first, so that they are still found after an interruption.
        for path, entry in sorted(entries.items(), key=lambda item: item[1].session_uuid in uuids):
            if entry.session_uuid in uuids or (entry.is_replaceable and (entry.participant, entry.session) in visits):
                stored.save(path, entry.model_copy(update={"participant": right}))
