"""The open-loop baseline: the stimulus whose norm is nearest the target."""

from affectrig_experiment.sequence.policies.situation import Choice, Situation


def choose(situation: Situation) -> Choice:
    return Choice(situation.nearest(situation.steering.as_norm(situation.target)), "its norm is nearest the target")


def fall_back(situation: Situation) -> Choice:
    """Choose for a policy that lacks its last observation."""
    return Choice(choose(situation).option, "the last observation is missing, and its norm is nearest the target")
