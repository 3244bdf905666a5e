"""Trials of factorial studies in which participants and stimuli differ, without any signal."""

import numpy as np
import pandas as pd

from affectrig_analysis.stats.effects.testing import effects_table, run_tests
from affectrig_analysis.stats.effects.variables import DependentVariable

FACTORS = {"label": "label", "instruction": "instruction", "group": "group", "visit": "session"}
NO_BINS = pd.DataFrame({"time": []})


def trials(seed, people=24, stimuli=20, labels=2, instructions=1, groups=1, visits=1, missing=0.0, effect=0.0, **sds):
    """The noise has an SD of 1. `effect` is added to the first label, and `sds` replace the usual random effects."""
    rng = np.random.default_rng(seed)
    sd = {"person": 0.7, "slope": 0.3, "stimulus": 0.4, "stimulus_slope": 0.3, "interaction": 0.0} | sds
    who, what = np.divmod(np.arange(people * stimuli), stimuli)
    label, turn = what % labels, what // labels + who // groups
    instruction, visit = turn % instructions, turn // instructions % visits
    value = rng.normal(size=len(who)) + effect * (label == 0) + rng.normal(0, sd["person"], people)[who]
    value += rng.normal(0, sd["stimulus"], stimuli)[what]
    for level in (label, instruction, visit):
        value += rng.normal(0, sd["slope"], (people, level.max() + 1))[who, level] * level.any()
    value += rng.normal(0, sd["stimulus_slope"], (stimuli, instructions))[what, instruction] * (instructions > 1)
    value += rng.normal(0, sd["interaction"], (people, labels, instructions))[who, label, instruction]
    rows = pd.DataFrame(
        {
            "participant": [f"p{n:02}" for n in who],
            "stimulus": [f"s{n:03}" for n in what],
            "trial": what + 1,
            "label": np.array(["negative", "neutral", "positive"])[label],
            "instruction": np.array(["look", "reappraise"])[instruction],
            "group": np.array(["control", "training", "waiting"])[who % groups],
            "visit": (visit + 1).astype(str),
            "value": value.round(4),
        }
    )
    return rows[rng.random(len(rows)) >= missing].reset_index(drop=True)


def variable_of(rows, name="y", role="measure"):
    return DependentVariable("b", name, role, "", rows, FACTORS)


def effects_of(rows, planned=None):
    """Returns the table of effects, and the variable's tests."""
    tests = run_tests((variable_of(rows), NO_BINS), planned or {})
    return effects_table([variable_of(rows)], [tests]), tests


def share_significant(studies, shifted=("label", 0), **design):
    """The share of simulated studies with p < .05, by model and term. `shifted` adds to a factor's first level."""
    tables = []
    for seed in range(studies):
        rows = trials(seed, **design)
        rows["value"] += shifted[1] * (rows[shifted[0]] == rows[shifted[0]].min())
        tables += run_tests((variable_of(rows), NO_BINS), {}).rows
    terms = pd.DataFrame(tables).query("contrast == ''")
    return (terms["p"] < 0.05).groupby([terms["model"], terms["term"]]).mean()
