"""Writes a session for trials that another program ran, in the same form as our own."""

import uuid
from collections import Counter
from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.config.steps import StimulusStep
from affectrig.config.study_file import StudySettings
from affectrig.io.files import write_atomically
from affectrig.session import Run, software_versions, utc_now
from affectrig.store import stored
from affectrig.store.checksums import seal
from affectrig.store.event_logger import EventLogger
from affectrig.store.journal import Entry, encode, entry
from affectrig.store.plan import Imported, Plan, Stimulus, Trial
from affectrig.store.stored import RunInfo, SessionInfo
from affectrig_analysis.importing.listed_trial import ListedTrial

RUN_NAME = "imported"
"""Its clock is the first file's, from that file's first sample."""


def plan_of(listed: list[ListedTrial], rated: Imported) -> Plan:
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


def journal_of(plan: Plan, listed: list[ListedTrial], settings: StudySettings) -> list[Entry]:
    entries: list[Entry] = []
    chronicle = EventLogger(settings.codes, entries.extend)
    for trial, source in zip(plan.trials, listed, strict=True):
        onset = round(source.onset, 9)
        chronicle.begin_trial(trial)
        chronicle.begin_step(trial, 0)
        chronicle.flip(onset)
        for scale in trial.scales:
            chronicle.ratings(trial, scale.name, [(onset + t, t, value) for t, value in source.ratings[scale.name]])
        chronicle.end_step(trial, 0, whole=True)
        chronicle.end_trial(trial, "complete")
        chronicle.flip(onset + source.duration)
    return [*entries, entry("run_end", entries[-1]["time"], complete=True, error="")]


def write_session(folder: Path, plan: Plan, journal: list[Entry], settings: StudySettings, rig: Rig, slot: int) -> None:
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
