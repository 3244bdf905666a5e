"""Chooses the reader for a file."""

import pkgutil
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from affectrig.data.pulses import trigger_events
from affectrig.data.recording import Contents
from affectrig.errors import UserError
from affectrig.io.files import require_file
from affectrig.io.formats.table_times import RATE_TOLERANCE
from affectrig.io.formats.text import TextFile
from affectrig.io.suffixes import CLIP_SUFFIXES

# By name, so that MNE is loaded only for the files that need it.
_BY_SUFFIX = {
    ".xdf": "xdf:read_xdf_file",
    ".nir .mrk": "cobi:read_cobi",
    " ".join(CLIP_SUFFIXES): "video:read_video",
    ".acq": "acqknowledge:read_acq",
    ".snirf": "snirf:read_snirf",
    ".edf .bdf .gdf .vhdr .vmrk .eeg .set .fif .fif.gz .cnt .raw": "through_mne:read_with_mne",
    ".hdr .wl1 .wl2 .mff": "through_mne:read_folder",
}
_BY_CONTENT = {
    "face_tables:is_face_table": "face_tables:read_face_table",
    "labchart:is_labchart": "labchart:read_labchart",
    "acqknowledge:is_acqknowledge_text": "acqknowledge:read_acqknowledge_text",
    "emotiv:is_emotiv_csv": "emotiv:read_emotiv_csv",
    "empatica:is_empatica": "empatica:read_empatica",
    "muse:is_muse": "muse:read_muse",
    "openbci:is_openbci": "openbci:read_openbci",
    "openbci:is_brainflow": "openbci:read_brainflow",
}


def read(path: str | PathLike[str], rate: float | None = None) -> Contents:
    """Read a recording in any format of docs/importing.md.

    `rate` is for a table that has no time column, or one in an unknown unit. A file's own times always come first,
    and a rate that disagrees with them is refused.
    """
    path = Path(path)
    if rate is not None and not 0.001 <= rate <= 1e6:
        raise UserError(f"{rate:g} cannot be a sampling rate.", "Give it in Hz.")
    contents = read_by_own_times(path, rate)
    own_rates = [stream.rate for stream in contents if stream.rate]
    # Missing frames lower a video's mean rate, and leave its usual one.
    usual = [
        1 / step for s in contents if rate and len(s.times) > 1 and (step := np.median(np.diff(s.times[:1000]))) > 0
    ]
    if rate and own_rates and all(abs(own_rate / rate - 1) > RATE_TOLERANCE for own_rate in own_rates + usual):
        cause = f"the file itself gives {own_rates[0]:.5g} Hz, and --rate says {rate:g}."
        raise UserError(cause, "Leave --rate out, or correct it.", file=path)
    return contents


def read_by_own_times(path: Path, rate: float | None) -> Contents:
    """Like `read`, but uses `rate` only where the file needs it."""
    if not path.is_dir():
        require_file(path)
    contents = _read(path, rate)
    coded = [event for stream in contents for event in trigger_events(stream)]
    return replace(contents.with_events(coded), files=contents.files or [path])


def _read(path: Path, rate: float | None) -> Contents:
    name = ".mff" if path.is_dir() else path.name.lower()
    for suffixes, reader in _BY_SUFFIX.items():
        if name.endswith(tuple(suffixes.split())):
            return cast(Contents, _function(reader)(path, rate))
    file = TextFile.open(path)
    reader = next((reader for test, reader in _BY_CONTENT.items() if _function(test)(file)), "delimited:read_delimited")
    return cast(Contents, _function(reader)(file, rate))


def _function(name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{name}")
