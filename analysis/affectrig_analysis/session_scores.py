"""Scores one session. Its runs are joined as rows, never as signal: each has a clock of its own."""

from dataclasses import dataclass

from affectrig.session import Session
from affectrig.settings.scoring import Scoring
from affectrig_analysis.courses import Trace, Viewing
from affectrig_analysis.eeg.session import score_eeg
from affectrig_analysis.emg.seconds import with_artefacts
from affectrig_analysis.emg.session import score_emg
from affectrig_analysis.face.excerpts import FaceTools
from affectrig_analysis.face.session import score_face
from affectrig_analysis.findings import Findings, RunTrials
from affectrig_analysis.fnirs.session import score_fnirs
from affectrig_analysis.overview import Overview, summarize_run
from affectrig_analysis.ratings.traces import rating_traces, trace_fault, unusable
from affectrig_analysis.trials import Row, has_physiology, is_first, scale_rows, trial_keys, trial_row, viewing_keys
from affectrig_analysis.verdict import Verdict

MODALITIES = (score_emg, score_eeg, score_fnirs, score_face)


@dataclass
class SessionScores:
    verdict: Verdict
    trials: list[Row]
    first_viewings: list[Viewing]
    """The whole ones."""
    clip_blocks: list[str]
    traces: list[Trace]
    scales: list[Row]
    findings: Findings
    overviews: list[Overview]
    recency: tuple[bool, str]
    """Sessions that went through the window count as newer than those that `simulate` wrote."""


def score_session(session: Session, scoring: Scoring, face: FaceTools) -> SessionScores:
    everything = session.attempts()
    attempts = [attempt for attempt in everything if not attempt.trial.practice]
    verdict, findings, overviews, windowed = Verdict.begin(session, everything), Findings(), [], True
    for attempt in attempts:
        for scale in attempt.trial.scales:
            untouched = "the scale was never touched" if trace_fault(attempt, scale) == "untouched" else ""
            if reason := unusable(attempt, attempts, session) or untouched:
                findings.leave_out(trial_keys(session, attempt), f"{scale.name} rating", reason)
    for run, contents in session.recordings():
        own = [attempt for attempt in everything if attempt.run == run.name]
        verdict.add_run(run, contents, own, scoring.baseline)
        shown = [(a.onset, a.onset + a.duration) for a in own if a.onset is not None and a.duration]
        trials = RunTrials(session, list(filter(has_physiology, own)), shown, scoring, run.info.rig.mains_hz, face)
        for score_modality in MODALITIES if trials.attempts else ():
            score_modality(trials, contents, findings)
        if own and contents.streams:
            overviews.append(summarize_run(f"{session}, run {run.name}", contents, own))
        windowed = not run.entries("simulation")
    findings.courses = with_artefacts(findings.courses)
    verdict.notes += findings.notes
    whole = [a for a in attempts if has_physiology(a) and a.span and is_first(a, attempts)]
    return SessionScores(
        verdict=verdict,
        trials=[trial_row(session, attempt) for attempt in attempts],
        first_viewings=[viewing_keys(session, attempt.trial, attempt.number) for attempt in whole],
        clip_blocks=sorted({stimulus.block for stimulus in session.info.plan.stimuli() if stimulus.seconds}),
        traces=rating_traces(session, attempts),
        scales=[row for attempt in attempts for row in scale_rows(attempt)],
        findings=findings,
        overviews=overviews,
        recency=(windowed, session.info.created),
    )
