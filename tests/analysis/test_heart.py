"""Heart rate and its variability from the ECG and the pulse, on public recordings and on planted beats."""

import neurokit2
import numpy as np
import pandas as pd
import pytest

from affectrig_analysis.features.modalities.ecg import score as score_heart
from affectrig_signals.ecg import find_beats
from tests.lab import DATA, needs_data
from tests.lab.scoring import features, measure_channel, recording_of, score_recording


@needs_data
def test_mit_bih_100_gives_its_labelled_beats_and_their_variability():
    ecg = pd.read_csv(DATA / "eda-ecg" / "mitbih_100_mlii_360hz.csv.gz")["ecg_mV"].to_numpy()
    labelled, beats = pd.read_csv(DATA / "eda-ecg" / "mitbih_100_beats.csv")["sample"], find_beats(ecg, 360, 60)
    hits = (np.abs(beats.positions - labelled.to_numpy()[:, None]).min(axis=1) < 0.05 * 360).sum()
    measures = {name: {"statistic": name} for name in ("rmssd", "sdnn")}
    found = measure_channel(ecg, 360, "ecg", [0], len(ecg) / 360 - 0.1, **measures)[0]
    assert hits >= 0.995 * max(len(labelled), len(beats.positions))
    assert found.iloc[0].tolist() == pytest.approx([27.5, 36.0], rel=0.1)


def heartbeats(beats, rate, seconds):
    """A narrow R wave at each of these times, with a T wave after it."""
    since = np.arange(seconds * rate)[:, None] / rate - beats
    waves = np.exp(-((since / 0.015) ** 2)) + 0.2 * np.exp(-(((since - 0.25) / 0.05) ** 2))
    return waves.sum(axis=1) + np.random.default_rng(0).normal(0, 0.005, len(since))


def beat_times(interval_at, seconds):
    beats = [0.5]
    while beats[-1] < seconds:
        beats.append(beats[-1] + interval_at(beats[-1]))
    return np.array(beats)


@pytest.mark.parametrize(("rate", "swing"), [(100, 0.02), (500, 0.15)])
def test_sinus_arrhythmia_gives_its_power_with_or_without_a_premature_beat(rate, swing):
    beats = beat_times(lambda time: 0.9 + swing * np.sin(2 * np.pi * 0.2 * time), 200)
    intervals = 1000 * np.diff(beats)
    expected = [np.sqrt(np.mean(np.diff(intervals) ** 2)), intervals.std(), (1000 * swing) ** 2 / 2]
    beats[100] -= 0.3
    measures = {name: {"statistic": name} for name in ("rmssd", "sdnn", "hf_power")}
    found = measure_channel(heartbeats(beats, rate, 200), rate, "ecg", [10], 180, **measures)[0]
    assert found.iloc[0].tolist() == pytest.approx(expected, rel=0.07)
    short = measure_channel(heartbeats(beats, rate, 200), rate, "ecg", [10], 30, **measures)[1]
    assert short == {("hf_power", 0): "hf_power needs 60 s"}


def test_deceleration_and_acceleration_are_the_extreme_half_seconds_against_the_second_before():
    bpm = lambda time: np.interp(time, [30, 30.2, 32.3, 32.5, 36, 36.2], [70, 64, 64, 74, 74, 70])  # noqa: E731
    ecg = heartbeats(beat_times(lambda time: 60 / bpm(time), 60), 250, 60)
    found = measure_channel(
        ecg, 250, "ecg", [30], 6, down={"statistic": "deceleration"}, up={"statistic": "acceleration"}
    )[0]
    assert found.iloc[0].tolist() == pytest.approx([-6, 4], abs=0.3)


@needs_data
@pytest.mark.parametrize(("person", "sign"), [(1, 1), (2, -1)])
def test_a_real_pulse_gives_the_heart_rate_of_the_ecg_beside_it(person, sign):
    signals, onsets = pd.read_csv(DATA / "case-physio" / f"sub_{person}_physiology.csv.gz"), np.arange(20, 960, 10)
    pulse = sign * signals["bvp"]
    rates = [
        measure_channel(x, 100, kind, onsets, 10, m={})[0]["m"] for x, kind in ((signals["ecg"], "ecg"), (pulse, "ppg"))
    ]
    assert rates[1].notna().mean() > 0.8 and (rates[0] - rates[1]).abs().quantile(0.95) < 1
    results = score_recording(score_heart, recording_of(pulse.to_numpy()[:, None], ["p"], 100, "ppg", ""), onsets, 4)
    assert features(results, "ecg")["heart_rate_change"].notna().mean() > 0.8 and "pulse" in results.methods[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pulse_from_a_sensor_with_a_high_pass_filter_is_found_either_way_up(sign):
    """Such a pulse falls faster than it rises, into a dip before its dicrotic wave."""
    beats = beat_times(lambda time: 1 + 0.05 * np.sin(time), 60)
    since = np.arange(6000)[:, None] / 100 - beats
    waves = ((1, 0, 0.08), (-0.5, 0.16, 0.09), (0.25, 0.36, 0.07), (-0.3, 0.52, 0.12))
    pulse = sum(size * np.exp(-(((since - delay) / width) ** 2)) for size, delay, width in waves).sum(axis=1)
    found = find_beats(sign * pulse, 100, 50, is_pulse=True).positions / 100
    assert found[:55].tolist() == pytest.approx(beats[:55], abs=0.02)


def test_noise_has_no_pulse_and_no_variability():
    noise = np.random.default_rng(0).normal(size=20_000)
    for kind in ("ecg", "ppg"):
        assert measure_channel(noise, 100, kind, [10], 150, m={"statistic": "rmssd"})[0]["m"].isna().all()
    pulse = neurokit2.ppg_simulate(60, 64, heart_rate=66, random_state=0)
    assert measure_channel(pulse, 64, "ppg", [10], 40, m={})[0]["m"].item() == pytest.approx(66, abs=2)


def test_heart_rate_follows_another_simulator_either_way_up_and_noise_has_none():
    ecg = neurokit2.ecg_simulate(60, sampling_rate=250, heart_rate=72, random_state=1)
    assert [np.nanmean(find_beats(sign * ecg, 250, 50).heart_rate(len(ecg))) for sign in (1, -1)] == pytest.approx(
        [72, 72], abs=1
    )
    assert np.isnan(find_beats(np.random.default_rng(0).normal(size=75_000), 250, 50).heart_rate(75_000)).mean() > 0.95
