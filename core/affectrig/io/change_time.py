"""Tells when a file was last changed, by a time that a program cannot set back as it can the time of modification."""

import sys
from pathlib import Path

if sys.platform == "win32":
    import ctypes
    import msvcrt

    def change_time(path: Path) -> int:
        """Return the file system's own time, in nanoseconds. It is 0 on a drive that keeps none, as with FAT."""
        # Python's st_ctime is the time of creation here. FILE_BASIC_INFO has four times, and then the attributes.
        info = (ctypes.c_int64 * 5)()
        with path.open("rb") as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, info, ctypes.sizeof(info))
        return info[3] and 100 * (int(info[3]) - _FROM_1601_TO_1970)

    _FROM_1601_TO_1970 = 116_444_736_000_000_000

else:

    def change_time(path: Path) -> int:
        return path.stat().st_ctime_ns
