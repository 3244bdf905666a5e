"""Copies sessions, runs, imports and corrections from another PC's copy of a study."""

import os
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from affectrig.checks.folder_problems import Problem, folder_problems
from affectrig.checks.protocols import changes_since
from affectrig.config.study_file import StudySettings
from affectrig.errors import FaultList, UserError
from affectrig.io.copy_names import original_files
from affectrig.io.files import copy_checked, drafted, sha256, write_atomically
from affectrig.io.tables import TableRow, write_table
from affectrig.people.exclusions import NAME as EXCLUSIONS
from affectrig.people.exclusions import exclusion_rows
from affectrig.people.identifying import Identifying, unconsented_recordings
from affectrig.people.log import MERGED, WITHDRAWN, Log
from affectrig.people.roster import canonical_id, id_in, same_id
from affectrig.people.visits import mismatched_visits
from affectrig.phrases import counted
from affectrig.session import Run, Session
from affectrig.store import stored
from affectrig.store.corrections import PATTERN as CORRECTIONS
from affectrig.store.identity import import_identity
from affectrig.store.imports import Import, imports_in
from affectrig.store.register import Register
from affectrig.study import Study


def merge(study: Study, other: Study) -> list[str]:
    """Copy from `other` what `study` lacks, and return lines that say what was copied.

    If any session conflicts, nothing is copied. Throughout this module, `ours` is in `study` and `theirs` in `other`.
    """
    if study.folder.resolve() == other.folder.resolve():
        raise UserError("both paths are the same study.", "Give the other PC's copy as the second.")
    faults, their_exclusions = FaultList(), exclusion_rows(other.folder)
    exclusion_rows(study.folder)  # an error in either table must be raised before anything is copied
    lines, problems = _their_withdrawals(study, other), folder_problems(other)
    lines += [f"Note: on the other PC: {problem.text}" for problem in problems if problem.severity != "unusable"]
    with ExitStack() as locks:
        pairs, our_sessions = [], _by_uuid(study)
        for theirs in other.sessions():
            if ending := _withdrawal_advice(study, theirs, our_sessions):
                skipped = f"Note: {theirs.participant} has withdrawn, and is not copied."
                lines.append(f"{skipped} Withdraw them in {other.folder} too{ending}")
                continue
            with faults.catching():
                _require_usable(theirs, problems, other)
                if theirs.attempts():
                    # The UUID comes first, so that a relabelled session does not come back under its old ID.
                    ours = _same_session(theirs, our_sessions) or study.session(theirs.participant, theirs.number)
                    locks.enter_context(ours.locked())
                    if ours.exists():
                        _require_joinable(ours, theirs, study.withdrawn_recordings(ours))
                    if os.access(other.folder, os.W_OK):
                        locks.enter_context(theirs.locked())  # a run that is still going would be copied in part
                    pairs.append((ours, theirs))
        faults.raise_any()
        Log(study.folder).add(MERGED, detail=str(other.folder.resolve()))
        lines += [line for ours, theirs in pairs for line in _copy_session(study, other, ours, theirs)]
        Register(study.folder).record(Session(ours.folder) for ours, _ in pairs)
        return lines + _copy_exclusions(study, their_exclusions, pairs) + mismatched_visits(study.sessions())


def _their_withdrawals(study: Study, other: Study) -> list[str]:
    """Return a note for each of our sessions whose participant has withdrawn on the other PC."""
    notes, their_sessions = [], _by_uuid(other)
    for ours in study.sessions():
        note = f"Note: the other PC has a withdrawal by {ours.participant}."
        if ending := _withdrawal_advice(other, ours, their_sessions):
            notes.append(f"{note} Withdraw them here too{ending}")
        else:
            kept = (kind for kind in other.withdrawn_recordings(ours) if kind.files_in(ours.folder))
            notes += [f"{note} Withdraw their {kind.name} here too." for kind in kept]
    return notes


def _require_usable(theirs: Session, problems: list[Problem], other: Study) -> None:
    """Refuse a damaged session. Its copy could not be repaired later, since a merge never overwrites a file."""
    for problem in problems:
        if (problem.participant, problem.session, problem.severity) == (theirs.participant, theirs.number, "unusable"):
            raise UserError(problem.text, file=other.folder)


def _copy_exclusions(study: Study, theirs: list[TableRow], pairs: list[tuple[Session, Session]]) -> list[str]:
    """Copy the exclusions that apply to everyone or to the merged participants, under their IDs in this study."""
    ids = {canonical_id(there.participant): here.participant for here, there in pairs} | {"": ""}
    rows = [{name: cell for name, cell in row.cells.items() if cell} for row in exclusion_rows(study.folder)]
    known = [row | {"participant": canonical_id(row.get("participant", ""))} for row in rows]
    new = []
    for row in theirs:
        cells = {name: cell for name, cell in row.cells.items() if cell}
        person = ids.get(id_in(row["participant"]))
        if person is not None and cells | {"participant": canonical_id(person)} not in known:
            new.append(cells | {"participant": person})
    if not new:
        return []
    write_table(study.folder / EXCLUSIONS, rows + new, ["participant"])
    return [f"Copied {counted(len(new), 'row')} of {EXCLUSIONS}"]


