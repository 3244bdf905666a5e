import io

import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st

from affectrig import UserError, read
from affectrig.data.channels import Channel
from affectrig.data.clock_offsets import synchronize
from affectrig.io.formats.xdf_chunks import parse, parse_file
from affectrig.io.formats.xdf_layout import StreamHeader, events_header
from affectrig.io.formats.xdf_writer import XdfWriter
from tests.lab import DATA, needs_data

EMG = StreamHeader("amp", "EMG", 100, "float32", (Channel("a", "emg", "uV"), Channel("b", "emg", "mV")), "1", "emg")
MARKER_TIMES = [10.000000123, 10.31, 10.3100001, 10.9]


def small_file():
    """Its bytes, and the number of EMG samples that are whole at each chunk's end."""
    file, whole = io.BytesIO(), {}
    writer = XdfWriter(file.write, "uuid")
    values = np.random.default_rng(0).normal(size=(20, 2))
    for chunk, time in enumerate(MARKER_TIMES):
        writer.samples(EMG, 10 + np.arange(5 * chunk, 5 * chunk + 5) / 100, values[5 * chunk : 5 * chunk + 5])
        whole[file.tell()] = 5 * chunk + 5
        writer.samples(events_header(), [time], [[f"żółć/猫/{chunk}"]])
        writer.boundary()
    writer.finish()
    return file.getvalue(), whole, values.astype(np.float32)


def test_marker_times_come_back_exactly_here_and_in_pyxdf(tmp_path):
    data, _, values = small_file()
    (tmp_path / "f.xdf").write_bytes(data)
    (emg, markers), _ = pyxdf.load_xdf(tmp_path / "f.xdf")
    assert markers["time_stamps"].tolist() == MARKER_TIMES and markers["time_series"][0] == ["żółć/猫/0"]
    assert (emg["time_series"] == values).all() and emg["footer"]["info"]["sample_count"] == ["20"]
    contents = read(tmp_path / "f.xdf")
    assert [event.time for event in contents.events] == MARKER_TIMES
    assert (contents["amp"].samples == values).all() and not contents.notes


@pytest.mark.parametrize("padding", [0, 4096])
def test_a_file_cut_at_any_byte_gives_all_whole_chunks_and_states_the_loss(padding):
    data, whole, values = small_file()
    for cut in range(4, len(data)):
        streams, notes = parse(io.BytesIO(data[:cut] + bytes(padding)))
        expected = max((count for end, count in whole.items() if end <= cut), default=0)
        samples = streams[0].arrays()[1] if streams else values[:0]
        assert samples.tolist() == values[:expected].tolist(), cut
        assert notes, cut


def test_reading_goes_on_after_damage_in_the_middle():
    data, whole, values = small_file()
    second = sorted(whole)[1]
    streams, notes = parse(io.BytesIO(data[: second - 60] + bytes(40) + data[second - 20 :]))
    assert streams[0].arrays()[1].tolist() == [*values[:5].tolist(), *values[10:].tolist()]
    assert "damaged" in notes[0]


@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), max_size=6))
def test_any_corruption_gives_a_result_or_a_message(tmp_path, changes):
    data = bytearray(small_file()[0])
    for place, byte in changes:
        data[place % len(data)] = byte
    (tmp_path / "f.xdf").write_bytes(data)
    try:
        assert all(len(stream.times) == len(stream.samples) for stream in read(tmp_path / "f.xdf"))
    except UserError as error:
        assert "not an XDF" in str(error)


@needs_data
@pytest.mark.parametrize("name", ["minimal", "clock_resets", "empty_streams", "openbci_two_hosts"])
def test_real_files_hold_what_pyxdf_finds(name):
    path = DATA / "formats" / "xdf" / f"{name}.xdf"
    theirs, _ = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)
    for raw, expected in zip(parse_file(path)[0], theirs, strict=True):
        times, values = raw.arrays()
        assert times == pytest.approx(expected["time_stamps"], abs=1e-9)
        assert values.tolist() == np.asarray(expected["time_series"]).tolist()


@needs_data
def test_a_real_clock_reset_keeps_every_sample_and_fits_no_worse_than_pyxdf():
    path = DATA / "formats" / "xdf" / "clock_resets.xdf"
    contents, (markers, eeg) = read(path), pyxdf.load_xdf(path)[0]
    assert (len(contents[0].times), len(contents.events), len(contents[0].segments)) == (27_815, 175, 2)
    assert [event.time for event in contents.events] == pytest.approx(markers["time_stamps"], abs=0.001)
    stamped = pyxdf.load_xdf(path, dejitter_timestamps=False)[0][1]["time_stamps"]
    assert np.abs(contents[0].times - stamped).mean() < np.abs(eeg["time_stamps"] - stamped).mean() < 0.1


