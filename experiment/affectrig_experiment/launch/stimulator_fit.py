"""Checks that a rig's stimulators are wired safely, and that their limits allow the study's pulses."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from affectrig.config.rig_file import Rig
from affectrig.config.study_file import StudySettings
from affectrig.store.plan import Trial
from affectrig_experiment.design.estimates import expected_seconds

SLACK_SECONDS = 0.05
"""Steps are rounded to refreshes, so two pulses may come this much closer than they are planned."""


def stimulators_of(trials: Sequence[Trial]) -> list[str]:
    """Name the stimulators that these trials may fire."""
    return sorted({event.pulse for trial in trials for event in trial.events if event.pulse})


def stimulator_faults(settings: StudySettings, rig: Rig) -> Iterator[tuple[str, str]]:
    """Yield the cause and the remedy for a stimulator that is missing, or whose port carries anything else."""
    wanted = {event.pulse for block in settings.blocks for event in block.events if event.pulse}
    for name in sorted(wanted - rig.stimulators.keys()) if not rig.has_stand_ins else ():
        yield f"the study sends pulses to '{name}', and the rig has no such stimulator.", "Add it under 'stimulators'."
    users = {_port(trigger.serial): "the triggers" for trigger in rig.triggers if trigger.serial}
    boards = {name: device.brainflow.serial_port for name, device in rig.devices.items() if device.brainflow}
    users |= {_port(port): f"the device {name}" for name, port in boards.items() if port}
    for name, stimulator in rig.stimulators.items():
        if other := users.get(_port(stimulator.serial)):
            cause = f"the stimulator {name} shares {stimulator.serial} with {other}, whose codes could fire it."
            yield cause, "Give it a port of its own."
        users[_port(stimulator.serial)] = f"the stimulator {name}"


def _port(name: str) -> str:
    """Return a name that is equal for all spellings of one port, and for links to it."""
    name = name.strip().removeprefix("\\\\.\\")
    return (os.path.realpath(name) if "/" in name else name).casefold()


def pulse_cautions(trials: Sequence[Trial], rig: Rig, given: Mapping[str, int]) -> list[str]:
    """Warn of planned pulses that a stimulator's limits would drop. `given` counts those of earlier runs."""
    onsets: dict[str, list[float]] = {}
    start = 0.0
    for trial in trials:
        for step in trial.steps:
            for event in (event for event in step.during if event.pulse in rig.stimulators):
                length = rig.stimulators[str(event.pulse)].pulse_seconds
                onsets.setdefault(str(event.pulse), []).append(start + event.delay(step.duration or 0, length))
            start += expected_seconds(trial.model_copy(update={"steps": (step,), "preface": ""}))
    cautions = []
    for name, times in onsets.items():
        limits, total = rig.stimulators[name], len(times) + given.get(name, 0)
        if total > limits.max_pulses:
            cautions.append(
                f"Up to {total} pulses of {name} are planned, and max_pulses drops all after {limits.max_pulses}."
            )
        gap = min((b - a for a, b in pairwise(sorted(times))), default=float("inf")) - SLACK_SECONDS
        if gap < limits.min_interval:
            cautions.append(
                f"Pulses of {name} may be {max(gap, 0):.2f} s apart, and min_interval drops those within "
                f"{limits.min_interval:g} s."
            )
    return cautions
