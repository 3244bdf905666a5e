"""Neuroscan, EGI and GDF, written here byte by byte; and units that MNE does not know."""

import struct
from datetime import UTC, datetime

import numpy as np
import pybv
import pytest

from affectrig import read
from tests.lab.importing import imported_study, scored
from tests.lab.studies import write

RATE, NAMES = 250, ["Fz", "Cz", "Pz", "VEOG"]
MICROVOLTS = (40 * np.sin(np.arange(2500)[:, None] / [5, 7, 9, 11])).round()


def neuroscan(path, width):
    """As real files often do, its header gives no number of samples. The second channel is marked bad."""
    header, samples = bytearray(900), MICROVOLTS.astype(width).tobytes()
    header[225:243] = b"01/31/24\0\00010:00:00"
    struct.pack_into("<H", header, 370, len(NAMES))
    struct.pack_into("<H", header, 376, RATE)
    struct.pack_into("<i", header, 886, 900 + 75 * len(NAMES) + len(samples))
    for number, name in enumerate(NAMES):
        electrode = bytearray(name.encode().ljust(75, b"\0"))
        electrode[14] = number == 1
        struct.pack_into("<ff", electrode, 19, number, number**2)
        struct.pack_into("<f", electrode, 59, 204.8)
        struct.pack_into("<f", electrode, 71, 1)
        header += electrode
    event = struct.pack("<HBBl", 7, 0, 0, len(header) + 501 * len(NAMES) * np.dtype(width).itemsize)
    path.write_bytes(header + samples + struct.pack("<Bll", 1, len(event), 0) + event)
    return path


def egi_binary(path):
    header = struct.pack(">i6hi5hih", 4, 2024, 1, 31, 10, 0, 0, 0, RATE, len(NAMES), 1, 0, 0, len(MICROVOLTS), 1)
    samples = np.column_stack([MICROVOLTS, np.arange(len(MICROVOLTS)) == 500])
    path.write_bytes(header + b"stim" + samples.astype(">f4").tobytes())
    return path


def gdf(path):
    count, seconds = len(NAMES), len(MICROVOLTS) // RATE
    header = b"GDF 1.25".ljust(168) + b"2024013110000000" + struct.pack("<q44x", 256 * (count + 1))
    header += struct.pack("<q3I", seconds, 1, 1, count) + b"".join(name.encode().ljust(16) for name in NAMES)
    header += b" " * 80 * count + b"uV      " * count
    header += b"".join(struct.pack(f"<{count}{code}", *[end] * count) for code in "dq" for end in (-32768, 32767))
    header += b" " * 80 * count + struct.pack(f"<{2 * count}i", *[RATE] * count, *[3] * count) + bytes(32 * count)
    records = MICROVOLTS.reshape(seconds, RATE, count).transpose(0, 2, 1).astype("<i2").tobytes()
    path.write_bytes(header + records + struct.pack("<4B2IH", 1, RATE, 0, 0, 1, 501, 7))
    return path


FILES = {
    "a.cnt": lambda path: neuroscan(path, "<i2"),
    "wide.cnt": lambda path: neuroscan(path, "<i4"),
    "a.raw": egi_binary,
    "a.gdf": gdf,
}


@pytest.mark.parametrize("name", FILES)
def test_samples_units_and_events_come_back(tmp_path, name):
    (recording,) = contents = read(FILES[name](tmp_path / name))
    channels = recording.channels[: len(NAMES)]
    assert recording.samples[:, :4] * [c.microvolts for c in channels] == pytest.approx(MICROVOLTS, abs=1e-3)
    assert [event.time for event in contents.events] == pytest.approx([2], abs=1.5 / RATE)
    assert [channel.kind for channel in channels] == ["eeg"] * 3 + ["eeg" if name == "a.raw" else "eog"]
    assert [channel.name for channel in channels if channel.marked_bad] == ["Cz"] * name.endswith(".cnt")


def test_an_egi_folder_is_scored_from_its_imported_copy(tmp_path):
    from mffpy.writer import BinWriter, Writer

    values = np.random.default_rng(0).normal(0, 8, (33, 30 * RATE)).astype(np.float32)
    samples, writer = BinWriter(RATE), Writer(str(tmp_path / "a.mff"))
    samples.add_block(values)
    writer.addxml("fileInfo", recordTime=datetime(2024, 1, 31, tzinfo=UTC))
    writer.add_coordinates_and_sensor_layout("HydroCel GSN 32 1.0")
    writer.addbin(samples)
    writer.write()
    study = imported_study(tmp_path / "study", measures={"mean": {"channels": "E3", "blocks": "imported"}})
    results, _ = scored(study, tmp_path / "a.mff", events=write(tmp_path / "events.csv", "onset,duration\n10,0.2"))
    assert results.data["mean"].item() == pytest.approx(values[2, 2500:2550].mean(), abs=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("unit", ["µS", "uS"])
def test_brainvisions_skin_conductance_is_in_microsiemens(tmp_path, unit):
    level = np.linspace(4, 5, 500)[None]
    pybv.write_brainvision(data=level, sfreq=50, ch_names=["GSR"], fname_base="a", folder_out=tmp_path, unit=unit)
    (recording,) = read(tmp_path / "a.vhdr")
    assert recording.channels[0].kind == "eda"
    assert recording.samples[:, 0] * recording.channels[0].microsiemens == pytest.approx(level[0], abs=1e-4)
