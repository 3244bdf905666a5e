"""Tells when a file was last changed, by a time that a program cannot set back as it can the time of modification."""

import ctypes
import sys
from pathlib import Path

_FROM_1601_TO_1970 = 116_444_736_000_000_000


def last_change(path: Path) -> int:
    """Return the file system's own time, in nanoseconds. It is 0 on a drive that keeps none, as FAT on Windows."""
    if sys.platform == "win32":  # there, Python's st_ctime is the time of creation
        import msvcrt

        info = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO has four times, and then the attributes
        with path.open("rb") as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, info, ctypes.sizeof(info))
        return info[3] and 100 * (int(info[3]) - _FROM_1601_TO_1970)
    return path.stat().st_ctime_ns
