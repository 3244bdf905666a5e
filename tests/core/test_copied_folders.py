"""Study folders that were copied, synced, half copied or partly lost. Each result is read from the tables."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from affectrig import Session, Study, UserError
from affectrig.people.identifying import VIDEO
from affectrig.people.merge import merge
from affectrig.people.relabelling import relabel
from affectrig.people.withdrawal import withdraw
from affectrig.session import Run
from affectrig_analysis import score
from affectrig_analysis.bids.dataset import export_bids
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import ROOT
from tests.lab.importing import imported_study
from tests.lab.studies import block, make_study, table, write

RATED = [{"baseline": 0.5}, {"stimulus": 0.6}, {"likert": {"name": "valence"}}]


@pytest.fixture
def study(tmp_path):
    study = make_study(tmp_path / "study", [block(RATED)], scoring={"analyses": []})
    list(simulate(study, 2))
    return study


def trials_by_participant(study):
    score(study, jobs=1)
    return table(study, "data")["participant"].value_counts().to_dict()


def reasons(study):
    return " ".join(table(study, "left_out")["reason"])


def files_that_hold(study, text):
    return [path for path in study.folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def copy(study, original, name):
    source = min(study.folder.glob(original), key=lambda path: path.parts)
    target = source.parent / name.format(source.stem)
    return shutil.copytree(source, target) if source.is_dir() else shutil.copy(source, target)


COPIES = [
    ("sessions/sub-sim01", "{} (1)"),
    ("sessions/sub-sim01", "{}-LAB-PC"),
    ("sessions/sub-sim01", "Copy of {}"),
    ("sessions/sub-sim01", "sub-17"),
    ("sessions/sub-sim01/ses-1", "{} - Kopie"),
    ("sessions/sub-sim01/ses-1", "ses-2"),
    ("sessions/sub-sim01/ses-1/runs/*", "{} (conflicted copy 2027-01-02)"),
    ("sessions/sub-sim01/ses-1/runs/*", "backup"),
    ("sessions/sub-sim01/ses-1/runs/*/journal.jsonl", "{} (1).jsonl"),
    ("sessions/sub-sim01/ses-1/runs/*/streams.xdf", "{}-LAB-PC.xdf"),
    ("sessions", "{} (1)"),
]


def test_no_copy_is_counted_twice_each_is_named_and_a_withdrawal_finds_them_all(study, tmp_path):
    uuid = study.session("sim01").info.uuid
    names = [copy(study, original, name).name for original, name in COPIES]
    shutil.copytree(study.session("sim01").folder, study.folder / "old" / "first try")
    assert trials_by_participant(study) == {"sim01": 3, "sim02": 3}
    checked, report = "\n".join(check_study(study)), (study.folder / "results" / "report.html").read_text()
    for name in names:
        assert name in checked and name in reasons(study) and name in report
    export_bids(study, tmp_path / "bids")
    assert sorted(path.name for path in (tmp_path / "bids").glob("sub-*")) == ["sub-sim01", "sub-sim02"]
    assert len(list((tmp_path / "bids" / "sub-sim01").rglob("*_events.tsv"))) == 1

    withdraw(study, "sim01", only=(), confirmed=True)
    assert not files_that_hold(study, uuid) and not list(study.folder.rglob("*sim01*"))
    assert (study.folder / "sessions (1)" / "sub-sim02" / "ses-1" / "session.json").exists()
    assert trials_by_participant(study) == {"sim02": 3} and "missing" not in reasons(study)


def test_a_copy_in_a_study_of_an_earlier_release_is_not_counted_either(tmp_path):
    study = Study(shutil.copytree(ROOT / "tests" / "stored" / "format-2", tmp_path / "study"))
    (run,) = study.sessions()[0].runs()[:1]
    shutil.copytree(run.folder, run.folder.with_name("second"))
    person = study.sessions()[0].folder.parent
    shutil.copytree(person, person.with_name(f"{person.name}-DESKTOP"))
    score(study, jobs=1)
    expected = pd.read_csv(study.folder / "expected" / "trials.csv", dtype={"participant": str})
    pd.testing.assert_frame_equal(table(study, "trials")[expected.columns], expected, atol=1e-5)


def test_a_copy_that_holds_other_data_keeps_the_session_out_until_someone_decides(study):
    run = study.session("sim01").runs()[0]
    (run.folder / "checksums.json").unlink()  # as after a crash
    copy(study, "sessions/sub-sim01", "{} (1)")
    whole = run.journal_path.read_bytes()
    run.journal_path.write_bytes(whole[: len(whole) // 2])
    assert trials_by_participant(study) == {"sim02": 3} and "they differ in journal.jsonl" in reasons(study)
    with pytest.raises(UserError, match=r"they differ in journal\.jsonl"):
        check_study(study)


def test_a_session_that_a_sync_tool_brings_back_after_a_withdrawal_is_not_scored(study, tmp_path):
    folder = study.session("sim01").folder.parent
    shutil.copytree(folder, tmp_path / "cloud")
    withdraw(study, "sim01", only=(), confirmed=True)
    shutil.copytree(tmp_path / "cloud", folder)
    shutil.copytree(tmp_path / "cloud", folder.with_name("sub-sim01 (1)"))
    assert trials_by_participant(study) == {"sim02": 3} and "is back after a withdrawal" in reasons(study)
    withdraw(study, "sim01", only=(), confirmed=True)
    assert [path.name for path in study.folder.glob("sessions/sub-*")] == ["sub-sim02"]


def test_a_withdrawal_spares_a_person_whose_id_begins_alike(study):
    relabel(study, "sim02", "sim01-b")
    withdraw(study, "sim01", only=(), confirmed=True)
    assert trials_by_participant(study) == {"sim01-b": 3}


def test_a_folder_that_is_no_session_is_named(study):
    write(study.folder / "sessions" / "new folder" / "notes.txt", "?")
    assert "sessions/new folder is an unknown folder" in "\n".join(check_study(study))


def test_the_folder_of_cleaned_epochs_is_known(study):
    write(study.session("sim01").cleaned_epochs_path("stimulus"), "epochs")
    assert "unknown folder" not in "\n".join(check_study(study))


def test_a_lost_person_is_named_by_check_and_score(study):
    shutil.rmtree(study.session("sim01").folder.parent)
    assert "sessions/sub-sim01/ses-1 is gone" in "\n".join(check_study(study))
    assert trials_by_participant(study) == {"sim02": 3} and "sessions/sub-sim01/ses-1 is gone" in reasons(study)


def test_a_half_copied_journal_is_named_as_damage_also_after_it_was_scored(study):
    assert trials_by_participant(study) == {"sim01": 3, "sim02": 3}
    journal = study.session("sim01").runs()[0].journal_path
    whole = journal.read_bytes()
    journal.write_bytes(whole[: len(whole) // 2])
    assert trials_by_participant(study) == {"sim02": 3}
    assert "journal.jsonl: it is damaged" in reasons(study) and "interrupted" not in reasons(study)
    journal.write_bytes(whole)
    assert trials_by_participant(study) == {"sim01": 3, "sim02": 3}


def test_a_merge_passes_over_system_files_and_copies_but_takes_no_damage(study, tmp_path):
    here = make_study(tmp_path / "here", [block(RATED)], scoring={"analyses": []})
    copy(study, "sessions/sub-sim01", "{} (1)")
    for folder in [path for path in study.folder.rglob("*") if path.is_dir()]:
        for name in (".DS_Store", "Thumbs.db", "desktop.ini", "._journal.jsonl"):
            (folder / name).write_bytes(b"\0\1")
    merge(here, study)
    assert trials_by_participant(here) == {"sim01": 3, "sim02": 3} and not list(here.folder.rglob("Thumbs.db"))
    assert not any(line.startswith("Copied") for line in merge(here, study))

    (later,) = simulate(study, 1)
    later.runs()[0].journal_path.write_text(json.dumps(later.runs()[0].entries()[0]))
    with pytest.raises(UserError, match=r"journal\.jsonl: it is damaged"):
        merge(here, study)
    assert len(here.sessions()) == 2


@pytest.mark.parametrize("moment", [0, 1, 2], ids=["before their turn", "after their turn", "at the end"])
def test_someone_who_withdraws_during_an_export_is_not_in_it(study, tmp_path, moment):
    def progress(sessions):
        for number, session in enumerate([*sessions, None]):
            if number == moment and study.sessions_of("sim01"):
                withdraw(study, "sim01", only=(), confirmed=True)
            if session:
                yield session

    export_bids(study, tmp_path / "out" / "bids", progress=progress)
    written = list((tmp_path / "out").rglob("*"))
    assert any("sub-sim02" in path.name for path in written)
    assert not [path for path in written if "sim01" in path.name or (path.is_file() and b"sim01" in path.read_bytes())]


CONFLICT_NAMES = [
    "{} (Anna's conflicted copy 2027-01-02)",  # Dropbox
    "{} (conflicted copy 2027-01-02 093000)",  # Nextcloud
    "{}_conflict-20270102-093000",  # ownCloud
    "{}.sync-conflict-20270102-093000-ABCDEFG",  # Syncthing
    "{}[Conflict]",  # Google Drive
    "{}_conf(1)",
    "Kopie von {}",
    "{}のコピー",
]


def test_a_file_under_any_sync_tools_conflict_name_is_not_read_twice(study):
    run = study.session("sim01").runs()[0]
    write(run.folder / "camera.mkv", "a face")
    files = run.files("*.*")
    names = [
        shutil.copy(path, path.with_stem(name.format(path.stem))).name for path in files for name in CONFLICT_NAMES
    ]
    assert run.files("*.*") == files
    checked = "\n".join(check_study(study))
    assert [name for name in names if f"{name} is a copy of" not in checked] == []


@pytest.mark.parametrize("only", [(), [VIDEO]])
@pytest.mark.parametrize(
    ("dragged", "into"),
    [("sub-sim02", "sub-sim01"), ("sub-sim02/ses-1/runs/*", "sub-sim01/ses-1/runs")],
    ids=["person", "run"],
)
def test_a_withdrawal_is_refused_while_someone_elses_data_lie_in_the_folder(study, dragged, into, only):
    video = write(study.session("sim02").runs()[0].folder / "camera.mkv", "a face")
    (source,) = study.folder.glob(f"sessions/{dragged}")
    moved = source.rename(study.folder / "sessions" / into / source.name)
    with pytest.raises(UserError, match="holds data of participant sim02"):
        withdraw(study, "sim01", only, confirmed=True)
    moved.rename(source)
    withdraw(study, "sim01", only, confirmed=True)
    assert video.exists() and study.session("sim02").attempts()


def test_a_withdrawal_takes_only_the_persons_part_of_a_folder_that_is_shared(study):
    first, second = study.sessions()
    uuid, run, sessions = first.info.uuid, second.runs()[0], study.folder / "sessions"
    for session in (first, second):
        shutil.copytree(session.folder / "runs", study.folder / "backup" / "runs", dirs_exist_ok=True)
    shutil.copytree(sessions, study.folder / "sub-sim01 to sim02" / "sessions")
    vendors_file = write(study.folder / "raw" / "sub-sim01 and sim02" / "eeg.csv", "1,2")
    fragment = write(sessions / "sub-sim01 (1)" / "ses-1" / "runs" / first.runs()[0].name / "camera.mkv", "a face")
    told = "\n".join(withdraw(study, "sim01", only=(), confirmed=True))
    assert not files_that_hold(study, uuid) and not fragment.parents[3].exists()
    assert len(list(study.folder.rglob(f"{run.name}/journal.jsonl"))) == 3
    assert vendors_file.exists() and "whatever is theirs in raw/sub-sim01 and sim02" in told


@pytest.mark.parametrize("target", ["sub-17/ses-1", "sub-sim02/ses-2"], ids=["renamed", "dragged"])
def test_a_session_that_was_moved_by_hand_is_named_and_no_withdrawal_guesses_whose_it_is(study, target):
    moved = study.folder / "sessions" / target
    moved.parent.mkdir(exist_ok=True)
    study.session("sim01").folder.rename(moved)
    holder = moved.parent.name.removeprefix("sub-")
    for _ in range(2):  # scoring must not make the register forget
        score(study, jobs=1)
        assert f"sessions/{target} was recorded as participant sim01" in reasons(study)
    for participant in ("sim01", holder):
        with pytest.raises(UserError, match="was recorded as participant sim01"):
            withdraw(study, participant, only=(), confirmed=True)
    (entry,) = study.folder.glob(f"register/*{Session(moved).info.uuid}.json")
    assert entry.name in reasons(study)
    entry.unlink()  # as the message advises if the move was meant
    withdraw(study, holder, only=(), confirmed=True)
    assert not moved.exists()


def test_a_withdrawal_is_refused_when_a_renamed_folder_looks_like_a_copy(study):
    folder = study.session("sim01").folder.parent.rename(study.folder / "sessions" / "sub-sim01-b")
    with pytest.raises(UserError, match="was recorded as participant sim01"):
        withdraw(study, "sim01", only=(), confirmed=True)
    assert folder.exists()


def test_without_a_register_the_slot_tells_whose_a_copied_session_is(study):
    shutil.rmtree(study.folder / "register")  # as in a study of an earlier release
    shutil.copytree(study.session("sim02").folder, study.folder / "sessions" / "sub-sim01" / "ses-2")
    assert [str(session) for session in study.sessions()] == [f"participant sim0{n}, session 1" for n in (1, 2)]


def test_a_session_that_was_moved_aside_and_imported_again_is_not_lost_and_is_withdrawn_too(tmp_path):
    study, time = imported_study(tmp_path / "study"), np.arange(20_000) / 1000
    signal = pd.DataFrame({"time": time, "corrugator": np.random.default_rng(1).normal(0, 10, len(time))})
    signal.to_csv(tmp_path / "emg.csv", index=False)
    options = ImportOptions(kind="emg", unit="uV", events=write(tmp_path / "events.csv", "onset,duration\n10,5"))
    import_file(study, "01", tmp_path / "emg.csv", options)
    aside = study.session("01").folder.rename(study.folder / "first try")
    with pytest.raises(UserError, match="is gone"):
        check_study(study)
    import_file(study, "01", tmp_path / "emg.csv", options)
    assert "missing" not in "\n".join(check_study(study))
    relabel(study, "01", "17")
    assert "missing" not in "\n".join(check_study(study))
    withdraw(study, "17", only=(), confirmed=True)
    assert not aside.exists() and not list(study.folder.glob("register/*"))


def test_a_conflicting_version_of_the_roster_is_named(study):
    names = [copy(study, "participants.csv", f"{name}.csv").name for name in CONFLICT_NAMES[:5]]
    checked = "\n".join(check_study(study))
    assert all(f"{name} is a conflicting version of participants.csv" in checked for name in names)


def test_after_a_relabel_the_copies_under_the_old_id_go_with_the_right_person(study):
    uuid, early = study.session("sim01").info.uuid, copy(study, "sessions/sub-sim01", "{} (1)")
    relabel(study, "sim01", "17")
    relabel(study, "sim02", "sim01")
    late = copy(study, "sessions/sub-17", "{}.sync-conflict-20270102-093000-ABCDEFG")
    assert trials_by_participant(study) == {"17": 3, "sim01": 3}
    withdraw(study, "sim01", only=(), confirmed=True)
    assert early.exists() and late.exists() and trials_by_participant(study) == {"17": 3}
    withdraw(study, "17", only=(), confirmed=True)
    assert not files_that_hold(study, uuid) and not early.exists() and not late.exists()


def test_a_camera_whose_name_has_a_hyphen_is_not_taken_for_a_copy(tmp_path):
    write(tmp_path / "run.json", {"rig": {"devices": {"left": {}, "left-side": {}}}})
    names = ["camera_left.mkv", "camera_left-side.mkv", "camera_left-side-2.mkv"]
    for name in [*names, "camera_left-LAB-PC.mkv", "camera_left-side (1).mkv", "camera_leftのコピー.mkv"]:
        write(tmp_path / name, "a face")
    assert [path.name for path in Run(tmp_path).files("*.mkv")] == names
