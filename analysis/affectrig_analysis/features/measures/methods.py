"""Describes a named measure for the Methods and the codebook, from the parameters that ran."""

from affectrig.config.measures import Measure
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.measures.rejection import Rejection
from affectrig_analysis.features.measures.sources import Source
from affectrig_analysis.features.measures.values import OF_THE_AVERAGE
from affectrig_analysis.features.modalities.eeg_measures import describe_correction, ocular_correction
from affectrig_analysis.features.modalities.eeg_methods import describe_blinks
from affectrig_analysis.features.modalities.emg_methods import OUTLIER_RULE, describe_emg_rejection
from affectrig_signals import ecg
from affectrig_signals.eda.responses import DRIFT_MICROSIEMENS, DRIFT_SECONDS, RECOVERY_SECONDS
from affectrig_signals.emg import startle
from affectrig_signals.windows import Window

_STATISTICS = {
    "latency": "the 50% area latency of the {polarity} deflection of {signal}",
    "peak": "the maximum of {signal}",
    "power": "the log power in {band} Hz (Welch's method) of {signal}",
    "scr": "the trough-to-peak magnitude of the largest response in {signal} that began",
    "scr_rate": "the number of spontaneous responses a minute in {signal}",
    "scl": "the tonic level of {signal}",
    "phasic": "the mean phasic driver of {signal}",
    "deceleration": "the lowest mean of {signal} in bins of {bin} s",
    "acceleration": "the highest mean of {signal} in bins of {bin} s",
    "rmssd": "the root mean square of successive differences (RMSSD) of the interbeat intervals at {channels}",
    "sdnn": "the standard deviation (SDNN) of the interbeat intervals at {channels}",
    "hf_power": "the high-frequency power of the interbeat intervals at {channels}",
    "startle": "the peak of {signal}",
}
_NORMAL_BEATS = (
    "Only intervals between normal beats were used, by the rules of Lipponen and Tarvainen (2019), and had to fill "
    f"{ecg.MIN_NORMAL_SHARE:.0%} of the window."
)
_RESPONSE = (
    "A response was a rise of at least {threshold} µS from a trough to the next peak. "
    f"A rise of over {DRIFT_SECONDS:g} s that stayed under {DRIFT_MICROSIEMENS:g} µS/s counted as drift."
)
_DETAILS = {
    "scr": f"{_RESPONSE} Trials without one were scored as 0 for the magnitude, and as missing for the amplitude.",
    "scr_rate": f"{_RESPONSE} The time from 1 to 4 s after each stimulus's onset was left out.",
    "scl": f"{_RESPONSE} The level is the mean outside responses and the {RECOVERY_SECONDS:g} s after their peaks.",
    "phasic": "The driver came from a continuous decomposition by cvxEDA (Greco et al., 2016) in NeuroKit2.",
    "rmssd": _NORMAL_BEATS,
    "sdnn": _NORMAL_BEATS,
    "hf_power": f"{_NORMAL_BEATS} They were interpolated by cubic splines at {ecg.TACHOGRAM_HZ} Hz, and the power in "
    f"{ecg.HIGH_FREQUENCY_HZ[0]}–{ecg.HIGH_FREQUENCY_HZ[1]} Hz came from Welch's method.",
    "startle": f"The rectified signal was smoothed by a Hann window of {1000 * startle.SMOOTHING_SECONDS:g} ms. A peak "
    f"counted as a response if it exceeded the median of the {startle.NOISE_SECONDS:g} s before the probe by "
    f"{startle.RESPONSE_SDS:g} robust SDs and by a factor of 2, and was otherwise scored as 0. A trial was rejected if "
    f"the signal exceeded that threshold, and {startle.UNSTABLE_SHARE:.0%} of its peak, between the start of the "
    f"baseline and {1000 * startle.EARLIEST_ONSET_SECONDS:g} ms after the probe.",
}
_TRANSFORMS = {
    "log1p": "transformed as ln(1 + x)",
    "sqrt": "square-root transformed",
    "z": "converted to z-scores within each participant",
    "t": "converted to T-scores within each participant",
}
_UNITS = {
    "power": "ln µV²/Hz",
    "latency": "s",
    "scr_rate": "per minute",
    "rmssd": "ms",
    "sdnn": "ms",
    "hf_power": "ms²",
}


def unit_of(measure: Measure, signal_unit: str) -> str:
    """The unit of a measure's value before any transform."""
    if measure.python:
        return ""
    return "log ratio" if measure.log_ratio else _UNITS.get(measure.statistic, signal_unit)


