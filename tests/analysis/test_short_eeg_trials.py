import pytest

from affectrig_analysis.features.quality_report import closing_summary
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.studies import block, make_study


@pytest.mark.parametrize("baseline", [0.5, 1])
def test_the_closing_summary_says_when_trials_are_too_short_for_band_power(tmp_path, baseline):
    rig = {"devices": {"eeg": {"kind": "eeg", "simulated": True}}}
    study = make_study(tmp_path, [block([{"baseline": baseline}, {"stimulus": 1}])], rig)
    list(simulate(study, 1))
    notes = [
        text for heading, text in closing_summary(study.sessions()[0], study.settings.scoring) if heading == "note"
    ]
    expected = "eeg: band power needs a baseline and a stimulus of 1 s or more, so it is not scored in 3 trials."
    assert notes == ([expected] if baseline < 1 else [])
