"""Blinks and movement reach no result by default, and real responses are kept."""

import numpy as np
import pytest
from scipy import signal, stats

from affectrig.data.channels import Channel
from affectrig.data.recording import Recording
from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_analysis.features.modalities.eeg import score as score_eeg
from affectrig_analysis.features.modalities.emg import score as score_emg
from tests.lab.scoring import features, reasons, recording_of, score_recording

LPP = {"channels": ["Cz", "Pz"], "reference": ["TP9", "TP10"], "band": [0.1, 30], "window": [0.4, 1]}
LPP |= {"baseline": [-0.2, 0], "blocks": "b"}
BLINK_SHARES = {"Fp1": 1, "Fp2": 1, "Cz": 0.2, "Pz": 0.1, "TP9": 0, "TP10": 0}
MUSCLES = ["corrugator", "zygomaticus"]


def with_blinks(rng, shares, onsets, blinking, rate=128):
    times = np.arange(round((onsets[-1] + 6) * rate)) / rate
    values = signal.lfilter([1], [1, -0.8], rng.normal(0, 3, (len(times), len(shares))), axis=0)
    for onset in onsets[blinking]:
        values += (
            200 * np.exp(-(((times - onset - rng.uniform(0.3, 1.1)) / 0.12) ** 2))[:, None] * list(shares.values())
        )
    channels = [Channel(name, "eog" if "EOG" in name else "eeg", "uV") for name in shares]
    return Recording("eeg", times, values, channels, rate, [slice(0, len(times))])


@pytest.mark.parametrize("eyes", ["frontal", "EOG"])
def test_more_blinks_in_one_condition_give_no_effect(eyes):
    shares = BLINK_SHARES if eyes == "frontal" else {"VEOG": 1} | dict(list(BLINK_SHARES.items())[2:])
    onsets, is_second, differences = 5.0 + 4 * np.arange(80), np.arange(80) % 2 == 1, []
    for rng in map(np.random.default_rng, range(12)):
        blinking = rng.random(80) < np.where(is_second, 0.35, 0.1)
        measures = {"lpp": LPP | {"ocular": "reject"}, "unguarded": LPP | {"ocular": "none"}, "default": LPP}
        results = score_recording(
            score_measures, with_blinks(rng, shares, onsets, blinking), onsets, 2, measures=measures
        )
        found = features(results, "measures").astype(float)
        assert found["lpp"].isna().tolist() == blinking.tolist()
        # Six electrodes are too few for ICA, but an EOG allows a regression.
        assert found["default"].isna().tolist() == (blinking & (eyes == "frontal")).tolist()
        differences.append(found[is_second].mean() - found[~is_second].mean())
    guarded, unguarded, default = np.mean(differences, axis=0)
    assert ("regression on the EOG, which" in results.methods[-1]) == (eyes == "EOG")
    assert (
        abs(guarded) < 0.5 and abs(default) < 0.5 and unguarded > 1.5 and set(reasons(results).values()) == {"a blink"}
    )
    assert "they held a blink" in results.methods[0] and "No ICA was applied" in results.methods[0]


def test_with_too_few_electrodes_for_ica_blinks_stay_out_of_band_power():
    onsets, blinking = 10.0 + 15 * np.arange(16), np.arange(16) % 2 == 1
    recording = with_blinks(np.random.default_rng(0), {"AF3": 0.6, "AF4": 0.6}, onsets, blinking)
    calm = with_blinks(np.random.default_rng(0), {"AF3": 0.6, "AF4": 0.6}, onsets, blinking & False)
    found, expected = (
        features(score_recording(score_eeg, r, onsets, 6), "eeg")["AF3_theta"] for r in (recording, calm)
    )
    assert found[blinking].mean() == pytest.approx(expected[blinking].mean(), abs=0.1)


