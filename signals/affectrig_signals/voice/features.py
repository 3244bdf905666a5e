"""Measures pitch, intensity, timing, voice quality and the spectrum of speech, with Praat through Parselmouth."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import parselmouth
from parselmouth.praat import call
from scipy import signal

from affectrig.data.recording import Samples
from affectrig.io.formats.sound import SOUND_RATE
from affectrig_signals.voice.activity import FRAME_SECONDS, Activity

PITCH_RANGE_HZ = (60, 700)
SEMITONE_REFERENCE_HZ = 100
LEAST_VOICED_FRAMES = 5
SHORTEST_SECONDS = 0.1
MFCC_COUNT = 12
CLIPPED, MOST_CLIPPED_SHARE = 0.97, 0.005
"""A sample above CLIPPED is at full scale. Speech with over MOST_CLIPPED_SHARE of such samples is clipped."""
LEAST_SNR_DB = 25
"""If the peak is nearer to the noise, the softer parts of the speech are missed."""
SYLLABLE_DIP_DB = 2
"""A syllable is a voiced peak of intensity that stands out by this much (de Jong and Wempe, 2009)."""
_PERIOD_LIMITS = (0, 0, 0.0001, 0.02, 1.3)
"""Praat's defaults for jitter and shimmer: the time range, the range of periods, and the largest ratio of two."""


@dataclass(frozen=True)
class Speech:
    """The speech in a sound, without the silence before and after it."""

    sound: Samples
    features: dict[str, float]


def measure_speech(sound: Samples) -> Speech | None:
    """Return the speech in a sound with its features, or None if there is none.

    Speech that has no voicing, such as a whisper, gets only the features of its timing and its level.
    """
    if len(sound) < SHORTEST_SECONDS * SOUND_RATE or not (activity := Activity(sound)).is_sounding.any():
        return None
    whole = parselmouth.Sound(sound.astype(float), SOUND_RATE)
    pitch = whole.to_pitch_ac(FRAME_SECONDS, PITCH_RANGE_HZ[0], pitch_ceiling=PITCH_RANGE_HZ[1])
    selected = pitch.selected_array[_nearest_frames(pitch, activity.times)]
    is_voiced = (selected["frequency"] > 0) & activity.is_sounding
    if not (stretches := activity.stretches(is_voiced)):
        return None
    is_speech = np.zeros(len(is_voiced), bool)
    is_speech[np.r_[tuple(stretches)]] = True
    is_voiced &= is_speech
    features = _timing(activity, stretches, is_voiced) | _intensity(activity.levels[is_speech & activity.is_sounding])
    if is_voiced.sum() >= LEAST_VOICED_FRAMES:
        features |= _pitch(np.where(is_voiced, selected["frequency"], np.nan))
        features |= _quality(whole, pitch, selected["strength"][is_voiced])
        features |= _spectrum(sound, activity.times[is_voiced])
        features |= _cepstrum(whole, activity.times[is_speech & activity.is_sounding])
    features["clipped_share"] = np.mean(np.abs(sound) > CLIPPED) * len(is_speech) / is_speech.sum()
    features["snr_db"] = activity.snr_db
    first, last = (round(frame * FRAME_SECONDS * SOUND_RATE) for frame in (stretches[0].start, stretches[-1].stop))
    return Speech(sound[first:last], {name: float(value) for name, value in features.items()})


def flaws(features: Mapping[str, float]) -> Iterator[tuple[str, str]]:
    """Yield what makes the features of a recording doubtful, each with the column that shows it."""
    if features["clipped_share"] > MOST_CLIPPED_SHARE:
        yield "clipped, which distorts its level and its spectrum", "clipped_share"
    if features["snr_db"] < LEAST_SNR_DB:
        yield "noisy or faint, which delays its onset and hides its softer parts", "snr_db"


def _nearest_frames(analysis: Any, times: Samples) -> Samples:
    """The index of the frame of one of Praat's analyses that is nearest to each time."""
    return np.asarray(np.clip(np.rint((times - analysis.x1) / analysis.dx), 0, analysis.nx - 1).astype(int))


