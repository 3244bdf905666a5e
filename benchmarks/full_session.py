"""All of `films-with-recall` in real time on the simulated rig, with the console open. It takes about 50 minutes."""

import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import av
import numpy as np
import pandas as pd
import psutil
import pyxdf

from affectrig import Study
from affectrig_experiment.protocols import init_study
from tests.lab.browser import browser_page
from tests.lab.screen import VirtualScreen
from tests.lab.session import RunningSession
from tests.lab.sound import SoundServer
from tests.lab.stimuli import numbered_clip
from tests.lab.studies import FULL_RIG, write


def make(folder):
    init_study(folder, "films-with-recall")
    write(folder / "rig.yaml", {"format": 1} | FULL_RIG)
    for film in pd.concat(map(pd.read_csv, (folder / "manifests").iterdir())).itertuples():
        numbered_clip(folder / "manifests" / film.file, film.planned_seconds, 30, (640, 480), beeps=[1], busy=True)
    return Study(folder)


def megabytes(session):
    """Of each of its processes, and of the browser's together. Without libraries' pages, which come and go."""
    pids = {entry["name"]: [entry["pid"]] for entry in session.journal("process")}
    pids["browser"] = [child.pid for child in psutil.Process().children(recursive=True) if "chrom" in child.name()]
    held = {name: [psutil.Process(pid).memory_info() for pid in group] for name, group in pids.items()}
    return {name: sum(memory.rss - memory.shared for memory in group) / 1e6 for name, group in held.items()}


def report_losses(session):
    """By pyxdf. Simulated devices stamp by their samples' numbers, so each lost one leaves a hole."""
    events = [event["time"] for event in session.journal("event")]
    for stream in pyxdf.load_xdf(session.run_folder / "streams.xdf", dejitter_timestamps=False)[0]:
        name, rate, times = stream["info"]["name"][0], float(stream["info"]["nominal_srate"][0]), stream["time_stamps"]
        if rate:
            odd = int(np.abs((np.diff(times) * rate).round() - 1).sum())
            covers = times[0] < events[0] and times[-1] + 1 / rate > events[-1]
            print(f"{name}: {len(times):,} samples, {odd} lost or repeated; from the first event to the last: {covers}")
        elif stream["info"]["type"] == ["VideoFrames"]:
            with av.open(str(session.run_folder / "camera.mkv")) as video:
                saved = sum(packet.size > 0 for packet in video.demux(video=0))
            print(f"camera: {saved:,} of {len(times):,} frames saved; longest interval {np.diff(times).max():.2f} s")


if __name__ == "__main__":
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        study, screen = make(folder / "study"), stack.enter_context(closing(VirtualScreen(folder / "screen")))
        sound, page = stack.enter_context(closing(SoundServer())), stack.enter_context(browser_page())
        session = RunningSession(study, screen, "--autopilot", "--rig", "simulated", sound=sound)
        stack.callback(session.kill_all)
        page.goto(session.console())
        began, readings = session.event("stimulus_on") and time.monotonic(), {}
        while session.process.poll() is None and not session.journal("event", value="goodbye"):
            with suppress(psutil.Error):
                readings[(time.monotonic() - began) / 60] = megabytes(session)
            time.sleep(5)
        print(session.finish().partition("Data of")[2])
        report_losses(session)
    memory = pd.DataFrame(readings).T
    print(f"The median MB in each fifth of {memory.index[-1]:.0f} minutes:")
    print(
        memory.assign(affectrig=memory.drop(columns="browser").sum(axis=1))
        .groupby(pd.cut(memory.index, 5))
        .median()
        .T.round()
        .to_string()
    )
