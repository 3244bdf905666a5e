"""Skin conductance responses and levels, on public recordings and on planted signals."""

import numpy as np
import pandas as pd
import pytest

from affectrig import read
from affectrig_analysis import score
from affectrig_analysis.features.modalities.eda import score as score_eda
from tests.lab import DATA, needs_data, planted
from tests.lab.scoring import measure_channel, reasons, recording_of, score_recording
from tests.lab.studies import affectrig, write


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
        found, _ = measure_channel(
            samples[:, 0], 100, "eda", np.concatenate(ends) / 100 + 2, 2, scr={"statistic": "scr"}
        )
        assert not (found["scr"] < 0).any() and found["scr"].isna().all() == path.name.startswith("25")
        assert (found["scr_amplitude"].dropna() >= 0.02).all() and found["scr_latency"].dropna().between(1, 4).all()
        means.append(found["scr"].groupby(labels).mean())
    assert pd.DataFrame(means).mean().tolist() == pytest.approx([0.033, 0.016, 0.025], abs=0.01)


@needs_data
@pytest.mark.parametrize("statistic", ["scr", "phasic"])
def test_the_two_negative_pictures_give_the_two_largest_responses(statistic):
    values = pd.read_csv(DATA / "eda-ecg" / "bio_eventrelated_100hz.csv.gz")["EDA"]
    found = measure_channel(
        values, 100, "eda", np.array([1024, 4958, 9224, 12984]) / 100, 3, m={"statistic": statistic}
    )[0]
    assert found["m"][[0, 3]].min() > 5 * found["m"][[1, 2]].max() >= 0


@pytest.mark.parametrize(("rate", "drift"), [(4, 0), (100, 0.002), (1000, -0.01)])
def test_a_response_counts_by_its_onset_and_its_size(rate, drift):
    times, onsets = np.arange(160 * rate) / rate, 10 + 25 * np.arange(6)
    responses = [(11.8, 0.5), (38.5, 0.2), (60.2, 0.5), (90, 0.5), (112, 0.005), (135.3, 0.3), (137.5, 0.6)]
    found = measure_channel(skin(times, responses) + drift * times, rate, "eda", onsets, 6, m={"statistic": "scr"})[0]
    assert found["m"][:5].tolist() == pytest.approx([0.5, 0.2, 0, 0, 0], abs=0.035)
    assert 0.45 < found["m"][5] < 0.6, "a response on the recovery of another is scored from its own trough"
    assert found["m_probability"].tolist() == [1, 1, 0, 0, 0, 1] and found["m_amplitude"].count() == 3
    assert found["m_latency"].dropna().tolist() == pytest.approx([1.8, 3.5, 2.5], abs=0.5)


def test_a_drift_from_a_trough_into_the_next_trials_response_is_no_response():
    times = np.arange(60 * 50) / 50
    values = skin(times, [(22, 0.5)]) + 0.01 * np.abs(times - 12)
    assert measure_channel(values, 50, "eda", [10, 20], 6, m={"statistic": "scr"})[0]["m_probability"].tolist() == [
        0,
        1,
    ]


def test_the_tonic_level_excludes_responses_and_the_spontaneous_rate_excludes_the_evoked_one():
    times = np.arange(150 * 50) / 50
    values = skin(times, [(12, 1), *((onset, 0.4) for onset in (30, 50, 70, 90))])
    found = measure_channel(values, 50, "eda", [10], 123, level={"statistic": "scl"}, count={"statistic": "scr_rate"})[
        0
    ]
    assert found["count"].item() == pytest.approx(2, abs=0.01)
    assert 0 < found["level"].item() - 5 < 0.4 * (values[500:6650].mean() - 5)


@pytest.mark.parametrize("statistic", ["scr", "phasic", "scl"])
def test_an_electrode_that_comes_off_changes_no_trial_beside_it(statistic):
    times, onsets = np.arange(200 * 32) / 32, 10 + 12.0 * np.arange(15)
    values = skin(times, zip(onsets[::2] + 1.5, np.linspace(0.3, 0.8, 8), strict=True), level=20)
    broken = np.where((times > 89.2) & (times < 97), 0, values)
    whole, found = (
        measure_channel(x, 32, "eda", onsets, 6, m={"statistic": statistic})[0]["m"] for x in (values, broken)
    )
    assert found.isna().tolist() == (onsets == 94).tolist()
    assert found.dropna().tolist() == pytest.approx(whole[found.notna()], abs=0.02, rel=0.1 * (statistic == "phasic"))


@needs_data
@pytest.mark.parametrize("seconds", [500, 703])
def test_the_last_trials_phasic_activity_is_as_if_the_recording_had_gone_on(seconds):
    values, phasic = pd.read_csv(DATA / "case-physio" / "sub_1_physiology.csv.gz")["gsr"], {"statistic": "phasic"}
    whole, cut = (
        measure_channel(x, 100, "eda", [seconds - 7], 2, m=phasic)[0] for x in (values, values[: 100 * seconds])
    )
    assert cut["m"].item() == pytest.approx(whole["m"].item(), abs=0.02)


def test_decomposition_separates_trials_that_overlap():
    times, onsets = np.arange(200 * 32) / 32, 10 + 4.0 * np.arange(45)
    sizes = np.random.default_rng(1).choice([0, 0.2, 0.5, 1], len(onsets))
    values = skin(times, zip(onsets + 1.5, sizes, strict=True))
    plain = {"window": [1, 4], "baseline": [-1, 0]}
    found = measure_channel(values, 32, "eda", onsets, 2, driver={"statistic": "phasic"}, plain=plain)[0]
    r = found.corrwith(pd.Series(sizes))
    assert r["driver"] > 0.98 > r["plain"] and (found["driver"] >= 0).all()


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


@pytest.mark.parametrize(
    ("course", "kept"),
    [
        ({0: 5, 33: 5, 33.1: -0.3, 33.2: 0}, [True, False, False]),
        ({0: 0, 20: 0, 20.1: 5}, [False, True, True]),
        ({0: -0.07}, [False] * 3),
        ({0: 5, 27: 5, 27.02: 0, 27.2: 0, 27.22: 5}, [True, False, True]),
        ({0: 0, 11: 0, 12.5: 1.6, 14: -0.4, 20: 0, 51: 0, 52: 0.3, 54: 0}, [True] * 3),
        ({0: 20, 40: 24, 44: 30}, [True, True, False]),
        ({0: 0, 12: 0, 14: 0.6, 30: 0, 80: 0.8}, [True] * 3),
    ],
    ids=["comes off", "put on late", "never on", "drops out", "high-passed", "saturates", "zeroed"],
)
def test_a_skin_electrode_that_is_off_gives_no_response(course, kept):
    times = np.arange(80 * 50) / 50
    values = np.interp(times, [*course], [*course.values()]) + np.random.default_rng(0).normal(0, 0.003, len(times))
    results = score_recording(
        score_eda, recording_of(values.clip(max=25)[:, None], ["palm"], 50, "eda", "uS"), [10, 30, 50], 6
    )
    assert ["skin_conductance_change" in row for row in results.features["eda"].values()] == kept
    assert len(reasons(results)) == kept.count(False)
