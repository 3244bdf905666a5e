"""Gives a named measure the epochs that the lab has cleaned in MNE, in place of the recording."""

import pandas as pd

from affectrig.config.measure_channels import UnmeasurableError, find_column
from affectrig.config.measures import Measure
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Recording, Samples
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.sources import SignalPipeline, Source, by_channel
from affectrig_analysis.features.results import RunTrials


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

    def __init__(self, run: RunTrials, measure: Measure):
        import mne

        if not (path := run.session.cleaned_epochs_path(measure.at)).exists():
            raise UnmeasurableError(f"no cleaned epochs around the {measure.at} were imported")
        self._run, self._epochs = run, mne.read_epochs(path, preload=False, verbose="error")
        names, bad = self._epochs.ch_names, self._epochs.info["bads"]
        self._channels = [Channel(name, "eeg", "V", marked_bad=name in bad) for name in names]
        self._places = {key: place for place, key in enumerate(trial_keys_of(self._epochs.metadata))}
        self._columns(measure)

    def source(self, measure: Measure, attempt: Attempt, contents: Contents) -> Source:
        """One trial's epoch, as a recording on the run's clock."""
        place = self._places.get((attempt.trial.block, attempt.trial.number, attempt.number))
        onset = attempt.onsets.get(attempt.trial.step_called(measure.at) or 0)
        if place is None or onset is None:
            raise UnmeasurableError("its epoch was dropped in cleaning")
        columns, epochs = self._columns(measure), self._epochs
        # A channel that the lab has excluded since has the kind 'other'.
        excluded = {channel.name for recording in contents for channel in recording.channels if not channel.is_signal}
        if names := excluded.intersection(self._channels[column].name for column in columns):
            raise UnmeasurableError(f"{min(names)} is excluded")
        samples, whole = epochs.get_data(item=place, verbose="error")[0].T, [slice(0, len(epochs.times))]
        recording = Recording("epoch", onset + epochs.times, samples, self._channels, epochs.info["sfreq"], whole)
        return Source(recording, columns, _PIPELINE, measure, self._run)

    def _columns(self, measure: Measure) -> list[int]:
        columns = []
        for name in (*measure.channels, *measure.minus):
            if (column := find_column(self._channels, name)) is None or self._channels[column].marked_bad:
                raise UnmeasurableError(f"in the cleaned epochs, {name} is missing or is marked as bad")
            columns.append(column)
        return columns
