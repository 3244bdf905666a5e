"""Raw EEG to cleaned EEG: filters, bad channels, the reference and ICA."""

from dataclasses import dataclass, replace

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Recording
from affectrig_analysis.features.eeg.bad_channels import bad_channels, scalp_columns
from affectrig_analysis.features.eeg.blinks import EyeActivity, blink_columns, eye_activity
from affectrig_analysis.features.eeg.filtering import band_passed, filtered_eeg, whole_seconds, wide_band
from affectrig_analysis.features.eeg.ica import Artefacts, find_artefacts
from affectrig_analysis.features.eeg.reference import columns_of_reference

LOW_PASS_HZ = 30.0
WILD = 25.0
"""Times a channel's usual swing in a second: far beyond any blink, and too much for ICA."""


@dataclass(frozen=True)
class Cleaned:
    recording: Recording
    """In µV where the unit is known. A bad channel is NaN."""
    columns: list[int]
    """Each channel's column in the raw recording."""
    reference_columns: list[int]
    band: tuple[float | None, float]
    """That of the filter before ICA."""
    bad_channels: dict[str, str]
    spikes: list[float]
    """Their times."""
    artefacts: Artefacts | None
    eyes: list[EyeActivity]
    """The blinks that are still in it."""


def clean(
    recording: Recording, spans: list[tuple[float, float]], recipe: str, reference: tuple[str, ...] = (), seed: int = 0
) -> Cleaned:
    """ICA is fitted on the times in `spans`. Raises UnmeasurableError if the reference cannot be had."""
    references, bad = columns_of_reference(recording, reference), bad_channels(recording)
    # Against itself, a single reference electrode is zero.
    columns = [column for column in scalp_columns(recording) if [column] != references]
    eog = [n for n, channel in enumerate(recording.channels) if channel.kind == "eog" and not channel.marked_bad]
    read = list(dict.fromkeys([*columns, *eog, *references]))
    low, high = (None, LOW_PASS_HZ) if recipe == "paper" else wide_band(recording)
    filtered, spikes = filtered_eeg(recording, read, low, high)
    signals, rate = filtered.samples.T, filtered.rate
    values, names = signals[: len(columns)], [recording.channels[column].name for column in columns]
    if references:
        # An EOG electrode lacks a reference just as the others do.
        bare = [n for n, column in enumerate(read) if column in eog and recording.channels[column].unreferenced]
        signals[[*range(len(columns)), *bare]] -= signals[[read.index(column) for column in references]].mean(axis=0)
    seconds = whole_seconds(filtered, spans)
    good = [place for place, column in enumerate(columns) if column not in bad]
    swings = np.ptp(values[good][:, seconds], axis=2)
    calm = (
        seconds[(swings <= WILD * np.median(swings, axis=1, keepdims=True)).all(axis=0)].ravel() if swings.size else []
    )
    eyes = [channel[calm] for channel in signals[len(columns) :][: len(eog)] if len(calm) and channel[calm].std() > 0]
    artefacts = find_artefacts(values[good][:, calm], [names[i] for i in good], np.array(eyes), rate, high, seed)
    for segment in filtered.segments:
        if artefacts:
            values[good, segment] -= artefacts.part_of(values[good, segment], rate, whole=recipe == "paper")
        if recipe != "paper":
            values[:, segment] = band_passed(values[:, segment], rate, None, LOW_PASS_HZ)
    values[[column in bad for column in columns]] = np.nan
    channels = [
        Channel(name, "eeg", "uV" if recording.channels[column].microvolts else "")
        for name, column in zip(names, columns, strict=True)
    ]
    cleaned = replace(filtered, samples=values.T, channels=channels)
    remaining = []
    if recipe != "paper" and good:
        remaining.append(eye_activity(cleaned, blink_columns(cleaned, good)))
        if eog and not (artefacts and artefacts.eyes):
            remaining.append(eye_activity(recording, eog))
    bad_by_name = {recording.channels[column].name: cause for column, cause in bad.items()}
    return Cleaned(cleaned, columns, references, (low, high), bad_by_name, spikes, artefacts, remaining)
