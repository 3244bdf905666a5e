"""A drive that stalls as the session ends: the recorder is awaited, or the operator learns that it was not."""

import os
import signal

import pytest

from affectrig import Session
from tests.lab.studies import make_study, write

STALLING_DRIVE = """\
import os, time
fsync = os.fsync
def stalling_fsync(descriptor):
    while os.readlink(f"/proc/self/fd/{descriptor}").endswith(".xdf") and os.path.exists(os.environ["STALLED"]):
        time.sleep(0.05)
    fsync(descriptor)
os.fsync = stalling_fsync
"""


@pytest.mark.parametrize("recovers", [True, False])
def test_the_end_of_a_session_waits_for_the_recorder(tmp_path, start, monkeypatch, recovers):
    write(tmp_path / "drive" / "sitecustomize.py", STALLING_DRIVE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "drive"), prepend=os.pathsep)
    monkeypatch.setenv("STALLED", str(stalled := tmp_path / "stalled"))
    rig = {"devices": {"emg": {"kind": "emg", "simulated": True}}, "wait_seconds": 120}
    session = start(make_study(tmp_path / "study", rig=rig, pictures=1), "--autopilot")
    session.event("stimulus_on")
    stalled.touch()
    session.says("The recorder is still writing")
    if recovers:
        stalled.unlink()
    else:
        session.process.send_signal(signal.SIGINT)
    told = session.finish(0 if recovers else 1)
    assert ("the end of the recording may be missing" in told) != recovers
    assert bool(session.journal("run_end")[0]["error"]) != recovers
    signals = Session(session.folder).runs()[0].recordings()
    assert signals["emg"].times[-1] > session.event("stimulus_off")["time"]
