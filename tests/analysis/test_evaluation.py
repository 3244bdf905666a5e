import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats
from sklearn.metrics import mean_squared_error

from affectrig_analysis.models.evaluation import agreement
from affectrig_analysis.models.evaluation.inference import Null, estimate_mean
from affectrig_analysis.models.evaluation.permutation import shifted_correlations
from affectrig_analysis.models.evaluation.splitters import Groups, make_splitter
from affectrig_analysis.stats.comparison import against_zero, compare


def crossed(people, stimuli):
    rows = [(f"p{p}", 1, s, f"s{s:02}", "ab"[s < stimuli // 2]) for p in range(people) for s in range(stimuli)]
    return Groups.of(pd.DataFrame(rows, columns=["participant", "session", "trial", "stimulus", "label"]))


@pytest.mark.parametrize(("held_out", "count"), [("participant", 12), ("stimulus", 5), ("both", 20), ("paper", 20)])
def test_each_row_is_tested_once_and_training_shares_nothing_that_is_held_out(held_out, count):
    groups = crossed(12, 20)
    splits = list(make_splitter(groups, held_out).split())
    assert len(splits) == count and sorted(np.concatenate([test for _, test in splits])) == list(range(240))
    for train, test in splits:
        assert bool(set(groups.participants[train]) & set(groups.participants[test])) == (
            held_out in ("stimulus", "paper")
        )
        assert bool(set(groups.stimuli[train]) & set(groups.stimuli[test])) == (held_out == "participant")
        assert held_out == "paper" or groups.strata[groups.stimuli[test]].mean() == 0.5


def test_one_stimulus_cannot_be_held_out_and_many_people_are_held_out_in_groups():
    assert not make_splitter(crossed(5, 1), "both").folds
    assert make_splitter(crossed(200, 2), "participant").get_n_splits() == 10


def test_agreement_for_each_participant():
    rng = np.random.default_rng(0)
    rated, people, clips = rng.normal(size=200), np.repeat([0, 1], 100), np.repeat(range(4), 50)
    predicted = 0.5 * rated + rng.normal(1, 1, 200) + clips
    x, y = rated[100:], predicted[100:]
    lin = 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    partial = pingouin.partial_corr(pd.DataFrame({"x": x, "y": y, "clip": clips[100:]}), "x", "y", "clip")["r"].iloc[0]
    assert agreement.concordance(rated, predicted, people)[1] == pytest.approx(lin)
    assert agreement.mse(rated, predicted, people)[1] == pytest.approx(mean_squared_error(x, y))
    assert agreement.correlation(rated, predicted, people, within=clips)[1] == pytest.approx(partial)
    assert agreement.correlation(rated, np.full(200, 5.1), people).tolist() == [0, 0]
    assert np.isnan(agreement.correlation(np.full(200, 5.1), predicted, people)).all()


def test_the_tests_between_models_agree_with_pingouin():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(
        rng.normal([0, 0.4, 0.5], [2, 0.3, 0.3], (15, 3)) + rng.normal(size=(15, 1)), columns=[*"abc"]
    )
    long = values.reset_index().melt("index")
    design = {"data": long, "dv": "value", "within": "variable", "subject": "index"}
    theirs = pingouin.rm_anova(**design, correction=True, effsize="np2").rename(columns=lambda c: c.replace("-", "_"))
    (anova, *pairs), (classic, *pooled) = compare(values), compare(values, assume_sphericity=True)
    assert [anova["statistic"], anova["p"], anova["effect"], classic["p"]] == pytest.approx(
        theirs.loc[0, ["F", "p_GG_corr", "np2", "p_unc"]].tolist()
    )
    corrected = pingouin.pairwise_tests(**design, padjust="bonf").rename(columns=lambda c: c.replace("-", "_"))
    assert [pair["p"] for pair in pairs] == pytest.approx(corrected["p_corr"].tolist())
    assert [pair["df"] for pair in pooled] == [28] * 3
    (row,) = against_zero("b", values["b"].to_numpy())
    assert row["statistic"] == pytest.approx(pingouin.ttest(values["b"], 0)["T"].iloc[0])


def test_a_clip_is_shifted_alike_for_everyone():
    """So twelve copies of one person are no more evidence than that person."""
    rng = np.random.default_rng(3)
    rated, predicted = rng.normal(size=(2, 300))
    found = []
    for people in (1, 12):
        groups = Groups(np.repeat(range(people), 300), np.tile(np.repeat(range(3), 100), people), np.zeros(3, int))
        traces = np.tile(rated, people), np.tile(predicted + 0.1 * rated, people)
        found.append(shifted_correlations(*traces, groups, groups.participants * 3 + groups.stimuli, 0))
    assert found[0] == pytest.approx(found[1]) and found[0].std() == pytest.approx(np.sqrt(2 / 300), rel=0.15)


def test_the_null_distribution_is_the_correlation_with_circularly_shifted_ratings():
    rng, people = np.random.default_rng(0), np.repeat(range(3), 8)
    rated, predicted = rng.normal(size=(2, 3, 8))
    rated[2] = 5  # this person has no correlation, and does not count in the mean
    rolled = [np.mean([np.corrcoef(np.roll(rated[p], by), predicted[p])[0, 1] for p in (0, 1)]) for by in range(8)]
    clip = Groups(people, np.zeros(24, int), np.zeros(1, int))
    found = shifted_correlations(rated.ravel(), predicted.ravel(), clip, people, 0)
    assert np.unique(found.round(9)) == pytest.approx(np.tanh(np.sqrt(2) * np.arctanh(np.sort(rolled))))


@pytest.mark.parametrize(("chance", "is_correlation", "comparisons"), [(0.5, False, 1), (0, True, 1), (0, False, 3)])
def test_an_interval_excludes_the_null_value_exactly_when_p_is_significant(chance, is_correlation, comparisons):
    """On coarse values, so that ties and participants who all score alike occur too."""
    rng, significant = np.random.default_rng(0), []
    for _ in range(400):
        values = chance + rng.integers(-5, 6) / 20 + rng.integers(-2, 3, rng.integers(2, 12)) / 20 * rng.integers(2)
        draws = chance + rng.binomial(8, 0.5, rng.choice([5, 19, 20, 99, 199])) / 20 - 0.2
        found = estimate_mean(values, (-1, 1), Null(draws, chance, is_correlation, comparisons))
        significant.append(found["p"] < 0.05)
        assert significant[-1] == (not found["low"] <= chance <= found["high"])
        assert found["low"] <= found["value"] <= found["high"]
    assert 0.05 < np.mean(significant) < 0.95


def test_p_is_the_larger_of_scipys_two_tests_and_the_interval_is_never_narrower_than_the_t_interval():
    rng = np.random.default_rng(0)
    values, draws = rng.normal(0.2, 0.2, 12), rng.normal(size=999)
    widened = stats.ttest_1samp(values.mean() + np.sqrt(2) * (values - values.mean()), 0)
    narrow, wide = (estimate_mean(values, (-1, 1), Null(spread * draws)) for spread in (0.01, 0.3))
    assert [narrow["p"], narrow["low"], narrow["high"]] == pytest.approx(
        [widened.pvalue, *widened.confidence_interval()]
    )
    assert wide["p"] == pytest.approx(2 * stats.norm.sf(values.mean() / 0.3), abs=0.04)
    assert wide["high"] - wide["value"] == pytest.approx(1.96 * 0.3, rel=0.06)
