"""Reads COBI Studio's fNIRS light file (.nir) and marker file (.mrk), in the legacy and Modern layouts."""

import re
from pathlib import Path

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Event
from affectrig.errors import UserError
from affectrig.io.files import sibling
from affectrig.io.formats.assembly import stamped
from affectrig.io.formats.text import TextFile, is_number, split
from affectrig.parsing import parse_number

LIGHTS = ("730", "ambient", "850")
SATURATION = 4000.0
SPACING_MM = 25.0
# The row after "-3" holds the baseline's means, and is no sample.
_NO_SAMPLES = re.compile(rb"^-3\b.*\n.*$|^-[0-9]\b.*$", re.MULTILINE)


def read_cobi(path: Path, rate: float | None = None) -> Contents:
    path = sibling(path, ".nir") or path.with_suffix(".nir")
    original = TextFile.open(path)
    # Blanked rather than removed, so that an error still names the right line.
    file = TextFile(path, _NO_SAMPLES.sub(lambda row: b"\n" * row[0].count(b"\n"), original.data), original.encoding)
    rows = [(start, split(line, "\t")) for start, line in file.lines()]
    start, cells = next(((at, row) for at, row in rows if len(row) > 3 and all(map(is_number, row))), (0, []))
    if not cells:
        raise UserError("it holds no samples of light.", "Give COBI Studio's .nir file.", file=path)
    optodes = (len(cells) - 1) // 3  # a Modern row ends in a counter
    notes: list[str] = []
    table = file.numbers(start, "\t", range(1 + 3 * optodes), notes)
    table = table[np.isfinite(table[:, 0])]
    if not notes and not re.search(rb"^-1\b", original.data[-200:], re.MULTILINE):
        notes.append(f"{path.name} has no closing row: the recording may have been cut short.")
    channels = [
        Channel(f"S1_D{optode} {light}", "fnirs", "intensity", (-np.inf, SATURATION), spacing_mm=SPACING_MM)
        for optode in range(1, optodes + 1)
        for light in LIGHTS
    ]
    markers = sibling(path, ".mrk")
    if not markers:
        notes.append(f"there is no {path.stem}.mrk beside it, so it has no markers.")
    recording = stamped(path.stem, table[:, 0], table[:, 1:], channels, 0, notes)
    return Contents([recording], _markers(markers) if markers else [], notes, [path, *filter(None, [markers])])


def _markers(path: Path) -> list[Event]:
    """Read a marker file. Its times count from the light file's start code, whatever its own header says."""
    events = []
    for line in path.read_bytes().decode("latin_1").split("\n"):  # a code is a byte
        time, _, rest = line.rstrip("\r").partition("\t")
        if (seconds := parse_number(time.strip())) is not None and seconds >= 0 and rest:
            code = rest.rpartition("\t")[0] if rest.count("\t") and rest.endswith(tuple("0123456789")) else rest
            code = code.split("\t")[0] or code
            events.append(Event(seconds, code if code.isprintable() else str(ord(code[0]))))
    return events
