"""Cuts a run's face frames into trials, collects their features and verdicts, and writes the Methods sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.modalities import MainFeature
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import Epoch, TimeCourse
from affectrig_analysis.features.trials import course_seconds
from affectrig_analysis.features.video.excerpts import (
    MIN_FOUND_SHARE,
    covered_share,
    face_baseline,
    frame_durations,
    needed_frames,
)
from affectrig_signals.face.frames import score_frames
from affectrig_signals.face.responses import (
    BASELINE_SDS,
    MIN_RISE,
    UNDETERMINED,
    WindowSummary,
    change_from_baseline,
    classify_response,
    movement_features,
)
from affectrig_signals.face.track import Track
from affectrig_signals.weights import weights_remedy
from affectrig_signals.windows import in_any_window, window_slice

MIN_FRAMES = 3
MAX_EPOCH_POINTS = 60


@dataclass(frozen=True)
class FacePreset:
    """How emotions are estimated, and how a trial's response is classified."""

    hmms_only: bool = False
    """Whether emotions come from the hidden Markov models alone, and not from the mean of all sources."""
    first_baseline_only: bool = False
    """Whether every trial is compared with the run's first baseline, and not with its own."""
    forced_choice: bool = False
    """Whether every trial is called positive or negative, however small its response."""


FACE_PRESETS = {
    "default": FacePreset(),
    "paper": FacePreset(hmms_only=True, first_baseline_only=True, forced_choice=True),  # Sun, Ayaz and Akansu (2020)
}


class _Faces(NamedTuple):
    """The frames of a run in which a face was found."""

    values: Samples
    names: list[str]
    times: Times
    durations: Times


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    """Adds the face's features, epochs, time courses, exclusions and Methods sentences of one run to `results`."""
    preset = FACE_PRESETS[run.scoring.recipe]
    for recording, (attempts, rows) in needed_frames(contents, run.attempts, run.scoring).items():
        if recording.videos and run.video.face_fault:
            results.leave_out(run.session_keys, "face", run.video.face_fault)
            results.warnings.append(
                f"The face video is not scored, since {run.video.face_fault}. {weights_remedy('face')}"
            )
            continue
        times, frames = recording.times[rows], pd.DataFrame({"found": np.zeros(0, bool)})
        if len(rows):
            resting = in_any_window(times, (_baseline(run, attempt, preset) for attempt in attempts))
            track = _load_track(run, contents, recording, rows)
            frames = score_frames(track, times, resting, run.video.trained, preset.hmms_only)
        durations = frame_durations(recording.times, recording.rate)[rows]
        found = frames["found"].to_numpy(bool)
        faces = _Faces(frames.to_numpy(float)[found], list(frames), times[found], durations[found])
        kept = sum(_score_trial(run, attempt, faces, preset, results) for attempt in attempts)
        results.cleaning.setdefault("face", []).append(
            run.session_keys
            | {"frames": len(frames), "percent_with_a_face": 100 * frames["found"].mean()}
            | {"trials": len(attempts), "trials_kept": kept}
        )
        if "happiness" in frames and frames["happiness"].notna().any():
            results.add_method(_methods_text(run, recording, frames, preset))


def _load_track(run: RunTrials, contents: Contents, recording: Recording, rows: Samples) -> Track:
    """The track of these frames, from the recording itself or, for video, from the cache."""
    if not recording.videos:
        return Track.from_recording(recording, rows)
    tracked, tracks = run.video.tracks(run.session, run.attempts[0].run, contents, recording, run.scoring)
    return tracks.face.select(np.searchsorted(tracked, rows))


def _baseline(run: RunTrials, attempt: Attempt, preset: FacePreset) -> tuple[float, float]:
    if preset.first_baseline_only:
        attempt = next(candidate for candidate in run.attempts if candidate.span)
    return face_baseline(attempt, run.scoring)


