"""However a table spells its times, they give the same clock, and a dropout stays a gap."""

import gzip
from datetime import datetime, timedelta

import numpy as np
import pytest

from affectrig import UserError, read
from tests.lab.studies import write

TIMES = np.r_[np.arange(0, 10, 0.02), np.arange(15, 25, 0.02)]
NEAR_MIDNIGHT = datetime(2024, 1, 31, 23, 59, 55)


def spelled(pattern):
    return lambda time: (NEAR_MIDNIGHT + timedelta(seconds=time)).strftime(pattern)


SPELLINGS = {
    "a unit of time": ("Run (s)", lambda time: f"{time:.2f}"),
    "Unix time by any name": ("unix", lambda time: f"{1.7e9 + time:.3f}"),
    "a short name": ("ts", lambda time: f"{time:.2f}"),
    "Unix seconds": ("timestamps", lambda time: f"{1.7e9 + time:.3f}"),
    "Unix milliseconds": ("unix_time", lambda time: f"{1.7e12 + 1000 * time:.0f}"),
    "Unix microseconds": ("LocalTimestamp", lambda time: f"{1.7e15 + 1e6 * time:.0f}"),
    "ISO": ("TimeStamp", spelled("%Y-%m-%dT%H:%M:%S.%fZ")),
    "day first": ("Datum", spelled("%d.%m.%Y %H:%M:%S.%f")),
    "American": ("when", spelled("%m/%d/%Y %I:%M:%S.%f %p")),
    "month name": ("stamp", spelled("%d %b %Y %H:%M:%S.%f")),
    "time of day": ("Time", spelled("%H:%M:%S.%f")),
    "cut by Excel": ("Time", spelled("%M:%S.%f")),
}


def table(path, heading, stamps):
    return write(
        path, "\n".join([f"{heading},palm (uS)", *(f"{stamp},{5 + n / 1e3}" for n, stamp in enumerate(stamps))])
    )


@pytest.mark.parametrize("rate", [None, 50])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_same_times(tmp_path, spelling, rate):
    heading, spell = SPELLINGS[spelling]
    (recording,) = read(table(tmp_path / "t.csv", heading, map(spell, TIMES)), rate)
    assert recording.times == pytest.approx(TIMES, abs=1e-3) and len(recording.segments) == 2
    assert [channel.name for channel in recording.channels if channel.is_signal] == ["palm"]


@pytest.mark.parametrize("stray", ["", "0", "1700009999", "1700000001.93"])
def test_one_stray_stamp_moves_nothing(tmp_path, stray):
    stamps = [f"{1.7e9 + time:.3f}" for time in TIMES]
    stamps[100] = stray
    (recording,) = read(table(tmp_path / "t.csv", "time", stamps))
    assert recording.times == pytest.approx(TIMES, abs=1e-3) and len(recording.segments) == 2


def test_a_clock_that_begins_again_breaks_the_recording(tmp_path):
    contents = read(table(tmp_path / "t.csv", "time (s)", np.tile(TIMES[:500], 2).round(2)))
    assert [segment.start for segment in contents[0].segments] == [0, 500] and len(contents.clocks) == 2
    assert np.diff(contents[0].times).min() > 0 and "begins again at sample 501" in contents.notes[0]


@pytest.mark.parametrize("rate", [25, 48, 100])
def test_a_rate_that_disagrees_with_the_times_is_refused(tmp_path, rate):
    with pytest.raises(UserError, match=f"gives 50 Hz, and --rate says {rate}"):
        read(table(tmp_path / "t.csv", "timestamps", TIMES.round(2)), rate)


def test_a_time_within_each_trial_is_no_clock(tmp_path):
    (recording,) = read(table(tmp_path / "t.csv", "trial_time", (TIMES % 2).round(2)), 50)
    assert recording.times[-1] == pytest.approx(999 / 50)


def test_a_compressed_table_is_read_and_a_damaged_one_refused(tmp_path):
    packed = gzip.compress(table(tmp_path / "t.csv", "time (s)", TIMES.round(2)).read_bytes())
    (tmp_path / "t.csv.gz").write_bytes(packed)
    assert read(tmp_path / "t.csv.gz")[0].times == pytest.approx(TIMES)
    (tmp_path / "t.csv.gz").write_bytes(packed[:200])
    with pytest.raises(UserError, match="cannot be unpacked"):
        read(tmp_path / "t.csv.gz")


def test_a_second_marker_column_gives_no_codes_of_the_first(tmp_path):
    rows = [f"{time:.2f},1.5,{2 * (n == 50)},{int(n == 50)}" for n, time in enumerate(TIMES[:200])]
    path = write(tmp_path / "t.csv", "\n".join(["time (s),a,Marker0,Marker1", *rows]))
    assert [event.value for event in read(path).events] == ["2", "Marker1:1"]
