"""Cuts the voice at each `speak` step, or at each imported trial, and collects the features of the speech."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.config.steps import SpeakStep
from affectrig.config.study_file import StudySettings
from affectrig.data.recording import Contents, Recording, Samples
from affectrig.io.formats.sound import LONGEST_BRIDGED_GAP, SOUND_RATE, SoundReader
from affectrig.phrases import counted
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.modalities import MainFeature
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_signals.voice import activity, features
from affectrig_signals.voice.embedding import embed
from affectrig_signals.weights import require_weights
from affectrig_signals.windows import window_slice

EMBEDDING = "whisper"
NO_SPEECH, NOT_RECORDED, CUT_SHORT = "no speech was found", "the recording has a gap", "the step was cut short"
_MAIN_FEATURES = {
    "onset_s": ("onset", "The time from the onset of the step to that of the speech.", "s"),
    "f0_median_st": ("pitch", "The median fundamental frequency, in semitones above 100 Hz.", "st"),
    "intensity_db": ("intensity", "The mean level of the speech. It depends on the microphone's gain.", "dBFS"),
    "syllables_per_s": ("rate", "The number of syllables in a second, including pauses.", "1/s"),
}


class _Turn(NamedTuple):
    """A time in which the participant was to speak."""

    name: str
    span: tuple[float, float] | None


@dataclass(frozen=True)
class _Measured:
    features: dict[str, float]
    embedding: dict[str, float]
    fault: str | None = None


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    spans = [turn.span for attempt in run.with_excluded for turn in _turns(attempt) if turn.span]
    embeds, measured = EMBEDDING in run.scoring.features, dict.fromkeys(spans, _Measured({}, {}, NOT_RECORDED))
    for recording in filter(_has_voice, contents):
        found = run.cached(recording, embeds, list[_Measured], partial(_measure_all, recording, spans, embeds))
        measured = dict(zip(spans, found, strict=True)) | {s: m for s, m in measured.items() if m.fault != NOT_RECORDED}
    flaws, with_several = Counter[tuple[str, str]](), _blocks_with_several_steps(run)
    for attempt in run.attempts:
        for step, span in _turns(attempt):
            prefix = f"{step}_" if attempt.trial.block in with_several else ""
            keys, speech = run.keys(attempt), measured[span] if span else _Measured({}, {}, CUT_SHORT)
            if speech.fault:
                results.leave_out(keys, f"{prefix.replace('_', ' ')}voice", speech.fault)
                results.add("voice", keys, {})
                continue
            results.add("voice", keys, {prefix + name: value for name, value in speech.features.items()})
            if embeds:
                results.add(f"voice_{EMBEDDING}", keys, {prefix + name: v for name, v in speech.embedding.items()})
            flaws.update(features.flaws(speech.features))
            results.add_method(_METHODS)
    for (flaw, column), count in flaws.items():
        results.warnings.append(
            f"In {counted(count, 'recording')} of {run.session}, the voice was {flaw}. "
            f"See {column} in features/voice.csv."
        )


_METHODS = (
    f"Speech was the sound that lay {activity.ABOVE_NOISE_DB} dB above the background noise and within "
    f"{activity.BELOW_PEAK_DB} dB of its peak. Its onset was the first crossing of that level, and silences of "
    f"{activity.SHORTEST_PAUSE_SECONDS:g} s or more were pauses. Pitch (autocorrelation, {features.PITCH_RANGE_HZ[0]}–"
    f"{features.PITCH_RANGE_HZ[1]} Hz), jitter, shimmer, harmonicity and {features.MFCC_COUNT} MFCCs were computed at "
    f"{SOUND_RATE // 1000} kHz with Praat (Boersma and Weenink) through Parselmouth (Jadoul et al., 2018). Syllables "
    "were counted as voiced peaks of intensity (de Jong and Wempe, 2009)."
)


def _blocks_with_several_steps(run: RunTrials) -> set[str]:
    """Their columns begin with the step's name, also in a trial in which `when` leaves only one `speak` step."""
    blocks = StudySettings.model_validate(run.session.info.study).blocks
    return {block.name for block in blocks if len({s.name for s in block.trial if isinstance(s, SpeakStep)}) > 1}


def _has_voice(recording: Recording) -> bool:
    return bool(recording.sounds) and any(channel.kind == "voice" for channel in recording.channels)


def _turns(attempt: Attempt) -> Iterator[_Turn]:
    """Yield each `speak` step that began. In a trial that another program ran, it is the whole trial."""
    if attempt.trial.imported:
        yield _Turn("", attempt.span)
    steps = {index: step for index, step in enumerate(attempt.trial.steps) if isinstance(step, SpeakStep)}
    for index in sorted(steps.keys() & attempt.onsets.keys()):
        span = (attempt.onsets[index], attempt.offsets[index]) if index in attempt.offsets else None
        yield _Turn(steps[index].name, span)


def _measure_all(recording: Recording, spans: list[tuple[float, float]], embeds: bool) -> list[_Measured]:
    reader = SoundReader(recording)
    return [_measure(reader.between(*span), embeds) for span in spans]


def _measure(sound: Samples, embeds: bool) -> _Measured:
    """`sound` is NaN where nothing was recorded."""
    is_missing = np.isnan(sound)
    if is_missing.sum() > min(LONGEST_BRIDGED_GAP * SOUND_RATE, len(sound) / 2):
        return _Measured({}, {}, NOT_RECORDED)
    if not (speech := features.measure_speech(np.nan_to_num(sound))):
        return _Measured({}, {}, NO_SPEECH)
    onset = round(np.nan_to_num(speech.features["onset_s"]) * SOUND_RATE)
    # Speech that follows a gap at once may have begun in it.
    if is_missing[max(onset - SOUND_RATE // 100, 0) : onset].any():
        speech.features["onset_s"] = np.nan
    return _Measured(speech.features, embed(speech.sound, require_weights("voice")) if embeds else {})


def scored_window(attempt: Attempt, scoring: Scoring) -> tuple[float, float] | None:
    spans = [turn.span for turn in _turns(attempt) if turn.span]
    return (spans[0][0], spans[-1][1]) if spans else None


def trial_faults(recording: Recording, attempt: Attempt) -> list[str | None]:
    """Judge each of a trial's turns to speak by its level alone, which is fast enough for the closing summary."""
    faults: list[str | None] = []
    for span in (turn.span for turn in _turns(attempt) if turn.span):
        levels = recording.channel("level")[window_slice(recording.times, span)]
        if len(levels) / recording.rate < span[1] - span[0] - LONGEST_BRIDGED_GAP:
            faults.append("missing sound")
        else:
            faults.append(None if len(levels) and levels.max() > activity.QUIETEST_DB + 10 else "silence")
    return faults


def main_features(table: pd.DataFrame) -> dict[str, MainFeature]:
    return {
        f"voice_{column.removesuffix(feature)}{name}": MainFeature(table[column], meaning, unit)
        for feature, (name, meaning, unit) in _MAIN_FEATURES.items()
        for column in table
        if column.endswith(feature)
    }
