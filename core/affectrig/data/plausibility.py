"""Values and optode distances that no participant gives, and that so point to a wrong unit or kind."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from affectrig.data.channels import Channel, Kind
from affectrig.data.quality import WHOLE_CYCLES_SECONDS
from affectrig.data.recording import Recording, Samples

SPACING_MM = (10, 60)
_SAMPLES_JUDGED = 20_000
_LEAST_SAMPLES = 10
_FASTEST_HZ = 1000
"""Neighbouring samples of a faster recording differ too little."""

Size = Callable[[Samples, float], tuple[float, float]]
"""From a channel's values and rate to two sizes: one to hold against the range's low end, and one against its high."""


def _sample(values: Samples, lag: int = 0) -> Samples:
    """Sizes from all over the recording, whose first minutes may have no electrodes on. With a lag, of the changes."""
    rows = np.arange(lag, len(values), 1 + len(values) // _SAMPLES_JUDGED)
    chosen = values[rows].astype(float) - (values[rows - lag] if lag else 0)
    return np.asarray(chosen[np.isfinite(chosen) & (chosen != 0)])


def _quantile(values: Samples, share: float = 0.5) -> float:
    return float(np.quantile(values, share)) if len(values) > _LEAST_SAMPLES else math.nan


def _change(values: Samples, rate: float) -> tuple[float, float]:
    """The median change to the next sample, which ignores drift. Over whole cycles of the mains, hum cancels too."""
    lags = max(int(rate / _FASTEST_HZ), 1), max(round(rate * WHOLE_CYCLES_SECONDS), 1)
    change, without_hum = (_quantile(np.abs(_sample(values, lag))) for lag in lags)
    return change, float(np.fmin(change, without_hum))


def _magnitude(values: Samples, rate: float) -> tuple[float, float]:
    """A signal that was zeroed or high-passed is small most of the time, but not always."""
    sizes = np.abs(_sample(values))
    return _quantile(sizes, 0.99), _quantile(sizes)


def _level(values: Samples, rate: float) -> tuple[float, float]:
    level = _quantile(_sample(values))
    return level, level


def _spread(values: Samples, rate: float) -> tuple[float, float]:
    """The interquartile range."""
    sample = _sample(values)
    spread = _quantile(sample, 0.75) - _quantile(sample, 0.25)
    return (spread, spread) if spread else (math.nan, math.nan)


def _breaths_a_minute(values: Samples, rate: float) -> tuple[float, float]:
    """A belt has no unit of its own, so its strongest rhythm is judged, after a step that takes out drift."""
    known = values[: round(600 * rate)].astype(float)
    known, lag = known[np.isfinite(known)], max(round(rate / 2), 1)
    if len(known) < 30 * rate or not np.ptp(known):
        return math.nan, math.nan
    per_tenth = max(round(rate * WHOLE_CYCLES_SECONDS), 1)
    changes = (known[lag:] - known[:-lag])[: (len(known) - lag) // per_tenth * per_tenth].reshape(-1, per_tenth).mean(1)
    power = np.abs(np.fft.rfft(changes - changes.mean())) ** 2
    middle = np.searchsorted(np.cumsum(power), power.sum() / 2)
    breaths = 60 * float(np.fft.rfftfreq(len(changes), per_tenth / rate)[middle])
    return breaths, breaths


@dataclass(frozen=True)
class Range:
    what: str
    low: float
    high: float
    unit: str
    size: Size


_RANGES = {
    "eeg": Range("EEG", 0.1, 500, " µV", _change),
    "emg": Range("EMG", 0.1, 1000, " µV", _change),
    "emg-envelope": Range("EMG envelope", 0.01, 1000, " µV", _magnitude),
    "eog": Range("EOG", 0.1, 2000, " µV", _change),
    "ecg": Range("ECG", 0.1, 5000, " µV", _change),
    "eda": Range("skin conductance", 0.005, 100, " µS", _magnitude),
    "temperature": Range("temperature", 10, 45, " °C", _level),
    "fahrenheit": Range("temperature", 50, 113, " °F", _level),
    "resp": Range("respiration", 2, 120, " breaths a minute", _breaths_a_minute),
    "intensity": Range("light intensity", 0, math.inf, "", _level),
    "od": Range("spread of optical density", 1e-5, 2, "", _spread),
    "haemoglobin": Range("spread of haemoglobin", 0.001, 200, " µM", _spread),
}


def _range_of(channel: Channel) -> tuple[str, float | None]:
    """The name of the channel's range, and the factor from its unit to the range's; None if its unit is unknown."""
    match channel.kind:
        case "fnirs" if channel.micromolar:
            return "haemoglobin", channel.micromolar
        case "fnirs":
            is_light = channel.has_fitting_unit and "ambient" not in channel.name.lower()
            return channel.unit.removesuffix("10"), 1.0 if is_light else None
        case "eda":
            return "eda", channel.microsiemens
        case "temperature":
            return "fahrenheit" if channel.unit.lower().endswith(("f", "fahrenheit")) else "temperature", 1.0
        case "resp":
            return "resp", 1.0
    return channel.kind, channel.microvolts


def implausible_amplitudes(recording: Recording) -> dict[Kind, str]:
    """The kinds whose median channel is out of range. A single loose electrode says nothing of the unit."""
    groups: dict[tuple[Kind, str], dict[int, float]] = {}
    for column, channel in enumerate(recording.channels):
        name, factor = _range_of(channel)
        if name in _RANGES and factor and not channel.marked_bad:
            groups.setdefault((channel.kind, name), {})[column] = factor
    doubts = {}
    for (kind, name), factors in groups.items():
        usual = _RANGES[name]
        sizes = np.array(
            [np.multiply(usual.size(recording.samples[:, n], recording.rate), factors[n]) for n in factors]
        )
        if len(sizes := sizes[np.isfinite(sizes).all(axis=1)]):
            upper, lower = np.median(sizes, axis=0)
            if upper < usual.low or lower > usual.high:
                units = ", ".join(sorted({recording.channels[column].unit for column in factors} - {""}))
                taken = f"taken as {units}, " if units else ""
                span = f"{usual.low:g} to {usual.high:g}" if usual.high < math.inf else f"above {usual.low:g}"
                size = upper if upper < usual.low else lower
                doubts[kind] = (
                    f"implausible amplitude: {taken}its {usual.what} is about {size:.3g}{usual.unit}, "
                    f"where {span} is usual"
                )
    return doubts


def without_units(recording: Recording, kinds: Sequence[Kind]) -> Recording:
    """So that no result is given in a unit that cannot be true."""
    return replace(recording, channels=[replace(c, unit="") if c.kind in kinds else c for c in recording.channels])


def amplitude_doubts(recording: Recording) -> list[str]:
    """For a vendor's file."""
    remedy = (
        "Give the true unit with --unit, or for voltages the amplifier's gain with --gain. Converter counts must be "
        "exported in a unit. Leave out an unconnected input as in --channels ECG=:other, or confirm the values with "
        "--gain 1."
    )
    return [f"{doubt}. {remedy}" for doubt in implausible_amplitudes(recording).values()]


def usual_spacing(channels: Sequence[Channel]) -> float | None:
    """The median distance from source to detector, without the short-separation pairs."""
    spacings = np.array([channel.spacing_mm for channel in channels if channel.spacing_mm])
    return float(np.median(spacings[spacings > 0.4 * np.quantile(spacings, 0.9)])) if len(spacings) else None


def geometry_doubts(recording: Recording) -> list[str]:
    spacing = usual_spacing(recording.channels)
    if not spacing or SPACING_MM[0] <= spacing <= SPACING_MM[1]:
        return []
    return [
        f"implausible geometry: sources and detectors are {spacing:.3g} mm apart, where about 30 is usual, and "
        "haemoglobin would be wrong by the same factor. Give the true distance with --spacing-mm"
        + (f" ({10 * spacing:.3g} if the file holds centimetres)." if spacing < SPACING_MM[0] else ".")
    ]
