"""The trial viewer, in a real browser."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest

from affectrig import Study
from affectrig.errors import UserError
from affectrig.store import journal
from affectrig_analysis import score
from affectrig_analysis.review.server import serving
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import wait_until
from tests.lab.browser import browser_page, needs_chromium
from tests.lab.stimuli import BITS, add_face_video, numbered_clip
from tests.lab.studies import (
    COMMAND,
    affectrig,
    block,
    make_study,
    seal_again,
    shortened,
    simulated_devices,
    table,
    write,
)

RATE, ONSETS, POP, JOLT = 200, 3 + 6 * np.arange(12), 5, 9
FILM_FPS, FACE_FPS = 25, 30
READ_NUMBER = f"""id => {{
    const canvas = document.getElementById(id), context = canvas.getContext("2d");
    const bit = n => context.getImageData((n + 0.5) * canvas.width / {BITS}, canvas.height / 4, 1, 1).data[0] > 128;
    return Array.from({{length: {BITS}}}, (_, n) => bit(n) << n).reduce((a, b) => a + b) - 1;
}}"""


@pytest.fixture(scope="module")
def imported_folder(tmp_path_factory):
    """In participant 02, trial POP has an artifact that no rule rejects, and trial JOLT one that the limit does."""
    folder = tmp_path_factory.mktemp("imported")
    frown = {"channels": "corrugator", "window": [0, 2], "baseline": [-1, 0], "statistic": "peak", "reject": 100}
    study = make_study(folder / "study", imported=True, scoring={"baseline": 1, "measures": {"frown": frown}})
    times = np.arange(80 * RATE) / RATE
    for person in ("01", "02", "03"):
        values = np.random.default_rng(int(person)).normal(10, 0.5, (len(times), 2))
        if person == "02":
            values[(ONSETS[[POP - 1, JOLT - 1]] + 1) * RATE, 0] += [60, 150]
        columns = {"time": times, "corrugator": values[:, 0], "zygomaticus": values[:, 1]}
        pd.DataFrame(columns).to_csv(folder / f"emg_{person}.csv", index=False)
    events = {"onset": ONSETS, "duration": 2, "stimulus": [f"snake{n}" for n in ONSETS], "label": ["grim", "nice"] * 6}
    pd.DataFrame(events).to_csv(folder / "events.csv", index=False)
    files = [folder / "emg_{participant}.csv", "--events", folder / "events.csv"]
    affectrig("import", study.folder, *files, "--as", "emg-envelope", "--unit", "uV")
    write(study.folder / "exclusions.csv", "Participant;Trial;Reason;By\r\n03;1;niesen, laut;Jörg")
    score(study)
    return folder


@pytest.fixture
def imported(imported_folder, tmp_path):
    """A copy of the study for one test, with the imported files beside it."""
    shutil.copytree(imported_folder, tmp_path, dirs_exist_ok=True)
    return Study(tmp_path / "study")


def ask(server, question, headers=None, **request):
    address = server.address.replace("/?", f"/{question}?")
    with urlopen(Request(address, json.dumps(request).encode(), headers or {})) as answer:
        return answer.read() if answer.headers["Content-Type"] == "image/jpeg" else json.load(answer)


def key(participant, trial, block="imported"):
    return {"participant": participant, "session": 1, "block": block, "trial": trial, "attempt": 1}


def reject(server, participant, trial):
    return ask(server, "decide", **key(participant, trial), decision="exclude", reason="noise", revealed=False)


def decided(study):
    return pd.read_csv(study.folder / "exclusions.csv", sep=";", dtype=str, keep_default_na=False)


@contextmanager
def opened(address):
    with browser_page((1366, 768)) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.wait_for_selector("#legend canvas")
        yield page
        assert not errors


def click_cell(page, mark):
    """Clicks the only cell with this mark."""
    ((x, y),) = page.evaluate(
        """mark => { const {top, left, width, height} = gridLayout();
        return grid.rows.flatMap((row, n) => row.cells.filter(cell => cell[3] === mark)
            .map(cell => [left + (cell[0] - 0.5) * width, top + (n + 0.5) * height])) }""",
        mark,
    )
    page.click("#grid", position={"x": x, "y": y})


def decide(page, press, reason, shown):
    page.keyboard.press(press)
    page.fill("#reason", reason)
    page.keyboard.press("Enter")
    page.wait_for_selector(f"#decisions >> text={shown}")


@needs_chromium
def test_a_planted_artifact_is_found_blind_and_rejected_and_score_drops_it(imported):
    shutil.rmtree(imported.folder / "results")  # so that the command has to score the study itself
    command = [*COMMAND, "review", imported.folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as review:
        try:
            address = next(line for line in review.stdout if line.startswith("Review: ")).split()[1]
            with opened(address) as page:
                answers = []
                page.on("response", lambda response: answers.append(response))
                click_cell(page, "outlier")
                page.wait_for_selector(f"body[data-drawn='02/{POP}/trial']")
                times, values = page.evaluate("timeline.charts[1].data")
                highest = np.nanargmax(np.array(values, float))
                assert values[highest] == pytest.approx(70, abs=2)
                assert times[highest] - page.evaluate("state.trial.zero") == pytest.approx(1, abs=0.01)
                decide(page, "x", "=pop <b>", "Excluded: =pop <b>")
                page.keyboard.press("ArrowDown")
                page.wait_for_selector(f"body[data-drawn='02/{POP + 1}/trial']")
                decide(page, "c", "loose", "Channel corrugator excluded")
                decide(page, "x", "a slip", "Excluded: a slip")
                page.keyboard.press("u")
                page.wait_for_selector("#decisions >> text=a slip", state="detached")
                page.keyboard.press("Escape")
                click_cell(page, "rejected")
                page.wait_for_selector("#left-out >> text=over 100")
                seen = page.content() + "".join(answer.text() for answer in answers[:-1])
                assert not any(word in seen for word in ("snake", "grim", "nice"))
                page.keyboard.press("b")
                page.wait_for_selector("#about >> text=grim")
                decide(page, "k", "a real response", "Kept")
        finally:
            review.send_signal(signal.SIGINT)
            review.communicate()
    assert review.returncode == 0
    rows = decided(imported)
    assert rows["reason"].tolist() == ["niesen, laut", "'=pop <b>", "loose", "a real response"]
    assert rows["by"][0] == "Jörg" and rows["note"][1:].str.contains("blind").tolist() == [True, True, False]
    results = score(imported)
    frown = results.data.query("participant == '02'").set_index("trial")["frown"]
    assert frown.index[frown.isna()].tolist() == [POP, POP + 1] and frown[JOLT] == pytest.approx(150, abs=2)
    counted = "2 trials were excluded, 1 trial was scored without a channel and 1 trial was exempted"
    assert counted in results.report.read_text(encoding="utf-8")


@needs_chromium
def test_keys_that_outrun_the_server_act_on_the_trial_that_was_asked_for_and_in_order(imported):
    with serving(imported, score(imported)) as server, opened(server.address) as page:

        def press(*keys):
            for each in keys:
                page.keyboard.press(each)

        with server.viewer._lock:  # no trial can load, and no decision arrives
            press("Enter", "x", *"bump", "Enter")
        page.wait_for_selector("#decisions >> text=bump")
        press("b")
        page.wait_for_selector("#about >> text=grim")
        with server.viewer._lock:
            press("b")
            assert not page.is_visible("#about") and not page.is_visible("#stimulus")
            press("ArrowDown", "x", *"slip", "Enter", "u", "ArrowDown", "x", *"third", "Enter", "ArrowDown", "c")
        page.wait_for_selector("#channel option", state="attached")
        decide(page, "Tab", "fourth", "Channel corrugator excluded")
    rows = decided(imported).query("participant == '01'")
    assert rows[["trial", "reason"]].to_numpy().tolist() == [["1", "bump"], ["3", "third"], ["4", "fourth"]]


def test_no_decision_is_lost_to_another_tab_or_a_spreadsheet(imported):
    path, lock = imported.folder / "exclusions.csv", imported.folder / ".~lock.exclusions.csv#"
    before = path.read_text(encoding="utf-8")
    with serving(imported, score(imported)) as server:
        with pytest.raises(UserError, match="already being reviewed"), serving(imported, score(imported)):
            pass
        with ThreadPoolExecutor(4) as tabs:
            list(tabs.map(lambda trial: reject(server, "01", trial), range(1, 9)))
        assert len(decided(imported)) == 9
        lock.touch()
        assert reject(server, "01", 9)["unsaved"] == 1 and len(decided(imported)) == 9
        write(path, before + "02;2;typed in the spreadsheet;")
        lock.unlink()
        wait_until(lambda: len(decided(imported)) >= 11, what="the unsaved decision to be written")
        assert sorted(decided(imported).query("participant == '01'")["trial"]) == list("123456789")
        assert "typed in the spreadsheet" in set(decided(imported)["reason"])
        affectrig("participants", "withdraw", imported.folder, "01", "--yes")
        assert [row["participant"] for row in ask(server, "grid", block="imported", measure="")["rows"]] == ["02", "03"]
        with pytest.raises(HTTPError):
            ask(server, "trial", **key("01", 1), reveal=False)
    assert decided(imported)["participant"].tolist() == ["03", "02"]


def test_one_undo_brings_back_the_row_that_a_decision_replaced(imported):
    with serving(imported, score(imported)) as server:
        ask(server, "decide", **key("03", 1), decision="keep", reason="fine", revealed=False)
        assert decided(imported)["reason"].tolist() == ["fine"]
        ask(server, "undo")
        assert decided(imported)[["reason", "by"]].to_numpy().tolist() == [["niesen, laut", "Jörg"]]
        reject(server, "01", 1)
        with pytest.raises(HTTPError):  # a second reason must not vanish unnoticed
            reject(server, "01", 1)


def test_the_reason_for_excluding_a_stimulus_is_hidden_while_blind(imported):
    rows = "participant,stimulus,channel,reason\n,snake3,,too grim\n,snake9,corrugator,too grim"
    write(imported.folder / "exclusions.csv", rows)
    with serving(imported, score(imported)) as server:
        for trial in (1, 2):
            blind, shown = (ask(server, "trial", **key("01", trial), reveal=reveal) for reveal in (False, True))
            assert "grim" not in str(blind) and blind["left_out"] and "too grim" in str(shown["left_out"])


def test_a_trial_shows_its_live_estimate_and_the_windows_in_which_slow_signals_are_scored(tmp_path):
    rig = {"devices": simulated_devices("eda", "fnirs", "emg")}
    write(tmp_path / "manifests" / "films.csv", "file,label\na.mp4,positive")
    numbered_clip(tmp_path / "manifests" / "a.mp4", 6)
    study = make_study(
        tmp_path, [block([{"baseline": 5}, "stimulus", {"rest": 9}], "films")], rig, scoring={"analyses": []}
    )
    (session,) = simulate(study, 1)
    run, onset = session.runs()[0], session.attempts()[0].onset
    estimates = {onset - 1000: 1.0, onset + 1: 6.5, onset + 2: None}
    with run.journal_path.open("ab") as file:
        file.writelines(journal.encode(journal.entry("estimate", at, value=value)) for at, value in estimates.items())
    seal_again(run.folder)
    with serving(study, score(study, jobs=1)) as server:
        trial = ask(server, "trial", **key(session.participant, 1, "films"), reveal=False)
    (live,) = trial["ratings"]
    assert (live["title"], live["times"]) == ("live estimate", [onset + 1, onset + 2])
    assert live["lines"][0]["values"] == [6.5, None]
    windows = {each["kind"]: (np.array(each["window"]) - trial["zero"]).round().tolist() for each in trial["channels"]}
    assert windows == {"eda": [1, 7], "fnirs": [4, 13], "emg": [0, 6]}


def test_a_startle_study_is_shown_and_described_as_it_was_scored(tmp_path):
    study = shortened(tmp_path / "study", "startle", {r"\[10, 14\]": "[6.5, 7]"})
    list(simulate(study, 3, 1))
    results = score(study, jobs=1)
    report = results.report.read_text(encoding="utf-8")
    assert "negative higher than positive" in report and "(but label for startle)" in report
    trial = results.data.dropna(subset="startle").iloc[0]
    request = key("sim01", int(trial["trial"]), "pictures")
    with serving(study, results) as server:
        cells = ask(server, "grid", block="pictures", measure="startle", reveal=False)["rows"][0]["cells"]
        probe = ask(server, "trial", **request, reveal=False)["zero"] + trial["probe_time"]
        request |= {"start": probe - 0.5, "end": probe + 0.5, "points": 2000, "cleaned": False}
        curve = np.array(ask(server, "signals", **request, plots=["startle"])["startle"]["lines"][0]["values"], float)
    assert [mark for _, _, value, mark in cells if value is None] == [""] * 9
    assert np.nanmax(curve) - np.nanmedian(curve) == pytest.approx(trial["startle_raw"], abs=2)


def test_an_id_that_looks_like_a_folder_is_not_taken_for_another_participant(imported):
    files = [imported.folder.parent / "other.csv", "--events", imported.folder.parent / "events.csv"]
    pd.read_csv(imported.folder.parent / "emg_01.csv").round(3).to_csv(files[0], index=False)
    affectrig("import", imported.folder, *files, "-p", "sub-01", "--as", "emg-envelope", "--unit", "uV")
    with serving(imported, score(imported)) as server:
        assert not reject(server, "sub-01", 2)["unsaved"]
    assert score(imported).data.query("excluded == 'noise'")["participant"].tolist() == ["sub-01"]


def test_zooming_goes_from_the_extremes_to_the_samples_and_other_origins_are_refused(imported):
    with serving(imported, score(imported)) as server:
        channel = ask(server, "trial", **key("02", POP), reveal=False)["channels"][0]["id"]
        request, moment = key("02", POP) | {"plots": [channel, "frown"], "cleaned": False}, ONSETS[POP - 1] + 1
        whole = ask(server, "signals", **request, start=0, end=80, points=100)
        assert len(whole[channel]["times"]) < 210 and max(filter(None, whole[channel]["lines"][0]["values"])) > 155
        assert whole["frown"]["peak"] == pytest.approx(moment)
        close = ask(server, "signals", **request, start=moment - 0.1, end=moment + 0.1, points=100)[channel]
        recorded = pd.read_csv(imported.folder.parent / "emg_02.csv")["corrugator"]
        rows = np.round(np.multiply(close["times"][:-1], RATE)).astype(int)
        assert (np.diff(rows) == 1).all() and close["lines"][0]["values"][:-1] == pytest.approx(recorded[rows].tolist())
        for headers in ({"Origin": "http://example.org"}, {"Host": "example.org"}):
            with pytest.raises(HTTPError, match="403"):
                ask(server, "study", headers)


@needs_chromium
def test_the_film_and_the_face_show_the_frame_under_the_cursor(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTRIG_MODELS", str(tmp_path / "no-networks"))
    numbered_clip(tmp_path / "manifests" / "a.mp4", 14, FILM_FPS, (140, 80))
    write(tmp_path / "manifests" / "films.csv", "id,file,label\n-a,a.mp4,positive")  # ratings.csv escapes this id
    recall = {"name": "again", "recall": {"of": "films", "dimensions": ["valence"]}}
    rig = {"devices": simulated_devices("emg")}
    study = make_study(tmp_path, [block([{"baseline": 2}, "stimulus"], "films"), recall], rig, scoring={"analyses": []})
    list(simulate(study, 3))
    session = study.sessions()[0]
    onset = session.attempts()[0].onset
    add_face_video(session.runs()[0], onset - 3, 20, FACE_FPS)
    with serving(study, score(study, jobs=1)) as server, opened(server.address) as page:

        def check_frames():
            shown = f"[timeline.time, $('time').textContent, ...['stimulus', 'face'].map({READ_NUMBER})]"
            seconds, clock, film, face = page.evaluate(shown)
            assert 0 <= (seconds - onset) * FILM_FPS - film + 0.03 < 1.06
            assert 0 <= (seconds - onset + 3) * FACE_FPS - face + 0.03 < 1.06
            assert float(clock.split()[0]) == pytest.approx(seconds - onset, abs=1e-3)
            return film

        def settled():
            page.evaluate("showFrames()")
            return check_frames()

        page.keyboard.press("Enter")
        page.wait_for_selector("body[data-drawn]")
        assert page.evaluate("document.getElementById('stimulus').width") == 1, "it is blind"
        page.keyboard.press("b")
        page.wait_for_selector("#about >> text=positive")
        assert settled() == 0
        area = page.evaluate("plotArea().toJSON()")
        for share in (0.9, 0.3, 0.75, 0.5):
            page.mouse.click(x := area["x"] + share * area["width"], area["bottom"] + 40)
            frame = settled()
            assert page.locator("#cursor").bounding_box()["x"] == pytest.approx(x, abs=1.5)
        for _ in range(6):
            page.keyboard.press("ArrowLeft")
        assert settled() == frame - 5
        page.keyboard.press(" ")
        while check_frames() < frame + 20:
            pass
        page.keyboard.press(" ")
        times, values = np.array(page.evaluate("timeline.charts.at(-1).data"), float)
        rated = table(study, "ratings").query("participant == @session.participant")
        assert times - onset == pytest.approx(rated["time"].to_numpy(), abs=1e-4)
        assert values == pytest.approx(rated["value"].to_numpy(), abs=1e-4, nan_ok=True)
        page.keyboard.press("s")
        page.wait_for_selector("#plots >> text=valence rating, recall: 3 participants")
        _, *people, mean = np.array(page.evaluate("timeline.charts.at(-1).data"), float)[:, -1]
        assert len(people) == 3 and mean == pytest.approx(np.mean(people))

        first = key(session.participant, 1, "films") | {"time": onset + 1}
        assert ask(server, "face", **first)
        study.roster.set_cells(session.participant, {"consent_face": "no"})
        assert not ask(server, "face", **first)
        numbered_clip(tmp_path / "manifests" / "a.mp4", 2)
        assert "not the one that was shown" in ask(server, "trial", **first, reveal=True)["stimulus"]
