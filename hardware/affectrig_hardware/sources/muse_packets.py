"""Corrects the timestamps that BrainFlow gives a Muse's samples just after a lost packet."""

from dataclasses import replace

import numpy as np

from affectrig.data.packet_counter import SIXTEEN_BITS
from affectrig_hardware.messages import Chunk

PACKET_SAMPLES = 12


class MusePackets:
    """BrainFlow spreads a packet's samples over the time since the last one arrived, and so over any gap."""

    def __init__(self) -> None:
        self._last_packet: float | None = None

    def restamped(self, chunk: Chunk) -> Chunk:
        """With the samples of a packet that follows a loss counted back from its arrival."""
        packets = chunk.values[:, [channel.is_counter for channel in chunk.header.channels].index(True)]
        steps = np.diff(packets, prepend=packets[0] if self._last_packet is None else self._last_packet)
        self._last_packet, times = packets[-1], chunk.times.copy()
        for first in np.flatnonzero(steps % SIXTEEN_BITS > 1):
            packet = times[first : first + PACKET_SAMPLES]
            packet[:] = np.maximum(packet, packet[-1] - np.arange(len(packet))[::-1] / chunk.header.rate)
        return replace(chunk, times=times)
