"""The constants of the XDF format, and the header of a stream."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pydantic import TypeAdapter

from affectrig.data.channels import KINDS, Channel, Kind
from affectrig.data.electrodes import has_biosemi_labels
from affectrig.data.optodes import has_optode_name, with_optode_names

MAGIC = b"XDF:"
FILE_HEADER, STREAM_HEADER, SAMPLES, CLOCK_OFFSET, BOUNDARY, FOOTER = range(1, 7)
BOUNDARY_BYTES = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
DTYPES = {"float32": "<f4", "double64": "<f8", "int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8"}
LIMIT_CHANNELS = 10_000

_KINDS: dict[str, Kind] = {"nirs": "fnirs", "gsr": "eda", **{kind: kind for kind in KINDS if kind != "face"}}

EVENTS_STREAM = "affectrig-events"
RATINGS_STREAM = "affectrig-ratings"
ESTIMATES_STREAM = "affectrig-live"


@dataclass(frozen=True)
class StreamHeader:
    """A stream's description. affectrig's own names, kinds and units are stored as JSON under desc/affectrig."""

    name: str
    type: str
    rate: float
    format: str
    channels: tuple[Channel, ...]
    uid: str
    """Identifies one connection to a source."""
    device: str = ""
    source_xml: str = ""
    """The source's own description, which is stored as it came."""

    @property
    def stamped_sample(self) -> np.dtype[Any]:
        """The binary layout of one numeric sample with its timestamp."""
        return np.dtype([("width", "u1"), ("time", "<f8"), ("values", DTYPES[self.format], (len(self.channels),))])

    @property
    def kind(self) -> Kind:
        """The channel kind that the stream's type implies."""
        return _KINDS.get(self.type.lower(), "other")

    def to_xml(self) -> bytes:
        info = ElementTree.fromstring(self.source_xml) if self.source_xml else self._describe()
        description = info.find("desc")
        if description is None:
            description = ElementTree.SubElement(info, "desc")
        ours = {"device": self.device, "channels": [asdict(channel) for channel in self.channels]}
        ElementTree.SubElement(description, "affectrig").text = json.dumps(ours)
        return b'<?xml version="1.0"?>' + ElementTree.tostring(info, encoding="unicode").encode()

    def _describe(self) -> ElementTree.Element:
        info = ElementTree.Element("info")
        fields = {"name": self.name, "type": self.type, "channel_count": len(self.channels)}
        fields |= {"nominal_srate": self.rate, "channel_format": self.format, "created_at": 0}
        for tag, value in (fields | {"source_id": self.name, "uid": self.uid}).items():
            ElementTree.SubElement(info, tag).text = str(value)
        listed = ElementTree.SubElement(ElementTree.SubElement(info, "desc"), "channels")
        for channel in self.channels:
            element = ElementTree.SubElement(listed, "channel")
            for tag, text in {
                "label": channel.name,
                "unit": channel.unit,
                "type": channel.kind.upper(),
            }.items():
                ElementTree.SubElement(element, tag).text = text
        return info

    @classmethod
    def from_xml(cls, xml: str) -> "StreamHeader":
        """Parse a header. Raises ValueError if it is damaged."""
        try:
            info = ElementTree.fromstring(xml)
            count, rate = int(info.findtext("channel_count", "")), float(info.findtext("nominal_srate") or 0)
            ours = json.loads(info.findtext("desc/affectrig") or "{}")
            channels = TypeAdapter(list[Channel]).validate_python(ours.get("channels", []))
        except (ElementTree.ParseError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(str(error)) from error
        value_format = info.findtext("channel_format", "")
        if not (0 <= count <= LIMIT_CHANNELS and 0 <= rate <= 1e7 and value_format in (*DTYPES, "string")):
            raise ValueError("implausible channel count, rate or format")
        declared = _declared_channels(info)
        channels = _completed(channels, declared) if channels else declared
        return cls(
            name=info.findtext("name", ""),
            type=info.findtext("type", ""),
            rate=rate,
            format=value_format,
            channels=(*channels[:count], *[Channel("")] * (count - len(channels))),
            uid=info.findtext("uid", ""),
            device=ours.get("device", ""),
            source_xml=xml,
        )


def _declared_channels(info: ElementTree.Element) -> list[Channel]:
    """Return the channels as the source itself describes them."""
    fields = [
        {child.tag: (child.text or "").strip() for child in element}
        for element in info.findall("desc/channels/channel")
    ]
    names = [stated.get("label", "") for stated in fields]
    maker = f"{info.findtext('name', '')} {info.findtext('desc/acquisition/manufacturer', '')}"
    unreferenced = "biosemi" in maker.lower() or has_biosemi_labels(names)
    channels = [
        Channel(
            name, _KINDS.get(stated.get("type", "").lower(), "other"), stated.get("unit", ""), unreferenced=unreferenced
        )
        for name, stated in zip(names, fields, strict=True)
    ]
    return with_optode_names(channels, fields)


def _completed(stored: list[Channel], declared: list[Channel]) -> list[Channel]:
    """Add the optodes and the missing reference that the source declared, which formats 1 and 2 did not store."""
    if len(stored) != len(declared):
        return stored
    names_optodes = any(channel.kind == "fnirs" and has_optode_name(channel) for channel in stored)
    completed = []
    for channel, stated in zip(stored, declared, strict=True):
        if channel.kind == "fnirs" and not has_optode_name(channel) and (stated.label or stated.auxiliary):
            unit = stated.unit or (channel.unit if channel.micromolar else "")
            channel = replace(channel, kind="other") if names_optodes else replace(stated, unit=unit)
        elif channel.kind == "fnirs":
            unit = stated.unit if (channel.unit, stated.unit) == ("od", "od10") else channel.unit
            channel = replace(channel, unit=unit, spacing_mm=channel.spacing_mm or stated.spacing_mm)
        completed.append(replace(channel, unreferenced=stated.unreferenced and channel.minus is None))
    return completed


def events_header() -> StreamHeader:
    return StreamHeader(EVENTS_STREAM, "Markers", 0, "string", (Channel("event"),), uid=EVENTS_STREAM)


def ratings_header(axis: int = 1) -> StreamHeader:
    """Describe the stream of continuous ratings. The second of two simultaneous dimensions has its own stream."""
    name = f"{RATINGS_STREAM}-2" if axis == 2 else RATINGS_STREAM
    channels = (Channel("clip_time", unit="s"), Channel("value"))
    return StreamHeader(name, "Ratings", 0, "double64", channels, uid=name)


def estimates_header() -> StreamHeader:
    """Describe the stream of live estimates, in which a missing estimate is NaN."""
    return StreamHeader(ESTIMATES_STREAM, "Estimates", 0, "double64", (Channel("estimate"),), uid=ESTIMATES_STREAM)
