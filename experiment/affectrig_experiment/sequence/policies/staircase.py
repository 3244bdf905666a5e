"""The norms with a running correction, or a plain up-down staircase by PsychoPy."""

from affectrig.config.closed_loop import UpDown
from affectrig_experiment.sequence.policies import norms
from affectrig_experiment.sequence.policies.situation import Choice, Situation

STEP_SHARE = 0.3
"""Each trial moves the correction this share of the way to that trial's own difference from its norm."""


def choose(situation: Situation) -> Choice:
    steering = situation.steering
    if steering.settings.up_down:
        return _up_down(situation, steering.settings.up_down)
    if situation.lacks_observation:
        return norms.fall_back(situation)
    correction = 0.0
    for showing in situation.history:
        if showing.observed is not None and showing.norm is not None:
            correction += STEP_SHARE * (showing.norm - steering.as_norm(showing.observed) - correction)
    option = situation.nearest(steering.as_norm(situation.target) + correction)
    return Choice(
        option, f"its norm is nearest the target plus a correction of {correction:+.2f}", {"correction": correction}
    )


def _up_down(situation: Situation, rule: UpDown) -> Choice:
    """Give PsychoPy's staircase all answers so far. One that is missing or on the target changes nothing."""
    from psychopy.data import StairHandler

    levels = [option.norm or 0 for option in situation.options] + [showing.norm or 0 for showing in situation.history]
    stairs = StairHandler(
        rule.start,
        stepSizes=rule.step,
        nTrials=len(situation.history) + 2,
        nUp=rule.up,
        nDown=rule.down,
        applyInitialRule=False,
        stepType="lin",
        minVal=min(levels),
        maxVal=max(levels),
        originPath=-1,
        autoLog=False,
    )
    level = next(stairs)
    for showing in situation.history:
        threshold = 0.5 if showing.target is None else showing.target
        if showing.observed is not None and showing.observed != threshold:
            stairs.addResponse(int(showing.observed > threshold))
            level = next(stairs)
    parameters = {"level": float(level), "reversals": len(stairs.reversalIntensities)}
    return Choice(situation.nearest(level), f"it is nearest the staircase's level of {level:g}", parameters)
