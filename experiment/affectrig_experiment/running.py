"""Runs a participant's session: new, resumed, or a further block of it."""

import os
import shutil
import sys
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from affectrig.changes import changes_since
from affectrig.delays import known_delays
from affectrig.errors import FaultList, UserError, suggest
from affectrig.files import make_folder, unused_path
from affectrig.own_code import require_trust
from affectrig.roster import OPTIONAL_COLUMNS, Participant
from affectrig.session import Run, Session, software_versions, utc_now
from affectrig.settings.rig_file import Rig
from affectrig.stored import Delay, RunInfo, SessionInfo
from affectrig.study import Study
from affectrig_experiment.admission import consented_rig, enrol, language_of, roster_changes
from affectrig_experiment.checking import check_fit, disk_need
from affectrig_experiment.console.host import Console
from affectrig_experiment.materials import Materials, Visit, load_materials
from affectrig_experiment.remaining import remaining_trials, viewed_elsewhere, withheld_stimuli
from affectrig_experiment.supervision.supervisor import Ending, Supervisor
from affectrig_experiment.supervision.terminal import Terminal
from affectrig_experiment.window.orders import Job
from affectrig_hardware.lsl import now
from affectrig_hardware.simulation.feelings import Feelings

Verdict = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Request:
    participant: str
    session: int = 1
    blocks: Sequence[str] = ()
    autopilot: bool = False
    resume: bool = False
    repeat_interrupted: bool = False
    confirmed: bool = False
    """The operator's word, where there is no terminal, that the vendors' programs are recording."""
    pilot: bool = False
    language: str = ""
    consent: Sequence[str] | None = None
    """What a new participant has agreed to, of face and share. None leaves it to the roster."""


@dataclass(frozen=True)
class Result:
    session: Session
    run: Run | None
    """None if no trial was begun."""
    ending: Ending
    verdict: Verdict = ()


def run_session(
    study: Study, request: Request, rig: Rig, rig_path: Path, judge: Callable[[Session], Verdict] = lambda session: ()
) -> Result:
    session = study.session(request.participant, request.session)
    with session.locked(), Terminal() as terminal, Console(terminal) as console:
        changes, faults = roster_changes(study, session, request.pilot, request.language, request.consent), FaultList()
        materials = load_materials(study, "quick", faults, language_of(study, session, changes))
        check_fit(materials.settings, rig, rig_path, faults)
        faults.raise_any()
        require_trust(study, materials.step_code)
        require_display()
        _require_confirmation(rig, request, terminal)
        if session.exists() and not request.resume and not session.attempts():
            _set_aside(study, session)
            session = Session(session.folder)
        blocks = chosen_blocks(session, materials, request)
        simulated = rig.has_stand_ins or request.autopilot
        listed, is_new = study.roster.find(request.participant), not session.exists()
        for other in study.sessions():
            if other.participant == session.participant:
                _check_kind(other, simulated)
        try:
            for note in study.roster.consent_notes(changes):
                terminal.say(note, "yellow")
            person = enrol(study, request.participant, simulated, None if is_new else session.info.slot, changes)
            visit = materials.visit(person, request.session)
            if is_new:
                session.create(new_session_info(materials, visit, person, simulated, listed))
            else:
                _check_unchanged(session, materials, visit)
            session.seal()
            rig, facts = consented_rig(rig, person)
            job = make_job(session, materials, visit, rig, rig_path, blocks, request, terminal)
            if not job.trials:
                terminal.say(f"No trial of {', '.join(blocks)} is left for {session}.")
                return Result(session, session.runs()[-1], Ending(complete=True))
            job = replace(job, caution=" ".join(filter(None, (job.caution, facts))))
            run = begin_run(session, job, blocks, known_delays(rig_path, rig))
            title = f"{'simulated ' * simulated}{'pilot ' * person.pilot}{session}"
            terminal.say(f"This is {title}, in the language '{materials.language}'.", "bold")
            ending = Supervisor(job, run, terminal, console, title).run()
            session.seal()
        finally:
            if false_start := is_new and not (session.exists() and session.attempts()):
                _set_aside(study, session)
                study.roster.restore(request.participant, listed)
        verdict = () if false_start else judge(session)
        headline = ending.error or ("Finished" if ending.complete else "Stopped before the end")
        console.close_with(headline=headline[:1].upper() + headline[1:], verdict=verdict)
        return Result(session, None if false_start else Run(run.folder), ending, verdict)


def require_display() -> None:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise UserError("there is no display to open a window on.", "Run this from a desktop, or under xvfb-run.")


def new_session_info(
    materials: Materials, visit: Visit, person: Participant, simulated: bool, before: Participant | None = None
) -> SessionInfo:
    assert person.slot
    written = (*OPTIONAL_COLUMNS, *materials.settings.between)
    cells = {name: (before.cells.get(name, "") if before else "", person.cells.get(name, "")) for name in written}
    return SessionInfo(
        uuid=str(uuid.uuid4()),
        created=utc_now(),
        simulated=simulated,
        slot=person.slot,
        study=materials.settings.model_dump(mode="json"),
        codes=materials.settings.codes,
        stimulus_hashes=visit.listed.hashes,
        file_hashes=materials.file_hashes,
        plan=visit.plan,
        roster_changes={name: (old, new) for name, (old, new) in cells.items() if old != new},
        language=materials.language,
    )


