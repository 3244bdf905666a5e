"""Lost samples, by their timestamps and by counters that number packets, as BrainFlow's drivers write them."""

import numpy as np
import pytest

from affectrig.data.channels import Channel
from affectrig.io.formats.assembly import by_counter, stamped
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Chunk
from affectrig_hardware.recording.signal_checks import LossDetector
from affectrig_hardware.sources.brainflow import MusePackets

CHANNELS = (Channel("TP9", "eeg", "uV"), Channel("counter", is_counter=True))
# Each board's rate, and the number and sample count of each packet.
BOARDS = {
    "muse": (256, [(number, 12) for number in range(7, 607)]),
    "muse starting over": (256, [(number % 65536, 12) for number in range(65286, 65886)]),
    "ganglion": (200, [(100 + number % 100, 2) for number in range(600)]),
    "ganglion with accelerometer": (200, [(number % 100, 2) for number in range(601)]),
    "older ganglion": (200, [(0, 1), *((number, 2) for number in range(101, 201))] * 6 + [(0, 1)]),
    "older ganglion with accelerometer": (200, [(0, 1), *((number, 2) for number in range(1, 101))] * 6),
}


def received(board, lost=(), late_ms=0):
    """Each sample's true number, timestamp and values. The recording begins and ends within a packet."""
    rate, packets = BOARDS[board]
    numbers, sizes = np.array(packets).T
    kept = ~np.isin(np.arange(len(sizes)), lost)
    arrivals = np.cumsum(sizes)[kept] / rate + np.random.default_rng(0).uniform(0, late_ms / 1000, kept.sum())
    arrivals, index = np.maximum.accumulate(arrivals), np.flatnonzero(np.repeat(kept, sizes))
    if board.startswith("muse"):  # its samples are spread evenly since the last packet, so a loss leaves no jump
        times = np.interp(np.arange(1, len(index) + 1), np.r_[0, np.cumsum(sizes[kept])], np.r_[0, arrivals])
    else:
        times = np.repeat(arrivals, sizes[kept])
    values = np.c_[np.random.default_rng(1).normal(0, 20, len(index)), np.repeat(numbers, sizes)[index]]
    return index[1:-1], times[1:-1], values[1:-1]


def seconds_lost_live(board, times, values):
    detector, header = LossDetector(), StreamHeader("eeg", "EEG", BOARDS[board][0], "double64", CHANNELS, "1")
    return max(detector.add(Chunk(header, times[n : n + 10], values[n : n + 10])) for n in range(0, len(times), 10))


@pytest.mark.parametrize("board", BOARDS)
def test_a_whole_recording_has_no_gap(board):
    _, times, values = received(board)
    assert not seconds_lost_live(board, times, values)
    assert len(stamped("eeg", times, values, CHANNELS, BOARDS[board][0], []).segments) == 1


@pytest.mark.parametrize("late_ms", [0, 40])
@pytest.mark.parametrize("board", BOARDS)
def test_one_lost_packet_is_a_gap_live_and_in_scoring(board, late_ms):
    index, times, values = received(board, [249], late_ms)
    rate, after_loss, lost = BOARDS[board][0], np.diff(index).argmax() + 1, np.diff(index).max() - 1
    assert seconds_lost_live(board, times, values) >= lost / rate
    recording = stamped("eeg", times, values, CHANNELS, rate, [])
    assert after_loss in [segment.start for segment in recording.segments]
    assert recording.segment_over(index[after_loss] / rate - 0.5, index[after_loss] / rate + 0.5) is None
    assert recording.segment_over(index[after_loss] / rate + 0.2, index[after_loss] / rate + 2)
    assert by_counter("eeg", values, CHANNELS, rate, []).times == pytest.approx((index - index[0]) / rate)


def test_a_muses_samples_are_not_spread_over_the_gap():
    index, times, values = received("muse", range(249, 255))
    muse, header = MusePackets(), StreamHeader("eeg", "EEG", 256, "double64", CHANNELS, "1")
    pulls = zip(*(np.split(part, range(11, len(index), 12)) for part in (times, values)), strict=True)
    times = np.concatenate([muse.restamped(Chunk(header, *pull)).times for pull in pulls])
    recording = stamped("eeg", times, values, CHANNELS, 256, [])
    assert len(recording.segments) == 2 and recording.times == pytest.approx((index + 1) / 256, abs=1e-4)


def test_a_packet_that_comes_twice_is_kept_once():
    index, times, values = received("muse")
    twice = np.r_[0:1211, 1199 : len(index)]
    recording = stamped("eeg", times[twice], values[twice], CHANNELS, 256, [])
    assert len(recording.segments) == 1 and np.array_equal(recording.samples, values)


@pytest.mark.parametrize(
    ("lost", "burst", "counted", "found"),
    [(0, 125, False, 0), (100, 125, False, 0.4), (10, 1, False, 0.04), (2, 1, True, 0.008)],
)
def test_lost_samples_are_told_from_bursts_while_they_come(lost, burst, counted, found):
    index = np.r_[0:1000, 1000 + lost : 2000 + lost]
    stamps = np.repeat(index[burst - 1 :: burst], burst) / 250
    header = StreamHeader("amp", "EMG", 250, "double64", (Channel("a", is_counter=counted),), "1")
    detector = LossDetector()
    losses = [
        detector.add(Chunk(header, stamps[n : n + 25], index[n : n + 25, None] % 256)) for n in range(0, 2000, 25)
    ]
    assert max(losses) == pytest.approx(found)
