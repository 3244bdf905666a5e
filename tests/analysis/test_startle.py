"""The startle blink, on imported probes."""

import numpy as np
import pandas as pd
import pytest

from affectrig_analysis import score
from affectrig_analysis.features.measures.scoring import score_measures
from tests.lab import planted
from tests.lab.scoring import features, reasons, recording_of, score_recording
from tests.lab.studies import affectrig, write

STARTLE = {"channels": "orbicularis", "statistic": "startle", "blocks": ["b", "imported"]}


def blinks(onsets, sizes, rate=1000, delay=0.07, seed=0):
    """Bursts at 171 Hz whose rectified mean peaks at these sizes, in noise with hum and an offset."""
    times = np.arange(round((onsets[-1] + 5) * rate)) / rate
    values = np.random.default_rng(seed).normal(300, 3, len(times)) + 20 * np.sin(100 * np.pi * times)
    for onset, size in zip(onsets, sizes, strict=True):
        near = np.abs(times - onset) < 1
        since = times[near] - onset - delay
        values[near] += size * np.pi / 2 * np.exp(-((since / 0.025) ** 2)) * np.sin(2 * np.pi * 171 * since)
    return values


def measured(values, onsets, rate=1000):
    recording = recording_of(np.column_stack([values, values / 3]), ["orbicularis", "corrugator"], rate, "emg", "uV")
    results = score_recording(score_measures, recording, onsets, 0.05, measures={"m": STARTLE})
    return features(results, "measures").astype(float), reasons(results)


@pytest.mark.parametrize("rate", [500, 1000, 2048])
def test_the_peak_and_its_latency_come_back_although_the_corrugator_twitches_too(rate):
    onsets, sizes = 5.0 + 4 * np.arange(12), np.tile([20, 60, 200, 600], 3)
    found, told = measured(blinks(onsets, sizes, rate), onsets, rate)
    # Smoothing takes 5% off a peak this narrow, and the baseline is the rectified noise.
    assert not told and found["m"].tolist() == pytest.approx(0.95 * sizes - 2.4, rel=0.07, abs=4)
    assert found["m_latency"].tolist() == pytest.approx([0.07] * 12, abs=0.007)


def test_noise_is_no_response_and_a_blink_that_came_first_has_no_value():
    onsets = 5.0 + 2 * np.arange(300)
    found = measured(blinks(onsets, 0 * onsets), onsets)[0]
    assert (found["m"] == 0).mean() > 0.98 and found["m_amplitude"].count() == (found["m"] > 0).sum()
    early = blinks(onsets[:4], [80] * 4) + blinks(onsets[:4], [0, 60, 0, 0], delay=-0.02, seed=1)
    found, told = measured(early + blinks(onsets[:4], [0, 0, 300, 0], delay=0.3, seed=2), onsets[:4])
    assert list(told) == [("m", 1)] and "unstable" in told["m", 1] and found["m"][2] == pytest.approx(74, abs=8)


def test_t_scores_are_within_each_person_and_without_excluded_trials(tmp_path):
    study = planted.imported_study(tmp_path / "study", analyses=[], measures={"m": STARTLE | {"transform": "t"}})
    onsets, sizes = 6.0 + 8 * np.arange(9), np.array([0, 40, 80, 40, 80, 120, 40, 80, 900])
    events = write(tmp_path / "probes.csv", "onset,duration\n" + "".join(f"{onset},0.05\n" for onset in onsets))
    for person, gain in (("01", 1), ("02", 4), ("03", 0)):
        values = blinks(onsets, gain * sizes, seed=gain)
        pd.DataFrame({"orbicularis": values}).to_csv(file := tmp_path / f"{person}.csv", index=False)
        options = ["--as", "emg", "--unit", "uV", "--rate", "1000", "--events", events]
        affectrig("import", study.folder, "-p", person, file, *options)
    write(study.folder / "exclusions.csv", "participant,trial,reason\n01,9,sneezed\n02,9,sneezed\n")
    results = score(study, jobs=1)
    data, expected = results.data.query("excluded == ''"), 50 + 10 * (sizes[:8] - 60) / sizes[:8].std(ddof=1)
    for person in ("01", "02"):
        assert data[data["participant"] == person]["m"].tolist() == pytest.approx(expected, abs=0.7)
    silent = data.query("participant == '03'")
    assert silent["m"].isna().all() and (silent["m_raw"] == 0).all() and "do not vary" in silent["missing"].iloc[0]
    averages = results.averages.query("participant == '01'").set_index("measure")
    assert averages.loc[["m", "m_probability"], "value"].tolist() == pytest.approx([50, 7 / 8])
    assert averages.loc["m", "sme"] == pytest.approx(10 / np.sqrt(8)) and averages.loc["m_amplitude", "trials"] == 7
    assert results.codebook.set_index("column").loc[["m", "m_raw"], "unit"].tolist() == ["T", "µV"]
