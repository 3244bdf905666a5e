"""`affectrig rig test`: measures a rig's refresh rate, sampling rates, triggers and delays.

It writes a small study and runs it exactly as a participant's session is run. The study sweeps the trigger codes,
flashes the screen for a photodiode, and beeps for a microphone. What the recording cannot show is reported as
unmeasured.
"""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.stats import median_abs_deviation

from affectrig.config.channel_map import column_index
from affectrig.config.rig_file import Rig
from affectrig.data.recording import Contents, Recording
from affectrig.errors import UserError
from affectrig.io.files import unused_path
from affectrig.io.formats.xdf import read_xdf
from affectrig.io.tables import write_table
from affectrig.phrases import first_few
from affectrig.session import Run, utc_now
from affectrig.store.attempts import Attempt
from affectrig.store.delays import known_delays, save_delays
from affectrig.store.stored import Delay
from affectrig.study import Study
from affectrig_experiment.launch.request import Request
from affectrig_experiment.launch.running import run_session
from affectrig_experiment.simulation.clips import SOUND_RATE, write_video
from affectrig_hardware.outputs.triggers import spacing
from affectrig_signals.windows import samples_in_window, window_slice

REPEATS = 12
BEEP_AT_SECONDS = 0.2
SWEEP = "sweep"
_CODES_IN_A_BLOCK = 85
BASELINE, SEARCH = (-0.25, -0.1), (-0.1, 0.35)
"""The baseline, and the window in which a sensor's edge is looked for, in seconds from the onset."""
ABOVE_NOISE = 8
"""An edge must exceed this many standard deviations of the baseline."""


