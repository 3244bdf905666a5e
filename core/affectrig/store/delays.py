"""Stores the device delays that `rig test` measured, in a file beside the rig file."""

import hashlib
from pathlib import Path

from affectrig.config.rig_file import DRIVERS, Rig
from affectrig.store import stored
from affectrig.store.plan import Stored
from affectrig.store.stored import STORED_FORMAT, Delay


class Measurements(Stored):
    format: int = STORED_FORMAT
    delays: dict[str, Delay]
    """The key covers the device's name and set-up, so that a delay stops applying when either changes."""


def measurements_path(rig_path: Path) -> Path:
    return rig_path.with_name(f"{rig_path.stem}.measured.json")


def _key(rig: Rig, name: str) -> str:
    source = rig.devices[name].model_dump_json(include={"lsl", *DRIVERS, "clock"}, exclude_defaults=True)
    screen = rig.screen.model_dump_json(include={"index", "fullscreen"})
    return f"{name}@{hashlib.sha256((source + screen + rig.audio).encode()).hexdigest()[:8]}"


def _load(rig_path: Path) -> dict[str, Delay]:
    path = measurements_path(rig_path)
    return stored.load(path, Measurements).delays if path.exists() else {}


def save_delays(rig_path: Path, rig: Rig, delays: dict[str, Delay]) -> None:
    """Add newly measured delays, by device name, to those that are stored."""
    measured = _load(rig_path) | {_key(rig, name): delay for name, delay in delays.items()}
    stored.save(measurements_path(rig_path), Measurements(delays=measured))


def known_delays(rig_path: Path, rig: Rig) -> dict[str, Delay]:
    """Return each device's delay, if it is known. `delay_ms` in the rig file overrides a measurement."""
    measured = _load(rig_path)
    delays = {}
    for name, device in rig.devices.items():
        delay = None if device.simulated else measured.get(_key(rig, name))
        if device.delay_ms is not None:
            # The lag of the sound is the PC's, and holds whatever the delay of the device that measured it.
            delay = Delay(ms=device.delay_ms, source="rig.yaml", sound_ms=delay.sound_ms if delay else None)
        if delay:
            delays[name] = delay
    return delays