def begin_run(session: Session, job: Job, blocks: Sequence[str], delays: dict[str, Delay]) -> Run:
    need, free = disk_need(job.trials, job.rig), shutil.disk_usage(session.folder).free
    if free < need:
        raise UserError(f"this run needs about {need / 1e6:,.0f} MB, and {free / 1e6:,.0f} are free.", "Make room.")
    info = RunInfo(
        session_uuid=session.info.uuid,
        blocks=tuple(blocks),
        rig=job.rig,
        delays=delays,
        simulated=job.simulated,
        autopilot=job.autopilot,
        software=software_versions(),
        anchor_utc=utc_now(),
        anchor_clock=now(),
        follows=tuple(run.name for run in session.runs()),
    )
    return session.add_run(info)


def _require_confirmation(rig: Rig, request: Request, terminal: Terminal) -> None:
    own_files = [name for name, device in rig.devices.items() if device.file]
    if own_files and not (terminal.interactive or request.confirmed or request.autopilot):
        raise UserError(
            f"{', '.join(own_files)} records its own file, and there is no terminal to confirm that in.",
            "Run this in a terminal, or start that recording and add --confirmed.",
        )


def chosen_blocks(session: Session, materials: Materials, request: Request) -> list[str]:
    names = [block.name for block in materials.settings.blocks]
    for name in request.blocks:
        if name not in names:
            raise UserError(f"the study has no block '{name}'.", suggest(name, names))
    if request.repeat_interrupted and not request.resume:
        raise UserError("--repeat-interrupted goes with --resume.", "Add --resume.")
    if not session.exists():
        if request.resume:
            raise UserError(
                f"{session} has not begun, so there is nothing to resume.", "Check the ID, or drop --resume."
            )
        return list(request.blocks or names)
    attempts = session.attempts()
    if not request.resume and {attempt.trial.block for attempt in attempts} & set(request.blocks or names):
        raise UserError(
            f"{session} already exists, and is never overwritten.",
            "Carry on with --resume, run a block that it lacks with --blocks, or give another ID or --session.",
        )
    runs = session.runs()
    # A resumed run keeps to the blocks that the interrupted one was given.
    last = runs[-1].info.blocks if runs else ()
    unfinished = remaining_trials(session.info.plan, attempts, last, request.repeat_interrupted)
    return list(request.blocks or (last if unfinished else names))


def _check_kind(session: Session, simulated: bool) -> None:
    if session.simulated != simulated:
        was, would = ("simulated", "real") if session.simulated else ("real", "simulated")
        raise UserError(
            f"participant {session.participant} is {was}, and this run would be {would}.",
            "The two are never mixed: use the same kind of rig and --autopilot as before, or another ID.",
        )


def _check_unchanged(session: Session, materials: Materials, visit: Visit) -> None:
    files = materials.file_hashes
    if changes := changes_since(session.info, materials.settings, visit.listed.stimuli, visit.listed.hashes, files):
        raise UserError(
            f"{session} cannot go on, because the study has changed since it began: {'; '.join(changes)}.",
            "Put it back as it was. The session's session.json holds the study as it was run.",
        )


def make_job(
    session: Session,
    materials: Materials,
    visit: Visit,
    rig: Rig,
    rig_path: Path,
    blocks: list[str],
    request: Request,
    terminal: Terminal,
) -> Job:
    info, attempts = session.info, session.attempts()
    trials = remaining_trials(info.plan, attempts, blocks, request.repeat_interrupted)
    unseen = ", ".join(viewed_elsewhere(trials, attempts))
    shown_again = {trial.key for trial in trials}
    for attempt in {attempt.trial.key: attempt for attempt in attempts}.values():
        if attempt.status == "interrupted" and attempt.trial.key not in shown_again and request.resume:
            when = "after its stimulus appeared" if attempt.onset else "before its stimulus appeared"
            terminal.say(
                f"{attempt.trial.block}/{attempt.trial.number} was interrupted {when} ({attempt.reason}), and is "
                "not shown again. --repeat-interrupted repeats such trials, unless their stimulus was blanked.",
                "yellow",
            )
    return Job(
        trials=tuple(trials),
        withheld=withheld_stimuli(info.plan, attempts),
        paths=visit.listed.paths,
        scale_pictures=materials.scale_pictures,
        code=materials.step_code,
        rig=rig,
        rig_folder=rig_path.parent.absolute(),
        codes=info.codes,
        words=materials.wording.words,
        fonts=materials.fonts,
        feelings=Feelings(materials.settings.seed, info.slot, visit=session.number),
        simulated=info.simulated,
        autopilot=request.autopilot,
        caution=f"This PC knows no viewing of {unseen} by this ID. It must have been on another PC." * bool(unseen),
        opening=materials.wording.words["ready" if attempts else "welcome"],
        asks=not request.autopilot,
    )


def _set_aside(study: Study, session: Session) -> None:
    """A start that showed no trial does not use up the ID. What it recorded is kept all the same."""
    if session.exists():
        stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        target = study.folder / "false-starts" / f"sub-{session.participant}_ses-{session.number}_{stamp}"
        make_folder(target.parent)
        session.folder.rename(unused_path(target))
        if not any(session.folder.parent.iterdir()):
            session.folder.parent.rmdir()