def written(tmp_path, *parts):
    with (tmp_path / "f.xdf").open("wb") as file:
        writer = XdfWriter(file.write, "uuid")
        for header, times, values in parts:
            writer.samples(header, times, values)
        writer.finish()
    return read(tmp_path / "f.xdf")


def test_empty_duplicate_and_restarted_streams_all_survive(tmp_path):
    def markers(uid):
        return StreamHeader("Markers", "Markers", 0, "string", (Channel("m"),), uid)

    restarted = StreamHeader("amp", "EMG", 100, "float32", EMG.channels, "2", "emg")
    contents = written(
        tmp_path,
        (markers("a"), [], []),
        (markers("b"), [1.5], [["go"]]),
        (markers("c"), [1.2], [["ready"]]),
        (EMG, 1 + np.arange(200) / 100, np.ones((200, 2))),
        (restarted, 3.3 + np.arange(200) / 100, np.zeros((200, 2))),
    )
    assert contents.events == [(1.2, "ready"), (1.5, "go")]
    assert len(contents) == 1 and contents["emg"].segments == [slice(0, 200), slice(200, 400)]
    raw = contents["emg"].to_mne()
    assert raw.get_channel_types() == ["emg", "emg"] and raw.get_data()[:, 0] == pytest.approx([1e-6, 1e-3])
    assert "BAD boundary" in raw.annotations.description
    assert raw.annotations.onset[list(raw.annotations.description).index("go")] == pytest.approx(0.5)


def test_the_packet_counter_finds_loss_and_repeats_under_bursty_timestamps(tmp_path):
    index = np.r_[0:3000, 2940:6000, 6003:9000]
    signal = np.random.default_rng(0).normal(size=9000)[index]
    stamps = 50 + (index // 125 * 125 + 124) / 250  # each burst bears the time of its last sample
    channels = (Channel("a", "emg"), Channel("counter", is_counter=True))
    header = StreamHeader("board", "EMG", 250, "double64", channels, "1", "emg")
    contents = written(tmp_path, (header, stamps, np.c_[signal, index % 256]))
    assert contents[0].segments == [slice(0, 6000), slice(6000, 8997)]
    assert contents[0].times == pytest.approx(50 + np.unique(index) / 250, abs=0.002)
    assert "60 repeated samples" in contents.notes[0] and "loss in 1 places" in contents.notes[1]


@pytest.mark.parametrize("rate", [1, 500])
def test_numeric_markers_that_declare_a_rate_keep_their_times(tmp_path, rate):
    times = np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, 40))
    header = StreamHeader("codes", "Markers", rate, "int32", (Channel("code"),), "1")
    assert written(tmp_path, (header, times, np.full((40, 1), 7))).events == [(time, "7") for time in times]


def test_eeg_that_declares_no_rate_is_dejittered_and_shows_its_loss(tmp_path):
    index = np.r_[0:6400, 6464:12800]
    header = StreamHeader("cap", "EEG", 0, "float32", (Channel("Cz", "eeg", "uV"),), "1")
    (eeg,) = written(tmp_path, (header, 50 + (index // 32 * 32 + 31) / 250, index[:, None]))
    assert eeg.times == pytest.approx(50 + index / 250, abs=0.002) and len(eeg.segments) == 2


def test_a_segment_that_the_headset_interpolated_is_a_gap_but_a_single_sample_is_not(tmp_path):
    flags = np.isin(np.arange(1280), [100, *range(500, 600)])
    header = StreamHeader("epoc", "EEG", 128, "float32", (Channel("Interpolate"), Channel("AF3", "eeg")), "1")
    contents = written(tmp_path, (header, np.arange(1280) / 128, np.c_[flags, np.arange(1280)]))
    assert contents[0].segments == [slice(0, 500), slice(500, 1180)] and contents[0].channel("AF3")[500] == 600
    assert "100 samples that the device had interpolated" in contents.notes[0]


@pytest.mark.parametrize("step", [0.2, -0.2, 0.05, -0.03, 0])
def test_a_small_clock_step_is_followed_and_slow_round_trips_are_not(step):
    rng, truth, measured = np.random.default_rng(0), np.arange(150_000) / 250, np.arange(1, 600, 2.0)
    values = 100 - step * (measured > 200) + rng.normal(0, 0.0002, 300) + 0.04 * (rng.random(300) < 0.05)
    offsets = np.c_[measured - values, values, measured * 250]
    assert np.abs(synchronize(truth - 100 + step * (truth > 200), offsets) - truth).max() < 0.001
