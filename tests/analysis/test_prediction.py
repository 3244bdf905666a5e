"""`train` and `predict`: saved models, and what they refuse."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from affectrig.errors import UserError
from affectrig_analysis import score
from affectrig_analysis.prediction.fitting import saved_forest
from affectrig_analysis.prediction.predicting import predict
from affectrig_analysis.prediction.training import summary_lines, train
from affectrig_experiment.simulation.sessions import simulate
from affectrig_signals.causal.model import load_model
from tests.lab.steering import earlier_study
from tests.lab.studies import FULL_RIG, affectrig, block, make_study, simulated_devices, write


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    study, _ = earlier_study(folder / "s")
    told = affectrig("train", study.folder, "-o", folder / "valence.model")
    return study, folder / "valence.model", told


def test_a_saved_model_predicts_people_who_gave_no_ratings(trained, tmp_path):
    _, model, told = trained
    assert "Cross-validated over participants: r = " in told and "4 participants" in told
    saved = json.loads(model.read_text())
    assert saved["inputs"][0]["rate"] == 500 and saved["scale"] == [1, 9] and "p0" not in model.read_text()
    others, truth = earlier_study(
        tmp_path / "s", 2, muscles=("Corrugator", "ZYGOMATICUS"), is_rated=False, first_seed=9
    )
    affectrig("predict", others.folder, "--model", model, "-o", tmp_path / "p.csv")
    rows = pd.read_csv(tmp_path / "p.csv")
    assert list(rows)[:7] == ["participant", "session", "block", "trial", "stimulus", "time", "prediction"]
    means = rows[rows["time"] >= 1].groupby(["participant", "trial"])["prediction"].mean()[list(truth)]
    assert np.abs(means - np.concatenate(list(truth.values()))).max() < 0.7 and len(rows) == 2 * 18 * 30


@pytest.mark.parametrize(
    ("other", "cause"),
    [({"rate": 1000}, "sampled at 1000 Hz"), ({"muscles": ("corrugator", "neck")}, "zygomaticus is not")],
)
def test_a_model_that_does_not_fit_is_refused_with_the_cause(trained, tmp_path, other, cause):
    with pytest.raises(UserError, match=cause):
        predict(earlier_study(tmp_path, 1, **other)[0], trained[1], jobs=1)


def test_no_other_file_is_overwritten_and_a_damaged_model_is_refused(trained, tmp_path):
    study, model, _ = trained
    assert "not overwritten" in affectrig("train", study.folder, "-o", study.folder / "study.yaml", fails=True)
    assert "not overwritten" in affectrig(
        "predict", study.folder, "--model", model, "-o", study.roster.path, fails=True
    )
    for text in (model.read_text()[:-30], "[]", model.read_text().replace('"weights":[', '"weights":[1,')):
        with pytest.raises(UserError, match="damaged"):
            load_model(write(tmp_path / "m", text))


def test_ratings_that_are_noise_score_no_better_than_the_mean(tmp_path):
    study = make_study(
        tmp_path, [block([{"baseline": 1}, {"stimulus": 3}, {"likert": {"name": "valence"}}])], pictures=12
    )
    write(tmp_path / "rig.yaml", {"format": 1, "devices": {"emg": FULL_RIG["devices"]["emg"]}})
    list(simulate(study, 5, effect=0))
    model, _ = train(study, tmp_path / "m", model="forest", jobs=1)
    assert abs(model.scores[0].r) < 0.3 and "no better than the mean" in summary_lines(model)[-1]
    by_luck = model.scores[-1].model_copy(update={"rmse": 0.997 * model.scores[-1].rmse_of_mean})
    assert "Do not steer" in summary_lines(model.model_copy(update={"scores": [by_luck]}))[-1]


def test_withdrawal_names_the_model_and_an_exclusion_is_left_out(tmp_path):
    study, _ = earlier_study(tmp_path / "s", 3)
    write(study.folder / "exclusions.csv", "participant,reason\np2,asleep")
    assert train(study, tmp_path / "kept.model", jobs=1)[0].participants == 2
    assert "kept.model" not in affectrig("participants", "withdraw", study.folder, "p2", "--yes")
    assert "kept.model" in affectrig("participants", "withdraw", study.folder, "p1", "--yes")


def test_a_saved_forest_predicts_as_scikit_learn_does():
    features = np.random.default_rng(0).normal(size=(600, 5))
    forest = RandomForestRegressor(8, max_depth=6, random_state=0).fit(features[:300], features[:300, :2].prod(axis=1))
    np.testing.assert_allclose(saved_forest(forest).predict(features), forest.predict(features), atol=1e-12)


def test_every_signal_can_be_an_input(tmp_path):
    devices = simulated_devices("eeg", "fnirs", "emg", "eda", "ecg", "face")
    trial = [{"baseline": 3}, {"stimulus": {"seconds": 20, "rate": [{"name": "valence"}]}}, {"rest": 8}]
    study = make_study(
        tmp_path, [block(trial)], {"devices": devices}, pictures=6, scoring={"models": ["linear"], "permutations": 0}
    )
    list(simulate(study, 3))
    model, _ = train(study, tmp_path / "m", list(devices), jobs=1)
    assert {name.partition("_")[0] for name in model.features} == set(devices) and model.scores[0].r > 0.5
    assert predict(study, tmp_path / "m", jobs=1)[0]["prediction"].notna().mean() > 0.5
    models = score(study, jobs=1).models
    assert {"eeg", "fnirs"} <= set(models.loc[models["analysis"] == "valence_dynamics", "inputs"])
