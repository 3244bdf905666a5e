import numpy as np
import pytest

from affectrig import UserError, read
from affectrig.config.channel_map import map_channels
from affectrig.config.rig_file import Device
from affectrig.data.channels import Channel
from affectrig.data.quality import fault
from tests.lab import DATA, needs_data

TABLE = "time,corrugator,zygomaticus\n" + "".join(f"{n / 100:.2f},{n}.5,-0.25\n" for n in range(30))
NOISE = np.random.default_rng(0).normal(0, 10, 3000)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t").replace("\n", "\t\r\n"),
        TABLE.replace(",", "  "),
        "Recording 1\n\n" + TABLE.replace("time", "Time (s)").replace("\n", "\n,,\n"),
        TABLE + "0.30,3",
    ],
)
def test_a_signal_table_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "t.txt").write_bytes(text.encode())
    recording = read(tmp_path / "t.txt")[0]
    assert [channel.name for channel in recording.channels] == ["corrugator", "zygomaticus"]
    assert recording.rate == pytest.approx(100)
    assert recording.samples.tolist() == [[n + 0.5, -0.25] for n in range(30)]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("1,2\n3,4\n", "no time column"),
        (TABLE.replace("7.5", "lead off", 1), "line 9: 'lead off'"),
        ("a\nb\n", "no recording"),
    ],
)
def test_an_unclear_signal_table_is_refused(tmp_path, text, told):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(UserError, match=told):
        read(tmp_path / "t.txt")


@pytest.mark.parametrize(
    ("values", "found"),
    [
        (NOISE, None),
        (np.round(NOISE / 15), None),
        (np.r_[NOISE, np.full(1000, 3.0), NOISE], "flat"),
        (np.clip(NOISE, -10, 10), "saturated"),
        (np.sign(np.sin(np.arange(3000) * 0.314 + 0.1)) * 187_500, "saturated"),
        (np.r_[NOISE, np.nan], "not a number"),
    ],
)
def test_flat_and_saturated_signal_is_told_from_quiet_signal(values, found):
    assert fault(values, Channel("a", "emg"), 1000) == found


def test_declared_limits_find_a_saturated_optode():
    light = np.minimum(3998 + NOISE[:40], 4000)
    assert fault(light, Channel("S1_D1 730", "fnirs", limits=(0, 4000)), 4) == "saturated"
    assert fault(light, Channel("S1_D1 730", "fnirs"), 4) is None


@needs_data
def test_real_eeg_and_emg_raise_no_false_alarm():
    eeg = read(DATA / "eeg" / "S13G2AllRawChannels.csv", rate=128)[0]
    assert eeg.samples.shape == (38_252, 14)
    assert not any(fault(values, Channel("a", "eeg"), 128) for values in eeg.samples.T)
    for path in sorted((DATA / "emg-mimicry").iterdir())[::5]:
        emg = read(path, rate=100)[0]
        assert not any(fault(emg.samples[:, column], Channel("a", "emg"), 100) for column in (1, 2)), path


def test_emotivs_five_other_columns_are_never_eeg():
    names = ["Timestamp", "Counter", "Interpolate", "AF3", "F7", "HardwareMarker", "Markers"]
    for listed in ({}, {"F7": "F9"}):
        device = Device.model_validate({"kind": "eeg", "lsl": "EmotivDataStream-EEG", "channels": listed})
        channels = map_channels(device, [Channel(name) for name in names])
        assert [channel.kind == "eeg" for channel in channels] == [0, 0, 0, 1, 1, 0, 0]


def test_inputs_that_a_map_of_muscles_leaves_out_are_not_scored():
    device = Device.model_validate({"kind": "emg", "lsl": "amp", "unit": "mV", "channels": {2: "corrugator"}})
    channels = map_channels(device, [Channel("A"), Channel("B")])
    assert [(c.name, c.kind, c.microvolts) for c in channels] == [("A", "other", None), ("corrugator", "emg", 1000)]
    with pytest.raises(UserError, match="no channel '2'"):
        map_channels(device, [Channel("A")])


def test_a_live_streams_own_types_stand_unless_it_calls_everything_the_same():
    declared = [Channel("Cz", "eeg"), Channel("VEOG", "eog"), Channel("GSR", "eda", "uS"), Channel("ACC_X")]
    channels = map_channels(Device.model_validate({"kind": "eeg", "lsl": "cap", "unit": "uV"}), declared)
    assert [(c.kind, c.unit) for c in channels] == [("eeg", "uV"), ("eog", "uV"), ("eda", "uS"), ("other", "")]
    muscles = map_channels(Device.model_validate({"kind": "emg", "lsl": "gui"}), [Channel(n, "eeg") for n in "ab"])
    assert [channel.kind for channel in muscles] == ["emg", "emg"]
