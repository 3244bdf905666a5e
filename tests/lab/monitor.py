"""A log of a session's flips, taken beneath affectrig and PsychoPy. With a rate, they block as a real monitor's do."""

import json
import os
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple


class Flip(NamedTuple):
    asked: float
    shown: float
    """The time of its refresh. Without a rate, when the buffers had been swapped."""
    returned: float
    lit: int
    """A number whose bits are the points that are lit."""
    queued_before: float
    queued_after: float
    """The seconds for which the drawing thread had waited for a core so far, on asking and on returning."""


class Monitor:
    def __init__(self, folder, points, hz=None):
        self._log = folder / "flips.jsonl"
        settings = {"log": str(self._log), "points": [(round(x), round(y)) for x, y in points], "hz": hz}
        paths = filter(None, [str(Path(__file__).with_name("monitor_site")), os.environ.get("PYTHONPATH")])
        self.prefix = ["env", f"PYTHONPATH={os.pathsep.join(paths)}", f"LAB_MONITOR={json.dumps(settings)}"]
        """Put before a command, it makes that command's window use this monitor."""

    def flips(self):
        return [Flip(*json.loads(line)) for line in self._log.read_text().splitlines()]


def flip_of(flips, time):
    """The index of the last flip that had returned by then. However late a stamp is taken, it precedes the next."""
    return max(index for index, flip in enumerate(flips) if flip.returned <= time)


def lit_spans(flips):
    """For each period in which any point was lit, the index of its first flip and of the flip that ended it."""
    edges = [index for index, (a, b) in enumerate(pairwise(flips), 1) if bool(a.lit) != bool(b.lit)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def own_seconds(before, after):
    """The time between two flips that the program spent working or blocked, and not waiting for a core."""
    return after.asked - before.returned - (after.queued_before - before.queued_after)


def lost_seconds(flips):
    """The time that a busy machine took from these flips: in the display server, or waiting for a core."""
    return flips[-1].returned - flips[0].asked - sum(own_seconds(*pair) for pair in pairwise(flips))
