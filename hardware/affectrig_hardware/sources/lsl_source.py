"""One device's LSL stream: finds it, makes sure it is the right one, and finds it again if it is lost."""

import threading
import time
from collections import deque
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from affectrig.config.rig_file import Device
from affectrig.data.channel_map import map_channels, unit_is_used
from affectrig.errors import UserError
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware import lsl
from affectrig_hardware.messages import Chunk, ClockOffset, Identity

OFFSET_SECONDS = 2.0
SEARCH_AFTER_SECONDS = 2.0
PULL_SAMPLES = 2048
LATEST, EARLIEST = 1.5, -0.5
"""A sample whose stamp is further behind or ahead of its arrival than this is on another clock."""
DOUBTFUL = 0.25


class LslSource:
    """Everything that can block runs in this source's own thread. `pull` never waits."""

    def __init__(self, name: str, device: Device, wanted: dict[str, str], identity: Identity | None):
        self.name = name
        self.identity = identity
        self.problem = "looking for its LSL stream"
        self._device = device
        self._wanted = wanted
        self._connection: tuple[Any, StreamHeader] | None = None
        self._offsets: SimpleQueue[ClockOffset] = SimpleQueue()
        self._offset = 0.0
        self._heard_at = 0.0
        self._lags: deque[tuple[float, float]] = deque(maxlen=40)
        self._refused = ""
        self._closed = False
        threading.Thread(target=self._keep_connected, daemon=True).start()

    @property
    def connected(self) -> bool:
        return self._connection is not None

    @property
    def wrong_clock(self) -> str:
        if EARLIEST <= self._lag <= LATEST:
            return ""
        return (
            f"its timestamps are {abs(self._lag):,.1f} s off the LSL clock, so no marker would line up. "
            "Set its program to stamp with LSL's clock, or add 'clock: arrival' to the device."
        )

    @property
    def doubtful_clock(self) -> str:
        if not self._settled or abs(self._lag) <= DOUBTFUL or self.wrong_clock or not self.connected:
            return ""
        return f"its samples come {self._lag:+.2f} s after their timestamps. Unless its link is so slow, they are wrong"

    @property
    def refusal(self) -> str:
        return self._refused or (self.wrong_clock if self._settled else "")

    @property
    def _lag(self) -> float:
        """How long after its timestamp the promptest of the recent samples came."""
        judged = self._lags and self._device.clock == "lsl"
        return min(lag for _, lag in self._lags) - self._offset if judged else 0.0

    @property
    def _settled(self) -> bool:
        """A backlog makes the first samples look late, so the stream gets a second to catch up."""
        return len(self._lags) > 1 and self._lags[-1][0] - self._lags[0][0] > 1

    def pull(self) -> list[Chunk | ClockOffset]:
        pulled: list[Chunk | ClockOffset] = []
        if connection := self._connection:
            inlet, header = connection
            try:
                while len((chunk := inlet.pull_chunk(max_samples=PULL_SAMPLES, as_numpy=True))[1]):
                    values, times = chunk
                    pulled.append(Chunk(header, times, values))
                    self._heard_at, first = lsl.now(), not self._lags
                    self._lags.append((self._heard_at, self._heard_at - float(times[-1])))
                    if first and self._device.clock == "arrival":
                        self._measure_offset(inlet, header)
                    if len(times) < PULL_SAMPLES:
                        break
            except lsl.LostError:
                self._drop()
        while not self._offsets.empty():
            pulled.append(self._offsets.get())
        return pulled

    def close(self) -> None:
        self._closed = True

    def _drop(self) -> None:
        self._connection = None
        self.problem = "its LSL stream has gone; looking for it"

    def _keep_connected(self) -> None:
        measured_at = 0.0
        while not self._closed:
            connection = self._connection
            if connection and lsl.now() - measured_at < OFFSET_SECONDS:
                time.sleep(0.1)
                continue
            try:
                if connection:
                    measured_at = lsl.now()
                    self._measure_offset(*connection)
                    self._review(connection[1].uid, lsl.find_streams())
                else:
                    self._connect(lsl.find_streams())
            except (lsl.LostError, lsl.LslTimeout):
                time.sleep(0.1)  # `pull` notices a lost stream, and the monitor a silent one
            except UserError as error:
                self.problem = self._refused = str(error)

    def _matches(self, streams: list[Any]) -> list[Any]:
        return [s for s in streams if all(getattr(s, key)() == value for key, value in self._wanted.items())]

    def _is_ours(self, stream: Any) -> bool:
        known = self.identity
        return known is None or (
            (stream.source_id(), stream.hostname(), stream.channel_count())
            == (known.source_id, known.hostname, known.channels)
            and stream.uid() not in known.strangers
        )

    def _review(self, uid: str, streams: list[Any]) -> None:
        matches = self._matches(streams)
        others = [stream for stream in matches if stream.uid() != uid]
        self._refused = _ambiguity(matches) if len(matches) > 1 else ""
        silent = lsl.now() - self._heard_at > SEARCH_AFTER_SECONDS
        if silent and len(others) == len(matches) and any(map(self._is_ours, others)):
            self._drop()  # its PC was restarted, and the old connection never closed
        elif not silent and len(others) < len(matches) and self.identity:
            strangers = self.identity.strangers | {stream.uid() for stream in others}
            self.identity = replace(self.identity, strangers=strangers)

    def _connect(self, streams: list[Any]) -> None:
        matches = self._matches(streams)
        ours = [stream for stream in matches if self._is_ours(stream)]
        if len(ours) > 1:
            raise UserError(_ambiguity(ours))
        if not ours:
            self.problem = self._absence(streams, bool(matches))
            return
        inlet = lsl.open_inlet(ours[0])
        try:
            header = StreamHeader.from_xml(inlet.info(timeout=2).as_xml())
        except ValueError as error:
            raise UserError(f"its stream's description is faulty: {error}.") from error
        header = replace(header, device=self.name, channels=tuple(map_channels(self._device, header.channels)))
        if (unit := self._device.unit) and not unit_is_used(unit, header.channels) and self._device.kind == "fnirs":
            raise UserError(f"its stream says what it holds, and that is not {unit}.", "Remove its unit from rig.yaml.")
        inlet.open_stream(timeout=2)
        self._lags = deque(maxlen=self._lags.maxlen)  # not cleared: the recorder may be reading it
        self._measure_offset(inlet, header)
        self.identity = self.identity or Identity(ours[0].source_id(), ours[0].hostname(), len(header.channels))
        self._heard_at = lsl.now()
        self._connection, self.problem, self._refused = (inlet, header), "", ""

    def _absence(self, streams: list[Any], has_lookalike: bool) -> str:
        if has_lookalike:
            return "a matching stream is there, but from another source. If it is the right one, quit and resume"
        wanted = ", ".join(f"{key} '{value}'" for key, value in self._wanted.items())
        in_sight = ", ".join(sorted({f"'{stream.name()}'" for stream in streams})) or "none"
        return f"no LSL stream has {wanted}. Start its program. Streams in sight: {in_sight}"

    def _measure_offset(self, inlet: Any, header: StreamHeader) -> None:
        if self._device.clock == "lsl":
            self._offset = float(inlet.time_correction(timeout=3))
        elif lags := [lag for _, lag in self._lags.copy()]:
            self._offset = min(lags)
        else:
            return
        self._offsets.put(ClockOffset(header, lsl.now() - self._offset, self._offset))


def _ambiguity(matches: list[Any]) -> str:
    listed = "; ".join(f"source_id '{s.source_id()}' on hostname '{s.hostname()}'" for s in matches)
    return f"{len(matches)} LSL streams match it ({listed}). Add source_id or hostname to its 'lsl' key."
