"""Scores one session. Each run has its own clock, so only the runs' rows are joined, and never their signals."""

from collections import Counter
from dataclasses import asdict, dataclass

from affectrig.config.scoring import Scoring
from affectrig.config.steps import is_speeded
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents
from affectrig.own_code import Sources
from affectrig.people.exclusions import Exclusion, reasons_for
from affectrig.session import Session
from affectrig.store.attempts import STEP_ENDED, Attempt
from affectrig.store.trial_rows import trial_keys, trial_row
from affectrig_analysis.execution.cache import SessionCache
from affectrig_analysis.features.answer_scales import answer_meanings, scale_rows, timing_meanings
from affectrig_analysis.features.counts import TrialOutcome, count_row
from affectrig_analysis.features.descriptions import procedure_sentences, recording_sentences
from affectrig_analysis.features.earlier_viewings import Presentation, presentations
from affectrig_analysis.features.excluding import Met, score_without_channels
from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_analysis.features.modalities import modalities_of
from affectrig_analysis.features.modalities.emg import with_movement_marked
from affectrig_analysis.features.overview import Overview, summarize_run
from affectrig_analysis.features.quality_report import QualityReport
from affectrig_analysis.features.ratings import rating_traces, trace_fault, unusable
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.stimulus_names import ListedStimulus, listed_stimuli
from affectrig_analysis.features.time_courses import LEAST_RATED_SHARE, RatingTrace
from affectrig_analysis.features.trials import (
    REDONE,
    REPEATED,
    Row,
    Viewing,
    has_physiology,
    is_first,
    stimulus_spans,
    viewing_keys,
)
from affectrig_analysis.features.video.excerpts import VideoTools


@dataclass
class SessionScores:
    """All that the later stages need of one session. It is cached, and holds no raw signal."""

    quality: QualityReport
    trials: list[Row]
    first_viewings: list[Viewing]
    """The first viewings that were shown to their end."""
    clip_blocks: list[str]
    traces: list[RatingTrace]
    scales: list[Row]
    results: FeatureResults
    overviews: list[Overview]
    recency: tuple[bool, str]
    """Sessions that went through the window count as newer than those that `simulate` wrote."""
    conditions: list[str]
    subscales: list[str]
    answers: list[tuple[str, str]]
    """Each answer's column with its description. A column has several if its wording varies."""
    timing_columns: dict[str, tuple[str, str]]
    """The meaning and the unit of each column on repetitions, timed events and frames."""
    speeded: list[tuple[str, str]]
    """The block and the name of each speeded response."""
    decisions: list[Row]
    """A row for each analysed trial of an adaptive block."""
    excluded: list[Row]
    repeated: list[Row]
    met: list[Met]
    stimuli: list[ListedStimulus]
    presentations: list[Presentation]
    counts: Row
    """Its row of counts.csv."""
    procedure: list[str]
    recording: list[str]
    """These two are sentences for the Methods."""
    cached_signals: list[str]
    """The cache keys of its cleaned signals."""


