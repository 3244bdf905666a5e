"""LSL streams as NIRx's, Artinis's and BioSemi's programs lay them out, with a known signal in each."""

import io
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from scipy import stats

from affectrig.config.channel_map import map_channels
from affectrig.config.rig_file import Device
from affectrig.io.formats.xdf import read_xdf
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig.io.formats.xdf_writer import XdfWriter

EXTINCTION = {760: (586, 1548.52), 850: (1058, 691.32), 758: (574, 1560.48), 846: (1050, 691.76)}
"""Prahl's, for HbO and HbR in 1/(M·cm)."""
PAIRS = [(1, 1, 30), (2, 1, 40), (1, 9, 8)]
"""Source, detector and distance in mm."""


def response(times, onsets, seconds):
    """1 µM at its plateau. It is not the response that scoring assumes."""
    return sum(stats.gamma.cdf(times - onset, 4) - stats.gamma.cdf(times - onset - seconds, 4) for onset in onsets)


def base_10_density(hbo, wavelength, distance_mm):
    return 1e-6 * (EXTINCTION[wavelength][0] - 0.3 * EXTINCTION[wavelength][1]) * hbo * distance_mm / 10 * 6


def nirx_columns(brain, scalp):
    """Each column's description and values. The longer wavelength comes first."""
    columns = [({"label": "frame", "type": "nirs_frame"}, np.arange(len(brain)))]
    for signal in (850, 760, "hbo", "hbr"):
        for index, (source, detector, distance) in enumerate(PAIRS):
            stated = {"label": f"{source}-{detector}:{index}", "distance": f"{distance}.000"}
            stated["short_channel"] = str(distance < 10).lower()
            if signal in EXTINCTION:
                light = 0.2 * 10 ** -base_10_density(scalp + brain * (distance > 10), signal, distance)
                columns.append((stated | {"type": "nirs_raw", "unit": "V", "wavelength": f"{signal}.0"}, light))
            else:
                columns.append((stated | {"type": f"nirs_{signal}"}, np.zeros(len(brain))))
    return columns


def oxysoft_columns(brain):
    """Emitters 3 and 4 are too far from the receiver to be seen."""
    lights = [(1, 846), (2, 758), (3, 846), (4, 758)]
    densities = [1.5 + base_10_density(brain, nm, 30) if emitter < 3 else 0 * brain + 4.816 for emitter, nm in lights]
    labels = [f"[{emitter - 1}] Rx1 - L{emitter} [{nm}nm]" for emitter, nm in lights]
    return [({"label": label, "type": "NIRS"}, values) for label, values in zip(labels, densities, strict=True)] + [
        ({"label": "HEADING"}, brain)
    ]


def description(name, stream_type, rate, channels):
    info = Element("info")
    fields = {"name": name, "type": stream_type, "channel_count": len(channels), "nominal_srate": rate}
    for tag, value in (fields | {"channel_format": "double64", "uid": name, "created_at": 0}).items():
        SubElement(info, tag).text = str(value)
    listed = SubElement(SubElement(info, "desc"), "channels")
    for stated in channels:
        element = SubElement(listed, "channel")
        for tag, value in stated.items():
            SubElement(element, tag).text = value
    return tostring(info, encoding="unicode")


def recorded(folder, name, stream_type, rate, columns, as_stored=None, **device):
    """What scoring reads after the recorder has saved the stream. `as_stored` stands in for the channel map."""
    header = StreamHeader.from_xml(description(name, stream_type, rate, [stated for stated, _ in columns]))
    channels = as_stored or map_channels(Device.model_validate({"lsl": name} | device), header.channels)
    file, values = io.BytesIO(), np.column_stack([values for _, values in columns])
    writer = XdfWriter(file.write, "session")
    writer.samples(replace(header, device="device", channels=tuple(channels)), np.arange(len(values)) / rate, values)
    writer.finish()
    (folder / "streams.xdf").write_bytes(file.getvalue())
    return read_xdf([folder / "streams.xdf"])[0]
