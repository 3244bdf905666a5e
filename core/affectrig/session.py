"""A session and its runs."""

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
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from filelock import FileLock, Timeout

from affectrig.errors import UserError
from affectrig.io.copy_names import original_files
from affectrig.io.files import drafted, in_written_order, make_folder
from affectrig.people.roster import canonical_id
from affectrig.store import stored
from affectrig.store.attempts import Attempt, read_attempts, unneeded_slots
from affectrig.store.checksums import seal
from affectrig.store.identity import run_folders, run_name
from affectrig.store.journal import Entry, iterate_journal, read_journal
from affectrig.store.plan import Plan, TrialKey
from affectrig.store.stored import RunInfo, SessionInfo

if TYPE_CHECKING:
    from affectrig.data.recording import Contents

_SOFTWARE = ("affectrig", "psychopy-lib", "pylsl", "brainflow", "av", "sounddevice", "pillow", "numpy")


class Run:
    """One start or resume of a session.

    Times are seconds on the run's own clock, and cannot be compared between runs. Get runs from `Session.runs`.

    Parameters
    ----------
    folder : pathlib.Path
        The run's folder.

    Attributes
    ----------
    name : str
        The start in UTC with a random suffix, or 'imported'.
    folder : pathlib.Path
        The folder with its journal and signals.
    info : RunInfo
        The contents of run.json: the rig, the devices' delays and the software versions.
    """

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
        """Read the run's journal.

        Parameters
        ----------
        kind : str
            Keep only entries of this type, such as 'event' or 'answer'. The default keeps all.

        Returns
        -------
        list of dict
            The entries in the order in which they were written. Each has 'type' and 'time'.
        """
        return [item for item in self._journal[0] if kind in ("", item["type"])]

    @property
    def journal_notes(self) -> list[str]:
        """A note for each damaged line of the journal."""
        return self._journal[1]

    @property
    def sound_delay(self) -> float:
        """The seconds by which the rig's sound came later than its picture, or 0 if that was not measured."""
        return next((delay.sound_ms / 1000 for delay in self.info.delays.values() if delay.sound_ms is not None), 0.0)

    def live_estimates(self) -> list[tuple[float, float | None]]:
        """Return the time and the value of each live estimate. The value is None during a gap or an artifact."""
        return [(item["time"], item["value"]) for item in self.entries("estimate")]

    def files(self, pattern: str) -> list[Path]:
        """List the run's files that match a glob pattern, oldest first, without system files and copies."""
        return in_written_order(original_files(self.folder, pattern))

    def has_trials(self) -> bool:
        """Whether any trial was begun. The journal is parsed only as far as the first trial."""
        return any("trial" in item for item in iterate_journal(self.journal_path, []))

    def recordings(self) -> "Contents":
        """Read the run's signals, both recorded and imported.

        Each device's delay is subtracted from its times, and corrections of its channels are applied.

        Returns
        -------
        Contents
            The ``streams``, the ``events``, and ``notes`` on any damage. Index it by a stream's name, device or
            number to get a `Recording`. A camera's stream holds the times of its frames, and a
            microphone's its level.
        """
        from affectrig.store.imports import imports_in
        from affectrig.store.run_signals import read_run

        return read_run(self, imports_in(self.folder.parents[1]))


