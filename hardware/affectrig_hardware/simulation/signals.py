"""The simulated devices that stream, by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from affectrig.config.rig_file import Device
from affectrig_hardware.simulation.autonomic import ecg, eda
from affectrig_hardware.simulation.body import Body, Signal, eeg, emg, fnirs
from affectrig_hardware.simulation.cap import cap
from affectrig_hardware.simulation.listed import listed

Simulators = Mapping[str, Callable[[Body], Signal]]
SIGNALS: dict[str, Callable[[Body], Signal]] = {
    "emg": emg,
    "eeg": eeg,
    "cap": cap,
    "fnirs": fnirs,
    "eda": eda,
    "ecg": ecg,
}


def simulated_signal(name: str, device: Device, body: Body, simulators: Simulators = SIGNALS) -> Signal:
    """The stream of a simulated device, named after it."""
    signal = listed(body, device) if device.simulated == "listed" else simulators[device.simulated_signal](body)
    return replace(signal, header=replace(signal.header, name=f"simulated-{name}"))
