"""Access to Lab Streaming Layer (LSL) and to its clock, which is the run's clock.

All LSL calls go through this module, so that the library is always configured before it is first used.
"""

import socket
import sys
import threading
from contextlib import suppress
from typing import Any

import pylsl

from affectrig.config.rig_file import Network
from affectrig.io.formats.xdf_layout import StreamHeader

if sys.platform == "win32":  # before Python 3.13, time.time() advances in steps of 15.6 ms on Windows
    from win_precise_time import time
else:
    from time import time

# Outlets listen for queries on an unused loopback address, which leaves 127.0.0.1 free for the relay.
_THIS_MACHINE = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.2
Interfaces = {127.0.0.1}
"""
_WITH_PEERS = "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\nMachineAddresses = {127.0.0.1}\n"
_WHOLE_LAB = "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = site\n"
# Discovery is repeated more often than by default, so that a restarted source is found within a second.
_COMMON = "[tuning]\nMulticastMinRTT = 0.1\nUnicastMinRTT = 0.2\n[log]\nlevel = -3\n"

LostError: type[Exception] = pylsl.util.LostError
LslTimeout: type[Exception] = pylsl.util.TimeoutError

_network: Network | None = None

LOOPBACK = "127.0.0.1"
DISCOVERY_PORT = 16571
OUTLET_PORTS = range(16572, 16572 + 96)
"""LSL's default of 32 ports serves 16 outlets on one machine. Further outlets could only be found by multicast."""

_relay_lock = threading.Lock()
_relay_thread: threading.Thread | None = None


def unix_to_run_clock() -> float:
    """Return the seconds to add to a Unix timestamp to put it on the run's clock.

    Call it anew each time, because the system may adjust its wall clock. The fastest of three readings is used.
    """
    readings = [(now(), float(time()), now()) for _ in range(3)]
    before, unix, after = min(readings, key=lambda reading: reading[2] - reading[0])
    return (before + after) / 2 - unix


def configuration(network: Network) -> str:
    """Return the text of a liblsl configuration file that searches only the given network."""
    scope = _WHOLE_LAB if network.lab else _WITH_PEERS if network.peers else _THIS_MACHINE
    scope = scope.replace("[ports]\n", f"[ports]\nPortRange = {len(OUTLET_PORTS)}\n")
    return f"{scope}[lab]\nKnownPeers = {{{', '.join(('127.0.0.1', *network.peers))}}}\n{_COMMON}"


def configure(network: Network | None = None) -> Network:
    """Configure liblsl and return the network in effect, which by default is this machine only.

    Only the first call in a process has any effect.
    """
    global _network
    if _network is None:
        _network = network or Network()
        pylsl.set_config_content(configuration(_network))
    return _network


def now() -> float:
    """Return the time on the run's clock, in seconds. This does not configure liblsl."""
    return float(pylsl.local_clock())


def find_streams() -> list[Any]:
    """Return the `pylsl.StreamInfo` of every stream that is visible on the configured network."""
    network = configure()
    return list(pylsl.resolve_streams(1.5 if network.lab or network.peers else 0.5))


def matching_streams(streams: list[Any], wanted: dict[str, str]) -> list[Any]:
    """Select the streams that have all the wanted properties, such as {"name": "BioSemi"}."""
    return [stream for stream in streams if all(getattr(stream, key)() == value for key, value in wanted.items())]


def open_inlet(info: Any) -> Any:
    configure()
    # LSL's automatic recovery would accept any stream with the same source ID, on any host.
    return pylsl.StreamInlet(info, max_buflen=120, recover=False)


def open_outlet(header: StreamHeader, source_id: str) -> Any:
    """Publish a stream with the header's channel labels and units."""
    configure()
    _start_relay()
    info = pylsl.StreamInfo(header.name, header.type, len(header.channels), header.rate, header.format, source_id)
    channels = info.desc().append_child("channels")
    for channel in header.channels:
        element = channels.append_child("channel")
        element.append_child_value("label", channel.name).append_child_value("unit", channel.unit)
    return pylsl.StreamOutlet(info)


def _start_relay() -> None:
    """Start a thread that lets other programs on this machine find all of our outlets, unless it is running.

    Up to version 1.17, liblsl queries its own machine with a single datagram to 127.0.0.1:16571. Every outlet listens
    on that port, but only one of them receives the datagram. The relay listens there instead and forwards each query to
    every outlet's private port, and the outlets answer the program directly. Nothing leaves the loopback interface.
    Several processes may each run a relay.
    """
    global _relay_thread
    with _relay_lock:
        if _relay_thread:
            return
        listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.settimeout(None)  # PsychoPy sets a default for all sockets
        if sys.platform == "darwin":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        try:
            listener.bind((LOOPBACK, DISCOVERY_PORT))
        except OSError:  # another program has the port to itself; newer versions of liblsl need no relay
            listener.close()
            return
        _relay_thread = threading.Thread(target=_forward_queries, args=(listener,), daemon=True)
        _relay_thread.start()


def _forward_queries(listener: socket.socket) -> None:
    # Windows reports a closed port as an error on the sender's next receive, so a separate socket does the sending.
    sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sender.bind((LOOPBACK, 0))
    while True:
        query = listener.recv(65536)
        if query.startswith(b"LSL:shortinfo"):
            for port in OUTLET_PORTS:
                with suppress(OSError):
                    sender.sendto(query, (LOOPBACK, port))
