"""The fNIRS parameters of each recipe."""

from dataclasses import dataclass, replace

from affectrig.config.scoring import FNIRS_LAG_SECONDS, Scoring
from affectrig.data.recording import Recording
from affectrig_signals.fnirs.cleaning import FnirsParameters
from affectrig_signals.fnirs.quality import find_bad_optodes

RESPONSE_DELAY_SECONDS = 4.0


@dataclass(frozen=True)
class FnirsPreset:
    """How fNIRS is cleaned, and which part of each trial is measured."""

    cleaning: FnirsParameters
    window_delays: tuple[float, float]
    """The measured window starts this many seconds after the onset, and ends this many after the offset."""
    long_stimulus_seconds: float
    """A block with a longer stimulus is detrended instead of high-pass filtered."""


FNIRS_PRESETS = {
    "default": FnirsPreset(FnirsParameters(), (RESPONSE_DELAY_SECONDS, FNIRS_LAG_SECONDS), 20.5),
    # Sun, Ayaz and Akansu (2020)
    "paper": FnirsPreset(FnirsParameters(min_coupling=None, band_hz=(None, 0.1), ica=True), (0, 0), float("inf")),
}


def fnirs_preset(scoring: Scoring) -> FnirsPreset:
    """The preset of the study's recipe, with the study's own fNIRS settings applied."""
    preset = FNIRS_PRESETS[scoring.recipe]
    cleaning = replace(
        preset.cleaning,
        correct_motion=scoring.mends_motion,
        spacing_mm=scoring.spacing_mm,
        path_factor=scoring.path_factor,
    )
    return replace(preset, cleaning=cleaning)


def bad_optodes(recording: Recording, recipe: str) -> tuple[dict[str, str], dict[str, float]]:
    """Runs `find_bad_optodes` with the recipe's threshold for scalp coupling."""
    return find_bad_optodes(recording, FNIRS_PRESETS[recipe].cleaning.min_coupling)
