"""Measures the loudness of a sound as it is played, by ITU-R BS.1770 in FFmpeg's `ebur128` filter."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from affectrig.io.media.errors import naming_failures
from affectrig.io.media.sound import stereo_chunks

RATE = 48_000
SILENT_LUFS = -70.0
"""The standard's absolute gate. A quieter sound has no loudness."""
_BLOCK_SECONDS = 2
_GATE_SECONDS = 0.4


@dataclass(frozen=True)
class Loudness:
    lufs: float
    """The integrated loudness, in loudness units relative to full scale."""
    peak_db: float
    """The largest sample, in decibels relative to full scale."""

    @property
    def is_silent(self) -> bool:
        return self.lufs <= SILENT_LUFS

    @property
    def most_lufs(self) -> float:
        """The loudness to which the sound can be raised without clipping."""
        return self.lufs - self.peak_db


def measure_loudness(path: Path, seconds: float | None = None) -> Loudness:
    """Measure a sound file or a clip's sound track, or only its first `seconds`."""
    graph: Any = av.filter.Graph()
    graph.threads = 1
    source = graph.add_abuffer(sample_rate=RATE, format="s16", layout="stereo")
    graph.link_nodes(source, graph.add("ebur128", metadata="1"), graph.add("abuffersink")).configure()
    lufs, peak = SILENT_LUFS, 1
    with naming_failures(path):
        for block in _blocks(path, seconds):
            peak = max(peak, int(block.max()), -int(block.min()))
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), format="s16", layout="stereo")
            frame.sample_rate = RATE
            source.push(frame)
            with suppress(av.BlockingIOError):
                while True:
                    lufs = float(graph.pull().metadata.get("lavfi.r128.I", lufs))
    return Loudness(lufs, 20 * math.log10(peak / 32768))


def _blocks(path: Path, seconds: float | None) -> Iterator[NDArray[np.int16]]:
    """Yield the sound in large blocks. One that is shorter than the standard's window is looped."""
    last = round(seconds * RATE) if seconds else math.inf
    parts: list[NDArray[np.int16]] = []
    yielded = decoded = 0
    with closing(stereo_chunks(path, None, RATE)) as chunks:
        for _, samples in chunks:
            parts.append(samples[: int(min(len(samples), last - decoded))])
            decoded += len(parts[-1])
            if decoded - yielded >= _BLOCK_SECONDS * RATE:
                yield np.concatenate(parts)
                parts, yielded = [], decoded
            if decoded >= last:
                break
    if decoded > yielded:
        rounds = math.ceil(_BLOCK_SECONDS * RATE / decoded) if decoded < (_GATE_SECONDS + 0.1) * RATE else 1
        yield np.concatenate(parts * rounds)
