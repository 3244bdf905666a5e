"""Skin conductance responses and the heart, on public recordings and on planted signals."""

import neurokit2
import numpy as np
import pandas as pd
import pytest

from affectrig import read
from affectrig.config.measures import Measure
from affectrig_analysis import score
from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_analysis.features.modalities.ecg import score as score_heart
from affectrig_signals.ecg import find_beats
from tests.lab import DATA, needs_data, planted
from tests.lab.scoring import features, findings_of, reasons, recording_of
from tests.lab.studies import affectrig, write


def measured(values, rate, kind, onsets, seconds, **measures):
    recording = recording_of(np.asarray(values)[:, None], [kind], rate, kind, {"eda": "uS", "ecg": "mV"}.get(kind, ""))
    measures = {name: measure | {"channels": kind, "blocks": "b"} for name, measure in measures.items()}
    results = findings_of(score_measures, recording, onsets, seconds, measures=measures)
    return features(results, "measures").astype(float), reasons(results)


def skin(times, responses, level=5):
    """Bateman functions, each with its onset and its trough-to-peak amplitude."""
    values = level + np.random.default_rng(0).normal(0, 0.003, len(times))
    for onset, amplitude in responses:
        since = np.clip(times - onset, 0, None)
        shape = np.exp(-since / 3) - np.exp(-since / 0.8)
        values += amplitude * shape / shape.max()
    return values


@needs_data
def test_responses_in_the_mimicry_study_have_the_known_means_and_are_never_negative():
    means = []
    for path in (DATA / "emg-mimicry").iterdir():
        samples = read(path, rate=100)[0].samples
        ends = [np.flatnonzero(np.diff((line > line.max() / 2).astype(int)) < 0) + 1 for line in samples.T[5:8]]
        labels = np.repeat(["angry", "happy", "neutral"], list(map(len, ends)))
        found, _ = measured(samples[:, 0], 100, "eda", np.concatenate(ends) / 100 + 2, 2, scr={"statistic": "scr"})
        assert not (found["scr"] < 0).any() and found["scr"].isna().all() == path.name.startswith("25")
        assert (found["scr_amplitude"].dropna() >= 0.02).all() and found["scr_latency"].dropna().between(1, 4).all()
        means.append(found["scr"].groupby(labels).mean())
    assert pd.DataFrame(means).mean().tolist() == pytest.approx([0.033, 0.016, 0.025], abs=0.01)


@needs_data
@pytest.mark.parametrize("statistic", ["scr", "phasic"])
def test_the_two_negative_pictures_give_the_two_largest_responses(statistic):
    values = pd.read_csv(DATA / "eda-ecg" / "bio_eventrelated_100hz.csv.gz")["EDA"]
    found = measured(values, 100, "eda", np.array([1024, 4958, 9224, 12984]) / 100, 3, m={"statistic": statistic})[0]
    assert found["m"][[0, 3]].min() > 5 * found["m"][[1, 2]].max() >= 0


@pytest.mark.parametrize(("rate", "drift"), [(4, 0), (100, 0.002), (1000, -0.01)])
def test_a_response_counts_by_its_onset_and_its_size(rate, drift):
    times, onsets = np.arange(160 * rate) / rate, 10 + 25 * np.arange(6)
    responses = [(11.8, 0.5), (38.5, 0.2), (60.2, 0.5), (90, 0.5), (112, 0.005), (135.3, 0.3), (137.5, 0.6)]
    found = measured(skin(times, responses) + drift * times, rate, "eda", onsets, 6, m={"statistic": "scr"})[0]
    assert found["m"][:5].tolist() == pytest.approx([0.5, 0.2, 0, 0, 0], abs=0.035)
    assert 0.45 < found["m"][5] < 0.6, "a response on the recovery of another is scored from its own trough"
    assert found["m_probability"].tolist() == [1, 1, 0, 0, 0, 1] and found["m_amplitude"].count() == 3
    assert found["m_latency"].dropna().tolist() == pytest.approx([1.8, 3.5, 2.5], abs=0.5)


