"""Measures each device's delay, from the flashes in its photodiode's channel or the beeps in its microphone's."""

import numpy as np
from scipy.stats import median_abs_deviation

from affectrig.checks.rig_findings import Finding
from affectrig.config.channel_map import column_index
from affectrig.config.rig_file import Rig
from affectrig.data.recording import Contents, Recording
from affectrig.session import utc_now
from affectrig.store.attempts import Attempt
from affectrig.store.stored import Delay
from affectrig_experiment.launch.rig_test.protocol import BEEP_AT_SECONDS
from affectrig_signals.windows import samples_in_window

BASELINE, SEARCH = (-0.25, -0.1), (-0.1, 0.35)
"""The baseline, and the window in which a sensor's edge is looked for, in seconds from the onset."""
ABOVE_NOISE = 8
"""An edge must exceed this many standard deviations of the baseline."""


def device_delays(
    rig: Rig, raw: Contents, attempts: list[Attempt], earlier: dict[str, Delay]
) -> tuple[dict[str, Delay], list[Finding]]:
    """Measure the delay of each device that has a photodiode or a microphone channel.

    Returns the delays by device, and the findings.
    """
    delays, findings = {}, []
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
                    text = f"Delay of {name} by {sensor}: {delay.ms:.1f} ms (spread {delay.spread_ms:.1f})."
                else:
                    text = f"Delay of {name} by {sensor}: unmeasured, since channel {channel} shows no clear {block}."
                remedy = f"Check the {sensor}'s place, its cable and its gain."
                findings.append(Finding.judged(name, delay, text, remedy))
        if len(found) == 2:
            sound_ms = round(found["microphone"].ms - found["photodiode"].ms, 2)
            found["photodiode"] = found["photodiode"].model_copy(update={"sound_ms": sound_ms})
            text = f"Sound comes {sound_ms:+.1f} ms after the picture. Scoring adds that to the times of sounds."
            findings.append(Finding("sound", "passed", text))
        if found:
            delays[name] = next(iter(found.values()))
        if applied := earlier.get(name) if device.delay_ms is not None else delays.get(name, earlier.get(name)):
            text = f"Scoring takes {applied.ms:.1f} ms ({applied.source}) off the times of {name} in new runs."
            findings.append(Finding(name, "passed", text))
        elif not (device.photodiode or device.microphone or device.is_microphone) or device.file:
            text = f"Delay of {name}: unmeasured, since no photodiode or microphone channel of it is recorded here."
            remedy = "If its timing matters, as for ERPs or the startle blink, add such a channel or give delay_ms."
            findings.append(Finding(name, "not tested", text, remedy))
    return delays, findings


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
