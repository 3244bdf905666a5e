import pytest

from affectrig import Study, UserError
from tests.lab import FAULTS, needs_faults
from tests.lab.studies import make_study, write


def test_slots_are_given_in_turn_and_a_dropouts_is_given_again(tmp_path):
    roster = make_study(tmp_path).roster
    write(roster.path, "Participant;Slot;Dropout;age\na;1;;20\nb;2;Yes;21\nc;;;22")
    assert roster.enrol("sim01", simulated=True).slot == 1
    assert [roster.enrol(name, simulated=False).slot for name in ("c", "d", "a")] == [2, 3, 1]
    assert [person.columns["age"] for person in roster.read()] == ["20", "21", "22", "", ""]


@pytest.mark.parametrize(
    ("participant", "told"),
    [
        ("p01", "only in case or leading zeros"),
        ("P1", "only in case or leading zeros"),
        ("P001", "only in case or leading zeros"),
        ("../P02", "holds a path"),
        ("a\\b", "holds a path"),
        ("C:x", "holds a path"),
        ("", "cannot be an ID"),
        ("a b", "cannot be an ID"),
    ],
)
def test_an_id_that_could_be_confused_is_refused(tmp_path, participant, told):
    study = make_study(tmp_path)
    study.roster.enrol("P01", simulated=False)
    with pytest.raises(UserError, match=told):
        study.session(participant)
    assert study.session("P10").participant == "P10"


def test_a_spreadsheet_that_dropped_the_zeros_does_not_change_who_is_who(tmp_path):
    study = make_study(tmp_path)
    (tmp_path / "sessions" / "sub-01").mkdir(parents=True)
    write(study.roster.path, "participant,slot\n1,4")
    assert study.session("01", 2).participant == "01"
    assert study.roster.enrol("01", simulated=False).slot == 4
    with pytest.raises(UserError, match="use '01'"):
        study.session("1")


def test_an_id_finds_its_row_after_a_spreadsheet_dropped_the_zeros_before_the_first_session(tmp_path):
    study = make_study(tmp_path)
    write(study.roster.path, "participant,slot,group\n1,1,a\n2,2,b")
    assert study.session("02").folder.parent.name == "sub-02"
    person = study.roster.enrol("02", simulated=False)
    assert (person.slot, person.columns["group"], len(study.roster.read())) == (2, "b", 2)


@needs_faults
def test_adding_people_keeps_the_rosters_code_page(tmp_path):
    study = make_study(tmp_path)
    study.roster.path.write_bytes((FAULTS / "code-page" / "participants.csv").read_bytes())
    assert study.list_ahead(1) == ["02"]
    assert '"tête bougée, arrêt"'.encode("cp1252") in study.roster.path.read_bytes()


def test_a_japanese_study_and_its_roster_may_both_be_in_their_code_page(tmp_path):
    (tmp_path / "study.yaml").write_bytes("format: 1\nname: 感情の実験\nlanguage: ja\n".encode("cp932"))
    (tmp_path / "participants.csv").write_bytes("participant,note\n01,左利き\n".encode("cp932"))
    study = Study(tmp_path)
    study.list_ahead(1)
    assert study.settings.name == "感情の実験" and "左利き" in study.roster.path.read_text("cp932")


@pytest.mark.parametrize(
    ("column", "meant"),
    [("consent_video", "face"), ("Face consent", "face"), ("consent-audio", "voice"), ("ConsentSharing", "share")],
)
def test_a_refusal_under_another_heading_is_not_taken_for_consent(tmp_path, column, meant):
    study = make_study(tmp_path)
    write(study.roster.path, f"participant,consent_date,{column}\n01,2026-01-05,yes\n02,2026-01-06,no")
    with pytest.raises(UserError, match=f"Rename it consent_{meant}"):
        study.roster.read()
    write(study.roster.path, f"participant,consent_date,{column},consent_{meant}\n02,2026-01-06,no,yes")
    assert study.roster.find("02").agrees_to(meant)
