"""Matches the loudness of a block's stimuli, and describes it for `check`."""

import math
from collections.abc import Mapping, Sequence
from statistics import mean

from affectrig.io.media.loudness import Loudness
from affectrig.phrases import first_few
from affectrig.store.plan import Stimulus


def matching_gain(loudness: Loudness | None, target: float | None) -> float:
    """Return the gain in decibels that brings a sound to the target. Silence is left as it is."""
    return round(target - loudness.lufs, 2) if target and loudness and not loudness.is_silent else 0


def clipping_fault(measured: Mapping[str, Loudness], target: float | None) -> str | None:
    """Say which stimulus would be clipped at the target loudness, if any."""
    limits = {name: loudness.most_lufs for name, loudness in measured.items() if not loudness.is_silent}
    if not (target and limits) or target <= min(limits.values()):
        return None
    name = min(limits, key=limits.__getitem__)
    return f"at {target:g} LUFS the peaks of {name} would be clipped. Give {math.floor(limits[name])} or less."


def loudness_text(stimuli: Sequence[Stimulus], measured: Mapping[str, Loudness], target: float | None) -> str:
    """Describe the loudness of a manifest's stimuli in a line. It is empty if none can be heard."""
    heard = [stimulus for stimulus in stimuli if stimulus.id in measured and not measured[stimulus.id].is_silent]
    silent = [stimulus.id for stimulus in stimuli if stimulus.is_sound and stimulus not in heard]
    parts = [f"silent: {first_few(silent, 5)}"] if silent else []
    if heard:
        lufs = {stimulus.id: measured[stimulus.id].lufs for stimulus in heard}
        ends = dict.fromkeys(extreme(lufs, key=lufs.__getitem__) for extreme in (min, max))
        parts.append(" to ".join(f"{lufs[name]:.1f} LUFS ({name})" for name in ends))
        labels = sorted({stimulus.label for stimulus in heard} - {""})
        means = [f"{label} {mean(lufs[s.id] for s in heard if s.label == label):.1f}" for label in labels]
        parts += [f"means: {first_few(means, 8)}"] if len(means) > 1 else []
        if target:
            parts.append(f"all are played at {target:g}")
        elif len(heard) > 1:
            most = min(math.floor(min(measured[name].most_lufs for name in lufs)), -5)
            parts.append(f"'loudness: {most}' or less would match them")
    return "; ".join(parts)
