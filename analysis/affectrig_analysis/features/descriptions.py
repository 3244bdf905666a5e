"""The Methods sentences on what a session showed and recorded, from what it stored."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from affectrig.config.rig_file import Rig
from affectrig.config.steps import ContinuousScale
from affectrig.config.study_file import StudySettings
from affectrig.data.channels import KINDS
from affectrig.data.optodes import optodes_of
from affectrig.data.recording import Contents
from affectrig.phrases import counted, listed
from affectrig.session import Session

_STEP_WORDS = {"fixation": "a fixation cross", "baseline": "a baseline", "blank": "a blank screen", "rest": "a rest"}
_STEP_WORDS |= {"text": "a text", "stimulus": "the stimulus", "python": "a custom screen"}
MOST_NAMED = 32


def procedure_sentences(session: Session) -> list[str]:
    """Describe each block that the session was planned to have."""
    trials, sentences = session.info.plan.trials, []
    if any(trial.imported for trial in trials):
        return ["The trials were presented by another program."]
    for block in StudySettings.model_validate(session.info.study).blocks:
        if not (planned := [trial for trial in trials if trial.block == block.name]):
            continue
        opening = f"The {'practice ' if block.practice else ''}block '{block.name}'"
        if block.recall:
            scales = listed(list(dict.fromkeys(map(_scale_words, (s for trial in planned for s in trial.scales)))))
            sentences.append(
                f"{opening} showed the stimuli of '{block.recall.of}' again, for cued-recall ratings of {scales}."
            )
            continue
        # A questionnaire has been expanded into its items in the plan, so the steps are taken from the study.
        steps = listed([_step_words(step, bool(planned[0].stimulus)) for step in block.trial])
        if len(planned) == 1:
            sentences.append(f"{opening} consisted of {steps}.")
            continue
        order = "in a fixed order" if block.order == "listed" else "in an order that varied between participants"
        factors = [f"{name} ({', '.join(levels)})" for name, levels in block.assign.items()]
        assigned = f" The assignment of {listed(factors)} to stimuli was counterbalanced." if factors else ""
        sentences.append(f"{opening} had {len(planned)} trials, {order}. Each consisted of {steps}.{assigned}")
    return sentences


def _step_words(step: Any, has_stimulus: bool) -> str:
    match step.step:
        case "likert":
            anchors = [anchor for anchor in (step.low, step.high) if anchor] or step.labels
            ends = f", from “{anchors[0]}” to “{anchors[-1]}”" if anchors else ""
            return f"a {'pictorial ' if step.pictures else ''}rating of {step.name} ({step.points} points{ends})"
        case "vas":
            return f"a visual analogue rating of {step.name} ({step.range[0]:g} to {step.range[1]:g})"
        case "affect_grid":
            return "a rating on the Affect Grid (Russell et al., 1989)"
        case "questionnaire":
            return f"the questionnaire '{step.name}' ({step.points} points)"
        case "question":
            return f"the question “{' '.join(step.text.split())}”"
    words = (
        "a resting period" if step.step == "stimulus" and not has_stimulus else _STEP_WORDS.get(step.step, step.step)
    )
    words = f"the {step.name}" if step.step == "text" and step.name else words
    seconds = "–".join(f"{end:g}" for end in dict.fromkeys(np.atleast_1d(step.seconds))) if step.seconds else ""
    details = [f"{seconds} s"] if seconds else []
    details += [f"rated continuously for {_scale_words(scale)}" for scale in getattr(step, "rate", ())]
    return f"{words} ({', '.join(details)})" if details else words


def _scale_words(scale: ContinuousScale) -> str:
    return f"{scale.name} from {scale.range[0]:g} to {scale.range[1]:g}"


def recording_sentences(contents: Contents, rig: Rig, is_imported: bool) -> Iterator[str]:
    """Describe each kind of signal in a run."""
    for recording in contents:
        rate = f"{recording.rate:.0f}" if recording.rate >= 10 else f"{recording.rate:.2g}"
        for kind in dict.fromkeys(channel.kind for channel in recording.channels if channel.is_signal):
            names = [channel.name for channel in recording.channels if channel.kind == kind]
            title = KINDS[kind].title[0].upper() + KINDS[kind].title[1:] if kind != "fnirs" else "fNIRS"
            if kind == "face":
                yield f"The face was {'filmed' if recording.videos else 'tracked'} at {rate} frames per second."
            elif kind == "fnirs":
                yield (
                    f"fNIRS was recorded from {counted(len(optodes_of(recording.channels)), 'source–detector pair')} "
                    f"at {rate} Hz."
                )
            else:
                named = f" ({', '.join(names)})" if len(names) <= MOST_NAMED and names != [kind] else ""
                device = rig.devices.get(recording.device)
                against = f", against {device.reference}" if kind == "eeg" and device and device.reference else ""
                yield (
                    f"{title} was recorded from "
                    f"{counted(len(names), 'electrode' if kind == 'eeg' else 'channel')}{named} at {rate} Hz{against}."
                )
    if contents.streams and not is_imported:
        yield (
            "Stimuli were presented with PsychoPy (Peirce et al., 2019). Their onsets were stamped at the screen's "
            "refresh, and synchronised with the signals through Lab Streaming Layer (Kothe et al., 2025)."
        )
