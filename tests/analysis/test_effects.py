"""The mixed models and ANOVAs: against R, under the null hypothesis, and on designs that cannot be tested."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from affectrig_analysis import planning
from affectrig_analysis.report import methods, results_text, summary, waveforms
from affectrig_analysis.stats.effects.contrasts import contrasts_of
from affectrig_analysis.stats.effects.design import design_of
from affectrig_analysis.stats.effects.mixed import fit_mixed_model
from affectrig_analysis.stats.effects.power import ContrastVariance
from affectrig_analysis.stats.effects.r_script import r_script
from affectrig_analysis.stats.effects.study import StudyEffects
from affectrig_analysis.stats.effects.testing import effects_table, run_tests
from affectrig_analysis.stats.screening import screening_statistics, split_half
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


def test_the_mixed_model_keeps_its_level_where_the_anova_does_not():
    shares = share_significant(500)
    assert shares["mixed", "label"] <= 0.07 and shares["anova", "label"] > 0.2


@pytest.mark.soak
def test_each_term_of_a_full_design_keeps_its_level():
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


@pytest.mark.parametrize(
    ("term", "design", "difference"),
    [
        ("label", {"people": 20, "stimuli": 24}, 0.6),
        pytest.param("label", {"people": 60, "stimuli": 12}, 0.6, marks=pytest.mark.soak),
        pytest.param("instruction", {"people": 24, "stimuli": 24, "instructions": 2}, 0.4, marks=pytest.mark.soak),
        pytest.param("group", {"people": 40, "stimuli": 20, "groups": 2}, 0.6, marks=pytest.mark.soak),
    ],
)
def test_power_agrees_with_the_share_of_simulated_studies_that_find_the_difference(term, design, difference):
    """The estimates of several pilots are averaged, since one pilot's variances are off by chance."""
    predicted = []
    for seed in range(1000, 1040):
        pilot = design_of(variable_of(trials(seed, **design | {"people": 30, "stimuli": 40})))
        contrast = next(contrast for contrast in contrasts_of(pilot.factors, {}) if contrast.term == term)
        variance = ContrastVariance.of(pilot, fit_mixed_model(pilot), contrast)
        predicted.append(variance.power(difference, design["people"], design["stimuli"]))
    found = share_significant(400, shifted=(term, difference), **design)["mixed", term]
    assert 0.4 < found < 0.9 and np.mean(predicted) == pytest.approx(found, abs=0.05)


def flags_of(rows, begun, role="measure"):
    data = begun.assign(block="b", excluded="")
    flags = screening_statistics([variable_of(rows, role=role)], data).get("flags", pd.DataFrame({"flag": []}))
    return {(row.participant, row.flag) for row in flags.itertuples()}


def test_swapped_leads_lost_trials_and_a_constant_rater_are_flagged_and_no_one_else():
    begun = trials(0, 16, 40, effect=2)
    who = begun["participant"]
    rows = begun.assign(value=begun["value"].mask(who == "p03", -begun["value"]).mask(who == "p05", 3))
    rows = rows[(who != "p07") | (begun["trial"] < 15)]
    assert flags_of(rows, begun) == {("p03", "reversed signal"), ("p07", "few usable trials")}
    assert flags_of(rows, begun, "answer") >= {("p03", "doubtful rater"), ("p05", "doubtful rater")}
    assert sum(bool(flags_of(null := trials(seed), null)) for seed in range(40)) <= 2


def test_split_half_reliability_is_the_share_of_true_variance():
    rows = trials(0, 400, 20, person=0.3, slope=0, stimulus=0)
    assert split_half(rows)["spearman_brown"] == pytest.approx(0.09 / (0.09 + 1 / 20), abs=0.06)


def study_of(*variables, planned=None):
    tests = [run_tests((variable, NO_BINS), planned or {}) for variable in variables]
    return StudyEffects(list(variables), tests, effects_table(list(variables), tests), planned or {})


def results_of(effects):
    return " ".join(paragraph.text for paragraph in results_text.results_section(effects)[2:])


def test_a_factor_of_two_levels_has_the_same_p_in_the_summary_as_in_the_text():
    effects = study_of(variable_of(trials(0, 12, 24, 2, 2, 2, effect=0.5)))
    terms = effects.table.query("model == 'mixed' and contrast == ''").set_index("term")["p_adjusted"]
    rows = summary.headline_rows(effects)
    assert len(rows) == 3 and rows["p_adjusted"].tolist() == pytest.approx(terms[rows["term"]].tolist())


def test_the_summary_names_the_block_and_a_factor_whose_pairs_are_not_compared():
    rows = trials(0, 10, 36)
    many = rows.assign(label=(rows["trial"] % 9).astype(str), value=rows["value"] + rows["trial"] % 9)
    effects = study_of(variable_of(rows), replace(variable_of(many), block="c"))
    assert summary.headline_rows(effects)["title"].tolist() == ["y (b)"]
    assert "label for y (c)" in str(list(summary._overall_only(effects)))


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


