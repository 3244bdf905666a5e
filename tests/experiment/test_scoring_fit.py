"""`check` finds the measures that the rig cannot give, before any session."""

import pytest

from affectrig import UserError
from affectrig_experiment.launch.checking import check_study
from tests.lab.studies import make_study

MUSCLES = {"kind": "emg", "lsl": "absent", "channels": {1: "corrugator", 2: "zygomaticus"}}
CAP = {"kind": "eeg", "lsl": "absent-cap"}


def checked(folder, devices, **scoring):
    return "\n".join(check_study(make_study(folder, rig={"devices": devices}, scoring=scoring)))


@pytest.mark.parametrize(
    ("devices", "measure", "cause"),
    [
        ({"emg": MUSCLES}, {"channels": "corugator"}, r"study.yaml, line \d+: .*Did you mean 'corrugator'\?"),
        ({"emg": MUSCLES, "eeg": CAP}, {"channels": "corugator"}, "Did you mean 'corrugator'"),
        ({"emg": MUSCLES}, {"channels": "Cz"}, "Cz is not recorded"),
        ({"emg": MUSCLES}, {"channels": "corrugator", "reference": "average"}, "reference does not apply"),
        ({"emg": MUSCLES}, {"channels": "corrugator", "reject": {"over": 50, "channels": "zygo"}}, "zygo is not"),
    ],
)
def test_check_names_a_measure_that_would_have_no_value(tmp_path, devices, measure, cause):
    with pytest.raises(UserError, match=cause):
        checked(tmp_path, devices, measures={"m": measure})


def test_a_stream_that_is_not_visible_may_have_any_electrode(tmp_path):
    lpp = {"channels": "Cz", "reference": ["TP9", "TP10"]}
    told = checked(tmp_path, {"emg": MUSCLES, "eeg": CAP}, measures={"lpp": lpp})
    assert "the LSL stream of emg, eeg was not found" in told and told.endswith("No faults found.")


def test_check_reads_the_visible_streams(tmp_path, amplifier):
    cap, light = amplifier(channels=["T3", "Cz", "Right AUX"]), amplifier(channels=["left", "right"], rate=10)
    eeg = {"eeg": {"kind": "eeg", "lsl": cap.name}}
    assert "was not found" not in checked(tmp_path / "valid", eeg, measures={"m": {"channels": "T7"}})
    with pytest.raises(UserError) as error:
        fnirs = {"fnirs": {"kind": "fnirs", "unit": "intensity", "lsl": light.name}}
        checked(tmp_path / "invalid", eeg | fnirs, measures={"m": {"channels": "Pz"}}, reference="TP9")
    for cause in ("left, right cannot be scored: its name gives no optode", "Pz is not recorded", "the reference TP9"):
        assert cause in str(error.value)


@pytest.mark.parametrize(("kind", "unit"), [("eda", "kOhm"), ("emg", "uS")])
def test_check_believes_a_stated_unit(tmp_path, kind, unit):
    device = {"kind": kind, "lsl": "absent", "channels": {1: {"name": "site", "unit": unit}}}
    with pytest.raises(UserError, match=r"site (cannot be scored|has no known unit)"):
        checked(tmp_path, {"amplifier": device}, measures={"m": {"channels": "site"}})
