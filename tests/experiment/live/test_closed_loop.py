"""The ready protocols steer a participant who sees only the screen: once by their keys, and once by their EMG."""

import os
import re
import shutil
import signal

import numpy as np
import pandas as pd
import pytest

from affectrig_analysis import score
from affectrig_analysis.prediction.training import train
from affectrig_experiment.simulation.sessions import simulate
from affectrig_hardware import lsl
from tests.lab import DATA, needs_faces, wait_until
from tests.lab.browser import browser_page, needs_chromium
from tests.lab.responder import feeling, felt
from tests.lab.screen import map_pixels
from tests.lab.steering import earlier_study, write_pool
from tests.lab.studies import affectrig, block, make_study, shortened, table, write
from tests.lab.xdf import streams_by_name

SHORT = {"baseline: 2": "baseline: 0.3", r"rest: \[1, 2\]": "rest: 0.2", r"\[6.5, 3.5, 6\]": "[7, 3]"}
POOL = np.linspace(1.5, 8.5, 71)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    train(earlier_study(folder / "s")[0], folder / "valence.model", jobs=1)
    return folder / "valence.model"


def errors(attempts):
    """The mean distance of the feeling from the target in the later half of its trials. By the norms it is 1.4."""
    later = np.reshape([felt(a.trial.decision.norm) - a.trial.decision.target for a in attempts], (2, 2, -1))[:, 1]
    return np.abs(later.mean(axis=1))


def test_key_presses_steer_the_pictures_also_across_a_kill(tmp_path, start, screen):
    study = shortened(tmp_path / "s", "steering", SHORT | {"trials: 48": "trials: 16", "stimulus: 4": "stimulus: 1"})
    write_pool(study.folder, POOL)
    write(study.folder / "rig.yaml", {"format": 1, "audio": "none"})
    pixels = map_pixels(screen.folder)

    def take_part(session, trials):
        session.leave_instructions()
        for count in range(1, trials + 1):
            session.event("stimulus_on", count)
            valence = wait_until(lambda: feeling(pixels) != 5 and feeling(pixels), 10)
            session.answer("likert_on", "key", round(valence), "Return", count=count)
        session.wait_for("answer", trials)

    take_part(first := start(study), 5)
    first.wait_for("trial_end", 5)
    first.kill_all()
    first.process.wait()
    shown = len(first.journal("event", value="stimulus_on"))
    take_part(second := start(study, "--resume"), 16 - shown)
    second.finish()

    attempts = [attempt for attempt in study.session("01").attempts() if attempt.onset]
    assert len({attempt.trial.stimulus_id for attempt in attempts}) == len(attempts) == 16
    assert all(2 <= attempt.trial.stimulus.valence <= 8 for attempt in attempts) and errors(attempts).max() < 0.6
    assert attempts[6].trial.decision.parameters["b"] > 1.05  # what the first run learnt is kept
    report = (score(study, jobs=1).folder / "report.html").read_text(encoding="utf-8")
    assert "Steering: steering" in report and "to bring valence to 7 and 3" in report
    assert table(study, "tables/steering-steering")["b"].item() == pytest.approx(1.7, abs=0.3)


def test_emg_over_lsl_steers_the_pictures_and_predict_repeats_each_estimate(tmp_path, start, screen, amplifier, model):
    changes = {"trials: 48": "trials: 16", "stimulus: 6": "stimulus: 3", r"(?s)      - likert:.*?high: pleasant\n": ""}
    study = shortened(tmp_path / "s", "live-steering", SHORT | changes)
    write_pool(study.folder, POOL)
    write_pool(study.folder, (4, 6), "calibration")
    shutil.copy(model, study.folder)
    emg = {
        "kind": "emg",
        "lsl": amplifier(watching=str(screen.folder)).name,
        "channels": {1: "corrugator", 2: "zygomaticus"},
    }
    write(study.folder / "rig.yaml", {"format": 1, "audio": "none", "devices": {"emg": emg}})
    session = start(study)
    session.leave_instructions()
    session.finish()

    attempts = [attempt for attempt in study.session("01").attempts() if attempt.trial.decision]
    assert len(attempts) == 16 and errors(attempts).max() < 0.8
    (run,) = study.session("01").runs()
    live = {round(time * 10): value for time, value in run.live_estimates()}
    affectrig("predict", study.folder, "--model", study.folder / "valence.model", "-o", tmp_path / "p.csv")
    predicted = pd.read_csv(tmp_path / "p.csv")
    ticks = ((predicted["time"] + [attempts[trial - 1].onset for trial in predicted["trial"]]) * 10).round()
    differences = (ticks.map(live) - predicted["prediction"]).dropna()
    assert len(differences) > 400 and differences.abs().max() < 1e-6
    streams = streams_by_name(run.files("streams*.xdf")[0], synchronize_clocks=False)
    recorded = streams["affectrig-live"]["time_series"].ravel()
    assert recorded[np.isfinite(recorded)].tolist() == [value for value in live.values() if value is not None]
    assert any("live estimate chose the stimuli" in note for note in score(study, jobs=1).notes)


