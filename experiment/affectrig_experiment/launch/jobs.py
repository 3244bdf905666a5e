"""Builds a run's job from the rest of a session's plan, and creates the run's folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.errors import UserError
from affectrig.session import Run, Session, software_versions, utc_now
from affectrig.store.attempts import Attempt
from affectrig.store.plan import Plan, Trial
from affectrig.store.stored import Delay, RunInfo
from affectrig_experiment.design.estimates import expected_bytes
from affectrig_experiment.design.materials import Materials, Visit
from affectrig_experiment.launch.request import Request
from affectrig_experiment.launch.stimulator_fit import pulse_cautions, stimulators_of
from affectrig_experiment.messages import Job, trial_name
from affectrig_experiment.sequence.policies.situation import Steering
from affectrig_experiment.sequence.remaining import (
    blanked_stimuli,
    open_blocks,
    remaining_trials,
    seen_stimuli,
    viewed_elsewhere,
    withheld_stimuli,
)
from affectrig_experiment.sequence.sequencer import pulses_given, sequence_rules
from affectrig_experiment.supervision.terminal import Terminal
from affectrig_hardware.lsl import now
from affectrig_hardware.simulation.feelings import Feelings


def make_job(
    session: Session,
    materials: Materials,
    visit: Visit,
    rig: Rig,
    rig_path: Path,
    blocks: list[str],
    request: Request,
    terminal: Terminal,
    steering: dict[str, Steering],
) -> Job:
    """Collect what a run needs, and tell the operator which interrupted trials it will not repeat."""
    info, attempts = session.info, session.attempts()
    plan, ended = session.needed_plan(attempts), session.ended_blocks()
    trials = remaining_trials(plan, attempts, open_blocks(session, blocks), request.repeat_interrupted)
    unseen = ", ".join(viewed_elsewhere(trials, attempts))
    shown_again = {trial.key for trial in trials}
    for attempt in {attempt.trial.key: attempt for attempt in attempts}.values():
        if attempt.status == "interrupted" and attempt.trial.key not in shown_again and request.resume:
            when = "after its stimulus appeared" if attempt.onset else "before its stimulus appeared"
            why = (
                "Its block has met its criterion."
                if ended.get(attempt.trial.block)
                else "--repeat-interrupted repeats such trials, unless their stimulus was blanked."
            )
            terminal.say(
                f"{trial_name(attempt.trial)} was interrupted {when} ({attempt.reason}), and is not shown again. {why}",
                "yellow",
            )
    _require_viewings(trials, attempts, plan)
    blanked, seen, cautions = _in_any_visit(session)
    if unseen:
        cautions.append(f"This PC has no record of this ID viewing {unseen}. It must have been on another PC.")
    possible = [*trials, *(trial for block in blocks for trial in plan.pools.get(block, ()))]
    given, stimulators = pulses_given(attempts), [] if info.simulated else stimulators_of(possible)
    cautions += pulse_cautions(trials, rig, given) if stimulators else []
    return Job(
        trials=tuple(trials),
        sequence_rules=sequence_rules(session, attempts, map(materials.settings.block, blocks), steering, seen),
        withheld=withheld_stimuli(plan, attempts),
        blanked=blanked,
        stimulus_hashes=info.stimulus_hashes,
        paths=visit.listed.paths,
        scale_pictures=materials.scale_pictures,
        sound_paths=materials.sound_paths,
        event_seconds=materials.event_seconds(rig),
        pulses_given={name: given[name] for name in stimulators},
        is_armed=request.arm,
        code=materials.step_code,
        rig=rig,
        rig_folder=rig_path.parent.absolute(),
        measures=tuple(materials.settings.scoring.measures.values()),
        codes=info.codes,
        words=materials.wording.words,
        fonts=materials.fonts,
        feelings=Feelings(materials.settings.seed, info.slot, visit=session.number),
        simulated=info.simulated,
        autopilot=request.autopilot,
        caution=" ".join(cautions),
        opening=materials.wording.words["ready" if attempts else "welcome"],
        asks_operator=not request.autopilot,
    )


def _require_viewings(trials: list[Trial], attempts: list[Attempt], plan: Plan) -> None:
    """Refuse the cued recall of an adaptive block unless all of that block has been run, or is about to be."""
    covered = {trial.key for trial in (*trials, *(attempt.trial for attempt in attempts))}
    for block in {trial.block for trial in trials if trial.is_undecided and trial.recall}:
        viewed = next(trial.stimulus.block for trial in plan.pools[block] if trial.stimulus)
        if any(trial.block == viewed and trial.key not in covered for trial in plan.trials):
            raise UserError(
                f"'{block}' recalls what was chosen in '{viewed}', of which this PC has no complete record.",
                "Finish that block, or merge it in.",
            )


def _in_any_visit(session: Session) -> tuple[frozenset[str], frozenset[str], list[str]]:
    """Return the stimuli that were blanked and shown in any visit, and a caution for each unreadable session."""
    blanked, seen, cautions = set[str](), set[str](), []
    for folder in session.folder.parent.glob("ses-*/"):
        if folder.name.removeprefix("ses-").isdecimal() and (visit := Session(folder)).exists():
            try:
                blanked |= blanked_stimuli(visit)
                seen |= seen_stimuli(visit) if session.info.plan.pools else set()
            except UserError:
                cautions.append(f"{folder.name} cannot be read, so a stimulus that was blanked then may come again.")
    return frozenset(blanked), frozenset(seen), cautions


def begin_run(session: Session, job: Job, blocks: Sequence[str], delays: dict[str, Delay]) -> Run:
    """Check that the disk has room, and add a new run to the session."""
    need, free = expected_bytes(job.trials, job.rig), shutil.disk_usage(session.folder).free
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
