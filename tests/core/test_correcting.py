"""Channels that were recorded under a wrong name or unit give the right rig's results once they are corrected."""

import shutil

import pytest

from affectrig import Study, UserError
from affectrig.checks.integrity import check_sessions
from affectrig.config.rig_file import Device, Rig
from affectrig.errors import FaultList
from affectrig.people.merge import merge
from affectrig.store.channel_correction import correct
from affectrig_analysis.features.session_scores import score_session
from affectrig_analysis.features.video.excerpts import VideoTools
from affectrig_experiment.simulation import sessions
from tests.lab.scoring import features
from tests.lab.studies import affectrig, block, make_study


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    """The same person each time, whose first channel is truly the corrugator and second the zygomaticus, in µV."""

    def record(name="study", **said):
        device = Device.model_validate({"kind": "emg", "simulated": True} | said)
        monkeypatch.setattr(sessions, "_rig", lambda study: Rig(format=1, devices={"emg": device}))
        study = make_study(tmp_path / name, [block([{"baseline": 1}, {"stimulus": 1}])])
        return study, next(sessions.simulate(study, 1))

    return record


def scored(study):
    scores = score_session(study.sessions()[0], study.settings.scoring, VideoTools(), [], {})
    return features(scores.results, "emg").filter(regex="corrugator|zygomaticus"), " ".join(scores.quality.notes)


def test_swapped_muscles_in_a_wrong_unit(recorded, tmp_path):
    truth, notes = scored(recorded("right")[0])
    study, _ = recorded(channels={1: "zygomaticus", 2: "corrugator"}, unit="V")
    other = Study(shutil.copytree(study.folder, tmp_path / "other"))
    wrong, told = scored(study)
    assert truth.notna().all(axis=None) and "implausible amplitude: taken as V" in told
    assert wrong[["corrugator_change_uv", "zygomaticus_change_uv"]].isna().all(axis=None)
    swap = "corrugator=zygomaticus,Zygomaticus=corrugator"
    said = affectrig("correct", study.folder, "-p", "sim01", "--device", "emg", "--channels", swap, "--unit", "uV")
    assert "channel 1 is corrugator (emg, uV), and was zygomaticus (emg, V)" in said and not notes
    right, told = scored(study)
    assert right.equals(truth) and "emg was corrected: channel 1 is corrugator" in told
    faults = FaultList()
    assert "match their checksums" in check_sessions(study, faults)[0] and not faults.messages
    assert "a correction" in merge(other, study)[0] and scored(other)[0].equals(truth)


def test_a_lead_in_another_socket_takes_the_named_channels_place(recorded):
    truth, _ = scored(recorded("right")[0])
    study, session = recorded(channels={1: "zygomaticus"})
    assert "channel 1 is not scored" in correct([session], "emg", "2=zygomaticus")[0]
    assert scored(study)[0].equals(truth.filter(like="zygomaticus"))
    correct([session], "emg", "1=corrugator")
    assert scored(study)[0].equals(truth) and "corrugator" in correct([session], "emg")[0]


def test_an_unusual_amplitude_can_be_confirmed(recorded):
    study, session = recorded(unit="V")
    correct([session], "emg", "2=palm:eda:uS")
    assert scored(study)[0]["corrugator_change_uv"].isna().all(), "another kind's unit confirms nothing"
    assert "implausible amplitude" in correct([session], "emg", unit="V")[1]
    values, told = scored(study)
    assert values.notna().all(axis=None) and "confirmed by hand" in told


def test_a_unit_follows_its_name_or_is_asked_for(recorded):
    truth, _ = scored(recorded("right")[0])
    study, session = recorded(channels={1: {"name": "palm", "kind": "eda", "unit": "uS"}, 2: "corrugator"})
    correct([session], "emg", "1=corrugator,2=palm")
    assert scored(study)[0].equals(truth.filter(like="corrugator"))
    correct([session], "emg", "2=chest:ecg:mV")
    with pytest.raises(UserError, match="chest could be in uV or mV"):
        correct([session], "emg", "1=chest,2=corrugator")


def test_no_correction_is_lost_or_made_twice_unnoticed(recorded, tmp_path):
    study, session = recorded()
    other, swap = Study(shutil.copytree(study.folder, tmp_path / "other")), "1=zygomaticus,2=corrugator"
    with pytest.raises(UserError, match="there is no participant 99"):
        correct([session, study.session("99")], "emg", swap)
    assert not list(session.folder.rglob("correction*"))
    correct([session, study.session("sim01")], "emg", swap)
    (path,) = session.folder.rglob("correction*")
    correct(other.sessions(), "emg", unit="mV")
    assert "corrected on both PCs" in merge(study, other)[0] and list(session.folder.rglob("correction*")) == [path]
    path.write_text("{")
    check_sessions(study, faults := FaultList())
    with pytest.raises(UserError, match=r"correction-1.*damaged"):
        faults.raise_any()


@pytest.mark.parametrize(
    ("device", "channels", "unit", "told"),
    [
        ("emgg", "1=a", "", "Did you mean 'emg'"),
        ("emg", "1=a,corrugator=b", "", "one channel twice"),
        ("emg", "9=a", "", "no channel '9'"),
        ("emg", "1=a,2=A", "", "2 channels would be called 'a'"),
        ("emg", "1=a:emg:cm", "", "cannot be in 'cm'"),
        ("emg", "", "uS", "no channel of emg can be in 'uS'"),
    ],
)
def test_an_impossible_correction_changes_nothing(recorded, device, channels, unit, told):
    _, session = recorded()
    with pytest.raises(UserError, match=told):
        correct([session], device, channels, unit)
    assert not list(session.folder.rglob("correction*"))
