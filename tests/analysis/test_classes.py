from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.covariance import LedoitWolf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from affectrig_analysis import score
from affectrig_analysis.models.classification.classifiers import CLASSIFIERS, make_classifier
from affectrig_analysis.models.classification.decoding import Decoding, decode
from affectrig_analysis.models.classification.inputs import Inputs, features_of
from affectrig_analysis.models.classification.scores import pooled_auc
from affectrig_analysis.models.evaluation.permutation import permute_labels
from affectrig_analysis.models.evaluation.splitters import Groups, make_splitter, stimulus_groups
from affectrig_analysis.stats.eeg_correlations import band_correlations
from affectrig_analysis.stats.face_agreement import without_ambiguous
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import planted
from tests.lab.studies import block, make_study, table, write


def test_the_svm_and_its_scores_are_scikit_learns():
    labelled, scores = planted.class_study(0, (1, 1), own_labels=True)
    result, rows = planted.decoded(labelled, scores, {"logistic": LogisticRegression()}, permutations=0)
    values, trials = scores.features["eeg"].filter(regex="^f"), labelled.trials
    for name, model in {
        "svm": SVC(kernel="poly", coef0=1, gamma="auto", class_weight="balanced"),
        "logistic": LogisticRegression(),
    }.items():
        split = {"groups": trials["participant"], "cv": LeaveOneGroupOut(), "method": "decision_function"}
        margin = cross_val_predict(make_pipeline(StandardScaler(), model), values, trials["class"], **split)
        people = [(own["class"] == "positive", margin[own.index]) for _, own in trials.groupby("participant")]
        people = [(truth, own) for truth, own in people if truth.nunique() == 2]
        expected = np.mean([balanced_accuracy_score(truth, own > 0) for truth, own in people])
        assert rows.loc[("eeg", name, "participant"), "value"] == pytest.approx(expected)
        (cv_scores,) = [
            j
            for j in result.cv_scores
            if (j.name.inputs, j.name.model, j.name.held_out) == ("eeg", name, "participant")
        ]
        assert cv_scores.summary[2]["value"] == pytest.approx(
            np.mean([roc_auc_score(*pair) for pair in people]), abs=1e-3
        )


@pytest.mark.parametrize("balanced", [True, False])
@pytest.mark.parametrize(
    ("trials", "features", "tolerance"), [(90, 7, 2e-3), (150, 72, 2e-3), (200, 2, 2e-2), (7, 1, 2e-3)]
)
def test_the_refits_of_a_permutation_test_give_the_margins_of_svc(balanced, trials, features, tolerance):
    """With two features the kernel has a low rank, and SVC's own stopping rule leaves the margins less exact."""
    rng = np.random.default_rng(0)
    train, test = rng.normal(size=(trials, features)), rng.normal(size=(9, features)).clip(-2, 2)
    train[1] = train[0]
    labellings = np.array([rng.permutation(trials) % 3 == 0 for _ in range(12)], int)
    margins = np.diff(CLASSIFIERS["svm"](balanced).score_labellings(train, labellings, test))[..., 0]
    model = SVC(kernel="poly", coef0=1, gamma="auto", class_weight="balanced" if balanced else None)
    expected = np.array([model.fit(train, classes).decision_function(test) for classes in labellings])
    assert margins == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("model", CLASSIFIERS)
@pytest.mark.parametrize("count", [2, 3])
def test_scikit_learn_can_cross_validate_each_pipeline_and_predicts_the_same(model, count):
    labelled, scores = planted.class_study(0, people=4, stimuli=15, widths=(16, 16))
    values, classes = scores.features["eeg"].filter(regex="^f").to_numpy(copy=True), np.arange(60) % count
    values[::7, 3] = np.nan
    cv, labellings = make_splitter(Groups.of(labelled.trials), "both"), np.array([classes, classes[::-1]])
    decoded = decode(Decoding(Inputs("eeg", "bands", values), model, cv, labellings), True).argmax(axis=2)
    for labelling, predicted in zip(labellings, decoded, strict=True):
        assert np.array_equal(cross_val_predict(make_classifier(model), values, labelling, cv=cv), predicted)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_constant_features_and_permutations_that_lack_a_class_are_decoded(model):
    cv = make_splitter(Groups(np.repeat(range(3), 4), np.tile(range(4), 3), np.zeros(4, int)), "participant")
    labellings = np.array([np.arange(12) % 3, [1] * 4 + [0, 2] * 4, [1] * 4 + [2, 0] * 4, [1] * 4 + [2] * 8])
    for value in (1.0, np.where(np.eye(12), 1, np.nan)):
        scores = decode(Decoding(Inputs("eeg", "bands", np.ones((12, 12)) * value), model, cv, labellings), True)
        assert np.isfinite(scores).all() and 1 not in scores[1:, :4].argmax(axis=2)


