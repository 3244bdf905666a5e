import codecs
import io
import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from affectrig import UserError
from affectrig_analysis import score
from affectrig_analysis.execution.result_files import csv_bytes
from affectrig_analysis.features.cohort import cohort_of
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.browser import needs_chromium
from tests.lab.studies import block, make_study, seal_again, simulated_devices, table, write

HOSTILE = "=1+1 <script>document.title='ran'</script> $x^{2$"
TRIAL = [
    {"baseline": 1},
    {"stimulus": {"seconds": 2, "rate": "valence"}},
    {"likert": {"name": "liking"}},
    "affect_grid",
]


@pytest.fixture
def study(tmp_path):
    rig = {"devices": simulated_devices("emg")}
    blocks = [block(TRIAL), block(TRIAL, practice=True) | {"name": "practice"}]
    study = make_study(tmp_path / "study", blocks, rig, name=HOSTILE)
    rows = f"file,label,valence,note\np1.png,positive,7.5,{HOSTILE}\np2.png,{HOSTILE},,żółć 猫"
    write(study.folder / "manifests" / "pictures.csv", rows)
    list(simulate(study, 3))
    return study


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))
    seal_again(path.parent)


def test_tables_have_their_documented_columns_and_text_stays_text(study):
    score(study)
    trials, ratings = table(study, "trials"), table(study, "ratings")
    first = "participant session run block trial attempt stimulus label onset duration status note liking liking_rt"
    assert list(trials)[:16] == [*first.split(), "grid_valence", "grid_arousal"]
    assert " ".join(list(ratings)[:9]) == "participant session block trial stimulus mode dimension time value"
    assert len(trials) == 6 and set(trials["block"]) == set(ratings["block"]) == {"pictures"}
    assert set(trials["note"]) == {f"'{HOSTILE}", "żółć 猫"}
    assert trials.groupby("stimulus")["norm_valence"].count().to_dict() == {"p1": 3, "p2": 0}
    assert ratings.loc[ratings["time"] < 0.5, "value"].isna().all() and ratings["value"].between(1, 9).any()
    assert table(study, "scales").set_index("name").loc["liking", ["low", "high"]].tolist() == [1, 9]


def test_results_can_be_deleted_and_made_again_alike(study):
    score(study)
    before = {
        path: path.read_bytes()
        for path in study.folder.rglob("*.*")
        if path.is_file() and path.suffix not in (".html", ".svg")
    }
    shutil.rmtree(study.folder / "results")
    score(study)
    assert {path: path.read_bytes() for path in before} == before


def test_simulated_sessions_are_never_pooled_with_real_ones(study):
    edit_json(study.sessions()[0].folder / "session.json", simulated=False)
    results = score(study)
    assert set(results.trials["participant"]) == {"sim01"} and not results.simulated
    assert results.left_out["reason"].str.contains("simulated").sum() == 2


def test_a_damaged_session_is_named_and_the_rest_is_scored(study):
    damaged, newer, cut = study.sessions()
    (damaged.folder / "session.json").write_text("{")
    edit_json(newer.folder / "session.json", format=99)
    for path in (cut.runs()[0].folder / name for name in ("streams.xdf", "journal.jsonl")):
        os.truncate(path, path.stat().st_size - 9)
    seal_again(path.parent)  # as when the run crashed
    results = score(study)
    assert set(results.trials["participant"]) == {"sim03"} and len(results.emg.dropna()) == 2
    page = results.report.read_text(encoding="utf-8")
    assert all(
        told in page
        for told in ("session.json: it is damaged", "Upgrade affectrig", "streams.xdf:", "journal.jsonl: line")
    )


def test_a_study_with_no_session_says_what_to_do(tmp_path):
    with pytest.raises(UserError, match="no session to score"):
        score(make_study(tmp_path))


@needs_chromium
def test_the_report_draws_in_a_browser_and_runs_no_script_from_a_studys_text(study, tmp_path):
    report = score(study).report
    offline = "--headless --disable-gpu --disable-background-networking --disable-component-update --no-first-run"
    options = [*offline.split(), f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    shot = [f"--screenshot={tmp_path / 'page.png'}", "--window-size=1100,2200", "--dump-dom"]
    unfolded = report.read_text(encoding="utf-8").replace(
        "<details><summary><h2>Responses", "<details open><summary><h2>"
    )
    report = write(tmp_path / "report.html", unfolded)
    page = subprocess.run(
        ["chromium", *options, *shot, report.as_uri()], capture_output=True, text=True, check=True
    ).stdout
    assert "<script" not in page and "<title>=1+1 &lt;script&gt;" in page and "Simulated data." in page
    assert page.count("<img") == page.count('src="data:image/svg+xml') >= 4
    colours = {colour for _, colour in Image.open(tmp_path / "page.png").convert("RGB").getcolors(10**6)}
    assert (0x1F, 0x78, 0xB4) in colours, "the positive label's colour is drawn"


def test_a_long_table_is_written_whole_with_one_header():
    rows = pd.DataFrame({"value": np.arange(45_000) / 8, "word": ["cat"] * 44_999 + ["猫"]})
    content = csv_bytes(rows)
    assert content.startswith(codecs.BOM_UTF8) and pd.read_csv(io.BytesIO(content)).equals(rows)


def test_a_real_pilot_is_scored_rather_than_the_simulated_people_beside_it(study):
    edit_json(study.sessions()[0].folder / "session.json", simulated=False)
    write(study.roster.path, "participant,pilot\nsim01,yes")
    cohort = cohort_of(study, [])
    assert [session.participant for session in cohort.sessions] == ["sim01"] and "are pilot sessions" in cohort.notes[1]


def test_a_questionnaire_that_was_begun_again_counts_and_a_picture_does_not(tmp_path):
    write(tmp_path / "manifests" / "mood.csv", "text\nhappy\ncalm")
    mood = {
        "name": "before",
        "trial": [{"questionnaire": {"name": "mood", "items": "manifests/mood.csv", "points": 5}}],
    }
    (session,) = simulate(make_study(tmp_path, [mood, block([{"stimulus": 1}])], pictures=1), 1)
    run, entries = session.runs()[0], []
    for entry in run.entries():
        if entry["type"] == "trial_start":
            first = next(e for e in run.entries("event") if e.get("step") == 0 and e["block"] == entry["block"])
            broken = [entry, first, entry | {"type": "trial_end", "status": "interrupted", "reason": "quit"}]
            entries += [line | {"time": entry["time"] - 0.05} for line in broken]
        entries.append(entry)
    write(run.journal_path, "\n".join(map(json.dumps, entries)))
    seal_again(run.folder)
    data = score(tmp_path).data
    assert data["excluded"].tolist() == [
        "another attempt at this trial counts",
        "",
        "",
        "the stimulus had been shown before",
    ]
    assert data["before_mood_total"].tolist() == [data["mood_total"][1]] * 4
