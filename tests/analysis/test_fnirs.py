"""Tests fNIRS scoring on planted responses and on real recordings."""

from dataclasses import replace

import mne
import numpy as np
import pytest
from mne.preprocessing import nirs
from scipy import stats

from affectrig import read
from affectrig.config.scoring import Scoring
from affectrig_analysis.features.modalities.fnirs import fnirs_preset
from affectrig_analysis.features.modalities.fnirs import score as score_fnirs
from affectrig_signals.fnirs.cleaning import FnirsParameters, clean_fnirs
from affectrig_signals.fnirs.response import expected_response, summary_features
from tests.lab import DATA, needs_data
from tests.lab.scoring import features, reasons, recording_of, score_recording

PRAHL = np.array([[390, 1102.2], [1058, 691.32]])
"""The extinction coefficients of HbO and HbR at 730 and 850 nm, in 1/(M·cm)."""
ONSETS, SIZES = np.arange(60, 560, 50), np.tile([1.0, 0.4], 5)


def planted(times):
    hbo = sum(size * expected_response(times, onset, onset + 5) for onset, size in zip(ONSETS, SIZES, strict=True))
    return np.column_stack([hbo, -0.3 * hbo]) + np.random.default_rng(0).normal(0, 0.003, (len(times), 2))


def light(times, micromolar):
    density = micromolar * 1e-6 @ PRAHL.T * np.log(10) * 2.5 * 6
    ambient = 200 + 50 * np.sin(times / 9)
    return density, np.column_stack([1500 * np.exp(-density) + ambient[:, None], ambient])


def test_the_double_gamma_is_spms():
    from nilearn.glm.first_level import spm_hrf

    times, theirs = np.arange(0, 32, 0.02), spm_hrf(1, oversampling=50)
    ours = expected_response(times, 0, 0.02)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.999 and ours.sum() == pytest.approx(1, abs=0.01)


def test_light_density_and_haemoglobin_give_the_planted_micromolars_at_irregular_times():
    times = np.cumsum(np.random.default_rng(1).uniform(0.2, 0.3, 2500))
    density, intensity = light(times, planted(times))
    forms = {
        "intensity": (intensity, ["S1_D1 730", "S1_D1 850", "S1_D1 ambient"]),
        "od": (density, ["S1_D1 730", "S1_D1 850"]),
        "mM": (planted(times)[:, ::-1] / 1000, ["S1_D1_HbR", "S1_D1_HbO"]),
    }
    mean = expected_response(np.arange(4, 12, 0.01), 0, 5).mean()
    for unit, (values, names) in forms.items():
        recording = recording_of(values, names, 4, "fnirs", unit, times, spacing_mm=25)
        results = score_recording(score_fnirs, recording, ONSETS, 5, features=["glm"])
        found, betas = features(results, "fnirs"), features(results, "fnirs_glm")
        assert found.shape == (10, 24) and found["S1_D1_hbo_mean"].tolist() == pytest.approx(mean * SIZES, abs=0.03)
        assert found["S1_D1_oxy_max"].tolist() == pytest.approx((1.3 / 0.7 * found["S1_D1_hbt_max"]).tolist(), rel=0.03)
        assert betas.to_numpy() == pytest.approx(np.outer(SIZES, [1, -0.3]), abs=0.02)


def other_response(times, onset, peak, width):
    """A response to a 5 s stimulus from a Gaussian kernel, with no undershoot. It shares no code with the scoring."""
    return stats.norm.cdf(times - onset, peak, width) - stats.norm.cdf(times - onset - 5, peak, width)