def test_a_drift_from_a_trough_into_the_next_trials_response_is_no_response():
    times = np.arange(60 * 50) / 50
    values = skin(times, [(22, 0.5)]) + 0.01 * np.abs(times - 12)
    assert measured(values, 50, "eda", [10, 20], 6, m={"statistic": "scr"})[0]["m_probability"].tolist() == [0, 1]


def test_the_tonic_level_and_the_spontaneous_rate_leave_out_what_is_not_theirs():
    times = np.arange(150 * 50) / 50
    values = skin(times, [(12, 1), *((onset, 0.4) for onset in (30, 50, 70, 90))])
    found = measured(values, 50, "eda", [10], 123, level={"statistic": "scl"}, count={"statistic": "scr_rate"})[0]
    assert found["count"].item() == pytest.approx(2, abs=0.01)
    assert 0 < found["level"].item() - 5 < 0.4 * (values[500:6650].mean() - 5)


@pytest.mark.parametrize("statistic", ["scr", "phasic", "scl"])
def test_an_electrode_that_comes_off_changes_no_trial_beside_it(statistic):
    times, onsets = np.arange(200 * 32) / 32, 10 + 12.0 * np.arange(15)
    values = skin(times, zip(onsets[::2] + 1.5, np.linspace(0.3, 0.8, 8), strict=True), level=20)
    broken = np.where((times > 89.2) & (times < 97), 0, values)
    whole, found = (measured(x, 32, "eda", onsets, 6, m={"statistic": statistic})[0]["m"] for x in (values, broken))
    assert found.isna().tolist() == (onsets == 94).tolist()
    assert found.dropna().tolist() == pytest.approx(whole[found.notna()], abs=0.02, rel=0.1 * (statistic == "phasic"))


@needs_data
@pytest.mark.parametrize("seconds", [500, 703])
def test_the_last_trials_phasic_activity_is_as_if_the_recording_had_gone_on(seconds):
    values, phasic = pd.read_csv(DATA / "case-physio" / "sub_1_physiology.csv.gz")["gsr"], {"statistic": "phasic"}
    whole, cut = (measured(x, 100, "eda", [seconds - 7], 2, m=phasic)[0] for x in (values, values[: 100 * seconds]))
    assert cut["m"].item() == pytest.approx(whole["m"].item(), abs=0.02)


def test_decomposition_separates_trials_that_overlap():
    times, onsets = np.arange(200 * 32) / 32, 10 + 4.0 * np.arange(45)
    sizes = np.random.default_rng(1).choice([0, 0.2, 0.5, 1], len(onsets))
    values = skin(times, zip(onsets + 1.5, sizes, strict=True))
    plain = {"window": [1, 4], "baseline": [-1, 0]}
    found = measured(values, 32, "eda", onsets, 2, driver={"statistic": "phasic"}, plain=plain)[0]
    r = found.corrwith(pd.Series(sizes))
    assert r["driver"] > 0.98 > r["plain"] and (found["driver"] >= 0).all()


@needs_data
def test_mit_bih_100_gives_its_labelled_beats_and_their_variability():
    ecg = pd.read_csv(DATA / "eda-ecg" / "mitbih_100_mlii_360hz.csv.gz")["ecg_mV"].to_numpy()
    labelled, beats = pd.read_csv(DATA / "eda-ecg" / "mitbih_100_beats.csv")["sample"], find_beats(ecg, 360, 60)
    hits = (np.abs(beats.positions - labelled.to_numpy()[:, None]).min(axis=1) < 0.05 * 360).sum()
    measures = {name: {"statistic": name} for name in ("rmssd", "sdnn")}
    found = measured(ecg, 360, "ecg", [0], len(ecg) / 360 - 0.1, **measures)[0]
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
    found = measured(heartbeats(beats, rate, 200), rate, "ecg", [10], 180, **measures)[0]
    assert found.iloc[0].tolist() == pytest.approx(expected, rel=0.07)
    short = measured(heartbeats(beats, rate, 200), rate, "ecg", [10], 30, **measures)[1]
    assert short == {("hf_power", 0): "hf_power needs 60 s"}


