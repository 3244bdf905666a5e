"""EEG cleaning and band power, against MNE and on planted signals."""

import mne
import numpy as np
import pytest
from scipy import signal

from affectrig.data.electrodes import frontal_pairs, standard_names
from affectrig_analysis.features.modalities.eeg import score as score_eeg
from affectrig_analysis.features.modalities.eeg_cleaning import EEG_PRESETS
from affectrig_signals.eeg.blinks import eye_activity, has_blink
from affectrig_signals.eeg.pipeline import preprocess
from tests.lab import needs_data
from tests.lab.eeg import EPOC, eye_state, gameemo
from tests.lab.scoring import features, reasons, recording_of, score_recording

BANDS = {"theta": (4, 8), "slow_alpha": (8, 10), "alpha": (8, 12), "beta": (12, 30)}


def eeg(values, names=EPOC, rate=128, unit="uV"):
    return recording_of(values, names, rate, "eeg", unit)


def clean(recording):
    return preprocess(recording, range(len(recording.channels)), EEG_PRESETS["default"].cleaning)


def power(values, low, high):
    hz, density = signal.welch(values, 128, nperseg=128, axis=0)
    return density[(hz > low) & (hz <= high)].mean(axis=0)


def mne_band_power(values, names, onsets, recipe):
    """Trials × channels × bands by MNE's filters and spectra, with the documented rejection of one-second windows.

    Also returns how many windows were rejected. Only the times of the blinks come from affectrig.
    """
    raw = mne.io.RawArray((values - values.mean(axis=0)).T, mne.create_info(names, 128, "eeg"), verbose="error")
    if recipe == "default":
        raw.filter(1, 45, h_trans_bandwidth=4, verbose="error")
    raw.filter(None, 30, h_trans_bandwidth=4, verbose="error")
    windows = mne.make_fixed_length_epochs(raw, 1, overlap=0.5, preload=True, verbose="error")
    amplitudes, starts = np.ptp(windows.get_data(), axis=2), windows.events[:, 0] / 128
    accepted = (amplitudes <= np.maximum(150, 5 * np.median(amplitudes, axis=0))).all(axis=1)
    if recipe == "default":
        accepted &= ~has_blink([eye_activity(eeg(raw.get_data().T, names), range(len(names)))], starts, starts + 1)
    density, hz = windows.compute_psd("welch", n_fft=128, verbose="error").get_data(return_freqs=True)
    bands = np.stack([density[..., (hz > low) & (hz <= high)].mean(axis=2) for low, high in BANDS.values()], axis=2)
    expected, rejected = np.full((len(onsets), len(names), len(BANDS)), np.nan), 0
    for trial, onset in enumerate(onsets):
        before, during = (accepted & (starts >= start) & (starts <= start + 4) for start in (onset - 5, onset))
        rejected += 18 - before.sum() - during.sum()
        if min(before.sum(), during.sum()) >= 5:
            baseline = np.log(bands[before].mean(axis=0)) if recipe == "default" else 0
            expected[trial] = np.log(bands[during].mean(axis=0)) - baseline
    return expected, rejected


@needs_data
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_band_power_of_real_eeg_agrees_with_mne_in_every_trial(recipe):
    """Three channels are too few for ICA, so that MNE can start from the very same signal."""
    names = ["F3", "F4", "O1"]
    values, onsets = gameemo()[:, [EPOC.index(name) for name in names]], np.arange(20, 280, 10)
    found = features(score_recording(score_eeg, eeg(values, names), onsets, 5, recipe=recipe), "eeg")
    expected, rejected = mne_band_power(values, names, onsets, recipe)
    assert rejected and np.isfinite(expected).mean() > 0.9
    columns = [f"{name}_{band}" for name in names for band in BANDS]
    assert found[columns].to_numpy(float) == pytest.approx(expected.reshape(len(onsets), -1), abs=1e-6, nan_ok=True)
    assert found["F3-F4_alpha"].tolist() == pytest.approx((found["F4_alpha"] - found["F3_alpha"]).tolist(), nan_ok=True)


@pytest.mark.parametrize(
    ("rate", "unit", "factor"), [(128, "uV", 1), (110, "mV", 1e-3), (250, "V", 1e-6), (1000.07, "", 3)]
)
def test_doubled_alpha_on_the_right_gives_ln_4_at_any_rate_and_unit(rate, unit, factor):
    time = np.arange(int(60 * rate)) / rate
    values = (
        np.random.default_rng(0).normal(0, 0.3, (len(time), 2)) + 4000 + 50 * np.sin(2 * np.pi * 50 * time)[:, None]
    )
    values += 10 * np.sin(2 * np.pi * 10 * time)[:, None] * (1 + np.outer((time >= 30) & (time < 35), [0, 1]))
    found = features(score_recording(score_eeg, eeg(values * factor, ["Fp1", "Fp2"], rate, unit), [30], 5), "eeg").iloc[
        0
    ]
    assert found[["Fp1_alpha", "Fp2_alpha", "Fp1-Fp2_alpha"]].tolist() == pytest.approx([0, *[np.log(4)] * 2], abs=0.02)


def test_of_two_channels_the_noisy_one_is_marked_bad_and_names_are_standard():
    values = np.random.default_rng(0).normal(0, [8, 250], (128 * 30, 2))
    assert list(clean(eeg(values, ["Fp1", "T8"])).bad_channels) == ["T8"]
    assert standard_names(["EEG FP1-Ref", "F3-A2", "Fp1-F3", "T3", "T7", "CZ"]) == [
        "Fp1",
        "F3",
        "Fp1-F3",
        "T3",
        "T7",
        "Cz",
    ]


