"""`affectrig run`: starts a participant's session, resumes it, or adds a block to it."""

import os
import platform
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.errors import FaultList, UserError
from affectrig.io.files import make_folder, remove_if_empty, unused_path
from affectrig.io.moving import move
from affectrig.own_code import require_trust
from affectrig.session import Run, Session
from affectrig.store.delays import known_delays
from affectrig.store.register import Register
from affectrig.study import Study
from affectrig_experiment.console.host import Console
from affectrig_experiment.design.enrolment import enrol, new_session_info
from affectrig_experiment.design.materials import load_materials
from affectrig_experiment.launch.admission import (
    changed_consents,
    chosen_blocks,
    consented_rig,
    history_cautions,
    language_of,
    require_blocks_in_visit,
    require_consent_known,
    require_same_kind,
    require_unchanged,
    roster_changes,
)
from affectrig_experiment.launch.checking import check_fit
from affectrig_experiment.launch.jobs import begin_run, make_job
from affectrig_experiment.launch.live_fit import with_live_estimate
from affectrig_experiment.launch.request import Request
from affectrig_experiment.launch.scoring_fit import scoring_cautions
from affectrig_experiment.messages import Job
from affectrig_experiment.sequence.steering import load_live_model, load_steering
from affectrig_experiment.sequence.yoking import with_partners
from affectrig_experiment.supervision.supervisor import Ending, Supervisor
from affectrig_experiment.supervision.terminal import Terminal

QualityLines = Sequence[tuple[str, str]]
"""The closing summary of data quality, as pairs of a modality's name and a sentence."""


@dataclass(frozen=True)
class RunResult:
    """How a run ended, and the quality of the session's data."""

    session: Session
    run: Run | None
    """The run, or None if no trial was started."""
    ending: Ending
    quality: QualityLines = ()


def run_session(
    study: Study,
    request: Request,
    rig: Rig,
    rig_path: Path,
    assess_quality: Callable[[Session], QualityLines] = lambda session: (),
) -> RunResult:
    """Check the study, enrol the participant, and supervise one run to its end.

    `assess_quality` is called afterwards, and its lines are shown on the console. The caller supplies it, because this
    package does not import the analysis. If a new session shows no trial, it is set aside and the roster is restored.
    """
    session = study.session(request.participant, request.session)
    with session.locked(), Terminal() as terminal, Console(terminal.say) as console:
        changes = roster_changes(study, session, rig, request.pilot, request.language, request.consent)
        faults = FaultList()
        materials = load_materials(study, "quick", faults, language_of(study, session, changes))
        model = load_live_model(study, materials, faults)
        steering = load_steering(study, materials, model, faults)
        check_fit(materials, rig, rig_path, faults)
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
                require_same_kind(other, simulated)
        try:
            for note in study.roster.consent_notes(changes) + changed_consents(listed, changes):
                terminal.say(note, "yellow")
            person = enrol(study, request.participant, simulated, None if is_new else session.info.slot, changes)
            visit = materials.visit(person, request.session)
            require_blocks_in_visit(session, visit, request)
            if is_new and terminal.interactive:
                require_consent_known("face", rig, person)
            require_consent_known("voice", rig, person)
            if is_new:
                visit = with_partners(study, visit, person, request.session, simulated)
                session.create(new_session_info(materials, visit, person, simulated, listed))
            else:
                require_unchanged(session, materials, visit)
            session.seal()
            rig, no_consent = consented_rig(rig, person)
            job = make_job(session, materials, visit, rig, rig_path, blocks, request, terminal, steering)
            if not job.trials:
                terminal.say(f"No trial of {', '.join(blocks)} is left for {session}.")
                return RunResult(session, session.runs()[-1], Ending(complete=True))
            _require_decision_on_arming(job, terminal)
            unscorable = scoring_cautions(materials.settings.scoring, rig, rig_path.parent)
            cautions = history_cautions(study, session, is_new)
            for caution in cautions:
                terminal.say(caution, "yellow")
            job = replace(job, caution=" ".join(filter(None, (job.caution, no_consent, *unscorable, *cautions))))
            delays = known_delays(rig_path, rig)
            if model and (live := materials.settings.live):
                job = with_live_estimate(job, model, live, session, delays)
            run = begin_run(session, job, blocks, delays)
            title = f"{'simulated ' if simulated else ''}{'pilot ' if person.pilot else ''}{session}"
            terminal.say(f"This is {title}, in the language '{materials.language}'.", "bold")
            ending = Supervisor(job, run, terminal, console, title).run()
            session.seal()
        finally:
            if false_start := is_new and not (session.exists() and session.attempts()):
                _set_aside(study, session)
                study.roster.restore(request.participant, listed)
            else:
                Register(study.folder).record([session])
        quality = () if false_start else assess_quality(session)
        headline = ending.error or ("Finished" if ending.complete else "Stopped before the end")
        console.close_with(headline=headline[:1].upper() + headline[1:], quality=quality)
        return RunResult(session, None if false_start else Run(run.folder), ending, quality)


def require_display() -> None:
    """Raise UserError if no window can be opened."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise UserError("there is no display to open a window on.", "Run this from a desktop, or under xvfb-run.")
    # On earlier versions, PsychoPy's first flip waits for ever.
    if sys.platform == "darwin" and int(platform.mac_ver()[0].partition(".")[0]) < 14:
        raise UserError("PsychoPy's window needs macOS 14 or later.", "Upgrade it. Scoring works without that.")


def _require_confirmation(rig: Rig, request: Request, terminal: Terminal) -> None:
    """Refuse to start if a vendor's program must be recording and nobody can confirm that it is."""
    if rig.file_devices and not (terminal.interactive or request.confirmed or request.autopilot):
        raise UserError(
            f"{', '.join(rig.file_devices)} records its own file, and there is no terminal to confirm that in.",
            "Run this in a terminal, or start that recording and add --confirmed.",
        )


def _require_decision_on_arming(job: Job, terminal: Terminal) -> None:
    """Refuse to start if nobody can be asked to arm a stimulator. Going on without it would spoil the session."""
    if job.pulses_given and job.is_armed is None and not terminal.interactive:
        raise UserError(
            f"the stimulator {', '.join(job.pulses_given)} is not armed, and there is no terminal to arm it in.",
            "Run this in a terminal, or add --arm, or --no-arm to go without pulses.",
        )


def _set_aside(study: Study, session: Session) -> None:
    """Move a session that showed no trial to false-starts/, which frees its ID and keeps its recording."""
    if session.exists():
        stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        target = study.folder / "false-starts" / f"sub-{session.participant}_ses-{session.number}_{stamp}"
        make_folder(target.parent)
        move(session.folder, unused_path(target))
        remove_if_empty(session.folder.parent)
