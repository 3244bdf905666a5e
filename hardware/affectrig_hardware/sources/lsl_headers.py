"""Reads the headers of a rig's LSL streams, without recording them."""

from contextlib import suppress

from affectrig.config.rig_file import Rig
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware import lsl


def visible_headers(rig: Rig) -> dict[str, StreamHeader]:
    """Return the stream header of each LSL device that exactly one visible stream matches, without recording it."""
    wanted = {name: device.lsl.wanted for name, device in rig.devices.items() if device.lsl}
    if not wanted:
        return {}
    lsl.configure(rig.network)
    streams, headers = lsl.find_streams(), {}
    for name, fields in wanted.items():
        matches = lsl.matching_streams(streams, fields)
        if len(matches) == 1:
            with suppress(lsl.LostError, lsl.LslTimeout, ValueError):  # treat it as not visible
                headers[name] = StreamHeader.from_xml(lsl.open_inlet(matches[0]).info(timeout=2).as_xml())
    return headers
