import json
import os
import shutil
from pathlib import Path

import pytest

from affectrig import Study, UserError
from affectrig.people.identifying import VIDEO
from affectrig.people.merge import merge
from affectrig.people.overview import participant_rows
from affectrig.people.pending import finish_pending
from affectrig.people.relabelling import relabel
from affectrig.people.withdrawal import withdraw
from affectrig_analysis.bids.dataset import export_bids
from affectrig_analysis.bids.session_files import Disclosure
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.simulation import sessions
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.studies import block, make_study, write


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(sessions, "SIGNALS", {"emg": sessions.SIGNALS["emg"]})
    study = make_study(tmp_path / "study")
    for session in simulate(study, 3):
        write(session.runs()[0].folder / "camera.mkv", "a face")
    write(study.folder / "results" / "cache" / "features", "sim01")
    write(study.folder / "false-starts" / "sub-sim01_ses-1_20260101T000000Z" / "runs" / "r" / "camera.mkv", "a face")
    write(study.folder / "exclusions.csv", "participant,reason\nsim01,asleep\nsim02,ill")
    return study


def contents(study):
    files = (path for path in study.folder.rglob("*") if path.is_file() and not path.name.endswith((".lock", ".draft")))
    return {path.relative_to(study.folder): path.read_bytes() for path in files if ".locks" not in path.parts}


class Crash(BaseException):
    pass


@pytest.mark.parametrize(
    "change",
    [
        lambda study: withdraw(study, "sim01", only=(), confirmed=True),
        lambda study: withdraw(study, "sim01", only=[VIDEO], confirmed=True),
        lambda study: relabel(study, "sim01", "right"),
    ],
    ids=["withdraw", "video", "relabel"],
)
def test_an_interrupted_withdrawal_or_relabel_is_finished_by_the_next_command_or_never_begun(study, tmp_path, change):
    before, whole = contents(study), Study(shutil.copytree(study.folder, tmp_path / "whole"))
    change(whole)
    for last in range(200):
        copy, steps = Study(shutil.copytree(study.folder, tmp_path / str(last))), []

        def failing(real, steps=steps, last=last):
            def step(*arguments, **options):
                steps.append(real)
                if len(steps) > last:
                    raise Crash
                return real(*arguments, **options)

            return step

        with pytest.MonkeyPatch.context() as patch:
            for name in ("rename", "replace", "rmdir"):
                patch.setattr(os, name, failing(getattr(os, name)))
            try:
                change(copy)
                break
            except Crash:
                pass
        finish_pending(copy)
        assert contents(copy) in (before, contents(whole)), f"after step {last}"
    assert 3 < last < 199 and contents(whole) != before


def test_only_the_video_goes_and_a_merge_brings_back_neither_it_nor_a_withdrawn_or_relabelled_id(study, tmp_path):
    other = Study(shutil.copytree(study.folder, tmp_path / "laptop"))
    withdraw(study, "sim01", only=[VIDEO], confirmed=True)
    relabel(study, "sim02", "two")
    relabel(study, "sim03", "three")
    withdraw(study, "three", only=(), confirmed=True)
    assert "sim03 has withdrawn" in merge(study, other)[0]
    assert [session.participant for session in study.sessions()] == ["sim01", "two"]
    assert [path.parts[-5] for path in study.folder.rglob("*.mkv")] == ["sub-two"]
    assert study.session("sim01").attempts() and not study.roster.find("sim01").agrees_to("face")
    assert "two,ill" in (study.folder / "exclusions.csv").read_text()
    assert str(other.folder) in "".join(withdraw(study, "two", (), confirmed=False))


def test_a_relabel_never_overwrites_and_a_running_session_is_not_touched(study):
    before = contents(study)
    with pytest.raises(UserError, match="already exists"):
        relabel(study, "sim01", "sim02")
    with pytest.raises(UserError, match="holds a path"):
        relabel(study, "sim01", "../x")
    with study.session("sim01").locked(), pytest.raises(UserError, match="another affectrig is running"):
        withdraw(study, "sim01", (), True)
    assert contents(study) == before


