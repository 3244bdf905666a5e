"""Whole sessions that need nothing of the virtual lab, and so also run on Windows."""

import json
import re
import shutil
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from ruamel.yaml import YAML

from affectrig import Study
from affectrig_analysis.prediction.training import train
from affectrig_experiment.protocols import init_study
from tests.lab import DATA, needs_data, wait_until
from tests.lab.manual import PAGES, follow
from tests.lab.steering import earlier_study, write_pool
from tests.lab.stimuli import numbered_clip, picture, tone
from tests.lab.studies import COMMAND, affectrig, block, make_study, table, write

pytestmark = [pytest.mark.soak, pytest.mark.windows]
DURATIONS = ("seconds", "at", "fixation", "baseline", "stimulus", "blank", "rest")
REHEARSAL = ("--rig", "simulated", "--autopilot")


@pytest.fixture(autouse=True)
def working_folder_and_screen(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AFFECTRIG_MODELS", "none")
    if sys.platform == "linux":
        monkeypatch.setenv("DISPLAY", request.getfixturevalue("screen").display)


def with_short_durations(value, key=""):
    """A block's settings, with a tenth of each long duration and only a few trials."""
    if isinstance(value, dict):
        return {name: with_short_durations(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_short_durations(inner, key) for inner in value]
    if key in DURATIONS and isinstance(value, int | float) and value > 2:
        return value / 10
    return min(value, 4) if key in ("repeat", "trials") else value


def short_study(folder, protocol):
    init_study(folder, protocol)
    settings = YAML(typ="safe").load(folder / "study.yaml")
    write(folder / "study.yaml", settings | {"blocks": with_short_durations(settings["blocks"])})
    for number, path in enumerate((folder / "manifests").glob("*.csv")):
        rows = pd.read_csv(path).drop(columns="planned_seconds", errors="ignore").groupby("label").head(2)
        if "valence" in rows:
            write_pool(folder, range(2, 9), path.stem)
            continue
        rows.to_csv(path, index=False)
        for row, file in enumerate(path.parent / name for name in rows.get("file", ())):
            size = (64 + 2 * row, 48 + 2 * number)
            make = {".wav": lambda: tone(file, 1, hz=size[0] * 5), ".mp4": lambda: numbered_clip(file, 0.5, size=size)}  # noqa: B023
            make.get(file.suffix, lambda: picture(file, size=size))()  # noqa: B023
    return Study(folder)


@pytest.mark.parametrize(
    "protocol", ["startle", "sounds", "priming", "fear-conditioning", "mood-induction", "steering", "live-steering"]
)
def test_a_ready_protocol_runs_and_scores(tmp_path, protocol):
    study = short_study(tmp_path / "study", protocol)
    if protocol == "live-steering":
        train(earlier_study(tmp_path / "earlier", rate=1000)[0], study.folder / "valence.model", jobs=1)
    affectrig("run", study.folder, "-p", "01", *REHEARSAL)
    assert {attempt.status for attempt in study.session("01").attempts()} == {"complete"}
    assert "Scored" in affectrig("score", study.folder) and len(table(study, "data"))


def test_a_killed_session_with_a_voice_keeps_its_trials_and_resumes(tmp_path):
    devices = {
        name: {"kind": kind, "simulated": True} for name, kind in (("emg", "emg"), ("mic", "voice"), ("camera", "face"))
    }
    trial = [{"baseline": 0.5}, {"stimulus": 0.5}, {"speak": {"name": "account", "seconds": 1.5}}]
    study = make_study(tmp_path / "study", [block(trial)], {"devices": devices}, pictures=4)
    command = [*COMMAND, "run", str(study.folder), "-p", "01", "--autopilot"]
    process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    wait_until(lambda: sum(p.read_bytes().count(b'"stimulus_on') for p in study.folder.rglob("*.jsonl")) >= 3, 150)
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            each.kill()
    process.wait()
    assert [attempt.status for attempt in study.session("01").attempts()] == ["complete"] * 2 + ["interrupted"]
    assert "4 of 4 complete" in affectrig(*command[len(COMMAND) :], "--resume", "--repeat-interrupted")
    affectrig("score", study.folder)
    data = table(study, "data").query("status == 'complete' and attempt == 1")
    assert len(data) == 3 and data["voice_pitch"].notna().all()


@needs_data
def test_the_first_tutorial(tmp_path):
    shutil.copytree(DATA / "stimuli" / "oasis", "OASIS")
    told = follow(PAGES["tutorial.md"])
    assert all(said in told for said in ("No faults found", "8 of 8 complete", "Exported 4 simulated sessions"))


def review_and_exclude(folder, participant, block, trial):
    with subprocess.Popen(
        [*COMMAND, "review", folder], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as review:
        try:
            address = next(found[0] for line in review.stdout if (found := re.search(r"http://\S+", line)))
            key = {"participant": participant, "session": 1, "block": block, "trial": trial, "attempt": 1}
            body = json.dumps(key | {"decision": "exclude", "reason": "a sneeze", "revealed": False}).encode()
            headers = {"Origin": address.partition("/?")[0], "Content-Type": "application/json"}
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.open(urllib.request.Request(address.replace("/?", "/decide?"), body, headers)).close()
            wait_until(Path(folder, "exclusions.csv").exists)
        finally:
            review.kill()


@needs_data
def test_the_startle_tutorial_reaches_its_effect_and_a_reviewed_trial():
    shutil.copytree(DATA / "stimuli" / "oasis", "OASIS")

    def run(*words):
        if words[0] == "review":
            return review_and_exclude(words[1], "sim01", "pictures", 3) or ""
        return "" if "--preview" in words else affectrig(*words)

    follow(PAGES["startle.md"], run)
    study = Study("startle-study")
    effect = table(study, "effects").query("measure == 'startle' and contrast == 'valence' and model == 'mixed'")
    assert effect["low"].item() > 0 and table(study, "data")["excluded"].dropna().tolist() == ["a sneeze"]


def test_the_launcher_asks_and_the_window_draws_what_it_is_given(tmp_path):
    init_study(folder := tmp_path / "Zoë & co", "priming")
    (launcher,) = folder.glob("start-session.*")
    command = f'cmd /c ""{launcher}""' if sys.platform == "win32" else [launcher]
    done = subprocess.run(command, input=b"no id\n", capture_output=True)
    assert "Participant ID" in (told := done.stdout.decode(errors="replace")) and "cannot be an ID" in told, done
    program = """
import numpy as np
from affectrig.config.rig_file import ScreenSettings
from affectrig_experiment.presentation.display.drawing import Box, Layer
from affectrig_experiment.presentation.display.psychopy_window import ParticipantWindow, gl
window = ParticipantWindow(ScreenSettings(), (0, 0, 0))
green = np.full((10, 10, 4), (0, 255, 0, 255), np.uint8)
window.draw((0, 0, 255), [Layer(green, Box(0, window.area.height - 10, 10, 10))])
gl.glReadBuffer(gl.GL_BACK)
gl.glReadPixels(9, 0, 2, 1, gl.GL_RGB, gl.GL_UNSIGNED_BYTE, pixels := (gl.GLubyte * 8)())
print(list(pixels[:6]))
"""
    assert (
        "[0, 255, 0, 0, 0, 255]"
        in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    )
