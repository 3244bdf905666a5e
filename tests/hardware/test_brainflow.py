"""With BrainFlow's own descriptions of its boards. No board is searched for."""

import json
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from brainflow.board_shim import BoardIds, BoardShim

from affectrig import UserError, read
from affectrig.config.rig_file import Device, Rig
from affectrig.store.channel_correction import correct
from affectrig_experiment.console.page_state import PageState
from affectrig_experiment.simulation import sessions
from affectrig_hardware import lsl
from affectrig_hardware.messages import Begin, Chunk, Marker
from affectrig_hardware.recording.recorder import Recorder
from affectrig_hardware.sources import brainflow
from affectrig_hardware.sources.brainflow import describe, setup_commands
from tests.lab.studies import make_study


def commands(board="CYTON_BOARD", kind="emg", **settings):
    channels = {1: "corrugator", 10 if "DAISY" in board else 2: "zygomaticus"}
    return list(setup_commands("emg", Device(kind=kind, brainflow={"board": board} | settings, channels=channels)))


def test_only_a_cytons_emg_channels_are_made_bipolar():
    assert commands() == ["x1060100X", "x2060100X"]
    assert commands("CYTON_DAISY_BOARD") == ["x1060100X", "xW060100X"]
    assert commands(config=["d"]) == ["d"]
    assert commands(kind="eeg") == commands("GANGLION_BOARD") == []


def scored(board, kind, channels=None):
    headers = describe("it", Device(kind=kind, brainflow=board, channels=channels or {}))
    return {c.name: (c.kind, c.unit) for header in headers for c in header.channels if c.is_signal}


@pytest.mark.parametrize(
    ("board", "channels", "electrodes"),
    [
        *((board, {1: "C3", 2: "C4"}, "C3 C4") for board in ("CYTON_BOARD", "CYTON_DAISY_BOARD", "PIEEG_BOARD")),
        ("CYTON_BOARD", {"Fp1": "AF7", 8: "Fp1"}, "AF7 Fp1"),
        ("CYTON_BOARD", {}, "Fp1 Fp2 C3 C4 P7 P8 O1 O2"),
        ("MUSE_2_BOARD", {}, "TP9 AF7 AF8 TP10"),
        ("MUSE_2_BOARD", {"AF7": "left"}, "TP9 left AF8 TP10"),
    ],
)
def test_the_map_alone_says_what_is_wired_but_a_headset_keeps_its_electrodes(board, channels, electrodes):
    assert scored(board, "eeg", channels) == dict.fromkeys(electrodes.split(), ("eeg", "uV"))


def test_each_sensor_has_its_own_kind_and_unit():
    eda, temperature = ("eda", "uS"), ("temperature", "degC")
    assert scored("EMOTIBIT_BOARD", "eda") == {"eda1": eda, "temperature1": temperature}
    assert scored("EMOTIBIT_BOARD", "eda", {1: "palm"}) == {"palm": eda}
    assert scored("EMOTIBIT_BOARD", "eda", {"eda1": "palm", "temperature1": "skin"}) == {
        "palm": eda,
        "skin": temperature,
    }
    assert scored("GALEA_BOARD", "eda") == {"eda2": eda, "temperature1": temperature}
    assert len(scored("GALEA_BOARD", "emg")) == 6


@pytest.mark.parametrize(
    ("board", "kind"), [("EMOTIBIT_BOARD", "eeg"), ("MUSE_2_BOARD", "eda"), ("CYTON_BOARD", "fnirs")]
)
def test_a_board_without_its_stated_kind_is_refused(board, kind):
    with pytest.raises(UserError, match=kind):
        scored(board, kind)


@pytest.mark.parametrize(
    "board", [board for board in BoardIds if board >= BoardIds.SYNTHETIC_BOARD], ids=lambda b: b.name
)
def test_every_preset_of_every_board_is_a_stream(board):
    headers = describe("it", Device(kind="other", brainflow=board.name))
    rates = [BoardShim.get_sampling_rate(board, preset) for preset in BoardShim.get_board_presets(board)]
    assert sorted(header.rate for header in headers) == sorted(rates) and headers[0].name == "it"