@pytest.mark.parametrize(("peak", "width"), [(4, 1.5), (7.5, 2.5)], ids=["early and narrow", "late and broad"])
def test_a_response_of_another_shape_keeps_its_size_and_the_ratio_of_its_conditions(peak, width):
    times = np.arange(2500) / 4
    hbo = sum(size * other_response(times, onset, peak, width) for onset, size in zip(ONSETS, SIZES, strict=True))
    micromolar = np.column_stack([hbo, -0.3 * hbo]) + np.random.default_rng(0).normal(0, 0.003, (len(times), 2))
    names = ["S1_D1 730", "S1_D1 850", "S1_D1 ambient"]
    recording = recording_of(light(times, micromolar)[1], names, 4, "fnirs", "intensity", spacing_mm=25)
    results = score_recording(score_fnirs, recording, ONSETS, 5, features=["glm"])
    found, window = features(results, "fnirs"), other_response(np.arange(4, 12, 0.25), 0, peak, width)
    assert found["S1_D1_hbo_mean"].tolist() == pytest.approx(window.mean() * SIZES, abs=0.03)
    assert found["S1_D1_hbr_mean"].tolist() == pytest.approx(-0.3 * window.mean() * SIZES, abs=0.01)
    assert found["S1_D1_hbo_max"].tolist() == pytest.approx(window.max() * SIZES, abs=0.04)
    # The GLM assumes the double gamma, so another shape may shrink its betas, but must shrink all of them alike.
    gains = features(results, "fnirs_glm")["S1_D1_hbo_beta"] / SIZES
    assert 0.6 < gains.mean() < 1.1 and gains.tolist() == pytest.approx([gains.mean()] * len(SIZES), rel=0.1)


def test_motion_is_repaired_and_an_optode_with_no_pulse_is_named():
    rng, times = np.random.default_rng(0), np.arange(0, 620, 0.1)
    slow = np.cumsum(rng.normal(0, 0.01, (len(times), 1)), axis=0) * [1, -0.3]
    beating = planted(times) + slow + np.outer(np.sin(2 * np.pi * 1.1 * times), [0.3, 0.1])
    good, loose = light(times, beating)[1][:, :2], 1000 + rng.normal(0, 3, (len(times), 2))
    shifted = good * np.where(times > ONSETS[3] + 2, 0.9, 1)[:, None]
    names = [f"S1_D{optode} {nm}" for optode in (1, 2, 3) for nm in (730, 850)]
    recording = recording_of(np.hstack([good, shifted, loose]), names, 10, "fnirs", "intensity", spacing_mm=25)
    errors = []
    for correct_motion in (False, True):
        results = score_recording(score_fnirs, recording, ONSETS, 5, motion_correction=correct_motion)
        errors.append((features(results, "fnirs").eval("S1_D1_hbt_mean - S1_D2_hbt_mean")).abs().max())
    assert errors[1] < 0.1 * errors[0] and "no pulse" in reasons(results)["fNIRS optode S1_D3", None]


def test_the_papers_ica_keeps_the_component_that_follows_the_stimuli():
    rng, times = np.random.default_rng(0), np.arange(0, 620, 0.25)
    response, other = planted(times)[:, 0], np.sign(np.sin(times / 7.3))
    mixed = np.column_stack([response + other, 0.5 * response - other]) + rng.normal(0, 0.01, (len(times), 2))
    names = [f"S1_D{optode} {kind}" for kind in ("hbo", "hbr") for optode in (1, 2)]
    recording = recording_of(np.hstack([mixed, -mixed]), names, 4, "fnirs", "uM")
    cleaned = clean_fnirs(recording, [(t, t + 5) for t in ONSETS], fnirs_preset(Scoring(recipe="paper")).cleaning)
    assert (
        np.corrcoef(cleaned.segments[0].filtered[0, 0], response)[0, 1]
        > 0.95
        > np.corrcoef(mixed[:, 0], response)[0, 1]
    )


@needs_data
@pytest.mark.parametrize(("run", "best", "t"), [("06", "S3_D5", 7.5), ("08", "S1_D1", 9.9)])
def test_real_haemoglobin_is_mnes_and_shows_the_known_response(run, best, t):
    path = DATA / "fnirs" / f"neuro_run{run}.snirf"
    contents, theirs = (
        read(path),
        nirs.beer_lambert_law(nirs.optical_density(mne.io.read_raw_snirf(path, verbose="error"))),
    )
    for correct_motion, tolerance in ((True, 0.25), (False, 0.02)):
        cleaned = clean_fnirs(contents[0], [], FnirsParameters(correct_motion=correct_motion))
        (segment,), names = cleaned.segments, [optode.name for optode in cleaned.optodes]
        times = segment.times - segment.times[0]  # the known values are MNE's, which starts every file at 0
        windows = [[np.searchsorted(times, e.time + np.array(w)) for w in ((4, 12), (-5, 0))] for e in contents.events]
        means = np.array([[segment.filtered[:, 0, a:b].mean(axis=1) for a, b in trial] for trial in windows])
        found = stats.ttest_rel(means[:, 0], means[:, 1]).statistic
        assert names[found.argmax()] == best and found.max() == pytest.approx(t, rel=tolerance)
    expected = 1e6 * np.array([theirs.get_data([f"{name} hbo", f"{name} hbr"]) for name in names])
    assert np.abs(segment.unfiltered - expected).max() < 0.01 * expected.std()


