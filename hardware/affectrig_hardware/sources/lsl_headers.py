"""Reads the descriptions of a rig's LSL streams, without recording them."""

from contextlib import suppress

from affectrig.config.rig_file import Rig
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware import lsl


def headers_in_sight(rig: Rig) -> dict[str, StreamHeader]:
    """By device, for those that exactly one stream matches."""
    wanted = {name: device.lsl.wanted for name, device in rig.devices.items() if device.lsl}
    if not wanted:
        return {}
    lsl.configure(rig.network)
    streams, headers = lsl.find_streams(), {}
    for name, fields in wanted.items():
        matches = [s for s in streams if all(getattr(s, key)() == value for key, value in fields.items())]
        if len(matches) == 1:
            with suppress(lsl.LostError, lsl.LslTimeout, ValueError):  # it is then as good as out of sight
                headers[name] = StreamHeader.from_xml(lsl.open_inlet(matches[0]).info(timeout=2).as_xml())
    return headers
