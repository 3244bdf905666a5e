"""Streams in the vendors' own layouts give the planted numbers, and the closing summary agrees with scoring."""

from collections import Counter

import numpy as np
import pytest

from affectrig.config.scoring import Scoring
from affectrig.data.channels import Channel
from affectrig.store.attempts import Attempt
from affectrig.store.plan import Stimulus, Trial
from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_analysis.features.modalities.eeg import score as score_eeg
from affectrig_analysis.features.modalities.emg import score as score_emg
from affectrig_analysis.features.modalities.fnirs import score as score_fnirs
from affectrig_analysis.features.quality_report import QualityReport
from tests.lab.scoring import features, reasons, recording_of, score_recording
from tests.lab.vendor_streams import nirx_columns, oxysoft_columns, recorded, response

TIMES, ONSETS = np.arange(0, 400, 0.2), [40.0, 130.0, 220.0, 310.0]
BRAIN = response(TIMES, ONSETS, 30) + np.random.default_rng(0).normal(0, 0.002, len(TIMES))
MAYER_WAVES = 0.8 * np.sin(2 * np.pi * 0.09 * TIMES) + 0.5 * np.sin(2 * np.pi * 0.031 * TIMES)


def hbo(recording):
    """The highest HbO of each optode, which is 1 µM."""
    results = score_recording(score_fnirs, recording, ONSETS, 30, motion_correction=False)
    return features(results, "fnirs").filter(like="hbo_max").mean().to_dict(), results


def summary(recording, seconds=30):
    stimuli = (Stimulus(id=name, block="b", file="", label="") for name in "abcd")
    trials = (Trial(block="b", number=1, stimulus=stimulus, steps=[{"stimulus": seconds}]) for stimulus in stimuli)
    attempts = [
        Attempt("run", trial, status="complete", onsets={0: onset}, offsets={0: onset + seconds})
        for trial, onset in zip(trials, ONSETS, strict=True)
    ]
    report = QualityReport("", False, 4, Counter(), False, {attempt.trial.key for attempt in attempts})
    report._add_recording(recording, attempts, Scoring(baseline=5))
    return report.modality_text(recording.device)


@pytest.mark.parametrize("unit", [{}, {"unit": "intensity"}])
def test_nirx_gives_optodes_and_distances_and_its_scalp_signal_is_regressed_out(tmp_path, unit):
    scalp = MAYER_WAVES + 0.7 * response(TIMES, ONSETS, 30)
    recording = recorded(tmp_path, "Aurora", "NIRS", 5, nirx_columns(BRAIN, scalp), kind="fnirs", **unit)
    found, results = hbo(recording)
    assert found == pytest.approx({"S1_D1_hbo_max": 1, "S2_D1_hbo_max": 1}, abs=0.07)
    assert "short-separation" in " ".join(results.methods) and not results.left_out and not results.notes
    assert summary(recording).startswith("4 of 4 trials usable")


def test_a_nirx_session_that_was_stored_under_nirxs_own_labels_is_scored(tmp_path):
    columns = nirx_columns(BRAIN, MAYER_WAVES)
    stored = [Channel(stated["label"], "fnirs", "intensity") for stated, _ in columns]
    assert hbo(recorded(tmp_path, "Aurora", "NIRS", 5, columns, stored))[0]["S2_D1_hbo_max"] == pytest.approx(
        1, abs=0.07
    )


@pytest.mark.parametrize("rig", [{}, {"unit": "od"}, {"unit": "od", "channels": {1: "S1_D1 846", 2: "S1_D1 758"}}])
def test_artinis_optical_density_is_to_base_ten(tmp_path, rig):
    found, results = hbo(recorded(tmp_path, "OxySoft", "NIRS", 5, oxysoft_columns(BRAIN), kind="fnirs", **rig))
    assert found == pytest.approx({"S1_D1_hbo_max": 1}, abs=0.07)
    assert reasons(results) == ({} if "channels" in rig else {("fNIRS optode S2_D1", None): "it is dead"})


