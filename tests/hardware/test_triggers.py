import ipaddress
import re
import socket
import struct
import sys
import time
from contextlib import suppress
from itertools import pairwise

import psutil
import pytest

from affectrig.config.rig_file import Network, Trigger
from affectrig_hardware import lsl
from affectrig_hardware.outputs.trigger_sender import TriggerSender
from tests.lab import wait_until


def opened(**settings):
    journal = []
    sender = TriggerSender(Trigger.model_validate(settings), journal.append)
    wait_until(lambda: not sender.problem)
    return sender, journal


def uid_of(sender):
    """Tests that run beside this one publish streams of the same names."""
    return sender._output._outlet.get_info().uid()


def send_all(codes, **settings):
    sender, journal = opened(**settings)
    for code in codes:
        sender.send("event", code, lsl.now())
    wait_until(lambda: len(journal) == len(codes))
    sender.close()
    return journal


def test_every_code_and_every_repeat_arrives_as_one_byte(port):
    codes = [*range(1, 256), 200, 200, 200, 10, 13, 13]
    journal = send_all(codes, serial=str(port.path), pulse_ms=1)
    port.unplug()
    assert port.data == bytes(codes)
    assert all(marker["sent"] >= marker["time"] for marker in journal)


@pytest.mark.parametrize(
    ("box", "baud", "expected"),
    [
        ("raw", 9600, b"\x05\xc8"),
        ("biosemi", 115200, b"\x05\xc8"),
        ("mmbt-s-pulse", 9600, b"\x05\xc8"),
        ("arduino", 115200, b"\x05\xc8"),
        ("mmbt-s-simple", 9600, b"\0\x05\0\xc8\0"),
        ("brainproducts", 115200, b"\0\x05\0\xc8\0"),
        ("brainproducts-plus", 2000000, b"\0\x05\0\xc8\0"),
        ("cedrus", 115200, b"mp" + struct.pack("<I", 20) + b"mh\x05\0mh\xc8\0"),
    ],
)
def test_each_box_gets_its_own_bytes_and_speed(port, box, baud, expected):
    import termios

    send_all([5, 200], serial=str(port.path), box=box)
    assert termios.tcgetattr(port.theirs)[5] == getattr(termios, f"B{baud}")
    port.unplug()
    assert port.data == expected


def test_codes_are_masked_and_kept_a_pulse_and_a_pause_apart(port):
    journal = send_all([9, 9, 255], serial=str(port.path), mask=7, pulse_ms=30)
    port.unplug()
    assert port.data == b"\x01\x01\x07"
    assert all(later["sent"] - earlier["sent"] >= 0.06 for earlier, later in pairwise(journal))


def test_a_code_that_met_an_unplugged_port_is_never_sent_late(port):
    sender, journal = opened(serial=str(port.path))
    port.unplug()
    wait_until(lambda: sender.problem)
    sender.send("lost", 1, lsl.now())
    wait_until(lambda: journal)
    port.plug_in()
    wait_until(lambda: not sender.problem)
    sender.send("kept", 2, lsl.now())
    sender.close()
    port.unplug()
    assert port.data == b"\x02" and [marker["sent"] is None for marker in journal] == [True, False]


def test_emotivs_marker_stream_carries_three_doubles_in_unix_time():
    sender, _ = opened(lsl="emotiv")
    (info,) = wait_until(
        lambda: lsl.matching_streams(lsl.find_streams(), {"name": "affectrig-emotiv", "uid": uid_of(sender)})
    )
    inlet = lsl.open_inlet(info)
    inlet.open_stream(10)
    unix_before, flip, unix_after = time.time(), lsl.now(), time.time()
    sender.send("stimulus_on", 1, flip)
    (marker_time, value, current_time), stamp = inlet.pull_sample(10)
    sender.close()
    assert (info.type(), info.nominal_srate(), value, stamp) == ("Markers", 0, 1, flip)
    assert unix_before - 0.05 < marker_time < unix_after + 0.05 and marker_time <= current_time


def test_a_program_with_an_older_liblsl_finds_every_trigger_stream():
    """Up to 1.17, its only query to its own machine is this one datagram."""
    senders = {style: opened(lsl=style)[0] for style in ("events", "codes", "emotiv")}
    wanted, found = {(f"affectrig-{style}", uid_of(sender)) for style, sender in senders.items()}, set()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as program:
        program.bind(("127.0.0.1", 0))
        program.settimeout(0.2)
        query = f"LSL:shortinfo\r\nsession_id='default'\r\n{program.getsockname()[1]} 1\r\n".encode()

        def ask():
            program.sendto(query, ("127.0.0.1", 16571))
            with suppress(TimeoutError):
                while True:
                    found.update(re.findall("(?s)<name>(.*?)</name>.*?<uid>(.*?)</uid>", program.recv(65536).decode()))
            return found >= wanted

        wait_until(ask, 20, what=lambda: f"more than {found}")
    listening = {c.laddr.ip for c in psutil.Process().net_connections("udp") if c.laddr and c.laddr.port == 16571}
    for sender in senders.values():
        sender.close()
    if sys.platform != "win32":  # under Wine, psutil does not list sockets by the addresses that they were bound to
        assert listening and all(ipaddress.ip_address(address).is_loopback for address in listening)


def test_lsl_looks_beyond_this_machine_only_when_the_rig_says_so():
    assert "Interfaces = {127.0.0.1}" in lsl.configuration(Network())
    assert "KnownPeers = {127.0.0.1, eeg-pc}" in lsl.configuration(Network(peers=["eeg-pc"]))
    assert "ResolveScope = site" in lsl.configuration(Network(lab=True))
