"""Designs whose tests are compared with R's. `python -m tests.lab.r_answers` asks R again, and stores its answers."""

import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from affectrig_analysis.stats.effects.r_script import r_script
from tests.lab import ROOT
from tests.lab.factorial import effects_of, trials, variable_of

STORED = ROOT / "tests" / "stored" / "answers-of-r.csv"
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with lmerTest, afex and emmeans")
PLANNED = {
    "emotional": {"label": {"negative": 0.5, "positive": 0.5, "neutral": -1}},
    "regulated": {"label": {"negative": 1, "neutral": -1}, "instruction": {"look": 1, "reappraise": -1}},
}


def _without_reappraised_neutral():
    rows = trials(5, 20, 36, 3, 2, effect=0.4)
    return rows[(rows["label"] != "neutral") | (rows["instruction"] == "look")].reset_index(drop=True)


DESIGNS = {
    "two labels": lambda: trials(0, missing=0.1, effect=0.4),
    "three labels": lambda: trials(1, 25, 36, 3, missing=0.2, effect=0.4, slope=0.6),
    "two within and a group": lambda: trials(
        2, 37, 48, 3, 2, 2, missing=0.2, effect=0.4, slope=0.7, stimulus_slope=0.5
    ),
    "an interaction that varies": lambda: trials(3, 30, 48, 2, 2, 3, missing=0.1, slope=0.7, interaction=0.5),
    "singular": lambda: trials(4, 11, 24, 3, 2, 2, missing=0.25, slope=0.05, stimulus_slope=0),
    "an empty cell": _without_reappraised_neutral,
    "visits": lambda: trials(6, 16, 32, 2, 2, 2, 2, missing=0.1),
    "one stimulus for each label": lambda: trials(7, 15, 3, 3, missing=0.05, effect=1),
    "few people and many stimuli": lambda: trials(8, 5, 90, 3, missing=0.1),
}


def run_script(folder):
    """Runs a folder's effects.R, and returns its table."""
    code = "source('effects.R', encoding = 'UTF-8'); write.csv(effects, 'r.csv', row.names = FALSE)"
    done = subprocess.run(["Rscript", "-e", code], cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return pd.read_csv(Path(folder, "r.csv")).fillna({"contrast": ""})


def answers_of_r(measures):
    """Runs the script that affectrig writes, on tables of trials that become a block each."""
    variables = [replace(variable_of(rows), block=f"b{number}") for number, rows in enumerate(measures)]
    data = pd.concat(variable.rows.assign(block=variable.block) for variable in variables)
    script = r_script(variables, [effects_of(rows, PLANNED)[1] for rows in measures], PLANNED)
    with tempfile.TemporaryDirectory() as folder:
        for file in ("data.csv", "averages.csv"):
            data.rename(columns={"visit": "session", "value": "y"}).to_csv(Path(folder, file), index=False)
        Path(folder, "effects.R").write_text(script, encoding="utf-8")
        return run_script(folder)


def ask_r():
    tables = {name: answers_of_r([make()]).drop(columns=["block", "measure"]) for name, make in DESIGNS.items()}
    return pd.concat(tables, names=["design"]).reset_index(level=0)


def assert_agree(ours, theirs):
    """Compares the two tables. R adds brackets and letters to some names, and orders factors otherwise."""

    def keyed(table):
        terms = [":".join(sorted(term.replace("/", "_").split(":"))) for term in table["term"]]
        contrasts = table["contrast"].str.replace(r"[()]|\bX(?=\d)|visit(?=\d)", "", regex=True)
        contrasts = contrasts.str.replace("X.b.", "<b>")
        return table.assign(term=terms, contrast=contrasts.str.replace(".", "/")).set_index(
            ["model", "term", "contrast"]
        )

    ours, theirs = keyed(ours), keyed(theirs)
    assert sorted(ours.index) == sorted(theirs.index)
    for column in ["estimate", "se", "statistic", "df1", "df2", "p"]:
        expected = theirs.loc[ours.index, column].astype(float)
        np.testing.assert_allclose(ours[column], expected, rtol=2e-3, atol=1e-5 * expected.abs().max(), err_msg=column)


if __name__ == "__main__":
    ask_r().to_csv(STORED, index=False, float_format="%.7g")
