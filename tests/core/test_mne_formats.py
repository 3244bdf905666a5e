import edfio
import mne
import numpy as np
import pytest
from scipy.io import savemat

from affectrig import UserError, read
from affectrig.data.inspection import describe
from tests.lab import DATA, needs_data

MICROVOLTS = np.random.default_rng(0).normal(0, 20, (1280, 4))
SITES = ["F3", "F4", "Cz", "Pz"]


def raw():
    array = mne.io.RawArray(MICROVOLTS.T * 1e-6, mne.create_info(SITES, 128, "eeg"), verbose="error")
    return array.set_annotations(mne.Annotations([1, 4.5], 0, ["Stimulus/S  5", "Comment/go"]))


def in_microvolts(recording):
    columns = [i for i, channel in enumerate(recording.channels) if channel.kind == "eeg"]
    return recording.samples[:, columns] * [recording.channels[i].microvolts for i in columns]


@pytest.mark.parametrize("name", ["a.edf", "a.bdf", "a.vhdr", "a.set", "a_raw.fif"])
def test_kinds_units_and_events_come_out_right(tmp_path, name):
    raw().save(tmp_path / name, verbose="error") if name.endswith("fif") else raw().export(
        tmp_path / name, verbose="error"
    )
    contents = read(tmp_path / name)
    assert in_microvolts(contents[0]) == pytest.approx(MICROVOLTS, abs=0.01) and contents[0].rate == 128
    assert contents.events == [(1, "Stimulus/S  5"), (4.5, "Comment/go")]
    assert sorted(contents.files) == sorted(tmp_path.iterdir()) and not describe(contents)["notes"]


def test_one_edf_holds_several_kinds_and_an_unnamed_channel_is_not_taken_for_eeg(tmp_path):
    labels = {"EEG Fpz-Cz": "uV", "EMG corr": "mV", "palm": "uS", "input 4": "V"}
    signals = [
        edfio.EdfSignal(x, 128, label=name, physical_dimension=unit)
        for x, (name, unit) in zip(MICROVOLTS.T, labels.items(), strict=True)
    ]
    edfio.Edf(signals).write(tmp_path / "a.edf")
    contents = read(tmp_path / "a.edf")
    assert [(c.name, c.kind) for c in contents[0].channels] == [
        ("Fpz-Cz", "eeg"),
        ("corr", "emg"),
        ("palm", "eda"),
        ("input 4", "other"),
    ]
    assert contents[0].samples == pytest.approx(MICROVOLTS, abs=0.01)
    assert "implausible amplitude: taken as mV" in describe(contents)["notes"][0]
    (tmp_path / "cut.edf").write_bytes((tmp_path / "a.edf").read_bytes()[:-1500])
    cut = read(tmp_path / "cut.edf")
    assert len(cut[0].times) == 1024 and "cut short" in cut.notes[0]


def test_biosemis_status_channel_gives_codes_without_its_own_bits(tmp_path):
    status = np.full(1280, 0x19FF00)
    status[100:104] += 3
    status[500:503] += 200
    limits = {"physical_range": (-(2**23), 2**23 - 1), "digital_range": (-(2**23), 2**23 - 1)}
    signals = [
        edfio.BdfSignal(MICROVOLTS[:, 0], 128, label="A1", physical_dimension="uV"),
        edfio.BdfSignal(status, 128, label="Status", **limits),
    ]
    edfio.Bdf(signals).write(tmp_path / "a.bdf")
    assert read(tmp_path / "a.bdf").events == [(100 / 128, "3"), (500 / 128, "200")]


def test_emotivs_edf_has_only_its_sensors_as_eeg_and_lost_packets_as_gaps(tmp_path):
    index = np.r_[0:600, 610:1290]
    columns = {"COUNTER": index % 129, "INTERPOLATED": 0 * index, **dict(zip(SITES, MICROVOLTS.T + 4200, strict=True))}
    columns |= {"RAW_CQ": index % 7, "CQ_F3": 0 * index + 4, "GYROX": index % 5, "MARKER": 9 * (index == 700)}
    exact = {"physical_dimension": "uV", "physical_range": (0, 16000), "digital_range": (0, 16000)}
    edfio.Edf([edfio.EdfSignal(v.astype(float), 128, label=k, **exact) for k, v in columns.items()]).write(
        tmp_path / "a.edf"
    )
    contents = read(tmp_path / "a.edf")
    assert in_microvolts(contents[0]) == pytest.approx(MICROVOLTS + 4200, abs=0.51)
    assert contents[0].segments == [slice(0, 600), slice(600, 1280)]
    assert contents.events == [(pytest.approx(700 / 128), "9")]


