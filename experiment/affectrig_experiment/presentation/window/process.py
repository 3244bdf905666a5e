"""The entry point of the window process."""

import gc
import sys
from dataclasses import replace
from importlib import import_module
from typing import Any

from affectrig.errors import UserError
from affectrig.store.journal import entry
from affectrig_experiment.messages import Finished, Job
from affectrig_experiment.presentation.display.drawing import Theme
from affectrig_experiment.presentation.display.joystick import Joystick
from affectrig_experiment.presentation.display.psychopy_window import ParticipantWindow
from affectrig_experiment.presentation.screens.base import Equipment, Page, rgb
from affectrig_experiment.presentation.screens.building import check_python_steps
from affectrig_experiment.presentation.screens.stimulus import require_room
from affectrig_experiment.presentation.window.controls import Controls
from affectrig_experiment.presentation.window.flip_loop import FlipLoop
from affectrig_experiment.presentation.window.runner import Runner
from affectrig_hardware import lsl
from affectrig_hardware.outputs.speaker import Speaker
from affectrig_hardware.processes import Link


def serve(link: Link, job: Job, run: str, stimulators: dict[str, Any]) -> None:
    """Open the trigger ports and the sound device, wait for the supervisor's start, and present the job.

    `stimulators` holds a pipe to the process of each one that may be fired.
    """
    # By default, the drawing thread could wait up to 5 ms for the interpreter lock after a flip.
    sys.setswitchinterval(0.0002)
    lsl.configure(job.rig.network)
    if any(each.settings.up_down for each in job.sequence_rules.steering.values()):
        import_module("psychopy.data")  # this takes too long between two trials
    controls = Controls(link, job, _open_speaker(link, job), stimulators)
    complete = False
    try:
        # The window opens only at the start, because it could hide the terminal that the operator needs until then.
        while not (controls.begun or controls.ending):
            controls.poll(timeout=0.05)
        if not controls.ending:
            complete = _present(controls, job, run)
    finally:
        controls.close()
    link.send(Finished(complete))


def _open_speaker(link: Link, job: Job) -> Speaker | None:
    """Open the sound device if any stimulus or timed event has sound. Only a simulated session may go without it."""
    has_sound = any(trial.stimulus and trial.stimulus.has_sound for trial in job.possible_trials)
    if job.rig.silent or not (has_sound or any(event.sound for trial in job.possible_trials for event in trial.events)):
        return None
    try:
        return Speaker(job.rig.audio)
    except UserError:
        if not job.simulated:
            raise
        link.send([entry("notice", lsl.now(), text="There is no sound device, so this simulated session is mute.")])
        return None


def _present(controls: Controls, job: Job, run: str) -> bool:
    """Open the window and run the trials. Returns whether every trial was reached."""
    settings, speaker = job.rig.screen, controls.speaker
    theme = Theme(rgb(settings.background))
    by_stick = any(getattr(step, "by", "") == "joystick" for trial in job.possible_trials for step in trial.steps)
    window = ParticipantWindow(settings, theme.background, Joystick() if by_stick and not job.autopilot else None)
    try:
        refresh = window.refresh
        facts = {"size": window.area[2:], "renderer": window.renderer, "vsync": refresh.vsync}
        facts |= {
            "hz": round(1 / refresh.period, 3),
            "jitter_ms": refresh.jitter and round(refresh.jitter * 1000, 3),
        }
        controls.link.send([entry("display", lsl.now(), sound=speaker and speaker.name, **facts)])
        page = Page(window.area, theme, job.fonts, job.words)
        second = window.second.area if window.second else None
        equipment = Equipment(
            job.paths,
            settings,
            window.screen_pixels,
            window.has_gpu,
            speaker,
            second,
            job.scale_pictures,
            job.code,
            controls.estimates,
        )
        if job.live:
            equipment = replace(equipment, live_target=job.live.model.target, live_scale=job.live.model.scale)
        check_python_steps(page, job.possible_trials, equipment)
        require_room(page, job.possible_trials, equipment)
        gc.freeze()  # a full collection over PsychoPy's objects takes longer than a frame
        return Runner(FlipLoop(window, controls, job), controls, job, page, equipment, run).run()
    finally:
        window.close()
