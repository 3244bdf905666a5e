"""Chooses the sessions that may be shared, and writes the BIDS data set with its top-level files."""

import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path, PureWindowsPath

from affectrig.checks.folder_problems import folder_problems
from affectrig.errors import UserError, suggest
from affectrig.io.files import drafted, require_empty
from affectrig.io.tables import column_name
from affectrig.people.identifying import PARTIAL_RECEIPTS
from affectrig.people.log import EXPORTED, RELABELLED, WITHDRAWN, Log
from affectrig.people.pending import finish_pending, people_locked
from affectrig.people.roster import CONSENTS, IdSet
from affectrig.phrases import counted
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.bids.files import bids_label, write_json, write_tsv
from affectrig_analysis.bids.session_files import Disclosure, SessionWriter
from affectrig_analysis.features.cohort import Cohort, cohort_of

BIDS_VERSION = "1.11.0"
_NAPS = re.compile(r"(Animals|Faces|Landscapes|Objects|People)_\d{3}_[hv]", re.IGNORECASE)
_README = """\
{name}

{simulated}An emotion study of {people} participants, exported by affectrig {version}.

Each _events.tsv has a row for each stimulus, with the trial's answers. Its onsets are relative to the start of its own
recording, and are corrected for the device's delay where that was known. The signals have not been filtered. Samples
under a BAD_ACQ_SKIP event were not recorded and must be excluded. They pad a gap, or the last record of a BDF file.

The beh folders hold every trial of each run, with the continuous ratings and any other signals on the same clock.
"""
_CORRECTED = """
Corrections

These channels were recorded with a wrong name, kind or unit, and were corrected afterwards with 'affectrig correct'.
The files hold the corrected channels, and their sidecars say so under ChannelCorrections. Channels are numbered by the
device's inputs.

"""


def export_bids(
    study: Study,
    folder: Path,
    disclosure: Disclosure | None = None,
    progress: Callable[[list[Session]], Iterable[Session]] = iter,
) -> list[str]:
    """Writes a new data set in `folder`, and returns lines that tell the user what was done.

    A failed export leaves nothing behind. If someone withdraws while it runs, the export starts again.
    """
    disclosure, folder = disclosure or Disclosure(), folder.resolve()
    require_empty(folder)
    while True:
        finish_pending(study)
        permissions = _permissions(study)
        try:
            return _export(study, folder, disclosure, progress, permissions)
        except Exception:
            # A withdrawal deletes files that may be being read, which can raise any kind of error.
            if _permissions(study) == permissions:
                raise


def _permissions(study: Study) -> object:
    """A value that changes whenever someone withdraws, revokes a consent or gets another ID."""
    people = study.roster.read()
    refusals = [{person.id for person in people if not person.agrees_to(what)} for what in CONSENTS]
    return Log(study.folder).entries(WITHDRAWN, RELABELLED, *PARTIAL_RECEIPTS), refusals


