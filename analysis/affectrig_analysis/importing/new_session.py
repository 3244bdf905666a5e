"""Creates a session for trials that another program ran, in the same stored form as one that affectrig ran."""

import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.config.steps import StimulusStep
from affectrig.config.study_file import StudySettings
from affectrig.io.files import drafted, write_atomically
from affectrig.session import Run, Session, software_versions, utc_now
from affectrig.store import stored
from affectrig.store.checksums import seal
from affectrig.store.event_logger import EventLogger
from affectrig.store.journal import Entry, encode, entry
from affectrig.store.plan import Imported, Plan, Stimulus, Trial
from affectrig.store.register import Register
from affectrig.store.stored import RunInfo, SessionInfo
from affectrig.study import Study
from affectrig_analysis.importing.listed_trials import ListedTrial

RUN_NAME = "imported"
"""The name of such a session's only run. Its clock counts from the first sample of the first imported file."""


def plan_of(listed: list[ListedTrial], rated: Imported) -> Plan:
    """Return a plan with one stimulus step for each trial. `rated` describes the rating scales."""
    numbers: Counter[str] = Counter()
    trials = []
    for trial in listed:
        numbers[trial.block] += 1
        scales = tuple(scale for scale in rated.scales if scale.name in trial.ratings)
        trials.append(
            Trial(
                block=trial.block,
                number=numbers[trial.block],
                stimulus=Stimulus(
                    id=trial.stimulus, block=trial.block, file="", label=trial.label, columns=trial.columns
                ),
                steps=(StimulusStep(seconds=trial.duration),),
                imported=rated.model_copy(update={"scales": scales}),
            )
        )
    return Plan(trials=tuple(trials))


def create_session(
    study: Study,
    session: Session,
    listed: list[ListedTrial],
    plan: Plan,
    rig: Rig,
    save_recording: Callable[[Path], None] | None = None,
) -> None:
    """Write the session and enrol its participant. If writing fails, no session folder is left behind.

    `save_recording` is called with the draft of the session's folder, before anything else is written.
    """
    with drafted(session.folder) as draft:
        if save_recording:
            save_recording(draft)
        slot = study.roster.enrol(session.participant, simulated=False).slot or 1
        _write_files(draft, plan, _journal(plan, listed, study.settings), study.settings, rig, slot)
    Register(study.folder).record([session])


def _journal(plan: Plan, listed: list[ListedTrial], settings: StudySettings) -> list[Entry]:
    """Return the journal that affectrig would have written if it had run these trials."""
    entries: list[Entry] = []
    event_logger = EventLogger(settings.codes, entries.extend)
    for trial, source in zip(plan.trials, listed, strict=True):
        onset = round(source.onset, 9)
        event_logger.begin_trial(trial)
        event_logger.begin_step(trial, 0)
        event_logger.flip(onset)
        for scale in trial.scales:
            event_logger.ratings(trial, scale.name, [(onset + t, t, value) for t, value in source.ratings[scale.name]])
        event_logger.end_step(trial, 0, whole=True)
        event_logger.end_trial(trial, "complete")
        event_logger.flip(onset + source.duration)
    return [*entries, entry("run_end", entries[-1]["time"], complete=True, error="")]


def _write_files(folder: Path, plan: Plan, journal: list[Entry], settings: StudySettings, rig: Rig, slot: int) -> None:
    session = SessionInfo(
        uuid=str(uuid.uuid4()),
        created=utc_now(),
        simulated=False,
        slot=slot,
        study=settings.model_dump(mode="json"),
        codes=settings.codes,
        stimulus_hashes={},
        plan=plan,
    )
    run = RunInfo(
        session_uuid=session.uuid,
        blocks=tuple(plan.blocks),
        rig=Rig(format=rig.format, mains_hz=rig.mains_hz),
        delays={},
        simulated=False,
        software=software_versions(),
        anchor_utc=None,
        anchor_clock=0.0,
    )
    stored.save(folder / "session.json", session)
    run_folder = folder / "runs" / RUN_NAME
    stored.save(run_folder / "run.json", run)
    write_atomically(Run(run_folder).journal_path, b"".join(map(encode, journal)))
    seal(folder, "session.json")
    seal(run_folder)
