"""The Methods sentences on facial EMG, written from the parameters that ran."""

from affectrig_analysis.features.results import RunTrials
from affectrig_signals.emg import artifacts
from affectrig_signals.emg.filtering import BAND_HZ, Band, can_notch, usable_band
from affectrig_signals.emg.muscles import Muscle
from affectrig_signals.windows import Window

OUTLIER_RULE = (
    f"Where a participant had {artifacts.MIN_BASELINES} such values or more in a block, a value was also rejected if "
    f"its log baseline amplitude lay over {artifacts.OUTLIER_SDS:g} robust SDs, and a factor of "
    f"{artifacts.OUTLIER_RATIO:g}, from that participant's median."
)


def emg_methods(run: RunTrials, scored: list[Muscle]) -> list[str]:
    """Describes how these muscles' responses were computed."""
    if not scored:
        return []
    sentences = [
        f"EMG was {describe_emg_filter(muscle, run.mains_hz)}."
        if muscle.channel.kind == "emg"
        else "EMG came already rectified."
        for muscle in scored
    ]
    sentences.append(f"A trial's EMG response is its mean amplitude against that of {run.baseline_in_words}.")
    if not run.scoring.rejects_emg_artifacts:
        return [*sentences, "No EMG trial was rejected for movement."]
    return [*sentences, describe_emg_rejection(scored, [attempt.span for attempt in run.attempts if attempt.span])]


def describe_emg_filter(muscle: Muscle, mains_hz: float, band: Band = BAND_HZ) -> str:
    """Completes "the signal was …" for raw EMG."""
    low, high = usable_band(band, muscle.recording.rate)
    notch = f" and notch filtered at {mains_hz:g} Hz" if can_notch(mains_hz, muscle.recording.rate) else ""
    if len(muscle.line_noise(mains_hz)) > 1:
        notch += " and at any other peak of line noise" if notch else " and notch filtered at the line noise"
    return (
        f"band-pass filtered at {low:.0f}–{high:.0f} Hz (fourth-order Butterworth){notch} with zero phase, "
        "and rectified"
    )


def describe_emg_rejection(muscles: list[Muscle], windows: list[Window]) -> str:
    """The rules for movement and outlying baselines, as they applied to these muscles and response windows."""
    if len({muscle.name for muscle in muscles}) == 1:
        where, size = "its baseline held a brief burst", f"over {artifacts.MEAN_RATIO:g} times"
    else:
        where = "its baseline or response held a brief burst on all facial muscles at once"
        size = f"each over {artifacts.MIN_RATIO:g} times, and on average over {artifacts.MEAN_RATIO:g} times,"
    sentences = [f"A trial's EMG was rejected as movement if {where} ({size} the median of the surrounding 3 s)."]
    if any(map(artifacts.is_long, windows)):
        sentences.append(f"From windows over {artifacts.LONG_WINDOW_SECONDS:g} s, only the burst was removed.")
    return " ".join([*sentences, OUTLIER_RULE])
