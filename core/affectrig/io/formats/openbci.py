"""Reads the text files of the OpenBCI GUI and of BrainFlow."""

import re

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Contents, Samples
from affectrig.errors import UserError
from affectrig.io.formats.assembly import by_counter, named, stamped
from affectrig.io.formats.text import TextFile, is_number, split
from affectrig.parsing import parse_number

_UNIX_SECONDS = (1e9, 4e9)
_ELECTRODES_BY_COLUMNS = {15: 4, 24: 8, 32: 16}
"""A BrainFlow file does not name its board. These are the Ganglion, the Cyton, and the Cyton with Daisy."""


def is_openbci(file: TextFile) -> bool:
    return file.data[:100].lstrip().startswith(b"%OpenBCI")


def read_openbci(file: TextFile, rate: float | None = None) -> Contents:
    lines = file.lines()
    header = "\n".join(line for _, line in lines if line.startswith("%"))
    stated = re.search(r"Sample Rate\s*=\s*([\d.]+)", header)
    rate = (parse_number(stated[1]) if stated else None) or rate
    rows = [(start, split(line, ",")) for start, line in lines if line.strip() and not line.startswith("%")]
    # The GUI's own sample files begin with a row of zeros, which is no sample.
    samples = ((at, row) for at, row in rows if row and is_number(row[0]) and any(map(parse_number, row)))
    start, cells = next(samples, (0, []))
    if not rate or not 1 <= rate <= 1e6 or len(cells) < 2:
        raise UserError("it has no samples, or no sampling rate.", "Give --rate if it has samples.", file=file.path)
    names = rows[0][1] if not is_number(rows[0][1][0]) else _names_before_version_5(header, cells)
    columns = [
        i for i, cell in enumerate(cells[: len(names)]) if is_number(cell) and names[i] not in ("Not Used", "Other")
    ]
    notes: list[str] = []
    values = file.numbers(start, ",", columns, notes)
    return _contents(file, values, [names[column] for column in columns], rate, notes)


def _names_before_version_5(header: str, cells: list[str]) -> list[str]:
    """Infer the column names, which the GUI did not write before version 5."""
    numeric = next((index for index, cell in enumerate(cells) if not is_number(cell)), len(cells))
    stated = re.search(r"Number of channels\s*=\s*(\d{1,2})", header)
    count = int(stated[1]) if stated else max(n for n in (0, 4, 8, 16) if n < numeric)
    names = ["Sample Index", *(f"EXG Channel {n}" for n in range(count))]
    names += [f"Aux {n}" for n in range(len(cells) - len(names))]
    for column in range(max(len(cells) - 2, count + 1), len(cells)):  # the time of day may stand after it
        if (parse_number(cells[column]) or 0) > _UNIX_SECONDS[0]:
            names[column] = "Timestamp"
    return names


def _brainflow_layout(file: TextFile) -> tuple[str, int] | None:
    """Return the separator and the width if the first row is all numbers and ends in Unix time and a marker."""
    first = file.lines(0, 1)
    for separator in "\t,":
        cells = split(first[0][1], separator) if first else []
        if len(cells) > 3 and all(map(is_number, cells)):
            unix = [_UNIX_SECONDS[0] < (parse_number(cell) or 0) < _UNIX_SECONDS[1] for cell in cells]
            if unix[-2] and not unix[0]:
                return separator, len(cells)
    return None


def is_brainflow(file: TextFile) -> bool:
    return _brainflow_layout(file) is not None


def read_brainflow(file: TextFile, rate: float | None = None) -> Contents:
    separator, width = _brainflow_layout(file) or ("", 0)
    notes: list[str] = []
    values = file.numbers(0, separator, range(width), notes)
    seconds = values[-1, -2] - values[0, -2] if len(values) else 0
    if not rate and not seconds > 0:
        raise UserError("its timestamps do not rise.", "Give its sampling rate with --rate.", file=file.path)
    electrodes = _ELECTRODES_BY_COLUMNS.get(width)
    names = [f"EXG Channel {n}" if electrodes else f"row {n + 1}" for n in range(electrodes or width - 3)]
    names += [f"Aux {n}" for n in range(width - 3 - len(names))]
    # The median over long stretches is not affected by bursts or by a gap.
    stride = max(min(len(values) // 4, 500), 1)
    rate = rate or stride / (float(np.median(np.diff(values[::stride, -2]))) or seconds)
    if not 0.01 < rate < 1e6:
        raise UserError("its timestamps give no sampling rate.", "Give it with --rate.", file=file.path)
    return _contents(file, values, ["Sample Index", *names, "Timestamp", "Marker Channel"], rate, notes)


def _contents(file: TextFile, values: Samples, names: list[str], rate: float, notes: list[str]) -> Contents:
    """Build the Recording with the electrodes first, so that a channel's number is the one on the board."""
    renamed = {"Sample Index": "Counter", "Marker Channel": "Marker"}
    order = sorted((i for i, name in enumerate(names) if name != "Timestamp"), key=lambda i: names[i] == "Sample Index")
    channels = named(
        [
            Channel(name, unit="uV")
            if name.startswith("EXG")
            else Channel(renamed.get(name, name), auxiliary=not name.startswith("row"))
            for name in (names[column] for column in order)
        ]
    )
    stamps = values[:, names.index("Timestamp")] if "Timestamp" in names and len(values) > 1 else np.zeros(2)
    stamps = (stamps - stamps[0]) / (1000 if stamps[0] > _UNIX_SECONDS[1] else 1)
    # Some versions stamp a file when it is converted, not when it was recorded.
    if np.isfinite(stamps).all() and 0.9 < stamps[-1] * rate / max(len(values), 1) < 100:
        recording = stamped(file.path.stem, stamps, values[:, order], channels, rate, notes)
    else:
        recording = by_counter(file.path.stem, values[:, order], channels, rate, notes)
    return Contents([recording], notes=notes)
