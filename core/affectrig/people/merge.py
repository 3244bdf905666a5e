"""Brings in the runs that were made on another PC."""

import os
from contextlib import ExitStack, suppress

from affectrig.config.study_file import StudySettings
from affectrig.errors import FaultList, UserError
from affectrig.io.files import copy_checked, drafted, write_atomically
from affectrig.io.tables import TableRow, write_table
from affectrig.people import exclusions
from affectrig.people.log import MERGED, WITHDRAWN, Log
from affectrig.people.merge_imports import copy_imports, require_no_replaced_import
from affectrig.people.roster import canonical_id, id_in
from affectrig.people.visits import mismatched_visits
from affectrig.people.withdrawal import exclusion_rows, has_receipt, video_is_withdrawn, videos_of
from affectrig.phrases import counted
from affectrig.session import Run, Session
from affectrig.store import stored
from affectrig.store.corrections import PATTERN as CORRECTIONS
from affectrig.store.folder_problems import Problem, folder_problems
from affectrig.store.protocols import changes_since
from affectrig.store.register import Register
from affectrig.study import Study


def merge(study: Study, other: Study) -> list[str]:
    """Copy what `study` lacks, and say what that was. If any session conflicts, nothing is copied."""
    if study.folder.resolve() == other.folder.resolve():
        raise UserError("both paths are the same study.", "Give the other PC's copy as the second.")
    faults, told, excluded = FaultList(), [], exclusion_rows(other)
    exclusion_rows(study)  # a fault in either must show before anything is copied
    with ExitStack() as locks:
        pairs, here, there = [], _by_uuid(study), _by_uuid(other)
        for own in study.sessions():
            if doubt := _withdrawal(other, own, there):
                told.append(f"Note: the other PC has a withdrawal by {own.participant}. Withdraw them here too{doubt}")
            elif videos_of(own) and video_is_withdrawn(other, own):
                told.append(f"Note: the other PC has a withdrawal by {own.participant}. Withdraw their video here too.")
        problems = folder_problems(other)
        told += [f"Note: on the other PC: {problem.text}" for problem in problems if problem.severity != "unusable"]
        for theirs in other.sessions():
            if doubt := _withdrawal(study, theirs, here):
                skipped = f"Note: {theirs.participant} has withdrawn, and is not copied."
                told.append(f"{skipped} Withdraw them in {other.folder} too{doubt}")
                continue
            with faults.catching():
                _require_usable(theirs, problems, other)
                if theirs.attempts():
                    # So that a relabelled session does not come back under its old ID.
                    ours = _twin(theirs, here) or study.session(theirs.participant, theirs.number)
                    locks.enter_context(ours.locked())
                    if ours.exists():
                        _check_same_session(ours, theirs, video_is_withdrawn(study, ours))
                    if os.access(other.folder, os.W_OK):
                        locks.enter_context(theirs.locked())  # a run that is still going would be copied in part
                    pairs.append((ours, theirs))
        faults.raise_any()
        Log(study.folder).add(MERGED, detail=str(other.folder.resolve()))
        told += [line for ours, theirs in pairs for line in _copy_session(study, other, ours, theirs)]
        Register(study.folder).record(Session(ours.folder) for ours, _ in pairs)
        return told + _copy_exclusions(study, excluded, pairs) + mismatched_visits(study.sessions())


def _require_usable(theirs: Session, problems: list[Problem], other: Study) -> None:
    """Damage that was copied here would stay, since a merge changes no file that exists."""
    for problem in problems:
        if (problem.participant, problem.session, problem.severity) == (theirs.participant, theirs.number, "unusable"):
            raise UserError(problem.text, file=other.folder)


def _copy_exclusions(study: Study, theirs: list[TableRow], pairs: list[tuple[Session, Session]]) -> list[str]:
    """Those about everyone, and about the people who came along, under their IDs here."""
    ids = {canonical_id(there.participant): here.participant for here, there in pairs} | {"": ""}
    rows = [{name: cell for name, cell in row.cells.items() if cell} for row in exclusion_rows(study)]
    known = [row | {"participant": canonical_id(row.get("participant", ""))} for row in rows]
    new = []
    for row in theirs:
        cells = {name: cell for name, cell in row.cells.items() if cell}
        person = ids.get(id_in(row["participant"]))
        if person is not None and cells | {"participant": canonical_id(person)} not in known:
            new.append(cells | {"participant": person})
    if new:
        write_table(study.folder / exclusions.NAME, rows + new, ["participant"])
    return [f"Copied {counted(len(new), 'row')} of {exclusions.NAME}"] * bool(new)


def _by_uuid(study: Study) -> dict[str, Session]:
    found: dict[str, Session] = {}
    for session in study.sessions():
        with suppress(UserError):
            found |= dict.fromkeys(session.uuids, session)
    return found


