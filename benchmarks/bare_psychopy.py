"""The yardstick: what a lab would write in plain PsychoPy. It records nothing.

Shows each file after a blank, and prints each onset's time and the drawing thread's busy time as JSON.
"""

import json
import os
import sys
import time
from pathlib import Path

from psychopy import visual

PERIOD = 1 / 60


def main(size, blank_seconds, trials):
    window = visual.Window(size, fullscr=True, color="black", units="pix", checkTiming=False, allowGUI=False)
    onsets, busy, tick = [], [], time.monotonic()

    def flip(stimulus=None):
        """Paced like affectrig, since a virtual screen has no vsync. Returns how long the thread was busy."""
        nonlocal tick
        started = time.monotonic()
        if stimulus:
            stimulus.draw()
        drawing = time.monotonic() - started
        tick = max(tick + PERIOD, time.monotonic())
        time.sleep(max(0, tick - time.monotonic()))
        started = time.monotonic()
        window.flip()
        return drawing + time.monotonic() - started

    def hold(stimulus, seconds):
        end, spent = time.monotonic() + seconds, 0.0
        while time.monotonic() < end:
            spent += flip(stimulus)
        return spent

    for path, seconds, has_sound in trials:
        is_clip = Path(path).suffix == ".mp4"
        if is_clip:
            stimulus = visual.MovieStim(window, path, size=size, noAudio=not has_sound)
        else:
            stimulus = visual.ImageStim(window, path, size=size)
        hold(None, blank_seconds)
        if is_clip:
            stimulus.play()
        window.callOnFlip(lambda: onsets.append(time.monotonic()))
        busy.append(hold(stimulus, seconds))
        flip()
        if is_clip:
            stimulus.unload()
    print("\n" + json.dumps({"onsets": onsets, "busy": busy}), flush=True)
    os._exit(0)  # MovieStim's threads can keep the process alive


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
