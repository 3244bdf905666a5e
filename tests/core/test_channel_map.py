"""The kind and unit that a stream's channels get from the rig."""

import pytest

from affectrig import UserError
from affectrig.config.channel_map import map_channels
from affectrig.config.rig_file import Device
from affectrig.data.channels import Channel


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
