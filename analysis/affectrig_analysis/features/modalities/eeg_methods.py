"""The Methods sentences on EEG, written from the parameters that ran."""

from collections.abc import Sequence

from affectrig.config.measure_channels import reference_columns
from affectrig.config.measures import AVERAGE
from affectrig.data.recording import Recording
from affectrig_signals.eeg.band_power import BANDS
from affectrig_signals.eeg.blinks import BLINK_SDS, THRESHOLD_MICROVOLTS
from affectrig_signals.eeg.ica import EYE_TOP_HZ, MUSCLE_BOTTOM_HZ
from affectrig_signals.eeg.pipeline import CleanedEeg
from affectrig_signals.eeg.responses import REJECT_MICROVOLTS, REJECT_RATIO
from affectrig_signals.filtering import describe_filter


def band_power_methods(
    raw: Recording, cleaned: CleanedEeg, rejects_blinks: bool, baseline: str | None, has_short_windows: bool
) -> list[str]:
    """Describes the cleaning and the band power of one recording. `baseline` names what is subtracted, if any is."""
    parameters = cleaned.parameters
    sentences = [
        "For band power, single spikes in the EEG were interpolated, and it was "
        f"{describe_filter(parameters.channel_steps.filter)}, analysed at {cleaned.recording.rate:.0f} Hz and "
        f"{describe_reference(raw, parameters.reference)}. Flat and noisy channels, and any that the file marked as "
        "bad, were left out."
    ]
    if not cleaned.components:
        sentences.append("There were too few channels or seconds for ICA.")
    elif parameters.ica == "whole":
        sentences.append("Before band power, eye and muscle components were found by ICA (Picard) and removed whole.")
    else:
        sentences.append(
            "Before band power, eye and muscle components were found by ICA (Picard). An eye component's activity "
            f"below {EYE_TOP_HZ:g} Hz was removed around each deflection, and a muscle component's activity above "
            f"{MUSCLE_BOTTOM_HZ:g} Hz was removed throughout."
        )
    low_pass = f"The signal was then {describe_filter(parameters.final_filter)}. " if parameters.final_filter else ""
    floor = f"both {REJECT_MICROVOLTS} µV and " if all(channel.unit for channel in cleaned.recording.channels) else ""
    blink_rule = describe_blinks(["the frontal or EOG channels"])
    blinks = f", or if they still held a blink, {blink_rule}" if rejects_blinks else ""
    bands = ", ".join(f"{name.replace('_', ' ')} ({low}–{high} Hz)" for name, (low, high) in BANDS.items())
    correction = f", minus that of {baseline}" if baseline else ""
    sentences.append(
        f"{low_pass}One-second segments were rejected if their peak-to-peak amplitude exceeded {floor}"
        f"{REJECT_RATIO:g} times the channel's median{blinks}. A trial was rejected if it lost over half of its "
        "baseline or stimulus. Band power is the logarithm of the mean power spectral density (Welch's method, 1 s "
        f"Hamming windows) in {bands}{correction}. Asymmetry is right minus left."
    )
    if has_short_windows and baseline:
        sentences.append(
            "Where the baseline or the stimulus lasted under 3 s, the log power of the longer one was averaged over "
            "pieces as long as the shorter one."
        )
    return sentences


def describe_reference(recording: Recording, reference: tuple[str, ...]) -> str:
    """Completes "the signal was …" for a reference."""
    if reference == (AVERAGE,):
        return "re-referenced to the average of the good scalp electrodes"
    if reference:
        names = [recording.channels[column].name for column in reference_columns(recording.channels, reference)]
        return f"re-referenced to {'the mean of ' if len(names) > 1 else ''}{' and '.join(names)}"
    if any(channel.kind == "eeg" and channel.unreferenced for channel in recording.channels):
        return "left without a reference, as it was recorded"
    return "kept on the amplifier's own reference"


def describe_blinks(names: Sequence[str]) -> str:
    """Completes "they held a blink, …" for blinks that were detected at these channels."""
    low, high = THRESHOLD_MICROVOLTS
    where = ", ".join(names) if len(names) <= 8 else f"the {len(names)} electrodes"
    return (
        f"defined as a deflection at {where} of over {BLINK_SDS:g} robust SDs (at least {low:g} and at most "
        f"{high:g} µV) from the median of the surrounding second"
    )
