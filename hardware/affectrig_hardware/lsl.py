"""The only way to LSL, so that it is always configured before it is used; and the run's clock."""

from typing import Any

import pylsl

from affectrig.config.rig_file import Network
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.lsl_relay import OUTLET_PORTS, start_relay

# Outlets listen for queries on a loopback address that nobody asks, which leaves 127.0.0.1 to the relay.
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
# Shorter waits between discovery's rounds, so that a restarted source is found within a second.
_COMMON = "[tuning]\nMulticastMinRTT = 0.1\nUnicastMinRTT = 0.2\n[log]\nlevel = -3\n"

LostError: type[Exception] = pylsl.util.LostError
LslTimeout: type[Exception] = pylsl.util.TimeoutError

_network: Network | None = None


def configuration(network: Network) -> str:
    scope = _WHOLE_LAB if network.lab else _WITH_PEERS if network.peers else _THIS_MACHINE
    scope = scope.replace("[ports]\n", f"[ports]\nPortRange = {len(OUTLET_PORTS)}\n")
    return f"{scope}[lab]\nKnownPeers = {{{', '.join(('127.0.0.1', *network.peers))}}}\n{_COMMON}"


def configure(network: Network | None = None) -> Network:
    """The first call in a process decides. Without one, LSL looks on this machine only."""
    global _network
    if _network is None:
        _network = network or Network()
        pylsl.set_config_content(configuration(_network))
    return _network


def now() -> float:
    """The run's clock. Reading it touches no network setting."""
    return float(pylsl.local_clock())


def find_streams() -> list[Any]:
    network = configure()
    return list(pylsl.resolve_streams(1.5 if network.lab or network.peers else 0.5))


def open_inlet(info: Any) -> Any:
    configure()
    # LSL's own recovery would take any stream with the same source ID, on any host.
    return pylsl.StreamInlet(info, max_buflen=120, recover=False)


def open_outlet(header: StreamHeader, source_id: str) -> Any:
    configure()
    start_relay()
    info = pylsl.StreamInfo(header.name, header.type, len(header.channels), header.rate, header.format, source_id)
    listed = info.desc().append_child("channels")
    for channel in header.channels:
        element = listed.append_child("channel")
        element.append_child_value("label", channel.name).append_child_value("unit", channel.unit)
    return pylsl.StreamOutlet(info)
