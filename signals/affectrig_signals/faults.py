"""Finds the channels that cannot be used in a time window."""

from collections.abc import Iterable

from affectrig.data import quality
from affectrig.data.recording import Recording
from affectrig_signals.eda import contact_fault
from affectrig_signals.windows import samples_in_window

GAP = "the recording has a gap"


def channel_faults(recording: Recording, columns: Iterable[int], start: float, end: float) -> dict[int, str | None]:
    """For each column, why it cannot be used between these times, or None if it can."""
    segment = recording.segment_over(start, end)
    if segment is None:
        return dict.fromkeys(columns, GAP)
    part = samples_in_window(recording, segment, (start, end))
    marked = [span for span in recording.bad_spans if span.overlaps(start, end)]
    faults: dict[int, str | None] = {}
    for column in columns:
        channel = recording.channels[column]
        if span := next((span for span in marked if span.covers(channel)), None):
            faults[column] = f"its file marks this stretch as bad ({span.description})"
        elif fault := quality.fault(recording.samples[part, column], channel, recording.rate):
            faults[column] = f"the signal is {fault}"
        else:
            faults[column] = contact_fault(recording, column, part)
    return faults
