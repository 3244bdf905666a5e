"""Response times, brief primes, sounds and pulses, with every recorder on, beside a bare PsychoPy script.

Both programs flip on a simulated monitor of 60 Hz, and other processes do the measuring.
Run on an idle machine: scripts/confined python -m benchmarks.events [keys] [sounds] [pulses]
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

from tests.lab import ROOT
from tests.lab.browser import browser_page
from tests.lab.monitor import Monitor, lit_spans
from tests.lab.port import Port
from tests.lab.probes import microphone, responder, sound_onsets
from tests.lab.screen import VirtualScreen
from tests.lab.session import RunningSession
from tests.lab.sound import SoundServer
from tests.lab.stimuli import tone
from tests.lab.studies import FULL_RIG, block, make_study, write

SIZE, CORNER = (640, 480), (5, 5)
TRIALS = int(os.environ.get("TRIALS", 200))


def monitor(folder):
    return Monitor(folder, [CORNER], 60)


def with_affectrig(study, screen, *options, sound=None):
    session = RunningSession(study, screen, *options, sound=sound, prefix=monitor(study.folder).prefix)
    with ExitStack() as stack:
        stack.callback(session.kill_all)
        page = stack.enter_context(browser_page())
        page.goto(session.console())
        session.event("instructions_on")
        session.press_space_until(lambda: session.journal("trial_start"))
        session.process.wait()
        session.finish()
    return study.session("01").attempts()


def with_bare_psychopy(folder, screen, part, *arguments, sound=None):
    job = json.dumps([part, screen.size, *arguments], default=str)
    command = [*monitor(folder).prefix, sys.executable, "-m", "benchmarks.bare_events", job]
    environment = os.environ | (sound.environment if sound else {}) | {"DISPLAY": screen.display}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return next(json.loads(line) for line in done.stdout.splitlines() if line.startswith("["))


def report(program, what, seconds):
    errors = 1000 * np.asarray(seconds, float)
    known = errors[np.isfinite(errors)]
    print(
        f"  {program:<10}{what}: median {np.median(known):+.2f} ms, "
        f"spread {median_abs_deviation(known, scale='normal'):.2f} ms, SD {known.std():.2f} ms, "
        f"worst {known[np.abs(known).argmax()]:+.2f} ms, {np.mean(np.abs(known) <= 2):.1%} within 2 ms "
        f"({len(known)} of {len(errors)} measured)",
        flush=True,
    )


def nearest(times, references):
    """Each reference's distance to the nearest of these times."""
    return [times[np.abs(times - reference).argmin()] - reference for reference in references]


def keys(folder, screen):
    target = {"seconds": 2, "name": "target", "keys": "f", "ends_on_key": True, "background": "white"}
    trial = [
        {"blank": 0.2},
        {"blank": {"frames": 3, "background": "white"}},
        {"blank": {"frames": 6}},
        {"stimulus": target},
    ]
    study = make_study(folder / "study", [block(trial, repeat=TRIALS)], FULL_RIG, pictures=1)
    for program in ("affectrig", "bare"):
        finger = responder(screen, CORNER)
        if program == "bare":
            reported, flagged = with_bare_psychopy(folder, screen, "keys", TRIALS), None
        else:
            attempts = with_affectrig(study, screen, "--rig", "simulated", "--consent", "face")
            reported, flagged = [a.answers["target_rt"] for a in attempts], [a.has_wrong_frames for a in attempts]
        presses, flips = finger.stop(), monitor(folder if program == "bare" else study.folder).flips()
        edges = np.array([flips[index].shown for span in lit_spans(flips) for index in span])
        report(
            program, "response time minus the true one", np.array(reported, float) - (np.array(presses) - edges[2::4])
        )
        is_wrong = np.round(60 * (edges[1::4] - edges[::4])) != 3
        flags = (
            f"; {np.sum(is_wrong & flagged)} of the others flagged, and {np.sum(~is_wrong & flagged)} wrongly"
            if flagged
            else ""
        )
        print(f"  {program:<10}exactly three frames in {np.sum(~is_wrong)} of {TRIALS}{flags}", flush=True)


def sounds(folder, screen):
    count, beep = TRIALS // 4, tone(folder / "study" / "manifests" / "beep.wav", 0.05)
    probe = {"at": [0.3, 0.4], "sound": "manifests/beep.wav", "name": "probe"}
    trial = [{"blank": 0.4}, {"stimulus": {"seconds": 0.5, "during": probe}}]
    with closing(SoundServer()) as sound:
        port = Port(folder / "port")
        rig = FULL_RIG | {"audio": "default", "triggers": [{"serial": port.path}]}
        study = make_study(folder / "study", [block(trial, repeat=count)], rig)
        write(study.folder / "manifests" / "pictures.csv", "file\nbeep.wav")
        ear = microphone(sound)
        attempts = with_affectrig(study, screen, "--consent", "face", sound=sound)
        heard = sound_onsets(*ear.stop())
        port.unplug()
        report("affectrig", "sound stimulus minus its event", nearest(heard, [a.onset for a in attempts]))
        report("affectrig", "probe minus its event", nearest(heard, [a.events["probe"].onset for a in attempts]))
        for what, wanted in (("sound stimulus", 1), ("probe", 14)):
            report(
                "affectrig",
                f"{what} minus its code on the port",
                nearest(heard, [t for t, code in port.received if code == wanted]),
            )
        ear = microphone(sound)
        markers = with_bare_psychopy(folder, screen, "sounds", count, beep, sound=sound)
        report("bare", "sound minus its marker", nearest(sound_onsets(*ear.stop()), markers))


def pulses(folder, screen):
    """A session with a simulated device never fires, so a second session beside it does the recording."""
    count, at, port = TRIALS // 2, 0.405, Port(folder / "port")
    rig = {"stimulators": {"shock": {"serial": port.path, "code": 128, "min_interval": 0.1, "max_pulses": count}}}
    trial = [{"blank": 0.1}, {"stimulus": {"seconds": 0.5, "during": {"at": at, "pulse": "shock"}}}]
    study = make_study(folder / "study", [block(trial, repeat=count)], rig, pictures=1)
    with closing(VirtualScreen(folder / "other screen", SIZE)) as other_screen:
        recording = make_study(folder / "recording", [block([{"stimulus": 3600}])], FULL_RIG, pictures=1)
        other = RunningSession(recording, other_screen, "--autopilot", "--consent", "face")
        other.event("stimulus_on")
        onsets = {"affectrig": [attempt.onset for attempt in with_affectrig(study, screen, "--arm")]}
        other.kill_all()
    onsets["bare"] = with_bare_psychopy(folder, screen, "pulses", count, port.path, at)
    port.unplug()
    for program, times in onsets.items():
        errors = np.array(nearest(np.array([rose for rose, _ in port.pulses()]), np.array(times) + at))
        report(program, "pulse minus its planned time", np.where(np.abs(errors) < 0.2, errors, np.nan))


PARTS = {
    "keys": ("Keys (target: spread under 1 ms) and three-frame primes (99% exact)", keys),
    "sounds": ("Sounds (targets: median within 2 ms, spread under 1 ms, and no worse than the bare script)", sounds),
    "pulses": ("Pulses (target: within 2 ms)", pulses),
}

if __name__ == "__main__":
    for title, measure in (PARTS[name] for name in sys.argv[1:] or PARTS):
        with ExitStack() as stack:
            temporary = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            print(title, flush=True)
            measure(temporary, stack.enter_context(closing(VirtualScreen(temporary / "screen", SIZE))))
