"""Keeps blinks, movement and large artifacts out of a named measure."""

from dataclasses import dataclass

import numpy as np

from affectrig.config.measures import DEFAULT_REJECT_MICROVOLTS, Measure
from affectrig.data.measure_channels import UnmeasurableError
from affectrig.data.recording import Contents, Samples, Times
from affectrig_analysis.features.eeg.blinks import EyeActivity, blink_columns, eye_activity
from affectrig_analysis.features.eeg.reference import good_scalp_columns
from affectrig_analysis.features.emg.artifacts import MOVEMENT, NO_MOVEMENT, Movement, find_movement
from affectrig_analysis.features.emg.features import Muscle, Window, muscles
from affectrig_analysis.features.measures.conditioning import unit_of
from affectrig_analysis.features.measures.sources import Source, covering, sources_of
from affectrig_analysis.features.results import RunTrials

JOINED_WITHIN_SECONDS = 2.0
"""What lies between a baseline and a window this close is judged too, since a filter spreads it into both."""


@dataclass(frozen=True)
class Rejection:
    """One measure's rules, in one run."""

    limit: float | None
    """The largest peak-to-peak amplitude."""
    unit: str
    watched: list[Source]
    """The channels that the limit holds for."""
    window: Window | None
    """When it does, around the onset, if that is not the baseline and the measure's window."""
    eyes: list[EyeActivity]
    """Empty unless blinks are rejected."""
    muscles: list[Muscle]
    """Empty unless movement is rejected."""
    mains_hz: float

    @classmethod
    def of(cls, measure: Measure, sources: list[Source], contents: Contents, run: RunTrials) -> "Rejection":
        channel = sources[0].channel
        usual_limit = DEFAULT_REJECT_MICROVOLTS if channel.kind == "eeg" else None
        limit, window = (measure.reject.over, measure.reject.window) if measure.reject else (usual_limit, None)
        watched = sources
        if measure.for_rejection is not measure:
            watched = sources_of(contents, measure.for_rejection, run.mains_hz, run.scoring.reference)
        eyes = _eyes(sources, contents) if channel.kind == "eeg" and measure.ocular != "none" else []
        is_emg = channel.kind in ("emg", "emg-envelope") and run.scoring.rejects_emg_artifacts
        moving = muscles(contents.streams) if is_emg else []
        return cls(limit, unit_of(watched[0].channel)[0], watched, window, eyes, moving, run.mains_hz)

    def blinks(self, starts: Times, seconds: float) -> Samples:
        """For each window, whether a blink reaches into it."""
        found = [eyes.has_blink(starts, starts + seconds) for eyes in self.eyes]
        return np.asarray(np.any([np.zeros(len(starts), bool), *found], axis=0))

    def require_clean(self, onset: float, windows: list[Window]) -> None:
        """`windows` are the measure's own and its baseline."""
        first, last = min(start for start, _ in windows), max(end for _, end in windows)
        if last - first - sum(end - start for start, end in windows) <= JOINED_WITHIN_SECONDS:
            windows = [(first, last)]
        if any(eyes.has_blink(*window) for eyes in self.eyes for window in windows):
            raise UnmeasurableError("a blink")
        if not self.limit:
            return
        windows = [(onset + self.window[0], onset + self.window[1])] if self.window else windows
        values = np.vstack([covering(self.watched, *window).cut(*window)[1] for window in windows])
        if np.ptp(values, axis=0).max() > self.limit:
            raise UnmeasurableError(f"its peak-to-peak amplitude is over {self.limit:g} {self.unit}")
        if any(eyes.peak_to_peak(*window) > self.limit for eyes in self.eyes for window in windows):
            raise UnmeasurableError(f"an eye movement of over {self.limit:g} µV")

    def movement(self, window: Window, baseline: Window | None) -> Movement:
        """Raises if it spoils the trial. Otherwise gives what is to be left out of a long window."""
        if not self.muscles:
            return NO_MOVEMENT
        windows = [window, baseline] if baseline else [window]
        span = min(start for start, _ in windows), max(end for _, end in windows)
        movement = find_movement(self.muscles, span, baseline, self.mains_hz)
        if any(movement.spoils(*each) for each in windows):
            raise UnmeasurableError(MOVEMENT)
        return movement


def _eyes(sources: list[Source], contents: Contents) -> list[EyeActivity]:
    """At the frontal electrodes, at the measure's own, and at the EOG of any device."""
    found = []
    for source in sources:
        recording = source.recording
        columns = list(dict.fromkeys([*blink_columns(recording, good_scalp_columns(recording)), *source.columns]))
        found.append(eye_activity(recording, columns, source.reference_columns))
    references = {source.recording: source.reference_columns for source in sources}
    for recording in (recording for recording in contents if len(recording.times) > 1):
        for column, channel in enumerate(recording.channels):
            if channel.kind == "eog" and not channel.marked_bad and channel.microvolts:
                found.append(
                    eye_activity(recording, [column], references.get(recording, []) if channel.unreferenced else [])
                )
    return found
