"""The four examples of docs/architecture.md, applied to a copy of the source."""

import os
import re
import threading

import numpy as np

from tests.lab.installing import copy_source
from tests.lab.manual import PAGES
from tests.lab.studies import affectrig, block, make_study, table, write
from tests.lab.xdf import streams_by_name


def extend(source):
    page = PAGES["architecture.md"]
    files = re.findall(r"`([\w/]+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL)
    changes = re.findall(r"In `([\w/]+\.py)`[^`]*```diff\n([ -])(.*)\n\+(.*)\n```", page)
    assert len(files) == len(changes) == 4
    for name, code in files:
        write(source / name, code)
    for name, mark, old, new in changes:
        text = (source / name).read_text(encoding="utf-8")
        assert text.count(old) == 1
        write(source / name, text.replace(old, new if mark == "-" else f"{old}\n{new}"))


def test_a_device_a_screen_a_format_and_a_feature_set_take_one_file_and_one_line(
    tmp_path, monkeypatch, cleanup, start, screen
):
    extend(source := copy_source(tmp_path / "clone"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(path.parent) for path in source.glob("*/affectrig*")))
    (ours, theirs), ended = os.openpty(), threading.Event()
    cleanup.callback(ended.set)

    def sensor():
        while not ended.wait(0.05):
            os.write(ours, b"7\n")

    threading.Thread(target=sensor, daemon=True).start()
    devices = {"skin": {"kind": "eda", "lines": os.ttyname(theirs)}}
    study = make_study(tmp_path / "study", [block([{"dot": 2}, {"stimulus": 0.3}])], {"devices": devices}, pictures=1)
    session = start(study, "--autopilot")
    session.event("dot_on")
    assert screen.picture().any(axis=2).mean() < 0.01 and screen.picture()[300, 400].min() > 200
    session.finish()
    streams = streams_by_name(session.run_folder / "streams.xdf")
    level = streams["skin"]["time_series"][:, 0]
    assert len(level) > 40 and set(level) == {7}

    settings = {"format": 1, "imported": True, "scoring": {"features": ["hjorth"]}}
    imported = make_study(tmp_path / "imported", **settings)
    alpha = 20 * np.sin(2 * np.pi * 10 * np.arange(128 * 20) / 128.3)
    np.savez(tmp_path / "eeg.npz", samples=alpha[:, None], names=["Cz"], rate=128.3)
    events = write(tmp_path / "events.csv", "onset,duration\n8,5")
    affectrig("import", imported.folder, "-p", "01", tmp_path / "eeg.npz", "--as", "eeg", "--events", events)
    affectrig("score", imported.folder)
    assert abs(table(imported, "features/eeg_hjorth")["Cz_mobility"].item() / (2 * np.pi) - 10) < 0.2