def test_frontal_asymmetry_pairs_are_found_in_the_epocs_montage_and_in_others():
    assert frontal_pairs(EPOC) == [("AF3", "AF4"), ("F7", "F8"), ("F3", "F4"), ("FC5", "FC6")]
    assert frontal_pairs(["TP9", "af7", "AF8", "TP10", "Fz", "F3", "C3", "C4"]) == [("af7", "AF8")]


@needs_data
def test_the_four_spikes_in_real_eeg_are_detected_and_change_no_trial():
    values = eye_state()
    spikes, mended = [898, 10386, 11509, 13179], values.copy()
    mended[spikes] = (values[np.subtract(spikes, 1)] + values[np.add(spikes, 1)]) / 2
    assert clean(eeg(values)).spike_times == pytest.approx(np.divide(spikes, 128))
    found, expected = (
        score_recording(score_eeg, eeg(samples), np.arange(3, 113, 4), 2, baseline=2) for samples in (values, mended)
    )
    assert features(found, "eeg").shape == (28, 72) and not found.left_out
    assert np.percentile(np.abs(features(found, "eeg") - features(expected, "eeg")), 99) < 0.1


@needs_data
@pytest.mark.parametrize("name", ["G2", "G3"])
def test_blinks_added_to_real_eeg_are_removed_and_its_alpha_is_kept(name):
    values, rng = gameemo(name), np.random.default_rng(0)
    time, heights = np.arange(len(values)) / 128, np.array([150, 70, 60, 25, 8, 2, 1, 1, 2, 8, 25, 60, 70, 150])
    blinks = sum(rng.uniform(0.7, 1.3) * np.exp(-(((time - at) / 0.1) ** 2)) for at in rng.uniform(0, time[-1], 70))
    cleaned = clean(eeg(values + np.outer(blinks, heights))).recording.samples
    shape = mne.filter.filter_data(blinks, 128, 1, 30, verbose="error")
    assert np.abs(cleaned.T @ shape / (shape @ shape)).max() < 0.05 * 150
    assert power(cleaned, 8, 12) == pytest.approx(power(values, 8, 12), rel=0.1)


@needs_data
def test_muscle_bursts_are_removed_and_bad_channels_and_trials_are_named():
    values, rng = gameemo(), np.random.default_rng(0)
    bursts = signal.sosfilt(signal.butter(4, 20, "highpass", fs=128, output="sos"), rng.normal(0, 25, len(values)))
    added = np.outer(bursts * (np.arange(len(values)) // 128 % 7 == 0), np.isin(EPOC, ["T7", "FC5"]))
    beta = [power(clean(eeg(x)).recording.samples, 15, 30)[4] for x in (values, values + added)]
    assert beta[1] - beta[0] < 0.1 * power(added, 15, 30)[4]
    values[:, 6], values[:, 7] = 4100, rng.normal(0, 300, len(values))
    values[128 * 100 : 128 * 105] += 600 * np.sin(np.arange(640) / 5)[:, None] * rng.uniform(0.5, 1, 14)
    results = score_recording(score_eeg, eeg(values), [60, 100, 140], 5)
    told, found = reasons(results), features(results, "eeg")
    assert "flat" in told["EEG channel O1", None] and "noisy" in told["EEG channel O2", None]
    assert "artifact" in told["EEG", 1] and found.notna().sum(axis=1).tolist() == [64, 0, 64]


def test_steady_noise_shows_no_change_against_a_baseline_of_one_second():
    noise = np.random.default_rng(0).normal(0, 10, (128 * 4010, 1))
    results = score_recording(score_eeg, eeg(noise, ["Cz"]), np.arange(10, 4000, 6), 4, baseline=1)
    assert features(results, "eeg").mean().abs().max() < 0.1


@needs_data
def test_band_power_does_not_depend_on_rounding():
    """Another platform's arithmetic differs in the last digits, and an ICA that has not converged magnifies that."""
    values = gameemo()[: 128 * 150]
    rounded = values * (1 + 1e-7 * np.random.default_rng(0).normal(size=values.shape))
    first, second = (
        features(score_recording(score_eeg, eeg(samples), np.arange(10, 140, 15), 5), "eeg")
        for samples in (values, rounded)
    )
    assert (first - second).abs().max(axis=None) < 0.002


def test_eeg_by_the_second_follows_a_planted_change_of_alpha_on_one_side():
    rng, times = np.random.default_rng(0), np.arange(60 * 128) / 128
    values = rng.normal(0, 2, (len(times), 4)) + 10 * np.sin(2 * np.pi * 10 * times[:, None] + np.arange(4) * np.pi / 2)
    values[:, 0] *= np.where((times >= 26) & (times < 32), 2, 1)
    recording = recording_of(values, ["F3", "F4", "P3", "P4"], 128, "eeg", "uV")
    courses = {
        course.name: course.values
        for course in score_recording(score_eeg, recording, [20], 12, reference="recorded").courses
    }
    assert courses["eeg_left_frontal_alpha"] == pytest.approx([0] * 6 + [np.log(4)] * 6, abs=0.25)
    assert courses["eeg_right_frontal_alpha"] == pytest.approx([0] * 12, abs=0.25)
