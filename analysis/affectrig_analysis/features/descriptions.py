"""The Methods sentences on what a session showed and recorded, from what it stored."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from affectrig.config.closed_loop import Adaptive
from affectrig.config.conditions import Bounds, Criteria, is_accuracy
from affectrig.config.rig_file import Rig
from affectrig.config.steps import AnyStep, ContinuousScale
from affectrig.config.study_file import StudySettings
from affectrig.data.channels import KINDS
from affectrig.data.optodes import optodes_of
from affectrig.data.recording import Contents
from affectrig.phrases import counted, listed
from affectrig.session import Session
from affectrig.store.plan import Stimulus

_STEP_WORDS = {"fixation": "a fixation cross", "baseline": "a baseline", "blank": "a blank screen", "rest": "a rest"}
_STEP_WORDS |= {"text": "a text", "stimulus": "the stimulus", "python": "a custom screen"}
_STEP_WORDS |= {"feedback": "a display of the live estimate"}
_POLICY_WORDS = {
    "norms": "by its norm alone",
    "staircase": "by a staircase",
    "arx": "by inverting a first-order ARX model that was updated after each trial",
    "lqr": "by a linear-quadratic regulator on a first-order ARX model that was updated after each trial",
    "oim": "by the Optimistic Initial Model algorithm",
    "yoked": "to repeat the sequence of another participant",
}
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
        example = session.info.plan.pools.get(block.name, planned)[0].stimulus
        steps = listed([_step_words(step, example) for step in block.trial])
        loudness = (
            f" The sounds were scaled to {block.loudness:g} LUFS (ITU-R BS.1770).".replace(" -", " −")
            if block.loudness
            else ""
        )
        if block.adaptive:
            choice = _adaptive_words(block.adaptive)
            sentences.append(f"{opening} had {len(planned)} trials. Each consisted of {steps}. {choice}{loudness}")
            continue
        if len(planned) == 1:
            sentences.append(f"{opening} consisted of {steps}.{loudness}")
            continue
        order = ", in a fixed order" if block.order == "listed" else ", in an order that varied between participants"
        order = (
            f"{f', with each stimulus {block.repeat} times' if block.repeat > 1 else ''}{order}"
            if block.manifest
            else ""
        )
        factors = [f"{name} ({_levels_words(levels)})" for name, levels in block.assign.items()]
        assigned = f" The assignment of {listed(factors)} to stimuli was counterbalanced." if factors else ""
        count, until = f"{'up to ' if block.until else ''}{len(planned)}", _until_words(block.until)
        sentences.append(f"{opening} had {count} trials{order}. Each consisted of {steps}.{assigned}{until}{loudness}")
    return sentences


def _adaptive_words(adaptive: Adaptive) -> str:
    observed = "the live estimate" if adaptive.is_live else adaptive.observe
    targets = listed([f"{target:g}" for target in adaptive.target])
    aim = f", to bring {observed} to {targets}" if targets and adaptive.policy != "yoked" else ""
    stretches = " in equal stretches of trials" if aim and len(adaptive.target) > 1 else ""
    limits = " Norms were limited to between {:g} and {:g}.".format(*adaptive.limits) if adaptive.limits else ""
    return f"Each stimulus was chosen {_POLICY_WORDS[adaptive.policy]}{aim}{stretches}.{limits}"


def _levels_words(levels: tuple[str, ...] | dict[str, int]) -> str:
    if isinstance(levels, dict):
        return ", ".join(f"{level} in {share / sum(levels.values()):.0%}" for level, share in levels.items())
    return ", ".join(levels)


def _condition_words(when: Criteria) -> str:
    return " and ".join(
        f"{name} was {wanted if isinstance(wanted, Bounds) else ' or '.join(wanted)}" for name, wanted in when.items()
    )


def _until_words(until: Criteria) -> str:
    described = {}
    for name, wanted in until.items():
        if isinstance(wanted, Bounds) and (wanted.over or is_accuracy(name)):
            what = f"the accuracy of {name.removesuffix('_correct')}" if is_accuracy(name) else f"the mean of {name}"
            name = f"{what} over {f'the last {wanted.over} trials' if wanted.over else 'a round'}"
        described[name] = wanted
    return f" The block ended once {_condition_words(described)}." if until else ""


def _step_words(step: AnyStep, stimulus: Stimulus | None) -> str:
    """Describe a step with its timed events, and with the conditions under which each came."""

    def condition(when: Criteria) -> str:
        return f" if {_condition_words(when)}" if when else ""

    events = []
    for event in step.during:
        what = f"the sound {event.sound}" if event.sound else f"a pulse of the stimulator '{event.pulse}'"
        at = "ending with it" if event.at == "end" else f"at {_range_words(event.at)} s"
        events.append(f"{what} ({event.title}) {at}{condition(event.when)}")
    return _screen_words(step, stimulus) + condition(step.when) + (f" with {listed(events)}" if events else "")


def _range_words(seconds: Any) -> str:
    return "–".join(f"{end:g}" for end in dict.fromkeys(np.atleast_1d(seconds)))


def _screen_words(step: Any, stimulus: Stimulus | None) -> str:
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
        case "speak":
            length = f"{_range_words(step.seconds)} s" if step.seconds else "self-paced"
            return f"a spoken answer ({length}){f' to “{_single_line(step.text)}”' if step.text else ''}"
        case "question":
            return f"the question “{_single_line(step.text)}”"
    words = "a resting period" if step.step == "stimulus" and not stimulus else _STEP_WORDS.get(step.step, step.step)
    words = f"the {step.name}" if step.step == "text" and step.name else words
    details = [f"{_range_words(step.seconds)} s"] if step.seconds else []
    details += [counted(step.frames, "frame")] if step.frames else []
    if keys := getattr(step, "keys", ()):
        has_own_length = step.step == "stimulus" and stimulus and stimulus.seconds
        ends_on_key = step.ends_on_key or not (step.duration or has_own_length)
        details.append(f"{'until a press of' if ends_on_key else 'answered with'} {' or '.join(keys)}")
    details += [f"rated continuously for {_scale_words(scale)}" for scale in getattr(step, "rate", ())]
    return f"{words} ({', '.join(details)})" if details else words


def _single_line(text: str) -> str:
    return " ".join(text.split())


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
            elif kind == "voice":
                yield "The voice was recorded with a microphone."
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
    for name, stimulator in rig.stimulators.items():
        yield f"The stimulator '{name}' was triggered by pulses of {stimulator.pulse_ms} ms."
    if contents.streams and not is_imported:
        yield (
            "Stimuli were presented with PsychoPy (Peirce et al., 2019). Visual onsets were stamped at the screen's "
            "refresh and sounds by the sound card's clock, and both were synchronised with the signals through Lab "
            "Streaming Layer (Kothe et al., 2025)."
        )
