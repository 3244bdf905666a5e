"""Each kind of channel has a plausible range, which real recordings keep to and wrong units do not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affectrig import read
from affectrig.data.plausibility import implausible_amplitudes
from tests.lab import DATA, needs_data
from tests.lab.scoring import recording_of

NOISE = np.random.default_rng(0).normal(size=(6000, 1))
SLOW = np.sin(2 * np.pi * 0.25 * np.arange(6000) / 100)[:, None]


@pytest.mark.parametrize(
    ("kind", "name", "unit", "right", "wrong"),
    [
        ("eeg", "Cz", "uV", 10 * NOISE, 1e-5 * NOISE),
        ("eog", "VEOG", "uV", 10 * NOISE, 1e4 * NOISE),
        ("emg", "corrugator", "mV", 0.005 * NOISE, 5 * NOISE),
        ("emg-envelope", "corrugator", "uV", 4 + SLOW, 4e-6 + 1e-6 * SLOW),
        ("ecg", "chest", "mV", 0.02 * NOISE, 20 * NOISE),
        ("eda", "palm", "uS", 5 + SLOW, 13_000 + 500 * SLOW),
        ("eda", "palm", "uS", 0.05 * SLOW, 5e-6 + 1e-6 * SLOW),
        ("temperature", "finger", "°C", 33 + SLOW, 2048 + SLOW),
        ("temperature", "finger", "°F", 91 + SLOW, 33 + SLOW),
        ("resp", "belt", "", 900 * SLOW + 20 * NOISE, NOISE),
        ("fnirs", "S1_D1 760", "intensity", 0.2 + 0.001 * SLOW, SLOW - 0.2),
        ("fnirs", "S1_D1 760", "od", 0.01 * SLOW, 1500 + 15 * SLOW),
        ("fnirs", "S1_D1 hbo", "M", 1e-6 * SLOW, SLOW),
        ("fnirs", "S1_D1 hbo", "uM", SLOW, 1e-6 * SLOW),
    ],
)
def test_each_kind_has_a_range(kind, name, unit, right, wrong):
    assert not implausible_amplitudes(recording_of(right, [name], 100, kind, unit))
    assert list(implausible_amplitudes(recording_of(wrong, [name], 100, kind, unit))) == [kind]


@needs_data
def test_real_recordings_are_plausible():
    body = pd.read_csv(DATA / "eda-ecg" / "bio_eventrelated_100hz.csv.gz")
    for column, kind, unit in (("ECG", "ecg", "mV"), ("EDA", "eda", "uS"), ("RSP", "resp", "")):
        assert not implausible_amplitudes(recording_of(body[[column]].to_numpy(), [column], 100, kind, unit))
    for path in (DATA / "fnirs").iterdir():
        assert not implausible_amplitudes(read(path)[0])


def test_amplitude_is_judged_over_the_whole_recording_and_at_any_rate():
    times = np.arange(1_000_000) / 20_000
    alpha = 20 * np.sin(2 * np.pi * 10 * times)[:, None]
    fast = recording_of(alpha, ["Cz"], 20_000, "eeg", "uV")
    assert not implausible_amplitudes(fast) and implausible_amplitudes(replace(fast, samples=alpha * 1e-6))
    assert not implausible_amplitudes(replace(fast, samples=alpha * np.where(times < 20, 1e4, 1)[:, None]))


def test_hum_is_no_wrong_unit_and_coarse_steps_hide_none():
    times, noise = np.arange(20_000) / 250, np.random.default_rng(0).normal(size=20_000)
    humming = 10 * noise + 2000 * np.sin(2 * np.pi * 50.02 * times)
    assert not implausible_amplitudes(recording_of(humming[:, None], ["Cz"], 250, "eeg", "uV"))
    assert implausible_amplitudes(recording_of((0.3 * noise).round()[:, None], ["Cz"], 250, "eeg", "V"))
