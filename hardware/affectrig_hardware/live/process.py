"""The process that estimates a rating live. It has its own LSL inlets, and the supervisor sends it other streams."""

import math
import sys
import threading
import time

import numpy as np

from affectrig.config.rig_file import Rig
from affectrig.errors import UserError
from affectrig.io.formats.xdf_layout import ESTIMATES_STREAM, estimates_header
from affectrig_hardware import lsl
from affectrig_hardware.live.estimation import LiveEstimator
from affectrig_hardware.messages import (
    LIVE_ESTIMATE,
    Begin,
    Calibrating,
    CalibrationTrial,
    Chunk,
    Estimate,
    LiveJob,
    Report,
    SignalPreview,
    Snapshot,
)
from affectrig_hardware.processes import Link
from affectrig_hardware.sources.lsl_source import LslSource
from affectrig_signals.causal.calibration import Calibration

REPORT_SECONDS = 0.3
WAIT_SECONDS = 0.1
SEARCH_SECONDS = 5.0
"""A board's further streams may begin this long after its first."""


def serve(link: Link, job: LiveJob, rig: Rig, wanted: dict[str, dict[str, str]]) -> None:
    """Estimate until told to stop. `wanted` gives, for each LSL device, the properties that its stream must have."""
    sys.setswitchinterval(0.0002)
    lsl.configure(rig.network)
    for each in job.model.inputs:  # a spare loads its libraries before it is needed
        assert each.transform_class
    if not (begin := link.wait_for(Begin)):
        return
    outlet = lsl.open_outlet(estimates_header(), ESTIMATES_STREAM) if job.publish else None
    recent: list[Estimate] = []

    def send(message: object) -> None:
        if isinstance(message, Estimate):
            recent.append(message)
            if outlet:
                outlet.push_sample([math.nan if message.value is None else message.value], message.time)
        link.send(message)

    estimator = LiveEstimator(job.model, rig.mains_hz, Calibration(*begin.calibration), send)
    sources = {name: LslSource(name, rig.devices[name], wanted[name], None) for name in wanted}
    for source in sources.values():
        threading.Thread(target=_forward, args=(source, link), daemon=True).start()
    unseen = {
        name
        for name, device in rig.devices.items()
        if not (device.file or device.is_camera or device.is_microphone or device.kind in ("trigger", "other"))
    }
    reported_at, all_seen_at = 0.0, math.inf
    while not link.stopping.is_set():
        for message in link.messages(WAIT_SECONDS):
            if isinstance(message, Chunk):
                device = message.header.device
                offset = (sources[device].offset if device in sources else 0) - job.delays.get(device, 0)
                estimator.add(message, offset, lsl.now())
                unseen.discard(device)
                if device in sources and not estimator.uses(device):
                    sources[device].close()
            elif isinstance(message, CalibrationTrial):
                estimator.add_calibration_trial(message)
            elif isinstance(message, Calibrating):
                estimator.is_calibrating = message.is_calibrating
        estimator.advance(now := lsl.now())
        all_seen_at = all_seen_at if unseen else min(all_seen_at, now)
        if now - reported_at > REPORT_SECONDS:
            late = estimator.late_inputs(now)
            if (
                now - all_seen_at > SEARCH_SECONDS
                and any(each.kind != "face" for each in late)
                and (misfits := estimator.misfits())
            ):
                raise UserError(f"{'; '.join(misfits)}.")
            problems = {LIVE_ESTIMATE: f"it is waiting for {' and '.join(map(str, late))}"} if late else {}
            link.send(Report(problems, previews=_previews(job.model.target, recent)))
            recent.clear()
            reported_at = now


def _forward(source: LslSource, link: Link) -> None:
    """Pass on the samples as soon as they arrive."""
    while not source.is_closed:
        if not source.connected:
            time.sleep(WAIT_SECONDS)
        if chunks := [item for item in source.pull(WAIT_SECONDS) if isinstance(item, Chunk)]:
            times, values = np.concatenate([c.times for c in chunks]), np.concatenate([c.values for c in chunks])
            link.put(Chunk(chunks[0].header, times, values))


def _previews(name: str, estimates: list[Estimate]) -> list[SignalPreview | Snapshot]:
    known = np.array([(each.time, each.value) for each in estimates if each.value is not None])
    return [SignalPreview(LIVE_ESTIMATE, [name], [""], known[:, 0], known[:, 1:], known[:, 1:])] if len(known) else []
