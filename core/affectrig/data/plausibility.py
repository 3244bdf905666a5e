"""Finds amplitudes and optode distances that are physiologically implausible, and so point to a wrong unit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from affectrig.data.channels import LIGHT_UNITS, Channel, Kind, PlausibleRange
from affectrig.data.quality import WHOLE_CYCLES_SECONDS
from affectrig.data.recording import Recording, Samples

SPACING_MM = (10, 60)
_SAMPLES_JUDGED = 20_000
_LEAST_SAMPLES = 10
_FASTEST_HZ = 1000
"""In a faster recording, neighbouring samples differ too little, so changes are taken at this rate."""

Size = Callable[[Samples, float], tuple[float, float]]
"""From a channel's values and rate to two amplitudes, which are compared with the range's low and high end."""


def _sample(values: Samples, lag: int = 0) -> Samples:
    """Take values, or their changes over `lag` samples, from all over the recording, since its start may be unwired."""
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


def _cycles_a_minute(values: Samples, rate: float, lag_seconds: float) -> tuple[float, float]:
    """A belt or a pulse sensor has no unit, so its median frequency is judged. Differencing removes the drift."""
    known = values[: round(600 * rate)].astype(float)
    known, lag = known[np.isfinite(known)], max(round(rate * lag_seconds), 1)
    if len(known) < 30 * rate or not np.ptp(known):
        return math.nan, math.nan
    per_tenth = max(round(rate * WHOLE_CYCLES_SECONDS), 1)
    changes = (known[lag:] - known[:-lag])[: (len(known) - lag) // per_tenth * per_tenth].reshape(-1, per_tenth).mean(1)
    power = np.abs(np.fft.rfft(changes - changes.mean())) ** 2
    middle = np.searchsorted(np.cumsum(power), power.sum() / 2)
    cycles = 60 * float(np.fft.rfftfreq(len(changes), per_tenth / rate)[middle])
    return cycles, cycles


_STATISTICS: dict[str, Size] = {
    "change": _change,
    "magnitude": _magnitude,
    "level": _level,
    "spread": _spread,
    "breathing rate": partial(_cycles_a_minute, lag_seconds=0.5),
    "pulse rate": partial(_cycles_a_minute, lag_seconds=0.1),
}


class _Quantity(NamedTuple):
    """What is judged of a channel, with the words for a message."""

    title: str
    unit: str
    usual: PlausibleRange


def _quantity_of(channel: Channel) -> tuple[_Quantity, float] | None:
    """Return what is judged, and the factor from the channel's unit to its unit. None if that unit is unknown."""
    properties = channel.properties
    if properties.plausible is None:
        return None
    if channel.kind == "fnirs" and channel.unit in LIGHT_UNITS:
        if "ambient" in channel.name.lower():
            return None
        if channel.unit == "intensity":
            return _Quantity("light intensity", "", PlausibleRange(0, math.inf, "level")), 1
        return _Quantity("spread of optical density", "", PlausibleRange(1e-5, 2, "spread")), 1
    if channel.kind == "temperature" and channel.unit.lower().endswith(("f", "fahrenheit")):
        return _Quantity(properties.title, " °F", PlausibleRange(50, 113, "level")), 1
    if properties.unit is None:
        unit = {"temperature": " °C", "resp": " breaths a minute"}.get(channel.kind, " cycles a minute")
        return _Quantity(properties.title, unit, properties.plausible), 1
    title = "spread of haemoglobin" if channel.kind == "fnirs" else properties.title
    quantity = _Quantity(title, f" {properties.unit.symbol}", properties.plausible)
    return (quantity, channel.scale) if channel.scale else None


def implausible_amplitudes(recording: Recording) -> dict[Kind, str]:
    """Describe each kind whose median channel is out of range. A single loose electrode says nothing of the unit."""
    groups: dict[tuple[Kind, _Quantity], dict[int, float]] = {}
    for column, channel in enumerate(recording.channels):
        if not channel.marked_bad and (judged := _quantity_of(channel)):
            groups.setdefault((channel.kind, judged[0]), {})[column] = judged[1]
    doubts = {}
    for (kind, quantity), factors in groups.items():
        low, high, statistic = quantity.usual
        sizes = np.array(
            [np.multiply(_STATISTICS[statistic](recording.samples[:, n], recording.rate), factors[n]) for n in factors]
        )
        sizes = sizes[np.isfinite(sizes).all(axis=1)]
        if not len(sizes):
            continue
        upper, lower = np.median(sizes, axis=0)
        if upper < low or lower > high:
            units = ", ".join(sorted({recording.channels[column].unit for column in factors} - {""}))
            taken = f"taken as {units}, " if units else ""
            span = f"{low:g} to {high:g}" if high < math.inf else f"above {low:g}"
            size = upper if upper < low else lower
            doubts[kind] = (
                f"implausible amplitude: {taken}its {quantity.title} is about {size:.3g}{quantity.unit}, "
                f"where {span} is usual"
            )
    return doubts


def without_units(recording: Recording, kinds: Sequence[Kind]) -> Recording:
    """Remove the unit from the channels of these kinds, so that no result is given in a unit that cannot be true."""
    return replace(recording, channels=[replace(c, unit="") if c.kind in kinds else c for c in recording.channels])


def amplitude_doubts(recording: Recording) -> list[str]:
    """Describe each implausible amplitude in an imported file, with the options that correct it."""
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
    """Describe an implausible source–detector distance, with the option that corrects it."""
    spacing = usual_spacing(recording.channels)
    if not spacing or SPACING_MM[0] <= spacing <= SPACING_MM[1]:
        return []
    return [
        f"implausible geometry: sources and detectors are {spacing:.3g} mm apart, where about 30 is usual, and "
        "haemoglobin would be wrong by the same factor. Give the true distance with --spacing-mm"
        + (f" ({10 * spacing:.3g} if the file holds centimetres)." if spacing < SPACING_MM[0] else ".")
    ]
