"""Raises the alarms about each device: samples that have stopped or were lost, and channels that hold no signal."""

from collections import deque
from functools import partial

import numpy as np

from affectrig.data import quality
from affectrig.data.channels import Channel, Kind
from affectrig.data.quality import is_watched
from affectrig.data.recording import Samples
from affectrig.data.scorability import NOT_SCORED_REMEDY, device_problems
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Chunk
from affectrig_hardware.recording.signal_checks import LossDetector, RangeMonitor, contact_quality

STALL_SECONDS = 2.0
EYES_CLOSED_SECONDS = 10
"""A missing pupil raises an alarm only after this long, because people blink and look away from the screen."""
CHANNEL_CHECK_SECONDS = 0.5
LOSS_ALARM_SECONDS = 3.0


class StreamMonitor:
    """Monitors one stream as its samples reach the recorder."""

    def __init__(self, name: str, mains_hz: float, sporadic: bool):
        """A `sporadic` device, such as a marker stream, may be silent for any time."""
        self.name = name
        self.header: StreamHeader | None = None
        self._sporadic = sporadic
        self._arrivals: deque[tuple[float, int]] = deque()
        self._recent: deque[Samples] = deque()
        self._checked_at = 0.0
        self._suspect_since: dict[str, float] = {}
        self._faults: dict[str, str] = {}
        self._losses = LossDetector()
        self._ranges: RangeMonitor | None = None
        self._last_loss: tuple[float, float] | None = None
        self._mains_hz = mains_hz
        self.gaps = 0
        self.contacts: dict[str, str] = {}

    @property
    def has_samples(self) -> bool:
        return bool(self._arrivals)

    @property
    def rate(self) -> float:
        """The number of samples per second that arrived over the last few seconds."""
        if len(self._arrivals) < 2 or self._arrivals[-1][0] == self._arrivals[0][0]:
            return 0.0
        counts = [count for _, count in self._arrivals]
        return sum(counts[1:]) / (self._arrivals[-1][0] - self._arrivals[0][0])

    def add(self, chunk: Chunk, now: float) -> None:
        if self.header and self.header.uid != chunk.header.uid:
            self._recent.clear()
            self._losses, self._ranges = LossDetector(), None
        # A longer loss has already raised an alarm as a stall.
        if (chunk.header.rate or not self._sporadic) and 0 < (seconds := self._losses.add(chunk)) < STALL_SECONDS:
            if not self._last_loss or now - self._last_loss[0] > LOSS_ALARM_SECONDS:
                self.gaps += 1
            self._last_loss = now, seconds
        self.header = chunk.header
        self._arrivals.append((now, len(chunk.times)))
        while len(self._arrivals) > 2 and now - self._arrivals[0][0] > 5:
            self._arrivals.popleft()
        if chunk.header.format != "string":
            self._ranges = self._ranges or RangeMonitor(chunk.header)
            self._ranges.add(chunk.values, chunk.header.rate or self.rate, now)
            self._recent.append(chunk.values)
            needed = quality.window_length(chunk.header.rate or self.rate)
            while sum(map(len, self._recent)) - len(self._recent[0]) >= needed:
                self._recent.popleft()

    def problems(self, now: float) -> dict[str, str]:
        """Return the text of each active alarm, by its subject."""
        if not self.header:
            return {} if self._sporadic else {self.name: "no samples have come yet"}
        rate = self.header.rate
        silent = now - self._arrivals[-1][0] > max(STALL_SECONDS, 3 / rate if rate else 0)
        if silent and (rate or not self._sporadic):
            return {self.name: "its samples have stopped"}
        if now - self._checked_at >= CHANNEL_CHECK_SECONDS and self._recent:
            self._checked_at = now
            self._check_channels(self.header, rate or self.rate)
        if self._last_loss and now - self._last_loss[0] < LOSS_ALARM_SECONDS:
            text = f"{self._last_loss[1]:.2g} s of samples were lost, which costs the trial that they fall in"
            return self._faults | {f"{self.name}/link": text}
        return dict(self._faults)

    def _check_channels(self, header: StreamHeader, rate: float) -> None:
        """Update the channel faults and the contact quality from the latest samples."""
        window = np.concatenate(self._recent)[-quality.window_length(rate) :].T.copy()
        found = {
            f"{self.name}/{channel.name}": fault
            for channel, values in zip(header.channels, window, strict=True)
            if (fault := quality.fault(values, channel, rate))
        }
        # A fault must be found twice in a row, so that a brief artifact does not pause the session.
        now = self._checked_at
        self._suspect_since = {subject: self._suspect_since.get(subject, now) for subject in found}
        patience = {f"{self.name}/{c.name}": EYES_CLOSED_SECONDS * c.properties.has_blinks for c in header.channels}
        self._faults = {
            subject: f"the signal is {fault}"
            for subject, fault in found.items()
            if now - self._suspect_since[subject] > patience[subject]
        }
        # A flat or saturated channel already explains an implausible amplitude.
        if self._ranges and not found:
            for kind, warning in self._ranges.warnings.items():
                self._faults[f"{self.name}/{kind} range"] = f"it has an {warning}. Check its sensors and its unit"
        contacts = contact_quality(header, window, rate, self._mains_hz)
        self.contacts = {name: found.get(f"{self.name}/{name}", text) for name, text in contacts.items()}


