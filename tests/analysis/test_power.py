"""The power analysis, against the share of simulated studies that find an effect."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from affectrig_analysis import planning
from affectrig_analysis.stats.effects.contrasts import contrasts_of
from affectrig_analysis.stats.effects.design import design_of
from affectrig_analysis.stats.effects.mixed import fit_mixed_model
from affectrig_analysis.stats.effects.power import ContrastVariance
from tests.lab.factorial import share_significant, trials, variable_of


@pytest.mark.parametrize(
    ("term", "design", "difference"),
    [
        ("label", {"people": 20, "stimuli": 24}, 0.6),
        pytest.param("label", {"people": 60, "stimuli": 12}, 0.6, marks=pytest.mark.soak),
        pytest.param("instruction", {"people": 24, "stimuli": 24, "instructions": 2}, 0.4, marks=pytest.mark.soak),
        pytest.param("group", {"people": 40, "stimuli": 20, "groups": 2}, 0.6, marks=pytest.mark.soak),
    ],
)
def test_power_agrees_with_the_share_of_simulated_studies_that_find_the_difference(term, design, difference):
    """The estimates of several pilots are averaged, since one pilot's variances are off by chance."""
    predicted = []
    for seed in range(1000, 1040):
        pilot = design_of(variable_of(trials(seed, **design | {"people": 30, "stimuli": 40})))
        contrast = next(contrast for contrast in contrasts_of(pilot.factors, {}) if contrast.term == term)
        variance = ContrastVariance.of(pilot, fit_mixed_model(pilot), contrast)
        predicted.append(variance.power(difference, design["people"], design["stimuli"]))
    found = share_significant(400, shifted=(term, difference), **design)["mixed", term]
    assert 0.4 < found < 0.9 and np.mean(predicted) == pytest.approx(found, abs=0.05)


def test_power_counts_the_trials_in_an_average_and_warns_of_a_variance_of_zero(monkeypatch):
    rows = trials(0, 12, 8).assign(stimulus="", trials=25)
    rows["value"] -= rows.groupby(["participant", "label"])["value"].transform("mean")
    monkeypatch.setattr(planning, "_chosen_variable", lambda *_: replace(variable_of(rows), is_averaged=True))
    study = SimpleNamespace(settings=SimpleNamespace(scoring=SimpleNamespace(contrasts={})))
    lines = planning.power_lines(study, SimpleNamespace(simulated=False), "y", 0.5, "", "", 0.8)
    assert lines[2].split()[0] == "200" and "no variance of this difference over participants" in " ".join(lines)
