"""EEG band power in each second of a long stimulus, for the models of continuous ratings."""

from collections.abc import Sequence

import numpy as np

from affectrig.data.recording import Recording, Samples
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.results import RunTrials
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import course_seconds
from affectrig_signals.eeg.blinks import EyeActivity, has_blink
from affectrig_signals.eeg.pipeline import CleanedEeg
from affectrig_signals.eeg.regions import regional_names, regional_power, scalp_regions
from affectrig_signals.faults import channel_faults

LONGEST_BRIDGED = 2
"""So many rejected seconds in a row are interpolated. Otherwise each blink would cost ten windows."""


def band_power_courses(
    run: RunTrials,
    attempts: list[Attempt],
    raw: Recording,
    cleaned: CleanedEeg,
    limits: Samples,
    eyes: Sequence[EyeActivity],
) -> list[TimeCourse]:
    """Return each region's log power in each band and second, minus its mean over the baseline's seconds."""
    if not (long := [attempt for attempt in attempts if course_seconds(attempt)]):
        return []
    recording, courses = cleaned.recording, []
    names, length = [channel.name for channel in recording.channels], round(recording.rate)
    regions = scalp_regions(names)
    for attempt in long:
        baseline, span = attempt.baseline(run.scoring.baseline), attempt.span
        if not (baseline and span and (segment := recording.segment_over(baseline[0], span[1]))):
            continue
        before = max(int(baseline[1] - baseline[0] + 0.05), 1)
        starts = np.concatenate(
            [baseline[1] - before + np.arange(before), span[0] + np.arange(course_seconds(attempt))]
        )
        firsts = np.searchsorted(recording.times, starts).clip(segment.start, segment.stop - length)
        windows = recording.samples[firsts[:, None] + np.arange(length)].transpose(0, 2, 1)
        faults = channel_faults(raw, cleaned.columns, baseline[0], span[1])
        is_usable = [
            not faults[c] and name not in cleaned.bad_channels for name, c in zip(names, cleaned.columns, strict=True)
        ]
        is_good = (np.ptp(windows, axis=2) <= limits) & is_usable & ~has_blink(eyes, starts, starts + 1)[:, None]
        power = regional_power(windows, is_good, recording.rate, regions)
        for name, values in zip(regional_names(regions), power.T, strict=True):
            known = values[:before][np.isfinite(values[:before])]
            change = _bridged(values[before:]) - (known.mean() if len(known) else np.nan)
            reason = "an artifact" if np.isnan(change).any() else ""
            courses.append(TimeCourse(run.viewing(attempt), "eeg", f"eeg_{name}", change, reason))
    return courses


def _bridged(values: Samples) -> Samples:
    if not len(known := np.flatnonzero(np.isfinite(values))):
        return values
    seconds = np.arange(len(values))
    holes = np.diff([-1, *known, len(values)])[np.searchsorted(known, seconds)] - 1
    return np.where(np.isfinite(values) | (holes <= LONGEST_BRIDGED), np.interp(seconds, known, values[known]), np.nan)
