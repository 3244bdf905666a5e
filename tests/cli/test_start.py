"""Tests what the launcher asks, and which session it then starts."""

import pytest
from typer.testing import CliRunner

from affectrig import UserError
from affectrig_cli import start
from affectrig_cli.app import app
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.studies import make_study, write

CAMERA = {"devices": {"camera": {"webcam": 0}}}


@pytest.fixture
def answer(monkeypatch):
    """Types these lines, and returns the request for a session with what was printed."""
    requests = []
    monkeypatch.setattr(start, "run_and_report", lambda study, request, rig: requests.append(request))

    def type_in(study, *lines):
        done = CliRunner().invoke(app, ["start", str(study.folder)], "\n".join(lines) + "\n", catch_exceptions=False)
        return requests.pop(), done.output

    return type_in


def test_the_launcher_asks_until_the_id_the_visit_and_each_consent_are_clear(tmp_path, answer):
    request, told = answer(make_study(tmp_path, rig=CAMERA, visits=2), "no id", " 07 ", "3", "2", "", "n", "y")
    assert (request.participant, request.session, request.resume, request.consent) == ("07", 2, False, ["share"])
    assert "cannot be an ID" in told and told.count("a video of their face") == 2 and "voice" not in told


def test_a_consent_on_record_is_kept(tmp_path, answer):
    study = make_study(tmp_path, rig=CAMERA)
    write(tmp_path / "participants.csv", "participant,consent_face,consent_share\n07,yes,")
    request, told = answer(study, "07", "n")
    assert request.consent == ["face"] and "On record: yes to a video" in told


def test_a_session_that_has_begun_is_resumed_only_for_the_same_person(tmp_path, answer):
    list(simulate(study := make_study(tmp_path), 1))
    assert answer(study, "sim01", "y", "y")[0].resume
    with pytest.raises(UserError, match="an ID of their own"):
        answer(study, "sim01", "n")
