"""Dense recordings are read in pieces, inspected in outline, and exported in pieces, all with the same result."""

import mne
import numpy as np
import pybv
import pytest

from affectrig import read
from affectrig.data.channels import Channel
from affectrig.data.inspection import describe
from affectrig.io.formats import through_mne, xdf_chunks
from affectrig.io.formats.reading import read_outline
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig.io.formats.xdf_writer import XdfWriter
from tests.lab import planted
from tests.lab.studies import affectrig, write

NAMES, COUNT = [*mne.channels.make_standard_montage("biosemi16").ch_names, "Status", "photo"], 60_000


def samples():
    values, index = np.random.default_rng(0).normal(0, 20, (COUNT, len(NAMES))), np.arange(COUNT)
    values[:, -2], values[:, -1] = 7 * (index % 5000 == 100), 1000 * (index % 9000 > 8000)
    return values.astype("f4")


def brainvision(folder):
    pybv.write_brainvision(data=samples().T * 1e-6, sfreq=1000, ch_names=NAMES, fname_base="eeg", folder_out=folder)
    return folder / "eeg.vhdr"


def xdf(folder):
    channels = tuple(Channel(name, unit="uV") for name in NAMES)
    header, chunks = StreamHeader("amp", "", 1000, "float32", channels, "uid"), []
    writer = XdfWriter(chunks.append, "uuid")
    for start, values in zip(range(0, COUNT, 500), np.split(samples(), COUNT // 500), strict=True):
        writer.samples(header, (start + np.arange(500)) / 1000, values)
    writer.finish()
    (folder / "eeg.xdf").write_bytes(b"".join(chunks))
    return folder / "eeg.xdf"


@pytest.mark.parametrize("make", [brainvision, xdf])
def test_an_outline_gives_the_description_of_the_whole_file(tmp_path, monkeypatch, make):
    whole = read(path := make(tmp_path))
    assert whole[0].samples == pytest.approx(samples(), abs=1e-3)
    for module in (through_mne, xdf_chunks):
        monkeypatch.setattr(module, "DENSE_VALUES", 200_000)
        monkeypatch.setattr(module, "EXCERPT_VALUES", 50_000)
    outline, described = read_outline(path, None), describe(whole)
    assert outline[0].samples.shape == (COUNT, 3) and describe(outline) == described
    assert len(described["events"]) == 12 and described["streams"][0]["pulses"] == {"photo": 6}
    assert read(path)[0].samples.dtype == "f4" and np.allclose(read(path)[0].samples, samples(), atol=1e-3)


def test_an_export_in_pieces_is_read_whole_by_mne(tmp_path):
    study, events = planted.imported_study(tmp_path / "study"), write(tmp_path / "events.csv", "onset,duration\n10,2")
    affectrig("import", study.folder, "-p", "01", brainvision(tmp_path), "--events", events)
    affectrig("export", study.folder, "--bids", tmp_path / "bids")
    raw = mne.io.read_raw(next((tmp_path / "bids").rglob("*.vhdr")), verbose="error")
    assert np.allclose(raw.get_data(units="uV").T, samples()[:, :16], atol=1e-3)


def test_an_xdf_whose_chunks_are_joined_into_blocks_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(xdf_chunks, "DENSE_VALUES", 200_000)
    recording = read(xdf(tmp_path))[0]
    assert np.array_equal(recording.samples, samples()) and np.allclose(recording.times, np.arange(COUNT) / 1000)