def test_the_other_classifiers_on_three_classes():
    rng, classes = np.random.default_rng(0), np.arange(90) % 3
    train, test = rng.normal(classes[:, None], 1 + classes[:, None], (90, 4)), rng.normal(1, 2, (50, 4))
    fits = [LedoitWolf().fit(train[classes == one]) for one in range(3)]
    densities = np.column_stack(
        [stats.multivariate_normal(fit.location_, fit.covariance_).logpdf(test) for fit in fits]
    )
    assert np.ptp(CLASSIFIERS["qda"]().fit(train, classes).decision_function(test) - densities) < 1e-3
    distances = np.column_stack([fit.mahalanobis(test) for fit in fits])
    assert CLASSIFIERS["mahalanobis"]().fit(train, classes).decision_function(test) == pytest.approx(
        -distances / 2, rel=1e-4
    )
    votes = KNeighborsClassifier(5).fit(train, classes).predict_proba(test)
    assert CLASSIFIERS["knn"]().fit(train, classes).decision_function(test) == pytest.approx(votes, abs=1e-4)


def test_two_signals_with_independent_information_are_better_fused():
    result, rows = planted.decoded(*planted.class_study(1, (0.85, 0.85), people=16, stimuli=40), permutations=0)
    paired = pd.DataFrame(result.fusion_gains).query("held_out == 'both'")
    assert len(paired) == 4 and (paired["gain"] > 0.03).all() and rows.loc[("eeg", "svm", "both"), "value"] > 0.6


def test_people_who_differ_in_their_answers_and_signals_score_at_chance():
    found = []
    for seed in range(8):
        labelled, scores = planted.class_study(seed, own_labels=True)
        found.append(planted.decoded(labelled, scores, permutations=0)[1].loc[("eeg+fnirs", "svm"), "value"])
    means = pd.DataFrame(found).mean()
    assert abs(means["both"] - 0.5) < 0.04 and means["participant"] > 0.6, "the stimuli alone are recognised"


def test_signatures_of_stimuli_are_seldom_significant_and_an_effect_is():
    """A true rate of 10% would pass this 2% of the time."""

    def p(seed, effect):
        labelled, scores = planted.class_study(seed, (effect, 0), people=4, widths=(16, 16))
        del scores.features["fnirs"]
        rows = planted.decoded(labelled, scores, models=["knn"], permutations=39)[1].dropna(subset="p")
        assert ((rows["p"] < 0.05) == ((rows["low"] > 0.5) | (rows["high"] < 0.5))).all()
        return rows["p"]

    assert ((pd.DataFrame(p(seed, 0) for seed in range(400)) <= 0.05).mean() <= 0.07).all()
    assert p(0, 2).tolist() == [1 / 40] * 3