def test_feedback_follows_the_estimate_and_a_gap_or_a_crash_leaves_it_missing(
    tmp_path, start, screen, amplifier, model
):
    blocks = [
        {"name": "rest", "practice": True, "trial": [{"stimulus": 4}]},
        {"name": "feedback", "trial": [{"feedback": {"seconds": 200, "low": "bad", "high": "good"}}]},
    ]
    source = amplifier()
    emg = {
        "kind": "emg",
        "lsl": source.name,
        "channels": {1: "corrugator", 2: "zygomaticus", 3: {"name": "index", "kind": "other"}},
    }
    live = {"model": model.name, "calibration": "rest", "publish": True}
    study = make_study(tmp_path, blocks, {"devices": {"emg": emg}}, live=live)
    shutil.copy(model, study.folder)
    session = start(study, terminal=True)
    session.says("Press y.")
    session.type("y")
    session.leave_instructions()

    def becomes(is_known):
        """Waits until the latest estimates are known or missing, and returns the screen."""
        count = len(session.journal("estimate"))
        latest = lambda: [entry["value"] is not None for entry in session.journal("estimate")[count:]][-10:]  # noqa: E731
        wait_until(lambda: latest() == [is_known] * 10, what=lambda: session.output)
        return np.asarray(screen.picture())

    with_mark = becomes(True)
    session.says("valence 5.")
    inlet = lsl.open_inlet(wait_until(lambda: session.published("live estimate", "affectrig-live"))[0])
    (published,), time = inlet.pull_sample(30)
    journalled = wait_until(lambda: [e for e in session.journal("estimate") if abs(e["time"] - time) < 0.01])
    assert journalled[0]["value"] == pytest.approx(published)
    source.set("flat")
    without_mark = becomes(False)
    columns = np.flatnonzero((with_mark != without_mark).any(axis=(0, 2)))
    assert len(columns) and abs(columns.mean() - 400) < 40
    source.set("stalled")
    becomes(False)
    source.set("well")
    becomes(True)
    os.kill(session.pid("live estimate"), signal.SIGSTOP)
    session.wait_for("alarm", subject="live estimate", text="it is over 3 s behind")
    os.kill(session.pid("live estimate"), signal.SIGKILL)
    killed_at = session.journal("estimate")[-1]["time"]
    wait_until(lambda: session.journal("estimate")[-1]["time"] > killed_at + 2)
    becomes(True)
    session.type("qy")
    assert "live estimate" in "".join(str(entry) for entry in session.journal("alarm"))
    session.finish(code=None)
    emg = study.session("01").runs()[0].recordings()["emg"]
    assert set(np.diff(emg.channel("index")[emg.times > killed_at - 0.5])) == {1}


@needs_faces
@needs_chromium
def test_a_cameras_face_gives_an_estimate_that_the_console_shows(tmp_path, start):
    rig = {"devices": {"camera": {"webcam": str(DATA / "stimuli" / "clips" / "face_20s.mp4")}}}
    rated = block([{"baseline": 1}, {"stimulus": 3}, {"likert": {"name": "valence"}}])
    earlier = make_study(tmp_path / "earlier", [rated], rig, pictures=8)
    list(simulate(earlier, 3, effect=10))  # with the usual effect, the clip's expressions are off the scale
    blocks = [
        {"name": "rest", "practice": True, "trial": [{"stimulus": 3}]},
        {"name": "feedback", "trial": [{"feedback": {"seconds": 200}}]},
    ]
    study = make_study(tmp_path / "s", blocks, rig, live={"model": "face.model", "calibration": "rest"})
    train(earlier, study.folder / "face.model", ["face"], jobs=1)
    session = start(study, "--autopilot")
    with browser_page() as page:
        page.goto(session.console())
        card = page.locator(".device", has_text="live estimate")
        card.get_by_text("valence is not calibrated yet").wait_for(timeout=90_000)
        shown = card.get_by_text(re.compile(r"valence \d\.\d")).inner_text(timeout=90_000)
        card.locator("canvas").wait_for()

    def estimates():
        return {entry["value"] for entry in session.journal("estimate")} - {None}

    # A smile holds the estimate at the scale's end for some seconds.
    wait_until(lambda: len(estimates()) > 1, what="the estimate to follow the clip's expressions")
    assert shown in {f"valence {value:.1f}" for value in estimates()}


def test_a_block_that_needs_the_estimate_raises_an_alarm_if_the_calibration_failed(tmp_path, start, model, amplifier):
    blocks = [
        {"name": "rest", "practice": True, "trial": [{"stimulus": 0.5}]},
        {"name": "feedback", "trial": [{"feedback": {"seconds": 60}}]},
    ]
    emg = {"kind": "emg", "lsl": amplifier().name, "channels": {1: "corrugator", 2: "zygomaticus"}}
    study = make_study(tmp_path, blocks, {"devices": {"emg": emg}}, live={"model": model.name, "calibration": "rest"})
    shutil.copy(model, study.folder)
    session = start(study, "--autopilot")
    session.wait_for("alarm", seconds=40, subject="live estimate", text="it is not calibrated, as 'rest'")


def test_a_model_that_does_not_fit_the_rig_is_refused_before_the_session(tmp_path, model):
    emg = {"kind": "emg", "lsl": "amplifier", "channels": {1: "corrugator", 2: "trapezius"}}
    study = make_study(tmp_path, rig={"devices": {"emg": emg}}, live={"model": model.name, "calibration": "pictures"})
    shutil.copy(model, study.folder)
    assert "zygomaticus is not among corrugator" in affectrig("check", study.folder, fails=True)
