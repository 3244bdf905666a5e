"""The Methods sentences on EEG band power, written from the parameters that ran."""

from affectrig.data.recording import Recording
from affectrig_analysis.features.eeg.bands import BANDS
from affectrig_analysis.features.eeg.blinks import rule_in_words
from affectrig_analysis.features.eeg.cleaning import LOW_PASS_HZ, Cleaned
from affectrig_analysis.features.eeg.ica import EYE_TOP_HZ, MUSCLE_BOTTOM_HZ
from affectrig_analysis.features.eeg.reference import reference_in_words
from affectrig_analysis.features.eeg.trials import LEAST_SWING_UV, SWING
from affectrig_analysis.features.results import RunTrials


def band_power_methods(
    run: RunTrials, raw: Recording, cleaned: Cleaned, reference: tuple[str, ...], has_short_windows: bool
) -> list[str]:
    is_paper, (low, high) = run.scoring.recipe == "paper", cleaned.band
    filtered = f"filtered to {low:g}–{round(high, 1):g} Hz" if low else f"low-passed at {high:g} Hz"
    sentences = [
        f"For band power, single spikes in the EEG were interpolated, and it was {filtered} (zero-phase FIR), scored "
        f"at {cleaned.recording.rate:.0f} Hz and {reference_in_words(raw, reference)}. Flat and noisy channels, and "
        "any that the file marked as bad, were left out."
    ]
    if not cleaned.artefacts:
        sentences.append("There were too few channels or seconds for ICA.")
    elif is_paper:
        sentences.append("Before band power, eye and muscle components were found by ICA (Picard) and removed whole.")
    else:
        sentences.append(
            "Before band power, eye and muscle components were found by ICA (Picard). Of an eye component the part "
            f"below {EYE_TOP_HZ:g} Hz was removed around each deflection, and of a muscle component the part above "
            f"{MUSCLE_BOTTOM_HZ:g} Hz."
        )
    low_pass = "" if is_paper else f"The signal was then low-passed at {LOW_PASS_HZ:g} Hz. "
    floor = f"both {LEAST_SWING_UV} µV and " if all(channel.unit for channel in cleaned.recording.channels) else ""
    blinks = (
        f", or if they still held a blink, {rule_in_words(['the frontal or EOG channels'])}" if cleaned.eyes else ""
    )
    bands = ", ".join(f"{name.replace('_', ' ')} ({start}–{end} Hz)" for name, (start, end) in BANDS.items())
    baseline = "" if is_paper else f", less that of {run.baseline_in_words}"
    sentences.append(
        f"{low_pass}One-second segments were rejected if their peak-to-peak amplitude exceeded {floor}{SWING:g} times "
        f"the channel's median{blinks}. A trial was rejected if it lost over half of its baseline or stimulus. Band "
        f"power is the logarithm of Welch's density (1 s Hamming windows) in {bands}{baseline}. Asymmetry is right "
        "minus left."
    )
    if has_short_windows and not is_paper:
        sentences.append("Against a baseline or stimulus under 3 s, the other's log power is a mean over equal pieces.")
    return sentences
