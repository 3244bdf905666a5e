"""Judges the screen, the sound, the streams and the triggers from the rig test's recording."""

from collections.abc import Iterator

import numpy as np

from affectrig.checks.rig_findings import Finding
from affectrig.config.rig_file import Rig
from affectrig.data.recording import Contents, Recording
from affectrig.phrases import counted, first_few
from affectrig.session import Run
from affectrig.store.attempts import Attempt
from affectrig_experiment.launch.rig_test.delays import SEARCH
from affectrig_experiment.launch.rig_test.protocol import SWEEP
from affectrig_experiment.supervision.process_manager import MICROPHONE
from affectrig_experiment.supervision.status import by_device
from affectrig_signals.windows import window_slice

MOST_JITTER_MS, MOST_LATE_FLIPS = 1.0, 2
MOST_TRIGGER_DELAY_MS = 5
QUIETEST_SPEECH_DB, LEAST_SPEECH_TO_NOISE_DB = -45, 20


def screen_findings(run: Run, attempts: list[Attempt]) -> Iterator[Finding]:
    display, late = run.entries("display")[0], sum(attempt.late_flips or 0 for attempt in attempts)
    yield Finding("screen", "passed", f"Screen: {display['size'][0]} × {display['size'][1]} on {display['renderer']}.")
    if display["vsync"]:
        text = f"Refresh: {display['hz']:.2f} Hz, SD of a frame {display['jitter_ms']:.2f} ms."
        remedy = "Turn off variable refresh, and do not mirror the screen."
        yield Finding.judged("screen", display["jitter_ms"] <= MOST_JITTER_MS, text, remedy)
    else:
        text = (
            f"Refresh: unmeasured: flips do not wait for the screen, and are paced at {display['hz']:g} Hz by the "
            "clock."
        )
        yield Finding("screen", "failed", text, "Install the graphics card's driver, and turn on vertical sync in it.")
    remedy = "Close other programs, use a full screen, and plug a laptop in."
    yield Finding.judged("screen", late <= MOST_LATE_FLIPS, f"Late flips: {late}.", remedy)
    is_held = run.entries("awake")[0]["held"]
    text = f"Sleep and the screen saver {'were' if is_held else 'could not be'} held off."
    yield Finding.judged("screen", is_held, text, "Turn both off in the system's settings.")


def sound_findings(run: Run, attempts: list[Attempt]) -> Iterator[Finding]:
    if run.info.rig.silent:
        return
    if not run.entries("display")[0]["sound"]:
        yield Finding("sound", "failed", "The sound device cannot be opened.", "Choose one from 'affectrig rig list'.")
        return
    dropouts = sum(attempt.sound_dropouts or 0 for attempt in attempts)
    text = f"A beep was played, with {counted(dropouts, 'dropout')}."
    yield Finding.judged("sound", not dropouts, text, "Close other programs, or choose another device.")
    yield Finding("sound", "not tested", "Its loudness is unmeasured.", "Set it with a sound level meter at the ear.")


def stream_findings(run: Run, raw: Contents) -> Iterator[Finding]:
    devices = run.info.rig.devices
    for stream in (stream for stream in raw if stream.device in devices and stream.segments):
        name, gaps = stream.name if devices[stream.device].driver else stream.device, len(stream.segments) - 1
        remedy = "Check its cable or move its receiver closer, and close other programs."
        yield Finding.judged(stream.device, not gaps, f"Rate of {name}: {stream.rate:.2f} Hz. Gaps: {gaps}.", remedy)
    for subject, text in by_device({alarm["subject"]: alarm["text"] for alarm in run.entries("alarm")}).items():
        remedy = "Connect it as for a participant, and test again."
        yield Finding(part_of(subject, run.info.rig), "failed", f"Alarm for {subject}: {text}.", remedy)


def microphone_findings(voice: Recording) -> Iterator[Finding]:
    noise, speech, peak = np.quantile(voice.channel("level"), [0.05, 0.9, 1])
    text = f"Speech: {speech:.0f} dBFS and at most {peak:.0f}, over a background of {noise:.0f}.".replace("-", "−")
    is_clear = speech > max(QUIETEST_SPEECH_DB, noise + LEAST_SPEECH_TO_NOISE_DB)
    yield Finding.judged(voice.device, is_clear, text, "Speak when the screen asks, and move the microphone closer.")


def trigger_findings(run: Run, raw: Contents) -> Iterator[Finding]:
    if not (swept := [event for event in run.entries("event") if event.get("block", "").startswith(SWEEP)]):
        return
    times = {event["time"] for event in swept}
    for label in (trigger.label for trigger in run.info.rig.triggers):
        markers = [m for m in run.entries("marker") if m["port"] == label and m["time"] in times]
        waits = [1000 * (marker["sent"] - marker["time"]) for marker in markers if marker["sent"] is not None]
        timing = f", {np.median(waits):.1f} ms after the flip (worst {max(waits):.1f})" if waits else ""
        has_passed = len(waits) == len(swept) and np.median(waits) <= MOST_TRIGGER_DELAY_MS
        text = f"Codes on {label}: {len(waits)} of {len(swept)} sent{timing}."
        yield Finding.judged(label, has_passed, text, "Check the cable, and close other programs.")
    arrivals = [each for stream in raw for each in _arrivals(stream, [(e["time"], e["code"]) for e in swept])]
    remedy = "Look for the rising codes in the other program."
    yield from arrivals or [Finding("triggers", "not tested", "The codes' arrival is unmeasured.", remedy)]


def _arrivals(stream: Recording, sent: list[tuple[float, int]]) -> Iterator[Finding]:
    """Report which of the sent codes appear in each trigger channel of a stream."""
    for column, channel in enumerate(stream.channels):
        if channel.kind == "trigger":
            windows = (window_slice(stream.times, (time - 0.05, time + SEARCH[1])) for time, _ in sent)
            pairs = zip(sent, windows, strict=True)
            missing = [str(code) for (_, code), part in pairs if code not in stream.samples[part, column]]
            lacking = f" Missing or changed: {first_few(missing, 8)}." if missing else ""
            text = (
                f"Codes in {stream.device}/{channel.name}: {len(sent) - len(missing)} of {len(sent)} arrived.{lacking}"
            )
            remedy = "Check the trigger cable, 'box' and 'pulse_ms'. If only some lines are wired, give a 'mask'."
            yield Finding.judged(stream.device, not missing, text, remedy)


def part_of(subject: str, rig: Rig) -> str:
    """Return the device or port that an alarm's subject or a process's name belongs to."""
    if subject in (trigger.label for trigger in rig.triggers):
        return subject
    microphones = (name for name, device in rig.devices.items() if device.is_microphone and subject == MICROPHONE)
    return next(microphones, subject.partition("/")[0].removesuffix(" board").removesuffix(" video"))
