"""Finds the samples that a model's input takes in a run: as they are scored, or as the live estimate received them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.face_points import POINT_CHANNELS
from affectrig.data.recording import BadSpan, Contents, Recording, Samples, Times, with_bipolar_channels
from affectrig.errors import UserError
from affectrig.io.formats.xdf import read_connections, received_channels
from affectrig.session import Run, Session
from affectrig_analysis.features.video.excerpts import excerpts_of
from affectrig_signals.causal import TICKS_A_SECOND
from affectrig_signals.causal.inputs import InputDevices, ModelInput
from affectrig_signals.face.track import Track
from affectrig_signals.weights import require_weights
from affectrig_signals.windows import Window, in_any_window, window_slice

Stream = tuple[Sequence[Channel], float, Times, Samples]
"""All channels of a stream, its rate or 0, its times on the run's clock, and the columns that the input takes."""
_POINTS = [Channel(name, "face", "px") for name in POINT_CHANNELS]


def scored_stream(
    wanted: ModelInput, session: Session, contents: Contents, windows: list[Window], excluded: list[BadSpan]
) -> Stream:
    """Return the first stream that fits, with bad and excluded stretches missing. Raises UserError if none fits.

    A video is tracked only within `windows`.
    """
    recordings = [recording.with_bipolar_channels() for recording in contents if len(recording.times)]
    for recording in recordings:
        if wanted.kind == "face" and any(channel.kind == "face" for channel in recording.channels):
            return _POINTS, 0, *_face_points(session, recording, windows)
        if not wanted.misfit([(recording.channels, recording.rate)]):
            columns = wanted.columns(recording.channels) or []
            values = recording.samples[:, columns].astype(np.result_type(recording.samples, np.float32), copy=False)
            for place, channel in enumerate(recording.channels[column] for column in columns):
                for span in (span for span in (*recording.bad_spans, *excluded) if span.covers(channel)):
                    values[window_slice(recording.times, (span.start, span.end)), place] = np.nan
                if channel.marked_bad:
                    values[:, place] = np.nan
            return recording.channels, recording.rate, recording.times, values
    raise UserError(f"{wanted.misfit([(recording.channels, recording.rate) for recording in recordings])}.")


def _face_points(session: Session, recording: Recording, windows: list[Window]) -> tuple[Times, Samples]:
    if not recording.videos:
        track = Track.from_recording(recording)
        if not track.has_depth:
            raise UserError("the model needs the face's points in 3D, and the tracker's table has none.")
        return recording.times, track.points.reshape(len(recording.times), -1)
    # Imported here, so that a model without the face does not wait for OpenCV and PyAV to load.
    from affectrig_analysis.features.video.decoding import pictures_at
    from affectrig_signals.face.tracking import MeshTracker, track_points

    is_needed = in_any_window(recording.times, windows)
    tracker, rows, times, points = MeshTracker(require_weights("face")), np.flatnonzero(is_needed), [], []
    for excerpt in excerpts_of(recording, rows, session):
        taken, rows = np.split(rows, [len(excerpt.seconds)])
        one_a_tick = np.unique(np.floor(recording.times[taken] * TICKS_A_SECOND), return_index=True)[1]
        times += recording.times[taken[one_a_tick]].tolist()
        pictures = pictures_at(session.folder / excerpt.video, excerpt.seconds[one_a_tick])
        points += [track_points(tracker, picture) for picture in pictures]
    return np.array(times), np.reshape(points, (len(times), len(POINT_CHANNELS)))


def live_streams(inputs: Sequence[ModelInput], run: Run) -> Iterator[tuple[int, Stream]]:
    """Yield each stretch that one of the live estimate's transforms took, with the index of its input.

    The journal says from which sample on each connection was used, and with which clock offsets.
    """
    connections = {(raw.header.device, raw.header.uid): raw for raw in read_connections(run.files("streams*.xdf"))}
    entries, devices = run.entries("live_input"), InputDevices(inputs)
    for place, first in enumerate(entries):
        if not (first["is_first"] and (raw := connections.get(key := (first["device"], first["uid"])))):
            continue
        stamps, samples = raw.arrays()
        later = [item for item in entries[place:] if (item["device"], item["uid"]) == key]
        starts = [int(np.searchsorted(np.maximum.accumulate(stamps), item["since"])) for item in later]
        count = next((number for number, item in enumerate(later) if number and item["is_first"]), len(later))
        edges = [*starts, len(stamps)][: count + 1]
        offsets = np.repeat([item["offset"] for item in later[:count]], [b - a for a, b in pairwise(edges)])
        rows, channels = slice(edges[0], edges[-1]), received_channels(raw.header)
        values = with_bipolar_channels(samples[rows], raw.header.channels)[0]
        for index, columns in devices.connect(key[0], channels, raw.header.rate).items():
            yield index, (channels, raw.header.rate, stamps[rows] + offsets, values[:, columns])
