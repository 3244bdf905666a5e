"""Scores one session. Its runs are joined as rows, never as signal: each has a clock of its own."""

from dataclasses import dataclass, field

import pandas as pd

from affectrig.attempts import Attempt
from affectrig.recording import Contents
from affectrig.session import Run, Session
from affectrig_analysis.emg.features import muscles, response
from affectrig_analysis.overview import Overview, summarize_run
from affectrig_analysis.ratings import rating_table, trace_fault, unusable
from affectrig_analysis.trials import Row, has_physiology, scale_rows, trial_keys, trial_row, yes_no
from affectrig_analysis.verdict import Verdict


@dataclass
class SessionScores:
    verdict: Verdict
    trials: list[Row]
    ratings: pd.DataFrame
    scales: list[Row]
    emg: list[Row] = field(default_factory=list)
    left_out: list[Row] = field(default_factory=list)
    overviews: list[Overview] = field(default_factory=list)


def score_session(session: Session, baseline: float | None, with_overview: bool) -> SessionScores:
    everything = session.attempts()
    attempts = [attempt for attempt in everything if not attempt.trial.practice]
    scores = SessionScores(
        verdict=Verdict.begin(session, everything),
        trials=[trial_row(session, attempt) for attempt in attempts],
        ratings=rating_table(session, attempts),
        scales=[row for attempt in attempts for row in scale_rows(attempt)],
    )
    for attempt in attempts:
        for scale in attempt.trial.scales:
            untouched = "the scale was never touched" if trace_fault(attempt, scale) == "untouched" else ""
            if reason := unusable(attempt, attempts, session) or untouched:
                scores.left_out.append(
                    trial_keys(session, attempt) | {"what": f"{scale.name} rating", "reason": reason}
                )
    for run, contents in session.recordings():
        own = [attempt for attempt in everything if attempt.run == run.name]
        scores.verdict.add_run(run, contents, own, baseline)
        _score_emg(scores, session, run, contents, [a for a in own if has_physiology(a)], baseline)
        if with_overview and own and contents.streams:
            scores.overviews.append(summarize_run(f"{session}, run {run.name}", contents, own))
    return scores


def _score_emg(
    scores: SessionScores,
    session: Session,
    run: Run,
    contents: Contents,
    attempts: list[Attempt],
    baseline: float | None,
) -> None:
    found = muscles(contents.streams)
    for muscle in found:
        if not muscle.recording.channels[muscle.column].microvolts:
            note = f"{muscle.name} has no known unit, so change_uv is empty. For later runs, give 'unit' in rig.yaml."
            scores.verdict.notes += [note] * (note not in scores.verdict.notes)
    for attempt in attempts if found else []:
        row = trial_keys(session, attempt)
        for name in dict.fromkeys(muscle.name for muscle in found):
            # A device that came back at another rate has two recordings, of which one covers the trial.
            results = [response(m, attempt, baseline, run.info.rig.mains_hz) for m in found if m.name == name]
            result = min(results, key=lambda result: bool(result.reason))
            row |= {f"{name}_log_ratio": result.log_ratio, f"{name}_change_uv": result.change_uv}
            if result.reason:
                scores.left_out.append(trial_keys(session, attempt) | {"what": name, "reason": result.reason})
        scores.emg.append(row | {"simulated": yes_no(session.simulated)})
