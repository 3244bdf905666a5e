"""A protocol that was edited midway: no scales are pooled, and the results say who had what."""

import pandas as pd
import pytest

from affectrig import Study
from affectrig_analysis import score
from affectrig_analysis.bids.dataset import export_bids
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.studies import block, make_study, table


def rated_on(folder, points, people):
    trial = [{"stimulus": 0.6}, {"likert": {"name": "valence", "points": points}}]
    study = make_study(folder, [block(trial)], scoring={"analyses": []})
    list(simulate(study, people))
    return study


@pytest.fixture
def study(tmp_path):
    rated_on(tmp_path / "study", 9, 2)
    return rated_on(tmp_path / "study", 5, 1)


def answers_in_journal(study, participant):
    return [entry["values"]["valence"] for entry in study.session(participant).runs()[0].entries("answer")]


def test_a_nine_point_and_a_five_point_scale_get_a_column_each(study):
    results = score(study, jobs=1)
    for name in ("data", "trials"):
        rows = table(study, name)
        assert rows["valence"].dropna().tolist() == answers_in_journal(study, "sim01") + answers_in_journal(
            study, "sim02"
        )
        assert rows["valence_1_to_5"].dropna().tolist() == answers_in_journal(study, "sim03")
    assert table(study, "data").groupby("participant")["protocol"].max().tolist() == [1, 1, 2]
    units = table(study, "codebook").set_index("column")["unit"]
    assert (units["valence"], units["valence_1_to_5"]) == ("1 to 9", "1 to 5")
    report = (results.folder / "report.html").read_text()
    assert "Protocol 1 was run by sim01, sim02" in report and "sim03 had another protocol" in report
    assert "sim03 answered valence on another scale" in report


def test_the_export_says_who_had_what(study, tmp_path):
    assert "sim03 had another protocol" in "\n".join(export_bids(study, tmp_path / "bids"))
    (events,) = (tmp_path / "bids" / "sub-sim03").rglob("*_events.tsv")
    assert pd.read_csv(events, sep="\t")["valence"].dropna().tolist() == answers_in_journal(study, "sim03")


def test_a_change_of_scoring_alone_is_no_other_protocol(tmp_path):
    study = rated_on(tmp_path, 9, 1)
    study.file.path.write_text(study.file.path.read_text().replace('"analyses": []', '"analyses": [], "baseline": 2'))
    study = Study(study.folder)
    assert study.settings.scoring.baseline == 2
    list(simulate(study, 1))
    score(study, jobs=1)
    assert "protocol" not in table(study, "data")
