"""The policies of adaptive blocks, on simulated people and against independent answers."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from affectrig.config.closed_loop import Adaptive
from affectrig_experiment.sequence.adapting import POLICIES
from affectrig_experiment.sequence.policies.lqr import regulator_gain
from affectrig_experiment.sequence.policies.oim import optimistic_values
from affectrig_experiment.sequence.policies.situation import Option, Showing, Situation, Steering

SETTINGS = Adaptive(trials=48, observe="valence", target=(6.5, 3.5, 6))
STEERING = Steering(SETTINGS, (1, 9), "valence")


def errors(policy, kind="as designed", people=100):
    """The RMSE of each target's mean after its first four trials, and that of single trials after the first eight."""
    misses = []
    for person in range(people):
        rng = np.random.default_rng(person)
        a, gain, offset = rng.uniform(0.1, 0.6), rng.uniform(0.6, 1.4), rng.normal(0, 0.8)
        norms, likings, noise = rng.uniform(1.5, 8.5, 200), rng.normal(0, 0.8, 200), rng.normal(0, 0.2, 48)
        a, gain = 0 if kind == "no carry-over" else a, 0 if kind == "no response" else gain
        options, history, state = [Option(place, norm, "") for place, norm in enumerate(norms)], [], 5 + offset
        for trial in range(48):
            situation = Situation(STEERING, SETTINGS.target_of(trial + 1), options, history)
            if policy == "true parameters":
                before = history[-1].observed if history else state
                option = situation.nearest(5 + ((situation.target - a * before) / (1 - a) - 5 - offset) / gain)
            else:
                option = POLICIES[policy](situation).option
            drive = gain * (option.norm - 5) + likings[option.place]
            drive = {"habituation": drive * np.exp(-trial / 40), "saturation": 2 * np.tanh(drive / 2)}.get(kind, drive)
            state = a * state + (1 - a) * (5 + offset + drive)
            answer = float(np.clip(round(state + noise[trial]), 1, 9))
            options.remove(option)
            history.append(Showing(*option, answer, situation.target))
        misses.append([showing.observed - showing.target for showing in history])
    misses = np.array(misses)
    return np.sqrt(np.mean(misses.reshape(people, 3, 16)[:, :, 4:].mean(axis=2) ** 2)), np.sqrt(
        np.mean(misses[:, 8:] ** 2)
    )


def test_feedback_beats_the_norms_and_arx_is_near_the_true_parameters():
    norms, arx, true = map(errors, ("norms", "arx", "true parameters"))
    assert norms == pytest.approx((0.88, 1.05), abs=0.12)  # the reference for the ratios below
    assert arx[0] <= 0.35 * norms[0] and arx[1] <= 1.3 * true[1]
    assert errors("staircase")[0] < 0.5 * norms[0] and errors("lqr")[0] < 0.6 * norms[0]


@pytest.mark.parametrize("kind", ["no carry-over", "habituation", "saturation", "no response"])
def test_arx_is_no_worse_than_the_norms_for_people_it_was_not_designed_for(kind):
    arx, norms = errors("arx", kind), errors("norms", kind)
    assert arx[0] <= norms[0] and arx[1] <= norms[1]


@pytest.mark.parametrize(("a", "b", "cost"), [(0.4, 0.6, 0.1), (0, 1, 1), (-0.5, 0.2, 10), (0.9, 1.4, 0.01)])
def test_the_regulators_gain_agrees_with_scipy(a, b, cost):
    riccati = solve_discrete_are([[a]], [[b]], [[1]], [[cost]]).item()
    assert regulator_gain(a, b, cost) == pytest.approx(a * b * riccati / (cost + b**2 * riccati), abs=1e-12)


def test_a_higher_cost_makes_the_regulator_choose_milder_stimuli():
    options = [Option(place, norm, "") for place, norm in enumerate(np.linspace(1, 9, 81))]
    steerings = (Steering(SETTINGS.model_copy(update={"cost": cost}), (1, 9), "valence") for cost in (0.001, 1))
    # With y = u, the least (y − 8)² + (u − 5)² is at 6.5.
    assert [POLICIES["lqr"](Situation(each, 8, options, [])).option.norm for each in steerings] == pytest.approx(
        [8, 6.5]
    )


def chain_rewards(choose, seed, steps=1500):
    """Strens's chain of five states. Going on pays 10 at its end, and going back 2. A fifth of the actions slip.

    Which action goes on varies with the seed, so that no way of breaking ties is favoured.
    """
    rng, counts, rewards, state, earned = np.random.default_rng(seed), np.zeros((5, 2, 5)), np.zeros((5, 2)), 0, []
    for _ in range(steps):
        action = choose(rng, counts, rewards, state)
        goes_on = (action == seed % 2) == (rng.random() > 0.2)
        reached, reward = (min(state + 1, 4), 10 * (state == 4)) if goes_on else (0, 2)
        counts[state, action, reached] += 1
        rewards[state, action] += reward
        state = reached
        earned.append(reward)
    return earned


def test_oim_beats_epsilon_greedy_on_the_chain_and_nears_its_optimum():
    def oim(rng, counts, rewards, state):
        return optimistic_values(counts, rewards, 0.95, 10)[state].argmax()

    def greedy(epsilon):
        return lambda rng, counts, rewards, state: (
            rng.integers(2) if rng.random() < epsilon else optimistic_values(counts, rewards, 0.95, 0)[state].argmax()
        )

    policies = (oim, *map(greedy, (0.02, 0.1, 0.3)))
    ours, *others = (np.array([chain_rewards(policy, seed) for seed in range(10)]) for policy in policies)
    assert ours.mean() > max(other.mean() for other in others)
    assert ours[:, -500:].mean() == pytest.approx(3.677, abs=0.35)  # the optimum, by always going on


def test_oim_finds_the_label_that_brings_a_person_to_the_target():
    rng, levels, history = np.random.default_rng(0), {"animals": 7, "crowds": 5, "wounds": 2}, []
    options = [Option(place, None, label) for place, label in enumerate(levels)]
    for _ in range(48):
        option = POLICIES["oim"](Situation(STEERING, 7, options, history)).option
        history.append(Showing(*option, levels[option.label] + rng.normal(0, 0.5), 7))
    assert [showing.label for showing in history[24:]].count("animals") >= 20


@pytest.mark.parametrize("policy", ["staircase", "arx", "lqr"])
def test_a_missing_observation_falls_back_to_the_norms(policy):
    options = [Option(place, float(norm), "") for place, norm in enumerate(range(1, 10))]
    history = [Showing(0, 5.0, "", 2.0, 7)] * 6
    assert POLICIES[policy](Situation(STEERING, 7, options, history)).option.norm > 7
    choice = POLICIES[policy](Situation(STEERING, 7, options, [*history, Showing(0, 5.0, "", None, 7)]))
    assert choice.option.norm == 7 and "missing" in choice.reason


@pytest.mark.filterwarnings("ignore:.*getdefaultlocale")
def test_a_staircase_rises_after_one_error_and_falls_after_two_right_responses():
    rule = {"start": 30, "step": 2, "down": 2}
    steering = Steering(Adaptive(trials=11, observe="a_correct", policy="staircase", up_down=rule), (0, 1), "contrast")
    options, history = [Option(place, float(place), "") for place in range(41)], []
    for right in (1, 1, 1, 1, 0, 1, None, 1, 0, 0, 1):
        history.append(Showing(*POLICIES["staircase"](Situation(steering, 0, options, history)).option, right, None))
    assert [showing.norm for showing in history] == [30, 30, 28, 28, 26, 28, 28, 28, 26, 28, 30]
