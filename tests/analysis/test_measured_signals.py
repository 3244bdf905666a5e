"""An artifact or dropout removes the measures that overlap it, and biases no others."""

import mne
import numpy as np
import pandas as pd
import pytest

from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_signals.windows import count_in_windows, window_slice
from tests.lab import needs_data
from tests.lab.eeg import EPOC, eye_state
from tests.lab.scoring import features, reasons, recording_of, score_recording

LPP = {"channels": "O1", "band": [0.1, 30], "window": [0.4, 1], "baseline": [-0.2, 0]}
ALPHA = {"channels": "O1", "statistic": "power", "band": [8, 13]}


def measured(values, onsets, seconds, measure, names=("O1",), rate=128):
    recording = recording_of(np.reshape(values, (len(values), -1)), names, rate, "eeg", "uV")
    results = score_recording(score_measures, recording, onsets, seconds, measures={"m": measure | {"blocks": "b"}})
    return features(results, "measures")["m"].to_numpy(float), reasons(results)


TIMES = np.arange(200 * 250) / 250
FAULTS = {
    "dropout": lambda clean: np.where(abs(TIMES - 100.5) < 0.5, 0, clean),
    "step": lambda clean: clean + 3000 * (TIMES > 100),
    "pop": lambda clean: clean + 1000 * (TIMES > 100) * np.exp(-abs(TIMES - 100) / 0.5),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("offset", "hum"), [(4000, 0), (300, 0), (0, 200)])
def test_a_large_artifact_does_not_drift_into_other_trials(offset, hum, fault):
    onsets = [90, 93, 96, 99.5, 104, 107, 110]
    clean = offset + np.random.default_rng(0).normal(0, 5, len(TIMES)) + hum * np.sin(2 * np.pi * 50.02 * TIMES)
    (expected, _), (found, told) = (measured(x, onsets, 2, LPP, rate=250) for x in (clean, FAULTS[fault](clean)))
    assert np.delete(found, 3) == pytest.approx(np.delete(expected, 3), abs=1) and list(told) == [("m", 3)]


def test_a_blink_stays_out_of_a_fast_band_and_a_gaze_shift_stays_in_the_eog():
    noise, step = np.random.default_rng(0).normal(0, 5, len(TIMES)), 600 * (abs(TIMES - 101.4) < 1.4)
    blink = 900 * np.exp(-(((TIMES - 100.7) / 0.1) ** 2))
    assert abs(measured(noise + blink, [100], 2, LPP | {"band": [8, 12], "ocular": "none"}, rate=250)[0].item()) < 1
    gaze = recording_of((noise + step)[:, None], ["O1"], 250, "eog", "uV")
    results = score_recording(
        score_measures, gaze, [99.9], 2, measures={"m": LPP | {"band": [0.05, 30], "blocks": "b"}}
    )
    assert features(results, "measures")["m"].item() == pytest.approx(600, rel=0.02)


def test_saturated_emg_causes_no_filter_ringing_in_a_measure():
    values = np.random.default_rng(0).normal(0, 5, 40_000)
    values[17_000:18_350] = 187_500
    frown = {"m": {"channels": "corrugator", "baseline": [-1, 0], "blocks": "b"}}
    recording = recording_of(values[:, None], ["corrugator"], 1000, "emg", "uV")
    results = score_recording(score_measures, recording, [19.75], 4, measures=frown)
    assert features(results, "measures")["m"].item() == pytest.approx(0, abs=0.3)


def test_a_large_blink_elsewhere_costs_an_average_referenced_trial_nothing():
    values = np.random.default_rng(0).normal(0, 5, (len(TIMES), 16))
    values[:, 1] += 900 * np.exp(-(((TIMES - 100.2) / 0.1) ** 2))
    names = ["O1", *(f"E{number}" for number in range(15))]
    uncorrected = LPP | {"reference": "average", "ocular": "none"}
    assert np.isfinite(measured(values, [100], 2, uncorrected, names, 250)[0]).all()


@needs_data
def test_real_spikes_leave_the_other_trials_within_a_few_microvolts():
    raw = pd.Series(eye_state()[:, EPOC.index("O1")])
    bridged = raw.mask((raw - raw.median()).abs() > 1000).interpolate()
    found, expected = (measured(x.to_numpy(), np.arange(2, 114, 2), 1, LPP)[0] for x in (raw, bridged))
    assert np.isfinite(found).sum() >= 50 and np.nanmax(np.abs(found - expected)) < 2.5


def test_an_average_reference_is_mnes_and_goes_without_a_noisy_channel():
    names, rng = ["O1", "O2", "F3", "F4", "T7", "T8"], np.random.default_rng(0)
    values = rng.normal(0, 5, (60 * 128, 6)) * [1, 1, 1, 1, 40, 1]
    raw = mne.io.RawArray(values.T, mne.create_info(names, 128, "eeg"), verbose="error")
    raw.info["bads"] = ["T7"]
    theirs = raw.set_eeg_reference("average", verbose="error").get_data("O1", 20 * 128, 21 * 128).mean()
    found, told = measured(values, [20], 1, {"channels": "O1", "reference": "average"}, names)
    assert found.item() == pytest.approx(theirs) and "noisy" in told["T7 in the average reference of m", None]


def test_power_is_unbiased_against_a_short_baseline_and_keeps_its_band_at_a_measured_rate():
    noise = np.random.default_rng(0).normal(0, 10, 3000 * 128)
    for before, during in ((1, 3), (4, 1)):
        change, _ = measured(noise, np.arange(5, 2990, 5), during, ALPHA | {"band": [8, 10], "baseline": [-before, 0]})
        assert change.mean() == pytest.approx(0, abs=0.08)
    tones = {rate: 10 * np.sin(2 * np.pi * 8.2 * np.arange(9000) / rate) for rate in (127.8, 128, 128.2)}
    assert np.ptp([measured(tone, [5], 60, ALPHA, rate=rate)[0] for rate, tone in tones.items()]) < 0.03


def test_a_high_band_keeps_its_edges_at_a_measured_rate():
    tones = {rate: 10 * np.sin(2 * np.pi * 40.2 * np.arange(9000) / rate) for rate in (127.8, 128, 128.2)}
    gamma = ALPHA | {"band": [40, 44]}
    assert np.ptp([measured(tone, [5], 60, gamma, rate=rate)[0] for rate, tone in tones.items()]) < 0.1


def test_a_window_includes_its_start_and_excludes_its_end_however_they_were_rounded():
    times = np.arange(10) / 10
    for error in (-1e-12, 0, 1e-12):
        assert window_slice(times, (0.3 + error, 0.6 + error)) == slice(3, 6)
        assert count_in_windows(times, times + error, times + 0.1 + error).tolist() == [1] * 10
