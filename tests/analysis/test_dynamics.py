"""Continuous ratings from EMG, against planted shapes and independent calculations."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.ndimage import uniform_filter1d
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affectrig import UserError
from affectrig_analysis import score
from affectrig_analysis.features.modalities.emg import amplitude_by_second, with_movement_marked
from affectrig_analysis.features.time_courses import TimeCourse
from affectrig_analysis.features.trials import Viewing
from affectrig_analysis.models.evaluation.splitters import Fold, make_splitter
from affectrig_analysis.models.recipes import RECIPES
from affectrig_analysis.models.regression.fitting import FoldJob, RegressionSettings, cross_validate, fit_fold
from affectrig_analysis.models.regression.scores import others_mean
from affectrig_analysis.models.regression.windows import window_features
from affectrig_signals.emg.muscles import muscles
from tests.analysis.test_emg import attempt_at, muscle, tone
from tests.lab import planted
from tests.lab.studies import table
from tests.lab.trace_models import trace_scores

STEM = "dynamics-imported-valence-emg"


def value(results, model, metric, held_out="participant", column="value"):
    return results.models.set_index(["model", "held_out", "metric"]).loc[(model, held_out, metric), column]


@pytest.fixture(scope="module")
def shaped(tmp_path_factory):
    study = planted.imported_study(tmp_path_factory.mktemp("shaped"))
    truth = pd.concat(planted.add_person(study, person, [150, 160, 170, 180, 190]) for person in range(12))
    return study, score(study, jobs=1), truth


def test_the_forest_finds_a_planted_sigmoid_and_step(shaped):
    study, results, truth = shaped
    assert value(results, "forest", "mse") <= 0.5 * value(results, "linear", "mse")
    assert value(results, "forest", "r_within", "both", "p") < 0.01 and abs(value(results, "mean_trace", "r")) < 0.15
    ranked = table(study, f"figures/{STEM}-shap-importance")["feature"].tolist()
    assert ranked[:2] == ["corrugator_mean", "zygomaticus_mean"]
    shap = table(study, f"tables/{STEM}-shap").merge(truth)
    plotted = table(study, f"tables/{STEM}-windows")
    for values, least in ((plotted[ranked[:2]], 0.95), (shap[["c", "z"]], 0.93)):  # the drives are known only to us
        for feature, shape in zip(ranked, planted.shapes(*values.to_numpy().T), strict=False):
            assert np.corrcoef(shap[feature], shape)[0, 1] >= least


def test_the_tables_give_the_scores_again_and_shap_values_add_up(shaped):
    study, results, _ = shaped
    predicted = table(study, f"tables/{STEM}-predictions").query("held_out == 'participant'")
    shap = table(study, f"tables/{STEM}-shap")
    assert shap.iloc[:, -13:].sum(axis=1).to_numpy() == pytest.approx(predicted["forest"].to_numpy(), abs=1e-4)
    people = [rows for _, rows in predicted.groupby("participant")]
    r = [stats.pearsonr(rows["rated"], rows["linear"]).statistic for rows in people]
    assert value(results, "linear", "r") == pytest.approx(np.mean(r), abs=1e-5)
    reach = np.sqrt(2) * stats.ttest_1samp(r, 0).confidence_interval().high - np.sqrt(2) * np.mean(r)
    assert value(results, "linear", "r", column="high") == pytest.approx(np.mean(r) + reach, abs=1e-5)
    assert set(results.models.query("held_out != 'participant'")["metric"]) == {"r_within", "mse"}
    figures = {path.stem for path in (results.folder / "figures").glob("*.svg")}
    assert len(figures) > 8 and figures == {path.stem for path in (results.folder / "figures").glob("*.csv")}


def test_each_p_belongs_to_its_own_estimate_and_its_own_split(shaped):
    study, results, _ = shaped
    tested = results.models.dropna(subset="p")
    expected = {("participant", "r_partial"), ("stimulus", "r_within"), ("both", "r_within")}
    assert set(zip(tested["held_out"], tested["metric"], strict=True)) == expected
    predicted = table(study, f"tables/{STEM}-predictions").query("held_out == 'both'")
    traces = predicted[["rated", "linear", "forest"]]
    centred = traces - traces.groupby([predicted["participant"], predicted["stimulus"]]).transform("mean")
    r = centred.groupby(predicted["participant"]).corr().xs("rated", level=1).mean()
    difference = table(study, f"tables/{STEM}-differences").set_index("held_out").loc["both"]
    assert difference["value"] == pytest.approx(r["forest"] - r["linear"], abs=1e-5)
    page = html.unescape(results.report.read_text(encoding="utf-8"))
    (paragraph,) = re.findall("<p>For new participants watching new clips.*</p>", page)
    assert f"forest − linear {r['forest'] - r['linear']:.2f} [" in paragraph and "F(" not in paragraph
    assert f"p = {difference['p']:.3f}.</p>" in paragraph


def test_a_response_that_everyone_shares_is_significant_for_new_clips_and_r_borrows_no_p():
    rng = np.random.default_rng(0)
    shared = planted.drive(rng, 5, 2, 90)
    envelopes = shared + rng.normal(0, 0.2, (8, 5, 2, 90))
    ratings = 5 + uniform_filter1d(shared[:, 0], 10, origin=4) + rng.normal(0, 0.15, (8, 5, 90))
    rows = trace_scores(planted.rows_of(envelopes, ratings), ("linear",), 0).summary
    found = pd.DataFrame(rows).query("model == 'linear'").set_index(["held_out", "metric"])
    pooled, partial = found.loc["participant", "r"], found.loc["participant", "r_partial"]
    unseen = found.loc["both", "r_within"]
    assert pooled["value"] > 0.95 and pd.isna(pooled["p"])
    assert abs(partial["value"]) < 0.2 and (partial["p"] < 0.05) == (partial["low"] > 0)
    assert unseen["low"] > 0.7 and unseen["p"] < 0.01


def test_window_features_agree_with_scipy():
    seconds = np.random.default_rng(0).lognormal(size=(25, 2))
    seconds[20, 1] = np.nan
    features = window_features(seconds)
    for row in (0, 7, 10):
        statistics = (np.mean, np.max, np.min, stats.tstd, stats.kurtosis, stats.skew)
        assert features[row] == pytest.approx([f(channel) for channel in seconds[row : row + 10].T for f in statistics])
    assert np.isnan(features[11:, 6:]).all() and np.isfinite(window_features(np.full((10, 1), 0.3))).all()


def test_each_second_of_raw_emg_is_its_amplitude_above_the_baseline():
    attempt = replace(attempt_at(6), offsets={0: 6, 1: 17.99})
    expected = np.where(np.isin(np.arange(6, 18), (10, 11)), 10 * 2 / np.pi, 0)
    values, reason = amplitude_by_second([muscle(tone(), 1000)], attempt, None, 50)
    assert values == pytest.approx(expected, abs=0.2) and not reason
    whole = muscle(tone(), 1000).recording
    kept = np.r_[:14_200, 14_400:20_000]
    parts = {"times": whole.times[kept], "samples": whole.samples[kept]}
    broken = muscles([replace(whole, **parts, segments=[slice(0, 14_200), slice(14_200, len(kept))])])
    values, reason = amplitude_by_second(broken, attempt, None, 50)
    assert np.flatnonzero(np.isnan(values)).tolist() == [8] and reason == "the recording has a gap"
    assert values[:7] == pytest.approx(expected[:7], abs=0.2)


def test_a_brief_burst_in_all_muscles_is_movement_but_a_smile_or_a_grimace_is_not():
    values = np.random.default_rng(0).normal(0, 1, (2, 100))
    values[:, 20:22] += 30
    values[1, 40:42] += 100
    values[:, 60:70] += 30
    viewing = Viewing("p", 1, "b", 1, 1, "s", "")
    muscles = dict(zip(planted.MUSCLES, values, strict=True)) | {"trapezius": np.sin(np.arange(100))}
    marked = with_movement_marked([TimeCourse(viewing, "emg", *pair) for pair in muscles.items()])
    assert [course.artifacts for course in marked] == [(20, 21)] * 3


def test_movement_reaches_the_models_only_if_it_is_kept_and_the_methods_say_which(tmp_path):
    def with_a_burst(signal, ratings):
        signal.loc[signal["time (s)"].between(30, 31, inclusive="left"), planted.MUSCLES] += 100
        return signal, ratings

    study = planted.imported_study(tmp_path)
    for person in range(3):
        planted.add_person(study, person, [50, 50], with_a_burst)
    for setting, fate, lost in (("reject", "left out", 3 * 10), ("keep", "kept", 0)):
        study = planted.imported_study(tmp_path, models=["linear"], emg_artifacts=setting)
        page = score(study).report.read_text(encoding="utf-8")
        assert (
            f"marked as movement, and {fate}." in page and len(table(study, f"tables/{STEM}-windows")) == 6 * 41 - lost
        )


@pytest.mark.parametrize("model", ["linear", "forest", "lstm"])
def test_a_held_out_persons_ratings_do_not_reach_their_predictions(model):
    rows, fitting = planted.shaped_rows(0, 4, 2, 40, history=10), FoldJob(model, Fold((0,), None))
    changed = replace(rows, rated=np.where(rows.groups.participants == 0, 9 - rows.rated, rows.rated))
    before, after = (fit_fold(fitting, data, RECIPES["default"], 0) for data in (rows, changed))
    assert np.array_equal(before.predicted, after.predicted)
    assert others_mean(rows.rated, rows)[before.rows] == pytest.approx(others_mean(changed.rated, rows)[before.rows])


def test_the_lstm_halves_the_linear_models_error():
    """On one fold; benchmarks/planted_shape.py does all of them."""
    rows = planted.shaped_rows(1, 12, 5, 150, history=10)
    fold = make_splitter(rows.groups, "participant", 5).folds[0]
    fits = [fit_fold(FoldJob(model, fold), rows, RECIPES["default"], 0) for model in ("lstm", "linear")]
    lstm, linear = (np.mean((fit.predicted - rows.rated[fit.rows]) ** 2) for fit in fits)
    assert lstm <= 0.5 * linear


def test_unrelated_signatures_of_clips_are_seldom_significant():
    """A true rate of 10% would pass this 2% of the time."""
    found = []
    for seed in range(400):
        rows = trace_scores(planted.null_rows(seed, people=8, seconds=60), ("linear",), seed).summary
        tested = [row for row in rows if row["p"] is not None]
        assert len(tested) == 3 and all((row["p"] < 0.05) != (row["low"] <= 0 <= row["high"]) for row in tested)
        found.append({row["held_out"]: row["p"] for row in tested})
    assert ((pd.DataFrame(found) <= 0.05).mean() <= 0.07).all()


def test_each_fault_is_a_stated_exclusion_and_the_rest_is_scored(tmp_path):
    study, lengths = planted.imported_study(tmp_path, models=["linear"]), [40, 40, 8]
    planted.add_person(study, 0, lengths)
    alone = score(study)
    assert not len(alone.models) and len(alone.emg) == 3
    assert alone.left_out["reason"].str.contains("need 3 participants .* there is 1").any()
    planted.add_person(study, 1, lengths, lambda signal, rated: (signal.assign(corrugator=7.0), rated))
    planted.add_person(study, 2, lengths, lambda signal, rated: (signal.drop(range(1500, 1520)), rated))
    planted.add_person(study, 3, lengths, lambda signal, rated: (signal, rated[rated["stimulus"] != "clip1"]))
    planted.add_person(study, 4, lengths)
    next(study.session("p4").folder.glob("imports/*/files/*")).write_bytes(b"\0" * 100)
    results = score(study)
    told = results.left_out[results.left_out["what"].isin(["valence from EMG", "session"])]
    reasons = told.fillna({"stimulus": ""}).set_index(["participant", "stimulus"])["reason"]
    assert "corrugator: the signal is flat" in reasons["p1", "clip0"] and "under the 10 s" in reasons["p0", "clip2"]
    assert reasons["p2", "clip0"].startswith("10 of 31 windows") and "a gap" in reasons["p2", "clip0"]
    assert reasons["p3", "clip1"] == "it has no rating" and "p4-signal.csv" in reasons["p4", ""]
    assert value(results, "linear", "r", column="participants") == 3
    assert len(table(study, f"tables/{STEM}-windows")) == 5 * 31 - 10


def test_the_papers_recipe_is_plain_scikit_learn_on_amplitudes_as_recorded(tmp_path):
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

    study = planted.imported_study(tmp_path, recipe="paper", models=["linear", "forest", "lstm"])
    for person in range(3):
        planted.add_person(study, person, [35, 35])
    results = score(study, estimators={"ridge": make_pipeline(StandardScaler(), Ridge(5))})
    windows, predicted = (table(study, f"tables/{STEM}-{name}") for name in ("windows", "predictions"))
    signal = pd.read_csv(tmp_path / "p0-signal.csv")["corrugator"].to_numpy().reshape(-1, planted.RATE).mean(axis=1)
    assert windows["time"][0] == 18, "all models get the rows that the LSTM has"
    assert windows["corrugator_mean"][0] == pytest.approx(signal[21:31].mean() - signal[2:12].mean(), abs=1e-4)
    features = windows.filter(regex="^(corrugator|zygomaticus)_")
    others = {"forest": RandomForestRegressor(20, max_depth=6, random_state=0)}
    for name, model in (others | {"ridge": make_pipeline(StandardScaler(), Ridge(5))}).items():
        expected = cross_val_predict(
            model, features, windows["rated"], groups=windows["participant"], cv=LeaveOneGroupOut()
        )
        assert np.median(np.abs(expected - predicted[name])) < (1e-4 if name == "ridge" else 0.1)
    assert set(results.models["held_out"]) == {"participant"} and set(results.models["recipe"]) == {"paper"}
    page = results.report.read_text(encoding="utf-8")
    assert all(told in page for told in ("best on the tested participant", "best fold", "ridge"))
    with pytest.raises(UserError, match="not a scikit-learn regressor"):
        score(study, estimators={"mine": StandardScaler()})


def test_a_pilot_with_idle_raters_a_tiny_clip_and_another_scale(tmp_path):
    study = planted.imported_study(tmp_path)
    planted.add_person(study, 0, [60, 10])
    for person in (1, 2):
        planted.add_person(study, person, [60, 10], lambda signal, rated: (signal, rated.assign(valence=5)))
    planted.add_person(study, 3, [60, 10], rating_range=(0, 100))
    results = score(study)
    assert set(results.models["held_out"]) == {"participant"} and results.models["participants"].max() == 3
    assert results.left_out["reason"].str.contains("range").sum() == 4


def test_ratings_that_may_hold_only_changes_must_be_explained(tmp_path):
    def changes_only(signal, rated):
        return signal, pd.DataFrame({"stimulus": "clip0", "time": [0, 1, 2, 3], "valence": [5, 6, 8, 9]})

    study = planted.imported_study(tmp_path)
    with pytest.raises(UserError, match="--rating-gaps hold"):
        planted.add_person(study, 0, [40], changes_only)
    planted.add_person(study, 0, [40], changes_only, rating_gaps="hold")
    assert score(study).data["valence_online_mean"].item() == pytest.approx(np.mean([5, 6, 8, *[9] * 37]))


def test_shap_finds_a_planted_interaction_between_two_muscles():
    envelopes = planted.drive(np.random.default_rng(0), 6, 4, 2, 200)
    means = uniform_filter1d(envelopes, 10, origin=4)
    rows = planted.rows_of(envelopes, 5 + 2.0 * (means > 0).all(axis=2))
    found = cross_validate("", rows, RegressionSettings(("forest",), RECIPES["default"], 0), planted.Uncached())[1]
    strength = pd.DataFrame(np.triu(np.abs(found.interactions).mean(axis=0), 1), rows.names, rows.names)
    assert strength.stack().idxmax() == ("corrugator_mean", "zygomaticus_mean")
    values = pd.DataFrame(found.values, found.rows).loc[found.interaction_rows]
    assert found.interactions.sum(axis=2) == pytest.approx(values.to_numpy(), abs=1e-4)


def test_a_trapezius_joins_the_models_only_when_it_is_asked_for(tmp_path):
    def add(signal, ratings):
        return signal.assign(trapezius=signal["corrugator"].to_numpy()[::-1]), ratings

    study = planted.imported_study(tmp_path)
    for person in range(3):
        planted.add_person(study, person, [30, 30], add)
    for chosen, count in ((None, 12), ([*planted.MUSCLES, "Trapezius"], 18)):
        study = planted.imported_study(tmp_path, muscles=chosen, models=["linear"], recipe="paper")
        score(study)
        assert table(study, f"tables/{STEM}-windows").filter(regex="corrugator|zygomaticus|trapezius").shape[1] == count
