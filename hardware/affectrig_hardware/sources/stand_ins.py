"""The process that publishes simulated and replayed devices as real LSL streams."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from affectrig.config.channel_map import map_channels
from affectrig.config.rig_file import Device
from affectrig.data.channels import Channel
from affectrig.data.recording import Samples
from affectrig.io.files import typed_path
from affectrig.io.formats.reading import read
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware import lsl
from affectrig_hardware.messages import Begin, Shown, Startled
from affectrig_hardware.processes import Link
from affectrig_hardware.simulation.body import Body
from affectrig_hardware.simulation.feelings import Feelings
from affectrig_hardware.simulation.signals import simulated_signal

PUSH_SECONDS = 0.03


@dataclass
class _Feed:
    """A stream to publish. `samples(start, stop)` returns its values for that range of sample numbers."""

    header: StreamHeader
    samples: Callable[[int, int], Samples]
    outlet: Any = None
    sent: int = 0


def replay_feed(name: str, device: Device, folder: Path) -> _Feed:
    """Open the file that a device replays. Raise UserError if the device's channel map does not fit it."""
    assert device.replay
    recording = read(typed_path(folder, device.replay.file), device.replay.rate)[0]
    values, loop = recording.samples, device.replay.loop
    unnamed = [Channel(f"ch{number}") for number in range(1, len(recording.channels) + 1)]
    channels = tuple(Channel("") if c == blank else c for c, blank in zip(recording.channels, unnamed, strict=True))
    map_channels(device, channels)

    def samples(start: int, stop: int) -> Samples:
        return values[np.arange(start, stop) % len(values)] if loop else values[start:stop]

    kind = (device.kind or "other").upper()
    return _Feed(StreamHeader(name, kind, recording.rate, "double64", channels, uid=""), samples)


def serve(link: Link, devices: dict[str, Device], folder: Path, source_ids: dict[str, str], feelings: Feelings) -> None:
    """Publish the devices' samples in real time until told to stop."""
    body = Body(feelings)
    feeds = []
    for name, device in devices.items():
        if device.replay:
            feed = replay_feed(name, device, folder)
        else:
            signal = simulated_signal(name, device, body)
            feed = _Feed(signal.header, signal.samples)
        feed.outlet = lsl.open_outlet(feed.header, source_ids[name])
        feeds.append(feed)
    # LSL does not keep samples for an inlet that connects late, so wait until the recorder is listening.
    if not link.wait_for(Begin):
        return
    start = lsl.now()
    while not link.stopping.is_set():
        for message in link.messages(PUSH_SECONDS):
            if isinstance(message, Shown):
                body.sees(replace(message, start=message.start - start))
            elif isinstance(message, Startled):
                body.hears(message.start - start)
        for feed in feeds:
            values = feed.samples(feed.sent, int((lsl.now() - start) * feed.header.rate) + 1)
            if len(values):
                feed.sent += len(values)
                feed.outlet.push_chunk(np.ascontiguousarray(values), start + (feed.sent - 1) / feed.header.rate)
