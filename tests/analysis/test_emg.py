import mne
import numpy as np
import pytest

from affectrig import Recording, read
from affectrig.data.channels import Channel
from affectrig.store.attempts import Attempt
from affectrig.store.plan import Trial
from affectrig_signals.emg.muscles import muscles
from affectrig_signals.emg.responses import emg_response
from tests.lab import DATA, needs_data

TRIAL = Trial(block="b", number=1, stimulus=None, steps=[{"baseline": 2}, {"stimulus": 2}])
NOISE = np.random.default_rng(0).normal(0, 5, 20_000)


def attempt_at(onset):
    return Attempt("run", TRIAL, status="complete", onsets={0: onset - 2, 1: onset}, offsets={0: onset, 1: onset + 2})


def muscle(values, rate, kind="emg", unit="uV", segments=None):
    times = np.arange(len(values)) / rate
    recording = Recording(
        "amp", times, values[:, None], [Channel("m", kind, unit)], rate, segments or [slice(0, len(times))]
    )
    return muscles([recording])[0]


def response(channel, onset, mains, baseline=2):
    return emg_response(channel, (onset - baseline, onset), (onset, onset + 2), mains)


def tone(rate=1000, mains=50):
    """A 130 Hz tone that doubles from 10 to 12 s, under mains hum, drift and an offset."""
    time = np.arange(20 * rate) / rate
    signal = np.where((time >= 10) & (time < 12), 20, 10) * np.sin(2 * np.pi * 130.7 * time)
    return signal + 100 * np.sin(2 * np.pi * mains * time) + 300 * np.sin(time) + 5000


@pytest.mark.parametrize(("rate", "mains"), [(1000, 50), (2048, 60), (500, 50)])
def test_a_doubled_amplitude_gives_ln_2_whatever_the_hum_and_drift(rate, mains):
    result = response(muscle(tone(rate, mains) / 1000, rate, unit="mV"), 10, mains)
    assert result.log_ratio == pytest.approx(np.log(2), abs=0.01)
    assert result.change_uv == pytest.approx(10 * 2 / np.pi, rel=0.02)


def test_line_noise_is_removed_even_if_the_rig_names_the_other_mains_frequency():
    assert response(muscle(tone(mains=60), 1000), 10, 50).log_ratio == pytest.approx(np.log(2), abs=0.01)


def test_a_harmonic_of_the_mains_hides_no_response():
    values = tone() + 40 * np.sin(2 * np.pi * 150.05 * np.arange(20_000) / 1000) + NOISE / 20
    assert response(muscle(values, 1000), 10, 50).log_ratio == pytest.approx(np.log(2), abs=0.02)


def test_line_noise_and_saturation_beside_a_gap_are_not_taken_for_activity():
    humming = NOISE + 300 * np.sin(2 * np.pi * 50.03 * np.arange(20_000) / 1000 + 1)
    cut = muscle(humming, 1000, segments=[slice(0, 7950), slice(7950, 20_000)])
    assert response(cut, 10, 50).log_ratio == pytest.approx(0, abs=0.06)
    railed = np.where(abs(np.arange(20_000) - 7450) < 450, 187_500, NOISE)
    cut = muscle(railed, 1000, segments=[slice(0, 7000), slice(7000, 20_000)])
    assert response(cut, 10, 50).log_ratio == pytest.approx(0, abs=0.06)
    assert response(cut, 9.85, 50).rejection == "the signal is saturated", "its last 50 ms are inside"


def test_an_unknown_unit_gives_no_microvolts():
    result = response(muscle(tone(), 1000, unit=""), 10, 50)
    assert result.change_uv is None and result.log_ratio


def test_a_fault_costs_only_the_trial_that_it_touches():
    values = tone()
    values[12_100:14_000] = 187_500
    assert response(muscle(values, 1000), 10, 50).log_ratio == pytest.approx(np.log(2), abs=0.03)
    assert response(muscle(values, 1000), 14, 50).rejection == "the signal is flat"
    broken = muscle(tone(), 1000, segments=[slice(0, 9000), slice(9000, 20_000)])
    assert response(broken, 10, 50).rejection == "the recording has a gap"
    assert response(broken, 10, 50, baseline=0.9).log_ratio == pytest.approx(np.log(2), abs=0.03)


@needs_data
def test_real_raw_emg_agrees_with_mnes_filters():
    values = read(DATA / "emg-mimicry" / "09_FMOV_preprocessed.txt", rate=100)[0].samples[:, 2]
    iir = {"order": 4, "ftype": "butter"}
    amplitude = np.abs(mne.filter.filter_data(values, 100, 20, 45, method="iir", iir_params=iir, verbose="error"))
    for onset in range(20, 240, 20):
        rest, during = (amplitude[100 * start : 100 * start + 200].mean() for start in (onset - 2, onset))
        result = response(muscle(values, 100, unit="mV"), onset, 50)
        assert (result.log_ratio, result.change_uv) == pytest.approx(
            (np.log(during / rest), 1000 * (during - rest)), abs=1e-3
        )


@needs_data
def test_the_published_mimicry_effect_comes_out_of_the_rectified_columns():
    effects = []
    for path in (DATA / "emg-mimicry").iterdir():
        samples = read(path, rate=100)[0].samples
        corrugator = muscle(samples[:, 4], 100, "emg-envelope", "mV")
        means = []
        for line in samples[:, 5:7].T:
            edges = np.flatnonzero(np.diff((line > line.max() / 2).astype(int)) < 0) + 1
            means.append(np.mean([response(corrugator, e / 100 + 1.999, 50).log_ratio for e in edges]))
        effects.append(means[1] - means[0])
    assert np.mean(effects) == pytest.approx(-0.112, abs=0.001)
