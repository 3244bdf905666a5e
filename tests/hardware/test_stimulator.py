"""The stimulator's own process, judged by the bytes on a pty."""

import multiprocessing
from queue import SimpleQueue

import pytest

from affectrig.config.rig_file import Stimulator
from affectrig_hardware.lsl import now
from affectrig_hardware.outputs.stimulator import (
    NOT_ARMED,
    Inhibition,
    PulseCancellation,
    PulseRequest,
    StimulatorState,
)
from affectrig_hardware.processes import Child
from tests.lab import wait_until


class RunningStimulator:
    def __init__(self, port, given=0, **settings):
        self.window, theirs = multiprocessing.Pipe()
        self.inbox = SimpleQueue()
        stimulator = Stimulator(serial=str(port.path), code=128, **settings)
        self.child = Child("shock", "affectrig_hardware.outputs.stimulator", (stimulator, theirs, given), self.inbox)
        self.state()

    def state(self):
        while not isinstance(message := self.inbox.get(timeout=60)[1], StimulatorState):
            pass
        return message

    def allow(self):
        """Permissions and requests take different pipes, so this waits with requests that are too late to be given."""
        self.child.send(Inhibition(None))
        wait_until(lambda: self.ask(after=-1).reason != NOT_ARMED, what="the permission to arrive")

    def ask(self, after=0.1):
        """A busy machine may make a pulse late, and then it is asked for again."""
        for _ in range(20):
            self.window.send(PulseRequest(0, now() + after))
            if "late" not in (outcome := self.window.recv()).reason or after < 0:
                break
        return outcome


@pytest.fixture
def stimulator(port, cleanup):
    def start(**settings):
        running = RunningStimulator(port, **settings)
        cleanup.callback(running.child.kill)
        return running

    return start


def test_a_pulse_needs_arming_and_punctuality_and_keeps_the_limits(stimulator, port):
    running = stimulator(pulse_ms=20, min_interval=2, max_pulses=2)
    assert running.ask().reason == "the stimulator was not armed"
    running.allow()
    assert "ms late" in running.ask(after=-0.05).reason
    running.window.send(PulseRequest(7, now() + 30))
    running.window.send(PulseCancellation(7, "blanked"))
    assert running.window.recv().reason == "blanked" and wait_until(lambda: port.data) == b"\0"
    first = running.ask().sent
    assert "min_interval" in running.ask().reason
    second = running.ask(after=2).sent
    assert "max_pulses" in running.ask(after=2).reason
    wait_until(lambda: len(port.data) >= 5)
    assert port.data == b"\0\x80\0\x80\0" and second - first >= 2
    assert all(fell >= sent + 0.02 for (_, fell), sent in zip(port.pulses(), (first, second), strict=True))


def test_after_a_resume_the_interval_counts_from_the_start_of_the_run(stimulator, port):
    running = stimulator(given=1, min_interval=600)
    running.allow()
    assert "min_interval" in running.ask().reason and not port.pulses()


def test_a_cedrus_box_gets_its_own_commands(stimulator, port):
    running = stimulator(box="cedrus", pulse_ms=20)
    running.allow()
    assert running.ask().sent
    wait_until(lambda: port.data == b"mp\x14\0\0\0" + b"mh\0\0" + b"mh\x80\0" + b"mh\0\0")


def test_an_unplugged_port_is_reported_and_is_set_low_when_it_is_back(stimulator, port):
    running = stimulator()
    running.allow()
    port.unplug()
    wait_until(lambda: running.state().problem)
    assert running.ask().reason == "its port did not work"
    port.plug_in()
    wait_until(lambda: port.data == b"\0\0")
