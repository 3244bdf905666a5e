"""The process of one BrainFlow board. Its samples go to the recorder by pipe, never onto the network."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from brainflow.board_shim import BoardShim, BrainFlowError, BrainFlowInputParams

from affectrig.config.rig_file import Device
from affectrig.data.quality import is_watched
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware import lsl
from affectrig_hardware.messages import Begin, Chunk, Marker, Report
from affectrig_hardware.processes import Link
from affectrig_hardware.sources.brainflow_layout import SHARED_COUNTER, BoardStream, board_id, board_streams
from affectrig_hardware.sources.muse_packets import MusePackets
from affectrig_hardware.unix_clock import unix_to_run_clock

PULL_SECONDS = 0.04
RECONNECT_AFTER_SECONDS = 4.0
CYTON_CHANNELS = "12345678QWERTYUI"


def describe(name: str, device: Device) -> list[StreamHeader]:
    """The header of each of the board's streams. Raises UserError for a wrong setting."""
    return [stream.header for stream in board_streams(name, device)]


def setup_commands(name: str, device: Device) -> Sequence[str]:
    """A Cyton starts with all its inputs joined to one reference, which would mix the muscles."""
    assert device.brainflow
    if device.brainflow.config or not device.brainflow.board.startswith("CYTON"):
        return device.brainflow.config
    inputs = zip(CYTON_CHANNELS, describe(name, device)[0].channels, strict=False)
    # On, gain 24, normal input, in the bias, and on neither reference.
    return [f"x{number}060100X" for number, channel in inputs if channel.kind == "emg"]


def serve(link: Link, name: str, device: Device) -> None:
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
            link.messages()  # markers from while it was away would land on the wrong sample
            link.send(Report())
            _stream(link, board, board_streams(name, device), _stamp_corrector(device.brainflow.board))
        except BrainFlowError as error:
            link.send(Report({name: f"the board does not answer ({error}). Check its power, cable and port"}))
            link.stopping.wait(1)
        finally:
            with suppress(BrainFlowError):
                board.release_session()


def _stamp_corrector(board: str) -> MusePackets | None:
    return MusePackets() if board.startswith("MUSE") and not board.startswith(SHARED_COUNTER) else None


def _stream(link: Link, board: Any, streams: list[BoardStream], muse: MusePackets | None) -> None:
    main, heard_at = streams[0], lsl.now()
    for stream in streams[1:]:
        if any(map(is_watched, stream.header.channels)):  # announced, so that it is missed if it stays silent
            link.send(Chunk(stream.header, np.zeros(0), np.zeros((0, len(stream.rows))), secondary=True))
    while lsl.now() - heard_at < RECONNECT_AFTER_SECONDS:
        stopping = link.stopping.is_set()
        for message in link.messages(PULL_SECONDS):
            if isinstance(message, Marker):
                board.insert_marker(message.code, main.preset)
        for stream in streams:
            data = board.get_board_data(preset=stream.preset)
            if data.shape[1]:
                heard_at = lsl.now() if stream is main else heard_at
                times, values = data[stream.time_row] + unix_to_run_clock(), np.ascontiguousarray(data[stream.rows].T)
                chunk = Chunk(stream.header, times, values, secondary=stream is not main)
                link.send(muse.restamped(chunk) if muse and stream is main else chunk)
        if stopping:
            return
