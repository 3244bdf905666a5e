"""The mixed models and ANOVAs: against R, under the null hypothesis, and on designs that cannot be tested."""

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from affectrig_analysis.stats.effects.contrasts import contrasts_of
from affectrig_analysis.stats.effects.design import design_of
from affectrig_analysis.stats.effects.testing import effects_table, run_tests
from tests.lab import r_answers
from tests.lab.factorial import NO_BINS, effects_of, share_significant, trials, variable_of


def stored_answers():
    return pd.read_csv(r_answers.STORED).fillna({"contrast": ""})


@pytest.mark.parametrize("name", r_answers.DESIGNS)
def test_every_test_agrees_with_lmertest_and_afex(name):
    ours = effects_of(r_answers.DESIGNS[name](), r_answers.PLANNED)[0]
    r_answers.assert_agree(ours, stored_answers().query("design == @name"))


@pytest.mark.soak
@r_answers.needs_r
def test_r_still_gives_the_stored_answers():
    pd.testing.assert_frame_equal(r_answers.ask_r().reset_index(drop=True), stored_answers(), rtol=1e-3, atol=1e-6)


def test_the_mixed_model_keeps_its_false_positive_rate_where_the_anova_does_not():
    shares = share_significant(500)
    assert shares["mixed", "label"] <= 0.07 and shares["anova", "label"] > 0.2


@pytest.mark.soak
def test_each_term_of_a_full_design_keeps_its_false_positive_rate():
    shares = share_significant(500, stimuli=36, labels=3, instructions=2, groups=2, missing=0.1)["mixed"]
    assert len(shares) == 7 and shares.max() <= 0.07, shares


def test_the_corrections_are_holms_within_a_measure_and_the_false_discovery_rate_over_features():
    roles = ["measure", "feature", "feature", "feature"]
    variables = [variable_of(trials(n, 12, 30, 3, effect=0.3 * n), f"y{n}", role) for n, role in enumerate(roles)]
    found = effects_table(variables, [run_tests((variable, NO_BINS), {}) for variable in variables])
    pairs = found.query("model == 'mixed' and contrast != ''")
    raw, adjusted = (pairs[column].to_numpy().reshape(4, 3) for column in ("p", "p_adjusted"))
    expected = np.array([pingouin.multicomp(row, method="holm")[1] for row in raw])
    expected = np.maximum(expected, found.query("model == 'mixed' and contrast == ''")[["p"]].to_numpy())
    expected[1:] = np.transpose([pingouin.multicomp(column, method="fdr_bh")[1] for column in expected[1:].T])
    assert adjusted == pytest.approx(expected)


def test_dz_has_the_interval_of_the_noncentral_t():
    rows = trials(0, 15, effect=0.8)
    found = effects_of(rows)[0].query("model == 'anova' and contrast != ''").iloc[0]
    differences = -rows.pivot_table("value", "participant", "label").diff(axis=1)["neutral"]
    assert found["effect_size"] == pytest.approx(differences.mean() / differences.std())
    ends = np.sqrt(15) * found[["effect_size_low", "effect_size_high"]].to_numpy(float)
    assert stats.nct.cdf(found["statistic"], 14, ends) == pytest.approx([0.975, 0.025], abs=1e-4)


def test_time_bins_are_a_factor_of_the_anova():
    rows = trials(0, 12, effect=0.5)
    rng = np.random.default_rng(0)
    bins = pd.concat(rows.assign(time=t, value=t * rows["value"] + rng.normal(size=len(rows))) for t in (0.5, 1, 1.5))
    tests = run_tests((variable_of(rows), bins[["participant", "visit", "trial", "time", "value"]]), {})
    ours = pd.DataFrame(tests.rows).query("model == 'anova' and contrast == ''").set_index("term")
    theirs = pingouin.rm_anova(bins, "value", ["label", "time"], "participant")["F"]
    assert ours.loc[["time", "label:time"], "statistic"].tolist() == pytest.approx(theirs[1:].tolist())


