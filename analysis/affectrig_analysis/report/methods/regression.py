"""How continuous ratings were predicted."""

from affectrig_analysis.execution.fingerprints import library_versions
from affectrig_analysis.features.emg.seconds import ARTEFACT_SDS, ARTEFACT_SURROUNDINGS
from affectrig_analysis.models.evaluation.folds import HELD_OUT_WORDS
from affectrig_analysis.models.evaluation.permutation import SHIFTS
from affectrig_analysis.models.regression.analysis import Dynamics, Movement
from affectrig_analysis.models.regression.fitting import PAIRED_WINDOWS
from affectrig_analysis.models.regression.models import DEPTH, TREES
from affectrig_analysis.models.regression.rows import CLIPPED_PERCENT
from affectrig_analysis.models.regression.windows import SEQUENCE_WINDOWS, WINDOW_SECONDS
from affectrig_analysis.report.document import listed

_MODELS = {
    "linear": "linear regression",
    "forest": f"a random forest ({TREES} trees of depth {DEPTH})",
    "lstm": "an LSTM over ten windows (64 hidden units, dropout 0.2, leaky ReLU, a sigmoid over the scale's range; "
    "Adam at 0.001, batches of 100, {epochs})",
}
_TESTED = {
    "r_within": "r within clips (with clips held out)",
    "r_partial": "the partial r given the others' mean rating and prediction (with only participants held out)",
}
P_AND_INTERVAL = (
    "Where an estimate had a permutation test, its two-sided p is the larger of that test's and that of a t-test over "
    "participants (standard error widened by √2), and its interval spans the 95% intervals of both."
)


def dynamics_methods(results: list[Dynamics], recipe: str) -> list[str]:
    if not results:
        return []
    paper, versions = recipe == "paper", library_versions()
    folds = [fold for result in results for fold in result.folds]
    models = list(dict.fromkeys(fold["model"] for fold in folds))
    epochs = (
        "50 epochs, of which the best on the tested participant was kept"
        if paper
        else "up to 50 epochs, stopped early on a fifth of the training participants"
    )
    described = [_MODELS[m].format(epochs=epochs) if m in _MODELS else f"the lab's own estimator '{m}'" for m in models]
    targets = [
        f"{r.name.target} in '{r.name.block}' ({'cued recall' if r.mode == 'recall' else 'rated online'})"
        for r in results
    ]
    splits = []
    for held_out in dict.fromkeys(fold["held_out"] for fold in folds):
        counts = sorted({fold["folds"] for fold in folds if fold["held_out"] == held_out})
        splits.append(f"{HELD_OUT_WORDS[held_out]} ({' or '.join(map(str, counts))} folds)")
    signals = dict.fromkeys(channel.replace("face_", "facial ") for result in results for channel in result.channels)
    marked: list[Movement] = [result.movement for result in results if result.movement != "not marked"]
    movement: Movement = marked[0] if marked else "not marked"
    has_clips = any(fold["held_out"] != "participant" for fold in folds)
    text = [
        f"To predict {listed(list(dict.fromkeys(targets)))}, {listed(list(signals))} were averaged each second of a "
        "viewing, less the baseline's mean."
    ]
    if movement != "not marked":
        text.append(
            f"A second in which the facial muscles all stood {ARTEFACT_SDS:g} robust SDs above the median of the "
            f"{ARTEFACT_SURROUNDINGS} s around it was marked as movement, and {movement}."
        )
    if not paper and any(result.name.inputs != "face" for result in results):
        text.append(f"Each bodily signal was divided by its own SD in that session (winsorised at {CLIPPED_PERCENT}%).")
    text.append(
        f"Windows of {WINDOW_SECONDS} s, a second apart, gave each channel's mean, maximum, minimum, SD, kurtosis and "
        f"skewness, and the target was the rating in a window's last second. The models were {listed(described)}."
    )
    if "lstm" in models:
        text.append(f"All were compared on the windows that have {WINDOW_SECONDS + SEQUENCE_WINDOWS - 1} s of signal.")
    text.append(
        f"Held out were {'; '.join(splits)}. Scores are means over participants, with t intervals widened by √2."
    )
    text += _tests(results, paper)
    if any(result.explanation for result in results):
        library = f"scikit-learn {versions['scikit-learn']}" if paper else f"LightGBM {versions['lightgbm']}"
        how = (
            "for the fold with the lowest MSE"
            if paper
            else f"out of fold, with interactions from up to {PAIRED_WINDOWS:,} windows"
        )
        text.append(f"The forest ({library}) was explained with SHAP {versions['shap']}, {how}.")
    if not any("emg" in result.name.inputs for result in results):
        return [" ".join(text)]
    return [" ".join(text), _as_published(models, movement) if paper else _differences(models, has_clips, movement)]


def _tests(results: list[Dynamics], paper: bool) -> list[str]:
    tested = {row["metric"] for result in results for row in result.summary if row["p"] is not None}
    tests = {row["test"] for result in results for row in result.tests}
    text = []
    if tested:
        text.append(
            f"The permutation test took {SHIFTS} circular shifts of the ratings, alike for everyone within a clip, "
            "with the null's Fisher z widened by √2."
        )
        text.append(f"It was applied to {listed([words for name, words in _TESTED.items() if name in tested])}.")
        text.append(P_AND_INTERVAL)
    if any(row["p"] is not None for result in results for row in result.differences):
        text.append(
            "With clips held out, each two models were compared by the same test, with Bonferroni's correction."
        )
    if "ANOVA" in tests:
        anova = "repeated-measures ANOVA" if paper else "repeated-measures ANOVA (Greenhouse–Geisser)"
        text.append(
            f"With only participants held out, models were compared by {anova} with Bonferroni pairs, which takes the "
            "clips as fixed."
        )
    if "t against 0" in tests:
        text.append("Each r was also tested against zero by a t-test, which recognising the clips is enough to pass.")
    return text


def _as_published(models: list[str], movement: Movement) -> str:
    exception = ", except that movement was left out" if movement == "left out" else ""
    text = [
        f"This is the EMG analysis as published{exception}. Its r pools clips that every participant saw, so a model "
        "can score by recognising the clip."
    ]
    if "lstm" in models:
        text.append("Its LSTM is chosen on the tested participant, which flatters it.")
    return " ".join([*text, "The permutation test, r within clips, partial r, CCC and the mean trace are additions."])


def _differences(models: list[str], has_clips: bool, movement: Movement) -> str:
    differences = ["clips are held out too"] if has_clips else []
    differences += [
        "r within clips, partial r, CCC and a baseline without EMG are added",
        "a permutation test replaces the t-test of r",
        "amplitudes are scaled for each person",
        "movement is marked by a rule, not by a coder" if movement == "left out" else "movement is not removed",
    ]
    if len(models) > 1:
        differences.append("the ANOVA takes Fisher's z, and does not assume sphericity")
    if "forest" in models:
        differences.append("the forest splits on histograms, and all folds are explained, not the best one")
    if "lstm" in models:
        differences.append("the LSTM never sees the tested people, who are held out in groups")
    return f"This differs from the published EMG analysis (scoring.recipe: paper) as follows: {'; '.join(differences)}."