def pulled(monkeypatch, device, silent=()):
    """The chunks from one pull of a board whose rows hold their own number plus 100 times their preset."""
    markers, sent = [], []

    class Board(BoardShim):
        prepare_session = start_stream = release_session = __del__ = lambda self: None

        def insert_marker(self, code, preset):
            markers.append((code, preset))

        def get_board_data(self, preset):
            layout = self.get_board_descr(self.board_id, preset)
            count = 0 if preset in silent else layout["sampling_rate"]
            data = 100 * preset + np.arange(layout["num_rows"])[:, None] + np.random.default_rng(0).random(count) / 10
            data[layout["timestamp_channel"]] = lsl.now() + (np.arange(count) - count) / layout["sampling_rate"]
            return data

    def messages(timeout=0):
        link.stopping.set()
        return [Marker(5)]

    link = SimpleNamespace(
        stopping=threading.Event(), wait_for=lambda kind: kind(), send=sent.append, messages=messages
    )
    monkeypatch.setattr(brainflow, "BoardShim", Board)
    monkeypatch.setattr(brainflow, "unix_to_run_clock", float)
    brainflow.serve(link, "it", device)
    return [message for message in sent if isinstance(message, Chunk)], markers


def recorded(folder, device, chunks):
    recorder = Recorder(Rig(format=1, devices={"it": device}), [], folder, "uuid")
    report = recorder.tick([Begin(), *chunks])
    recorder.close()
    return report


def test_all_of_an_emotibit_is_recorded(tmp_path, monkeypatch):
    device = Device(kind="eda", brainflow="EMOTIBIT_BOARD")
    chunks, markers = pulled(monkeypatch, device)
    assert recorded(tmp_path, device, chunks).streams["it"].on_disk and markers == [(5, 2)]
    streams = {stream.name: stream for stream in read(tmp_path / "streams.xdf")}
    for name, channel, row, rate in (
        ("it", "eda1", 201, 15),
        ("it auxiliary", "ppg1", 101, 25),
        ("it default", "gyro1", 4, 25),
    ):
        assert streams[name].channel(channel) == pytest.approx([row] * rate, abs=0.1)
    assert not any(channel.is_counter for stream in streams.values() for channel in stream.channels)


@pytest.mark.parametrize(
    ("board", "kind", "channels", "silent", "alarm"),
    [
        ("EMOTIBIT_BOARD", "eda", {}, 2, "no samples have come yet"),
        ("MUSE_2_BOARD", "eeg", {}, 2, None),  # its pulse sensor is off unless it is asked for
        ("GALEA_BOARD", "eeg", {"eda2": "palm"}, 1, "in its stream 'it auxiliary', no samples have come yet"),
    ],
)
def test_a_silent_stream_raises_an_alarm_if_it_is_scored(tmp_path, monkeypatch, board, kind, channels, silent, alarm):
    device = Device(kind=kind, brainflow=board, channels=channels)
    report = recorded(tmp_path, device, pulled(monkeypatch, device, [silent])[0])
    assert report.problems.get("it") == alarm and report.streams["it"].on_disk == (alarm is None)


def test_a_correction_changes_only_the_stream_that_it_names(tmp_path, monkeypatch):
    """A Muse's EEG and its motion have the same number of channels."""
    device = Device(kind="eeg", brainflow="MUSE_2_BOARD")
    monkeypatch.setattr(sessions._SimulatedRun, "_write_streams", lambda run: None)
    monkeypatch.setattr(sessions, "_rig", lambda study: Rig(format=1, devices={"it": device}))
    (session,) = sessions.simulate(make_study(tmp_path), 1)
    (run,) = session.runs()
    recorded(run.folder, device, pulled(monkeypatch, device)[0])
    correct([session], "it", "1=M1")
    correct([session], "it auxiliary", "accel1=belt:resp")
    streams = run.recordings()
    assert [c.name for c in streams["it"].channels if c.is_signal] == ["M1", "AF7", "AF8", "TP10"]
    assert [c.name for c in streams["it auxiliary"].channels if c.is_signal] == ["belt"]


def test_the_console_has_a_trace_for_each_scored_stream(tmp_path, monkeypatch):
    device, page = Device(kind="eeg", brainflow="GALEA_BOARD", channels={"eda2": "palm"}), PageState()
    report = recorded(tmp_path, device, pulled(monkeypatch, device)[0])
    for preview in report.previews:
        page.take(preview)
    traces = json.loads(page.as_json())["traces"]
    assert traces["it/it auxiliary"]["names"] == ["palm"] and "C3" in traces["it"]["names"]
    assert {"palm", "C3"} <= report.streams["it"].contacts.keys()
