"""A microphone that is unplugged or hangs. Its process runs in a thread here, under the real process manager."""

import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from queue import Empty, SimpleQueue
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from affectrig import UserError
from affectrig.config.rig_file import Rig
from affectrig_experiment.supervision import process_manager
from affectrig_hardware import lsl
from affectrig_hardware.messages import Begin, Report, Speaking
from affectrig_hardware.processes import Exited, Failed, Link, Stop
from affectrig_hardware.simulation.feelings import Feelings
from affectrig_hardware.sources import microphone
from affectrig_hardware.sources.audio_input import SimulatedInput
from tests.lab import wait_until

LEVELS = {"Headset": 1000, "Laptop": 50}


class ThreadLink(Link):
    def _closed(self):
        """A child would now end its process, which here is that of the tests."""


class FakeMicrophones:
    """The system's default microphone is the first of `plugged_in`."""

    def __init__(self, folder, monkeypatch):
        self.plugged_in, self.children, self.inbox = list(LEVELS), [], SimpleQueue()
        self.is_responding = threading.Event()
        self.is_responding.set()
        monkeypatch.setattr(microphone, "AudioInput", self._open)
        monkeypatch.setattr(microphone, "STALL_SECONDS", 0.3)
        monkeypatch.setattr(process_manager, "Child", self._start)
        monkeypatch.setattr(process_manager, "RETRY_SECONDS", 0.05)
        rig = Rig(format=1, devices={"mic": {"kind": "voice", "audio_input": "default"}})
        job = SimpleNamespace(rig=rig, live=None, calibration=(), feelings=Feelings(1, 1))
        run = SimpleNamespace(info=SimpleNamespace(session_uuid="id"), folder=folder)
        self.processes = process_manager.ProcessManager(job, run, self.inbox, lambda *_, **__: None)

    def until(self, condition):
        def step():
            self.processes.maintain(watching=False)
            with suppress(Empty):
                while True:
                    self.processes.handle(*self.inbox.get_nowait())
            return condition()

        wait_until(step, 20, self.processes.problems)

    def alarm(self):
        return self.processes.problems().get("microphone", "")

    def _open(self, device):
        name = self.plugged_in[0]
        source = SimulatedInput(SimpleNamespace(sound=lambda *_: np.resize(np.int16([1, -1]) * LEVELS[name], 320)))

        def blocks():
            self.is_responding.wait()
            return source.blocks() if name in self.plugged_in else []

        return SimpleNamespace(name=name, rate=source.rate, blocks=blocks)

    def _start(self, name, module, arguments, inbox):
        ours, theirs = Pipe()
        child = SimpleNamespace(name=name, pid=0, heard_at=1, kill=lambda: ours.send(Stop()), open_end=theirs)
        child.received = []
        child.send = ours.send if name == "microphone" else child.received.append
        self.children.append(child)

        def serve():
            link = ThreadLink(theirs)
            link.send = lambda message: inbox.put((child, message))
            try:
                microphone.serve(link, *arguments)
            except UserError as error:
                link.send(Failed(str(error)))
            link.send(Exited())

        if name == "microphone":
            threading.Thread(target=serve, daemon=True).start()
        return child


@pytest.fixture
def microphones(tmp_path, monkeypatch):
    microphones = FakeMicrophones(tmp_path, monkeypatch)
    microphones.until(lambda: microphones.processes.streams.get("mic") and microphones.processes.streams["mic"].on_disk)
    yield microphones
    microphones.is_responding.set()
    microphones.processes.stop(recorder=False)
    microphones.until(lambda: microphones.processes.stopped)


def test_after_unplugging_only_the_same_microphone_is_recorded_again(microphones, tmp_path):
    microphones.processes.begin_speaking(Speaking(lsl.now(), lsl.now() + 100))
    microphones.until(lambda: list(tmp_path.glob("*.wav")))
    microphones.plugged_in.remove("Headset")
    microphones.until(lambda: "'Headset' is gone, and 'Laptop' is not taken" in microphones.alarm())
    before = set(tmp_path.glob("*.wav"))
    microphones.plugged_in.insert(0, "Headset")
    microphones.until(lambda: not microphones.processes.problems() and set(tmp_path.glob("*.wav")) - before)
    microphones.processes.stop(recorder=False)
    microphones.until(lambda: microphones.processes.stopped)
    assert {abs(soundfile.read(path, dtype="int16")[0]).max() for path in tmp_path.glob("*.wav")} == {LEVELS["Headset"]}


def test_a_microphone_whose_driver_hangs_raises_an_alarm(microphones, monkeypatch):
    monkeypatch.setattr(process_manager, "STUCK_SECONDS", 0.3)
    microphones.is_responding.clear()
    microphones.until(lambda: "stopped recording" in microphones.alarm())


def test_a_spare_recorder_is_not_told_how_far_the_voice_was_saved(microphones):
    """It would keep reporting that old time, from which the microphone's spare would then save a second copy."""
    first, spare = (child for child in microphones.children if child.name == "recorder")
    microphones.processes.handle(first, Report(written={"emg/uid": (saved_until := time.monotonic())}))
    microphones.processes.handle(first, Exited())
    assert spare.received == [Begin({"emg/uid": saved_until})]
