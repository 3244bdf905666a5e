"""The process that finds the face's landmarks in a camera's frames, for the live estimate.

Its stream is recorded too. `predict` uses that, because the compressed video would give different landmarks.
"""

from pathlib import Path
from uuid import uuid4

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.face_points import POINT_CHANNELS
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig_hardware.messages import Begin, Chunk, Frame, Report, face_stream_of
from affectrig_hardware.processes import Link
from affectrig_signals.face.tracking import MeshTracker, track_points


def serve(link: Link, camera: str, weights: Path) -> None:
    tracker = MeshTracker(weights)
    channels = tuple(Channel(name, "face", "px") for name in POINT_CHANNELS)
    name = face_stream_of(camera)
    header = StreamHeader(name, "FACE", 0, "float32", channels, str(uuid4()), name)
    if not link.wait_for(Begin):
        return
    link.send(Report())
    while not link.stopping.is_set():
        # If tracking falls behind, the older frames are left out.
        if frames := [message for message in link.messages(0.1) if isinstance(message, Frame)]:
            points = track_points(tracker, np.ascontiguousarray(frames[-1].bgr[:, :, ::-1]))
            link.send(Chunk(header, np.array([frames[-1].time]), points[None]))
