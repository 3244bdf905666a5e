"""Describes a named measure for the Methods and the codebook, from the parameters that ran."""

from affectrig.config.measures import Measure
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Source
from affectrig_analysis.features.modalities.eeg_methods import describe_blinks
from affectrig_analysis.features.modalities.emg_methods import describe_emg_rejection
from affectrig_signals.windows import Window


def in_words(measure: Measure, quantity: str = "the signal") -> str:
    """Completes "the measure is …" with what the study asks for. `measure_methods` adds how the signal was cleaned."""
    statistic = f"what {measure.python} makes" if measure.python else f"the {measure.statistic}"
    if measure.statistic == "power" and measure.band:
        statistic = f"the log power in {measure.band[0]:g}–{measure.band[1]:g} Hz (Welch's method)"
    text = f"{statistic} of {quantity} at {', '.join(measure.channels)}"
    if measure.minus:
        text += f" minus {', '.join(measure.minus)}"
    text += f", {_describe_window(measure.window, measure.at)}"
    if measure.baseline:
        relation = "as a log ratio to" if measure.log_ratio else "minus"
        text += f", {relation} its mean {_describe_window(measure.baseline.window, measure.baseline.at or measure.at)}"
    return text


def measure_methods(
    name: str, measure: Measure, source: Source, rejection: Rejection, attempts: list[Attempt]
) -> list[str]:
    """Describes the measure, the cleaning of this source, and the rules for rejection."""
    sentences = [f"{name} is {in_words(measure, source.pipeline.quantity)}."]
    if cleaning := source.pipeline.describe(source):
        sentences.append(f"For {name}, the signal was {cleaning}.")
    causes = []
    if rejection.limit:
        where = f" at any of {', '.join(measure.reject.channels)}" if measure.reject and measure.reject.channels else ""
        when = f" {_describe_window(rejection.window, measure.at)}" if rejection.window else ""
        causes.append(f"their peak-to-peak amplitude{where}{when} exceeded {rejection.limit_with_unit}")
    if rejection.eyes:
        names = list(dict.fromkeys(name for activity in rejection.eyes for name in activity.names))
        causes.append(f"they held a blink, {describe_blinks(names)}")
    if causes:
        rejected = "Windows of 2 s" if measure.statistic == "power" else "Trials"
        sentences.append(f"{rejected} were rejected if {', or if '.join(causes)}.")
    if source.channel.kind == "eeg":
        sentences.append("No ICA was applied." if rejection.eyes else "Blinks were neither corrected nor rejected.")
    if not rejection.muscles:
        return [" ".join(sentences)]
    windows = [measure.window] if measure.window else [attempt.span for attempt in attempts if attempt.span]
    return [" ".join(sentences), describe_emg_rejection(rejection.muscles, windows)]


def _describe_window(window: Window | None, at: str) -> str:
    return f"from {window[0]:g} to {window[1]:g} s around the {at}'s onset" if window else f"throughout the {at}"
