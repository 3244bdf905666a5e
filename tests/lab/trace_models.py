"""Fits and scores the regression models on a planted dataset, without a study folder."""

from affectrig_analysis.models.evaluation.inference import ModelName
from affectrig_analysis.models.recipes import RECIPES
from affectrig_analysis.models.regression.analysis import fit_and_score
from affectrig_analysis.models.regression.fitting import RegressionSettings
from tests.lab import planted


def trace_scores(data, models, seed):
    name = ModelName("valence_dynamics", "films", "valence", "default", "emg", "windows", "", "")
    settings = RegressionSettings(models, RECIPES["default"], seed)
    return fit_and_score(name, data, settings, planted.Uncached(), explain=False)
