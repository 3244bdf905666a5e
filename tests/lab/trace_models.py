"""Fits and scores the models of continuous ratings on planted rows, with no study folder."""

from affectrig_analysis.models.evaluation.model_rows import ModelName
from affectrig_analysis.models.regression.fitting import Modelling, fit_all
from affectrig_analysis.models.regression.scores import judge
from tests.lab import planted


def trace_scores(rows, models, seed):
    predictions, _ = fit_all("", rows, Modelling(models, "default", seed), planted.Uncached(), explain=False)
    name = ModelName("valence_dynamics", "films", "valence", "default", "emg", "windows", "", "")
    return judge(name, rows, list(map(str, range(rows.units.people))), predictions, seed)