def _by_uuid(study: Study) -> dict[str, Session]:
    found: dict[str, Session] = {}
    for session in study.sessions():
        with suppress(UserError):
            found |= dict.fromkeys(session.uuids, session)
    return found


def _same_session(session: Session, by_uuid: dict[str, Session]) -> Session | None:
    """Return the session in `by_uuid` that shares a UUID with this one, if any."""
    with suppress(UserError):
        return next((by_uuid[uuid] for uuid in session.uuids if uuid in by_uuid), None)
    return None


def _withdrawal_advice(study: Study, session: Session, by_uuid: dict[str, Session]) -> str | None:
    """Return how the advice to withdraw ends, or None if the session's participant has not withdrawn in `study`.

    If only the ID matches a withdrawal, it may be someone else's, and the advice says so.
    """
    log = Log(study.folder)
    if log.has_receipt(session.folder, WITHDRAWN):
        return "."
    if not _same_session(session, by_uuid) and log.about(session.participant, WITHDRAWN):
        return ", but only if it is the same person. If not, relabel them, and merge again."
    return None


def _require_joinable(ours: Session, theirs: Session, withdrawn: list[Identifying]) -> None:
    """Raise a UserError unless two PCs' versions of a session can be joined into one."""
    settings = StudySettings.model_validate(theirs.info.study)
    info = theirs.info
    if changes := changes_since(ours.info, settings, info.plan.stimuli(), info.stimulus_hashes, info.file_hashes):
        raise UserError(f"{ours} ran another study on the other PC: {'; '.join(changes)}.", "It cannot be joined.")
    if theirs.simulated != ours.simulated:
        raise UserError(f"{ours} is simulated on one PC and real on the other.", "Remove the simulated one.")
    our_runs = {run.name: run for run in ours.runs()}
    their_runs = {run.name: run for run in theirs.runs()}
    for name in our_runs.keys() & their_runs.keys():
        if our_runs[name].info.session_uuid != their_runs[name].info.session_uuid:
            _require_same_trials(ours, theirs)
            continue
        for path in their_runs[name].files("*.*"):
            if path.suffix not in (".jsonl", ".xdf", ".mkv", ".wav") or any(k.includes(path) for k in withdrawn):
                continue
            our_file = our_runs[name].folder / path.name
            if not our_file.exists() or our_file.stat().st_size < path.stat().st_size:
                raise UserError(
                    f"the run {name} of {ours} is longer on the other PC: this copy was made while it ran.",
                    "Move this copy's run folder away, and merge again.",
                )
    _require_no_replaced_import(ours, theirs)
    here = {attempt.trial.key for attempt in ours.attempts() if attempt.run not in their_runs}
    there = {attempt.trial.key for attempt in theirs.attempts() if attempt.run not in our_runs}
    if both := sorted({key[0] for key in here & there}):
        raise UserError(
            f"{ours} did the same trials of {', '.join(both)} on both PCs, so two people may share this ID.",
            "If they do, give one another ID with 'affectrig participants relabel', and merge again.",
        )


def _require_same_trials(ours: Session, theirs: Session) -> None:
    """Compare a session that was imported separately on each PC, and so has a run of the same name on both."""
    if ours.attempts() != theirs.attempts():
        raise UserError(
            f"{ours} was imported with other trials or ratings on the other PC.",
            f"Move the wrong one away, {ours.folder} or {theirs.folder}, and merge again.",
        )


def _copy_session(study: Study, other: Study, ours: Session, theirs: Session) -> list[str]:
    lines = _copy_roster_row(study, other, ours, theirs)
    withdrawn = study.withdrawn_recordings(ours if ours.exists() else theirs)
    withheld = {path for kind in withdrawn for path in kind.files_in(theirs.folder)}
    if not ours.exists():
        ours.create(theirs.info)
        for person in study.roster.read():
            has_same_slot = (person.slot, person.simulated) == (theirs.info.slot, theirs.simulated)
            if has_same_slot and not person.dropout and not same_id(person.id, ours.participant):
                lines.append(
                    f"Note: {ours.participant} ran slot {person.slot}, as {person.id} did, so their orders are alike."
                )
    for run in theirs.runs():
        if run.name not in ours.run_names:
            if (uuid := run.info.session_uuid) != ours.info.uuid:
                path = theirs.folder / "session.json" if uuid == theirs.info.uuid else theirs.merged_info_path(uuid)
                stored.save(ours.merged_info_path(uuid), stored.load(path, stored.SessionInfo))
            with drafted(ours.folder / "runs" / run.name) as draft:
                copy_checked((path for path in run.files("*.*") if path not in withheld), draft)
            lines.append(f"Copied {ours}: run {run.name} ({', '.join(run.info.blocks)})")
        lines += _copy_corrections(ours, run)
    lines += _copy_imports(ours, theirs, withheld) + _copy_cleaned_epochs(ours, theirs)
    return lines + unconsented_recordings(study.roster.find(ours.participant), ours.folder)


