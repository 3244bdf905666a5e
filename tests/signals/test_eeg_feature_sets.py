"""The optional EEG feature sets, on sines and noise whose values are known."""

import numpy as np
import pytest

from affectrig_signals.eeg.feature_sets import beta_alpha, emd, haf, hoc, statistics, wavelet

TIME = np.arange(128 * 8) / 128


def sine(hz):
    return np.sin(2 * np.pi * hz * TIME + 0.3)


def test_the_six_statistics_of_a_sine():
    found, step = statistics.features(3 + 2 * sine(5), 128), np.pi * 5 / 128
    first, second = 8 / np.pi * np.sin(step), 8 / np.pi * np.sin(2 * step)
    expected = [3, np.sqrt(2), first, second, first / np.sqrt(2), second / np.sqrt(2)]
    assert list(found.values()) == pytest.approx(expected, rel=0.005)


def test_wavelet_energy_lies_in_a_sines_level_and_entropy_tells_a_click_from_a_tone():
    tone, click = wavelet.features(2 * sine(11.5), 128), wavelet.features(1.0 * (TIME == 4), 128)
    energies = np.exp([tone[f"d{level}_energy"] for level in (4, 3, 2)])
    assert energies.sum() == pytest.approx(2, rel=0.01) and energies[1] > 0.8 * 2
    assert (
        tone["d3_entropy"] == pytest.approx(1 + (np.log(2) - 1) / np.log(128), abs=0.01) and click["d3_entropy"] < 0.35
    )


def test_crossings_of_white_noise_and_of_a_tone():
    """By Rice's formula: the differences of white noise have the correlations 0, −1/2, −2/3 …"""
    noise = np.random.default_rng(0).normal(size=100_000)
    expected = [np.arccos(-order / (order + 1)) / np.pi for order in range(10)]
    assert hoc.crossings(noise, 1) == pytest.approx(expected, abs=0.005)
    found = hoc.features(sine(10) + sine(21), 128)
    assert [found["alpha_hoc1"], found["alpha_hoc2"], found["beta_hoc1"]] == pytest.approx([20, 20, 42], abs=0.6)


def test_empirical_modes_keep_a_tone_and_drop_the_noise():
    noise = np.random.default_rng(0).normal(0, 0.3, (20, len(TIME)))
    assert np.mean([emd.features(row, 128)["modes"] for row in noise]) < 0.5
    assert emd.features(2 * sine(6) + noise[0], 128)["sd"] == pytest.approx(np.sqrt(2), rel=0.1)
    assert emd.features(9 * sine(10) + 0.3 * sine(3) + sine(1), 128)["sd"] > 6
    found = haf.features(sine(24) + sine(5), 128)
    assert [found["modes1_hoc1"], found["modes2_hoc1"]] == pytest.approx([48, 10], abs=0.6)


def test_the_beta_to_alpha_ratio_of_two_tones():
    assert beta_alpha.features(3 * sine(20) + 2 * sine(10), 128)["beta_alpha"] == pytest.approx(9 / 4, rel=0.01)
