"""Cuts a run's raw or cleaned signals to a window, with no more points than a screen can show."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import Measure
from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Recording, Samples, Times
from affectrig.people.exclusions import Exclusion
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.excluding import without_channels
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Cut, Source, sources_of
from affectrig_analysis.features.measures.values import combined_channels, measure_trial
from affectrig_analysis.features.results import RunTrials
from affectrig_signals.emg import startle
from affectrig_signals.windows import Window, window_slice

EEG_BAND = (0.1, 30.0)
"""The band in which a single cleaned electrode is shown."""
CLEANED_KINDS = ("eeg", "emg", "eda", "ecg", "ppg", "pupil")
WITH_A_PEAK = ("peak", "minimum", "latency", "scr", "startle")
MOST_SOURCES = 24


class RunSignals:
    """The signals of one run, cleaned by the same code and with the same exclusions as in scoring."""

    def __init__(self, run: RunTrials, contents: Contents):
        self._run, self.contents = run, contents
        self._sources: dict[tuple[Measure, tuple[Exclusion, ...]], list[Source]] = {}
        self.channels: dict[str, Channel] = {
            _channel_id(recording, channel): channel
            for recording in contents
            for channel in recording.channels
            if channel.kind != "face" and not _is_clock(channel) and len(recording.times)
        }
        """By device and name."""

    def of_channel(
        self, name: str, window: Window, points: int, cleaned: bool, rules: tuple[Exclusion, ...]
    ) -> dict[str, Any]:
        channel, remark = self.channels[name], ""
        if cleaned and channel.kind in CLEANED_KINDS and self._run.attempts:
            measure = Measure(channels=(channel.name,), band=EEG_BAND if channel.kind == "eeg" else None)
            others = tuple(rule for rule in rules if not rule.names(channel))
            try:
                return self.of_measure(f"{channel.name}, cleaned", measure, window, points, others)
            except UnmeasurableError as error:
                remark = f", since {error}"
        cuts = [
            (recording.times[part], recording.samples[part, column])
            for recording in self.contents
            for column, each in enumerate(recording.channels)
            if _channel_id(recording, each) == name
            for part in _parts(recording.times, recording.segments, window)
        ]
        unit = f" ({channel.unit})" if channel.unit else ""
        return _plot(f"{channel.name}, raw{unit}{remark}", cuts, window, points)

    def of_measure(
        self, title: str, measure: Measure, window: Window, points: int, rules: tuple[Exclusion, ...]
    ) -> dict[str, Any]:
        """The signal that the measure is taken from. Raises UnmeasurableError if the run lacks it."""
        sources, cuts = self._sources_of(measure, rules), []
        for source in sources:
            times = source.recording.times
            for part in _parts(times, source.recording.segments, window):
                with suppress(UnmeasurableError):
                    at, values = source.pipeline.clean(source, (times[part.start], times[part.stop - 1]))
                    curve, rate = combined_channels(measure, values), source.recording.rate
                    cuts.append((at, startle.smooth(curve, rate) if measure.statistic == "startle" else curve))
        return _plot(f"{title} ({sources[0].unit})", cuts, window, points)

    def peak_time(self, measure: Measure, attempt: Attempt, rules: tuple[Exclusion, ...]) -> float | None:
        """When the measure's peak was detected, also in a trial that a rule rejects."""
        if measure.statistic not in WITH_A_PEAK or measure.python:
            return None
        with suppress(UnmeasurableError):
            sources = self._sources_of(measure, rules)
            found = measure_trial(measure, sources, Rejection.none(measure, sources), attempt, self._run).peak_time
            return found if np.isfinite(found) else None
        return None

    def _sources_of(self, measure: Measure, rules: tuple[Exclusion, ...]) -> list[Source]:
        if measure.epochs:
            raise UnmeasurableError("it is taken from the epochs that you cleaned in MNE")
        if not self._run.attempts:
            raise UnmeasurableError("this run has no trial that is scored")
        if (measure, rules) not in self._sources:
            if len(self._sources) >= MOST_SOURCES:
                del self._sources[next(iter(self._sources))]
            self._sources[measure, rules] = sources_of(without_channels(self.contents, rules), measure, self._run)
        return self._sources[measure, rules]


def _is_clock(channel: Channel) -> bool:
    return channel.auxiliary and channel.unit == "s"


def _channel_id(recording: Recording, channel: Channel) -> str:
    return f"{recording.device or recording.name}/{channel.name}"


def _parts(times: Times, segments: list[slice], window: Window) -> Iterator[slice]:
    """The window's rows in each segment, with one more on either side so that the line reaches the edges."""
    rows = window_slice(times, window)
    for segment in segments:
        if (start := max(rows.start - 2, segment.start)) < (stop := min(rows.stop + 2, segment.stop)):
            yield slice(start, stop)


def _plot(title: str, cuts: list[Cut], window: Window, points: int) -> dict[str, Any]:
    """Where there are more samples than points, each point gives their minimum and maximum, so no spike is hidden."""
    times, values = [np.empty(0)], [np.empty(0)]
    for at, samples in sorted((cut for cut in cuts if len(cut[0])), key=lambda cut: cut[0][0]):
        if len(at) > 2 * (count := int(points * (at[-1] - at[0]) / (window[1] - window[0])) + 1):
            firsts = np.linspace(0, len(at), count, endpoint=False).astype(int)
            extremes = np.column_stack([np.fmin.reduceat(samples, firsts), np.fmax.reduceat(samples, firsts)])
            at, samples = at[(firsts + np.append(firsts[1:], len(at))) // 2].repeat(2), extremes.ravel()
        times += [at, at[-1:]]
        values += [samples, np.full(1, np.nan)]  # a gap follows
    lines = [{"name": "", "values": as_list(np.concatenate(values))}]
    return {"title": title, "times": np.concatenate(times).round(6).tolist(), "lines": lines}


def as_list(values: Samples) -> list[float | None]:
    """JSON has no NaN."""
    return list(np.where(np.isfinite(values), values.astype(float), np.array(None)))
