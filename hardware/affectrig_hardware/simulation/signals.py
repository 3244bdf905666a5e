"""The simulated devices that stream, by name."""

from collections.abc import Callable

from affectrig_hardware.simulation.autonomic import ecg, eda
from affectrig_hardware.simulation.body import Body, Signal, eeg, emg, fnirs
from affectrig_hardware.simulation.cap import cap

SIGNALS: dict[str, Callable[[Body], Signal]] = {signal.__name__: signal for signal in (emg, eeg, cap, fnirs, eda, ecg)}
