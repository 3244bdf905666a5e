"""Gives a named measure the epochs that the lab has cleaned in MNE, in place of the recording."""

import json
import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from affectrig.config.measure_channels import UnmeasurableError, find_column
from affectrig.config.measures import Measure
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Recording, Samples
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.sources import SignalPipeline, Source, by_channel
from affectrig_analysis.features.results import RunTrials
from affectrig_signals.windows import edge_indices

ORIGIN = "Cut by affectrig from: "
"""Begins the `info["description"]` of a session's epochs. The JSON after it has each run's `channel_signatures`."""


def channel_signatures(session: Session, run: str, contents: Contents, names: Collection[str]) -> dict[str, float]:
    """For each named channel, a number that changes with its unit, its gain, its timing or the electrode it names.

    It is the sum of the absolute steps between the samples at the run's trials, in µV.
    """
    onsets = [min(attempt.onsets.values()) for attempt in session.attempts() if attempt.run == run and attempt.onsets]
    sums = dict.fromkeys(names, 0.0)
    for recording in (recording for recording in contents if len(recording.times)):
        rows = (edge_indices(recording.times, np.array(onsets))[:, None] + np.arange(8)).clip(
            0, len(recording.times) - 1
        )
        for column, channel in enumerate(recording.channels):
            if channel.name in sums:
                steps = np.abs(np.diff(recording.samples[rows, column].astype(float)))
                sums[channel.name] += float(steps[np.isfinite(steps)].sum()) * (channel.microvolts or 1)
    return sums


def trial_keys_of(metadata: pd.DataFrame) -> list[tuple[str, int, int]]:
    """Each epoch's block, trial and attempt."""
    rows = metadata[["block", "trial", "attempt"]].itertuples(index=False)
    return [(str(block), int(trial), int(attempt)) for block, trial, attempt in rows]


def _as_cleaned(values: Samples, source: Source) -> Samples:
    return values


_PIPELINE = SignalPipeline(
    "the EEG", "µV", by_channel(_as_cleaned), lambda source: "taken from epochs that had been cleaned in MNE-Python"
)


class CleanedEpochs:
    """A session's imported epochs around one step. Raises UnmeasurableError if they cannot give the measure."""

    def __init__(self, run: RunTrials, measure: Measure, contents: Contents):
        import mne

        if not (path := run.session.cleaned_epochs_path(measure.at)).exists():
            raise UnmeasurableError(f"no cleaned epochs around the {measure.at} were imported")
        self._run, self._epochs = run, mne.read_epochs(path, preload=False, verbose="error")
        names, bad = self._epochs.ch_names, self._epochs.info["bads"]
        self._channels = [Channel(name, "eeg", "V", marked_bad=name in bad) for name in names]
        self._places = {key: place for place, key in enumerate(trial_keys_of(self._epochs.metadata))}
        self._columns(measure)
        self._require_same_recording(contents)

    def source(self, measure: Measure, attempt: Attempt, contents: Contents) -> Source:
        """One trial's epoch, as a recording on the run's clock."""
        place = self._places.get((attempt.trial.block, attempt.trial.number, attempt.number))
        if place is None or not (span := attempt.span_of(measure.at)):
            raise UnmeasurableError("its epoch was dropped in cleaning")
        columns, epochs = self._columns(measure), self._epochs
        # A channel that the lab has excluded since has the kind 'other'.
        excluded = {channel.name for recording in contents for channel in recording.channels if not channel.is_signal}
        if names := excluded.intersection(self._channels[column].name for column in columns):
            raise UnmeasurableError(f"{min(names)} is excluded")
        samples, whole = epochs.get_data(item=place, verbose="error")[0].T, [slice(0, len(epochs.times))]
        recording = Recording("epoch", span[0] + epochs.times, samples, self._channels, epochs.info["sfreq"], whole)
        return Source(recording, columns, _PIPELINE, measure, self._run)

    def _require_same_recording(self, contents: Contents) -> None:
        description, run = self._epochs.info["description"] or "", self._run.attempts[0].run
        if ORIGIN not in description:  # the lab has built the epochs anew
            return
        then = json.JSONDecoder().raw_decode(description.partition(ORIGIN)[2])[0].get(run, {})
        now = channel_signatures(self._run.session, run, contents, then)
        if changed := [name for name in then if not math.isclose(then[name], now[name], rel_tol=1e-4)]:
            raise UnmeasurableError(
                f"{changed[0]} was corrected or imported anew after the cleaned epochs were cut, so make them again"
            )

    def _columns(self, measure: Measure) -> list[int]:
        columns = []
        for name in (*measure.channels, *measure.minus):
            if (column := find_column(self._channels, name)) is None or self._channels[column].marked_bad:
                raise UnmeasurableError(f"in the cleaned epochs, {name} is missing or is marked as bad")
            columns.append(column)
        return columns
