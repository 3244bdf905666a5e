"""The demo and the tutorial, with affectrig installed outside its checkout."""

import ast
import os
import re
import signal
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from affectrig import Study
from tests.lab import DATA, ROOT, installing, needs_data, wait_until
from tests.lab.manual import PAGES, code_blocks, follow
from tests.lab.studies import affectrig, table, write

WAYS = {"wheel": installing.as_wheel, "git": installing.as_git_url}
DISPLAY_OR_SOUND = re.compile(r"lib(E?GL|OpenGL|X|xcb|wayland|portaudio|asound|pulse|glib)\S*")


def without_display_or_sound(folder):
    """An environment in which those libraries cannot be loaded: the loader finds an empty file first."""
    listed = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=True).stdout
    for found in DISPLAY_OR_SOUND.finditer(listed):
        write(folder / found[0], "")
    environment = {"DISPLAY": "", "LD_LIBRARY_PATH": str(folder)}
    tried = subprocess.run([sys.executable, "-c", "import sounddevice"], env=environment, capture_output=True)
    assert b"file too short" in tried.stderr
    return environment


@pytest.fixture
def programs(request, tmp_path, monkeypatch, make_screen):
    """The programs of a fresh installation, for someone who has a screen and no face weights."""
    folder = installing.install(WAYS[request.param](installing.copy_source(tmp_path / "clone")), tmp_path / "env")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("DISPLAY", make_screen((1024, 768)).display)
    monkeypatch.setenv("AFFECTRIG_MODELS", "none")
    return folder


def demo_in_a_terminal(programs):
    """Returns what was printed. The browser only notes each address, and Ctrl+C ends the replay."""
    browser = write(Path("browser").absolute(), '#!/bin/sh\necho "$1" >> addresses\n')
    browser.chmod(0o700)
    ours, theirs = os.openpty()
    streams, told = dict.fromkeys(("stdin", "stdout", "stderr"), theirs), b""
    with subprocess.Popen([programs / "affectrig", "demo"], env=os.environ | {"BROWSER": browser}, **streams) as demo:
        os.close(theirs)
        try:
            while b"Ctrl+C ends the review" not in told:
                told += os.read(ours, 65536)
            wait_until(lambda: "token=" in Path("addresses").read_text().splitlines()[-1])
            report, replay = Path("addresses").read_text().splitlines()[-2:]
            assert report == Path("affectrig-demo/results/report.html").resolve().as_uri()
            with urlopen(replay) as page:
                assert b"timeline" in page.read()
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
        finally:
            demo.kill()
            os.close(ours)
    assert b"Traceback" not in told and b"Warning" not in told
    return told.decode()


def demo_in_a_script(programs):
    told = affectrig("demo", command=[programs / "affectrig"])
    assert "affectrig review" in told
    return told


@pytest.mark.parametrize(
    ("programs", "run_demo"),
    [("wheel", demo_in_a_terminal), pytest.param("git", demo_in_a_script, marks=pytest.mark.soak)],
    indirect=["programs"],
)
def test_the_demo_runs_from_nothing_to_a_report(programs, run_demo, monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    told, study = run_demo(programs), Study("affectrig-demo")
    assert "7 of 7 complete" in told and "Scored 84 trials of 12 simulated sessions" in told
    assert "summary of the effects" in told
    frown = table(study, "effects").query("measure == 'frown' and model == 'mixed'").iloc[-1]
    assert frown["contrast"] == "negative - positive" and frown["low"] > 0 and frown["participants"] == 12
    emg = table(study, "features/emg").query("participant == 'demo'")
    assert emg.groupby("label")["corrugator_log_ratio"].mean().diff()["positive"] < -0.2
    assert (study.folder / "results" / "report.html").stat().st_size > 100_000
    analyses = set(table(study, "models")[["analysis", "inputs"]].itertuples(index=False, name=None))
    assert {("valence_dynamics", "emg"), ("valence_class", "eeg+fnirs"), ("valence_class", "face")} < analyses


@needs_data
@pytest.mark.parametrize("programs", ["git", pytest.param("wheel", marks=pytest.mark.soak)], indirect=True)
def test_the_tutorial_word_for_word_and_its_analysis_with_no_display_or_sound(programs, tmp_path):
    bare = without_display_or_sound(tmp_path / "hidden")

    def run(*words):
        is_analysis = words[0] in ("inspect", "import", "score", "export")
        return affectrig(*words, command=[programs / "affectrig"], environment=bare if is_analysis else {})

    Path("OASIS").symlink_to(DATA / "stimuli" / "oasis")
    told = follow(PAGES["tutorial.md"], run)
    for said in ("No faults found", "8 of 8 complete", "weights face", "Exported 4 simulated sessions", "at 128 Hz"):
        assert said in told
    means = table(Study("first-study"), "features/emg").groupby("label").mean(numeric_only=True).diff().loc["positive"]
    assert means["corrugator_log_ratio"] < -0.2 and means["zygomaticus_log_ratio"] > 0.2
    fnirs = table(Study("first-study"), "features/fnirs").query("participant == 'rehearsal'")
    assert fnirs["stimulus"].nunique() == 8, "the recording ended before the last response did"
    events = pd.read_csv(next(Path("first-bids/sub-rehearsal").rglob("eeg/*_events.tsv")), sep="\t")
    assert set(events["stimulus"].dropna()) == set(pd.read_csv("first-study/manifests/pictures.csv")["id"])

    run("init", "other", "--protocol", "imported")
    np.savetxt("emg.txt", np.random.default_rng(0).normal(0, 9, 5000))
    trials = write(Path("events.csv"), "onset,duration\n6,2")
    run("import", "other", "-p", "01", "emg.txt", "--rate", 500, "--as", "emg", "--unit", "uV", "--events", trials)

    write(Path("first-study/study.yaml"), Path("first-study/study.yaml").read_text() + "scoring: {permutations: 0}")
    examples = "\n".join(code_blocks(PAGES["python.md"], "python"))
    done = subprocess.run([programs / "python", "-c", examples], capture_output=True, text=True)
    assert done.stdout.count(" complete ") == 8 and "logistic" in done.stdout, done.stderr


def test_all_that_the_source_imports_is_a_stated_dependency():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    extras, packages = settings["project"]["optional-dependencies"], settings["tool"]["hatch"]["build"]["targets"]
    stated = [*settings["project"]["dependencies"], *extras["lstm"], *extras["cluster"], "pyglet"]  # PsychoPy pins that
    imported = set()
    for path in (path for package in packages["wheel"]["packages"] for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            imported |= {alias.name for alias in node.names} if isinstance(node, ast.Import) else set()
            imported |= {node.module} if isinstance(node, ast.ImportFrom) else set()
    modules = {name.partition(".")[0] for name in imported if not name.startswith("affectrig")}
    known, owners = {canonicalize_name(Requirement(line).name) for line in stated}, packages_distributions()
    owners["parselmouth"] = ["praat-parselmouth"]  # Python 3.11 does not trace a module that is only compiled code
    others = modules - sys.stdlib_module_names
    assert not {name for name in others if not known & set(map(canonicalize_name, owners.get(name, [name])))}
