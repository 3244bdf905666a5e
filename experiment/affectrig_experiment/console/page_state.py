"""The state that the page displays. Every request returns all of it, so a reloaded page is complete."""

import base64
import json
from collections import deque
from typing import Any

import numpy as np

from affectrig_experiment.console.messages import View
from affectrig_hardware.messages import SignalPreview, Snapshot

TRACE_SECONDS = 10


class PageState:
    """The supervisor's latest view, the last seconds of each signal, and each camera's latest picture."""

    def __init__(self) -> None:
        self._parts: dict[str, Any] = {"phase": "preparing"}
        self._previews: dict[str, deque[SignalPreview]] = {}
        self._snapshots: dict[str, Snapshot] = {}

    @property
    def has_ended(self) -> bool:
        return bool(self._parts["phase"] == "ended")

    def take(self, message: object) -> None:
        """Update the state with a message from the supervisor."""
        if isinstance(message, View):
            self._parts |= message.parts
        elif isinstance(message, Snapshot):
            self._snapshots[message.device] = message
        elif isinstance(message, SignalPreview):
            key = f"{message.device}/{message.stream}" if message.stream else message.device
            recent = self._previews.setdefault(key, deque())
            while recent and (
                recent[0].times[-1] < message.times[-1] - TRACE_SECONDS or recent[0].names != message.names
            ):
                recent.popleft()
            recent.append(message)

    def as_json(self) -> bytes:
        now = self._parts.get("now", 0)
        traces = {device: _trace(recent, now) for device, recent in self._previews.items()}
        # An old picture would look like a working camera.
        fresh = [snapshot for snapshot in self._snapshots.values() if snapshot.time > now - 2]
        cameras = {snapshot.device: base64.b64encode(snapshot.jpeg).decode() for snapshot in fresh}
        return json.dumps(self._parts | ({} if self.has_ended else {"traces": traces, "cameras": cameras})).encode()


def _trace(recent: deque[SignalPreview], now: float) -> dict[str, Any]:
    """Scale each channel to 0–100 between its minimum and maximum, and label it with the size of that range."""
    low, high = (
        np.nan_to_num(np.vstack(part), posinf=0, neginf=0)
        for part in zip(*((preview.low, preview.high) for preview in recent), strict=True)
    )
    floor, ranges = low.min(axis=0), high.max(axis=0) - low.min(axis=0)
    low, high = (
        np.round(100 * (part - floor) / np.where(ranges, ranges, 1)).astype(int).T.tolist() for part in (low, high)
    )
    times = np.round(np.concatenate([preview.times for preview in recent]) - now, 2).tolist()
    sizes = [  # a bare number would be read as the present value
        f"{size:.3g} {unit.replace('uV', 'µV')}" if unit else f"range {size:.3g}"
        for size, unit in zip(ranges, recent[-1].units, strict=True)
    ]
    return {"names": recent[-1].names, "sizes": sizes, "times": times, "low": low, "high": high}
