"""Reads a recording in any supported format, by choosing its reader."""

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
from affectrig.io.suffixes import CLIP_SUFFIXES, SOUND_SUFFIXES

# Readers are given by name, so that MNE is imported only for the files that need it.
_BY_SUFFIX = {
    ".xdf": "xdf:read_xdf_file",
    ".nir .mrk": "cobi:read_cobi",
    " ".join(CLIP_SUFFIXES): "video:read_video",
    " ".join(SOUND_SUFFIXES): "sound:read_sound",
    ".acq": "acqknowledge:read_acq",
    ".snirf": "snirf:read_snirf",
    ".edf .bdf .gdf .vhdr .vmrk .eeg .set .fif .fif.gz .cnt .raw": "through_mne:read_with_mne",
    ".hdr .wl1 .wl2 .mff": "through_mne:read_folder",
}
_CAN_OUTLINE = ("xdf:", "through_mne:")
_BY_CONTENT = {
    "face_tables:is_face_table": "face_tables:read_face_table",
    "labchart:is_labchart": "labchart:read_labchart",
    "acqknowledge:is_acqknowledge_text": "acqknowledge:read_acqknowledge_text",
    "emotiv:is_emotiv_csv": "emotiv:read_emotiv_csv",
    "empatica:is_empatica": "empatica:read_empatica",
    "delimited:is_muse": "delimited:read_muse",
    "openbci:is_openbci": "openbci:read_openbci",
    "openbci:is_brainflow": "openbci:read_brainflow",
}


def read(path: str | PathLike[str], rate: float | None = None) -> Contents:
    """Read a recording from a file.

    Parameters
    ----------
    path : path-like
        A file in any format of docs/importing.md, or the folder of a NIRx or EGI recording.
    rate : float | None
        The sampling rate in Hz, for a table that has no time column or one in an unknown unit. A file's own times
        always take precedence.

    Returns
    -------
    Contents
        The ``streams``, the ``events``, and ``notes`` on any damage. Index it by a stream's name, device or number
        to get a `Recording`.

    Raises
    ------
    UserError
        If the file cannot be read, or if `rate` disagrees with its own times.

    Examples
    --------
    >>> raw = read("sub-01.bdf")[0].to_mne()
    """
    return _read_at_rate(Path(path), rate, outline=False)


def read_outline(path: Path, rate: float | None) -> Contents:
    """Like `read`, but where the format allows, most channels of a dense stream are only in its `excerpt`."""
    return _read_at_rate(path, rate, outline=True)


def _read_at_rate(path: Path, rate: float | None, outline: bool) -> Contents:
    if rate is not None and not 0.001 <= rate <= 1e6:
        raise UserError(f"{rate:g} cannot be a sampling rate.", "Give it in Hz.")
    contents = read_by_own_times(path, rate, outline)
    file_rates = [stream.rate for stream in contents if stream.rate]
    # Dropped frames lower a video's mean rate, but not its median rate.
    median_rates = [
        1 / step for s in contents if rate and len(s.times) > 1 and (step := np.median(np.diff(s.times[:1000]))) > 0
    ]
    if (
        rate
        and file_rates
        and all(abs(file_rate / rate - 1) > RATE_TOLERANCE for file_rate in file_rates + median_rates)
    ):
        cause = f"the file itself gives {file_rates[0]:.5g} Hz, and --rate says {rate:g}."
        raise UserError(cause, "Leave --rate out, or correct it.", file=path)
    return contents


def read_by_own_times(path: Path, rate: float | None, outline: bool = False) -> Contents:
    """Like `read`, but ignore `rate` if the file has its own times, even if the two disagree."""
    if not path.is_dir():
        require_file(path)
    contents = _read(path, rate, outline)
    coded = [event for stream in contents for event in trigger_events(stream)]
    return replace(contents.with_events(coded), files=contents.files or [path])


def _read(path: Path, rate: float | None, outline: bool) -> Contents:
    name = ".mff" if path.is_dir() else path.name.lower()
    for suffixes, reader in _BY_SUFFIX.items():
        if name.endswith(tuple(suffixes.split())):
            options = {"outline": outline} if reader.startswith(_CAN_OUTLINE) else {}
            return cast(Contents, _function(reader)(path, rate, **options))
    file = TextFile.open(path)
    reader = next((reader for test, reader in _BY_CONTENT.items() if _function(test)(file)), "delimited:read_delimited")
    return cast(Contents, _function(reader)(file, rate))


def _function(name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{name}")
