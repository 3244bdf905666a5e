"""affectrig with EEG, fNIRS, EMG, a camera, its console and a live estimate, beside a bare PsychoPy script.

Run on an idle machine: scripts/confined python -m benchmarks.timing [markers] [sound] [drawing]
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from scipy.stats import median_abs_deviation

from affectrig_analysis.prediction.training import train
from affectrig_experiment.simulation.clips import write_video
from tests.lab import ROOT
from tests.lab.browser import browser_page
from tests.lab.probes import microphone, photodiode, sound_onsets
from tests.lab.screen import VirtualScreen
from tests.lab.session import RunningSession
from tests.lab.sound import SoundServer
from tests.lab.steering import earlier_study
from tests.lab.stimuli import bar_points, frames_seen, numbered_clip, picture
from tests.lab.studies import FULL_RIG, block, make_study, write

BLANK_SECONDS = 0.3
LONG_SECONDS = int(os.environ.get("CLIP_SECONDS", 196))
FPS, EMG_RATE = 30, 1000


def with_affectrig(folder, screen, sound, trials):
    """`trials` are a file, its seconds and whether it has sound. Returns each one's onset and busy time."""
    blocks = []
    for number, seconds in enumerate(dict.fromkeys(seconds for _, seconds, _ in trials)):
        rows = [f"{path},{index}" for index, (path, length, _) in enumerate(trials) if length == seconds]
        write(folder / "study" / "manifests" / f"b{number}.csv", "\n".join(["file,id", *rows]))
        blocks.append(block([{"blank": BLANK_SECONDS}, {"stimulus": seconds}], f"b{number}", order="listed"))
    rest = {"name": "rest", "practice": True, "trial": [{"baseline": 5}]}
    live = {"model": "valence.model", "calibration": "rest"}
    study = make_study(folder / "study", [rest, *blocks], {"audio": "default"} | FULL_RIG, live=live)
    if not (study.folder / "valence.model").exists():
        train(earlier_study(folder / "earlier", rate=EMG_RATE)[0], study.folder / "valence.model", jobs=1)
    session = RunningSession(study, screen, "--autopilot", "--rig", "simulated", sound=sound)
    with ExitStack() as stack:
        stack.callback(session.kill_all)
        page = stack.enter_context(browser_page())
        page.goto(session.console())
        session.process.wait()
        session.finish()
    assert any(entry["value"] for entry in session.journal("estimate"))
    onsets = [event["time"] for event in session.journal("event", value="stimulus_on")]
    return onsets, [end["drawing_ms"] / 1000 for end in session.journal("step_end", step=1)]


def with_bare_psychopy(folder, screen, sound, trials):
    job = json.dumps([screen.size, BLANK_SECONDS, trials], default=str)
    command = [sys.executable, "-m", "benchmarks.bare_psychopy", job]
    environment = os.environ | sound.environment | {"DISPLAY": screen.display}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = next(json.loads(line) for line in done.stdout.splitlines() if line.startswith("{"))
    return result["onsets"], result["busy"]


PROGRAMS = {"affectrig": with_affectrig, "bare": with_bare_psychopy}


def markers(folder, screen, sound):
    white = np.full((480, 640, 3), 255, np.uint8)
    write_video(folder / "white.mp4", ((n / FPS, white) for n in range(FPS)), FPS)
    trials = [(picture(folder / "white.png", size=(640, 480)), 0.25, False)] * 100
    trials += [(folder / "white.mp4", 0.5, False)] * 20
    figures = {}
    for name, program in PROGRAMS.items():
        eye = photodiode(screen, [(30, screen.size[1] / 2)])
        onsets, _ = program(folder, screen, sound, trials)
        lit = np.array([time for time, bright in eye.stop() if bright])
        errors = 1000 * np.array([onset - lit[np.abs(lit - onset).argmin()] for onset in onsets])
        assert len(errors) == len(trials)
        for part, values in {"all": errors, "pictures": errors[:100], "clips": errors[100:]}.items():
            figures[name, part] = np.median(values), median_abs_deviation(values, scale="normal")
            median, spread = figures[name, part]
            worst = values[np.abs(values).argmax()]
            print(f"  {name:<10}{part:<9} median {median:+.2f} ms, spread {spread:.2f} ms, worst {worst:+.2f} ms")
    (ours, our_spread), (theirs, their_spread) = figures["affectrig", "all"], figures["bare", "all"]
    print(f"  medians differ by {ours - theirs:+.2f} ms (target: within 1)")
    print(f"  ratio of spreads {our_spread / their_spread:.2f} (target: at most 1.25)")


def sound_and_frames(folder, screen, sound):
    beeps = {"start": [1, 2, 3, 4, 5], "end": [LONG_SECONDS - n for n in (5, 4, 3, 2, 1)]}
    every = [*beeps["start"], *beeps["end"]]
    clip = numbered_clip(folder / "long.mp4", LONG_SECONDS, FPS, (640, 480), beeps=every, busy=True)
    lags = {}
    for name, program in PROGRAMS.items():
        eye, ear = photodiode(screen, bar_points(screen.size)), microphone(sound)
        (onset,), _ = program(folder, screen, sound, [(clip, LONG_SECONDS, True)])
        seen, heard = frames_seen([c for c in eye.stop() if c[0] > onset - 0.1]), sound_onsets(*ear.stop())
        for place, seconds in beeps.items():
            shown = [seen[second * FPS] for second in seconds if second * FPS in seen]
            lags[name, place] = 1000 * np.median([heard[np.abs(heard - time).argmin()] - time for time in shown])
        total = LONG_SECONDS * FPS
        count = sum(number < total for number in seen)
        print(
            f"  {name:<10}sound minus picture {lags[name, 'start']:+.1f} ms at the start, {lags[name, 'end']:+.1f} ms "
            f"at the end; {count} of {total} frames seen ({count / total:.2%})"
        )
    ratios = [f"{abs(lags['affectrig', place] / lags['bare', place]):.2f} at the {place}" for place in beeps]
    print(f"  ratio {', '.join(ratios)} (targets: within 10 ms, a ratio of at most 0.2, 99.5% of frames)")


def drawing(folder, screen, sound):
    seconds, costs = 20, {}
    clip = numbered_clip(folder / "large.mp4", seconds, FPS, (1920, 1080), busy=True)
    for name, program in PROGRAMS.items():
        eye = photodiode(screen, bar_points(screen.size))
        (onset,), (busy,) = program(folder, screen, sound, [(clip, seconds, False)])
        seen = frames_seen([change for change in eye.stop() if change[0] > onset - 0.1])
        costs[name] = 1000 * busy / (seconds * FPS)
        print(f"  {name:<10}{costs[name]:.1f} ms for each frame of the clip; {len(seen)} of {seconds * FPS} seen")
    print(f"  ratio {costs['affectrig'] / costs['bare']:.2f} (target: at most 0.33)")


PARTS = {
    "markers": ("Marker minus pixel, 100 pictures and 20 clips", markers, (800, 600)),
    "sound": (f"A {LONG_SECONDS} s clip of 640 × 480", sound_and_frames, (800, 600)),
    "drawing": ("The drawing thread's time for a 1080p clip", drawing, (1920, 1080)),
}

if __name__ == "__main__":
    for title, measure, size in (PARTS[name] for name in sys.argv[1:] or PARTS):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            screen = stack.enter_context(closing(VirtualScreen(folder / "screen", size)))
            print(title, flush=True)
            measure(folder, screen, stack.enter_context(closing(SoundServer())))
