"""A simulated device with the very channels that its rig lists, of whatever kinds, in one stream."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from affectrig.config.rig_file import Device
from affectrig.data.channels import Channel, Kind
from affectrig.data.recording import Samples, Times
from affectrig_hardware.simulation.autonomic import ecg, eda
from affectrig_hardware.simulation.body import ALPHA_EFFECT, Body, Signal, band, emg, header_of, looped
from affectrig_hardware.simulation.cap import cap
from affectrig_hardware.simulation.optodes import named_optodes

ENVELOPE_SAMPLES = 50


def listed(body: Body, device: Device) -> Signal:
    """At the rate of its fastest kind, as one amplifier would record them."""
    wanted = [
        Channel(settings.name or key, settings.kind or device.kind or "other")
        for key, settings in device.channels.items()
    ]
    columns: dict[Kind, list[int]] = {}
    for column, channel in enumerate(wanted):
        columns.setdefault(channel.kind, []).append(column)
    parts = {kind: _of_kind(body, kind, [wanted[n].name for n in places]) for kind, places in columns.items()}
    rate = max(part.header.rate for part in parts.values())

    def samples(start: int, stop: int) -> Samples:
        values = np.zeros((stop - start, len(wanted)), np.float32)
        for kind, part in parts.items() if stop > start else ():
            values[:, columns[kind]] = _resampled(part, rate, start, stop)  # a single column fills them all
        return values

    channels = []
    for column, (key, channel) in enumerate(zip(device.channels, wanted, strict=True)):
        made = parts[channel.kind].header.channels
        unit = made[columns[channel.kind].index(column) % len(made)].unit
        channels.append(Channel(channel.name if key == str(column + 1) else key, unit=unit))
    return Signal(header_of(device.kind or "other", rate, channels), samples)


def _of_kind(body: Body, kind: Kind, names: Sequence[str]) -> Signal:
    makers: dict[Kind, Callable[[], Signal]] = {
        "eeg": lambda: cap(body, names, ALPHA_EFFECT),
        "emg": lambda: emg(body, names),
        "emg-envelope": lambda: _envelope(emg(body, names)),
        "fnirs": lambda: named_optodes(body, names),
        "eda": lambda: eda(body),
        "ecg": lambda: ecg(body),
        "eog": lambda: _plain(body, kind, "uV", 256, 5, lambda times: 200 * blink(times)),
        "resp": lambda: _plain(body, kind, "", 32, 0.02, lambda times: np.sin(2 * np.pi * 0.23 * times)),
        "temperature": lambda: _plain(body, kind, "degC", 32, 0.01, lambda times: 33 + 0.2 * np.sin(times / 100)),
    }
    blink = body.bumps("blinks", every=5, width=0.08)
    return makers[kind]() if kind in makers else _plain(body, kind, "", 4, 0, np.zeros_like)


def _plain(body: Body, kind: Kind, unit: str, rate: int, noise: float, course: Callable[[Times], Times]) -> Signal:
    """One channel that does not respond to stimuli."""
    sensor = body.noise(f"{kind} sensor", rate, 1, band(0, rate / 2))

    def samples(start: int, stop: int) -> Samples:
        return np.asarray(course(np.arange(start, stop) / rate)[:, None] + noise * looped(sensor, start, stop))

    return Signal(header_of(kind, rate, [Channel(kind, unit=unit)]), samples)


def _envelope(raw: Signal) -> Signal:
    def samples(start: int, stop: int) -> Samples:
        # The difference takes out the electrodes' offset.
        rectified = np.abs(np.diff(raw.samples(start, stop + ENVELOPE_SAMPLES), axis=0))
        smoothed = ndimage.uniform_filter1d(rectified, ENVELOPE_SAMPLES, axis=0)
        return np.asarray(smoothed[ENVELOPE_SAMPLES // 2 :][: stop - start])

    return replace(raw, samples=samples)


def _resampled(signal: Signal, rate: float, start: int, stop: int) -> Samples:
    if signal.header.rate == rate:
        return signal.samples(start, stop)
    positions = np.arange(start, stop) * signal.header.rate / rate
    first, last = int(positions[0]), int(positions[-1]) + 2
    return np.column_stack([np.interp(positions, range(first, last), row) for row in signal.samples(first, last).T])
