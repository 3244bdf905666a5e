"""Sends trigger codes to serial trigger boxes and to LSL marker streams."""

import struct
import time
from dataclasses import dataclass
from typing import Any, Protocol

import serial

from affectrig.config.rig_file import Trigger
from affectrig.data.channels import Channel
from affectrig.io.formats.xdf_layout import StreamHeader, events_header
from affectrig_hardware import lsl
from affectrig_hardware.lsl import unix_to_run_clock


@dataclass(frozen=True)
class BoxType:
    """The serial settings of one model of trigger box."""

    baud: int
    reset: bool = False
    """Whether we must set the lines back to zero after each pulse, because the box does not."""
    settle_seconds: float = 0.0


BOXES = {
    "raw": BoxType(9600),
    "brainproducts": BoxType(115_200, reset=True),
    "brainproducts-plus": BoxType(2_000_000, reset=True),
    "biosemi": BoxType(115_200),
    "mmbt-s-pulse": BoxType(9600),
    "mmbt-s-simple": BoxType(9600, reset=True),
    "cedrus": BoxType(115_200),
    "arduino": BoxType(115_200, settle_seconds=2.0),  # many restart when their port is opened
}


class Output(Protocol):
    """A destination for trigger codes. Each method raises OSError if the connection is broken."""

    def send(self, event: str, code: int, at: float) -> float:
        """Send the code of an event that happened at time `at`, and return the time at which it was sent."""

    def recover(self) -> None:
        """Wait until the receiver can tell the next code from this one."""

    def check(self) -> None:
        """Test the connection without sending anything."""

    def close(self) -> None: ...


def port_problem(error: Exception) -> str:
    """Return the alarm text for a port that has failed."""
    return f"the port does not work ({error}). Check its cable; 'affectrig rig list' shows the ports"


def spacing(trigger: Trigger) -> float:
    """Return the minimum interval between two codes, in seconds: one pulse, and an equal time at zero."""
    return 2 * trigger.pulse_ms / 1000 if trigger.serial else 0.0


class SerialOutput:
    """A trigger box, or another PC, on a serial port."""

    def __init__(self, trigger: Trigger):
        box = BOXES[trigger.box]
        self._trigger = trigger
        self._reset = box.reset if trigger.reset is None else trigger.reset
        self._port = serial.Serial(trigger.serial, trigger.baud or box.baud, write_timeout=0.2, exclusive=True)
        time.sleep(box.settle_seconds)
        if trigger.box == "cedrus":
            self._port.write(b"mp" + struct.pack("<I", trigger.pulse_ms))
        if self._reset:
            self.write(0)  # a crash may have left a line high

    def send(self, event: str, code: int, at: float) -> float:
        self.write(code)
        return lsl.now()

    def recover(self) -> None:
        time.sleep(spacing(self._trigger) / 2)
        if self._reset:
            self.write(0)
        time.sleep(spacing(self._trigger) / 2)

    def check(self) -> None:
        self._port.read(self._port.in_waiting)

    def close(self) -> None:
        self._port.close()

    def write(self, code: int) -> None:
        """Set the box's lines to this code."""
        self._port.write(b"mh" + bytes([code, 0]) if self._trigger.box == "cedrus" else bytes([code]))


def _marker_header(name: str, value_format: str, *channels: str) -> StreamHeader:
    return StreamHeader(name, "Markers", 0, value_format, tuple(map(Channel, channels)), uid=name)


class LslOutput:
    """An LSL marker stream of event names, of integer codes, or in the format that EmotivPRO expects."""

    def __init__(self, trigger: Trigger):
        self._style = trigger.lsl
        header = {
            "events": events_header(),
            "codes": _marker_header("affectrig-codes", "int32", "code"),
            "emotiv": _marker_header("affectrig-emotiv", "double64", "MarkerTime", "MarkerValue", "CurrentTime"),
        }[str(trigger.lsl)]
        # The source ID is the same in every run, so that a vendor's program reconnects after a resume.
        self._outlet: Any = lsl.open_outlet(header, header.name)

    def send(self, event: str, code: int, at: float) -> float:
        now, offset = lsl.now(), unix_to_run_clock()
        sample = {"events": [event], "codes": [code], "emotiv": [at - offset, code, now - offset]}
        self._outlet.push_sample(sample[str(self._style)], at)
        return now

    def recover(self) -> None:
        pass

    def check(self) -> None:
        pass

    def close(self) -> None:
        time.sleep(0.1)  # LSL drops what it has not sent yet
        self._outlet = None


def open_output(trigger: Trigger) -> Output:
    return SerialOutput(trigger) if trigger.serial else LslOutput(trigger)