def test_the_methods_and_the_caption_claim_only_the_models_that_ran():
    named, unnamed = variable_of(trials(0, 8)), variable_of(trials(0, 8).assign(stimulus=""), "z")
    for variables, words in [
        ([named], "participants and stimuli as crossed random effects."),
        ([unnamed], "participants as the only random effect"),
        ([named, unnamed], "(only participants for z)"),
        ([named, replace(unnamed, block="rest")], "(only participants for the block 'rest')"),
    ]:
        effects = study_of(*variables)
        assert words in " ".join(methods._statistics(effects, {}))
        assert words in summary._caption(summary.headline_rows(effects), effects)
    assert "single trials" not in " ".join(methods._statistics(study_of(replace(named, is_averaged=True)), {}))
    sparse = study_of(variable_of(trials(0, 6, 30, 3, 2, missing=0.75)))
    assert "ANOVA" not in " ".join(methods._statistics(sparse, {}))


def test_a_contrast_is_not_said_to_lack_its_levels_when_there_are_too_few_participants():
    effects = replace(
        study_of(variable_of(trials(0, 1))), planned={"threat": {"label": {"negative": 1, "neutral": -1}}}
    )
    assert "the data allow no test" in next(effects.unused_contrasts())


def test_the_text_keeps_levels_whole_and_gives_no_sd_of_one_person():
    rows = trials(0, 9, effect=2).replace({"negative": "face - angry", "neutral": "face - calm"})
    is_alone = rows["participant"] == "p00"
    effects = study_of(variable_of(rows.assign(group=np.where(is_alone, "a", "b"), value=rows["value"] + 9 * is_alone)))
    assert "higher for face - angry than for face - calm," in results_of(effects) and ", n = 1)" in results_of(effects)
    assert summary._finding(list(summary.headline_rows(effects).itertuples())[1], {}) == "higher than face - calm"


@pytest.mark.parametrize(("people", "words"), [(5, " No cluster test was made for label"), (6, " Bars")])
def test_a_waveforms_caption_says_whether_clusters_were_tested(people, words):
    rows = trials(0, people)
    values = pd.DataFrame(np.ones((len(rows), 8)), pd.MultiIndex.from_frame(rows[["participant", "label"]]))
    assert waveforms._on_clusters(values, design_of(variable_of(rows)).factors, "Bars").startswith(words)


def test_trials_that_a_measure_does_not_apply_to_are_not_lost():
    data = trials(0, 6, 30).assign(block="b", excluded="", missing="")
    is_probed, is_lost = data["trial"] <= 10, (data["participant"] == "p01") & (data["trial"] <= 6)
    data = data.assign(y=data["value"].where(is_probed & ~is_lost), missing=np.where(is_lost, "x: a gap; y: a gap", ""))
    flags = screening_statistics([variable_of(data.dropna())], data)["flags"]
    assert flags[["participant", "detail"]].to_numpy().tolist() == [["p01", "4 of 10"]]


def test_a_term_without_any_error_variance_gets_a_sentence():
    rows = trials(0, 8, 2, groups=2)
    tests = effects_of(rows.assign(value=rows.groupby("participant")["value"].transform("first")))[1]
    assert "The ANOVA cannot test label, group:label" in " ".join(tests.notes)


def test_an_empty_group_in_the_roster_gets_a_sentence():
    rows = trials(0, 9, groups=2)
    tests = effects_of(rows.assign(group=rows["group"].mask(rows["participant"] == "p00", "")))[1]
    assert tests.notes == ["group is empty in trials of 1 participant, which were compared as the level 'none'."]


def test_power_counts_the_trials_in_an_average_and_warns_of_a_variance_of_zero(monkeypatch):
    rows = trials(0, 12, 8).assign(stimulus="", trials=25)
    rows["value"] -= rows.groupby(["participant", "label"])["value"].transform("mean")
    monkeypatch.setattr(planning, "_chosen_variable", lambda *_: replace(variable_of(rows), is_averaged=True))
    study = SimpleNamespace(settings=SimpleNamespace(scoring=SimpleNamespace(contrasts={})))
    lines = planning.power_lines(study, SimpleNamespace(simulated=False), "y", 0.5, "", "", 0.8)
    assert lines[2].split()[0] == "200" and "no variance of this difference over participants" in " ".join(lines)


def test_names_stay_text_in_the_r_script_in_any_locale():
    effects = study_of(variable_of(trials(0, 5), 'größe"); q("'))
    script = r_script(effects.variables, effects.tests, {})
    assert script.isascii() and r'"gr\U000000f6\U000000dfe\"); q(\""' in script


def test_who_was_not_analysed_is_found_also_if_nothing_left_out_has_a_participant():
    counts = pd.DataFrame({"participant": ["a", "b"], "session": 1, "scored": [5, 0]})
    left_out = pd.DataFrame({"participant": [np.nan], "session": np.nan, "what": "analysis", "reason": "too few"})
    assert summary.sessions_not_analysed(counts, left_out) == []
    left_out = pd.concat([left_out, counts.assign(what="trial", reason="asleep")], ignore_index=True)
    assert summary.sessions_not_analysed(counts, left_out) == [("b", "asleep")]


def test_a_change_within_one_group_is_a_dz_and_a_difference_between_groups_a_d():
    planned = {"within": {"group": {"control": 1}, "label": {"negative": 1, "neutral": -1}}}
    found = effects_of(trials(0, 10, groups=2), planned)[0].query("model == 'anova'").set_index("contrast")
    assert found.loc[["within", "control - training"], "effect_size_name"].tolist() == ["dz", "d"]