def in_words(measure: Measure, quantity: str = "the signal") -> str:
    """Completes "the measure is …" with what the study asks for. `measure_methods` adds how the signal was cleaned."""
    signal = f"{quantity} at {', '.join(measure.channels)}"
    if measure.minus:
        signal += f" minus {', '.join(measure.minus)}"
    band = "–".join(f"{edge:g}" for edge in measure.band or ())
    template = _STATISTICS.get(measure.statistic, f"the {measure.statistic} of {{signal}}")
    text = template.format(
        signal=signal,
        channels=", ".join(measure.channels),
        band=band,
        bin=measure.bin,
        polarity=measure.polarity or "positive",
    )
    if measure.python:
        text = f"what {measure.python} makes of {signal}"
    text += f"{'' if measure.statistic == 'scr' else ','} {_describe_window(measure.window, measure.at)}"
    if measure.baseline:
        relation = (
            "as a log ratio to" if measure.log_ratio else "against" if measure.statistic == "latency" else "minus"
        )
        text += f", {relation} its mean {_describe_window(measure.baseline.window, measure.baseline.at or measure.at)}"
    return f"{text}, {_TRANSFORMS[measure.transform]}" if measure.transform else text


def column_meanings(name: str, measure: Measure, unit: str) -> dict[str, tuple[str, str]]:
    """The codebook's meaning and unit for each of a measure's columns. `unit` is that before any transform."""
    transformed = {"log1p": f"ln(1 + {unit})", "sqrt": f"√{unit}", "z": "z", "t": "T"}.get(
        measure.transform or "", unit
    )
    words, moment = in_words(measure), "onset" if measure.statistic == "scr" else "peak"
    further = {
        "amplitude": (f"The same as {name}, but empty where there was no response.", transformed),
        "latency": (f"The time from the {measure.at}'s onset to the {moment} of the response in {name}.", "s"),
        "probability": (f"1 if {name} has a response, and 0 if not. Its mean is the response probability.", ""),
        "raw": (f"The value of {name} before its transform.", unit),
    }
    columns = {f"{name}_{suffix}": further[suffix] for suffix in measure.suffixes()}
    return {name: (f"{words[0].upper()}{words[1:]}.", transformed)} | columns


def measure_methods(name: str, measure: Measure, source: Source, rejection: Rejection, attempts: list[Attempt]) -> str:
    """Describes the measure, the cleaning of this source, and the rules for rejection."""
    sentences = [f"{name} is {in_words(measure, source.pipeline.quantity)}."]
    if cleaning := source.pipeline.describe(source):
        sentences.append(f"For {name}, the signal was {cleaning}.")
    if details := _DETAILS.get(measure.statistic):
        sentences.append(details.format(threshold=measure.threshold))
    if source.channel.kind == "eeg" and not measure.epochs:
        sentences += describe_correction(source)
    if source.channel.kind == "eeg" and measure.statistic in OF_THE_AVERAGE and not measure.log_ratio:
        sentences.append("Each participant's value in a condition was measured on the average of its trials.")
    causes = []
    if rejection.limit:
        where = f" at any of {', '.join(measure.reject.channels)}" if measure.reject and measure.reject.channels else ""
        when = f" {_describe_window(rejection.window, measure.at)}" if rejection.window else ""
        causes.append(f"their peak-to-peak amplitude{where}{when} exceeded {rejection.limit_with_unit}")
    if rejection.eyes:
        names = list(dict.fromkeys(name for activity in rejection.eyes for name in activity.names))
        where = ", in two channels or more" if rejection.eyes[0].channels_needed > 1 else ""
        causes.append(
            f"they {'still ' if ocular_correction(source) else ''}held a blink, {describe_blinks(names)}{where}"
        )
    if causes:
        rejected = "Windows of 2 s" if measure.statistic == "power" else "Trials"
        sentences.append(f"{rejected} were rejected if {', or if '.join(causes)}.")
    if rejection.rejects_outlying_baselines and not rejection.muscles:
        sentences.append(OUTLIER_RULE)
    if rejection.muscles:
        windows = [measure.window] if measure.window else [attempt.span for attempt in attempts if attempt.span]
        sentences.append(describe_emg_rejection(rejection.muscles, windows))
    return " ".join(sentences)


def _describe_window(window: Window | None, at: str) -> str:
    if not window:
        return f"throughout the {at}"
    return f"from {window[0]:g} to {window[1]:g} s {'after' if window[0] >= 0 else 'relative to'} the {at}'s onset"
