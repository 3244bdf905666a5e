"""Cuts the body's track into trials, and collects its movement, lean, shrugs and the hand over the face."""

import pandas as pd

from affectrig.data.recording import Contents
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.modalities import MainFeature
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import course_seconds
from affectrig_analysis.features.video.excerpts import (
    MIN_FOUND_SHARE,
    covered_share,
    face_baseline,
    frame_durations,
    needed_frames,
    only_videos,
)
from affectrig_analysis.features.video.tracks import BODY_SECONDS
from affectrig_signals.pose import gestures
from affectrig_signals.weights import weights_remedy
from affectrig_signals.windows import in_any_window, window_slice

_MAIN_FEATURES = {
    "movement_change": (
        "body_movement_change",
        "The mean speed of the upper body, minus that in the baseline.",
        "head units/s",
    ),
    "lean_change": ("lean_change", "How much nearer to the camera the head was than in the baseline.", "%"),
    "shrugs": ("shrugs", "The number of shrugs during the stimulus.", ""),
    "hand_over_face": ("hand_over_face", "The share of the stimulus in which a hand was over the face.", ""),
}
_METHODS = (
    f"The upper body was tracked up to {1 / BODY_SECONDS:.0f} times a second with BlazePose (Bazarevsky et al., "
    "2020). Movement was the mean speed of the visible head, shoulders, elbows and wrists over steps of "
    f"{gestures.STEP_SECONDS:g} s, in head units (the distance between the outer eye corners). Lean was derived from "
    f"the head's size in the picture. A shrug was a rise of both shoulders by {gestures.SHRUG_RISE:g} head units for "
    f"up to {gestures.SHRUG_SECONDS[1]:g} s. Frames with a visible hand over the face were left out of the facial "
    "measures."
)


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    for recording, (attempts, rows) in needed_frames(only_videos(contents), run.attempts, run.scoring).items():
        if run.video.face_fault or not len(rows):
            continue  # the face's adapter says so
        if fault := run.video.body_fault:
            results.leave_out(run.session_keys, "body", fault)
            remedy = weights_remedy("pose")
            results.warnings.append(f"Neither the body nor a hand over the face is scored, since {fault}. {remedy}")
            continue
        tracked, tracks = run.video.tracks(run.session, run.attempts[0].run, contents, recording, run.scoring)
        times = recording.times[tracked[tracks.body_frames]]
        resting = in_any_window(times, (face_baseline(attempt, run.scoring) for attempt in attempts))
        frames = gestures.score_frames(tracks.body, times, resting)
        frames = frames.assign(time=times, seconds=frame_durations(times, recording.rate))
        for attempt in attempts:
            _score_trial(run, attempt, frames, results)
        if frames["found"].any():
            results.add_method(_METHODS)


def _score_trial(run: RunTrials, attempt: Attempt, frames: pd.DataFrame, results: FeatureResults) -> None:
    assert attempt.span
    keys, windows = run.keys(attempt), (face_baseline(attempt, run.scoring), attempt.span)
    parts = [frames.iloc[window_slice(frames["time"].to_numpy(), window)] for window in windows]
    baseline, stimulus = parts = [part[part["found"]] for part in parts]
    shares = [covered_share(part["seconds"], window) for part, window in zip(parts, windows, strict=True)]
    results.add("pose", keys, {"found": shares[1]})
    if min(shares) < MIN_FOUND_SHARE:
        results.leave_out(keys, "body", "a body was found in under half of the baseline or the stimulus")
        return
    # Shrugs and hands need the shoulders in view for half of each window.
    names = [
        name for name in ("movement", "lean", "shoulder_height") if all(p[name].count() >= len(p) / 2 for p in parts)
    ]
    change = stimulus[names] - baseline[names].mean()
    results.add("pose", keys, change.mean().add_suffix("_change").to_dict())
    if "shoulder_height" in names:
        shrugs, covered = int(stimulus["shrug"].sum()), stimulus["hand_over_face"].eq(1).mean()
        results.add("pose", keys, {"shrugs": shrugs, "hand_over_face": covered})
    if length := course_seconds(attempt):
        means = change.groupby((stimulus["time"] - attempt.span[0]).astype(int)).mean()
        for name, values in means.reindex(range(length), columns=["movement", "lean"]).items():
            reason = "no body was found" if values.isna().any() else ""
            results.courses.append(TimeCourse(run.viewing(attempt), "pose", f"body_{name}", values.to_numpy(), reason))


def main_features(table: pd.DataFrame) -> dict[str, MainFeature]:
    return {
        name: MainFeature(table[column], meaning, unit)
        for column, (name, meaning, unit) in _MAIN_FEATURES.items()
        if column in table
    }
