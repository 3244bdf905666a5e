"""The parameters of the EEG features, with a preset for each recipe."""

from dataclasses import dataclass, replace

from affectrig_signals.eeg.filtering import BROADBAND
from affectrig_signals.eeg.pipeline import EegParameters
from affectrig_signals.filtering import Filter


@dataclass(frozen=True)
class BandPowerParameters:
    """How the EEG is cleaned, and how each trial's band power is taken from it."""

    cleaning: EegParameters
    reject_blinks: bool
    """Whether seconds are rejected if they still hold a blink after cleaning."""
    subtract_baseline: bool


_LOW_PASS = Filter(high=30, transition_hz=4)
EEG_PRESETS = {
    "default": BandPowerParameters(
        EegParameters(BROADBAND, drop_bad_channels=True, ica="partial", final_filter=_LOW_PASS),
        reject_blinks=True,
        subtract_baseline=True,
    ),
    # Sun et al. (2020)
    "paper": BandPowerParameters(
        EegParameters(replace(BROADBAND, filter=_LOW_PASS), drop_bad_channels=True, ica="whole"),
        reject_blinks=False,
        subtract_baseline=False,
    ),
}