@pytest.mark.parametrize(
    ("rows", "sentence", "models"),
    [
        (trials(0, 2), "A test needs 3 participants, and only 2", set()),
        (trials(0).assign(value=4.0), "All values are the same.", set()),
        (trials(0, 10, 2), "Each label has only one stimulus", {"mixed", "anova"}),
        (trials(0, 10, 6), "A label has only 3 stimuli", {"mixed", "anova"}),
        (r_answers.DESIGNS["an empty cell"](), "Some combinations of label and instruction", {"mixed", "anova"}),
        (trials(0, 6, 30, 3, 2, missing=0.75), "There is no ANOVA, because too few participants", {"mixed"}),
        (trials(0).assign(value=lambda rows: rows["trial"] % 2.0), "The mixed model could not be fitted", set()),
    ],
)
def test_what_cannot_be_tested_gets_a_sentence_and_the_rest_is_still_tested(rows, sentence, models):
    found, tests = effects_of(rows)
    assert any(note.startswith(sentence) for note in tests.notes), tests.notes
    assert set(found["model"]) == models


@settings(max_examples=60)
@given(
    st.integers(0, 999),
    st.tuples(st.integers(2, 9), st.integers(1, 14), *(st.integers(1, most) for most in (3, 2, 3, 2))),
    st.sampled_from([0, 0.2, 0.6]),
    st.sampled_from([np.positive, np.sign, np.round, lambda v: v > 2, lambda v: 1e-9 * v, lambda v: 1e6 + v]),
)
def test_a_small_or_degenerate_design_gives_valid_tests_or_none(seed, sizes, missing, transform):
    rows = trials(seed, *sizes, missing=missing)
    found = effects_of(rows.assign(value=transform(rows["value"]).astype(float)))[0]
    assert found["p_adjusted"].between(found["p"] - 1e-12, 1).all() and (found["df2"] > 0).all()


def test_the_unit_of_a_measure_changes_no_p():
    rows = r_answers.DESIGNS["two within and a group"]()
    first, second = (effects_of(rows.assign(value=factor * rows["value"]))[0]["p"] for factor in (1, 1e-6))
    assert first.tolist() == pytest.approx(second.tolist(), rel=1e-3)


def test_a_planned_contrast_is_a_difference_of_means_however_its_weights_are_scaled():
    planned = {f"x{n}": {"label": {"negative": n, "positive": n, "neutral": -2 * n}} for n in (0.5, 1)}
    found = effects_of(trials(0, 10, 30, 3, effect=1), planned)[0].query("model == 'mixed'").set_index("contrast")
    assert (
        found.loc["x1", ["estimate", "effect_size"]].tolist() == found.loc["x0.5", ["estimate", "effect_size"]].tolist()
    )


def test_a_planned_contrast_tells_levels_apart_that_differ_by_case():
    factors = design_of(variable_of(trials(0, 5).replace({"negative": "Sad", "neutral": "sad"}))).factors
    planned = {"case": {"label": {"sad": 1, "Sad": -1}}, "absent": {"label": {"sad": 1, "calm": -1}}}
    found = {c.name: c.weights["label"].tolist() for c in contrasts_of(factors, planned) if c.is_planned}
    assert found == {"case": [-1, 1]}


def test_a_term_without_any_error_variance_gets_a_sentence():
    rows = trials(0, 8, 2, groups=2)
    tests = effects_of(rows.assign(value=rows.groupby("participant")["value"].transform("first")))[1]
    assert "The ANOVA cannot test label, group:label" in " ".join(tests.notes)


def test_an_empty_group_in_the_roster_gets_a_sentence():
    rows = trials(0, 9, groups=2)
    tests = effects_of(rows.assign(group=rows["group"].mask(rows["participant"] == "p00", "")))[1]
    assert tests.notes == ["group is empty in trials of 1 participant, which were compared as the level 'none'."]


def test_a_change_within_one_group_is_a_dz_and_a_difference_between_groups_a_d():
    planned = {"within": {"group": {"control": 1}, "label": {"negative": 1, "neutral": -1}}}
    found = effects_of(trials(0, 10, groups=2), planned)[0].query("model == 'anova'").set_index("contrast")
    assert found.loc[["within", "control - training"], "effect_size_name"].tolist() == ["dz", "d"]
