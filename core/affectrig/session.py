"""A session's folder and its runs."""

import platform
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from filelock import FileLock, Timeout

from affectrig.errors import UserError
from affectrig.io.copy_names import own_files
from affectrig.io.files import drafted, in_written_order, make_folder
from affectrig.people.roster import canonical_id
from affectrig.store import stored
from affectrig.store.attempts import Attempt, read_attempts
from affectrig.store.checksums import seal
from affectrig.store.identity import run_folders, run_name
from affectrig.store.journal import Entry, iterate_journal, read_journal
from affectrig.store.plan import Plan, TrialKey
from affectrig.store.stored import RunInfo, SessionInfo

if TYPE_CHECKING:
    from affectrig.data.recording import Contents

_SOFTWARE = ("affectrig", "psychopy-lib", "pylsl", "brainflow", "av", "sounddevice", "pillow", "numpy")


class Run:
    """One start or resume. Its times are seconds on its own clock, and mean nothing in another run."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.name = run_name(folder) or folder.name
        self.journal_path = folder / "journal.jsonl"

    @cached_property
    def info(self) -> RunInfo:
        return stored.load(self.folder / "run.json", RunInfo)

    @cached_property
    def _journal(self) -> tuple[list[Entry], list[str]]:
        return read_journal(self.journal_path)

    def entries(self, kind: str = "") -> list[Entry]:
        return [item for item in self._journal[0] if kind in ("", item["type"])]

    @property
    def journal_notes(self) -> list[str]:
        return self._journal[1]

    def files(self, pattern: str) -> list[Path]:
        """Without system files, and without the copies that a sync tool has put beside them."""
        return in_written_order(own_files(self.folder, pattern))

    def has_trials(self) -> bool:
        """Quick, since it reads only as far as the first."""
        return any("trial" in item for item in iterate_journal(self.journal_path, []))

    def recordings(self) -> "Contents":
        """Every device's signal and each camera's frame times, with the devices' delays taken out."""
        from affectrig.store.imports import imports_in
        from affectrig.store.run_signals import read_run

        return read_run(self, imports_in(self.folder.parents[1]))


class Session:
    def __init__(self, folder: str | PathLike[str]):
        self.folder = Path(folder)
        self.participant = self.folder.absolute().parent.name.removeprefix("sub-")
        if not (number := self.folder.absolute().name.removeprefix("ses-")).isdecimal():
            remedy = "Give one such as STUDY/sessions/sub-01/ses-1, or use Study(STUDY).session('01')."
            raise UserError("this is no session's folder.", remedy, file=self.folder)
        self.number = int(number)

    def __str__(self) -> str:
        return f"participant {self.participant}, session {self.number}"

    def exists(self) -> bool:
        return (self.folder / "session.json").exists() or (self.folder / "runs").exists()

    @cached_property
    def info(self) -> SessionInfo:
        return stored.load(self.folder / "session.json", SessionInfo)

    @property
    def simulated(self) -> bool:
        return self.info.simulated

    def runs(self) -> list[Run]:
        """Each run once, however often its folder was copied."""
        return sorted(map(Run, run_folders(self.folder)), key=lambda run: (len(run.info.follows), run.name))

    @property
    def run_names(self) -> set[str]:
        """Also of runs that are too damaged to be read."""
        return {Run(folder).name for folder in run_folders(self.folder)}

    def recordings(self) -> Iterator[tuple[Run, "Contents"]]:
        """Each run with its signals. A vendor's file that covers several is read once."""
        from affectrig.store.imports import imports_in
        from affectrig.store.run_signals import read_run

        imports = imports_in(self.folder)
        return ((run, read_run(run, imports)) for run in self.runs())

    def epochs(
        self,
        tmin: float = -0.2,
        tmax: float = 1.0,
        at: str = "stimulus",
        kind: str = "eeg",
        band: tuple[float | None, float | None] | None = None,
    ) -> Any:
        """MNE Epochs around a step's onset, with the trial table as metadata. `band` filters before they are cut."""
        from affectrig.store.epochs import epochs_of

        return epochs_of(self, tmin, tmax, at, kind, band)

    def plan_of(self, run: Run) -> Plan:
        """A run merged from a PC that had not seen this session followed that PC's plan."""
        if run.info.session_uuid == self.info.uuid:
            return self.info.plan
        return stored.load(self.merged_info_path(run.info.session_uuid), SessionInfo).plan

    @property
    def uuids(self) -> list[str]:
        """Its own, and those under which other PCs ran parts of it."""
        return [self.info.uuid, *(path.stem for path in sorted(own_files(self.folder / "merged", "*.json")))]

    def merged_info_path(self, uuid: str) -> Path:
        return self.folder / "merged" / f"{Path(uuid).name}.json"

    def attempts(self) -> list[Attempt]:
        """Every trial that was begun, over all runs, in order."""
        attempts = [a for run in self.runs() for a in read_attempts(run.name, self.plan_of(run), run.entries())]
        begun: Counter[TrialKey] = Counter()
        for attempt in attempts:
            begun[attempt.trial.key] += 1
            attempt.number = begun[attempt.trial.key]
        return attempts

    def has_trials(self) -> bool:
        return any(run.has_trials() for run in self.runs())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees this lock when its holder dies, so a crash never leaves it stuck."""
        locks = self.folder.parent.parent / ".locks"
        make_folder(locks)
        lock = FileLock(locks / f"{canonical_id(self.participant)}.{self.number}")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise UserError(f"another affectrig is running {self}.", "Let it end, or stop it first.") from None
        try:
            yield
        finally:
            lock.release()

    def create(self, info: SessionInfo) -> None:
        if self.exists():
            raise UserError(f"{self} already exists, and is never overwritten.")
        make_folder(self.folder)
        stored.save(self.folder / "session.json", info)
        seal(self.folder, "session.json")
        self.info = info

    def seal(self) -> None:
        """For runs that have ended, cleanly or not."""
        for folder in run_folders(self.folder):
            with suppress(OSError):  # on a full disk, the data matter more
                seal(folder)

    def add_run(self, info: RunInfo) -> Run:
        start = datetime.fromisoformat(info.anchor_utc or utc_now()).strftime("%Y%m%dT%H%M%SZ")
        name = f"{start}-{secrets.token_hex(4)}"
        with drafted(self.folder / "runs" / name) as draft:
            stored.save(draft / "run.json", info.model_copy(update={"uuid": str(uuid4())}))
        return Run(self.folder / "runs" / name)


def utc_now() -> str:
    return datetime.now(UTC).isoformat()


def software_versions() -> dict[str, str]:
    return {"python": platform.python_version(), "system": platform.platform()} | {
        name: version(name) for name in _SOFTWARE
    }