class DeviceMonitor:
    """Monitors all streams of one device. Most devices have one, but some boards have one per group of sensors.

    A secondary stream is monitored only if it has a scored channel. The others may be silent, as a Muse's PPG is.
    """

    def __init__(self, name: str, mains_hz: float, sporadic: bool, kind: Kind | None = None):
        self._name = name
        self._kind = kind
        self._scorability: dict[str, tuple[str | None, list[str]]] = {}
        """For each stream: the reason why it cannot be scored at all, and warnings about missing results."""
        self._connections: set[str] = set()
        self._new_monitor = partial(StreamMonitor, name, mains_hz, sporadic)
        self.main = self._new_monitor()
        self._secondary: dict[str, StreamMonitor] = {}

    @property
    def _monitors(self) -> list[StreamMonitor]:
        return [self.main, *self._secondary.values()]

    @property
    def channels(self) -> list[Channel]:
        return [channel for monitor in self._monitors if monitor.header for channel in monitor.header.channels]

    @property
    def gaps(self) -> int:
        return max(monitor.gaps for monitor in self._monitors)

    @property
    def contacts(self) -> dict[str, str]:
        return {name: fault for monitor in self._monitors for name, fault in monitor.contacts.items()}

    @property
    def refusal(self) -> str | None:
        """The reason why the device cannot be scored, with its remedy, or None if it can be."""
        causes = " ".join(cause for cause, _ in self._scorability.values() if cause)
        return f"{causes} {NOT_SCORED_REMEDY}" if causes else None

    @property
    def cautions(self) -> tuple[str, ...]:
        return tuple(caution for _, cautions in self._scorability.values() for caution in cautions)

    def add(self, chunk: Chunk, now: float) -> None:
        """Take the next chunk. An empty chunk announces a stream, so that an alarm is raised if it never starts."""
        stream, header = chunk.header.name, chunk.header
        if header.uid not in self._connections:
            self._connections.add(header.uid)
            self._scorability[stream] = device_problems(header.channels, header.rate, self._kind)
        if chunk.secondary and stream not in self._secondary and any(map(is_watched, chunk.header.channels)):
            self._secondary[stream] = self._new_monitor()
        if len(chunk.times) and (monitor := self._secondary.get(stream) if chunk.secondary else self.main):
            monitor.add(chunk, now)

    def problems(self, now: float) -> dict[str, str]:
        """Return the text of each active alarm, by its subject. A silent main stream hides all other alarms."""
        found = self.main.problems(now)
        if self._name in found:
            return found
        for stream, monitor in self._secondary.items():
            for subject, text in monitor.problems(now).items():
                found[subject] = f"in its stream '{stream}', {text}" if subject == self._name else text
        return found