def measure_rig(
    study: Study,
    choice: str,
    check_camera: Callable[[Recording], list[str]],
    confirm_only_recorders: Callable[[list[str]], bool],
) -> list[str]:
    """Run the test, save the measured delays beside the rig file, and return the lines of the report.

    No trigger port is opened unless `confirm_only_recorders`, which is given their labels, returns True.
    """
    rig, rig_path = study.rig(choice)
    may_send = not rig.triggers or confirm_only_recorders([trigger.label for trigger in rig.triggers])
    tested = rig if may_send else _without_triggers(rig)
    folder = unused_path(study.folder / "rig-tests" / datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ"))
    test = _write_test_study(folder, tested, sweep=may_send)
    result = run_session(test, Request("rig-test", autopilot=True), tested, rig_path)
    if not (result.run and result.ending.complete):
        raise UserError(f"the rig test did not finish, so nothing was measured. {result.ending.error or ''}")
    run, attempts = result.run, result.session.attempts()
    raw = read_xdf(run.files("streams*.xdf"))  # the original timestamps, not corrected for any known delay
    delays, delay_lines = _device_delays(rig, raw, attempts, known_delays(rig_path, rig))
    if delays:
        save_delays(rig_path, rig, delays)
    lines = [
        *_screen_report(run, attempts),
        *_stream_report(rig, raw),
        *(_trigger_report(run, raw) if may_send else _no_sweep_report(rig)),
        *delay_lines,
        *(line for stream in run.recordings() if stream.videos for line in check_camera(stream)),
    ]
    (folder / "report.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return [*lines, f"This report and its recording are in {folder}."]


def _without_triggers(rig: Rig) -> Rig:
    """Remove the trigger ports, and the devices that record their own files and so depend on them.

    Leaving out the sweep is not enough: the synchronisation pulses and the flashes' codes could fire a stimulator too.
    """
    devices = {name: device for name, device in rig.devices.items() if not device.file}
    return rig.model_copy(update={"triggers": (), "devices": devices})


def _write_test_study(folder: Path, rig: Rig, sweep: bool) -> Study:
    """Write the test's study, with only the blocks that this rig's ports and sensors can use."""
    folder.mkdir(parents=True)
    devices = rig.devices.values()
    blocks: list[dict[str, Any]] = [{"name": "refresh", "trial": [{"stimulus": 2}]}]
    if sweep and (rig.triggers or any(device.driver for device in devices)):
        codes = [code for code in range(1, 256) if all(code & trigger.mask for trigger in rig.triggers)]
        seconds = max(map(spacing, rig.triggers), default=0.0) + 0.025
        for start in range(0, len(codes), _CODES_IN_A_BLOCK):
            steps = [{"blank": {"seconds": seconds, "code": code}} for code in codes[start : start + _CODES_IN_A_BLOCK]]
            blocks.append({"name": f"{SWEEP}{len(blocks)}", "trial": steps})
    dark = {"blank": {"seconds": [0.5, 0.6], "background": "black"}}
    if any(device.photodiode for device in devices):
        Image.new("RGB", (64, 48), "white").save(folder / "flash.png")
        blocks.append(_repeated(folder, "flash.png", [dark, {"stimulus": {"seconds": 0.4, "background": "white"}}]))
    if any(device.microphone for device in devices):
        time = np.arange(round(0.7 * SOUND_RATE)) / SOUND_RATE - BEEP_AT_SECONDS
        # The pitch is low enough for an amplifier that samples at 1000 Hz.
        beep = 0.5 * np.cos(2 * np.pi * 310 * time) * ((time >= 0) & (time < 0.1))
        write_video(folder / "beep.mp4", ((n / 10, np.zeros((48, 64, 3), np.uint8)) for n in range(7)), 10, beep)
        blocks.append(_repeated(folder, "beep.mp4", [dark, "stimulus"]))
    welcome = "Rig test."
    if any(device.is_camera for device in devices):
        welcome += " Someone should sit in the chair, facing the screen."
    if any(device.photodiode for device in devices):
        welcome += " The screen will flash: keep your eyes closed."
    words = {"welcome": welcome, "simulated": "rig test"}
    settings = {"format": 1, "name": "Rig test", "words": words, "blocks": blocks}
    (folder / "study.yaml").write_text(json.dumps(settings, indent=1))
    return Study(folder)


def _repeated(folder: Path, file: str, steps: list[Any]) -> dict[str, Any]:
    """Write a manifest that lists one file REPEATS times, and return a block that shows it."""
    name = Path(file).stem
    write_table(folder / f"{name}.csv", [{"file": file, "id": number} for number in range(1, REPEATS + 1)])
    return {"name": name, "manifest": f"{name}.csv", "order": "listed", "trial": steps}


def _screen_report(run: Run, attempts: list[Attempt]) -> list[str]:
    display = run.entries("display")[0]
    size = f"{display['size'][0]} × {display['size'][1]} on {display['renderer']}"
    late = sum(attempt.late_flips or 0 for attempt in attempts)
    if not display["vsync"]:
        refresh = f"unmeasured: flips do not wait for the screen, and are paced at {display['hz']:g} Hz by the clock"
    else:
        refresh = f"{display['hz']:.2f} Hz, SD of a frame {display['jitter_ms']:.2f} ms"
    return [f"Screen: {size}.", f"Refresh: {refresh}. Late flips: {late}."]


def _stream_report(rig: Rig, raw: Contents) -> list[str]:
    recorded = [stream for stream in raw if stream.device in rig.devices and stream.segments]
    return [
        f"Rate of {stream.name if rig.devices[stream.device].driver else stream.device}: {stream.rate:.2f} Hz. "
        f"Gaps: {len(stream.segments) - 1}."
        for stream in recorded
    ]


def _trigger_report(run: Run, raw: Contents) -> list[str]:
    swept = [event for event in run.entries("event") if event.get("block", "").startswith(SWEEP)]
    if not swept:
        return ["Triggers: none in this rig."]
    lines, times = [], {event["time"] for event in swept}
    for trigger in run.info.rig.triggers:
        markers = [m for m in run.entries("marker") if m["port"] == trigger.label and m["time"] in times]
        waits = [1000 * (marker["sent"] - marker["time"]) for marker in markers if marker["sent"] is not None]
        timing = f", {np.median(waits):.1f} ms after the flip (worst {max(waits):.1f})" if waits else ""
        lines.append(f"Codes on {trigger.label}: {len(waits)} of {len(swept)} sent{timing}.")
    arrivals = [line for stream in raw for line in _arrivals(stream, [(e["time"], e["code"]) for e in swept])]
    return lines + (arrivals or ["Their arrival is unmeasured: look for the rising codes in the other program."])


def _no_sweep_report(rig: Rig) -> list[str]:
    labels = ", ".join(trigger.label for trigger in rig.triggers)
    return [
        f"Triggers: unmeasured. The sweep of the codes was left out, and nothing was sent to {labels}.",
        "To sweep them, unplug everything but recorders, and answer y or add --only-recorders.",
    ]


def _arrivals(stream: Recording, sent: list[tuple[float, int]]) -> list[str]:
    """Report which of the sent codes appear in each trigger channel of a stream."""
    lines = []
    for column, channel in enumerate(stream.channels):
        if channel.kind == "trigger":
            windows = (window_slice(stream.times, (time - 0.05, time + SEARCH[1])) for time, _ in sent)
            missing = [
                code for (_, code), part in zip(sent, windows, strict=True) if code not in stream.samples[part, column]
            ]
            lacking = f" Missing or changed: {first_few(list(map(str, missing)), 8)}" if missing else ""
            lines.append(
                f"Codes in {stream.device}/{channel.name}: {len(sent) - len(missing)} of {len(sent)} arrived.{lacking}"
            )
    return lines


def _device_delays(
    rig: Rig, raw: Contents, attempts: list[Attempt], earlier: dict[str, Delay]
) -> tuple[dict[str, Delay], list[str]]:
    """Measure the delay of each device that has a photodiode or a microphone channel.

    Returns the delays by device, and the lines of the report.
    """
    delays, lines = {}, []
    for name, device in rig.devices.items():
        found: dict[str, Delay] = {}
        sensors = (
            ("photodiode", device.photodiode, "flash", 0.0),
            ("microphone", device.microphone, "beep", BEEP_AT_SECONDS),
        )
        for sensor, channel, block, into in sensors:
            if channel and not device.file:
                onsets = [a.onset + into for a in attempts if a.trial.block == block and a.onset]
                if delay := measure_delay(*_find_channel(raw, name, channel), onsets, sensor):
                    found[sensor] = delay
                    lines.append(f"Delay of {name} by {sensor}: {delay.ms:.1f} ms (spread {delay.spread_ms:.1f}).")
                else:
                    lines.append(
                        f"Delay of {name} by {sensor}: unmeasured, since channel {channel} shows no clear {block}."
                    )
        if len(found) == 2:
            sound_ms = round(found["microphone"].ms - found["photodiode"].ms, 2)
            found["photodiode"] = found["photodiode"].model_copy(update={"sound_ms": sound_ms})
            lines.append(f"Sound comes {sound_ms:+.1f} ms after the picture. Scoring adds that to the times of sounds.")
        if found:
            delays[name] = next(iter(found.values()))
        if applied := earlier.get(name) if device.delay_ms is not None else delays.get(name, earlier.get(name)):
            lines.append(f"Scoring takes {applied.ms:.1f} ms ({applied.source}) off the times of {name} in new runs.")
        elif not (device.photodiode or device.microphone) or device.file:
            lines.append(
                f"Delay of {name}: unmeasured, since no photodiode or microphone channel of it is recorded here."
            )
    return delays, lines


def _find_channel(raw: Contents, device: str, key: str) -> tuple[Recording, str]:
    """Return the stream that has a channel, and the channel's number in that stream.

    A device's channels are numbered through all of its streams, beginning with the main one.
    """
    streams = sorted((s for s in raw if s.device == device), key=lambda stream: (stream.name != device, stream.name))
    places = [(stream, column) for stream in streams for column in range(len(stream.channels))]
    stream, column = places[column_index(key, [stream.channels[column].name for stream, column in places])]
    return stream, str(column + 1)


def measure_delay(recording: Recording, channel: str, onsets: list[float], source: str) -> Delay | None:
    """Measure the median time from each onset to the half-peak point of a sensor's deflection, of either sign.

    Returns None if fewer than 75% of the onsets show an edge, or if the spread of the lags exceeds 10 ms plus one
    sample.
    """
    values = recording.samples[:, column_index(channel, [c.name for c in recording.channels])].astype(float)
    lags = []
    for onset in onsets:
        if segment := recording.segment_over(onset + BASELINE[0], onset + SEARCH[1]):
            baseline = values[samples_in_window(recording, segment, (onset + BASELINE[0], onset + BASELINE[1]))]
            search = samples_in_window(recording, segment, (onset + SEARCH[0], onset + SEARCH[1]))
            if (
                len(baseline) > 2
                and (deflection := np.abs(values[search] - baseline.mean())).max() > ABOVE_NOISE * baseline.std()
            ):
                # On average the edge lies half a sample before the first sample that shows it.
                lags.append(
                    recording.times[search][np.argmax(deflection > deflection.max() / 2)] - 0.5 / recording.rate - onset
                )
    if not lags or len(lags) < 0.75 * len(onsets):
        return None
    spread = float(median_abs_deviation(lags, scale="normal"))
    if spread > 0.010 + 1 / recording.rate:
        return None
    return Delay(
        ms=round(1000 * float(np.median(lags)), 2),
        spread_ms=round(1000 * spread, 2),
        source=source,
        measured=utc_now(),
    )
