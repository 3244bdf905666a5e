"""The journal's events and ratings, as they go into the XDF."""

import numpy as np

from affectrig.io.formats.xdf_layout import events_header, ratings_header
from affectrig.store.journal import Entry
from affectrig_hardware.messages import Chunk


def chunks_of(entries: list[Entry]) -> list[Chunk]:
    chunks = []
    if events := [item for item in entries if item["type"] == "event"]:
        chunks.append(Chunk(events_header(), [e["time"] for e in events], [[e["value"]] for e in events]))
    for axis in (1, 2):
        rated = (item for item in entries if item["type"] == "ratings" and item.get("axis", 1) == axis)
        if samples := [sample for item in rated for sample in item["samples"]]:
            table = np.array(samples, dtype=float)  # an untouched scale becomes NaN
            chunks.append(Chunk(ratings_header(axis), table[:, 0], table[:, 1:]))
    return chunks
