"""Tests files that are read-only or held by another program, which only Windows refuses to move and delete."""

import os
import stat
import sys
import threading
from contextlib import contextmanager

import pytest

from affectrig import UserError
from affectrig.io import moving
from affectrig.io.files import drafted, write_atomically
from affectrig.people.withdrawal import withdraw
from affectrig_analysis import score
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.studies import make_study, write


@pytest.fixture
def holding(monkeypatch):
    """Opens a file as a virus scanner does. Windows's refusal is imitated, but Wine shows it for a file itself."""
    held, replace = set(), os.replace

    def refusing(path, target):
        files = [file for file in list(held) if sys.platform != "win32" or file not in (path, target)]
        if any(file.is_relative_to(place) for file in files for place in (path, target)):
            raise PermissionError(13, "The file is being used by another process")
        replace(path, target)

    monkeypatch.setattr(os, "replace", refusing)

    @contextmanager
    def hold(path):
        with path.open("rb"):
            held.add(path)
            yield
            held.remove(path)

    return hold


def test_a_file_that_is_held_for_a_moment_delays_and_stops_nothing(tmp_path, holding, monkeypatch):
    monkeypatch.setattr(moving, "PATIENCE_SECONDS", 60)  # a busy machine may run the timer late

    def hold_briefly(path):
        (hold := holding(path)).__enter__()
        threading.Timer(0.3, hold.__exit__, (None, None, None)).start()

    with drafted(tmp_path / "export") as draft:
        hold_briefly(write(draft / "data.csv", "old"))
    hold_briefly(tmp_path / "export" / "data.csv")
    write_atomically(tmp_path / "export" / "data.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.rglob("*.*")] == [b"new"]


def test_a_finished_folder_that_cannot_be_renamed_is_kept(tmp_path, holding, monkeypatch, cleanup):
    monkeypatch.setattr(moving, "PATIENCE_SECONDS", 0.1)
    with (
        pytest.raises(UserError, match=r"complete, but is still called \.export"),
        drafted(tmp_path / "export") as draft,
    ):
        cleanup.enter_context(holding(write(draft / "data.csv", "all")))
    assert (tmp_path / ".export" / "data.csv").exists()


def test_a_table_that_is_open_stops_the_scoring_before_any_result_changes(tmp_path, holding, monkeypatch):
    monkeypatch.setattr(moving, "PATIENCE_SECONDS", 0.1)
    study = make_study(tmp_path)
    list(simulate(study, 1))
    folder = score(study).folder
    before = {path: path.read_bytes() for path in folder.glob("*.csv")}
    list(simulate(study, 1))
    with holding(folder / "data.csv"), pytest.raises(UserError, match=r"data\.csv: it cannot be replaced"):
        score(study)
    assert before == {path: path.read_bytes() for path in before} and len(score(study).counts) == 2


def test_read_only_files_are_withdrawn_and_an_id_may_be_a_devices_name(tmp_path):
    study = make_study(tmp_path)
    (session,) = simulate(study, 1)
    for path in session.folder.rglob("*.*"):
        path.chmod(stat.S_IREAD)
    withdraw(study, "sim01", (), confirmed=True)
    assert not [path for path in tmp_path.rglob("*") if "sim01" in path.name or path.name == ".deleting"]
    for participant in ("CON", "COM01"):
        with study.session(participant).locked(), pytest.raises(UserError, match="another affectrig"):  # noqa: SIM117
            with study.session(participant).locked():
                pass
