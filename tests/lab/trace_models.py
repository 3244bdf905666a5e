"""Fits and scores the models of continuous ratings on planted rows, with no study folder."""

from affectrig_analysis.dynamics.fitting import Modelling, fit_all
from affectrig_analysis.dynamics.judging import judge
from affectrig_analysis.evaluation.model_rows import ModelName
from tests.lab import planted


def trace_scores(rows, models, seed):
    predictions, _ = fit_all("", rows, Modelling(models, "default", seed), planted.Uncached(), explain=False)
    name = ModelName("valence_dynamics", "films", "valence", "default", "emg", "windows", "", "")
    return judge(name, rows, list(map(str, range(rows.units.people))), predictions, seed)
