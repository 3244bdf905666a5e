"""The manual's commands, run word for word on the public recordings."""

import re
import shlex

import pytest
from scipy import stats

from affectrig import Study
from tests.lab import DATA, ROOT, needs_data
from tests.lab.studies import affectrig, table, write


def follow(page, data, tmp_path, monkeypatch):
    example = (ROOT / "docs" / page).read_text(encoding="utf-8").partition("## A worked example")[2]
    monkeypatch.chdir(tmp_path)
    (tmp_path / data).symlink_to(DATA / data)
    first, *others = (shlex.split(line)[1:] for line in re.findall(r"^affectrig .*", example, re.MULTILINE))
    affectrig(*first)
    for path, content in re.findall(r"`(\w+/\w+\.csv)`[^`]*:\n\n```csv\n(.*?)```", example, re.DOTALL):
        write(tmp_path / path, content)
    for command in others:
        affectrig(*command)
    return Study(first[1]), example


@needs_data
def test_real_eeg(tmp_path, monkeypatch):
    study, _ = follow("eeg.md", "eeg", tmp_path, monkeypatch)
    assert table(study, "features/eeg").iloc[:, 8:-1].notna().sum(axis=1).tolist() == [72, 72, 68, 72]


@needs_data
def test_real_fnirs(tmp_path, monkeypatch):
    study, example = follow("fnirs.md", "fnirs", tmp_path, monkeypatch)
    found = [stats.ttest_1samp(table(study, "features/fnirs")["S1_D1_hbo_mean"], 0).statistic]
    write(study.folder / "study.yaml", {"format": 1, "imported": True, "scoring": {"motion_correction": False}})
    affectrig("score", study.folder)
    found.append(stats.ttest_1samp(table(study, "features/fnirs")["S1_D1_hbo_mean"], 0).statistic)
    assert found == pytest.approx(list(map(float, re.findall(r"(?:t =|it is) (\d+\.\d)", example))), abs=0.05)
    assert found[1] == pytest.approx(9.9, rel=0.02), "as MNE gives it"
