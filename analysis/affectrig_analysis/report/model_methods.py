"""The Methods paragraphs on continuous ratings and predictive models, from the analyses that ran."""

import pandas as pd

from affectrig.config.scoring import FEATURE_SETS
from affectrig.phrases import listed
from affectrig_analysis.execution.fingerprints import library_versions
from affectrig_analysis.features.cohort_scores import KEYS, CohortScores
from affectrig_analysis.features.modalities import BRAIN
from affectrig_analysis.features.modalities.emg import ARTIFACT_SDS, ARTIFACT_SURROUNDINGS
from affectrig_analysis.features.time_courses import LEAST_RATED_SHARE, rating_groups
from affectrig_analysis.features.trials import WINDOW_SECONDS
from affectrig_analysis.models.classification.analysis import VOTE, ClassificationResult
from affectrig_analysis.models.evaluation.permutation import SHIFTS
from affectrig_analysis.models.evaluation.splitters import HELD_OUT_WORDS
from affectrig_analysis.models.recipes import AnalysisRecipe
from affectrig_analysis.models.regression.analysis import Movement, RegressionResult
from affectrig_analysis.models.regression.dataset import WINSORISED_PERCENT
from affectrig_analysis.models.regression.fitting import DEPTH, INTERACTION_WINDOWS, TREES
from affectrig_analysis.models.regression.windows import SEQUENCE_WINDOWS
from affectrig_analysis.report.document import RATING_MODE_WORDS
from affectrig_analysis.stats.comparison import Statistics

_MODELS = {
    "linear": "linear regression",
    "forest": f"a random forest ({TREES} trees of depth {DEPTH})",
    "lstm": "an LSTM over ten windows (64 hidden units, dropout 0.2, leaky ReLU, and a sigmoid output over the scale's "
    "range; trained with Adam at a learning rate of 0.001 in batches of 100)",
    "svm": "a support vector machine with a polynomial kernel (degree 3, coef0 = 1, C = 1)",
    "lda": "linear discriminant analysis with Ledoit–Wolf shrinkage",
    "qda": "quadratic discriminant analysis with Ledoit–Wolf covariances",
    "knn": "a five-nearest-neighbours classifier",
    "mahalanobis": "a minimum Mahalanobis distance classifier with Ledoit–Wolf covariances",
}
_TESTED_METRICS = {
    "r_within": "r within clips (when clips were held out)",
    "r_partial": "the partial r given the others' mean rating and prediction (when only participants were held out)",
}
_PERMUTED = {
    "stimuli": "between stimuli, in the same way for all participants and within any held-out folds of stimuli",
    "viewings": "between each participant's viewings of the same stimulus",
    "runs": "between each participant's runs of consecutive trials of one class",
}
_AVERAGED = "were computed within each participant and then averaged, with t confidence intervals widened by √2."
_P_AND_INTERVAL = (
    "Where an estimate had a permutation test, its two-sided p-value is the larger of the permutation p-value and that "
    "of a t-test over participants (with the standard error multiplied by √2), and its confidence interval spans the "
    "95% intervals of both tests."
)


def model_methods(
    scores: CohortScores,
    recipe: AnalysisRecipe,
    regressions: list[RegressionResult],
    classifications: list[ClassificationResult],
    statistics: Statistics,
) -> list[str]:
    """Return a paragraph on the continuous ratings, and on each kind of model."""
    paragraphs = [_ratings(scores)]
    if regressions:
        paragraphs += _regression(regressions, recipe, statistics)
    if classifications:
        paragraphs.append(_classification(classifications))
    differences = _differences_from_sun(classifications, scores, recipe)
    if differences and classifications and not recipe.is_published:
        paragraphs.append([_differs_from("EEG and fNIRS analysis of Sun et al. (2020)", differences)])
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _ratings(scores: CohortScores) -> list[str]:
    raters: dict[tuple[int, str], set[str]] = {}
    for number, group in enumerate(rating_groups(scores.traces)):
        for trace in group:
            if trace.fault != "untouched":
                raters.setdefault((number, trace.stimulus), set()).add(trace.viewing.participant)
    if not raters:
        return []
    text = [
        "Continuous ratings were averaged within each second. A trial's mean rating was computed only if at least "
        f"{LEAST_RATED_SHARE:.0%} of the trial was rated."
    ]
    if max(map(len, raters.values())) > 1:
        text.append(
            "Inter-rater reliability was estimated as the two-way random-effects intraclass correlation over seconds, "
            "with variance components from Henderson's method III."
        )
    return text