def muscle_recording(onsets, responses, changes=(), seconds=4, rate=1000):
    """`changes` multiply both muscles' amplitudes from a start to an end."""
    times = np.arange(round((onsets[-1] + seconds + 4) * rate)) / rate
    size = np.full((len(times), 2), 5.0)
    for onset, response in zip(onsets, responses, strict=True):
        size[(times >= onset) & (times < onset + seconds), 0] *= np.exp(response)
    for start, end, factors in changes:
        size[(times >= start) & (times < end)] *= factors
    return recording_of(size * np.random.default_rng(0).normal(size=size.shape), MUSCLES, rate, "emg", "uV")


ONSETS = 5.0 + 9 * np.arange(40)
RESPONSES = np.random.default_rng(1).normal(0.08, 0.06, 40)
FROWN = {"frown": {"channels": "corrugator", "baseline": [-2, 0], "log_ratio": True, "blocks": "b"}}


def log_ratios(recording, onsets=ONSETS, seconds=4, **scoring):
    """The corrugator's log ratios, which must be the same as a feature and as a named measure."""
    feature = score_recording(score_emg, recording, onsets, seconds, baseline=2, **scoring)
    measure = score_recording(score_measures, recording, onsets, seconds, measures=FROWN, **scoring)
    values = features(feature, "emg")["corrugator_log_ratio"].astype(float)
    assert features(measure, "measures")["frown"].astype(float).tolist() == pytest.approx(values, abs=0.01, nan_ok=True)
    return values, reasons(feature)


def test_bursts_on_both_muscles_cost_their_trials_and_not_the_effect():
    bursts = [
        (ONSETS[trial] + start, ONSETS[trial] + start + 0.5, 8) for trial, start in ((3, -1.5), (17, -0.6), (30, 2))
    ]
    recording = muscle_recording(ONSETS, RESPONSES, bursts)
    values, left_out = log_ratios(recording)
    assert np.flatnonzero(values.isna()).tolist() == [3, 17, 30] and "movement" in left_out["corrugator", 3]
    assert values.mean() == pytest.approx(np.delete(RESPONSES, [3, 17, 30]).mean(), abs=0.01)
    kept, left_out = log_ratios(recording, emg_artifacts="keep")
    assert (
        not left_out and stats.ttest_1samp(kept, 0).statistic < 2 < 6 < stats.ttest_1samp(values.dropna(), 0).statistic
    )


def test_expressions_are_not_rejected_as_movement():
    """A brief smile, a brief frown, and a grimace of both muscles that lasts."""
    expressions = [(ONSETS[2] + 1, ONSETS[2] + 1.5, [1, 20]), (ONSETS[5] + 1, ONSETS[5] + 1.5, [10, 1])]
    values, left_out = log_ratios(
        muscle_recording(ONSETS, RESPONSES, [*expressions, (ONSETS[9] + 1, ONSETS[9] + 3, 8)])
    )
    assert not left_out and values[9] > 1


def test_a_baseline_that_is_an_outlier_for_the_person_is_rejected():
    values, left_out = log_ratios(muscle_recording(ONSETS, RESPONSES, [(ONSETS[7] - 4, ONSETS[7], [4, 1])]))
    assert np.flatnonzero(values.isna()).tolist() == [7] and "outlier" in left_out["corrugator", 7]


def test_in_a_long_trial_only_the_movement_is_rejected():
    recording = muscle_recording([5.0], [0.1], [(20, 20.5, 40)], seconds=40)
    assert log_ratios(recording, [5.0], 40)[0].item() == pytest.approx(0.1, abs=0.05)
    assert log_ratios(recording, [5.0], 40, emg_artifacts="keep")[0].item() > 0.4


def test_reject_applies_to_a_measure_of_any_kind_and_other_keys_are_refused():
    recording = muscle_recording(ONSETS[:3], [0, 2, 0])
    frown = FROWN["frown"]
    measures = {"limited": frown | {"reject": 60}, "referenced": frown | {"reference": "average"}}
    results = score_recording(score_measures, recording, ONSETS[:3], 4, measures=measures)
    assert features(results, "measures")["limited"].isna().tolist() == [False, True, False]
    assert "reference does not apply to corrugator" in results.warnings[0]
