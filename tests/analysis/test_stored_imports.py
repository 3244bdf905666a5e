"""Imports of format 2, whose files' own times the release that wrote them passed over.

In tests/stored/format-2-imports, skin conductance rises by 1 µS in each trial, and two tables lose 4 s after the first.
A SNIRF file starts at 15 s, states no unit, and was imported with a --rate that had no effect.
"""

import shutil

import pytest

from affectrig import Study
from affectrig_analysis import score
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from tests.lab import ROOT


@pytest.fixture
def study(tmp_path):
    return Study(shutil.copytree(ROOT / "tests" / "stored" / "format-2-imports", tmp_path / "study"))


def assert_planted_values(results):
    assert results.features["eda"]["skin_conductance_change"].tolist() == pytest.approx([1] * 6, abs=0.005)
    assert results.features["fnirs"]["S1_D1_hbo_mean"].between(0.4, 0.7).tolist() == [True] * 3
    assert not len(results.left_out)


def test_imports_of_format_2_give_the_planted_values(study):
    assert_planted_values(score(study, jobs=1))


def test_importing_a_stored_file_again_keeps_its_alignment(study, tmp_path):
    for person, options in (("events", {"rate": 4, "kind": "eda", "channels": "palm=hand"}), ("late", {"rate": None})):
        (path,) = study.session(person).folder.glob("imports/*/files/*")
        unit = "uS" if person == "events" else "M"
        import_file(study, person, shutil.copy(path, tmp_path / path.name), ImportOptions(unit=unit, **options))
    assert_planted_values(score(study, jobs=1))
