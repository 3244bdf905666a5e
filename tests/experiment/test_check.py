import pytest

from affectrig import UserError, read
from affectrig.study import Study
from affectrig_experiment.launch.admission import changed_consents, roster_changes
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.protocols import init_study
from tests.lab.stimuli import numbered_clip
from tests.lab.studies import block, make_study, write


def test_every_fault_is_named_at_once(tmp_path):
    trial = [
        {"text": "{cue} \U000e0100\U0010fffd"},
        {"stimulus": {"degrees": 10, "code": 8}},
        {"likert": {"name": "status", "low": "\U0010fffd"}},
    ]
    rig = {
        "devices": {
            "emg": {"kind": "emg", "brainflow": "CYTON"},
            "old": {"kind": "emg", "replay": "gone.txt"},
        },
        "triggers": [{"serial": "COM3", "mask": 7}],
    }
    study = make_study(tmp_path, [block(trial), block(name="films")], rig, words={"welcom": "Hi"})
    folder = tmp_path / "manifests"
    (folder / "p2.png").write_bytes((folder / "p2.png").read_bytes()[:70])
    for name in ("cut.mkv", "half.mp4"):
        clip = numbered_clip(folder / name, 4, busy=True)
        clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    write(folder / "pictures.csv", "file,valence\np1.png,5\np2.png,5\nnone.png,5\ncut.mkv,5\nhalf.mp4,5\np3.png,x")
    with pytest.raises(UserError) as error:
        check_study(study)
    for told in (
        "line 3: p2.png cannot be shown",
        "none.png does not exist",
        "line 5: cut.mkv cannot be shown: it is cut short",
        "line 6: half.mp4 cannot be shown",
        "line 7: valence is 'x'",
        "films.csv: there is no such file",
        "no column fills {cue}",
        "the picture p1 has no length",
        "already have a column 'status'",
        "no font here can draw",
        "Did you mean 'welcome'?",
        "Did you mean 'CYTON_BOARD'?",
        "gone.txt: there is no such file",
        "width_cm and distance_cm",
        "turns the codes [8] into 0",
    ):
        assert told in str(error.value)


def test_a_valid_study_gets_its_length_its_disk_need_and_the_fnirs_warning(tmp_path):
    rig = {"devices": {"fnirs": {"kind": "fnirs", "file": "cobi"}}, "triggers": [{"serial": "COM3"}]}
    told = "\n".join(check_study(make_study(tmp_path, [block([{"baseline": 5}, {"stimulus": 5}])], rig)))
    assert "3 trials, 30 s" in told and "MB of disk" in told
    assert "onsets are about 10 s apart" in told and "delay of fnirs is unmeasured" in told
    assert "no board, camera or port was tried" in told


def test_a_manifest_that_is_still_the_template_is_one_fault(tmp_path):
    init_study(tmp_path, "pictures-and-clips")
    with pytest.raises(UserError, match=r"(?s)^2 faults.*none of its 20 stimuli exists.*take 'clips' out of study"):
        check_study(Study(tmp_path))


def test_a_consent_that_a_later_start_takes_back_is_told(tmp_path):
    study = make_study(tmp_path)
    write(study.roster.path, "participant,consent_face,consent_share\n01,yes,yes")
    changes = roster_changes(study, study.session("01", 1), study.rig()[0], False, "", ["face"])
    (note,) = changed_consents(study.roster.find("01"), changes)
    assert "consent_share was yes, and is now no" in note


def test_init_after_stimuli_and_a_path_in_curly_quotes_say_what_to_do(tmp_path):
    (tmp_path / "manifests").mkdir()
    with pytest.raises(UserError, match="init comes before those"):
        init_study(tmp_path, "ratings-only")
    with pytest.raises(UserError, match="Remove the curly quotes"):
        read(tmp_path / "“emg.csv”")


def test_a_code_from_the_manifest_must_survive_the_mask(tmp_path):
    rig = {"triggers": [{"serial": "COM3", "mask": 7}]}
    study = make_study(tmp_path, [block([{"stimulus": {"seconds": 1, "code": "{trigger}"}}])], rig)
    write(tmp_path / "manifests" / "pictures.csv", "file,trigger\np1.png,5\np2.png,16")
    with pytest.raises(UserError, match=r"turns the codes \[16\] into 0"):
        check_study(study)
