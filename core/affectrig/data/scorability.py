"""Whether channels can be scored, going by their names, kinds, units and rate.

`check`, the start of a session, `import`, the closing summary and `score` all ask here.
"""

from collections.abc import Sequence

from affectrig.data.channels import VOLTAGES, Channel, Kind
from affectrig.data.optodes import has_optode_name, optodes_of
from affectrig.phrases import first_few

LOWEST_RATES: dict[Kind, float] = {"eeg": 30, "emg": 60, "ecg": 99, "fnirs": 0.9}
"""In Hz. A measured rate may lie a little under the nominal 100 Hz of an ECG, or 1 Hz of fNIRS."""
LOWEST_RATE_FOR_BAND_POWER = 70
NOT_SCORED_REMEDY = "Correct rig.yaml, or give it kind: other to record it without scoring it."
_SIGNALS = {"eeg": "EEG", "emg": "raw EMG", "ecg": "an ECG", "fnirs": "fNIRS"}


def unscorable_channels(channels: Sequence[Channel], rate: float) -> dict[int, str]:
    """For each column that is a signal and cannot be scored, why not. A rate of 0 stands for an unknown one."""
    causes = {column: cause for column, channel in enumerate(channels) if (cause := _cause(channel, rate))}
    for optode in optodes_of(channels):
        columns = list(optode.signals.values())
        if cause := optode.description_fault or next((causes[n] for n in columns if n in causes), ""):
            causes |= dict.fromkeys(columns, cause)
    return dict(sorted(causes.items()))


def _cause(channel: Channel, rate: float) -> str:
    if channel.is_signal and channel.marked_bad:
        return "its file marks it as bad"
    if 0 < rate < LOWEST_RATES.get(channel.kind, 0):
        hint = "; is its kind emg-envelope?" if channel.kind == "emg" else ""
        return f"{rate:.3g} Hz is too slow for {_SIGNALS[channel.kind]}{hint}"
    if channel.kind == "fnirs" and not has_optode_name(channel):
        return "its name gives no optode and wavelength, as 'S1_D1 730', 'S1_D1 ambient' or 'S1_D1 hbo' would"
    if channel.kind == "eda" and not channel.microsiemens:
        return f"its unit '{channel.unit}' is no conductance" if channel.unit else "it has no known unit, such as uS"
    return ""


def band_power_fault(channels: Sequence[Channel], rate: float) -> str:
    """Why this EEG gives no band power, though it may give event-related potentials; or ''."""
    is_slow = LOWEST_RATES["eeg"] <= rate < LOWEST_RATE_FOR_BAND_POWER and any(c.kind == "eeg" for c in channels)
    return f"{rate:.0f} Hz is too slow for the power of the beta band" if is_slow else ""


def _in_sentences(channels: Sequence[Channel], causes: dict[int, str]) -> list[str]:
    """One for each cause."""
    names: dict[str, list[str]] = {}
    for column, cause in causes.items():
        names.setdefault(cause, []).append(channels[column].name)
    return [f"{first_few(listed, 4)} cannot be scored: {cause}" for cause, listed in names.items()]


def device_problems(channels: Sequence[Channel], rate: float, kind: Kind | None) -> tuple[str, list[str]]:
    """Why none of a device's channels of its kind can be scored, or ''; and else what its results will lack."""
    causes = unscorable_channels(channels, rate)
    sentences = [_closed(sentence) for sentence in _in_sentences(channels, causes)]
    wanted = {column for column, channel in enumerate(channels) if channel.is_signal and kind in (None, channel.kind)}
    if wanted and wanted <= causes.keys():
        return " ".join(sentences), []
    if fault := band_power_fault(channels, rate):
        sentences.append(_closed(fault))
    if bare := [c.name for c in channels if c.kind in VOLTAGES and c.kind != "ecg" and not c.microvolts]:
        sentences.append(f"no unit is known for {first_few(bare, 4)}, so no result will be in µV.")
    return "", sentences


def _closed(sentence: str) -> str:
    return sentence if sentence.endswith("?") else f"{sentence}."
