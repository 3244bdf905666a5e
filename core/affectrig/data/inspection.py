"""Describes the streams, channels and events of a file, for `affectrig inspect`."""

from collections import Counter
from typing import Any

from affectrig.data.plausibility import amplitude_doubts, geometry_doubts
from affectrig.data.pulses import pulse_edges
from affectrig.data.recording import Contents, Recording
from affectrig.phrases import counted

VALUES_LISTED = 12


def describe(contents: Contents) -> dict[str, Any]:
    sampled = [stream.excerpt or stream for stream in contents]
    doubts = [doubt for stream in sampled for doubt in (*amplitude_doubts(stream), *geometry_doubts(stream))]
    return {
        "streams": [_stream(stream) for stream in contents],
        "events": [event._asdict() for event in contents.events],
        "notes": [*contents.notes, *doubts],
    }


def _stream(stream: Recording) -> dict[str, Any]:
    unknown = [column for column, channel in enumerate(stream.channels) if channel.kind == "other"]
    lines = {stream.channels[column].name: pulse_edges(stream, column) for column in unknown}
    channels = (stream.excerpt or stream).channels
    return {
        "name": stream.name,
        "rate": round(stream.rate, 4),
        "samples": len(stream.times),
        "channels": [channel.name for channel in channels],
        "segments": len(stream.segments),
        "start": float(stream.times[0]) if len(stream.times) else None,
        "kinds": [None if c.kind == "other" and not c.auxiliary else c.kind for c in channels],
        "units": [channel.unit or None for channel in channels],
        "pulses": {name: len(edges.leading) for name, edges in lines.items() if edges},
    }


def describe_in_words(description: dict[str, Any]) -> list[str]:
    lines, number = [], 0
    for stream in description["streams"]:
        segments = counted(stream["segments"], "segment")
        lines.append(f"{stream['name']}: {stream['samples']:,} samples at {stream['rate']:g} Hz, in {segments}")
        for name, kind, unit in zip(stream["channels"], stream["kinds"], stream["units"], strict=True):
            number += 1
            pulses = f"two levels; pulses: {stream['pulses'][name]}" if name in stream["pulses"] else ""
            lines.append(
                f"  {number:>3}  {name:<24} {kind or 'kind not stated':<16} {unit or '':<10} {pulses}".rstrip()
            )
    values = Counter(event["value"] for event in description["events"])
    listed = ", ".join(f"{value!r} × {count}" for value, count in values.most_common(VALUES_LISTED))
    if len(values) > VALUES_LISTED:
        listed += " …"
    lines.append(f"{values.total():,} events: {listed}" if values else "0 events")
    return [*lines, *(f"Note: {note}" for note in description["notes"])]
