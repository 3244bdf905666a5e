"""The rules that keep blinks, movement and large artifacts out of a named measure."""

from dataclasses import dataclass

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import DEFAULT_REJECT_MICROVOLTS, Measure
from affectrig.data.recording import Contents
from affectrig_analysis.features.measures.sources import Source, covering
from affectrig_signals.eeg.bad_channels import good_scalp_columns
from affectrig_signals.eeg.blinks import EyeActivity, blink_columns, eye_activity, has_blink
from affectrig_signals.emg.muscles import Muscle, muscles
from affectrig_signals.windows import Window, enclosing_window

JOINED_WITHIN_SECONDS = 2.0
"""If a baseline and a window are this close, the time between them is checked too: a filter spreads it into both."""


@dataclass(frozen=True)
class Rejection:
    """One measure's rules for rejection in one run."""

    limit: float | None
    """The largest peak-to-peak amplitude that is accepted."""
    watched: list[Source]
    """The channels that the limit applies to."""
    window: Window | None
    """When the limit applies, relative to the onset. By default it does in the baseline and the measure's window."""
    eyes: list[EyeActivity]
    """Empty unless blinks are rejected."""
    muscles: list[Muscle]
    """Empty unless movement is rejected."""

    @classmethod
    def of(
        cls, measure: Measure, sources: list[Source], watched: list[Source], contents: Contents, reject_movement: bool
    ) -> "Rejection":
        kind = sources[0].channel.kind
        default_limit = DEFAULT_REJECT_MICROVOLTS if kind == "eeg" else None
        limit, window = (measure.reject.over, measure.reject.window) if measure.reject else (default_limit, None)
        eyes = _eye_activities(sources, contents) if kind == "eeg" and measure.ocular != "none" else []
        moving = muscles(contents.streams) if kind in ("emg", "emg-envelope") and reject_movement else []
        return cls(limit, watched, window, eyes, moving)

    @property
    def limit_with_unit(self) -> str:
        return f"{self.limit:g} {self.watched[0].unit}"

    def require_clean(self, onset: float, windows: list[Window]) -> None:
        """Raises UnmeasurableError if the measure's window or its baseline holds a blink or exceeds the limit."""
        first, last = enclosing_window(windows)
        if last - first - sum(end - start for start, end in windows) <= JOINED_WITHIN_SECONDS:
            windows = [(first, last)]
        if any(has_blink(self.eyes, *window) for window in windows):
            raise UnmeasurableError("a blink")
        if not self.limit:
            return
        windows = [(onset + self.window[0], onset + self.window[1])] if self.window else windows
        values = np.vstack([covering(self.watched, window).cut(window)[1] for window in windows])
        if np.ptp(values, axis=0).max() > self.limit:
            raise UnmeasurableError(f"its peak-to-peak amplitude is over {self.limit_with_unit}")
        if any(activity.peak_to_peak(window) > self.limit for activity in self.eyes for window in windows):
            raise UnmeasurableError(f"an eye movement of over {self.limit:g} µV")


def _eye_activities(sources: list[Source], contents: Contents) -> list[EyeActivity]:
    """Looks for blinks at the frontal electrodes, at the measure's own, and in the EOG of any device."""
    activities = []
    for source in sources:
        recording = source.recording
        columns = list(dict.fromkeys([*blink_columns(recording, good_scalp_columns(recording)), *source.columns]))
        activities.append(eye_activity(recording, columns, source.reference_columns))
    references = {source.recording: source.reference_columns for source in sources}
    for recording in contents:
        for column, channel in enumerate(recording.channels):
            if channel.kind == "eog" and not channel.marked_bad and channel.microvolts and len(recording.times) > 1:
                reference = references.get(recording, []) if channel.unreferenced else []
                activities.append(eye_activity(recording, [column], reference))
    return activities
