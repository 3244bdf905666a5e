"""The control condition: the stimuli that another participant's policy chose, in the same order."""

from affectrig_experiment.sequence.policies.situation import Choice, Situation


def choose(situation: Situation) -> Choice:
    """The pool is in the partner's order, and holds only what they were shown."""
    option = situation.options[0]
    return Choice(option, f"it was stimulus {option.place + 1} of the partner")