def _export(
    study: Study,
    folder: Path,
    disclosure: Disclosure,
    progress: Callable[[list[Session]], Iterable[Session]],
    permissions: object,
) -> list[str]:
    cohort = cohort_of(study, folder_problems(study))
    _keep_those_who_share(study, cohort)
    people = _participants(study, cohort.sessions, disclosure.roster_columns)
    name, simulated = study.settings.name, cohort.sessions[0].simulated
    title = f"{name} (simulated)" if simulated else name
    notes, corrections = list(cohort.notes), list[str]()
    with ExitStack() as until_finished, drafted(folder) as root:
        for session in progress(cohort.sessions):
            refused = [k for k in disclosure.recordings if not study.roster.has_consent(session.participant, k.consent)]
            allowed = replace(disclosure, recordings=tuple(k for k in disclosure.recordings if k not in refused))
            for kind in refused:
                notes.append(f"{session.participant} has not agreed to {kind.title}, so none of theirs is exported.")
            writer = SessionWriter(root, session, bids_label(name).lower()[:24] or "emotion", allowed)
            writer.write()
            notes += writer.notes
            corrections += writer.corrections
        description = {"Name": title, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"}
        generated = [{"Name": "affectrig", "Version": version("affectrig")}]
        write_json(root / "dataset_description.json", description | {"GeneratedBy": generated})
        write_tsv(root / "participants.tsv", people)
        warning = "THESE DATA ARE SIMULATED, and say nothing about people.\n\n" if simulated else ""
        readme = _README.format(name=name, simulated=warning, people=len(people), version=version("affectrig"))
        if corrections:
            readme += _CORRECTED + "".join(f"- {line}\n" for line in corrections)
        (root / "README").write_text(readme, encoding="utf-8")
        if disclosure.stimuli:
            notes += _copy_stimuli(study, cohort.sessions, root / "sourcedata" / "stimuli")
        # From here on, a withdrawal waits for the lock, and then finds this export in the log.
        until_finished.enter_context(people_locked(study))
        if _permissions(study) != permissions:
            raise UserError("the study's participants changed during the export.", "Export again.")
        with suppress(OSError, UserError):  # the study may be read-only
            Log(study.folder).add(EXPORTED, detail=str(folder))
    done = f"Exported {counted(len(cohort.sessions), 'simulated session' if simulated else 'session')} to {folder}."
    return [*dict.fromkeys(notes), done, "Before you share it, add Authors and License to dataset_description.json."]


def _keep_those_who_share(study: Study, cohort: Cohort) -> None:
    """Removes pilots from the cohort, and everyone who has not consented to sharing."""
    people = study.roster.read()
    has_column = any("consent_share" in person.cells for person in people)
    sharing, pilots = IdSet(person.id for person in people if person.agrees_to("share")), study.roster.pilots()
    for session in list(cohort.sessions):
        if session.participant in pilots or (has_column and session.participant not in sharing):
            cohort.leave_out(session, "it is a pilot." if session.participant in pilots else "no consent to share.")
            cohort.sessions.remove(session)
    if not cohort.sessions:
        remedy = "Write yes under consent_share for those who have."
        raise UserError("nobody but pilots has agreed to share their data.", remedy, file=study.roster.path)
    if not has_column:
        cohort.notes.append("The roster has no column consent_share, so everyone is taken to have agreed.")


def _participants(study: Study, sessions: list[Session], columns: tuple[str, ...]) -> list[dict[str, object]]:
    """The rows of participants.tsv, with the between-participant conditions and these columns of the roster."""
    names: dict[str, str] = {}
    for name in dict.fromkeys(session.participant for session in sessions):
        if (other := names.setdefault(bids_label(name).lower(), name)) != name:
            raise UserError(
                f"BIDS allows no - or _, so '{name}' and '{other}' would be one person.",
                "Change one with 'participants relabel'.",
            )
    rows: list[dict[str, object]] = []
    for name in names.values():
        person = study.roster.find(name)
        conditions = next(session for session in sessions if session.participant == name).info.plan.trials[0].conditions
        rows.append(
            {"participant_id": f"sub-{bids_label(name)}"} | {key: conditions.get(key) for key in study.settings.between}
        )
        for column in map(column_name, columns):
            if person and column not in person.cells:
                raise UserError(f"the roster has no column '{column}'.", suggest(column, person.cells))
            rows[-1][column] = person.cells[column] if person else None
    return rows


def _copy_stimuli(study: Study, sessions: list[Session], folder: Path) -> list[str]:
    """Copies the stimulus files, and returns a note for each that was left out."""
    notes = []
    for stimulus in {s.key: s for session in sessions for s in session.info.plan.stimuli() if s.file}.values():
        source = study.folder / stimulus.file
        if _NAPS.search(f"{stimulus.id} {source.name}"):
            notes.append("NAPS pictures may not be passed on, and were left out.")
        elif not source.is_file():
            notes.append(f"The stimulus {stimulus.file} is missing, and was left out.")
        else:
            target = folder / _as_file_name(stimulus.block) / (_as_file_name(stimulus.id) + source.suffix)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    return notes


def _as_file_name(text: str) -> str:
    """A name that every system can store. On Windows, a name such as CON or AUX is a device."""
    name = re.sub(r"[^\w -]", "_", text)
    return f"{name}_" if PureWindowsPath(name).is_reserved() else name
