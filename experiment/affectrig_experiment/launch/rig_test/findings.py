"""What a rig test's recording shows. What it cannot show is called unmeasured."""

import numpy as np
from scipy.stats import median_abs_deviation

from affectrig.config.rig_file import Rig
from affectrig.data.channel_map import column_index
from affectrig.data.recording import Contents, Recording
from affectrig.phrases import first_few
from affectrig.session import Run, utc_now
from affectrig.store.attempts import Attempt
from affectrig.store.stored import Delay
from affectrig_experiment.launch.rig_test.protocol import BEEP_AT_SECONDS, SWEEP

BEFORE, SEARCH = (-0.25, -0.1), (-0.1, 0.35)
"""Seconds around an onset: where the channel is at rest, and where its edge is looked for."""
ABOVE_NOISE = 8


def screen(run: Run, attempts: list[Attempt]) -> list[str]:
    display = run.entries("display")[0]
    size = f"{display['size'][0]} × {display['size'][1]} on {display['renderer']}"
    late = sum(attempt.late_flips or 0 for attempt in attempts)
    if not display["vsync"]:
        refresh = f"unmeasured: flips do not wait for the screen, and are paced at {display['hz']:g} Hz by the clock"
    else:
        refresh = f"{display['hz']:.2f} Hz, SD of a frame {display['jitter_ms']:.2f} ms"
    return [f"Screen: {size}.", f"Refresh: {refresh}. Late flips: {late}."]


def streams(rig: Rig, raw: Contents) -> list[str]:
    recorded = [stream for stream in raw if stream.device in rig.devices and stream.segments]
    return [
        f"Rate of {stream.name if rig.devices[stream.device].driver else stream.device}: {stream.rate:.2f} Hz. "
        f"Gaps: {len(stream.segments) - 1}."
        for stream in recorded
    ]


def triggers(run: Run, raw: Contents) -> list[str]:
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


def sweep_left_out(rig: Rig) -> list[str]:
    labels = ", ".join(trigger.label for trigger in rig.triggers)
    return [
        f"Triggers: unmeasured. The sweep of the codes was left out, and nothing was sent to {labels}.",
        "To sweep them, unplug everything but recorders, and answer y or add --only-recorders.",
    ]


def _arrivals(stream: Recording, sent: list[tuple[float, int]]) -> list[str]:
    lines = []
    for column, channel in enumerate(stream.channels):
        if channel.kind == "trigger":
            windows = (stream.between(time - 0.05, time + SEARCH[1], slice(0, None)) for time, _ in sent)
            missing = [
                code for (_, code), part in zip(sent, windows, strict=True) if code not in stream.samples[part, column]
            ]
            lacking = f" Missing or changed: {first_few(list(map(str, missing)), 8)}" if missing else ""
            lines.append(
                f"Codes in {stream.device}/{channel.name}: {len(sent) - len(missing)} of {len(sent)} arrived.{lacking}"
            )
    return lines


def device_delays(
    rig: Rig, raw: Contents, attempts: list[Attempt], earlier: dict[str, Delay]
) -> tuple[dict[str, Delay], list[str]]:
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
            lines.append(f"Sound comes {found['microphone'].ms - found['photodiode'].ms:+.1f} ms after the picture.")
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
    """The stream that has this channel, and its number there. A device's streams are numbered on from its main one."""
    streams = sorted((s for s in raw if s.device == device), key=lambda stream: (stream.name != device, stream.name))
    places = [(stream, column) for stream in streams for column in range(len(stream.channels))]
    stream, column = places[column_index(key, [stream.channels[column].name for stream, column in places])]
    return stream, str(column + 1)


def measure_delay(recording: Recording, channel: str, onsets: list[float], source: str) -> Delay | None:
    """The median time from each onset to where the channel is half way to its peak, in either direction."""
    values = recording.samples[:, column_index(channel, [c.name for c in recording.channels])].astype(float)
    lags = []
    for onset in onsets:
        if segment := recording.segment_over(onset + BEFORE[0], onset + SEARCH[1]):
            rest = values[recording.between(onset + BEFORE[0], onset + BEFORE[1], segment)]
            search = recording.between(onset + SEARCH[0], onset + SEARCH[1], segment)
            if len(rest) > 2 and (swing := np.abs(values[search] - rest.mean())).max() > ABOVE_NOISE * rest.std():
                # On average the edge lies half a sample before the first sample that shows it.
                lags.append(recording.times[search][np.argmax(swing > swing.max() / 2)] - 0.5 / recording.rate - onset)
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