def _copy_cleaned_epochs(ours: Session, theirs: Session) -> list[str]:
    lines = []
    for path in original_files(theirs.folder / "cleaned", "*-epo.fif"):
        if not (ours_path := ours.folder / "cleaned" / path.name).exists():
            write_atomically(ours_path, path.read_bytes())
            lines.append(f"Copied {ours}: the cleaned epochs {path.name}")
        elif sha256(ours_path) != sha256(path):
            lines.append(f"Note: {ours} has other cleaned epochs on the other PC. This one's {path.name} is kept.")
    return lines


def _copy_roster_row(study: Study, other: Study, ours: Session, theirs: Session) -> list[str]:
    """Enrol the participant here, and fill their empty cells from the other roster. Return notes on conflicts."""
    listed = other.roster.find(theirs.participant)
    study.roster.enrol(ours.participant, theirs.simulated, theirs.info.slot, listed.columns if listed else {})
    # After a relabelling here, the other PC's row is someone else's.
    if not (listed and same_id(listed.id, ours.participant)):
        return []
    return study.roster.fill_in(ours.participant, listed.columns | {"dropout": "yes" if listed.dropout else ""})


def _copy_corrections(ours: Session, theirs: Run) -> list[str]:
    """Copy a run's newer corrections. Each builds on the one before, so those of two PCs cannot be combined."""
    run = next(run for run in ours.runs() if run.name == theirs.name)
    here, there = ({path.name for path in version.files(CORRECTIONS)} for version in (run, theirs))
    if here - there and there - here:
        return [f"Note: {ours} was corrected on both PCs. Only this one's corrections hold: see 'affectrig correct'."]
    for name in sorted(there - here):
        write_atomically(run.folder / name, (theirs.folder / name).read_bytes())
    return [f"Copied {ours}: a correction of run {run.name}"] if there - here else []


def _require_no_replaced_import(ours: Session, theirs: Session) -> None:
    """Refuse different files with the same channels for the same time, whose samples would be counted twice."""
    here, there = _by_identity(ours), _by_identity(theirs)
    for first in (here[key] for key in here.keys() - there.keys()):
        for second in (there[key] for key in there.keys() - here.keys()):
            if _overlap(first, second):
                raise UserError(
                    f"{ours} has {first.info.file} here, and {second.info.file} for the same time on the other PC.",
                    f"Move the wrong one away, {first.folder} or {second.folder}, and merge again.",
                )


def _copy_imports(ours: Session, theirs: Session, withheld: Collection[Path]) -> list[str]:
    here, lines = _by_identity(ours), []
    for key, item in _by_identity(theirs).items():
        if item.folder in withheld:
            continue
        if key in here:
            lines += _copy_descriptions(ours, here[key], item)
            continue
        target = Import(ours.folder / "imports" / key)
        for info in item.descriptions():
            target.save(info, [item.folder / "files" / Path(name).name for name in info.hashes])
        lines.append(f"Copied {ours}: the imported file {item.info.file}")
    return lines


def _copy_descriptions(session: Session, ours: Import, theirs: Import) -> list[str]:
    """Copy the newer descriptions of a file that both PCs have imported."""
    here, there = ours.descriptions(), theirs.descriptions()
    if here == there[: len(here)]:
        newer = there[len(here) :]
    elif there[-1] in here:
        newer = []
    elif here[-1] in there:
        newer = there[-1:]
    else:
        return [
            f"Note: {ours.info.file} of {session} was imported with other options on each PC. This one's hold: "
            "if the other's are right, import the file again here."
        ]
    for info in newer:
        ours.save(info, [])
    return [f"Copied {session}: a corrected import of {ours.info.file}"] if newer else []


def _by_identity(session: Session) -> dict[str, Import]:
    return {key: item for item in imports_in(session.folder) if (key := import_identity(item.folder))}


def _overlap(first: Import, second: Import) -> bool:
    """Whether two imports of one device share a signal channel for more than half a second."""
    shared_seconds = (
        min(a.on_run(a.end), b.on_run(b.end)) - max(a.on_run(a.start), b.on_run(b.start))
        for a in first.info.pieces
        for b in second.info.pieces
        if a.run == b.run
    )
    if first.info.reading.name != second.info.reading.name or max(shared_seconds, default=0) <= 0.5:
        return False
    names = [{c.name for stream in item.contents for c in stream.channels if c.is_signal} for item in (first, second)]
    return bool(names[0] & names[1])
