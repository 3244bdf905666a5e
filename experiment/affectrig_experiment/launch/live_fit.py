"""Checks that a rig records what the live estimate's model needs, and adds that estimate to a run's job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from affectrig.config.closed_loop import Live
from affectrig.config.rig_file import Rig
from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.store.stored import Delay
from affectrig_experiment.launch.scoring_fit import KnownStream, known_streams
from affectrig_experiment.messages import Job
from affectrig_hardware.messages import LiveJob, face_stream_of
from affectrig_signals.weights import weights_fault

if TYPE_CHECKING:
    from affectrig_signals.causal.model import SavedModel


def live_misfits(model: "SavedModel", rig: Rig, streams: Sequence[KnownStream]) -> list[str]:
    """Say why the model cannot run on this rig. What only a running stream can show is left to the live process."""
    streamed = [stream for stream in streams if not rig.devices[stream.device].file]
    causes = []
    for each in model.inputs:
        if each.kind == "face":
            faces = [
                device
                for device in rig.devices.values()
                if (device.is_camera or device.kind == "face") and not device.file
            ]
            cause = None if faces else "the model needs the face, which is not recorded"
            cause = cause or (weights_fault("face") if all(device.is_camera for device in faces) else None)
        elif any(stream.may_have_others and rig.devices[stream.device].kind == each.kind for stream in streamed):
            cause = None
        else:
            cause = each.misfit([(stream.channels, stream.rate) for stream in streamed])
        causes += [f"{cause}."] if cause else []
    return causes


def with_live_estimate(job: Job, model: "SavedModel", live: Live, session: Session, delays: dict[str, Delay]) -> Job:
    """Add the live estimate to a job. Raises UserError if the model does not fit the devices that are switched on."""
    streams = [
        stream for name, device in job.rig.devices.items() for stream in known_streams(name, device, job.rig_folder)
    ]
    if causes := live_misfits(model, job.rig, streams):
        raise UserError(f"the live estimate cannot run: {' '.join(causes)}", "Change the rig, or train another model.")
    seconds = {name: delay.ms / 1000 for name, delay in delays.items()}
    seconds |= {face_stream_of(name): delay for name, delay in seconds.items()}
    earlier = [(item["sums"], item["counts"]) for run in session.runs() for item in run.entries("calibration")]
    caution = (
        "The live estimate's model was trained on simulated data." if model.simulated and not job.simulated else ""
    )
    return replace(
        job,
        live=LiveJob(model, live.publish, seconds),
        calibration_block=live.calibration,
        calibration=tuple(map(tuple, earlier[-1])) if earlier else (),
        caution=f"{job.caution} {caution}".strip(),
    )
