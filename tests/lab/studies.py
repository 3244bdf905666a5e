"""Small studies, and the command line."""

import json
import os
import re
import subprocess
import sys

import pandas as pd

from affectrig import Study
from affectrig.store import checksums
from affectrig_experiment.protocols import init_study
from tests.lab.stimuli import picture

COMMAND = [sys.executable, "-m", "affectrig_cli"]
QUICK_TRIAL = [{"baseline": 0.5}, {"stimulus": 0.6}, {"rest": 0.2}]


def simulated_devices(*kinds):
    """The `devices` of a rig, each named after its kind."""
    return {kind: {"kind": kind, "simulated": True} for kind in kinds}


FULL_RIG = {"devices": simulated_devices("eeg", "fnirs", "emg", "face")}


def make_study(folder, blocks=None, rig=None, pictures=3, **settings):
    """Has manifests/pictures.csv, with white pictures p1, p2 … that are positive and negative in turn."""
    rows = ["file,label"]
    for number in range(1, pictures + 1):
        picture(folder / "manifests" / f"p{number}.png", size=(160 + 4 * number, 120 + 3 * number))
        rows.append(f"p{number}.png,{'positive' if number % 2 else 'negative'}")
    write(folder / "manifests" / "pictures.csv", "\n".join(rows))
    write(folder / "study.yaml", {"format": 1, "blocks": blocks or [block()]} | settings)
    write(folder / "rig.yaml", {"format": 1, "audio": "none"} | (rig or {}))
    return Study(folder)


def study_for_imports(folder, **scoring):
    """A study without blocks or devices. Calling this again on its folder changes the scoring settings."""
    write(folder / "study.yaml", {"format": 1, "imported": True, "scoring": scoring})
    write(folder / "rig.yaml", {"format": 1})
    return Study(folder)


def ready_study(folder, protocol):
    """What `affectrig init` makes of a ready protocol."""
    init_study(folder, protocol)
    return Study(folder)


def shortened(folder, protocol, changes):
    """A ready protocol, with these regular expressions replaced in its study.yaml."""
    init_study(folder, protocol)
    text = (folder / "study.yaml").read_text()
    for old, new in changes.items():
        text, count = re.subn(old, new, text)
        assert count, old
    write(folder / "study.yaml", text)
    return Study(folder)


def block(trial=QUICK_TRIAL, name="pictures", **settings):
    return {"name": name, "manifest": f"manifests/{name}.csv", "trial": trial} | settings


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=1, ensure_ascii=False, default=str)
    path.write_text(text + "\n", encoding="utf-8")
    return path


def seal_again(folder):
    """Makes a session's or a run's files, which a test has edited, look as if they had been recorded so."""
    (folder / checksums.NAME).unlink(missing_ok=True)
    checksums.seal(folder)


def affectrig(*arguments, fails=False, environment=None, command=COMMAND):
    """Runs a command to its end, and returns all that it printed."""
    done = subprocess.run(
        [*command, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | (environment or {}),
        encoding="utf-8",
    )
    assert "Traceback" not in done.stdout and "Warning" not in done.stdout, done.stdout
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def table(study, name):
    return pd.read_csv(study.folder / "results" / f"{name}.csv", dtype={"participant": str})
