"""Says what to install when a Python package, or a system library that one needs, cannot be loaded."""

import re
import sys

from affectrig.errors import UserError

_NOT_LOADED = re.compile(
    r"DLL load failed|Could not find module|cannot open shared object file|Library not loaded|library not found"
    r"|(liblsl|LSL binary) library .*(not found|could not be loaded)|Library .* not found",
    re.IGNORECASE | re.DOTALL,
)
_REMEDIES = {
    "win32": "It usually needs Microsoft's Visual C++ runtime. Install affectrig with environment.yml, whose Python "
    "brings that, or have an administrator install vc_redist.x64.exe from Microsoft.",
    "darwin": "Run: brew install libomp",
    "linux": "On Debian or Ubuntu, run: sudo apt install libgl1 libglu1-mesa libfontconfig1 libportaudio2 libgomp1",
}


def missing_library(error: BaseException) -> UserError | None:
    """Return the error to show in place of this one, or None if no library is missing."""
    if isinstance(error, ModuleNotFoundError):
        remedy = "Install affectrig again, as docs/install.md says."
        return UserError(f"the Python package '{error.name}' is missing.", remedy)
    if isinstance(error, ImportError | OSError | RuntimeError) and _NOT_LOADED.search(str(error)):
        cause = str(error).strip().splitlines()[0].rstrip(".")
        return UserError(f"a system library could not be loaded ({cause}).", _REMEDIES.get(sys.platform, ""))
    return None