def test_check_finds_changed_files_and_tells_of_other_protocols_and_software(study):
    study = make_study(study.folder, [block([{"baseline": 0.5}, {"stimulus": 0.9}, {"rest": 0.2}])])
    (later,) = simulate(study, 1)
    run = later.runs()[0].folder
    (run / "checksums.json").unlink()
    described = json.loads((run / "run.json").read_text())
    write(run / "run.json", described | {"software": described["software"] | {"pylsl": "0.1"}})
    told = "\n".join(check_study(study))
    assert all(text in told for text in ("sim04 had another protocol", "0.1 for sim04", "no checksums: sim04"))
    stream = study.session("sim02").runs()[0].folder / "streams.xdf"
    stream.write_bytes(stream.read_bytes()[:-1] + b"!")
    study.session("sim03").runs()[0].journal_path.unlink()
    with pytest.raises(UserError, match=r"(?s)streams.xdf: it is damaged.*journal.jsonl: it is missing"):
        check_study(study)


def test_an_export_holds_only_those_who_agreed_and_no_pilot(study, tmp_path):
    write(study.roster.path, "participant;Consent share;pilot\nsim01;Yes;\nsim02;;\nsim03;yes;x")
    assert "sim02, session 1: no consent to share" in "\n".join(export_bids(study, tmp_path / "bids"))
    assert [path.name for path in (tmp_path / "bids").glob("sub-*")] == ["sub-sim01"]


def test_the_list_names_a_vendors_file_that_is_missing(study):
    path = Path(study.session("sim02").runs()[0].folder, "run.json")
    path.write_text(
        path.read_text().replace('"devices": {}', '"devices": {"fnirs": {"kind": "fnirs", "file": "cobi"}}')
    )
    assert [row[-1] for row in participant_rows(study)] == ["simulated", "simulated; file missing: fnirs", "simulated"]


def test_a_refusal_on_another_pc_holds_here_and_keeps_video_out_of_the_export(study, tmp_path):
    write(study.roster.path, "participant,consent_face,consent_share\nsim01,yes,yes\nsim02,,\nsim03,yes,yes")
    other = Study(shutil.copytree(study.folder, tmp_path / "laptop"))
    write(other.roster.path, "participant,consent_face,consent_share,pilot\nsim01,no,yes,\nsim02,yes,yes,yes\nsim03,,,")
    withdraw(other, "sim03", (), True)
    told = "\n".join(merge(study, other))
    assert "consent_face is given as 'yes' and as 'no'" in told and "withdrawal by sim03" in told
    assert [(p.agrees_to("face"), p.pilot) for p in study.roster.read()] == [
        (False, False),
        (True, True),
        (True, False),
    ]
    assert "sim01 has not agreed to face video" in "\n".join(
        export_bids(study, tmp_path / "bids", Disclosure(recordings=(VIDEO,)))
    )
    assert [path.name[:9] for path in (tmp_path / "bids").rglob("*.mkv")] == ["sub-sim03"]


def test_a_relabel_takes_along_what_the_run_wrote_and_a_video_withdrawal_and_spares_the_users_files(study):
    path, script = study.session("sim01").folder / "session.json", write(study.folder / "results" / "paper.R", "mine")
    write(path, json.loads(path.read_text()) | {"roster_changes": {"consent_share": ["", "yes"]}})
    write(study.roster.path, "participant,listed,consent_share\nsim01,yes,yes\nright,,")
    relabel(study, "sim01", "right")
    assert [person.cells["consent_share"] for person in study.roster.read()] == ["", "yes"] and script.exists()
    withdraw(study, "sim02", [VIDEO], True)
    relabel(study, "sim02", "two")
    assert study.withdrawn_recordings(study.session("two")) == [VIDEO] and not study.withdrawn_recordings(
        study.session("sim03")
    )


def test_a_withdrawal_leaves_none_of_the_ids_that_a_person_had_before(study):
    relabel(study, "sim01", "second")
    relabel(study, "second", "third")
    withdraw(study, "third", only=(), confirmed=True)
    log = (study.folder / "log.csv").read_text()
    assert "third" in log and "sim01" not in log and "second" not in log


def test_one_persons_withdrawal_of_video_is_not_told_as_a_refusal_by_the_others(study):
    write(study.roster.path, "participant,slot\nsim01,1\nsim02,2\nsim03,3")
    assert "Write yes there for the others who have agreed" in "".join(withdraw(study, "sim01", [VIDEO], True))
    assert [row[3] for row in participant_rows(study)] == ["no", "unknown", "unknown"]
    told = "".join(relabel(study, "sim02", "two"))
    assert "does not say whether two has agreed" in told and "withdraw --video" not in told


def test_withdrawn_video_stays_refused_for_someone_whom_the_roster_had_lost(study):
    study.roster.restore("sim01", None)
    withdraw(study, "sim01", [VIDEO], confirmed=True)
    assert not study.roster.enrol("sim01", simulated=True).agrees_to("face")
