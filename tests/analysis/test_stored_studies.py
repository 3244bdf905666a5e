"""tests/stored has a tiny study in each stored format, with the tables that the release which wrote it gave."""

import json
import shutil

import pandas as pd
import pytest

from affectrig import Study, UserError
from affectrig.errors import FaultList
from affectrig.store.stored import STORED_FORMAT
from affectrig_analysis import score
from affectrig_experiment.design.materials import load_materials
from tests.lab import ROOT
from tests.lab.studies import affectrig, seal_again


@pytest.fixture(params=range(1, STORED_FORMAT + 1))
def study(request, tmp_path):
    return Study(shutil.copytree(ROOT / "tests" / "stored" / f"format-{request.param}", tmp_path / "study"))


def test_a_stored_study_scores_the_same_and_exports(study, tmp_path):
    folder = score(study, jobs=1).folder
    for path in (study.folder / "expected").iterdir():
        then, now = pd.read_csv(path), pd.read_csv(folder / ("features" if path.stem == "emg" else "") / path.name)
        pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-5)
    affectrig("export", study.folder, "--bids", tmp_path / "bids")
    assert list((tmp_path / "bids").rglob("*_events.tsv"))


def test_a_stored_studys_settings_give_the_same_plan(study):
    materials = load_materials(study, "optional", FaultList())
    assert materials.visit(study.roster.read()[0], 1).plan == study.sessions()[0].info.plan


def test_a_newer_format_is_refused(study):
    path = study.sessions()[0].folder / "session.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": STORED_FORMAT + 1}))
    seal_again(path.parent)
    with pytest.raises(UserError, match=f"written in format {STORED_FORMAT + 1}.*Upgrade affectrig"):
        score(study, jobs=1)
