"""Whether a channel's signal can be used for a stretch of time."""

from collections.abc import Iterable

from affectrig.data import quality
from affectrig.data.optodes import optodes_of
from affectrig.data.recording import Recording
from affectrig.data.scorability import unscorable_channels
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.skin_contact import contact_fault


def scored_window(attempt: Attempt, baseline_seconds: float | None) -> tuple[float, float]:
    """From the baseline's start to the stimulus's end."""
    assert attempt.span
    return (attempt.baseline(baseline_seconds) or attempt.span)[0], attempt.span[1]


def channel_faults(recording: Recording, columns: Iterable[int], start: float, end: float) -> dict[int, str]:
    """For each column, why it cannot be used in this time, or ''."""
    segment = recording.segment_over(start, end)
    if segment is None:
        return dict.fromkeys(columns, "the recording has a gap")
    part = recording.between(start, end, segment)
    marked = [span for span in recording.bad_spans if span.overlaps(start, end)]
    faults = {}
    for column in columns:
        channel = recording.channels[column]
        if span := next((span for span in marked if span.covers(channel)), None):
            faults[column] = f"its file marks this stretch as bad ({span.description})"
        elif fault := quality.fault(recording.samples[part, column], channel, recording.rate):
            faults[column] = f"the signal is {fault}"
        else:
            faults[column] = contact_fault(recording, column, part)
    return faults


def unusable_channels(recording: Recording, recipe: str) -> dict[int, str]:
    """The columns that scoring leaves out of every trial of a run, each with its cause."""
    causes, kinds = unscorable_channels(recording.channels, recording.rate), {c.kind for c in recording.channels}
    # Imported here, since a session with neither signal need not wait for MNE to load.
    if "eeg" in kinds and len(recording.times) > 1:
        from affectrig_analysis.features.eeg.bad_channels import bad_channels

        causes |= bad_channels(recording)
    if "fnirs" in kinds and len(recording.times) > 1:
        from affectrig_analysis.features.fnirs.optodes import bad_optodes

        faults = bad_optodes(recording, recipe)[0]
        for optode in optodes_of(recording.channels):
            causes |= dict.fromkeys(optode.signals.values(), faults[optode.name]) if optode.name in faults else {}
    return causes
