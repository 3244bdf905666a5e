"""Selects clearly positive and negative pictures that are matched for arousal, and calm neutral ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affectrig.config.stimulus_sets.norms import Norm
from affectrig.errors import UserError

NEUTRAL_BAND = 0.125
"""The neutral range on either side of the midpoint, as a fraction of the scale: 4 to 6 on a scale of 1 to 9."""
MATCHED_WITHIN = 0.025
"""Mean arousal counts as matched within this fraction of the scale: 0.2 on a scale of 1 to 9."""


@dataclass(frozen=True)
class _Pool:
    """The candidates for one label. Arousal and ambiguity are fractions of the scale."""

    norms: list[Norm]
    arousal: NDArray[np.float64]
    ambiguity: NDArray[np.float64]
    """How far each picture's valence is from the ideal of its label: an end of the scale, or its midpoint."""


def pick(
    norms: list[Norm], scale: tuple[int, int], counts: dict[str, int], match_neutral: bool = False
) -> dict[str, list[Norm]]:
    """Select the pictures of each label. With `match_neutral`, neutral ones match the others' arousal."""
    if match_neutral and not (counts.get("neutral") and (counts.get("positive") or counts.get("negative"))):
        raise UserError("--match-neutral has nothing to match.", "Ask for neutral pictures, and for others too.")
    pools = {label: _pool(norms, scale, label, count) for label, count in counts.items() if count}
    chosen = {label: np.argsort(pool.ambiguity, kind="stable")[: counts[label]] for label, pool in pools.items()}
    emotional = [label for label in ("positive", "negative") if label in pools]
    if len(emotional) == 2:
        improving = True
        while improving:
            swaps = [
                _swap(pools[label], chosen[label], pools[other].arousal[chosen[other]].mean())
                for label, other in (emotional, emotional[::-1])
            ]
            improving = any(swaps)
    if "neutral" in pools and not match_neutral:
        # Arousing pictures of middling valence are mostly ambivalent ones, such as a fight or a nude.
        neutral = pools["neutral"]
        chosen["neutral"] = np.argsort(neutral.arousal + neutral.ambiguity, kind="stable")[: counts["neutral"]]
    elif "neutral" in pools:
        # Neutral pictures are matched last, so that they do not lower the others' arousal.
        target = float(np.mean([pools[label].arousal[chosen[label]].mean() for label in emotional]))
        while _swap(pools["neutral"], chosen["neutral"], target):
            pass
    return {label: sorted((pools[label].norms[i] for i in chosen[label]), key=lambda n: n.id) for label in pools}


def _pool(norms: list[Norm], scale: tuple[int, int], label: str, count: int) -> _Pool:
    low, span = scale[0], scale[1] - scale[0]
    valence = np.array([(norm.valence - low) / span - 0.5 for norm in norms])
    fits, ambiguity = {
        "positive": (valence > NEUTRAL_BAND, 0.5 - valence),
        "negative": (valence < -NEUTRAL_BAND, 0.5 + valence),
        "neutral": (np.abs(valence) <= NEUTRAL_BAND, np.abs(valence)),
    }[label]
    members = [norm for norm, fit in zip(norms, fits, strict=True) if fit]
    if len(members) < count:
        raise UserError(
            f"{count} {label} pictures were asked for, and this copy has {len(members)}.",
            f"Add pictures, or ask for fewer with --{label}.",
        )
    return _Pool(members, np.array([(norm.arousal - low) / span for norm in members]), ambiguity[fits])


def _swap(pool: _Pool, chosen: NDArray[np.intp], target: float) -> bool:
    """Exchange the chosen picture that most improves the set, and return whether there was one.

    The distance of the mean arousal from `target` weighs most, and then the ambiguity of valence.
    """

    def cost(arousal: NDArray[np.float64], ambiguity: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(10 * np.maximum(np.abs(arousal - target) - MATCHED_WITHIN / 4, 0) + ambiguity)

    arousal, ambiguity = pool.arousal[chosen], pool.ambiguity[chosen]
    after = cost(
        arousal.mean() + (pool.arousal - arousal[:, None]) / len(chosen),
        ambiguity.mean() + (pool.ambiguity - ambiguity[:, None]) / len(chosen),
    )
    after[:, chosen] = np.inf
    if after.min() >= cost(arousal.mean(), ambiguity.mean()) - 1e-12:
        return False
    out, into = np.unravel_index(after.argmin(), after.shape)
    chosen[out] = into
    return True


def describe_balance(picked: dict[str, list[Norm]], scale: tuple[int, int], match_neutral: bool) -> list[str]:
    """Return a table of each label's mean valence and arousal, and lines that say whether arousal is matched."""

    def mean_sd(values: list[float]) -> str:
        return f"{np.mean(values):.2f} ({np.std(values, ddof=1) if len(values) > 1 else 0:.2f})"

    lines = [f"{'label':<10}{'n':>4}  {'valence (SD)':<14}arousal (SD), on {scale[0]}–{scale[1]}"]
    for label, norms in picked.items():
        valence, arousal = mean_sd([n.valence for n in norms]), mean_sd([n.arousal for n in norms])
        lines.append(f"{label:<10}{len(norms):>4}  {valence:<14}{arousal}")
    means = {label: float(np.mean([norm.arousal for norm in norms])) for label, norms in picked.items()}
    for first, second in (("positive", "negative"), ("neutral", "positive"), ("neutral", "negative")):
        if first in means and second in means:
            difference = means[first] - means[second]
            matched = abs(difference) <= MATCHED_WITHIN * (scale[1] - scale[0])
            judgement = "matched" if matched else "NOT matched: these pictures allow no closer"
            if first == "neutral" and not match_neutral:
                judgement = "with the calmest neutral pictures"
            lines.append(f"Arousal, {first} minus {second}: {difference:+.2f}, {judgement}.")
    return lines