def test_deceleration_and_acceleration_are_the_extreme_half_seconds_against_the_second_before():
    bpm = lambda time: np.interp(time, [30, 30.2, 32.3, 32.5, 36, 36.2], [70, 64, 64, 74, 74, 70])  # noqa: E731
    ecg = heartbeats(beat_times(lambda time: 60 / bpm(time), 60), 250, 60)
    found = measured(ecg, 250, "ecg", [30], 6, down={"statistic": "deceleration"}, up={"statistic": "acceleration"})[0]
    assert found.iloc[0].tolist() == pytest.approx([-6, 4], abs=0.3)


@needs_data
@pytest.mark.parametrize(("person", "sign"), [(1, 1), (2, -1)])
def test_a_real_pulse_gives_the_heart_rate_of_the_ecg_beside_it(person, sign):
    signals, onsets = pd.read_csv(DATA / "case-physio" / f"sub_{person}_physiology.csv.gz"), np.arange(20, 960, 10)
    pulse = sign * signals["bvp"]
    rates = [measured(x, 100, kind, onsets, 10, m={})[0]["m"] for x, kind in ((signals["ecg"], "ecg"), (pulse, "ppg"))]
    assert rates[1].notna().mean() > 0.8 and (rates[0] - rates[1]).abs().quantile(0.95) < 1
    results = findings_of(score_heart, recording_of(pulse.to_numpy()[:, None], ["p"], 100, "ppg", ""), onsets, 4)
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
        assert measured(noise, 100, kind, [10], 150, m={"statistic": "rmssd"})[0]["m"].isna().all()
    pulse = neurokit2.ppg_simulate(60, 64, heart_rate=66, random_state=0)
    assert measured(pulse, 64, "ppg", [10], 40, m={})[0]["m"].item() == pytest.approx(66, abs=2)


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"statistic": "scr", "baseline": [-1, 0]}, "baseline has no effect"),
        ({"threshold": 0.05}, "threshold has no effect"),
        ({"transform": "log1p"}, "never negative"),
        ({"statistic": "hf_power", "window": [0, 6]}, "60 s or more"),
        ({"statistic": "latency"}, "Give both"),
        ({"statistic": "rmsd"}, "rmssd"),
        ({"epochs": "cleaned", "band": [1, 30]}, "Remove band"),
    ],
)
def test_a_key_that_cannot_take_effect_is_refused(keys, told):
    with pytest.raises(ValueError, match=told):
        Measure.model_validate({"channels": "a"} | keys)


@pytest.mark.parametrize("transform", ["log1p", "sqrt"])
def test_the_negative_level_of_a_zeroed_amplifier_is_not_transformed(tmp_path, transform):
    measures = {"m": {"channels": "eda", "statistic": "scl", "transform": transform}}
    study, times = planted.imported_study(tmp_path / "study", analyses=[], measures=measures), np.arange(2000) / 20
    pd.DataFrame({"palm": skin(times, [], level=2) - 0.04 * times}).to_csv(file := tmp_path / "eda.csv", index=False)
    events = write(tmp_path / "events.csv", "onset,duration\n24,2\n64,2\n")
    affectrig(
        "import", study.folder, "-p", "01", file, "--as", "eda", "--unit", "uS", "--rate", "20", "--events", events
    )
    data = score(study, jobs=1).data
    assert data["m"].tolist() == pytest.approx([getattr(np, transform)(1), np.nan], abs=0.01, nan_ok=True)
    assert "it is negative" in data["missing"][1]
