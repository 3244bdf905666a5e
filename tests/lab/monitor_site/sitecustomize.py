"""Wraps pyglet's flip in every Python process that has this folder on its path. See tests/lab/monitor.py."""

import json
import math
import os
import sys
import time
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path

SETTINGS = json.loads(os.environ["LAB_MONITOR"])


def seconds_queued():
    """How long this thread has so far been ready to run, with no core free for it."""
    try:
        return int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        return 0.0


def lit_points(window):
    from pyglet import gl

    rows = {y: (gl.GLubyte * (4 * window.width))() for _, y in SETTINGS["points"]}
    for y, row in rows.items():
        gl.glReadPixels(0, window.height - 1 - y, window.width, 1, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, row)
    return sum((rows[y][4 * x + 1] > 127) << bit for bit, (x, y) in enumerate(SETTINGS["points"]))


def watched(flip):
    def watched_flip(window):
        queued_before, asked = seconds_queued(), time.monotonic()
        lit = lit_points(window)
        flip(window)
        shown = time.monotonic()
        if hz := SETTINGS["hz"]:
            shown = math.ceil(shown * hz) / hz
            time.sleep(max(0.0, shown - time.monotonic()))
        queued_after, returned = seconds_queued(), time.monotonic()
        with Path(SETTINGS["log"]).open("a") as log:
            print(json.dumps([asked, shown, returned, lit, queued_before, queued_after]), file=log)

    return watched_flip


class Loader(SourceFileLoader):
    def exec_module(self, module):
        super().exec_module(module)
        module.XlibWindow.flip = watched(module.XlibWindow.flip)


class Finder:
    """Importing pyglet's windows from here would open the display, and come before PsychoPy's options."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name != "pyglet.window.xlib":
            return None
        spec = PathFinder.find_spec(name, path)
        spec.loader = Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, Finder)