def test_the_closing_summary_counts_no_trial_that_scoring_cannot_use(tmp_path):
    columns = [({"label": f"light {number}"}, 2 + BRAIN / 100) for number in (1, 2)]
    recording = recorded(tmp_path, "own", "NIRS", 5, columns, kind="fnirs", unit="intensity")
    assert not hbo(recording)[0] and summary(recording).startswith("0 of 4 trials usable; no gaps; its name gives no")


def biosemi(folder, **rig):
    """Alpha doubles at A1 during the stimulus. What all electrodes share is a hundred times as strong."""
    rng, times = np.random.default_rng(0), np.arange(0, 30, 1 / 256)
    shared = np.convolve(rng.normal(0, 200, len(times)), np.hanning(9) / 4, "same")
    values = {f"A{n}": shared + rng.normal(3000 * n, 1, len(times)) for n in range(1, 17)}
    for n in range(1, 17):
        values[f"A{n}"] += 10 * np.sin(2 * np.pi * (10 * times + n / 16)) * (1 + (times > 15) * (n == 1))
    values |= {name: shared + rng.normal(0, 1, len(times)) for name in ("EX1", "EX2")}
    values["EX1"] += rng.normal(0, 20, len(times)) * (1 + (times > 15))
    columns = [({"label": name, "unit": "microvolts"}, samples) for name, samples in values.items()]
    return recorded(folder, "BioSemi", "EEG", 256, columns, **{"kind": "eeg"} | rig)


@pytest.mark.parametrize(("reference", "gain", "words"), [((), 2 - 1 / 16, "the average of"), (["EX2"], 2, "to EX2")])
def test_biosemi_is_re_referenced(tmp_path, reference, gain, words):
    alpha = {"alpha": {"channels": "A1", "statistic": "power", "band": [8, 12], "baseline": [-10, 0], "blocks": "b"}}
    recording = biosemi(tmp_path)
    bands = score_recording(score_eeg, recording, [15], 10, baseline=10, reference=reference)
    measure = score_recording(score_measures, recording, [15], 10, measures=alpha, reference=reference)
    found = features(bands, "eeg")["A1_alpha"].item(), features(measure, "measures")["alpha"].item()
    assert (
        found == pytest.approx([2 * np.log(gain)] * 2, abs=0.05)
        and words in bands.methods[0]
        and words in measure.methods[0]
    )
    assert not features(bands, "eeg").filter(like="EX").size


def test_a_rig_makes_one_muscle_of_two_of_biosemis_electrodes(tmp_path):
    recording = biosemi(tmp_path, channels={"EX1-EX2": {"name": "corrugator", "kind": "emg"}})
    found = features(score_recording(score_emg, recording, [15], 10, baseline=10), "emg")
    assert found["corrugator_log_ratio"].item() == pytest.approx(np.log(2), abs=0.06)
    assert Counter(channel.kind for channel in recording.channels) == {"eeg": 16, "emg": 1, "other": 1}


def test_muse_lsls_spare_input_is_no_eeg_and_old_names_are_read_as_new_ones(tmp_path):
    noise = np.random.default_rng(0).normal(0, 5, 256 * 30)
    columns = [({"label": name, "type": "EEG", "unit": "microvolts"}, noise) for name in ("T3", "AF7", "Right AUX")]
    recording = recorded(tmp_path, "Muse", "EEG", 256, columns, kind="eeg")
    assert [(c.name, c.kind) for c in recording.channels] == [("T7", "eeg"), ("AF7", "eeg"), ("Right AUX", "other")]
    measures = {name: {"channels": name, "blocks": "b"} for name in ("T3", "T7")}
    found = features(score_recording(score_measures, recording, [15], 2, measures=measures), "measures")
    assert found["T3"].item() == found["T7"].item()


def test_the_methods_give_the_band_that_was_used():
    recording = recording_of(np.random.default_rng(0).normal(0, 5, (90 * 30, 2)), ["F3", "F4"], 90, "eeg", "uV")
    assert "filtered to 1–40.5 Hz" in score_recording(score_eeg, recording, [15], 5).methods[0]
    assert not score_recording(score_eeg, recording, [15], 0.2).methods, "no trial is long enough for band power"
