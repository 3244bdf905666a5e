"""Watches one device's samples as they reach the recorder: are they coming, and are they signal?"""

from collections import deque

import numpy as np

from affectrig.data import quality
from affectrig.data.recording import Samples
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Chunk
from affectrig_hardware.recording.loss_detector import LossDetector
from affectrig_hardware.recording.previews import contacts
from affectrig_hardware.recording.range_monitor import RangeMonitor

STALL_SECONDS = 2.0
JUDGE_SECONDS = 0.5
LOSS_ALARM_SECONDS = 3.0


class StreamMonitor:
    def __init__(self, name: str, mains_hz: float, sporadic: bool):
        """A `sporadic` device, such as a marker stream, may be silent for any time."""
        self.name = name
        self.header: StreamHeader | None = None
        self._sporadic = sporadic
        self._arrivals: deque[tuple[float, int]] = deque()
        self._recent: deque[Samples] = deque()
        self._judged_at = 0.0
        self._suspect: dict[str, str] = {}
        self._faults: dict[str, str] = {}
        self._losses = LossDetector()
        self._ranges: RangeMonitor | None = None
        self._lost: tuple[float, float] | None = None
        self._mains_hz = mains_hz
        self.gaps = 0
        self.contacts: dict[str, str] = {}

    @property
    def has_samples(self) -> bool:
        return bool(self._arrivals)

    @property
    def rate(self) -> float:
        """Samples a second that arrived lately."""
        if len(self._arrivals) < 2 or self._arrivals[-1][0] == self._arrivals[0][0]:
            return 0.0
        counts = [count for _, count in self._arrivals]
        return sum(counts[1:]) / (self._arrivals[-1][0] - self._arrivals[0][0])

    def add(self, chunk: Chunk, now: float) -> None:
        if self.header and self.header.uid != chunk.header.uid:
            self._recent.clear()
            self._losses, self._ranges = LossDetector(), None
        # A longer one has had its alarm as a stall.
        if (chunk.header.rate or not self._sporadic) and 0 < (seconds := self._losses.add(chunk)) < STALL_SECONDS:
            self.gaps += not self._lost or now - self._lost[0] > LOSS_ALARM_SECONDS
            self._lost = now, seconds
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
        if not self.header:
            return {} if self._sporadic else {self.name: "no samples have come yet"}
        rate = self.header.rate
        silent = now - self._arrivals[-1][0] > max(STALL_SECONDS, 3 / rate if rate else 0)
        if silent and (rate or not self._sporadic):
            return {self.name: "its samples have stopped"}
        if now - self._judged_at >= JUDGE_SECONDS and self._recent:
            self._judged_at = now
            self._judge(self.header, rate or self.rate)
        if self._lost and now - self._lost[0] < LOSS_ALARM_SECONDS:
            text = f"{self._lost[1]:.2g} s of samples were lost, which costs the trial that they fall in"
            return self._faults | {f"{self.name}/link": text}
        return dict(self._faults)

    def _judge(self, header: StreamHeader, rate: float) -> None:
        window = np.concatenate(self._recent)[-quality.window_length(rate) :].T.copy()
        found = {
            f"{self.name}/{channel.name}": fault
            for channel, values in zip(header.channels, window, strict=True)
            if (fault := quality.fault(values, channel, rate))
        }
        # Twice in a row, so that one jolt of an electrode does not pause the session.
        self._faults = {
            subject: f"the signal is {fault}" for subject, fault in found.items() if subject in self._suspect
        }
        self._suspect = found
        # A flat or saturated channel explains an odd size by itself.
        for kind, doubt in self._ranges.doubts.items() if self._ranges and not found else ():
            self._faults[f"{self.name}/{kind} range"] = f"it has an {doubt}. Check its sensors and its unit"
        looks = contacts(header, window, rate, self._mains_hz)
        self.contacts = {name: found.get(f"{self.name}/{name}", look) for name, look in looks.items()}