def _score_trial(run: RunTrials, attempt: Attempt, faces: _Faces, preset: FacePreset, results: FeatureResults) -> bool:
    """Adds one trial's results. Returns whether enough of its frames show a face to give features."""
    assert attempt.span
    keys, windows = run.keys(attempt), (_baseline(run, attempt, preset), attempt.span)
    parts = [window_slice(faces.times, window) for window in windows]
    shares = [covered_share(faces.durations[part], window) for part, window in zip(parts, windows, strict=True)]
    undetermined = {"emotion": UNDETERMINED, "verdict": UNDETERMINED, "p_positive": None}
    results.add("face", keys, undetermined | {"found": shares[1]})
    if min(shares) < MIN_FOUND_SHARE or min(part.stop - part.start for part in parts) < MIN_FRAMES:
        which = "the run's first baseline" if preset.first_baseline_only else "the baseline"
        results.leave_out(keys, "face", f"an uncovered face was found in under half of {which} or the stimulus")
        return False
    baseline, stimulus = (WindowSummary.of(faces.values[part], faces.names) for part in parts)
    changes = {f"{name}_change": value for name, value in change_from_baseline(baseline, stimulus).items()}
    results.add("face", keys, changes | movement_features(stimulus))
    if np.isnan(stimulus.mean["happiness"]):
        results.leave_out(keys, "face verdict", "the table has neither emotions nor 3D points")
    else:
        results.add("face", keys, classify_response(baseline, stimulus, preset.forced_choice))
        _add_curves(run, attempt, faces, parts[1], baseline, results)
    return True


def _add_curves(
    run: RunTrials, attempt: Attempt, faces: _Faces, part: slice, baseline: WindowSummary, results: FeatureResults
) -> None:
    """Adds the trial's epoch of emotions and, for a long stimulus, its valence and arousal in each second."""
    assert attempt.span
    (onset, offset), viewing, times = attempt.span, run.viewing(attempt), faces.times[part] - attempt.span[0]

    def change(names: Sequence[str]) -> Samples:
        return np.asarray(faces.values[part, list(map(faces.names.index, names))] - [baseline.mean[n] for n in names])

    step = max(np.ceil(2 * (offset - onset) / MAX_EPOCH_POINTS) / 2, 0.5)
    middles, firsts, counts = np.unique((times // step + 0.5) * step, return_index=True, return_counts=True)
    curves = np.add.reduceat(change(EMOTIONS[1:]), firsts) / counts[:, None]
    results.epochs.append(Epoch(viewing, "face", list(EMOTIONS[1:]), middles, curves.astype("f4").T))
    if length := course_seconds(attempt):
        seconds, names = times.astype(int), ("valence", "arousal")
        is_covered = pd.Series(faces.durations[part]).groupby(seconds).sum() >= MIN_FOUND_SHARE
        means = pd.DataFrame(change(names), columns=names).groupby(seconds).mean()[is_covered].reindex(range(length))
        reason = "no face was found" if means.isna().any(axis=None) else ""
        results.courses += [TimeCourse(viewing, "face", f"face_{n}", means[n].to_numpy(), reason) for n in means]


def _methods_text(run: RunTrials, recording: Recording, frames: pd.DataFrame, preset: FacePreset) -> str:
    network = "face-api.js's expression network" if recording.videos else "the tracker's own estimates"
    if recording.videos and run.scoring.face_model:
        network += " (or the lab's network, if that gives emotions)"
    hmms = "that the lab had trained" if run.video.trained.hmms else "whose states were matched to FACS prototypes"
    sources = {
        "hmm_neutral": f"hidden Markov models of four facial regions {hmms}",
        "net_neutral": network,
        "units_neutral": "the lab's SVM on action units",
    }
    used = [text for column, text in sources.items() if column in frames]
    sentences = []
    if "hmm_neutral" in frames:
        origin = "MediaPipe's face mesh" if recording.videos else "a tracker's table or stream"
        if recording.videos and (fitted := run.video.trained.points):
            origin += (
                f", refined by the lab's {'constrained local' if fitted.method == 'clm' else 'active appearance'} model"
            )
        sentences.append(
            f"Facial landmarks came from {origin}, and head movement was removed with a 3D point distribution model."
        )
        used = used[:1] if preset.hmms_only else used
    sentences.append(f"The probabilities of seven facial emotions came from {', averaged with '.join(used)}.")
    baseline = "the run's first baseline" if preset.first_baseline_only else "its own baseline"
    sentences.append(f"Each trial was compared with {baseline}.")
    if preset.forced_choice:
        sentences.append("It was classified as positive or negative however small the change was.")
    else:
        sentences.append(
            f"An emotion counted if its mean exceeded the baseline's by {MIN_RISE:g} plus {BASELINE_SDS} baseline SDs. "
            "Negative emotions did not count if the lip corners were both higher and further apart."
        )
    exception = "unless the lab's network gave them" if run.scoring.face_model else "and were not measured directly"
    return " ".join([*sentences, f"Facial valence and arousal were derived from the emotions, {exception}."])


def main_features(table: pd.DataFrame) -> dict[str, MainFeature]:
    meaning = "The mean valence of the facial expression during the stimulus, minus that in the baseline."
    return (
        {"face_valence_change": MainFeature(table["valence_change"], meaning, "")} if "valence_change" in table else {}
    )