def _models_in_words(models: list[str]) -> str:
    return listed([_MODELS.get(model, f"the custom estimator '{model}'") for model in models])


def _differs_from(source: str, differences: list[str]) -> str:
    return f"This differs from the {source}, which scoring.recipe: paper runs, as follows: {'; '.join(differences)}."


def _regression(results: list[RegressionResult], recipe: AnalysisRecipe, statistics: Statistics) -> list[list[str]]:
    """Return the sentences of one paragraph on the regressions, and of another that compares them with the paper."""
    folds = pd.DataFrame([fold for result in results for fold in result.folds])
    models, movement = list(folds["model"].unique()), next((r.movement for r in results if r.movement), None)
    targets = dict.fromkeys(f"{r.name.target} in '{r.name.block}' ({RATING_MODE_WORDS[r.mode]})" for r in results)
    signals = dict.fromkeys(channel.replace("face_", "facial ") for result in results for channel in result.channels)
    text = [
        f"To predict {listed(list(targets))}, the signals ({listed(list(signals))}) were averaged within each second "
        "of a viewing, and the baseline mean was subtracted."
    ]
    if movement:
        text.append(
            f"A second in which all facial muscles were {ARTIFACT_SDS:g} robust SDs above the median of the "
            f"surrounding {ARTIFACT_SURROUNDINGS} s was marked as movement, and {movement}."
        )
    if recipe.scale_signals and any(result.name.inputs != "face" for result in results):
        text.append(
            f"Each physiological signal was divided by its SD in that session (winsorised at {WINSORISED_PERCENT}%)."
        )
    text.append(
        f"The features were each channel's mean, maximum, minimum, SD, kurtosis and skewness in {WINDOW_SECONDS}-s "
        "windows that advanced by 1 s, and the target was the rating in a window's last second. Ratings were "
        f"predicted by {_models_in_words(models)}."
    )
    if "lstm" in models:
        text.append(
            "The LSTM was trained for 50 epochs, and the epoch that was best on the tested participant was kept."
            if recipe.lstm_validates_on_test
            else "The LSTM was trained for up to 50 epochs, with early stopping on 20% of the training participants."
        )
        text.append(f"All models used the windows that had {WINDOW_SECONDS + SEQUENCE_WINDOWS - 1} s of signal.")
    schemes = [
        f"{HELD_OUT_WORDS[held_out]} ({' or '.join(map(str, sorted(set(counts))))} folds)"
        for held_out, counts in folds.groupby("held_out", sort=False)["folds"]
    ]
    text.append(f"Cross-validation held out {'; '.join(schemes)}. Scores {_AVERAGED}")
    text += _regression_tests(results, recipe, statistics)
    if any(result.explanation for result in results):
        versions, library = library_versions(), recipe.forest_library
        how = f"out of fold, with interaction values from up to {INTERACTION_WINDOWS:,} windows"
        if recipe.explain_best_fold:
            how = "for the fold with the lowest mean squared error"
        text.append(
            f"The forest ({library} {versions[library.lower()]}) was explained with SHAP {versions['shap']}, {how}."
        )
    if not any("emg" in result.name.inputs for result in results):
        return [text]
    if recipe.is_published:
        return [text, _as_kawamura(models, movement)]
    differences = _differences_from_kawamura(recipe, models, len(schemes) > 1, movement)
    return [text, [_differs_from("EMG analysis of Kawamura et al. (2024)", differences)]]


def _regression_tests(results: list[RegressionResult], recipe: AnalysisRecipe, statistics: Statistics) -> list[str]:
    tested = {row["metric"] for result in results for row in result.summary if row["p"] is not None}
    names = [result.file_name("tests") for result in results]
    tests, text = {test for name in names if name in statistics for test in statistics[name]["test"]}, []
    if tested:
        text += [
            f"The permutation test used {SHIFTS} circular shifts of the ratings, which were the same for all "
            "participants within a clip, and Fisher's z of the null distribution was multiplied by √2.",
            f"It was applied to {listed([words for name, words in _TESTED_METRICS.items() if name in tested])}.",
            _P_AND_INTERVAL,
        ]
    if any(row["p"] is not None for result in results for row in result.differences):
        text.append("With clips held out, pairs of models were compared by the same test, with Bonferroni correction.")
    if "ANOVA" in tests:
        correction = "" if recipe.assume_sphericity else " (Greenhouse–Geisser corrected)"
        text.append(
            f"With only participants held out, models were compared by a repeated-measures ANOVA{correction} and "
            "Bonferroni-corrected paired t-tests, which treat the clips as fixed."
        )
    if "t against 0" in tests:
        text.append("Each r was also tested against zero by a t-test, which a model can pass by recognising the clips.")
    return text


