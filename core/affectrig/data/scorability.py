"""Decides from their names, kinds, units and rate whether channels can be scored.

`check`, the start of a session, `import`, the closing summary and `score` all use this one test.
"""

from collections.abc import Sequence

from affectrig.data.channels import KINDS, VOLTAGES, Channel, Kind
from affectrig.data.optodes import has_optode_name, optodes_of
from affectrig.phrases import first_few

LOWEST_RATE_FOR_BAND_POWER = 70
NOT_SCORED_REMEDY = "Correct rig.yaml, or give it kind: other to record it without scoring it."


def unscorable_channels(channels: Sequence[Channel], rate: float) -> dict[int, str]:
    """Return the cause for each signal column that cannot be scored. A rate of 0 means that it is unknown."""
    causes = {column: cause for column, channel in enumerate(channels) if (cause := _cause(channel, rate))}
    for optode in optodes_of(channels):
        columns = list(optode.signals.values())
        if cause := optode.description_fault or next((causes[n] for n in columns if n in causes), None):
            causes |= dict.fromkeys(columns, cause)
    return dict(sorted(causes.items()))


def _cause(channel: Channel, rate: float) -> str | None:
    if channel.is_signal and channel.marked_bad:
        return "its file marks it as bad"
    if 0 < rate < channel.properties.lowest_rate:
        signal = "raw EMG; is its kind emg-envelope?" if channel.kind == "emg" else channel.properties.title
        return f"{rate:.3g} Hz is too slow for {signal}"
    if channel.kind == "fnirs" and not has_optode_name(channel):
        return "its name gives no optode and wavelength, as 'S1_D1 730', 'S1_D1 ambient' or 'S1_D1 hbo' would"
    if channel.kind == "eda" and not channel.microsiemens:
        return f"its unit '{channel.unit}' is no conductance" if channel.unit else "it has no known unit, such as uS"
    return None


def band_power_fault(channels: Sequence[Channel], rate: float) -> str | None:
    """Say if this EEG is sampled too slowly for band power, though fast enough for event-related potentials."""
    is_slow = KINDS["eeg"].lowest_rate <= rate < LOWEST_RATE_FOR_BAND_POWER
    if is_slow and any(channel.kind == "eeg" for channel in channels):
        return f"{rate:.0f} Hz is too slow for the power of the beta band"
    return None


def _in_sentences(channels: Sequence[Channel], causes: dict[int, str]) -> list[str]:
    """Write one sentence for each cause, naming its channels."""
    names: dict[str, list[str]] = {}
    for column, cause in causes.items():
        names.setdefault(cause, []).append(channels[column].name)
    return [f"{first_few(listed, 4)} cannot be scored: {cause}" for cause, listed in names.items()]


def device_problems(channels: Sequence[Channel], rate: float, kind: Kind | None) -> tuple[str, list[str]]:
    """Return a refusal if no channel of the device's kind can be scored, and else warnings of what will be lacking."""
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