def test_labels_are_swapped_alike_for_everyone_and_within_the_held_out_groups():
    trials = planted.class_study(0)[0].trials.sample(frac=0.8, random_state=0)
    groups, classes = Groups.of(trials), (trials["class"] == "positive").to_numpy(int)
    for swapped in permute_labels(classes, groups, "both", 20, 0):
        by_stimulus = pd.Series(swapped).groupby(groups.stimuli)
        assert by_stimulus.nunique().max() == 1
        assert all(by_stimulus.first()[list(group)].sum() == 2 for group in stimulus_groups(groups))
    trials = planted.class_study(0, own_labels=True)[0].trials.sample(frac=0.8, random_state=0)
    groups, classes = Groups.of(trials), (trials["class"] == "positive").to_numpy(int)
    for swapped in permute_labels(classes, groups, "participant", 20, 0):
        assert np.array_equal(np.bincount(groups.participants, swapped), np.bincount(groups.participants, classes))


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_modes_are_chosen_in_the_training_fold_and_held_out_labels_reach_nothing(model):
    labelled, scores = planted.class_study(0, (2, 0), people=5, widths=(48, 16))
    groups, classes = Groups.of(labelled.trials), (labelled.trials["class"] == "positive").to_numpy(int)
    values = scores.features["eeg"].filter(regex="^f").to_numpy()[:, ::-1].copy()
    values[::7, 3] = np.nan
    labellings = np.array([classes, np.where(groups.participants == 0, 1 - classes, classes)])
    job = Decoding(
        Inputs("eeg", "haf", values, np.arange(48) // 16), model, make_splitter(groups, "participant"), labellings
    )
    chosen, best = decode(job, True), decode(replace(job, inputs=Inputs("eeg", "", values[:, 32:])), True)
    assert np.array_equal(chosen[0], best[0]) and np.array_equal(chosen[0, :20], chosen[1, :20])


def test_band_correlations_are_partial_ones_and_signatures_do_not_make_them_significant():
    import pingouin

    labelled, scores = planted.class_study(0, (1.5, 0), widths=(56, 16))
    bands = scores.features["eeg"].filter(regex="^f")
    bands.columns = [f"E{n}_{band}" for band in ("theta", "slow_alpha", "alpha", "beta") for n in range(14)]
    bands.iloc[::9, 0] = np.nan
    found, pooled = (band_correlations(labelled, bands, within, 0) for within in (True, False))
    data = labelled.trials.assign(x=bands["E0_theta"], y=(labelled.trials["class"] == "positive") * 1.0).dropna()
    assert found["r"][0] == pytest.approx(pingouin.rm_corr(data, "x", "y", "participant")["r"].item())
    assert [pooled["r"][0], pooled["p"][0]] == pytest.approx(list(stats.pearsonr(data["x"], data["y"])))
    assert (found["q"][:16] < 0.05).sum() > 12 and (found["q"][16:] < 0.05).sum() <= 2 < (pooled["q"][16:] < 0.05).sum()


@pytest.mark.soak
def test_a_simulated_study_from_signals_to_the_report(tmp_path):
    trial = [{"baseline": 3}, {"stimulus": 4}, {"blank": 7}, {"likert": {"name": "valence", "points": 10}}, {"rest": 5}]
    scoring = {"permutations": 19, "features": ["beta_alpha", "glm"], "channel_sets": ["f3", ["F3", "F4"]]}
    rig = {"devices": {kind: {"kind": kind, "simulated": True} for kind in ("eeg", "fnirs", "emg")}}
    study = make_study(tmp_path, [block(trial), block(trial, "clips")], rig, pictures=12, scoring=scoring)
    emotions = [f"c{n}.mp4,{('fear', 'joy', 'anger')[n % 3]}" for n in range(9)]
    write(tmp_path / "manifests" / "clips.csv", "\n".join(["file,label", *emotions]))
    list(simulate(study, 4, effect=2))
    results = score(study)
    assert [table(study, f"features/{name}").shape[1] - 9 for name in ("eeg", "fnirs")] == [72, 96]
    rows = results.models.query("metric == 'balanced_accuracy'")
    assert set(zip(rows["block"], rows["target"], strict=True)) == {("pictures", "label"), ("clips", "valence")}
    own = rows.query("block == 'pictures' and held_out == 'both' and model == 'svm'").set_index(["inputs", "features"])
    assert (
        own.loc[[("eeg", "bands"), ("fnirs", "summary"), ("fnirs", "glm"), ("eeg(F3,F4)", "bands")], "value"].min()
        > 0.7
    )
    assert {("emg", "log_ratio"), ("eeg(f3)", "beta_alpha"), ("eeg+fnirs", "bands+summary")} < set(own.index)
    found = table(study, "figures/eeg-pictures-label-scalp").set_index(["electrode", "band"])["r"]
    assert found["F4", "alpha"] > 0.4 and found["F3", "alpha"] < -0.4
    assert table(study, "tables/eeg-cleaning")["eye_components"].min() >= 1
    scoring |= {"analyses": [{"block": "clips", "target": "label"}, {"block": "clips", "target": "mood"}]}
    write(
        tmp_path / "study.yaml", study.settings.model_dump(include={"format"}) | {"imported": True, "scoring": scoring}
    )
    results = score(study)
    assert set(results.models["analysis"]) == {"emotion_class"} and "asks for 'mood'" in results.notes[0]
    assert len(table(study, "figures/classes-clips-label-confusions").query("inputs == 'eeg'")) == 9


def test_signals_that_some_people_lack_are_never_made_up_and_those_people_are_named():
    labelled, scores = planted.class_study(0, (1, 1), people=7)
    people = labelled.trials["participant"]
    muscle = labelled.trials.drop(columns="class").assign(m_log_ratio=(labelled.trials["class"] == "positive") * 1.0)
    scores.features.update(emg=muscle[people < "p03"], fnirs=scores.features["fnirs"][people != "p06"])
    result, omissions = planted.classified(labelled, scores, permutations=0)
    rows = planted.accuracies(result).xs(("svm", "both"), level=[1, 2])
    assert (
        rows["participants"].to_dict() == {"eeg": 7, "eeg+fnirs": 6, "emg": 3, "fnirs": 6} and rows["value"]["emg"] == 1
    )
    assert [(row["participant"], row["what"]) for row in omissions.left_out] == [
        ("p06", "classifying label from eeg+fnirs")
    ]
    whole = planted.decoded(*planted.class_study(0, (1, 1), people=7), permutations=0)[1]
    assert rows["value"]["eeg"] == whole.loc[("eeg", "svm", "both"), "value"], "EEG alone owes nothing to fNIRS"
    features = {
        "eeg": scores.features["eeg"][people < "p03"],
        "fnirs": scores.features["fnirs"].query("participant >= 'p03'"),
    }
    rows = planted.decoded(labelled, replace(scores, features=features), permutations=0)[1].xs(
        ("svm", "participant"), level=[1, 2]
    )
    assert rows["participants"].to_dict() == {"eeg": 3, "fnirs": 3}


def test_channel_sets_go_by_standard_names_and_a_set_that_lacks_an_electrode_is_named():
    labelled, scores = planted.class_study(0, people=4, widths=(16, 16))
    names = [f"{name}_{band}" for name in ("T7", "T8", "F3", "F4") for band in ("theta", "slow_alpha", "alpha", "beta")]
    features = {"eeg": scores.features["eeg"].rename(columns={f"f{n}": name for n, name in enumerate(names)})}
    scores = replace(scores, features=features)
    before = deepcopy(scores)
    result, omissions = planted.classified(labelled, scores, permutations=0, channel_sets=["T3", "t7", ["F3", "F44"]])
    assert not scores.notes and not scores.left_out and scores.features["eeg"].equals(before.features["eeg"])
    rows = planted.accuracies(result)
    assert set(rows.index.unique("inputs")) == {"eeg", "eeg(T3)", "eeg(t7)"}
    assert rows.loc["eeg(T3)", "value"].equals(rows.loc["eeg(t7)", "value"])
    assert len(omissions.notes) == 1 and "'F44'. Did you mean 'F4'?" in omissions.notes[0]


def test_stimuli_with_no_names_are_not_claimed_to_be_held_out():
    labelled, scores = planted.class_study(0, people=4)
    result, omissions = planted.classified(replace(labelled, trials=labelled.trials.assign(stimulus="")), scores)
    rows = planted.accuracies(result)
    assert (
        list(result.folds) == ["participant"]
        and rows["p"].isna().all()
        and "no names" in omissions.left_out[0]["reason"]
    )


def test_a_persons_own_answers_do_not_shape_the_folds_that_test_them():
    labelled, scores = planted.class_study(0, (1, 1), people=4, own_labels=True)
    trials, found = labelled.trials.assign(label=""), []
    flipped = trials["class"].mask(trials["participant"] == "p00", trials["class"].to_numpy()[::-1])
    for classes in (trials["class"], flipped):
        own = replace(labelled, target="felt", is_of_stimuli=False, trials=trials.assign(**{"class": classes}))
        found.append(planted.decoded(own, scores, permutations=0)[0].cv_scores[0].predicted[:20].tolist())
    assert found[0] == found[1]


def test_the_papers_recipe_discards_a_stimulus_on_which_faces_disagree():
    labelled, scores = planted.class_study(0, people=4, stimuli=4)
    trials = labelled.trials
    is_split = (trials["stimulus"] == "s01") & trials["participant"].isin(["p00", "p01"])
    scores.features["face"] = trials.assign(
        happiness_change=0.0, verdict=trials["class"].mask(is_split, "undetermined")
    )
    kept, omissions = without_ambiguous(labelled, scores.features["face"])
    assert set(kept.trials["stimulus"]) == {"s00", "s02", "s03"}
    assert [row["stimulus"] for row in omissions.left_out] == ["s01"]


@pytest.mark.parametrize("stimuli", [4, 6])
def test_few_stimuli_score_at_chance_on_average_and_say_why_they_have_no_p(stimuli):
    found = []
    for seed in range(25):
        labelled, scores = planted.class_study(seed, people=4, stimuli=stimuli)
        del scores.features["fnirs"]
        result, omissions = planted.classified(labelled, scores, models=["svm"])
        rows = planted.accuracies(result)
        found.append(rows.loc[("eeg", "svm", "both"), "value"])
    assert np.mean(found) == pytest.approx(0.5, abs=0.07)
    assert rows["p"].isna().all() and "too few ways" in result.why_no_p and "too few" in omissions.left_out[0]["reason"]


def test_no_p_is_given_that_perfect_decoding_could_not_make_small():
    """Five pairs can be swapped in 32 ways, and two of those give the same two classes."""
    labelled, scores = planted.class_study(0, (8, 8), people=4, stimuli=10, widths=(16, 16))
    rows = planted.decoded(labelled, scores, models=["knn"], permutations=199)[1].loc["eeg", "knn"]
    assert rows.loc["both", "value"] == 1 and pd.isna(rows.loc["both", "p"]) and rows.loc["participant", "p"] <= 0.03


@pytest.mark.parametrize(("by_session", "joined"), [(False, 0), (True, 0), (True, 1), (True, 10)])
def test_one_stimulus_in_two_conditions_is_significant_only_with_an_effect(by_session, joined):
    """So many people had their two visits stored as the halves of one session."""

    def least_q(seed, effect):
        labelled, scores = planted.two_condition_study(seed, effect, by_session, people=10)
        for rows in (labelled.trials, scores.features["eeg"]):
            rows.loc[rows["participant"] < f"p{joined:02}", "session"] = 1
        return band_correlations(labelled, features_of(labelled, scores.features["eeg"]), True, 0)["q"].min()

    assert sum(least_q(seed, 0) < 0.05 for seed in range(12)) <= 1 and least_q(0, 3) < 0.05
    labelled, scores = planted.two_condition_study(0, 3, by_session)
    assert (
        planted.decoded(labelled, scores, models=["knn"], permutations=39)[1].loc[("eeg", "knn", "both"), "p"] <= 0.05
    )
    groups, classes = Groups.of(labelled.trials), (labelled.trials["class"] == "drug").to_numpy(int)
    for swapped in permute_labels(classes, groups, "both", 10, 0):
        assert (pd.Series(swapped).groupby([groups.participants, groups.stimuli]).sum() == 1).all()


def test_a_class_with_its_own_session_and_its_own_stimuli_has_no_p():
    labelled, scores = planted.two_condition_study(0, 0, by_session=True)
    trials = labelled.trials.assign(stimulus=labelled.trials["class"] + labelled.trials["stimulus"])
    labelled = replace(labelled, trials=trials)
    found = band_correlations(labelled, features_of(labelled, scores.features["eeg"]), True, 0)
    result, rows = planted.decoded(labelled, scores, models=["knn"])
    assert (
        found["r"].notna().all()
        and found["q"].isna().all()
        and rows["p"].isna().all()
        and "own session" in result.why_no_p
    )


def test_a_fusion_is_compared_with_a_part_on_the_trials_that_both_have():
    labelled, scores = planted.class_study(0, (1, 0), people=5)
    trials, is_seen = labelled.trials, (labelled.trials["trial"] < 10).to_numpy()
    face = trials.drop(columns="class").assign(smile_change=scores.features.pop("fnirs")["f0"])
    scores.features["face"] = face[is_seen]
    result, _ = planted.decoded(labelled, scores, permutations=0)
    said = {j.name.inputs: j.predicted for j in result.cv_scores if (j.name.model, j.name.held_out) == ("svm", "both")}
    right = {name: (own == (trials["class"] == "positive"))[is_seen].mean() for name, own in said.items()}
    gain = pd.DataFrame(result.fusion_gains).query("held_out == 'both' and model == 'svm' and against == 'face'")[
        "gain"
    ]
    assert gain.item() == pytest.approx(right["eeg+face"] - right["face"])


def test_the_papers_split_and_its_pooled_area():
    labelled, scores = planted.class_study(0, (0.7, 0), people=5, own_labels=True)
    result, _ = planted.decoded(labelled, scores, permutations=0, recipe="paper")
    trials, model = labelled.trials, make_pipeline(StandardScaler(), SVC(kernel="poly", coef0=1, gamma="auto"))
    split = {"groups": trials["stimulus"], "cv": LeaveOneGroupOut(), "method": "decision_function"}
    margin = cross_val_predict(model, scores.features["eeg"].filter(regex="^f"), trials["class"], **split)
    (cv_scores,) = [j for j in result.cv_scores if (j.name.inputs, j.name.held_out) == ("eeg", "paper")]
    rows, truth = {row["metric"]: row for row in cv_scores.summary}, trials["class"] == "positive"
    assert rows["accuracy"]["value"] == pytest.approx(((margin > 0) == truth).mean())
    assert rows["auc_pooled"]["value"] == pytest.approx(roc_auc_score(truth, margin), abs=1e-3)


def test_the_pooled_areas_error_is_near_the_spread_of_the_area_over_samples():
    rng, classes = np.random.default_rng(0), np.arange(100) % 2
    found = np.array([pooled_auc(classes, np.c_[np.zeros(100), rng.normal(classes)]) for _ in range(300)])
    assert found[:, 0].mean() == pytest.approx(stats.norm.cdf(1 / np.sqrt(2)), abs=0.01)
    assert found[:, 1].mean() == pytest.approx(found[:, 0].std(), rel=0.12)


def test_own_answers_in_blocks_of_one_valence_have_no_p_though_some_dissent():
    labelled, scores = planted.class_study(0, people=6, stimuli=16)
    classes = np.where((labelled.trials["trial"] < 8) != (labelled.trials.index % 31 == 0), "positive", "negative")
    own = replace(labelled, target="felt", is_of_stimuli=False, trials=labelled.trials.assign(**{"class": classes}))
    assert planted.decoded(own, scores, models=["knn"])[1]["p"].isna().all()


def test_films_with_a_label_each_keep_their_five_groups():
    trials = planted.class_study(0, stimuli=8)[0].trials
    assert len(stimulus_groups(Groups.of(trials.assign(label=trials["stimulus"])).for_classes())) == 5
    assert len(stimulus_groups(Groups.of(trials).for_classes())) == 4


def test_labels_that_the_signals_chose_get_an_accuracy_but_no_permutation_p():
    labelled, scores = planted.class_study(0, effects=(2, 0), people=5, widths=(16, 16))
    free, steered = (
        planted.decoded(replace(labelled, is_steered=is_so), scores, permutations=19)[1] for is_so in (False, True)
    )
    assert free.loc[("eeg", "svm", "both"), "p"] < 0.2
    assert steered["p"].isna().all() and steered["value"].equals(free["value"])
