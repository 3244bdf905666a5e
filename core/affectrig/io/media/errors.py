"""Turns a decoder's failure into a message that names the file."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from PIL import Image

from affectrig.errors import UserError

# Pillow raises the last four for damage that it meets after a file's first frame.
_DECODING_ERRORS = (
    av.FFmpegError,
    Image.DecompressionBombError,
    OSError,
    ValueError,
    EOFError,
    IndexError,
    SyntaxError,
    struct.error,
)


class UnsupportedMedia(ValueError):
    """The file is intact, but cannot be shown as it was meant to look."""

    def __init__(self, cause: str, remedy: str):
        super().__init__(cause)
        self.remedy = remedy


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Raise any failure to decode this file as a `UserError`."""
    try:
        yield
    except _DECODING_ERRORS as error:
        reason = getattr(error, "strerror", None) or error
        remedy = error.remedy if isinstance(error, UnsupportedMedia) else "Copy or convert it again."
        raise UserError(f"{path.name} cannot be shown: {reason}.", remedy) from error
