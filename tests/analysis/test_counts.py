"""What counts as a stimulus, a participant, a trial and a rated trace, and which settings took effect."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affectrig_analysis import score
from affectrig_analysis.bids.dataset import export_bids
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.session_scores import score_session
from affectrig_analysis.features.trials import ATTEMPT_KEYS
from affectrig_analysis.features.video.excerpts import VideoTools
from affectrig_analysis.models.classification.labels import labelled_blocks
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import planted
from tests.lab.studies import affectrig, block, make_study, seal_again, table, write

RATED = [{"stimulus": {"seconds": 12, "rate": "valence"}}]


def cohort_scores(study):
    scoring = study.settings.scoring
    return CohortScores.gather([score_session(s, scoring, VideoTools(), [], {}) for s in study.sessions()], [], [])


@pytest.mark.parametrize("second_file", ["copy{}.png", "p{}.png"])
def test_a_picture_under_two_ids_is_held_out_as_one(tmp_path, second_file):
    """Each picture leaves a signature and its label none. Copies are known by their hash, missing files by path."""
    study, folder, rows = make_study(tmp_path, pictures=20), tmp_path / "manifests", ["file,id,label"]
    for number in range(1, 21):
        label = "positive" if number % 2 else "negative"
        rows += [f"p{number}.png,{number:02}a,{label}", f"{second_file.format(number)},{number:02}b,{label}"]
        if second_file.startswith("copy"):
            shutil.copy(folder / f"p{number}.png", folder / second_file.format(number))
        else:
            (folder / f"p{number}.png").unlink()
    write(folder / "pictures.csv", "\n".join(rows))
    list(simulate(study, 4))
    scores, accuracies = cohort_scores(study), []
    (labelled,) = labelled_blocks(scores, study.settings.scoring)
    pictures = scores.trials["stimulus"].str[:2].astype(int) - 1
    for seed in range(10):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(20, 40))[pictures] + rng.normal(0, 0.5, (len(pictures), 40))
        features = {"eeg": scores.trials[ATTEMPT_KEYS].join(pd.DataFrame(values).add_prefix("f"))}
        rows = planted.decoded(labelled, replace(scores, features=features), permutations=0)[1]
        accuracies.append(rows.loc[("eeg", "svm"), "value"])
    means = pd.DataFrame(accuracies).mean()
    assert means[["stimulus", "both"]].tolist() == pytest.approx([0.5, 0.5], abs=0.1) and means["participant"] > 0.9


def test_clips_are_counted_by_content_and_the_tables_keep_their_ids(tmp_path):
    study, folder = make_study(tmp_path, [block(RATED)]), tmp_path / "manifests"
    write(folder / "pictures.csv", "file,id\np1.png,first\np1.png,again\np2.png,other")
    list(simulate(study, 2))
    shutil.copy(folder / "p3.png", folder / "p2.png")
    list(simulate(study, 1))
    results = score(study)
    clips = table(study, "tables/ratings-pictures-valence-online-clips")
    assert dict(zip(clips["stimulus"], clips["raters"], strict=True)) == {"again": 3, "other": 2, "other (2)": 1}
    assert set(results.data["stimulus"]) == {"first", "again", "other"}


def test_a_session_without_its_files_shares_its_stimuli_with_those_that_had_them(tmp_path):
    study = make_study(tmp_path, [block(RATED)], pictures=2)
    list(simulate(study, 1))
    for path in (tmp_path / "manifests").glob("*.png"):
        path.unlink()
    list(simulate(study, 1))
    score(study)
    assert table(study, "tables/ratings-pictures-valence-online-clips")["raters"].tolist() == [2, 2]


def test_an_excluded_person_and_a_repeated_trial_are_not_counted_as_scored(tmp_path):
    study = make_study(tmp_path, [block([{"stimulus": 1}, {"likert": {"name": "liking"}}])])
    list(simulate(study, 5))
    write(tmp_path / "exclusions.csv", "participant,reason\nsim05,fell asleep")
    journal = study.sessions()[0].runs()[0].journal_path
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join([*lines, *(line for line in lines if re.search(rb'"trial": ?2\b', line))]))
    seal_again(journal.parent)
    assert "Scored 12 trials of 4 simulated sessions" in affectrig("score", tmp_path)
    page = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
    assert "Analysed: 4 participants, with 12 of 16 trials in 4 sessions. By hand, 3 trials were excluded." in page
    assert "data from 4 participants in 4 sessions" in page
    left_out = table(study, "left_out").query("what == 'trial'")
    assert left_out["participant"].tolist() == ["sim01", "sim05", "sim05", "sim05"]
    assert left_out.iloc[0][["trial", "attempt"]].tolist() == [2, 2]
    totals = table(study, "counts")[["begun", "scored", "excluded", "repeated", "incomplete"]].sum()
    assert totals.tolist() == [16, 12, 3, 1, 0]


@pytest.mark.parametrize("before_the_touch", ["empty cells", "no rows"])
def test_a_trace_that_is_rated_for_under_half_of_its_trial_has_no_mean(tmp_path, before_the_touch):
    def touched_late(signal, rated):
        is_rated = rated["time"] >= rated["stimulus"].map({"clip0": 34, "clip1": 16, "clip2": 0})
        rated = rated.assign(valence=(7 + rated["time"] // 38).where(is_rated))
        return signal, rated if before_the_touch == "empty cells" else rated.dropna()

    study = planted.imported_study(tmp_path, analyses=[])
    planted.add_person(study, 0, [40, 40, 40], touched_late)
    planted.add_person(study, 1, [40, 40, 40], lambda signal, rated: (signal, rated.assign(valence=3)))
    results = score(study)
    assert results.data["valence_online_share"].tolist() == pytest.approx([0.15, 0.6, 1, 1, 1, 1])
    means = [np.nan, 7 + 2 / 24, 7 + 2 / 40, 3, 3, 3]
    assert results.data["valence_online_mean"].tolist() == pytest.approx(means, nan_ok=True)
    clip = table(study, "tables/ratings-imported-valence-online-clips").iloc[0]
    assert clip[["mean", "raters"]].tolist() == [3, 1]
    (row,) = results.left_out[results.left_out["what"] == "mean valence rating"].to_dict("records")
    assert (row["participant"], row["stimulus"]) == ("p0", "clip0") and "15%" in row["reason"]


def test_a_stretch_without_a_rating_in_mid_trial_stays_missing(tmp_path):
    def interrupted(signal, _):
        times = np.arange(40 * 20) / 20
        valence = np.select([times < 10.5, times < 20.5], [3, np.nan], 7)
        return signal, pd.DataFrame({"stimulus": "clip0", "time": times, "valence": valence})

    study = planted.imported_study(tmp_path / "study", analyses=[])
    planted.add_person(study, 0, [40], interrupted)
    row = score(study).data.iloc[0]
    assert row[["valence_online_share", "valence_online_mean"]].tolist() == pytest.approx([0.75, 5.6])
    for name, column in (("ratings", "value"), ("figures/ratings-imported-valence-online", "mean")):
        rows = table(study, name)
        assert rows[column].isna().equals(rows["time"].between(10.5, 20.49)), name
    export_bids(study, tmp_path / "bids")
    (exported,) = (tmp_path / "bids").rglob("*ratings_physio.tsv.gz")
    values = pd.read_csv(exported, header=None)[0]
    assert values.loc[values.first_valid_index() : values.last_valid_index()].isna().sum() == 10 * 20

    ratings = np.tile(np.arange(40.0), (1, 1, 1))
    ratings[..., 15:25] = np.nan
    rows = planted.rows_of(np.random.default_rng(0).normal(size=(1, 1, 2, 40)), ratings)
    assert len(rows.rated) == 40 - 9 - 10, "a window whose last second has no rating is left out"


def test_model_settings_that_can_have_no_effect_are_named(tmp_path):
    idle = {"models": ["linear", "knn"], "features": ["hoc"], "channel_sets": ["F3"], "permutations": 500}
    analyses = [{"block": "imported", "target": "valence", "split": 5}]
    study = planted.imported_study(tmp_path, analyses=analyses, muscles=planted.MUSCLES, **idle)
    for person in range(3):
        planted.add_person(study, person, [35, 35])
    results = score(study)
    notes, page = " ".join(results.notes), results.report.read_text(encoding="utf-8")
    assert all(f"scoring.{name}" in notes and f"scoring.{name}" in page for name in idle)
    assert "'knn'" in notes and "'linear'" not in notes and "split" in notes and "scoring.muscles" not in notes
    study = planted.imported_study(tmp_path, analyses=[], muscles=planted.MUSCLES)
    assert "scoring.muscles" in " ".join(score(study).notes)
    assert not score(planted.imported_study(tmp_path, models=["linear"])).notes


def test_earlier_viewings_go_by_the_files_content_across_blocks_and_visits(tmp_path):
    blocks = [block(order="listed"), block(name="again", order="listed")]
    study = make_study(tmp_path, blocks, pictures=2, visits=2, scoring={"analyses": []})
    shutil.copy(tmp_path / "manifests" / "p1.png", tmp_path / "manifests" / "copy.png")
    write(tmp_path / "manifests" / "again.csv", "file\ncopy.png")
    list(simulate(study, 2))
    assert score(study, jobs=1).data["earlier_viewings"].tolist() == [0, 0, 1, 2, 1, 3] * 2
