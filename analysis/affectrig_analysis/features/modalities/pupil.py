"""Scores pupil size as each trial's change from its baseline, averaged over the eyes."""

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import Measure
from affectrig.data.recording import Contents, Samples
from affectrig_analysis.features.measures.changes import score_changes
from affectrig_analysis.features.measures.sources import Cut, SignalPipeline, Source, by_segment, sources_of
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_signals.filtering import describe_filter
from affectrig_signals.pupil import LONGEST_BLINK_SECONDS, LOW_PASS, MARGIN_SECONDS, clean_pupil
from affectrig_signals.windows import Window

MOST_LOST = 0.5
"""A window has no value if the pupil was lost, other than in blinks, for over this share of it."""


def score(run: RunTrials, contents: Contents, results: FeatureResults) -> None:
    eyes = {
        channel.name: channel
        for recording in contents
        for channel, values in zip(recording.channels, recording.samples.T, strict=True)
        if channel.kind == "pupil" and not channel.marked_bad and (values > 0).any()
    }
    try:
        if not eyes:
            raise UnmeasurableError("no eye was tracked")
        sources = sources_of(contents, Measure(channels=tuple(eyes)), run)
    except UnmeasurableError as error:
        results.leave_out(run.session_keys, "pupil size", str(error))
        return
    # Sizes in millimetres and in percent get different columns, so that they are never pooled.
    name = "pupil_size" if sources[0].channel.scale else "relative_pupil_size"
    score_changes(run, sources, results, "pupil", name, {"peak": np.max})


def _clean_segment(source: Source, segment: slice) -> Samples:
    """Return samples × eyes × 2: the size, and whether the pupil was lost."""
    recording, eyes = source.recording, []
    for column in source.columns:
        values = recording.samples[:, column].astype(float)
        tracked = values[values > 0]
        factor = recording.channels[column].scale if source.channel.scale else None
        factor = factor or (100 / np.median(tracked) if len(tracked) else 1)
        cleaned = clean_pupil(values[segment] * factor, recording.rate, source.filter or LOW_PASS)
        eyes.append(np.column_stack([cleaned.size, cleaned.is_lost]))
    return np.stack(eyes, axis=1)


def _clean(source: Source, window: Window) -> Cut:
    times, cleaned = by_segment(_clean_segment)(source, window)
    size, is_lost = cleaned.transpose(2, 0, 1)
    return times, np.where(is_lost.mean(axis=0) > MOST_LOST, np.nan, size)


def _describe(source: Source) -> str:
    unit = "" if source.channel.scale else ", expressed as a percentage of its median in the run"
    return (
        f"interpolated linearly across blinks and abrupt changes (with a margin of {MARGIN_SECONDS:g} s){unit}, and "
        f"{describe_filter((source.filter or LOW_PASS).limited_to(source.recording.rate))}. A window was rejected if "
        f"gaps of over {LONGEST_BLINK_SECONDS:g} s filled more than {MOST_LOST:.0%} of it"
    )


PIPELINES = {
    "pupil": SignalPipeline(
        "the pupil size",
        lambda channel: "mm" if channel.scale else "%",
        _clean,
        _describe,
        "the pupil was lost for over half of the window",
    )
}