def _twin(session: Session, by_uuid: dict[str, Session]) -> Session | None:
    with suppress(UserError):
        return next((by_uuid[uuid] for uuid in session.uuids if uuid in by_uuid), None)
    return None


def _withdrawal(study: Study, theirs: Session, by_uuid: dict[str, Session]) -> str:
    """If its person has withdrawn in this study, the end of the advice. An ID alone may be someone else's there."""
    if has_receipt(study, theirs, WITHDRAWN):
        return "."
    by_id = not _twin(theirs, by_uuid) and Log(study.folder).about(theirs.participant, WITHDRAWN)
    return ", but only if it is the same person. If not, relabel them, and merge again." * bool(by_id)


def _check_same_session(ours: Session, theirs: Session, lacks_video: bool) -> None:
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
            if path.suffix not in (".jsonl", ".xdf", ".mkv") or (lacks_video and path.suffix == ".mkv"):
                continue
            twin = our_runs[name].folder / path.name
            if not twin.exists() or twin.stat().st_size < path.stat().st_size:
                raise UserError(
                    f"the run {name} of {ours} is longer on the other PC: this copy was made while it ran.",
                    "Move this copy's run folder away, and merge again.",
                )
    require_no_replaced_import(ours, theirs)
    here = {attempt.trial.key for attempt in ours.attempts() if attempt.run not in their_runs}
    there = {attempt.trial.key for attempt in theirs.attempts() if attempt.run not in our_runs}
    if both := sorted({key[0] for key in here & there}):
        raise UserError(
            f"{ours} did the same trials of {', '.join(both)} on both PCs, so two people may share this ID.",
            "If they do, give one another ID with 'affectrig participants relabel', and merge again.",
        )


def _require_same_trials(ours: Session, theirs: Session) -> None:
    """An imported session that was made on each PC has one run of the same name on both."""
    if ours.attempts() != theirs.attempts():
        raise UserError(
            f"{ours} was imported with other trials or ratings on the other PC.",
            f"Move the wrong one away, {ours.folder} or {theirs.folder}, and merge again.",
        )


def _copy_session(study: Study, other: Study, ours: Session, theirs: Session) -> list[str]:
    listed = other.roster.find(theirs.participant)
    study.roster.enrol(ours.participant, theirs.simulated, theirs.info.slot, listed.columns if listed else {})
    # After a relabel here, the other PC's row is someone else's.
    is_theirs = listed and canonical_id(listed.id) == canonical_id(ours.participant)
    copied = (
        study.roster.take_in(ours.participant, listed.columns | {"dropout": "yes" * listed.dropout})
        if listed and is_theirs
        else []
    )
    barred = videos_of(theirs) if video_is_withdrawn(study, ours if ours.exists() else theirs) else []
    if not ours.exists():
        ours.create(theirs.info)
        others = [p for p in study.roster.read() if canonical_id(p.id) != canonical_id(ours.participant)]
        for twin in (
            p for p in others if (p.slot, p.simulated, p.dropout) == (theirs.info.slot, theirs.simulated, False)
        ):
            copied.append(
                f"Note: {ours.participant} ran slot {twin.slot}, as {twin.id} did, so their orders are alike."
            )
    for run in theirs.runs():
        if run.name not in ours.run_names:
            uuid = run.info.session_uuid
            if uuid != ours.info.uuid:
                own = uuid == theirs.info.uuid
                info = theirs.info if own else stored.load(theirs.merged_info_path(uuid), stored.SessionInfo)
                stored.save(ours.merged_info_path(uuid), info)
            with drafted(ours.folder / "runs" / run.name) as draft:
                copy_checked((path for path in run.files("*.*") if path not in barred), draft)
            copied.append(f"Copied {ours}: run {run.name} ({', '.join(run.info.blocks)})")
        copied += _copy_corrections(ours, run)
    copied += copy_imports(ours, theirs, barred)
    person = study.roster.find(ours.participant)
    if person and not person.agrees_to("face") and videos_of(ours):
        copied.append(
            f"Note: {person.id} has not agreed to face video, and has some: see 'participants withdraw --video'."
        )
    return copied


def _copy_corrections(ours: Session, theirs: Run) -> list[str]:
    """Each builds on the one before, so those of two PCs cannot be joined."""
    run = next(run for run in ours.runs() if run.name == theirs.name)
    here, there = ({path.name for path in one.files(CORRECTIONS)} for one in (run, theirs))
    if here - there and there - here:
        return [f"Note: {ours} was corrected on both PCs. Only this one's corrections hold: see 'affectrig correct'."]
    for name in sorted(there - here):
        write_atomically(run.folder / name, (theirs.folder / name).read_bytes())
    return [f"Copied {ours}: a correction of run {run.name}"] * bool(there - here)
