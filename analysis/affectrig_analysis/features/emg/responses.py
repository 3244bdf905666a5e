"""Each muscle's response in a trial, against that trial's baseline."""

import math
from dataclasses import dataclass

from affectrig.store.attempts import Attempt
from affectrig_analysis.features.emg.artifacts import MOVEMENT, NO_MOVEMENT, Movement
from affectrig_analysis.features.emg.features import Muscle
from affectrig_analysis.features.trials import NO_BASELINE, unscorable


@dataclass(frozen=True)
class Response:
    log_ratio: float | None = None
    change_uv: float | None = None
    """None also if the channel's unit is unknown."""
    reason: str = ""
    """Why there is no value."""
    baseline: float = math.nan
    """Its mean amplitude, in the channel's unit."""


def unscorable_emg(muscle: Muscle, attempt: Attempt, baseline: tuple[float, float] | None) -> str:
    return muscle.unscorable or unscorable(attempt) or ("" if baseline else NO_BASELINE)


def response(
    muscle: Muscle, attempt: Attempt, baseline_seconds: float | None, mains_hz: float, movement: Movement = NO_MOVEMENT
) -> Response:
    baseline = attempt.baseline(baseline_seconds)
    if (reason := unscorable_emg(muscle, attempt, baseline)) or not baseline or not attempt.span:
        return Response(reason=reason)
    if reason := muscle.fault(baseline[0], attempt.span[1]):
        return Response(reason=reason)
    if movement.spoils(*baseline) or movement.spoils(*attempt.span):
        return Response(reason=MOVEMENT)
    rest, during = muscle.mean_amplitudes([baseline, attempt.span], mains_hz, movement.left_out_of)
    if math.isnan(rest + during):
        return Response(reason="the baseline or the stimulus is shorter than a sample")
    if not (rest > 0 and during > 0):
        return Response(reason="the mean amplitude is not above zero")
    factor = muscle.channel.microvolts
    return Response(math.log(during / rest), (during - rest) * factor if factor else None, baseline=rest)
