"""Scores slow signals, such as skin conductance and heart rate, as each trial's change from its baseline."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import Measure
from affectrig.data.channels import Kind
from affectrig.data.recording import Contents, Samples
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.sources import Source, covering, sources_of
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import NO_BASELINE, course_seconds, unscorable


def first_channel_sources(
    run: RunTrials, contents: Contents, results: FeatureResults, kind: Kind, name: str
) -> list[Source]:
    """The sources of the first channel of this kind that is not marked as bad.

    The list is empty if there is no such channel, or if it cannot be used, in which case the results say why.
    """
    channels = [channel for recording in contents for channel in recording.channels if channel.kind == kind]
    if not channels:
        return []
    first, what = min(channels, key=lambda channel: channel.marked_bad).name, name.replace("_", " ")
    if any(channel.name != first for channel in channels):
        results.note(f"{what} is taken from {first}. Other channels need a named measure.")
    try:
        return sources_of(contents, Measure(channels=(first,)), run)
    except UnmeasurableError as error:
        results.leave_out(run.session_keys, what, str(error))
        return []


def score_changes(
    run: RunTrials,
    sources: list[Source],
    results: FeatureResults,
    table: str,
    name: str,
    statistics: Mapping[str, Callable[[Samples], float]],
    latency: float = 0,
) -> None:
    """Adds each trial's change from its baseline to a table of features, and a Methods sentence to the results.

    The column `<name>_change` is the mean change during the stimulus, and each of `statistics` gives a further column
    `<name>_<key>`. Their window begins and ends `latency` seconds late. A long stimulus also gets a one-second time
    course, which is not shifted. The columns of a source with several are averaged.
    """
    what, source = name.replace("_", " "), sources[0]
    results.units[f"{name}_change"] = source.unit
    shift = f" Its response window was shifted by {latency:g} s to allow for its latency." if latency else ""
    results.add_method(
        f"{what.capitalize()} was {source.pipeline.describe(source) or 'not filtered'}. A response is its mean minus "
        f"that of {run.baseline_in_words}.{shift}"
    )
    for attempt in run.attempts:
        row, baseline = results.row(table, run.keys(attempt)), attempt.baseline(run.scoring.baseline)
        try:
            if not baseline or not attempt.span:
                raise UnmeasurableError(unscorable(attempt) or NO_BASELINE)
            source = covering(sources, (baseline[0], attempt.span[1]))
            level = source.cut(baseline)[1].mean()
            if course_seconds(attempt):
                values, reason = _by_second(source, attempt)
                results.courses.append(TimeCourse(run.viewing(attempt), table, name, values - level, reason or ""))
            change = source.cut((attempt.span[0] + latency, attempt.span[1] + latency))[1].mean(axis=1) - level
        except UnmeasurableError as error:
            results.leave_out(run.keys(attempt), what, str(error))
        else:
            row[f"{name}_change"] = float(change.mean())
            row.update({f"{name}_{key}": float(statistic(change)) for key, statistic in statistics.items()})


def _by_second(source: Source, attempt: Attempt) -> tuple[Samples, str | None]:
    """The mean in each whole second of the stimulus, and the reason if any is missing."""
    assert attempt.span
    values, reason = np.full(course_seconds(attempt), np.nan), None
    for second, window in enumerate(pairwise(attempt.span[0] + np.arange(len(values) + 1))):
        try:
            values[second] = source.cut(window)[1].mean()
        except UnmeasurableError as error:
            reason = str(error)
    return values, reason
