"""A run's face: each trial's verdict and features."""

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.face.excerpts import excerpts_of, face_baseline, needed_frames, tracked_frames
from affectrig_analysis.features.face.frames import EVENTS, read_frames
from affectrig_analysis.features.face.track import POSE, Track, track_of
from affectrig_analysis.features.face.verdicts import UNDETERMINED, verdict
from affectrig_analysis.features.face.weights import REMEDY
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import Epoch, TimeCourse
from affectrig_analysis.features.trials import course_seconds

LEAST_FOUND = 0.5
LEAST_FRAMES = 3
LONGEST_FRAME = 0.25
COURSES = ("valence", "arousal")
POINTS_IN_AN_EPOCH = 60


def score_face(run: RunTrials, contents: Contents, findings: FeatureResults) -> None:
    for recording, (attempts, rows) in needed_frames(contents, run.attempts, run.scoring).items():
        if recording.videos and run.face.fault:
            findings.leave_out(run.session_keys, "face", run.face.fault)
            findings.warnings.append(f"The face video is not scored, since {run.face.fault}. {REMEDY}")
            continue
        times, frames = recording.times[rows], _frames(run, contents, recording, attempts, rows)
        # Each frame stands for the time until the next, since a webcam slows down in the dark.
        frames["lasts"] = np.minimum(
            np.diff(recording.times, append=np.inf)[rows], max(LONGEST_FRAME, 1 / (recording.rate or 1))
        )
        kept = sum(_score_trial(run, attempt, frames, times, findings) for attempt in attempts)
        counts = {"frames": len(frames), "percent_with_a_face": 100 * frames["found"].mean()}
        findings.cleaning.setdefault("face", []).append(
            run.session_keys | counts | {"trials": len(attempts), "trials_kept": kept}
        )
        if "happiness" in frames and frames["happiness"].notna().any():
            findings.did(_in_words(run, recording, frames))


def _frames(
    run: RunTrials, contents: Contents, recording: Recording, attempts: list[Attempt], rows: Samples
) -> pd.DataFrame:
    times = recording.times[rows]
    if not len(rows):
        return pd.DataFrame({"found": np.zeros(0, bool)})
    if recording.videos:
        tracked = tracked_frames(run.session, attempts[0].run, contents, run.scoring)[recording]
        parts = [run.face.track(excerpt) for excerpt in excerpts_of(recording, tracked, run.session)]
        track = Track.joined(parts).rows(np.searchsorted(tracked, rows))
    else:
        track = track_of(recording, rows)
    resting = np.any([_within(times, _rest(run, attempt)) for attempt in attempts], axis=0)
    return read_frames(track, times, resting, run.face.trained, hmms_alone=run.scoring.recipe == "paper")


def _rest(run: RunTrials, attempt: Attempt) -> tuple[float, float]:
    """The paper calibrates once, at the start."""
    first = next(one for one in run.attempts if one.span)
    return face_baseline(first if run.scoring.recipe == "paper" else attempt, run.scoring)


def _within(times: Times, window: tuple[float, float]) -> Samples:
    return (times >= window[0]) & (times < window[1])


def _score_trial(
    run: RunTrials, attempt: Attempt, frames: pd.DataFrame, times: Times, findings: FeatureResults
) -> bool:
    assert attempt.span
    keys, windows = run.keys(attempt), (_rest(run, attempt), attempt.span)
    rest, during = (frames[_within(times, window) & frames["found"]] for window in windows)
    shares = [
        min(part["lasts"].sum() / (end - start), 1.0)
        for part, (start, end) in zip((rest, during), windows, strict=True)
    ]
    findings.add(
        "face", keys, {"emotion": UNDETERMINED, "verdict": UNDETERMINED, "p_positive": None, "found": shares[1]}
    )
    seconds = attempt.span[1] - attempt.span[0]
    if min(shares) < LEAST_FOUND or min(len(rest), len(during)) < LEAST_FRAMES:
        baseline = "the run's first baseline" if run.scoring.recipe == "paper" else "the baseline"
        findings.leave_out(keys, "face", f"a face was found in under half of {baseline} or the stimulus")
        return False
    since = times[during.index] - attempt.span[0]
    levels = [
        name
        for name in frames
        if name not in ("found", "lasts", *POSE, *EVENTS) and not name.startswith(("net_", "hmm_", "units_", "gaze_"))
    ]
    change = during[levels] - rest[levels].mean()
    moving = [name for name in (*POSE, "gaze_x", "gaze_y") if name in frames]
    events = {f"{name}s": int(during[name].sum()) for name in EVENTS if name in frames}
    features = change.mean().add_suffix("_change").to_dict() | during[moving].std().add_suffix("_sd").to_dict()
    findings.add("face", keys, features | events)
    if during["happiness"].isna().all():
        findings.leave_out(keys, "face verdict", "the table has neither emotions nor 3D points")
        return True
    findings.add("face", keys, verdict(rest, during, run.scoring.recipe))
    step = max(np.ceil(2 * seconds / POINTS_IN_AN_EPOCH) / 2, 0.5)
    curves = change[list(EMOTIONS[1:])].groupby((since // step + 0.5) * step).mean()
    findings.epochs.append(
        Epoch(run.viewing(attempt), "face", list(curves), curves.index.to_numpy(float), curves.to_numpy("f4").T)
    )
    if length := course_seconds(attempt):
        seen = during["lasts"].groupby(since.astype(int)).sum() >= LEAST_FOUND
        means = change[list(COURSES)].groupby(since.astype(int)).mean()[seen].reindex(range(length))
        reason = "no face was found" * bool(means.isna().any(axis=None))
        findings.courses += [
            TimeCourse(run.viewing(attempt), "face", f"face_{name}", means[name].to_numpy(), reason) for name in COURSES
        ]
    return True


def _in_words(run: RunTrials, recording: Recording, frames: pd.DataFrame) -> str:
    paper, scoring = run.scoring.recipe == "paper", run.scoring
    net = "face-api.js's expression network" + " (or the lab's own, if that gives them)" * bool(scoring.face_model)
    sources = {
        "hmm_neutral": "regional hidden Markov models, "
        + ("trained by the lab" if run.face.trained.hmms else "read by FACS prototypes"),
        "net_neutral": net if recording.videos else "the tracker's own emotions",
        "units_neutral": "the lab's SVM on action units",
    }
    used = [text for column, text in sources.items() if column in frames][: 1 if paper else None]
    rule = (
        "were taken against the first baseline, and always named a side"
        if paper
        else "counted where their mean rose above the baseline's by 0.001 plus two of its SDs, though not the "
        "negative ones while the lip corners were both higher and wider"
    )
    origin = "MediaPipe's mesh" if recording.videos else "a table or stream of tracks"
    points = f"Face points came from {origin}, and head movement was taken out by a 3D point distribution model. "
    derived = "unless the lab's network gives them" if scoring.face_model else "not measured"
    return (
        f"{points * ('hmm_neutral' in frames)}Seven facial emotions came from {' averaged with '.join(used)}, and "
        f"{rule}. Facial valence and arousal are derived from them, {derived}."
    )
