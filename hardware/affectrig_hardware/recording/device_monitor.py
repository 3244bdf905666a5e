"""Watches all the streams of one device. Most devices have one, and some boards one for each group of sensors."""

from functools import partial

from affectrig.data.channels import Channel, Kind
from affectrig.data.quality import is_watched
from affectrig.data.scorability import NOT_SCORED_REMEDY, device_problems
from affectrig_hardware.messages import Chunk
from affectrig_hardware.recording.stream_monitor import StreamMonitor


class DeviceMonitor:
    """A further stream is watched only if it has a scored channel. The others may be silent, as a Muse's pulse is."""

    def __init__(self, name: str, mains_hz: float, sporadic: bool, kind: Kind | None = None):
        self._name = name
        self._kind = kind
        self._scorability: dict[str, tuple[str, list[str]]] = {}
        """By stream: why it cannot be scored at all, and else what its results will lack."""
        self._connections: set[str] = set()
        self._new_monitor = partial(StreamMonitor, name, mains_hz, sporadic)
        self.main = self._new_monitor()
        self._further: dict[str, StreamMonitor] = {}

    @property
    def _monitors(self) -> list[StreamMonitor]:
        return [self.main, *self._further.values()]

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
    def refusal(self) -> str:
        causes = " ".join(cause for cause, _ in self._scorability.values() if cause)
        return f"{causes} {NOT_SCORED_REMEDY}" if causes else ""

    @property
    def cautions(self) -> tuple[str, ...]:
        return tuple(caution for _, cautions in self._scorability.values() for caution in cautions)

    def add(self, chunk: Chunk, now: float) -> None:
        """A chunk without samples announces a stream, so that it is missed if it never begins."""
        stream, header = chunk.header.name, chunk.header
        if header.uid not in self._connections:
            self._connections.add(header.uid)
            self._scorability[stream] = device_problems(header.channels, header.rate, self._kind)
        if chunk.secondary and stream not in self._further and any(map(is_watched, chunk.header.channels)):
            self._further[stream] = self._new_monitor()
        if len(chunk.times) and (monitor := self._further.get(stream) if chunk.secondary else self.main):
            monitor.add(chunk, now)

    def problems(self, now: float) -> dict[str, str]:
        found = self.main.problems(now)
        if self._name in found:
            return found
        for stream, monitor in self._further.items():
            for subject, text in monitor.problems(now).items():
                found[subject] = f"in its stream '{stream}', {text}" if subject == self._name else text
        return found
