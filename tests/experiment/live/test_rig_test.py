import json
import os
import re
import socket
import subprocess
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from scipy.stats import median_abs_deviation

from affectrig import Recording, Session
from affectrig.checks.rig_findings import Finding
from affectrig.data.channels import Channel
from affectrig_experiment.launch.rig_test.delays import measure_delay
from affectrig_experiment.launch.rig_test.page import write_page
from affectrig_experiment.launch.rig_test.running import measure_rig
from tests.lab.desktop import other_window, window_manager
from tests.lab.studies import COMMAND, affectrig, make_study
from tests.lab.xdf import streams_by_name

DELAY = 0.06
INSTRUCTIONS = (b"press the space bar.", b"press Esc there.", b"press the space bar again.")


def do_as_told(instruction, screen, cleanup):
    """Takes the operator's part in the keyboard check."""
    if "Esc" in instruction:
        cleanup.enter_context(other_window(screen))
    screen.xdotool("sleep", 0.5, "keydown", key := "Escape" if "Esc" in instruction else "space")
    screen.xdotool("sleep", 0.3, "keyup", key)


def rig_test_in_a_terminal(study, screen, port, answer, cleanup):
    """Returns all that it printed."""
    ours, theirs = os.openpty()
    environment = os.environ | {"DISPLAY": screen.display, "TERM": "xterm"}
    command = [*COMMAND, "rig", "test", study.folder, "--no-browser"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    told, instructions = b"", list(INSTRUCTIONS)
    try:
        while b"[y/N]" not in told:
            told += os.read(ours, 4096)
        assert str(port.path).encode() in told and not port.data
        os.write(ours, answer.encode())
        with suppress(OSError):  # how a terminal tells of its end
            while printed := os.read(ours, 4096):
                told += printed
                if instructions and instructions[0] in told:
                    do_as_told(instructions.pop(0).decode(), screen, cleanup)
        assert process.wait() == 0 and not instructions, told
    finally:
        process.kill()
        os.close(ours)
    return told.decode()


def recorded_rig_test(study):
    """The rig test's events, and its streams as another reader finds them."""
    (journal,) = study.folder.glob("rig-tests/**/journal.jsonl")
    entries = map(json.loads, journal.read_text().splitlines())
    streams = streams_by_name(journal.with_name("streams.xdf"), dejitter_timestamps=False)
    return [e for e in entries if e["type"] == "event"], streams


def test_with_no_terminal_and_no_option_the_port_gets_nothing_and_the_rest_is_measured(tmp_path, screen, port):
    devices = {"emg": {"kind": "emg", "simulated": True}, "eeg": {"kind": "eeg", "file": "brainvision"}}
    # This box is sent a zero as soon as its port is opened.
    study = make_study(tmp_path, rig={"devices": devices, "triggers": [{"serial": port.path, "box": "brainproducts"}]})
    told = affectrig("rig", "test", study.folder, environment={"DISPLAY": screen.display})
    port.unplug()
    assert port.data == b""
    (report,) = study.folder.glob("rig-tests/*/report.html")
    for line in ("The sweep of the codes was left out", "--only-recorders", "Rate of emg", "Delay of eeg: unmeasured"):
        assert line in told and line in report.read_text(encoding="utf-8")


@pytest.mark.soak
@pytest.mark.parametrize("answer", ["", "n"])
def test_an_operator_who_does_not_say_yes_sends_nothing(tmp_path, screen, port, cleanup, answer):
    study = make_study(tmp_path, rig={"triggers": [{"serial": port.path}]})
    told = rig_test_in_a_terminal(study, screen, port, f"{answer}\n", cleanup)
    port.unplug()
    assert port.data == b"" and "was left out" in told


@pytest.mark.soak
def test_an_operator_who_says_yes_gets_the_sweep(tmp_path, screen, port, cleanup):
    study = make_study(tmp_path, rig={"triggers": [{"serial": port.path, "pulse_ms": 2}]})
    told = rig_test_in_a_terminal(study, screen, port, "y\n", cleanup)
    port.unplug()
    assert set(port.data) == set(range(1, 256)) and "255 of 255 sent" in told and "left out" not in told


def test_a_devices_delay_is_measured_and_then_taken_out(tmp_path, start, screen, sound, port, amplifier):
    channels = ["corrugator", "light", "mic", "truth"]
    source = amplifier(channels=channels, rate=1000, screen=str(screen.folder), delay=DELAY)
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
    told = affectrig("rig", "test", study.folder, "--only-recorders", environment=environment)
    assert "Delay of emg by microphone: unmeasured" in told and "Delay of eeg: unmeasured" in told
    assert "Refresh: unmeasured" in told and "255 of 255 sent" in told and not study.sessions()

    events, streams = recorded_rig_test(study)
    swept = [event for event in events if event.get("block", "").startswith("sweep")]
    assert [event["code"] for event in swept] == list(range(1, 256))
    assert list(port.data) == [event["code"] for event in events]
    markers, times = streams["eeg"]["time_series"][:, 16], streams["eeg"]["time_stamps"]
    assert markers[markers > 0].tolist() == list(port.data)
    # A busy machine hands some codes to the board too late to count. Those near the limits may count or not.
    waits = times[markers > 0][[event in swept for event in events]] - [event["time"] for event in swept]
    arrived = int(re.search(r"eeg/marker: (\d+) of 255 arrived", told)[1])
    assert arrived >= np.sum((waits > -0.02) & (waits < 0.3)) > 127

    # A busy machine changes how long a flash takes to reach the screen, which is part of the delay.
    _, light, _, truth = streams[source.name]["time_series"].T
    onsets = [event["time"] for event in events if event["value"].startswith("stimulus_on/flash")]
    screen_lags = np.array([truth[(light > 1000) & (truth > onset - 0.25)][0] - onset for onset in onsets])
    assert np.abs(screen_lags).min() < 0.008
    if "Delay of emg by photodiode: unmeasured" in told:
        assert median_abs_deviation(screen_lags, scale="normal") > 0.010
        pytest.skip("the flashes came so unevenly that the rig test rightly gave no delay")
    measured = float(re.search(r"Delay of emg by photodiode: ([\d.]+) ms", told)[1]) / 1000
    assert measured == pytest.approx(DELAY + np.median(screen_lags), abs=0.002)

    session = start(study, "--autopilot")
    session.finish()
    emg = Session(session.folder).runs()[0].recordings()["emg"]
    assert emg.times - emg.channel("truth") == pytest.approx(DELAY - measured, abs=0.002)


def test_a_microphone_gives_the_delay_of_its_beeps():
    times, onsets = np.arange(15_000) / 1000, list(np.arange(1, 13) * 1.1003)
    values = np.random.default_rng(0).normal(0, 1, len(times))
    for since in (times - onset - 0.025 for onset in onsets):
        values += 50 * np.cos(2 * np.pi * 310 * since) * ((since >= 0) & (since < 0.1))
    recording = Recording("amp", times, values[:, None], [Channel("mic")], 1000, [slice(0, len(times))])
    assert measure_delay(recording, "mic", onsets, "microphone").ms == pytest.approx(25, abs=1)


def test_the_page_names_no_computer_or_folder_and_a_devices_text_stays_text(tmp_path):
    texts = [
        f"No answer from {socket.gethostname()} or from annas-laptop.",
        r"C:\Users\Anna Nowak\pilot\emg.csv: it is missing.",
        "/home/anna/pilot/eeg.csv: it is missing. /dev/ttyUSB0 is busy. <script>",
    ]
    write_page(tmp_path / "page.html", [Finding("emg", "failed", text, "Mend it.") for text in texts], ["annas-laptop"])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "anna" not in page.lower() and "<script>" not in page
    assert all(
        kept in page for kept in ("from a PC or from a PC.", "<td>emg.csv: it", "<td>eeg.csv: it", "/dev/ttyUSB0")
    )


def test_one_page_tells_of_a_missing_device_of_the_others_and_of_the_keyboard(tmp_path, screen, cleanup, monkeypatch):
    devices = {"emg": {"kind": "emg", "lsl": "switched off"}, "camera": {"kind": "face", "simulated": True}}
    rig = {"devices": devices, "wait_seconds": 8, "screen": {"fullscreen": False, "size": [400, 300]}}
    study = make_study(tmp_path, rig=rig)
    monkeypatch.setenv("DISPLAY", screen.display)
    cleanup.enter_context(window_manager(screen))

    instruct = partial(do_as_told, screen=screen, cleanup=cleanup)
    findings, page = measure_rig(study, "", lambda camera: [], lambda ports: False, instruct)
    statuses = {part: [found.status for found in findings if found.part == part] for part in (*devices, "keyboard")}
    assert statuses["emg"] == ["failed"] and statuses["camera"][0] == "passed", findings
    assert statuses["keyboard"] == ["passed"] * 3, findings
    assert "Start its program or plug it in" in page.read_text(encoding="utf-8") and not list(tmp_path.rglob("*.mkv"))