def test_a_paused_recording_has_a_clock_for_each_part(tmp_path):
    mne.concatenate_raws([raw(), raw()], verbose="error").save(tmp_path / "a_raw.fif", verbose="error")
    contents = read(tmp_path / "a_raw.fif")
    assert contents[0].segments == [slice(0, 1280), slice(1280, 2560)] and len(contents.clocks) == 2


def test_a_nirx_folder_is_read_with_its_geometry(tmp_path):
    header = {
        "GeneralInfo": 'FileName="a"\nDate="Tue, Aug 18, 2020"\nTime="14:26:39.084"\n'
        'Device="NIRScout 16x24"\nNIRStar="15.2"\nSubject=1',
        "ImagingParameters": 'Sources=1\nDetectors=2\nWavelengths="760\t850"\nSamplingRate=7.8125',
        "DataStructure": 'S-D-Key="1-1:1,1-2:2,"',
    }
    (tmp_path / "a.hdr").write_text("".join(f"[{name}]\n{body}\n\n" for name, body in header.items()))
    (tmp_path / "a.inf").write_text('[Subject Demographics]\nName="x"\nAge=30\nGender="Female"\n')
    for suffix in (".set", ".tpl", "_config.txt", ".dat", ".MOV"):
        (tmp_path / f"a{suffix}").touch()
    for suffix in ("wl1", "wl2"):
        np.savetxt(tmp_path / f"a.{suffix}", 1 + MICROVOLTS[:200, :2] / 1000)
    (tmp_path / "a.evt").write_text("78\t1\t0\t1\t0\t0\t0\t0\t0\n")
    probes = {
        "index_c": [[1, 1], [1, 2]],
        "coords_s3": [[0.0, 8, 3]],
        "coords_d3": [[3.0, 8, 3], [-3, 8, 3]],
        "coords_c3": [[1.5, 8, 3], [-1.5, 8, 3]],
    }
    savemat(
        tmp_path / "a_probeInfo.mat", {"probeInfo": {"probes": {key: np.array(value) for key, value in probes.items()}}}
    )
    contents = read(tmp_path)
    assert [(c.name, c.unit) for c in contents[0].channels[:2]] == [
        ("S1_D1 760", "intensity"),
        ("S1_D1 850", "intensity"),
    ]
    assert contents[0].channels[0].spacing_mm == pytest.approx(30, rel=0.1) and len(contents.events) == 1
    assert read(tmp_path / "a.hdr").files == contents.files == sorted(set(tmp_path.iterdir()) - {tmp_path / "a.MOV"})


@pytest.mark.parametrize("name", ["a.edf", "a.vhdr", "a.set", "a.snirf", "a.acq", "a.xdf", "a.nir", "a.bin"])
def test_a_file_that_is_not_what_its_name_says_gets_a_message(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(1).bytes(3000))
    with pytest.raises(UserError, match=name):
        read(tmp_path / name)


@needs_data
@pytest.mark.parametrize("name", ["Simple_Probe", "neuro_run01", "neuro_run06", "neuro_run08"])
def test_real_snirf_is_what_mne_reads_with_each_event_once(name):
    path = DATA / "fnirs" / f"{name}.snirf"
    contents, theirs = read(path), mne.io.read_raw_snirf(path, verbose="error")
    assert (contents[0].samples == theirs.get_data().T).all()
    assert [channel.name for channel in contents[0].channels] == theirs.ch_names
    assert {event.time for event in contents.events} == set(theirs.annotations.onset)
    if name in ("neuro_run06", "neuro_run08"):
        assert (len(contents[0].channels), 2 * len(contents.events)) == (18, len(theirs.annotations))
        assert contents[0].rate == pytest.approx(20, rel=0.01)
        assert "if the file holds centimetres" in describe(contents)["notes"][0]


def test_an_edf_with_an_oddly_spelt_unit_and_a_slow_marker_channel(tmp_path):
    codes = np.where(np.arange(160) == 32, 9.0, 0)
    exact = {"physical_range": (0, 255), "digital_range": (0, 255)}
    signals = [
        edfio.EdfSignal(MICROVOLTS[:, 0], 128, label="EEG F3", physical_dimension="UV"),
        edfio.EdfSignal(codes, 16, label="Marker", **exact),
    ]
    edfio.Edf(signals).write(tmp_path / "a.edf")
    contents = read(tmp_path / "a.edf")
    assert in_microvolts(contents[0]) == pytest.approx(MICROVOLTS[:, :1], abs=0.01) and contents.events == [(2, "9")]


def test_a_brainvision_file_cut_short_says_so(tmp_path):
    raw().export(tmp_path / "a.vhdr", verbose="error")
    (tmp_path / "a.eeg").write_bytes((tmp_path / "a.eeg").read_bytes()[:-1001])
    assert "cut short" in read(tmp_path / "a.vhdr").notes[0]
