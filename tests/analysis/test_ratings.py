"""Ratings: their reliability, their time courses, and published results on public data."""

import shutil

import numpy as np
import pandas as pd
import pingouin
import pytest

from affectrig import Study
from affectrig_analysis import score
from affectrig_analysis.execution.result_files import csv_bytes
from affectrig_analysis.features.time_courses import RatingTrace, held_by_second
from affectrig_analysis.features.trials import Viewing
from affectrig_analysis.stats.ratings import rating_statistics, reliability
from affectrig_experiment.protocols import init_study
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import DATA, needs_data, planted
from tests.lab.manual import PAGES, follow
from tests.lab.studies import (
    affectrig,
    block,
    make_study,
    table,
    write,
)

SHROUT_AND_FLEISS = np.array(
    [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float
)


def test_the_icc_of_shrout_and_fleisss_example():
    found = reliability(SHROUT_AND_FLEISS)
    assert (found.icc_single, found.icc_mean, found.icc_consistency) == pytest.approx((0.29, 0.62, 0.71), abs=0.005)


def test_where_each_rater_saw_some_clips_the_icc_is_that_of_the_planted_variances():
    rng = np.random.default_rng(0)
    moments, raters = rng.normal(0, 2, (2000, 1)), rng.normal(0, 1, 30)
    values = moments + raters + rng.normal(0, 1, (2000, 30))
    seen = np.repeat((np.arange(40)[:, None] + 4 * np.arange(30)) % 40 < 12, 50, axis=0)
    found, shared = reliability(np.where(seen, values, np.nan)), moments.var()
    assert found.icc_single == pytest.approx(shared / (shared + raters.var(ddof=1) + 1), abs=0.015)
    assert found.k == pytest.approx(9, abs=0.5)
    assert np.isnan(reliability(np.where(np.eye(4), 1, np.nan)).icc_single), "nobody shares a clip"


def test_idle_and_contrary_raters_are_named():
    times, rng = np.arange(0, 60, 0.1), np.random.default_rng(0)
    shapes = dict.fromkeys("abcde", 1) | {"contrary": -1, "idle": 0}
    traces = [
        RatingTrace(
            Viewing(name, 1, "b", 1, 1, "clip", ""), "online", "v", (1, 9), times, values, "" if sign else "flat"
        )
        for name, sign in shapes.items()
        for values in [5 + sign * (np.sin(times / 5) + rng.normal(0, 0.2, 600))]
    ]
    doubts = rating_statistics(traces)["ratings-b-v-online-raters"].set_index("participant")["doubt"]
    assert doubts[doubts != ""].to_dict() == {
        "contrary": "disagrees with the others",
        "idle": "mostly flat or untouched",
    }


def test_a_study_with_no_devices_gets_ratings_and_the_check_against_the_norms(tmp_path):
    trial = [{"stimulus": {"seconds": 12, "rate": "valence"}}, "affect_grid"]
    study = make_study(tmp_path, [block(trial)], pictures=4)
    rows = "file,label,valence\np1.png,positive,7\np2.png,negative,2\np3.png,positive,8\np4.png,negative,3"
    write(tmp_path / "manifests" / "pictures.csv", rows)
    list(simulate(study, 5))
    results = score(study)
    page = results.report.read_text(encoding="utf-8")
    assert "ICC(2,1)" in page and "facial EMG" not in page and not len(results.left_out)
    means = results.trials.groupby("stimulus")[["grid_valence", "norm_valence"]].mean().astype(float)
    assert table(study, "tables/correlations-with-norms")["r"].item() == pytest.approx(
        means.corr().iloc[0, 1], abs=1e-5
    )
    assert results.effects.query("measure == 'grid_valence'")["p"].max() < 0.05
    assert "ratings-pictures-valence-online-reliability" in results.statistics
    for name, from_cache in score(study).statistics.items():
        assert from_cache.equals(results.statistics[name])
        assert csv_bytes(from_cache) == (results.folder / "tables" / f"{name}.csv").read_bytes()


@needs_data
def test_the_case_ratings_give_their_published_means_and_pingouins_icc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "case-ratings").mkdir()
    everyone = []
    for person in range(1, 13):
        name = f"case-ratings/sub_{person}.csv"
        rated = pd.read_csv(DATA / name)
        if person == 1:
            shutil.copyfile(DATA / name, name)
        else:  # for speed, without the fillers and arousal
            rated.query("video <= 8").drop(columns="arousal").to_csv(name, index=False)
        clip = rated.query("video == 7")
        everyone.append(clip.assign(rater=person, second=(clip["jstime"] - clip["jstime"].min()) // 1000))
    follow(PAGES["imported-sessions.md"].partition("### Ratings on a session-long clock")[2].partition("###")[0])
    clips = table(Study("case"), "tables/ratings-imported-valence-online-clips").set_index("stimulus").sort_index()
    assert clips["mean"].tolist()[:8] == pytest.approx([6.48, 6.49, 5.09, 5.41, 6.10, 5.72, 2.98, 3.55], abs=0.0051)
    seconds = pd.concat(everyone).groupby(["second", "rater"])["valence"].mean().reset_index()
    theirs = pingouin.intraclass_corr(seconds, "second", "rater", "valence", nan_policy="omit")["ICC"]
    ours = clips.loc[7, ["icc_single", "icc_consistency", "icc_mean"]].tolist()
    assert ours == pytest.approx(theirs[[1, 2, 4]].tolist(), abs=1e-3)


@needs_data
def test_the_four_kinds_of_clip_in_case_differ_in_valence_as_published(tmp_path):
    kinds = dict(enumerate(np.repeat(["amusing", "boring", "relaxed", "scary"], 2), 1))
    for person in range(1, 13):
        rated = pd.read_csv(DATA / "case-ratings" / f"sub_{person}.csv").query("video <= 8").drop(columns="arousal")
        rated.assign(label=rated["video"].map(kinds)).to_csv(tmp_path / f"sub_{person}.csv", index=False)
    affectrig("init", study := tmp_path / "case", "--protocol", "imported")
    columns = ["--columns", "session_time=jstime:ms,stimulus=video", "--rating-range", 0.5, 9.5]
    affectrig("import", study, "--ratings", tmp_path / "sub_{participant}.csv", *columns)
    results = score(study)
    found = results.effects.query("model == 'anova' and contrast == ''").iloc[0]
    assert found[["statistic", "df1", "df2"]].tolist() == pytest.approx([32.6, 3, 33], abs=0.05)
    assert "too few to generalise" in results.report.read_text(encoding="utf-8")


@pytest.mark.parametrize("hz", [10, 60, 144])
def test_a_downsampled_rating_trace_keeps_every_mean(hz):
    rng = np.random.default_rng(hz)
    times = np.sort(rng.choice(30 * hz, 27 * hz, replace=False)) / hz  # a tenth of the flips are missed
    values = np.where((times < 1.6) | (abs(times - 20) < 1.3), np.nan, rng.normal(5, 1, len(times)))
    thinned = RatingTrace(Viewing("a", 1, "b", 1, 1, "clip", ""), "online", "v", (1, 9), times, values).thinned()
    assert len(thinned.times) <= 120 and thinned.mean == pytest.approx(np.nanmean(values))
    assert thinned.by_second() == pytest.approx(pd.Series(values).groupby(times // 1).mean().to_numpy(), nan_ok=True)


@pytest.mark.parametrize(
    "times",
    [
        np.arange(170) * 0.9995,
        np.arange(170) + np.sin(np.arange(170)) / 300,
        np.arange(170) + 0.5,
        np.arange(170) + 0.75 + np.sin(np.arange(170)) / 50,
    ],
)
def test_ratings_once_a_second_stay_in_their_seconds_whatever_the_clock(times):
    assert held_by_second(times, np.arange(170.0), 170).tolist() == list(range(170))


def test_the_annotation_study_gives_traces_and_its_ratings_import_with_no_recording(tmp_path):
    init_study(tmp_path / "own", "annotation")
    write(
        tmp_path / "own" / "manifests" / "annotation.csv",
        "file,planned_seconds\n" + "".join(f"c{n}.mp4,8\n" for n in range(16)),
    )
    list(simulate(Study(tmp_path / "own"), 4))
    first = score(tmp_path / "own", jobs=1)
    assert set(table(Study(tmp_path / "own"), "tables/ratings-clips-valence-online-clips")["raters"]) == {3}
    ratings = first.ratings[["participant", "block", "stimulus", "time", "value"]].rename(columns={"value": "Valence"})
    ratings.loc[ratings["participant"] == "sim04", "Valence"] *= -1
    ratings.to_csv(tmp_path / "ratings.csv", sep=";", decimal=",", index=False)
    init_study(tmp_path / "theirs", "imported")
    command = ("import", tmp_path / "theirs", "--ratings", tmp_path / "ratings.csv", "--rating-range", -100, 100)
    assert affectrig(*command).count("of 12 rated clips") == 4 and affectrig(*command).count("nothing was changed") == 4
    assert score(tmp_path / "theirs", jobs=1).ratings["value"].tolist() == pytest.approx(
        ratings["Valence"].tolist(), nan_ok=True
    )
    raters = table(Study(tmp_path / "theirs"), "tables/ratings-clips-valence-online-raters").set_index("participant")
    assert raters.loc["sim04", "doubt"] == "disagrees with the others"


def test_a_rating_on_another_scale_stays_out_of_the_table_or_is_pointed_out(tmp_path):
    def in_percent(signal, rated):
        return signal, rated.assign(valence=(rated["valence"] - 1) * 12.5)

    study = planted.imported_study(tmp_path, analyses=[])
    for person, limits in enumerate([(1, 9), (1, 9), None, None]):
        planted.add_person(study, person, [30], rating_range=limits)
    planted.add_person(study, 4, [30], in_percent, rating_range=(0, 100))
    planted.add_person(study, 5, [30], in_percent, rating_range=None)
    results = score(study)
    assert results.data["valence_online_mean"].isna().tolist() == [False] * 4 + [True, False]
    assert "ratings of p5 span over" in " ".join(results.notes) and len(results.scales) == 3


@pytest.mark.skipif(not (DATA / "rating-sequences").exists(), reason="needs the public ratings of music")
def test_carry_over_in_real_ratings_of_music_is_as_published(tmp_path):
    study = planted.imported_study(tmp_path, answers=["valence"])
    affectrig("import", study.folder, "--events", DATA / "rating-sequences" / "music.csv.gz")
    score(study, jobs=1)
    (fits,) = map(pd.read_csv, (study.folder / "results" / "tables").glob("carry-over-*-valence.csv"))
    assert len(fits) == 80 and fits[["a", "b"]].mean().tolist() == pytest.approx([0.002, 1.002], abs=0.0006)
