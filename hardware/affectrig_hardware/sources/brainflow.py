"""The process that reads one BrainFlow board. Its samples reach the recorder through a pipe, not over the network."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from brainflow.board_shim import BoardShim, BrainFlowError, BrainFlowInputParams

from affectrig.config.rig_file import Device
from affectrig.data.packet_counter import SIXTEEN_BITS
from affectrig.data.quality import is_watched
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware import lsl
from affectrig_hardware.lsl import unix_to_run_clock
from affectrig_hardware.messages import Begin, Chunk, Marker, Report
from affectrig_hardware.processes import Link
from affectrig_hardware.sources.brainflow_layout import SHARED_COUNTER, BoardStream, board_id, board_streams

PULL_SECONDS = 0.04
RECONNECT_AFTER_SECONDS = 4.0
CYTON_CHANNELS = "12345678QWERTYUI"

MUSE_PACKET_SAMPLES = 12


class MusePackets:
    """Corrects the timestamps of a Muse's first packet after a loss.

    BrainFlow spreads a packet's samples over the time since the previous packet arrived, which would hide the gap.
    """

    def __init__(self) -> None:
        self._last_packet: float | None = None

    def restamped(self, chunk: Chunk) -> Chunk:
        """Return the chunk, with each packet that follows a loss timed backwards from its arrival."""
        packets = chunk.values[:, [channel.is_counter for channel in chunk.header.channels].index(True)]
        steps = np.diff(packets, prepend=packets[0] if self._last_packet is None else self._last_packet)
        self._last_packet, times = packets[-1], chunk.times.copy()
        for first in np.flatnonzero(steps % SIXTEEN_BITS > 1):
            packet = times[first : first + MUSE_PACKET_SAMPLES]
            packet[:] = np.maximum(packet, packet[-1] - np.arange(len(packet))[::-1] / chunk.header.rate)
        return replace(chunk, times=times)


def describe(name: str, device: Device) -> list[StreamHeader]:
    """Return the header of each of the board's streams. Raise UserError if a setting is wrong."""
    return [stream.header for stream in board_streams(name, device)]


def setup_commands(name: str, device: Device) -> Sequence[str]:
    """Return the commands to send to the board before streaming.

    These are the rig's `config` if it has one. Otherwise a Cyton's EMG inputs are made bipolar, because by default all
    its inputs share one reference, which would mix the muscles.
    """
    assert device.brainflow
    if device.brainflow.config or not device.brainflow.board.startswith("CYTON"):
        return device.brainflow.config
    inputs = zip(CYTON_CHANNELS, describe(name, device)[0].channels, strict=False)
    # Powered on, gain 24, normal input, included in the bias, and disconnected from SRB2 and SRB1.
    return [f"x{number}060100X" for number, channel in inputs if channel.kind == "emg"]


def serve(link: Link, name: str, device: Device) -> None:
    """Stream the board until told to stop, and reconnect whenever it fails."""
    assert device.brainflow
    describe(name, device)
    parameters = BrainFlowInputParams()
    vars(parameters).update(device.brainflow.model_dump(exclude={"board", "config"}))
    if not link.wait_for(Begin):
        return
    while not link.stopping.is_set():
        board = BoardShim(board_id(device.brainflow), parameters)
        try:
            board.prepare_session()
            for command in setup_commands(name, device):
                board.config_board(command)
            board.start_stream()
            link.messages()  # discard markers from before the connection, which would land on the wrong sample
            link.send(Report())
            _stream(link, board, board_streams(name, device), _timestamp_corrector(device.brainflow.board))
        except BrainFlowError as error:
            link.send(Report({name: f"the board does not answer ({error}). Check its power, cable and port"}))
            link.stopping.wait(1)
        finally:
            with suppress(BrainFlowError):
                board.release_session()


def _timestamp_corrector(board: str) -> MusePackets | None:
    return MusePackets() if board.startswith("MUSE") and not board.startswith(SHARED_COUNTER) else None


def _stream(link: Link, board: Any, streams: list[BoardStream], muse: MusePackets | None) -> None:
    """Forward samples and insert markers, until told to stop or until the main stream falls silent."""
    main, last_sample_at = streams[0], lsl.now()
    for stream in streams[1:]:
        if any(map(is_watched, stream.header.channels)):  # announce it, so that silence raises an alarm
            link.send(Chunk(stream.header, np.zeros(0), np.zeros((0, len(stream.rows))), secondary=True))
    while lsl.now() - last_sample_at < RECONNECT_AFTER_SECONDS:
        stopping = link.stopping.is_set()
        for message in link.messages(PULL_SECONDS):
            if isinstance(message, Marker):
                board.insert_marker(message.code, main.preset)
        for stream in streams:
            data = board.get_board_data(preset=stream.preset)
            if data.shape[1]:
                last_sample_at = lsl.now() if stream is main else last_sample_at
                times, values = data[stream.time_row] + unix_to_run_clock(), np.ascontiguousarray(data[stream.rows].T)
                chunk = Chunk(stream.header, times, values, secondary=stream is not main)
                link.send(muse.restamped(chunk) if muse and stream is main else chunk)
        if stopping:
            return
