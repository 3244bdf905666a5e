"""Finds the LSL streams of a rig's devices, checks that they are the right ones, and reconnects if they are lost."""

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from affectrig.config.channel_map import map_channels, unit_is_used
from affectrig.config.rig_file import Device, Rig
from affectrig.errors import UserError
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware import lsl
from affectrig_hardware.messages import Chunk, ClockOffset, SourceIdentity

OFFSET_SECONDS = 2.0
SEARCH_AFTER_SECONDS = 2.0
PULL_SAMPLES = 2048
MAX_LAG, MIN_LAG = 1.5, -0.5
"""The range of plausible lags in seconds, from timestamp to arrival. A stream outside it is on another clock."""
WARNING_LAG = 0.25
"""A lag of more seconds than this raises an alarm, but does not keep the session from starting."""
_STARTING = "waiting for its simulated signal to start"


class LslSource:
    """The connection to one device's stream. All blocking calls run in its own thread, so `pull` need not wait."""

    def __init__(self, name: str, device: Device, wanted: dict[str, str], identity: SourceIdentity | None):
        self.name = name
        self.identity = identity
        self.problem: str | None = _STARTING if device.is_stand_in else "looking for its LSL stream"
        self._device = device
        self._wanted = wanted
        self._connection: tuple[Any, StreamHeader] | None = None
        self._offsets: SimpleQueue[ClockOffset] = SimpleQueue()
        self.offset = 0.0
        self._last_sample_at = 0.0
        self._lags: deque[tuple[float, float]] = deque(maxlen=40)
        self._refusal: str | None = None
        self.is_closed = False
        threading.Thread(target=self._keep_connected, daemon=True).start()

    @property
    def connected(self) -> bool:
        return self._connection is not None

    @property
    def clock_error(self) -> str | None:
        """The alarm text if the timestamps cannot be on LSL's clock."""
        if MIN_LAG <= self._lag <= MAX_LAG:
            return None
        return (
            f"its timestamps are {abs(self._lag):,.1f} s off the LSL clock, so no marker would line up. "
            "Set its program to stamp with LSL's clock, or add 'clock: arrival' to the device."
        )

    @property
    def clock_warning(self) -> str | None:
        """The alarm text if the lag is possible, but suspiciously large."""
        if not self._settled or abs(self._lag) <= WARNING_LAG or self.clock_error or not self.connected:
            return None
        return (
            f"its samples arrive {self._lag:+.2f} s after their timestamps. "
            "Unless its connection really is that slow, the timestamps are wrong"
        )

    @property
    def refusal(self) -> str | None:
        """The reason why the session must not start with this stream, if there is one."""
        return self._refusal or (self.clock_error if self._settled else None)

    @property
    def _lag(self) -> float:
        """The shortest recent delay from a sample's timestamp to its arrival, in seconds."""
        is_measured = self._lags and self._device.clock == "lsl"
        return min(lag for _, lag in self._lags) - self.offset if is_measured else 0.0

    @property
    def _settled(self) -> bool:
        """Whether samples have been arriving for over a second. Until then, a backlog can make them look late."""
        return len(self._lags) > 1 and self._lags[-1][0] - self._lags[0][0] > 1

    def pull(self, timeout: float = 0.0) -> list[Chunk | ClockOffset]:
        """Return the samples and clock offsets that have arrived, after waiting up to `timeout` for a sample."""
        pulled: list[Chunk | ClockOffset] = []
        if connection := self._connection:
            inlet, header = connection
            try:
                if timeout and len((chunk := inlet.pull_chunk(timeout, max_samples=1, as_numpy=True))[1]):
                    pulled.append(Chunk(header, chunk[1], chunk[0]))
                    self._note_arrival(inlet, header, float(chunk[1][0]))
                while len((chunk := inlet.pull_chunk(max_samples=PULL_SAMPLES, as_numpy=True))[1]):
                    values, times = chunk
                    pulled.append(Chunk(header, times, values))
                    self._note_arrival(inlet, header, float(times[-1]))
                    if len(times) < PULL_SAMPLES:
                        break
            except lsl.LostError:
                self._disconnect()
        while not self._offsets.empty():
            pulled.append(self._offsets.get())
        return pulled

    def close(self) -> None:
        self.is_closed = True
        self._connection = None

    def _note_arrival(self, inlet: Any, header: StreamHeader, timestamp: float) -> None:
        self._last_sample_at, first = lsl.now(), not self._lags
        self._lags.append((self._last_sample_at, self._last_sample_at - timestamp))
        if first and self._device.clock == "arrival":
            self._measure_offset(inlet, header)

    def _disconnect(self) -> None:
        self._connection = None
        self.problem = "its LSL stream has gone; looking for it"

    def _keep_connected(self) -> None:
        measured_at = 0.0
        while not self.is_closed:
            connection = self._connection
            if connection and lsl.now() - measured_at < OFFSET_SECONDS:
                time.sleep(0.1)
                continue
            try:
                if connection:
                    measured_at = lsl.now()
                    self._measure_offset(*connection)
                    self._check_other_streams(connection[1].uid, lsl.find_streams())
                else:
                    self._connect(lsl.find_streams())
            except RuntimeError:  # all of liblsl's errors are, and none may end the measuring of the clock's offset
                time.sleep(0.1)  # `pull` notices a lost stream, and the monitor a silent one
            except UserError as error:
                self.problem = self._refusal = str(error)

    def _is_same_source(self, stream: Any) -> bool:
        """Whether a stream comes from the source that was first connected. Before that, any stream qualifies."""
        known = self.identity
        return known is None or (
            (stream.source_id(), stream.hostname(), stream.channel_count())
            == (known.source_id, known.hostname, known.channels)
            and stream.uid() not in known.other_uids
        )

    def _check_other_streams(self, uid: str, streams: list[Any]) -> None:
        """While connected, look for other matching streams, which are either a restart of ours or other devices."""
        matches = lsl.matching_streams(streams, self._wanted)
        others = [stream for stream in matches if stream.uid() != uid]
        self._refusal = _ambiguity_message(matches) if len(matches) > 1 else None
        silent = lsl.now() - self._last_sample_at > SEARCH_AFTER_SECONDS
        if silent and len(others) == len(matches) and any(map(self._is_same_source, others)):
            self._disconnect()  # its PC was restarted, and the old connection never closed
        elif not silent and len(others) < len(matches) and self.identity:
            other_uids = self.identity.other_uids | {stream.uid() for stream in others}
            self.identity = replace(self.identity, other_uids=other_uids)

    def _connect(self, streams: list[Any]) -> None:
        """Connect to the one matching stream. Raise UserError if there are several, or if it does not fit the rig."""
        matches = lsl.matching_streams(streams, self._wanted)
        candidates = [stream for stream in matches if self._is_same_source(stream)]
        if len(candidates) > 1:
            raise UserError(_ambiguity_message(candidates))
        if not candidates:
            self.problem = self._not_found_message(streams, bool(matches))
            return
        inlet = lsl.open_inlet(candidates[0])
        try:
            header = StreamHeader.from_xml(inlet.info(timeout=2).as_xml())
        except ValueError as error:
            raise UserError(f"its stream's description is faulty: {error}.") from error
        header = replace(header, device=self.name, channels=tuple(map_channels(self._device, header.channels)))
        if (unit := self._device.unit) and not unit_is_used(unit, header.channels) and self._device.kind == "fnirs":
            raise UserError(f"its stream states its own units, and none is {unit}.", "Remove its unit from rig.yaml.")
        inlet.open_stream(timeout=2)
        self._lags = deque(maxlen=self._lags.maxlen)  # replaced, because the recorder's thread may be reading it
        self._measure_offset(inlet, header)
        self.identity = self.identity or SourceIdentity(
            candidates[0].source_id(), candidates[0].hostname(), len(header.channels)
        )
        self._last_sample_at = lsl.now()
        self._connection, self.problem, self._refusal = (inlet, header), None, None

    def _not_found_message(self, streams: list[Any], has_other_source: bool) -> str:
        """Return the alarm text for a stream that cannot be found."""
        if self._device.is_stand_in:
            return _STARTING
        if has_other_source:
            return "a matching stream is there, but from another source. If it is the right one, quit and resume"
        wanted = ", ".join(f"{key} '{value}'" for key, value in self._wanted.items())
        visible = ", ".join(sorted({f"'{stream.name()}'" for stream in streams})) or "none"
        return f"no LSL stream has {wanted}. Start its program. Visible streams: {visible}"

    def _measure_offset(self, inlet: Any, header: StreamHeader) -> None:
        """Measure the clock offset with LSL's time correction or, for `clock: arrival`, as the shortest lag."""
        if self._device.clock == "lsl":
            self.offset = float(inlet.time_correction(timeout=3))
        elif lags := [lag for _, lag in self._lags.copy()]:
            self.offset = min(lags)
        else:
            return
        self._offsets.put(ClockOffset(header, lsl.now() - self.offset, self.offset))


def _ambiguity_message(matches: list[Any]) -> str:
    listed = "; ".join(f"source_id '{s.source_id()}' on hostname '{s.hostname()}'" for s in matches)
    return f"{len(matches)} LSL streams match it ({listed}). Add source_id or hostname to its 'lsl' key."


def visible_headers(rig: Rig) -> dict[str, StreamHeader]:
    """Return the stream header of each LSL device that exactly one visible stream matches, without recording it."""
    wanted = {name: device.lsl.wanted for name, device in rig.devices.items() if device.lsl}
    if not wanted:
        return {}
    lsl.configure(rig.network)
    streams, headers = lsl.find_streams(), {}
    for name, fields in wanted.items():
        matches = lsl.matching_streams(streams, fields)
        if len(matches) == 1:
            with suppress(lsl.LostError, lsl.LslTimeout, ValueError):  # treat it as not visible
                headers[name] = StreamHeader.from_xml(lsl.open_inlet(matches[0]).info(timeout=2).as_xml())
    return headers
