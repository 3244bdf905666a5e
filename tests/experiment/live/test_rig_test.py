import re

import numpy as np
import pytest

from affectrig import Recording, Session
from affectrig.channels import Channel
from affectrig_experiment.rig_test.findings import measure_delay
from tests.lab.studies import affectrig, make_study


def test_a_devices_delay_is_measured_and_then_taken_out(tmp_path, start, screen, sound, port, amplifier):
    source = amplifier(channels=["corrugator", "light", "mic"], rate=1000, screen=str(screen.folder), delay=0.06)
    devices = {
        "emg": {"kind": "emg", "lsl": source.name, "photodiode": "light", "microphone": "mic"},
        "eeg": {"kind": "eeg", "brainflow": "SYNTHETIC_BOARD"},
    }
    rig = {
        "audio": "default",
        "devices": devices,
        "triggers": [{"serial": port.path, "pulse_ms": 2}],
        "screen": {"patch": "top-left"},
    }
    study = make_study(tmp_path, rig=rig)
    environment = {"DISPLAY": screen.display} | sound.environment
    listed = affectrig("rig", "list", environment=environment)
    assert all(told in listed for told in ("800 × 600", "(default)", source.name, "Serial ports", "Cameras"))
    told = affectrig("rig", "test", study.folder, environment=environment)
    assert float(re.search(r"Delay of emg by photodiode: ([\d.]+) ms", told)[1]) == pytest.approx(60, abs=8)
    assert "Delay of emg by microphone: unmeasured" in told and "Delay of eeg: unmeasured" in told
    assert "Refresh: unmeasured" in told and "255 of 255 sent" in told and "eeg/marker: 255 of 255 arrived" in told
    assert set(port.data) == set(range(1, 256)) and not study.sessions()

    session = start(study, "--autopilot")
    session.finish()
    emg = Session(session.folder).runs()[0].recordings()["emg"]
    edges = emg.times[1:][np.diff(emg.channel("light")) > 1000]
    onsets = [event["time"] for event in session.journal("event", value="stimulus_on")]
    assert np.median(edges - onsets) == pytest.approx(0, abs=0.008)


def test_a_microphone_gives_the_delay_of_its_beeps():
    times, onsets = np.arange(15_000) / 1000, list(np.arange(1, 13) * 1.1003)
    values = np.random.default_rng(0).normal(0, 1, len(times))
    for since in (times - onset - 0.025 for onset in onsets):
        values += 50 * np.cos(2 * np.pi * 310 * since) * ((since >= 0) & (since < 0.1))
    recording = Recording("amp", times, values[:, None], [Channel("mic")], 1000, [slice(0, len(times))])
    assert measure_delay(recording, "mic", onsets, "microphone").ms == pytest.approx(25, abs=1)
