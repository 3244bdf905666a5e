"""The cache and the workers change how long scoring takes, and never what it gives."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from affectrig import Study, UserError
from affectrig_analysis import score
from affectrig_analysis.execution import fingerprints, result_files
from affectrig_analysis.execution.workers import affordable_jobs
from tests.lab import planted, wait_until
from tests.lab.cache import jobs_run
from tests.lab.studies import affectrig, seal_again

LENGTHS = [30, 30]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    study = planted.imported_study(tmp_path_factory.mktemp("scored"))
    for person in range(3):
        planted.add_person(study, person, LENGTHS)
    score(study, jobs=1)
    return study


@pytest.fixture
def study(scored, tmp_path):
    return Study(shutil.copytree(scored.folder, tmp_path / "study"))


def files(study):
    results = study.folder / "results"
    return {p.relative_to(results): p.read_bytes() for p in results.rglob("*.csv")}


def test_only_what_changed_is_done_again(study, scored, monkeypatch):
    assert not jobs_run(study)
    (study.folder / "results" / "models.csv").write_text("edited")
    assert not jobs_run(study) and files(study) == files(scored)
    planted.imported_study(study.folder, models=["linear"])
    assert jobs_run(study).keys() == {"Report"} and not list(study.folder.glob("results/*/*shap*"))
    planted.add_person(study, 3, LENGTHS)
    assert jobs_run(study)["Sessions"] == 1
    planted.imported_study(study.folder, models=["linear"], baseline=5)
    assert jobs_run(study)["Sessions"] == 4
    for module in ("cache", "inventory", "workers"):
        monkeypatch.setattr(f"affectrig_analysis.execution.{module}.software_digest", lambda: "another release")
    assert jobs_run(study)["Sessions"] == 4


def test_a_changed_file_is_noticed_even_with_its_old_size_and_date(study, monkeypatch):
    monkeypatch.setattr(fingerprints, "SETTLED_SECONDS", 0)
    before, path = score(study).emg, next(study.folder.glob("sessions/sub-p0/*/imports/*/files/*"))
    stat = path.stat()
    path.write_bytes(path.read_bytes().replace(b"corrugator,zygomaticus", b"zygomaticus,corrugator"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = score(study)
    assert "p0" in set(before["participant"]) - set(after.emg["participant"])
    assert "changed after it was recorded" in " ".join(after.left_out["reason"])


def test_an_interrupted_score_picks_up_and_a_damaged_cache_is_made_again(study, scored):
    for path in (study.folder / "results" / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(KeyboardInterrupt):
        jobs_run(study, stop_after=5)
    rest = jobs_run(study)
    assert not rest["Sessions"] and rest["linear"] == rest["forest"] - 2 and files(study) == files(scored)


def test_nothing_is_kept_of_a_session_that_is_gone_and_the_users_own_files_stay(study, tmp_path):
    results, outside = study.folder / "results", tmp_path / "thesis.csv"
    for path in (results / "figures" / "mine.svg", outside):
        path.write_text("mine")
    listed = json.loads((results / ".files.json").read_bytes())
    (results / ".files.json").write_text(json.dumps([*listed, "../../thesis.csv", str(outside)]))
    shutil.move(study.folder / "sessions" / "sub-p2", study.folder / "sessions" / "sub-renamed")
    score(study, jobs=1)
    (entry,) = study.folder.glob(f"register/*{study.session('renamed').info.uuid}.json")
    shutil.rmtree(study.folder / "sessions" / "sub-renamed")
    entry.unlink()  # as the message says to do for a session that was removed on purpose
    score(study, jobs=1)
    assert not [path for path in results.rglob("*") if path.is_file() and b"renamed" in path.read_bytes()]
    assert (results / "figures" / "mine.svg").exists() and outside.exists()


def test_long_tables_do_not_depend_on_their_slices_and_any_name_comes_back(study, scored, monkeypatch):
    monkeypatch.setattr(result_files, "ROWS_AT_ONCE", 17)
    (study.folder / "results" / "models.csv").unlink()
    score(study, jobs=1)
    assert files(study) == files(scored)
    path = study.sessions()[-1].folder / "session.json"
    path.write_text(path.read_text().replace("clip0", "=猫").replace("clip1", "NA"), encoding="utf-8")
    seal_again(path.parent)
    results = score(planted.imported_study(study.folder, analyses=[]), jobs=1)
    assert set(results.ratings["stimulus"]) == {"clip0", "clip1", "=猫", "NA"}
    written = (results.folder / "ratings.csv").read_text(encoding="utf-8")
    assert written.startswith("\ufeffparticipant,") and ",'=猫," in written and len(results.scales) == 1


@pytest.mark.parametrize(("gigabytes", "jobs"), [(0.5, 1), (6.1, 4), (500, 16)])
def test_by_default_no_more_workers_start_than_memory_allows(monkeypatch, gigabytes, jobs):
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=gigabytes * 1e9))
    assert affordable_jobs() == jobs


@pytest.mark.soak
def test_two_processes_give_the_same_files(study, scored):
    shutil.rmtree(study.folder / "results")
    affectrig("score", study.folder, "--jobs", 2)
    assert files(study) == files(scored)


@pytest.mark.soak
def test_a_dask_cluster_gives_the_same_files(study, scored, tmp_path):
    distributed = pytest.importorskip("distributed")

    shutil.rmtree(study.folder / "results")
    contact, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [subprocess.Popen([*dask, *command, *local], cwd=tmp_path) for command in commands]
    try:
        address = json.loads(wait_until(lambda: contact.exists() and contact.read_bytes()))["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, 60)
            affectrig("score", study.folder, "--scheduler", address)
            assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert files(study) == files(scored)
    shutil.rmtree(study.folder / "results")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(UserError, match="no Dask scheduler answers"):
        patch.setattr("affectrig_analysis.execution.workers.CONNECT_SECONDS", 0.5)
        score(study, scheduler=address)