class Session:
    """One visit of one participant.

    Parameters
    ----------
    folder : path-like
        The session's folder, such as STUDY/sessions/sub-01/ses-1. `Study.session` finds it by ID.

    Attributes
    ----------
    participant : str
        The participant's ID.
    number : int
        Which of their visits it is, counted from 1.
    simulated : bool
        Whether the data were simulated.
    info : SessionInfo
        The contents of session.json: the plan, and the study's settings at the time.
    """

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
        """Whether the session has been begun or imported."""
        return (self.folder / "session.json").exists() or (self.folder / "runs").exists()

    @cached_property
    def info(self) -> SessionInfo:
        return stored.load(self.folder / "session.json", SessionInfo)

    @property
    def simulated(self) -> bool:
        return self.info.simulated

    def runs(self) -> list[Run]:
        """List the session's runs.

        Returns
        -------
        list of Run
            In the order in which they were begun. A run whose folder was copied is listed once.
        """
        return sorted(map(Run, run_folders(self.folder)), key=lambda run: (len(run.info.follows), run.name))

    @property
    def run_names(self) -> set[str]:
        """The names of all runs, including those that are too damaged to be read."""
        return {Run(folder).name for folder in run_folders(self.folder)}

    def recordings(self) -> Iterator[tuple[Run, "Contents"]]:
        """Yield each run with its signals. An imported file that spans several runs is read only once."""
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
        """Cut one signal into MNE Epochs around a step of each trial.

        The data are not re-referenced, baseline-corrected or screened for artifacts.

        Parameters
        ----------
        tmin, tmax : float
            The start and end of each epoch, in seconds from the step's onset.
        at : str
            The name of a step or a timed event, or a step's kind.
        kind : str
            A channel kind such as 'eeg' or 'emg', or a device's name.
        band : tuple of (float | None, float | None) | None
            The edges of a filter in Hz, applied before the epochs are cut. None leaves an edge open.

        Returns
        -------
        mne.Epochs
            The metadata are the rows of trials.csv, and ``at``. Trials that were excluded, were cut short or contain
            a gap are in ``drop_log``. Channels that are excluded throughout are in ``info["bads"]``.
        """
        # Scoring builds on this package, so it is looked up by name instead of being imported.
        return resolve_name("affectrig_analysis.epochs:epochs_of")(self, tmin, tmax, at, kind, band)

    def import_epochs(self, epochs: Any) -> None:
        """Store EEG epochs that you have cleaned in MNE, for the measures that have ``epochs: cleaned``.

        They replace any that were imported for the same step before. The recording itself is not changed.

        Parameters
        ----------
        epochs : mne.Epochs
            Epochs from `epochs`, with their metadata. Trials that you have dropped get no value.
        """
        resolve_name("affectrig_analysis.importing.cleaned_epochs:import_epochs")(self, epochs)

    def cleaned_epochs_path(self, at: str) -> Path:
        """Return where the cleaned epochs around a step are kept."""
        return self.folder / "cleaned" / f"{at.casefold()}-epo.fif"

    def plan_of(self, run: Run) -> Plan:
        """Return the plan that a run followed. A run that was merged from another PC may have had its own."""
        if run.info.session_uuid == self.info.uuid:
            return self.info.plan
        return stored.load(self.merged_info_path(run.info.session_uuid), SessionInfo).plan

    @property
    def uuids(self) -> list[str]:
        """The session's UUID, followed by those under which other PCs ran parts of it."""
        return [self.info.uuid, *(path.stem for path in sorted(original_files(self.folder / "merged", "*.json")))]

    def merged_info_path(self, uuid: str) -> Path:
        """Return where the session.json of another PC's part of this session is kept."""
        return self.folder / "merged" / f"{Path(uuid).name}.json"

    def attempts(self) -> list[Attempt]:
        """List every trial that was begun, in all runs.

        Returns
        -------
        list of Attempt
            In the order of presentation. A trial that was repeated has several attempts.
        """
        attempts = [
            attempt
            for run in self.runs()
            for attempt in read_attempts(run.name, self.plan_of(run), run.entries(), run.sound_delay)
        ]
        begun: Counter[TrialKey] = Counter()
        for attempt in attempts:
            begun[attempt.trial.key] += 1
            attempt.number = begun[attempt.trial.key]
        return attempts

    def ended_blocks(self) -> dict[str, bool]:
        """Name the blocks that `until` or an empty pool has ended, each with whether it did what was planned."""
        return {item["block"]: item["met"] for run in self.runs() for item in run.entries("block_end")}

    def needed_plan(self, attempts: list[Attempt]) -> Plan:
        """Return the plan without the slots left over in blocks that have ended. `attempts` are the session's."""
        plan = self.info.plan
        if not (plan.pools or any(block.get("until") for block in self.info.study.get("blocks", ()))):
            return plan
        unneeded = unneeded_slots(plan, attempts, self.ended_blocks())
        return plan.model_copy(update={"trials": tuple(trial for trial in plan.trials if trial.key not in unneeded)})

    def has_trials(self) -> bool:
        """Whether any trial was begun."""
        return any(run.has_trials() for run in self.runs())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from running or changing the session. The lock is released even after a crash."""
        locks = self.folder.parent.parent / ".locks"
        make_folder(locks)
        # Without the prefix, an ID such as CON or COM1 would name a device on Windows.
        lock = FileLock(locks / f"sub-{canonical_id(self.participant)}.{self.number}")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise UserError(f"another affectrig is running {self}.", "Let it end, or stop it first.") from None
        try:
            yield
        finally:
            lock.release()

    def create(self, info: SessionInfo) -> None:
        """Write session.json. An existing session is never overwritten."""
        if self.exists():
            raise UserError(f"{self} already exists, and is never overwritten.")
        make_folder(self.folder)
        stored.save(self.folder / "session.json", info)
        seal(self.folder, "session.json")
        self.info = info

    def seal(self) -> None:
        """Write the checksums of the runs that have none yet. Call it only when no run is in progress."""
        for folder in run_folders(self.folder):
            with suppress(OSError):  # on a full disk, the data matter more
                seal(folder)

    def add_run(self, info: RunInfo) -> Run:
        """Create a new run's folder, with its run.json."""
        start = datetime.fromisoformat(info.anchor_utc or utc_now()).strftime("%Y%m%dT%H%M%SZ")
        name = f"{start}-{secrets.token_hex(4)}"
        with drafted(self.folder / "runs" / name) as draft:
            stored.save(draft / "run.json", info.model_copy(update={"uuid": str(uuid4())}))
        return Run(self.folder / "runs" / name)


def utc_now() -> str:
    """Return the current time in UTC, in ISO format."""
    return datetime.now(UTC).isoformat()


def software_versions() -> dict[str, str]:
    """Return the versions of Python, the system and the libraries that affect a recording."""
    return {"python": platform.python_version(), "system": platform.platform()} | {
        name: version(name) for name in _SOFTWARE
    }
