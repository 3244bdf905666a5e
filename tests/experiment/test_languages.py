import pytest

from affectrig import Study, UserError
from affectrig.errors import FaultList
from affectrig_experiment.design.materials import load_materials
from affectrig_experiment.languages.wording import SHIPPED
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.protocols import PROTOCOLS, init_study
from tests.lab.studies import block, make_study, write


@pytest.mark.parametrize("language", ["ja", "pl"])
@pytest.mark.parametrize("protocol", [name for name, manifests in PROTOCOLS.items() if manifests])
def test_the_ready_protocols_are_whole_in_each_language(tmp_path, protocol, language):
    init_study(tmp_path, protocol)
    faults = FaultList()
    materials = load_materials(Study(tmp_path), "optional", faults, language)
    assert not faults.messages and not materials.wording.words["welcome"].startswith("Welcome")
    assert "MACHINE-WRITTEN" in (tmp_path / "words" / f"{language}.yaml").read_text(encoding="utf-8")


def test_check_fails_on_a_missing_string_or_glyph_of_a_listed_language(tmp_path):
    study = make_study(tmp_path, [block([{"text": "Look at  {label}"}, {"stimulus": 1}])])
    write(study.roster.path, "participant,language\n01,PL")
    with pytest.raises(UserError, match="no translation of 'Look at "):
        check_study(study)
    polish = (SHIPPED / "pl.yaml").read_text(encoding="utf-8") + '  "Look at {label}": "Patrz: {label}"'
    path = write(tmp_path / "words" / "pl.yaml", polish)
    assert check_study(study)[-1] == "No faults found."
    plan = load_materials(study, "quick", FaultList(), "pl").visit(study.roster.enrol("01", False), 1).plan
    assert {trial.steps[0].say for trial in plan.trials} == {"Patrz: pozytywne", "Patrz: negatywne"}
    for old, new, told in (
        ('"Dalej"', '""', "lacks: next"),
        ("Dalej", "Dalej \U00016a40", "no font"),
        ("Patrz", "\U00016a40", "no font"),
    ):
        write(path, polish.replace(old, new))
        with pytest.raises(UserError, match=told):
            check_study(study)
