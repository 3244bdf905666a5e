"""The causal transforms give the same numbers however their samples are chunked, and never look ahead."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affectrig.data.channels import Channel
from affectrig.data.face_points import POINT_CHANNELS
from affectrig_signals.causal.inputs import TRANSFORMS, ModelInput

SECONDS = 12


def stream(modality):
    """The channels, rate, times and values of a plausible signal. The heart beats 75 times a minute."""
    rng = np.random.default_rng(0)
    rate = {"emg": 1000, "eeg": 128, "fnirs": 10, "eda": 32, "ecg": 250, "face": 30}[modality]
    times = 100.013 + np.arange(SECONDS * rate) / rate
    names, unit, level, size = {
        "emg": (["corrugator", "zygomaticus"], "uV", 300, 10),
        "eeg": (["F3", "F4", "Fz", "C3", "C4", "P3", "P4", "Oz"], "uV", 4000, 10),
        "fnirs": (["S1_D1 760", "S1_D1 850", "S2_D1 760", "S2_D1 850"], "intensity", 1000, 1),
        "eda": (["palm"], "uS", 5, 0.01),
        "ecg": (["chest"], "uV", 1000 * (times[:, None] % 0.8 < 0.03), 10),
        "face": (POINT_CHANNELS, "px", rng.uniform(100, 300, len(POINT_CHANNELS)), 1),
    }[modality]
    channels = [Channel(name, modality, unit) for name in names]
    return channels, rate, times, level + size * rng.normal(size=(len(times), len(names)))


def features(modality, cuts=(), change=lambda times, values: (times, values)):
    channels, rate, times, values = stream(modality)
    times, values = change(times, values)
    transform = ModelInput.of(modality, channels, rate).transform(channels, rate, 50)
    edges = sorted(int(cut * len(times)) for cut in cuts)
    parts = [transform.process(*chunk) for chunk in zip(np.split(times, edges), np.split(values, edges), strict=True)]
    rows = np.concatenate([rows for _, rows in parts])
    assert len(rows) >= 10 * SECONDS - 2, "a row for each tenth of a second"
    return (1001 + np.arange(len(rows))) / 10, rows


@pytest.mark.parametrize("modality", TRANSFORMS)
@settings(max_examples=10, deadline=None)
@given(cuts=st.lists(st.floats(0, 1), max_size=60))
def test_any_chunking_gives_the_same_features(modality, cuts):
    whole = features(modality)[1]
    assert np.isfinite(whole[-30:]).all()
    np.testing.assert_allclose(features(modality, cuts)[1], whole, rtol=0, atol=1e-10)


@pytest.mark.parametrize("modality", TRANSFORMS)
def test_later_samples_never_change_earlier_features(modality):
    ticks, changed = features(modality, change=lambda t, values: (t, values * np.where(t >= 109, 1.5, 1)[:, None]))
    np.testing.assert_array_equal(changed[ticks <= 109], features(modality)[1][ticks <= 109])


@pytest.mark.parametrize("modality", TRANSFORMS)
@pytest.mark.parametrize("loss", ["gap", "not a number"])
def test_features_are_missing_while_the_signal_is(modality, loss):
    def lose(times, values):
        lost = (times > 107) & (times < 109)
        return (times[~lost], values[~lost]) if loss == "gap" else (times, np.where(lost[:, None], np.nan, values))

    ticks, rows = features(modality, change=lose)
    assert np.isfinite(rows[ticks == 106.9]).all() and np.isnan(rows[(ticks >= 107.6) & (ticks <= 109)]).all()


def test_emg_is_the_log_amplitude_and_is_missing_after_a_movement():
    def sine(times, values):
        hum = 500 * np.sin(2 * np.pi * 50 * times)[:, None]
        return times, values / 100 + np.outer(np.sin(2 * np.pi * 123 * times), (20, 60)) + hum

    assert np.exp(features("emg", change=sine)[1][-1, :2]) == pytest.approx(np.array((20, 60)) * 2 / np.pi, rel=0.02)
    ticks, rows = features(
        "emg", change=lambda t, v: (t, 300 + (v - 300) * np.where(abs(t - 106) < 0.08, 8, 1)[:, None])
    )
    assert np.isnan(rows[(ticks > 106.1) & (ticks < 106.9)]).all() and np.isfinite(rows[ticks > 107.3]).all()


def test_the_heart_rate_is_found():
    assert np.exp(features("ecg")[1][-20:, 0]) == pytest.approx(75, abs=1)


@pytest.mark.parametrize(("trained_at", "rate"), [(1000, 1000), (1024, 1024), (2048, 2048), (1000, 1017)])
def test_line_noise_adds_nothing_to_emg_at_any_rate_that_fits(trained_at, rate):
    channels, times = [Channel("corrugator", "emg", "uV")], np.arange(6 * rate) / rate
    muscle, mains = np.random.default_rng(0).normal(0, 5, (len(times), 1)), np.sin(100 * np.pi * times)[:, None]
    wanted = ModelInput.of("emg", channels, trained_at + 0.02)
    quiet, noisy = (
        wanted.transform(channels, rate, 50).process(times, muscle + size * mains)[1][-1, 0] for size in (0, 100)
    )
    assert noisy == pytest.approx(quiet, abs=0.01) and f"at {trained_at} Hz" in str(wanted)
