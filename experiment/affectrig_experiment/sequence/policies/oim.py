"""The Optimistic Initial Model (Szita and Lőrincz, 2008), for stimuli that have labels and no norms.

The state is the third of the scale in which the last observation lies, and an action is a label. The reward falls
from 1 to 0 as an observation moves from the target to half the scale away.
"""

import numpy as np

from affectrig.data.recording import Samples
from affectrig_experiment.sequence.policies.situation import Choice, Situation

STATES, DISCOUNT = 3, 0.7


def choose(situation: Situation) -> Choice:
    (low, high), history = situation.steering.scale, situation.history
    labels = sorted({option.label for option in situation.options} | {showing.label for showing in history})
    counts, rewards = np.zeros((STATES, len(labels), STATES)), np.zeros((STATES, len(labels)))
    state = STATES // 2
    for showing in history:
        if showing.observed is None:
            continue
        action = labels.index(showing.label)
        reached = min(max(int(STATES * (showing.observed - low) / (high - low)), 0), STATES - 1)
        counts[state, action, reached] += 1
        # Rewards are computed for the present target, so that nothing is unlearnt when the target changes.
        rewards[state, action] += max(1 - abs(showing.observed - situation.target) / ((high - low) / 2), 0)
        state = reached
    values = dict(zip(labels, optimistic_values(counts, rewards, DISCOUNT)[state].tolist(), strict=True))
    option = max(situation.options, key=lambda option: values[option.label])
    known = "last known state" if situation.lacks_observation else "state"
    reason = f"the label {option.label} has the highest optimistic value in the {known} {state + 1} of {STATES}"
    return Choice(option, reason, values)


def optimistic_values(counts: Samples, rewards: Samples, discount: float, most_reward: float = 1) -> Samples:
    """Return the value of each state × action, from the counts of transitions and the sums of their rewards.

    Each pair begins with one imagined transition to a state that pays `most_reward` for ever. Experience dilutes it.
    """
    visits = counts.sum(axis=2) + 1
    transitions, immediate = counts / visits[:, :, None], (rewards + most_reward / (1 - discount)) / visits
    states, actions = np.arange(len(counts)), np.zeros(len(counts), int)
    while True:  # policy iteration
        state_values = np.linalg.solve(
            np.eye(len(counts)) - discount * transitions[states, actions], immediate[states, actions]
        )
        values = immediate + discount * transitions @ state_values
        if (values.max(axis=1) <= values[states, actions] + 1e-9).all():
            return np.asarray(values)
        actions = values.argmax(axis=1)
