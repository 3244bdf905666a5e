"""The report of a scored study: its first screen, its text, its waveforms, and the commands that build on it."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from affectrig_analysis import score
from affectrig_analysis.report import apa
from tests.lab import r_answers
from tests.lab.browser import browser_page, needs_chromium
from tests.lab.studies import affectrig, make_study, table, write

RATE, PEOPLE, TRIALS = 100, 8, 24
LABELS = ["negative", "neutral", "<b>positive"]
SWAPPED, EXCLUDED = "03", "08"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The corrugator doubles from 1 to 3 s after negative pictures. One person has it the other way round."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    frown = {"channels": "corrugator", "window": [0, 4], "bin": 0.5, "baseline": [-1, 0], "log_ratio": True}
    contrasts = {"threat": {"label": {"Negative": 1, "neutral": -1}}, "typo": {"label": {"negativ": 1, "neutral": -1}}}
    scoring = {"baseline": 1, "analyses": [], "measures": {"frown": frown}, "contrasts": contrasts}
    scoring["answers"] = ["liking"]
    scoring["measures"]["endless"] = {"channels": "corrugator", "window": [0, 200]}
    study = make_study(folder / "study", imported=True, scoring=scoring)
    onsets, times = 3 + 7 * np.arange(TRIALS), np.arange(175 * RATE) / RATE
    for person in (f"{n:02}" for n in range(1, PEOPLE + 1)):
        shown, envelope = rng.permutation(TRIALS), rng.normal(10, 0.5, len(times))
        for onset, stimulus in zip(onsets, shown, strict=True):
            gain = rng.normal(1, 0.05) * (1 if stimulus % 3 else 0.7 if person == SWAPPED else 2)
            envelope[(times >= onset + 1) & (times < onset + 3)] *= gain
        pd.DataFrame({"time": times, "corrugator": envelope}).to_csv(folder / f"emg_{person}.csv", index=False)
        events = {"onset": onsets, "duration": 4, "stimulus": shown, "label": np.take(LABELS, shown % 3)}
        liking = rng.integers(1, 10, TRIALS)
        pd.DataFrame(events | {"liking": liking}).to_csv(folder / f"events_{person}.csv", index=False)
    files = [folder / "emg_{participant}.csv", "--events", folder / "events_{participant}.csv"]
    affectrig("import", study.folder, *files, "--as", "emg-envelope", "--unit", "uV")
    write(study.folder / "exclusions.csv", f"participant,reason\n{EXCLUDED},fell asleep")
    assert "The contrast 'typo' was not tested" in affectrig("score", study.folder)
    return study


def threat(study):
    return table(study, "effects").query("measure == 'frown' and model == 'mixed' and contrast == 'threat'").iloc[0]


def test_the_table_has_the_means_of_data_csv_and_is_the_same_from_python(study):
    means = table(study, "data").query("participant != @EXCLUDED").groupby("label")["frown"].mean()
    assert threat(study)["estimate"] == pytest.approx(means["negative"] - means["neutral"], abs=1e-5)
    assert threat(study)[["participants", "stimuli", "trials"]].tolist() == [7, TRIALS, 7 * TRIALS]
    effects = score(study).effects
    assert set(effects["measure"]) == {"frown", "liking", "corrugator_log_ratio"}
    assert effects["p"].tolist() == pytest.approx(table(study, "effects")["p"].tolist(), rel=1e-4, abs=1e-12)


@needs_chromium
def test_the_first_screen_has_the_answer_and_the_menu_opens_text_that_can_be_pasted(study):
    with browser_page((1366, 768)) as page:
        page.goto((study.folder / "results" / "report.html").as_uri())
        summary, box = page.inner_text("#part-1"), page.locator("#part-1").bounding_box()
        assert box["y"] + box["height"] < 768 and page.locator("table:visible").count() == 1
        assert "Analysed: 7 participants" in summary and f"Not analysed: {EXCLUDED} (" in summary
        assert f"{SWAPPED}, reversed signal" in summary and summary.count("reversed signal") == 1
        assert "endless has no value in any trial" in summary
        row = page.inner_text("tr.found >> nth=0")
        assert "Negative higher than neutral" in row and f"{threat(study)['estimate']:.2f}"[:3] in row
        page.click("nav >> text=Results text")
        results = page.inner_text("#part-2")
        assert f") = {threat(study)['statistic']:.2f}, p " in results and "<b>positive" in results
        assert "the label × time interaction was significant" in results
        assert {"t", "p", "F", "d"} <= set(page.locator("#part-2 i").all_inner_texts()) and "<i>" not in results
        page.click("nav >> text=Methods text")
        methods, _, references = page.inner_text("#part-3").partition("References")
        assert all(
            words in methods
            for words in ("100 Hz", "frown is", "fell asleep", "100% for endless", "Satterthwaite", "'threat'")
        )
        assert "feature 'corrugator' is the logarithm of" in methods
        years = re.findall(r"(?:, |\()((?:19|20)\d\d)[;)]", methods)
        assert years and sorted(years) == sorted(re.findall(r"\. \((\d{4})\)\.", references))
        assert "Scandinavian Journal of Statistics, 6" in page.locator("#part-3 i").all_inner_texts()


def test_the_cluster_covers_the_planted_response_and_the_figures_table_has_what_is_drawn(study):
    drawn = table(study, "figures/measure-frown-course").set_index("drawn")
    clusters = drawn.loc["cluster"].query("end > start")
    assert len(clusters) == 2 and clusters["contrast"].str.contains("negative").all()
    assert (clusters[["start", "end"]] == [1.25, 2.75]).all(axis=None)
    assert drawn.loc["measured window", ["start", "end"]].tolist() == [0, 4]
    bins = table(study, "timecourses").query("time == 1.75").pivot_table("value", "participant", "label")
    normalised = bins.sub(bins.mean(axis=1), axis=0)["negative"]
    margin = stats.t.ppf(0.975, 6) * normalised.sem() * np.sqrt(3 / 2)
    point = drawn.query("level == 'negative' and time == 1.75").iloc[0]
    assert [point["mean"], point["high"] - point["mean"]] == pytest.approx([bins["negative"].mean(), margin], rel=1e-3)


def test_every_reference_has_its_journal_in_italics():
    assert all(apa.as_html(reference).count("<i>") == 1 for reference in apa.REFERENCES.values())


def test_power_gives_a_table_and_names_what_is_wrong_with_a_request(study):
    told = affectrig("power", study.folder, "--measure", "Liking", "--difference", 0.8)
    needed = [int(count) for count in re.findall(r"^ +\d+ +(\d+)$", told, re.MULTILINE)]
    assert "threat" in told and len(needed) > 2 and needed == sorted(needed, reverse=True)
    assert "frown" in affectrig("power", study.folder, "--measure", "frwn", "--difference", 1, fails=True)
    assert "must not be 0" in affectrig("power", study.folder, "--measure", "frown", "--difference", 0, fails=True)


@pytest.mark.soak
@r_answers.needs_r
def test_the_r_script_repeats_the_tests_from_data_csv(study):
    ours, theirs = table(study, "effects").fillna({"contrast": ""}), r_answers.run_script(study.folder / "results")
    for measure, rows in ours[~ours["term"].str.contains("time")].groupby("measure"):
        r_answers.assert_agree(rows, theirs[theirs["measure"] == measure])


@pytest.mark.parametrize(
    ("column", "factor"), [("Task Type", "task_type"), ("time", "time_factor"), ("value", "value_factor")]
)
def test_columns_of_an_imported_log_and_of_the_roster_become_factors_and_answers(tmp_path, column, factor):
    scoring = {"baseline": 1, "analyses": [], "factors": [column.title(), "clinic", "tsak"], "answers": ["rating"]}
    scoring["contrasts"] = {"planned": {column: {"look": 1, "regulate": -1}}}
    scoring["measures"] = {"frown": {"channels": "corrugator", "window": [0, 1], "bin": 0.5}}
    study, rng = make_study(tmp_path / "study", imported=True, scoring=scoring), np.random.default_rng(0)
    people = [f"{n:02}" for n in range(1, 7)]
    for person in people:
        tasks = np.tile(["look", "Look ", "regulate", "regulate"], 3)
        ratings = [f"{value:.1f}".replace(".", ",") for value in rng.normal(5, 0.5, 12) - 2 * (tasks == "regulate")]
        events = {"onset": 2 + 3 * np.arange(12), "duration": 1, column: tasks, "rating": ["None", *ratings[1:]]}
        pd.DataFrame(events).to_csv(tmp_path / f"events_{person}.csv", index=False, sep=";")
        signal = pd.DataFrame({"time": np.arange(4000) / RATE, "corrugator": rng.normal(10, 0.5, 4000)})
        signal.to_csv(tmp_path / f"emg_{person}.csv", index=False)
    write(
        study.folder / "participants.csv", "participant,clinic\n" + "\n".join(f"{p},{'ab'[int(p) % 2]}" for p in people)
    )
    files = [tmp_path / "emg_{participant}.csv", "--events", tmp_path / "events_{participant}.csv"]
    affectrig("import", study.folder, *files, "--as", "emg-envelope", "--unit", "uV")
    results = score(study)
    found = results.effects.query("measure == 'rating' and model == 'mixed'").set_index("contrast")
    assert set(found["term"]) == {"clinic", factor, f"clinic:{factor}"} and found.loc["a - b", "p"] > 0.05
    assert found.loc["look - regulate", ["estimate", "trials"]].tolist() == pytest.approx([2, 66], abs=0.3)
    assert found.loc["planned", "estimate"] == found.loc["look - regulate", "estimate"]
    assert "'tsak' in scoring.factors had no effect" in str(results.notes) and "6 trials" in str(results.notes)