def _score_modalities(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    for modality in modalities_of(channel for recording in contents for channel in recording.channels):
        modality.adapter.score(run, contents, results)
        results.method_topics = dict.fromkeys(results.methods, modality.title) | results.method_topics
    score_measures(run, contents, results)


def score_session(
    session: Session,
    scoring: Scoring,
    video: VideoTools,
    exclusions: list[Exclusion],
    code: Sources,
    cache: SessionCache | None = None,
) -> SessionScores:
    everything = session.attempts()
    attempts = [attempt for attempt in everything if not attempt.trial.practice]
    reasons = {id(attempt): reasons_for(attempt.trial, exclusions) for attempt in everything}
    counted, channels = [attempt for attempt in attempts if not reasons[id(attempt)]], set[Channel]()
    quality, results, overviews, windowed = QualityReport.begin(session, everything), FeatureResults(), [], True
    recorded_signals: list[str] = []
    kept_count = 0
    for attempt in counted:
        for scale in attempt.trial.scales:
            untouched = "the scale was never touched" if trace_fault(attempt, scale) == "untouched" else None
            if reason := unusable(attempt, attempts, session) or untouched:
                results.leave_out(trial_keys(session, attempt), f"{scale.name} rating", reason)
    for run, contents in session.recordings():
        in_run = [attempt for attempt in everything if attempt.run == run.name]
        quality.add_run(run, contents, everything, scoring, exclusions)
        shown = stimulus_spans(in_run)
        recorded = [attempt for attempt in in_run if has_physiology(attempt)]
        scored = [attempt for attempt in recorded if not reasons[id(attempt)]]
        kept = [
            attempt for attempt in scored if any(rule.is_kept and rule.covers(attempt.trial) for rule in exclusions)
        ]
        kept_count += len(kept)
        trials = RunTrials(session, scored, shown, scoring, run.info.rig.mains_hz, video, code, cache, recorded, kept)
        score_without_channels(_score_modalities, trials, contents, exclusions, results)
        channels |= {channel for recording in contents for channel in recording.channels}
        if in_run and contents.streams:
            overviews.append(summarize_run(f"{session}, run {run.name}", contents, in_run))
        recorded_signals += recording_sentences(contents, run.info.rig, quality.imported)
        windowed = not run.entries("simulation")
    results.courses = with_movement_marked(results.courses)
    quality.notes += results.notes
    excluded = [trial_keys(session, a) | {"reason": reasons[id(a)]} for a in attempts if reasons[id(a)]]
    outcomes = [_outcome(attempt, attempts, reasons[id(attempt)]) for attempt in attempts]
    for attempt, (outcome, reason) in zip(attempts, outcomes, strict=True):
        if outcome != "scored":
            results.leave_out(trial_keys(session, attempt), "trial", reason)
    for attempt in counted:
        for name, reason in attempt.dropped_events.items():
            results.leave_out(trial_keys(session, attempt), f"the event {name}", f"it was dropped, as {reason}")
    dropped = Counter(
        name for a in counted if a.status == "complete" for name, why in a.dropped_events.items() if why != STEP_ENDED
    )
    results.warnings += [
        f"In {session}, {name} was dropped in {count} of the analysed trials. left_out.csv says why."
        for name, count in dropped.items()
    ]
    traces = rating_traces(session, attempts, exclusions)
    for trace in traces:
        if trace.is_first and trace.fault != "untouched" and not trace.has_mean:
            reason = f"{int(100 * trace.rated_share)}% of the trial was rated, and a mean needs {LEAST_RATED_SHARE:.0%}"
            results.leave_out(asdict(trace.viewing), f"mean {trace.dimension} rating", reason)
    possible = [rule for rule in exclusions if not rule.channel or any(map(rule.names, channels))]
    whole = [a for a in counted if has_physiology(a) and a.span and is_first(a, attempts)]
    return SessionScores(
        quality=quality,
        trials=[trial_row(session, attempt) for attempt in attempts],
        first_viewings=[viewing_keys(session, attempt.trial, attempt.number) for attempt in whole],
        clip_blocks=sorted({stimulus.block for stimulus in session.info.plan.stimuli() if stimulus.seconds}),
        traces=[trace.thinned() for trace in traces],
        scales=[row for attempt in attempts for row in scale_rows(attempt)],
        results=results,
        overviews=overviews,
        recency=(windowed, session.info.created),
        conditions=list(dict.fromkeys(name for attempt in attempts for name in attempt.trial.conditions)),
        subscales=list(dict.fromkeys(subscale.name for attempt in attempts for subscale in attempt.trial.subscales)),
        answers=list(dict.fromkeys(pair for attempt in attempts for pair in answer_meanings(attempt.trial).items())),
        timing_columns={name: about for a in attempts for name, about in timing_meanings(a.trial).items()},
        speeded=list(
            dict.fromkeys((a.trial.block, str(s.name)) for a in attempts for s in a.trial.steps if is_speeded(s))
        ),
        decisions=[row for attempt in counted if is_first(attempt, attempts) and (row := _decision(session, attempt))],
        excluded=excluded,
        repeated=[trial_keys(session, attempt) for attempt in attempts if not is_first(attempt, attempts)],
        met=list(
            dict.fromkeys(
                (rule, a.trial.block, session.number) for rule in possible for a in everything if rule.covers(a.trial)
            )
        ),
        stimuli=listed_stimuli(session, attempts),
        presentations=presentations(session, everything),
        counts=count_row(session.participant, session.number, [outcome for outcome, _ in outcomes])
        | {"kept": kept_count},
        procedure=procedure_sentences(session),
        recording=list(dict.fromkeys(recorded_signals)),
        cached_signals=cache.used if cache else [],
    )


def _decision(session: Session, attempt: Attempt) -> Row | None:
    if not (decision := attempt.trial.decision):
        return None
    (low, high), about = decision.scale, decision.model_dump(include={"policy", "observe", "target", "norm"})
    parameters = {f"policy_{name}": value for name, value in decision.parameters.items()}
    return trial_keys(session, attempt) | about | {"observed": attempt.observed, "low": low, "high": high} | parameters


def _outcome(attempt: Attempt, attempts: list[Attempt], exclusion: str) -> tuple[TrialOutcome, str]:
    """Return what became of an attempt, with the reason unless it was scored."""
    if exclusion:
        return "excluded", f"excluded: {exclusion}"
    if attempt.trial.recall:  # the first whole rating counts, even after one that broke off
        earlier = (
            other for other in attempts if other.trial.key == attempt.trial.key and other.number < attempt.number
        )
        if any(other.span for other in earlier):
            return "repeated", REDONE
    elif not is_first(attempt, attempts):
        return "repeated", REPEATED if attempt.trial.stimulus_id else REDONE
    if attempt.span or attempt.answers or attempt.status == "complete":
        return "scored", ""
    return "incomplete", f"it was {attempt.status} ({attempt.reason})" if attempt.reason else f"it was {attempt.status}"
