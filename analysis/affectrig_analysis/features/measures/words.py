"""Says what a named measure is, for the Methods and the codebook."""

from affectrig.config.measures import Measure
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.eeg.blinks import rule_in_words
from affectrig_analysis.features.eeg.reference import reference_in_words
from affectrig_analysis.features.emg import artifacts
from affectrig_analysis.features.emg.envelope import BAND_HZ, filter_in_words, hum_in
from affectrig_analysis.features.measures.conditioning import EDA_LOW_PASS_ABOVE_HZ
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Source

_SIGNALS = {
    "eeg": "the EEG",
    "emg": "the rectified EMG",
    "emg-envelope": "the rectified EMG",
    "eda": "the skin conductance",
    "ecg": "the heart rate (from NeuroKit2's R peaks)",
}


def in_words(measure: Measure, kind: str = "") -> str:
    """What the study asks for. `measure_methods` adds what was done to the signal."""
    statistic = f"what {measure.python} makes" if measure.python else f"the {measure.statistic}"
    if measure.statistic == "power" and measure.band:
        statistic = f"the logarithm of Welch's power in {measure.band[0]:g}–{measure.band[1]:g} Hz"
    text = f"{statistic} of {_SIGNALS.get(kind, 'the signal')} at {', '.join(measure.channels)}"
    if measure.minus:
        text += f" minus {', '.join(measure.minus)}"
    text += f", {_span(measure.window, measure.at)}"
    if measure.baseline:
        relation = "as a log ratio to" if measure.log_ratio else "less"
        text += f", {relation} its mean {_span(measure.baseline.window, measure.baseline.at or measure.at)}"
    return text


def _span(window: tuple[float, float] | None, at: str) -> str:
    return f"from {window[0]:g} to {window[1]:g} s around the {at}'s onset" if window else f"throughout the {at}"


def measure_methods(
    name: str, measure: Measure, source: Source, rejection: Rejection, attempts: list[Attempt]
) -> list[str]:
    """From the parameters that ran on this recording."""
    sentences = [f"{name} is {in_words(measure, source.channel.kind)}."]
    if processing := processing_in_words(source):
        sentences.append(f"For {name}, the signal was {processing}.")
    causes = []
    if rejection.limit:
        where = f" at any of {', '.join(measure.reject.channels)}" if measure.reject and measure.reject.channels else ""
        when = f" {_span(rejection.window, measure.at)}" if rejection.window else ""
        causes.append(f"their peak-to-peak amplitude{where}{when} exceeded {rejection.limit:g} {rejection.unit}")
    if rejection.eyes:
        names = list(dict.fromkeys(name for eyes in rejection.eyes for name in eyes.names))
        causes.append(f"they held a blink, {rule_in_words(names)}")
    if causes:
        rejected = "Windows of 2 s" if measure.statistic == "power" else "Trials"
        sentences.append(f"{rejected} were rejected if {', or if '.join(causes)}.")
    if source.channel.kind == "eeg":
        sentences.append("No ICA was applied." if rejection.eyes else "Blinks were neither corrected nor rejected.")
    text = [" ".join(sentences)]
    if rejection.muscles:
        spans = [measure.window] if measure.window else [attempt.span for attempt in attempts if attempt.span]
        has_long = any(end - start > artifacts.LONG_WINDOW_SECONDS for start, end in spans)
        text.append(artifacts.rules_in_words(len({muscle.name for muscle in rejection.muscles}), has_long))
    return text


def processing_in_words(source: Source) -> str:
    recording, kind, band = source.recording, source.channel.kind, source.band
    if kind == "emg":
        hum = hum_in(recording.samples[:, source.columns[0]], recording.rate, source.mains_hz)
        return filter_in_words(recording.rate, hum, band or BAND_HZ)
    steps = []
    if band:
        filtered = f"filtered to {band[0]:g}–{band[1]:g} Hz" if band[0] else f"low-passed at {band[1]:g} Hz"
        steps.append(f"{filtered} (zero-phase {'fourth-order Butterworth' if source.is_butterworth else 'FIR'})")
    elif kind == "eda" and recording.rate > EDA_LOW_PASS_ABOVE_HZ:
        steps.append("low-passed at 3 Hz by NeuroKit2")
    if kind == "eeg":
        steps.append(reference_in_words(recording, source.reference))
    return " and ".join(steps)
