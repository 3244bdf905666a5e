"""Detection of flat, saturated and missing signal."""

import numpy as np
import pytest

from affectrig import read
from affectrig.data.channels import Channel
from affectrig.data.quality import fault
from tests.lab import DATA, needs_data

NOISE = np.random.default_rng(0).normal(0, 10, 3000)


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
