"""Pupil size, with blinks as eye trackers record them."""

import numpy as np
import pandas as pd
import pytest

from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_analysis.features.modalities.pupil import score as score_pupil
from tests.lab.scoring import features, reasons, recording_of, score_recording
from tests.lab.studies import affectrig, make_study, table, write

RATE, ONSETS = 120, [10, 30, 50, 70]
TIMES = np.arange(90 * RATE) / RATE
DILATIONS = [0.1, 0.4, 0.2, 0.3]


def true_size():
    """Each dilation is half a sine wave over the 12 s of its stimulus, whose mean is 2/π of its peak."""
    waves = [np.sin(np.pi * np.clip((TIMES - onset) / 12, 0, 1)) for onset in ONSETS]
    return 4 + np.dot(DILATIONS, waves)


def as_tracked(size, lost_as):
    """Adds noise, and a blink every 3.1 s, in which the lid first hides part of the pupil and then all of it."""
    from_blink = np.abs(TIMES % 3.1 - 1.5)
    covered = size * np.clip((from_blink - 0.08) / 0.08, 0, 1) + np.random.default_rng(0).normal(0, 0.01, len(size))
    return np.where(from_blink < 0.11, lost_as, covered)


@pytest.mark.parametrize("lost_as", [np.nan, 0, -1])
def test_blinks_do_not_bias_the_dilation_or_its_time_course(lost_as):
    recording = recording_of(as_tracked(true_size(), lost_as)[:, None], ["left"], RATE, "pupil", "mm")
    results = score_recording(score_pupil, recording, ONSETS, 12, baseline=2)
    found = features(results, "pupil")
    assert found["pupil_size_change"].tolist() == pytest.approx(np.multiply(DILATIONS, 2 / np.pi), abs=0.005)
    assert found["pupil_size_peak"].tolist() == pytest.approx(DILATIONS, abs=0.03)
    expected = true_size()[30 * RATE : 42 * RATE].reshape(12, RATE).mean(axis=1) - 4
    assert results.courses[1].values == pytest.approx(expected, abs=0.01)


def test_closed_eyes_cost_their_trial_and_an_untracked_eye_costs_nothing():
    left = np.where((TIMES > 32) & (TIMES < 40), 0, as_tracked(true_size(), 0))
    recording = recording_of(np.column_stack([left, 0 * left]) / 1000, ["left", "right"], RATE, "pupil", "m")
    results = score_recording(score_pupil, recording, ONSETS, 12, baseline=2)
    assert reasons(results) == {("pupil size", 1): "the pupil was lost for over half of the window"}
    assert features(results, "pupil")["pupil_size_change"][3] == pytest.approx(0.3 * 2 / np.pi, abs=0.005)


def test_pixels_become_percent_in_columns_of_their_own():
    recording = recording_of(30 * as_tracked(true_size(), 0)[:, None], ["left"], RATE, "pupil", "px")
    expected = 100 * 0.4 * 2 / np.pi / np.median(true_size())
    found = features(score_recording(score_pupil, recording, ONSETS, 12, baseline=2), "pupil")
    assert found["relative_pupil_size_change"][1] == pytest.approx(expected, rel=0.03)
    measure = {"channels": "pupil", "baseline": [-1, 0], "blocks": "b"}
    results = score_recording(score_measures, recording, ONSETS, 12, measures={"m": measure})
    assert results.units == {"m": "%"} and features(results, "measures")["m"][1] == pytest.approx(expected, rel=0.03)


def test_a_table_with_empty_cells_for_blinks_reaches_the_results_and_the_export(tmp_path):
    measures = {"dilation": {"channels": ["left", "right"], "window": [0, 12], "baseline": [-1, 0], "bin": 1}}
    study = make_study(tmp_path / "study", format=1, imported=True, scoring={"measures": measures})
    size = as_tracked(true_size(), np.nan)
    pd.DataFrame({"time": TIMES, "left": size, "right": size + 0.2}).to_csv(tmp_path / "eyes.csv", index=False)
    events = write(tmp_path / "events.csv", "onset,duration\n" + "\n".join(f"{onset},12" for onset in ONSETS))
    affectrig(
        "import", study.folder, "-p", "01", tmp_path / "eyes.csv", "--as", "pupil", "--unit", "mm", "--events", events
    )
    affectrig("score", study.folder)
    expected = pytest.approx(np.multiply(DILATIONS, 2 / np.pi), abs=0.006)
    assert table(study, "features/pupil")["pupil_size_change"].tolist() == expected
    assert table(study, "data")["dilation"].tolist() == expected and len(table(study, "timecourses")) == 4 * 12
    assert "interpolated linearly across blinks" in (study.folder / "results/report.html").read_text(encoding="utf-8")
    affectrig("export", study.folder, "--bids", tmp_path / "bids")
    assert list((tmp_path / "bids").rglob("*pupil*_physio.tsv.gz"))


def test_a_measure_does_not_pool_millimetres_with_percent(tmp_path):
    measures = {"dilation": {"channels": "left", "window": [0, 12], "baseline": [-1, 0], "bin": 1}}
    study = make_study(tmp_path / "study", format=1, imported=True, scoring={"measures": measures})
    events = write(tmp_path / "events.csv", "onset,duration\n" + "\n".join(f"{onset},12" for onset in ONSETS))
    for person, unit, factor in [("01", "px", 30), ("02", "mm", 1), ("03", "mm", 1.1)]:
        path = tmp_path / f"{person}.csv"
        pd.DataFrame({"time": TIMES, "left": factor * as_tracked(true_size(), np.nan)}).to_csv(path, index=False)
        affectrig("import", study.folder, "-p", person, path, "--as", "pupil", "--unit", unit, "--events", events)
    assert "it is in %, and in the other sessions in mm" in affectrig("score", study.folder)
    assert table(study, "data")["dilation"].notna().tolist() == [False] * 4 + [True] * 8
    assert len(table(study, "timecourses")) == 8 * 12


def test_a_measure_has_no_value_if_one_device_recorded_in_two_units_within_a_run():
    def dilation(second_unit, factor):
        size, is_first = as_tracked(true_size(), 0)[:, None], TIMES < 45
        recordings = [
            recording_of(size[is_first], ["left"], RATE, "pupil", "mm", TIMES[is_first]),
            recording_of(factor * size[~is_first], ["left"], RATE, "pupil", second_unit, TIMES[~is_first]),
        ]
        measures = {"m": {"channels": "left", "baseline": [-1, 0], "blocks": "b"}}
        return score_recording(score_measures, recordings, ONSETS, 12, measures=measures)

    convertible, mixed = dilation("m", 1e-3), dilation("px", 30)
    assert features(convertible, "measures")["m"].tolist() == pytest.approx(
        np.multiply(DILATIONS, 2 / np.pi), abs=0.006
    )
    assert features(mixed, "measures")["m"].isna().tolist() == [True] * 4
    assert reasons(mixed) == {("m", trial): "its recordings are in % and mm" for trial in range(4)}
    assert mixed.warnings == ["The measure m has no value in some sessions: its recordings are in % and mm."]
