"""The manual's commands, run word for word on the public recordings."""

import re
import shutil

import pytest
from scipy import stats

from affectrig import Study
from tests.lab import DATA, needs_data
from tests.lab.manual import PAGES, commands_in, follow
from tests.lab.studies import affectrig, table, write


def worked(page, data, tmp_path, monkeypatch):
    example = PAGES[page].partition("## A worked example")[2]
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / data, tmp_path / data)
    follow(example)
    return Study(commands_in(example)[0][1]), example


@needs_data
def test_real_eeg(tmp_path, monkeypatch):
    study, _ = worked("eeg.md", "eeg", tmp_path, monkeypatch)
    assert table(study, "features/eeg").iloc[:, 8:-1].notna().sum(axis=1).tolist() == [72, 72, 68, 72]


@needs_data
def test_real_fnirs(tmp_path, monkeypatch):
    study, example = worked("fnirs.md", "fnirs", tmp_path, monkeypatch)
    found = [stats.ttest_1samp(table(study, "features/fnirs")["S1_D1_hbo_mean"], 0).statistic]
    write(study.folder / "study.yaml", {"format": 1, "imported": True, "scoring": {"motion_correction": False}})
    affectrig("score", study.folder)
    found.append(stats.ttest_1samp(table(study, "features/fnirs")["S1_D1_hbo_mean"], 0).statistic)
    assert found == pytest.approx(list(map(float, re.findall(r"(?:t =|it is) (\d+\.\d)", example))), abs=0.05)
    assert found[1] == pytest.approx(9.9, rel=0.02), "as MNE gives it"


@needs_data
def test_a_real_oddball(tmp_path, monkeypatch):
    study, example = worked("measures.md", "erp-muse", tmp_path, monkeypatch)
    means = table(study, "data").pivot_table("p3", "participant", "label")
    found = (means["target"] - means["other"]).tolist()
    assert found == pytest.approx([-3.31, -1.28, -0.66], abs=0.5), "as SciPy gives them"
    assert "{:.2f}, {:.2f} and {:.2f} µV".format(*found).replace("-", "−") in example
