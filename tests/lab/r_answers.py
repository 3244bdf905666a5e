"""Designs whose tests are compared with R's. `python -m tests.lab.r_answers` asks R again, and stores its answers."""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from affectrig_analysis.stats.effects.r_script import r_script
from tests.lab import ROOT
from tests.lab.factorial import effects_of, trials, variable_of

STORED = ROOT / "tests" / "stored" / "answers-of-r.csv"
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


def ask_r():
    tables = {}
    for name, make in DESIGNS.items():
        with tempfile.TemporaryDirectory() as folder:
            rows = make()
            data = rows.rename(columns={"visit": "session", "value": "y"}).assign(block="b")
            for file in ("data.csv", "averages.csv"):
                data.to_csv(Path(folder, file), index=False)
            script = r_script([variable_of(rows)], [effects_of(rows, PLANNED)[1]], PLANNED)
            Path(folder, "effects.R").write_text(script, encoding="utf-8")
            tables[name] = run_script(folder).drop(columns=["block", "measure"])
    return pd.concat(tables, names=["design"]).reset_index(level=0)


def compare(ours, theirs):
    """Joins the two tables by their tests. R adds brackets and letters to some names, and orders factors otherwise."""

    def keyed(table):
        terms = [":".join(sorted(term.replace("/", "_").split(":"))) for term in table["term"]]
        contrasts = table["contrast"].str.replace(r"[()]|\bX(?=\d)|visit(?=\d)", "", regex=True)
        return table.assign(term=terms, contrast=contrasts.str.replace(".", "/")).set_index(
            ["model", "term", "contrast"]
        )

    ours, theirs = keyed(ours), keyed(theirs)
    assert sorted(ours.index) == sorted(theirs.index)
    columns = ["estimate", "se", "statistic", "df1", "df2", "p"]
    return ours[columns], theirs.loc[ours.index, columns].astype(float)


if __name__ == "__main__":
    ask_r().to_csv(STORED, index=False, float_format="%.7g")
