"""Chooses the simulated signal for a device: a ready-made one, or one with exactly the channels that the rig lists."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from affectrig.config.rig_file import Device
from affectrig.data.channels import KINDS, Channel, Kind
from affectrig.data.recording import Samples, Times
from affectrig_hardware.simulation.body import Body, Signal, band, header_of, looped
from affectrig_hardware.simulation.eeg import ALPHA_EFFECT, cap, eeg
from affectrig_hardware.simulation.fnirs import fnirs, named_optodes
from affectrig_hardware.simulation.peripheral import eda, emg, heart

Simulators = Mapping[str, Callable[[Body], Signal]]
SIGNALS: dict[str, Callable[[Body], Signal]] = {
    "emg": emg,
    "eeg": eeg,
    "cap": cap,
    "fnirs": fnirs,
    "eda": eda,
    "ecg": heart,
}

ENVELOPE_SAMPLES = 50


def simulated_signal(name: str, device: Device, body: Body, simulators: Simulators = SIGNALS) -> Signal:
    """Return the stream of a simulated device, named after that device."""
    signal = _listed_signal(body, device) if device.simulated == "listed" else simulators[device.simulated_signal](body)
    return replace(signal, header=replace(signal.header, name=f"simulated-{name}"))


def _listed_signal(body: Body, device: Device) -> Signal:
    """Simulate the channels that a device lists, of any kinds, as one stream at the rate of the fastest kind."""
    wanted = [
        Channel(settings.name or key, settings.kind or device.kind or "other")
        for key, settings in device.channels.items()
    ]
    columns: dict[Kind, list[int]] = {}
    for column, channel in enumerate(wanted):
        columns.setdefault(channel.kind, []).append(column)
    parts = {kind: _of_kind(body, kind, [wanted[n].name for n in indices]) for kind, indices in columns.items()}
    rate = max(part.header.rate for part in parts.values())

    def samples(start: int, stop: int) -> Samples:
        values = np.zeros((stop - start, len(wanted)), np.float32)
        for kind, part in parts.items() if stop > start else ():
            values[:, columns[kind]] = _resampled(part, rate, start, stop)  # a single column fills them all
        return values

    channels = []
    for column, (key, channel) in enumerate(zip(device.channels, wanted, strict=True)):
        simulated_channels = parts[channel.kind].header.channels
        unit = simulated_channels[columns[channel.kind].index(column) % len(simulated_channels)].unit
        channels.append(Channel(channel.name if key == str(column + 1) else key, unit=unit))
    return Signal(header_of(device.kind or "other", rate, channels), samples)


def _of_kind(body: Body, kind: Kind, names: Sequence[str]) -> Signal:
    """Simulate the channels of one kind. A kind that has no simulator stays at a plausible level."""
    simulators_by_kind: dict[Kind, Callable[[], Signal]] = {
        "eeg": lambda: cap(body, names, ALPHA_EFFECT),
        "emg": lambda: emg(body, names),
        "emg-envelope": lambda: _envelope(emg(body, names)),
        "fnirs": lambda: named_optodes(body, names),
        "eda": lambda: eda(body),
        "ecg": lambda: heart(body, "ecg"),
        "ppg": lambda: heart(body, "ppg"),
        "eog": lambda: _unresponsive(body, kind, "uV", 256, 5, lambda times: 200 * blink(times)),
        "resp": lambda: _unresponsive(body, kind, "", 32, 0.02, lambda times: np.sin(2 * np.pi * 0.23 * times)),
        "temperature": lambda: _unresponsive(
            body, kind, "degC", 32, 0.01, lambda times: 33 + 0.2 * np.sin(times / 100)
        ),
    }
    blink = body.bumps("blinks", every=5, width=0.08)
    if kind in simulators_by_kind:
        return simulators_by_kind[kind]()
    unit, plausible = KINDS[kind].unit, KINDS[kind].plausible
    if not (unit and plausible):
        return _unresponsive(body, kind, "", 4, 0, np.zeros_like)
    level = (plausible.low + plausible.high) / 2
    return _unresponsive(body, kind, unit.symbol, 64, level / 100, lambda times: np.full_like(times, level))


def _unresponsive(
    body: Body, kind: Kind, unit: str, rate: int, noise: float, waveform: Callable[[Times], Times]
) -> Signal:
    """Simulate one channel that does not respond to stimuli, as a waveform plus white noise."""
    sensor = body.noise(f"{kind} sensor", rate, 1, band(0, rate / 2))

    def samples(start: int, stop: int) -> Samples:
        return np.asarray(waveform(np.arange(start, stop) / rate)[:, None] + noise * looped(sensor, start, stop))

    return Signal(header_of(kind, rate, [Channel(kind, unit=unit)]), samples)


def _envelope(raw: Signal) -> Signal:
    """Rectify and smooth raw EMG."""

    def samples(start: int, stop: int) -> Samples:
        # Differencing removes the electrodes' DC offset.
        rectified = np.abs(np.diff(raw.samples(start, stop + ENVELOPE_SAMPLES), axis=0))
        smoothed = ndimage.uniform_filter1d(rectified, ENVELOPE_SAMPLES, axis=0)
        return np.asarray(smoothed[ENVELOPE_SAMPLES // 2 :][: stop - start])

    return replace(raw, samples=samples)


def _resampled(signal: Signal, rate: float, start: int, stop: int) -> Samples:
    """Return a range of samples at another rate, by linear interpolation."""
    if signal.header.rate == rate:
        return signal.samples(start, stop)
    positions = np.arange(start, stop) * signal.header.rate / rate
    first, last = int(positions[0]), int(positions[-1]) + 2
    return np.column_stack([np.interp(positions, range(first, last), row) for row in signal.samples(first, last).T])
