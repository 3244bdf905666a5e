"""Tracks the face and the body in one pass over a video's frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from affectrig.data.recording import Samples, Times
from affectrig_signals.face.track import Track
from affectrig_signals.face.trained import TrainedModels
from affectrig_signals.pose import LANDMARKS
from affectrig_signals.pose.gestures import covers_face

BODY_SECONDS = 0.06
"""Beside the face, the body is tracked at most this often, which is in every second frame of a usual webcam."""


@dataclass(frozen=True)
class Tracks:
    """The face in each of some frames, and the body in some of those."""

    face: Track
    body: Samples
    body_frames: Samples
    """The index of each frame in which the body was looked for."""

    @classmethod
    def concatenate(cls, parts: list["Tracks"]) -> "Tracks":
        firsts = np.cumsum([0, *(len(part.face) for part in parts)])
        return cls(
            Track.concatenate([part.face for part in parts]),
            np.concatenate([part.body for part in parts]),
            np.concatenate([part.body_frames + first for part, first in zip(parts, firsts, strict=False)]),
        )


@dataclass(frozen=True)
class Trackers:
    """The networks and the lab's models with which a video is tracked."""

    weights: Path
    has_body: bool = False
    model: Path | None = None
    trained: TrainedModels = field(default_factory=TrainedModels)

    def track(self, pictures: Iterable[Samples | None], times: Times) -> Tracks:
        """Track RGB frames with these times. The face's output `covered` says whether a hand is over it."""
        # Imported here, so that a study without video does not wait for OpenCV to load.
        from affectrig_signals.face.tracking import track_pictures
        from affectrig_signals.pose.tracking import BodyTracker

        tracker, bodies, frames = BodyTracker(self.weights) if self.has_body else None, [], list[int]()

        def with_body_tracked() -> Iterator[Samples | None]:
            for index, picture in enumerate(pictures):
                if tracker and (not frames or times[index] - times[frames[-1]] >= BODY_SECONDS):
                    bodies.append(tracker.process(picture))
                    frames.append(index)
                yield picture

        reduce = self.trained.units.texture_reducer() if self.trained.units else None
        face = track_pictures(with_body_tracked(), self.weights, self.model, self.trained.points, reduce)
        body = np.reshape(bodies, (len(bodies), len(LANDMARKS), 4)).astype(np.float32)
        if frames:
            is_covered = np.interp(np.arange(len(face)), frames, covers_face(body)) > 0
            covered = np.where(is_covered | face.has_points, is_covered, np.nan)
            face = replace(face, outputs=face.outputs.assign(covered=covered.astype(np.float32)))
        return Tracks(face, body, np.array(frames, int))
