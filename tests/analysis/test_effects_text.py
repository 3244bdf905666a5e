"""How the summary, the Results and Methods texts and the R script state the effects."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affectrig_analysis.report import methods, results_text, summary, waveforms
from affectrig_analysis.stats.effects.design import design_of
from affectrig_analysis.stats.effects.r_script import r_script
from affectrig_analysis.stats.effects.study import StudyEffects
from affectrig_analysis.stats.effects.testing import effects_table, run_tests
from tests.lab.factorial import NO_BINS, trials, variable_of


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
