"""Chooses the reader for a file."""

from os import PathLike
from pathlib import Path

from affectrig.errors import UserError
from affectrig.recording import Contents


def read(path: str | PathLike[str], rate: float | None = None) -> Contents:
    """Read an XDF file, or a text table. `rate` is for a table that has no time column."""
    path = Path(path)
    if not path.is_file():
        raise UserError("there is no such file.", "Check the path.", file=path)
    if path.suffix.lower() == ".xdf":
        from affectrig.formats.xdf import read_xdf

        return read_xdf([path])
    from affectrig.formats.delimited import read_delimited

    return read_delimited(path, rate)
