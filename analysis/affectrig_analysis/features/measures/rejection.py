"""The rules that keep blinks, movement and large artifacts out of a named measure."""

import math
from dataclasses import dataclass

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import DEFAULT_REJECT_MICROVOLTS, Measure
from affectrig.data.recording import Contents
from affectrig_analysis.features.measures.sources import Source, covering
from affectrig_analysis.features.modalities.eeg_measures import eye_activities
from affectrig_signals.eeg.blinks import EyeActivity, has_blink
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
    rejects_outlying_baselines: bool

    @classmethod
    def of(
        cls, measure: Measure, sources: list[Source], watched: list[Source], contents: Contents, reject_movement: bool
    ) -> "Rejection":
        kind = sources[0].channel.kind
        is_raw_eeg, screens_emg = (
            kind == "eeg" and not measure.epochs,
            kind in ("emg", "emg-envelope") and reject_movement,
        )
        default_limit = DEFAULT_REJECT_MICROVOLTS if is_raw_eeg else None
        limit, window = (measure.reject.over, measure.reject.window) if measure.reject else (default_limit, None)
        eyes = eye_activities(sources, contents) if is_raw_eeg and measure.ocular != "none" else []
        # A startle is itself a brief burst on several muscles.
        moving = muscles(contents.streams) if screens_emg and measure.statistic != "startle" else []
        return cls(limit, watched, window, eyes, moving, screens_emg)

    @classmethod
    def none(cls, measure: Measure, sources: list[Source]) -> "Rejection":
        """No rule applies. Band power always compares its windows with a limit."""
        return cls(math.inf if measure.statistic == "power" else None, sources, None, [], [], False)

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