@needs_data
def test_dead_dark_and_saturated_cobi_optodes_are_left_out_by_name():
    recording = read(DATA / "formats" / "cobi" / "test1.nir")[0]
    samples = recording.samples.copy()
    samples[:, 3 * 10 + 2] = np.minimum(samples[:, 3 * 10 + 2] + 900, 4000)
    samples[(recording.times > 205) & (recording.times < 208), 3 * 12] = 4095
    results = score_recording(score_fnirs, replace(recording, samples=samples), [100, 200, 300], 5)
    told = {what.removeprefix("fNIRS optode S1_D"): reason for (what, _), reason in reasons(results).items()}
    assert told == dict.fromkeys("135", "it is dead") | {"2": "it gets too little light", "11": "it is saturated"} | {
        "13": "the signal is saturated"
    }
    assert features(results, "fnirs").notna().sum(axis=1).tolist() == [11 * 24, 10 * 24, 11 * 24]


def test_half_the_path_factor_doubles_the_concentrations():
    times = np.arange(2500) / 4
    recording = recording_of(
        light(times, planted(times))[0], ["S1_D1 730", "S1_D1 850"], 4, "fnirs", "od", spacing_mm=25
    )
    usual, halved = (
        features(score_recording(score_fnirs, recording, ONSETS, 5, path_factor=f), "fnirs") for f in (6, 3)
    )
    assert halved["S1_D1_hbo_mean"].tolist() == pytest.approx((2 * usual["S1_D1_hbo_mean"]).tolist(), rel=1e-3)


def test_a_response_that_lasts_for_a_film_keeps_its_size_and_stays_out_of_the_next():
    times, onsets = np.arange(5200) / 4, 100 + 220 * np.arange(5)
    response = expected_response(times, onsets[2], onsets[2] + 170)
    values = np.c_[response + 5 * np.exp(-times / 200), -response / 3] + np.random.default_rng(0).normal(
        0, 0.02, (len(times), 2)
    )
    results = score_recording(
        score_fnirs, recording_of(values, ["S1_D1 hbo", "S1_D1 hbr"], 4, "fnirs", "uM"), onsets, 170
    )
    assert features(results, "fnirs")["S1_D1_hbo_mean"].tolist() == pytest.approx([0, 0, 1, 0, 0], abs=0.04)
    assert "polynomial drift" in results.methods[-1]


def test_the_six_statistics_of_hbo_hbr_hbt_and_oxygenation():
    found = summary_features("a", np.array([[1.0, 2, 6], [0, -1, -2]]))
    assert [found[f"a_hbo_{name}"] for name in ("mean", "median", "sd", "max", "min", "range")] == pytest.approx(
        [3, 2, 7**0.5, 6, 1, 5]
    )
    assert (found["a_hbt_max"], found["a_oxy_max"], found["a_hbr_min"], len(found)) == (4, 8, -2, 24)


def test_fnirs_by_the_second_allows_for_the_delay_of_the_response():
    times = np.arange(2000) / 10
    hbo = np.exp(-(((times - 111) / 4) ** 2))
    values = np.column_stack([hbo, -hbo / 3]) + np.random.default_rng(0).normal(0, 0.01, (2000, 2))
    recording = recording_of(values, ["S1_D1 hbo", "S1_D1 hbr"], 10, "fnirs", "uM")
    courses = {course.name: course.values for course in score_recording(score_fnirs, recording, [100.5], 15).courses}
    assert courses["fnirs_hbo"].argmax() == courses["fnirs_hbr"].argmin() == 6