def _timing(activity: Activity, stretches: list[slice], is_voiced: Samples) -> dict[str, float]:
    seconds = (stretches[-1].stop - stretches[0].start) * FRAME_SECONDS
    speaking = sum(part.stop - part.start for part in stretches) * FRAME_SECONDS
    window = signal.windows.hann(9)
    smoothed = 10 * np.log10(signal.convolve(10 ** (activity.levels / 10), window / window.sum(), "same", "direct"))
    syllables = is_voiced[signal.find_peaks(smoothed, prominence=SYLLABLE_DIP_DB)[0]].sum()
    return {
        "onset_s": activity.onset(stretches[0].start),
        "speech_s": seconds,
        "pauses_per_minute": 60 * (len(stretches) - 1) / seconds,
        "pause_share": max(1 - speaking / seconds, 0),
        "voiced_share": is_voiced.sum() * FRAME_SECONDS / speaking,
        "syllables_per_s": syllables / seconds,
        "articulation_per_s": syllables / speaking,
    }


def _intensity(levels: Samples) -> dict[str, float]:
    return {
        "intensity_db": 10 * np.log10(np.mean(10 ** (levels / 10))),
        "intensity_sd_db": levels.std(),
        "intensity_range_db": np.ptp(np.quantile(levels, [0.1, 0.9])),
    }


def _pitch(frequencies: Samples) -> dict[str, float]:
    """`frequencies` has a value for each frame, which is NaN where there is no voicing."""
    contour, is_voiced = 12 * np.log2(frequencies / SEMITONE_REFERENCE_HZ), np.isfinite(frequencies)
    semitones, steps = contour[is_voiced], np.diff(contour)[is_voiced[1:] & is_voiced[:-1]]
    low, median, high = np.quantile(semitones, [0.1, 0.5, 0.9])
    return {
        "f0_median_hz": np.median(frequencies[is_voiced]),
        "f0_median_st": median,
        "f0_low_st": low,
        "f0_high_st": high,
        "f0_range_st": high - low,
        "f0_sd_st": semitones.std(),
        "f0_slope_st_per_s": np.polyfit(np.flatnonzero(is_voiced) * FRAME_SECONDS, semitones, 1)[0],
        "f0_movement_st_per_s": np.median(np.abs(steps)) / FRAME_SECONDS if len(steps) else np.nan,
    }


def _quality(sound: Any, pitch: Any, autocorrelations: Samples) -> dict[str, float]:
    pulses = call([sound, pitch], "To PointProcess (cc)")
    periodic = autocorrelations.clip(1e-6, 1 - 1e-6)
    return {
        "jitter_percent": 100 * call(pulses, "Get jitter (local)", *_PERIOD_LIMITS),
        "shimmer_percent": 100 * call([sound, pulses], "Get shimmer (local)", *_PERIOD_LIMITS, 1.6),
        "hnr_db": np.mean(10 * np.log10(periodic / (1 - periodic))),  # as in Praat's voice report
    }


def _spectrum(sound: Samples, times: Samples) -> dict[str, float]:
    """The balance of the mean power spectrum of the frames at these times."""
    length = 512
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, length // 2), length)[
        (times * SOUND_RATE).astype(int)
    ]
    frequencies, spectra = signal.periodogram(frames, SOUND_RATE, "hann")
    power = spectra.mean(axis=0) + 1e-30

    def between(low: float, high: float) -> Samples:
        return np.asarray(power[(frequencies >= low) & (frequencies < high)])

    return {
        "alpha_ratio_db": 10 * np.log10(between(50, 1000).sum() / between(1000, 5000).sum()),
        "hammarberg_db": 10 * np.log10(between(0, 2000).max() / between(2000, 5000).max()),
        "low_band_db": 10 * np.log10(between(50, 500).sum() / power.sum()),
        "spectral_centroid_hz": np.average(frequencies, weights=power),
    }


def _cepstrum(sound: Any, times: Samples) -> dict[str, float]:
    mfcc = sound.to_mfcc(MFCC_COUNT, 0.015, FRAME_SECONDS)
    coefficients = mfcc.to_array()[1:, _nearest_frames(mfcc, times)]  # the first row is the level
    means = {f"mfcc{number}_mean": mean for number, mean in enumerate(coefficients.mean(axis=1), 1)}
    return means | {f"mfcc{number}_sd": sd for number, sd in enumerate(coefficients.std(axis=1), 1)}
