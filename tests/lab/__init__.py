"""A lab made of real parts, for tests and benchmarks: a screen, a sound server, ports, streams and sessions."""

import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("AFFECTRIG_TEST_DATA", ROOT.parent / "shared" / "data"))
FAULTS = Path(os.environ.get("AFFECTRIG_TEST_FAULTS", DATA.parent / "faults"))
MODELS = Path(os.environ.get("AFFECTRIG_MODELS", ROOT.parent / "shared" / "models"))

if os.environ.get("CI") and (missing := [str(folder) for folder in (DATA, FAULTS, MODELS) if not folder.is_dir()]):
    raise FileNotFoundError(f"CI must not skip the tests on public data, but these are missing: {', '.join(missing)}")

needs_faces = pytest.mark.skipif(
    not (DATA.is_dir() and MODELS.is_dir()), reason="needs AFFECTRIG_TEST_DATA, and the weights in AFFECTRIG_MODELS"
)
WHISPER = Path(os.environ.get("AFFECTRIG_TEST_WHISPER", ROOT / ".venv" / "weights"))
needs_whisper = pytest.mark.skipif(
    not (WHISPER.is_dir() or os.environ.get("CI")),
    reason="needs the weights of 'weights voice' in AFFECTRIG_TEST_WHISPER",
)
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the public recordings in AFFECTRIG_TEST_DATA")
needs_faults = pytest.mark.skipif(not FAULTS.is_dir(), reason="needs the faulty inputs in AFFECTRIG_TEST_FAULTS")


def wait_until(condition, seconds=60, what="a condition", poll=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what() if callable(what) else what}")
        time.sleep(poll)
    return result


def raise_priority():
    """Gives a measuring process real-time priority where that is allowed, so that a busy machine does not delay it."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))


def require(*programs):
    """Skips the test except on Linux, where it fails if one of these programs is missing."""
    if sys.platform != "linux":
        pytest.skip("the virtual lab needs Linux")
    for program in programs:
        assert shutil.which(program), f"{program} is missing; scripts/test installs it"
