"""The yardstick for keys, frames, sounds and pulses: what a lab would write in plain PsychoPy. It records nothing.

Its flips wait for the simulated monitor. It prints the times that the lab would go by, as JSON.
"""

import json
import os
import sys
import time

import serial
from psychopy import core, event, prefs, visual


def keys(window, trials):
    """Psychtoolbox's keyboard queue, which has times of its own, does not see a virtual keyboard."""
    clock, white, response_times = core.Clock(), visual.Rect(window, size=window.size, fillColor="white"), []
    for _ in range(trials):
        for stimulus, frames in ((None, 12), (white, 3), (None, 6)):
            hold(window, stimulus, frames)
        event.clearEvents()
        window.callOnFlip(clock.reset)
        for _ in range(120):
            hold(window, white, 1)
            if pressed := event.getKeys(["f"], timeStamped=clock):
                break
        response_times.append(pressed[0][1] if pressed else None)
    hold(window, None, 1)
    return response_times


def sounds(window, trials, path):
    prefs.hardware["audioLib"] = ["sounddevice"]  # Psychtoolbox hangs on a null sink
    from psychopy import sound

    probe, markers = sound.Sound(path, hamming=False), []
    for _ in range(trials):
        hold(window, None, 24)
        probe.play(when=window)
        window.callOnFlip(lambda: markers.append(time.monotonic()))
        hold(window, None, 18)
        probe.stop()
    return markers


def pulses(window, trials, path, at):
    port, onsets = serial.Serial(path), []
    for _ in range(trials):
        hold(window, None, 6)
        window.callOnFlip(lambda: onsets.append(time.monotonic()))
        window.flip()
        clock = core.Clock()
        while clock.getTime() < at - 1 / 120:
            window.flip()
        port.write(b"\x80")
        hold(window, None, 1)
        port.write(b"\0")
    return onsets


def hold(window, stimulus, frames):
    for _ in range(frames):
        if stimulus:
            stimulus.draw()
        window.flip()


if __name__ == "__main__":
    part, size, *arguments = json.loads(sys.argv[1])
    opened = visual.Window(size, fullscr=True, color="black", units="pix", checkTiming=False, allowGUI=False)
    opened.monitorFramePeriod = 1 / 60
    print("\n" + json.dumps({"keys": keys, "sounds": sounds, "pulses": pulses}[part](opened, *arguments)), flush=True)
    os._exit(0)
