"""The recorder on its own, with real LSL between processes."""

import numpy as np
import pytest
import pyxdf

from affectrig import read
from affectrig.config.rig_file import Device, Rig
from affectrig_hardware import lsl
from affectrig_hardware.messages import Begin, Chunk, ClockOffset
from affectrig_hardware.recording.recorder import Recorder
from affectrig_hardware.sources.lsl_source import LslSource
from tests.lab import wait_until
from tests.lab.amplifier import other_clock


class RunningRecorder:
    def __init__(self, folder, name, **settings):
        rig = Rig.model_validate({"format": 1, "devices": {"amp": {"kind": "emg", "lsl": name} | settings}})
        self.path = folder / "streams.xdf"
        source = LslSource("amp", rig.devices["amp"], rig.devices["amp"].lsl.wanted, None)
        self._recorder = Recorder(rig, [source], folder, "uuid")
        self.report = self._recorder.tick([Begin()])

    def until(self, condition):
        def tick():
            self.report = self._recorder.tick([])
            return condition()

        wait_until(tick, what=lambda: str(self.report), poll=0.03)

    def record(self, seconds):
        self.until(lambda: self.report.streams["amp"].on_disk)
        end = lsl.now() + seconds
        self.until(lambda: lsl.now() > end)

    def close(self):
        self._recorder.close()
        return read(self.path)


def test_another_rooms_stream_never_reaches_the_file_even_when_our_stream_has_gone(tmp_path, amplifier):
    ours, _ = amplifier(), amplifier(channels=["other room"])
    recorder = RunningRecorder(tmp_path, ours.name)
    recorder.record(0.5)
    ours.close()
    amplifier(ours.name, source_id="other room")
    recorder.until(lambda: "from another source" in recorder.report.problems.get("amp", ""))
    ours.start()
    recorder.record(0.5)
    assert len(recorder.close()[0].segments) == 2
    assert [s["info"]["source_id"] for s in pyxdf.load_xdf(recorder.path)[0]] == [[ours.name]] * 2


def test_two_matching_streams_are_refused(tmp_path, amplifier):
    name = amplifier(source_id="room 1").name
    amplifier(name, source_id="room 2")
    recorder = RunningRecorder(tmp_path, name)
    recorder.until(lambda: recorder.report.streams["amp"].refusal)
    assert all(part in recorder.report.streams["amp"].refusal for part in ("2 LSL streams", "room 1", "room 2"))
    assert not recorder.close().streams


def test_a_source_on_another_clock_is_aligned(tmp_path, amplifier):
    prefix = other_clock(5000) or pytest.skip("this system allows no time namespace")
    recorder = RunningRecorder(tmp_path, amplifier(channels=["a", "truth"], prefix=prefix, clock_shift=5000).name)
    recorder.record(3)
    stream = recorder.close()[0]
    assert np.abs(stream.times - stream.channel("truth")).max() < 0.0005
    (theirs,), _ = pyxdf.load_xdf(recorder.path)
    assert np.abs(theirs["time_stamps"] - stream.channel("truth")).max() < 0.002


def test_a_stream_stamped_in_unix_time_is_refused_or_put_right_by_arrival(tmp_path, amplifier):
    name = amplifier(channels=["a", "truth"], unix_time=True).name
    refused = RunningRecorder(tmp_path, name)
    refused.until(lambda: refused.report.streams["amp"].refusal)
    assert "clock: arrival" in refused.report.streams["amp"].refusal and not refused.report.streams["amp"].on_disk
    refused.close()
    refused.path.unlink()
    recorder = RunningRecorder(tmp_path, name, clock="arrival")
    recorder.record(5)
    stream = recorder.close()[0]
    assert np.abs(stream.times - stream.channel("truth")).max() < 0.03


def test_timestamps_that_are_a_second_off_raise_an_alarm(tmp_path, amplifier):
    recorder = RunningRecorder(tmp_path, amplifier(delay=-1.0).name)
    recorder.until(lambda: "amp/clock" in recorder.report.problems)
    assert "+1.0" in recorder.report.problems["amp/clock"]
    recorder.close()


def test_values_that_are_implausible_in_their_unit_raise_an_alarm(tmp_path, amplifier):
    recorder = RunningRecorder(tmp_path, amplifier(channels=["corrugator"]).name, unit="mV")
    recorder.until(lambda: "amp/emg range" in recorder.report.problems)
    assert "taken as mV, its EMG is about" in recorder.report.problems["amp/emg range"]
    recorder.close()


def test_a_blink_raises_no_alarm_but_a_lost_pupil_does(tmp_path, amplifier, monkeypatch):
    monkeypatch.setattr("affectrig_hardware.recording.monitors.EYES_CLOSED_SECONDS", 3)
    tracker, problems = amplifier(channels=["pupil"], rate=120), {}
    recorder = RunningRecorder(tmp_path, tracker.name, kind="pupil", unit="mm")
    recorder.record(0)
    end = lsl.now() + 4.5
    recorder.until(lambda: problems.update(recorder.report.problems) or lsl.now() > end)
    assert not [subject for subject in problems if "pupil" in subject]
    tracker.set("flat")
    recorder.until(lambda: recorder.report.problems.get("amp/pupil") == "the signal is missing")
    assert (recorder.close()["amp"].channel("pupil")[: 4 * 120] == 0).mean() == pytest.approx(0.35, abs=0.1)


def test_a_stream_that_cannot_be_scored_keeps_the_session_from_starting(tmp_path, amplifier):
    recorder = RunningRecorder(tmp_path, amplifier(channels=["left", "right"], rate=10).name, kind="fnirs", unit="od")
    recorder.until(lambda: recorder.report.streams["amp"].refusal)
    assert "left, right cannot be scored" in recorder.report.streams["amp"].refusal
    recorder.close()


def test_a_bipolar_muscle_is_read_as_the_difference_of_its_recorded_electrodes(tmp_path, amplifier):
    recorder = RunningRecorder(tmp_path, amplifier(channels=["EX1", "EX2"]).name, channels={"EX1-EX2": "corrugator"})
    recorder.record(0.5)
    muscle = recorder.close()["amp"].channel("corrugator")
    electrodes = pyxdf.load_xdf(recorder.path)[0][0]["time_series"]
    assert muscle == pytest.approx(electrodes[:, 0] - electrodes[:, 1])


def test_an_error_of_liblsl_in_the_clock_correction_does_not_end_the_reconnecting(amplifier, cleanup, monkeypatch):
    """Nothing is pulled while the stream dies, so the thread that measures the clock offset meets the loss first."""
    monkeypatch.setattr("affectrig_hardware.sources.lsl_source.OFFSET_SECONDS", 0.1)
    errors, program = [], amplifier()

    class ObservedSource(LslSource):
        def _measure_offset(self, inlet, header):
            try:
                super()._measure_offset(inlet, header)
            except Exception as error:
                errors.append(error)
                raise

    device = Device(kind="emg", lsl=program.name)
    source = ObservedSource("amp", device, device.lsl.wanted, None)
    cleanup.callback(source.close)
    wait_until(lambda: source.connected)
    program.close()
    wait_until(lambda: any(isinstance(error, lsl.LostError) for error in errors), what="liblsl to report the loss")
    wait_until(lambda: not source.pull() and not source.connected, what="the disconnection")
    program.start()
    received = set()

    def has_samples_and_an_offset():
        received.update(map(type, source.pull()))
        return received == {Chunk, ClockOffset}

    wait_until(has_samples_and_an_offset, what=lambda: f"the reconnection: {source.problem}")
    assert source.connected and source.problem is None
