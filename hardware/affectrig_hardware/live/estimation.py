"""Turns the chunks of a rig's streams into an estimate at each tick."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.recording import Samples, with_bipolar_channels
from affectrig.io.formats.xdf import received_channels
from affectrig.io.formats.xdf_layout import StreamHeader
from affectrig.store.journal import entry
from affectrig_hardware.messages import CalibrationTrial, Chunk, Estimate
from affectrig_signals.causal import TICKS_A_SECOND
from affectrig_signals.causal.calibration import Calibration
from affectrig_signals.causal.inputs import InputDevices, ModelInput
from affectrig_signals.causal.model import SavedModel
from affectrig_signals.causal.transform import SLOW_TICKS, Transform

PATIENCE_SECONDS = 1.0
"""A tick that some input has not completed after this long gets no estimate."""
CONNECTING_SECONDS = 2.0
"""The first samples of a connection are not used, since the recorder may connect a little later."""
OFFSET_STEP_SECONDS = 0.02
"""A stream's clock offset is followed in steps, each of which is journalled so that `predict` can repeat it."""
LONGEST_CALIBRATION_TICKS = 2 * 3600 * TICKS_A_SECOND


@dataclass
class _Connection:
    """One connection to a stream that the model takes."""

    header: StreamHeader
    channels: list[Channel]
    transforms: dict[int, tuple[list[int], Transform]]
    """The columns and the transform of each input that it serves, by the input's index."""
    used_from: float
    offset: float | None = None


class LiveEstimator:
    """Follows the model's inputs and the calibration. `send` receives its estimates and its journal entries."""

    def __init__(self, model: SavedModel, mains_hz: float, calibration: Calibration, send: Callable[[object], None]):
        self._model = model
        self._mains_hz = mains_hz
        self._send = send
        self._connections: dict[tuple[str, str], _Connection] = {}
        self._devices = InputDevices(model.inputs)
        self._rows: list[dict[int, Samples]] = [{} for _ in model.inputs]
        self._next_tick: int | None = None
        self._calibration, self._levels = calibration, calibration.levels
        self._calibration_trials: list[CalibrationTrial] = []
        self._history: deque[tuple[int, Samples]] = deque(maxlen=LONGEST_CALIBRATION_TICKS)
        self._completed_at: dict[int, float] = {}
        self.is_calibrating = True

    def uses(self, device: str) -> bool:
        return self._devices.uses(device)

    def late_inputs(self, now: float) -> list[ModelInput]:
        """List the inputs that have completed no tick of late."""
        inputs = enumerate(self._model.inputs)
        return [each for index, each in inputs if now - self._completed_at.get(index, -math.inf) > 2 * PATIENCE_SECONDS]

    def misfits(self) -> list[str]:
        """Say why each input that has no stream cannot take any of those that have been seen."""
        streams = [(each.channels, each.header.rate) for each in self._connections.values()]
        return [cause for each in self._model.inputs if (cause := each.misfit(streams))]

    def add_calibration_trial(self, trial: CalibrationTrial) -> None:
        self._calibration_trials.append(trial)

    def add(self, chunk: Chunk, offset: float, now: float) -> None:
        """Take a chunk. `offset` is what must be added to its timestamps to put them on the run's clock."""
        key = (chunk.header.device, chunk.header.uid)
        connection = self._connections.get(key) or self._connections.setdefault(key, self._connect(chunk.header, now))
        if not (connection.transforms and len(chunk.times)) or now < connection.used_from:
            return
        if abs(chunk.times[-1] + offset - now) > 60:  # the recorder raises the alarm for such a clock
            return
        if connection.offset is None or abs(offset - connection.offset) > OFFSET_STEP_SECONDS:
            fields = {"device": key[0], "uid": key[1], "since": float(chunk.times[0]), "offset": offset}
            self._send([entry("live_input", now, is_first=connection.offset is None, **fields)])
            connection.offset = offset
        times, values = np.asarray(chunk.times, float) + connection.offset, chunk.values
        if any(channel.minus is not None for channel in chunk.header.channels):
            values = with_bipolar_channels(values, chunk.header.channels)[0]
        for index, (columns, transform) in connection.transforms.items():
            first, features = transform.process(times, values[:, columns])
            if len(features):
                self._next_tick = first if self._next_tick is None else self._next_tick
                self._rows[index].update(
                    (tick, row) for tick, row in enumerate(features, first) if tick >= self._next_tick
                )
                self._completed_at[index] = now

    def advance(self, now: float) -> None:
        """Send the estimate of each tick that is complete or overdue."""
        while (tick := self._next_tick) is not None:
            time = tick / TICKS_A_SECOND
            if not all(tick in rows for rows in self._rows) and now - time < PATIENCE_SECONDS:
                return
            parts = [rows.pop(tick) for rows in self._rows if tick in rows]
            features = (
                np.concatenate(parts) if len(parts) == len(self._rows) else np.full(len(self._model.features), np.nan)
            )
            self._next_tick = tick + 1
            value = math.nan
            if self._levels is not None and not (self.is_calibrating or self._calibration_trials):
                value = float(self._model.predict(features[None], self._levels)[0])
            self._send(
                Estimate(
                    time, None if math.isnan(value) else value, self._levels is not None and not self.is_calibrating
                )
            )
            self._calibrate(tick, features)

    def _calibrate(self, tick: int, features: Samples) -> None:
        self._history.append((tick, features))
        while self._calibration_trials and self._calibration_trials[0].end <= tick / TICKS_A_SECOND:
            trial = self._calibration_trials.pop(0)
            ticks, rows = map(np.array, zip(*self._history, strict=True))
            self._calibration = self._calibration.with_trial(ticks, rows, trial.start, trial.end)
            self._levels = self._calibration.levels
            self._send([entry("calibration", trial.end, sums=self._calibration.sums, counts=self._calibration.counts)])
        while not (self.is_calibrating or self._calibration_trials) and len(self._history) > SLOW_TICKS:
            self._history.popleft()

    def _connect(self, header: StreamHeader, now: float) -> _Connection:
        channels = received_channels(header)
        transforms = {
            index: (columns, self._model.inputs[index].transform(channels, header.rate, self._mains_hz))
            for index, columns in self._devices.connect(header.device, channels, header.rate).items()
        }
        return _Connection(header, channels, transforms, now + CONNECTING_SECONDS)