def _as_kawamura(models: list[str], movement: Movement | None) -> list[str]:
    exception = ", except that movement was left out" if movement == "left out" else ""
    text = [
        f"This is the EMG analysis of Kawamura et al. (2024){exception}. Its r pools clips that every participant "
        "saw, so a model can score well by recognising the clip."
    ]
    if "lstm" in models:
        text.append("Its LSTM is selected on the tested participant, which biases the LSTM's scores upwards.")
    return [*text, "The permutation test, r within clips, partial r, CCC and the mean trace were added to it."]


def _differences_from_kawamura(
    recipe: AnalysisRecipe, models: list[str], holds_out_clips: bool, movement: Movement | None
) -> list[str]:
    has_forest, has_anova = "forest" in models, len(models) > 1
    applies = {
        "clips are also held out": holds_out_clips,
        "r within clips, partial r, CCC and a baseline without EMG are added": True,
        "a permutation test replaces the t-test of r": not recipe.test_r_against_zero,
        "amplitudes are scaled within each session": recipe.scale_signals,
        "movement is detected by a rule instead of a human coder": movement == "left out",
        "movement is not removed": movement != "left out",
        "the ANOVA uses Fisher's z": has_anova and recipe.compare_fisher_z,
        "sphericity is not assumed": has_anova and not recipe.assume_sphericity,
        "the forest finds its splits in histograms": has_forest and recipe.forest_library == "LightGBM",
        "SHAP explains every fold instead of the best one": has_forest and not recipe.explain_best_fold,
        "the LSTM is selected without the tested participants": "lstm" in models and not recipe.lstm_validates_on_test,
        "participants are held out from the LSTM in groups": "lstm" in models and recipe.lstm_folds is not None,
    }
    return [difference for difference, is_true in applies.items() if is_true]


def _classification(results: list[ClassificationResult]) -> list[str]:
    names, text = [scores.name for result in results for scores in result.cv_scores], []
    for result in results:
        folds = "; ".join(f"{HELD_OUT_WORDS[held_out]} ({count} folds)" for held_out, count in result.folds.items())
        text.append(
            f"In '{result.labelled.block}', the classes were {result.labelled.rule}. Cross-validation held out {folds}."
        )
        if result.has_p:
            text.append(
                f"For the permutation test, each classifier was refitted {result.permutations} times with the labels "
                f"permuted {_PERMUTED[result.exchanged]}."
            )
    models = list(dict.fromkeys(name.model for name in names if not name.model.endswith(VOTE)))
    text.append(
        "Within each training fold, features were standardised and missing values were imputed with the mean. Trials "
        f"were classified by {_models_in_words(models)}."
    )
    if further := [words for key, words in FEATURE_SETS.items() if any(name.features == key for name in names)]:
        text.append(f"These additional feature sets were each tested alone: {listed(further)}.")
    if any(result.fusion_gains for result in results):
        text.append(
            "Signals were fused at the feature level by concatenation, and at the decision level by adding their "
            "classifiers' scores (vote). Each fusion was compared with its parts on the trials that had all of them."
        )
    text.append(f"Balanced accuracy and the area under the ROC curve {_AVERAGED}")
    return [*text, _P_AND_INTERVAL] if any(result.has_p for result in results) else text


def _differences_from_sun(
    results: list[ClassificationResult], scores: CohortScores, recipe: AnalysisRecipe
) -> list[str]:
    """List the differences in words only, because the sentences about each signal already give its parameters."""
    tables = {name: scores.features[name] for name in BRAIN if name in scores.features}
    scored = {name for name, table in tables.items() if table.drop(columns=[*KEYS, "simulated"]).notna().any(axis=None)}
    brain_models = [cv.name for result in results for cv in result.cv_scores if cv.name.inputs in BRAIN]
    has_eeg_model = any(name.inputs == "eeg" for name in brain_models)
    has_weights = any(name.model in ("svm", "lda", "qda", "knn") for name in brain_models)
    applies = {
        "band power is corrected by the baseline's power instead of its voltage": "eeg" in scored,
        "band power is correlated within participants": has_eeg_model and recipe.correlate_within_participants,
        "the fNIRS window allows for the haemodynamic delay, and slow drift is removed": "fnirs" in scored,
        "fNIRS is not reduced to its best ICA component, because that selection can fit noise": "fnirs" in scored,
        "classes are weighted equally": has_weights and recipe.balance_classes,
    }
    return [difference for difference, is_true in applies.items() if is_true]
