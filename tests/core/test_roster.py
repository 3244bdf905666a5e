import pytest

from affectrig import UserError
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
