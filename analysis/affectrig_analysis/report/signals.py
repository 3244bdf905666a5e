"""The report's sections on EEG, fNIRS and facial expression by class. They show numbers only, and never a face."""

import mne
import numpy as np
import pandas as pd

from affectrig.phrases import first_few
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.models.classification.labels import LabelledTrials
from affectrig_analysis.models.recipes import AnalysisRecipe
from affectrig_analysis.report.document import Element, Heading, Paragraph, figure, number, statistics_table
from affectrig_analysis.report.painter import FAINT, Painter, draw_average, draw_reference
from affectrig_analysis.report.responses import by_label_figure
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.face_agreement import SIDES, match_rates, with_verdicts
from affectrig_analysis.stats.responses import Response, class_averages
from affectrig_signals.eeg.band_power import BANDS
from affectrig_signals.face.responses import UNDETERMINED

PAIRS_PLOTTED, OPTODES_PLOTTED, STIMULI_PLOTTED = 8, 20, 60


def eeg_section(
    painter: Painter, labelled: LabelledTrials, bands: pd.DataFrame, statistics: Statistics, recipe: AnalysisRecipe
) -> list[Element]:
    """Draw the correlations of band power with the classes as scalp maps, and the alpha asymmetry by class."""
    name, blocks = labelled.file_name("eeg"), list[Element]()
    if (correlations := statistics.get(f"{name}-correlations")) is not None:
        blocks += [Paragraph(_correlations_in_words(labelled.target, correlations, recipe))]
        blocks += [_scalp_maps(painter, name, correlations)]
        blocks += statistics_table(statistics, f"{name}-correlations", "By electrode and band")
    pairs = [column for column in bands if "-" in column and column.endswith("_alpha") and "_slow" not in column]
    pairs = [column for column in pairs if f"{column.partition('-')[0]}_alpha" in bands]
    trials = labelled.trials.assign(label=labelled.trials["class"])
    asymmetries = [
        Response(
            pair.removesuffix("_alpha"), recipe.asymmetry_label, trials.assign(value=bands[pair]).dropna(subset="value")
        )
        for pair in sorted(pairs, key=lambda pair: not pair.startswith("F3-"))[:PAIRS_PLOTTED]
    ]
    if asymmetries:
        blocks.append(by_label_figure(painter, f"{name}-asymmetry", asymmetries, "Frontal alpha asymmetry. "))
    return [Heading(f"{labelled.block}: EEG", 3), *blocks] if blocks else []


def _correlations_in_words(target: str, correlations: pd.DataFrame, recipe: AnalysisRecipe) -> str:
    opening = f"Band power was correlated with {target}"
    if correlations["p"].isna().all():
        return (
            f"{opening} within participants. There are no p-values, because the labels can be permuted in too few ways "
            "or are confounded with stimuli, time or steering."
        )
    how = "within participants, with a permutation test" if recipe.correlate_within_participants else "over all trials"
    significant = f"{(correlations['q'] < 0.05).sum()} of {len(correlations)}"
    return f"{opening} {how}. After false-discovery-rate correction, {significant} correlations have q < 0.05."


def _scalp_maps(painter: Painter, name: str, correlations: pd.DataFrame) -> Element:
    montage = mne.channels.make_standard_montage("colin27_1005")
    places = {electrode.lower(): tuple(place) for electrode, place in montage.get_positions()["ch_pos"].items()}
    placed = correlations.assign(place=correlations["electrode"].str.lower().map(places)).dropna(subset="place")
    # T3 and T7 name the same position, and a map can show only one value there.
    distinct = placed.drop_duplicates(["contrast", "band", "place"])
    maps = [rows for _, rows in distinct.groupby(["contrast", "band"], sort=False)]
    if not maps or min(map(len, maps)) < 4:
        return Paragraph("No scalp maps are drawn, because they need four electrodes with 10–20 names.", quiet=True)
    limit = max(placed["r"].abs().max(), 0.2)
    with painter.grid(len(maps), len(BANDS), 2.6) as sheet, mne.use_log_level("error"):
        for ax, rows in zip(sheet.axes, maps, strict=True):
            info = mne.create_info(list(rows["electrode"]), 128, "eeg").set_montage(montage, match_case=False)
            marks = {"mask": (rows["q"] < 0.05).to_numpy(), "mask_params": {"markersize": 5}}
            image, _ = mne.viz.plot_topomap(
                rows["r"].to_numpy(), info, axes=ax, vlim=(-limit, limit), cmap="RdBu", contours=0, show=False, **marks
            )
            ax.set_title(f"{rows['band'].iloc[0].replace('_', ' ')}\n{rows['contrast'].iloc[0]}")
        sheet.figure.colorbar(image, ax=sheet.axes, label="r", shrink=0.7)
    caption = "The nose points up. White dots mark q < 0.05. Values between electrodes are interpolated."
    return figure(f"{name}-scalp", caption, sheet.svg, placed.drop(columns="place"))


def fnirs_section(painter: Painter, labelled: LabelledTrials, epochs: list[Epoch]) -> list[Element]:
    """Draw each optode's grand-average HbO and HbR response by class."""
    numbers = class_averages(labelled, epochs)
    if not len(numbers):
        return []
    averages = dict(list(numbers.groupby(["channel", "class"], sort=False)))
    optodes = list(dict.fromkeys(name.rpartition(" ")[0] for name, _ in averages))
    with painter.grid(min(len(optodes), OPTODES_PLOTTED), 4, 2.3) as sheet:
        for ax, optode in zip(sheet.axes, optodes, strict=False):
            for label in painter.ordered(labelled.classes):
                for signal, word, style in (("hbo", "HbO", "-"), ("hbr", "HbR", "--")):
                    if (average := averages.get((f"{optode} {signal}", label))) is not None:
                        draw_average(ax, average, painter.colour(label, labelled.classes), f"{word}, {label}", style)
            draw_reference(ax)
            ax.set(title=optode, xlabel="time from onset (s)", ylabel="µM")
        sheet.legend()
    caption = "Lines show the baseline-corrected grand average, and bands its 95% CI over participants."
    if len(optodes) > OPTODES_PLOTTED:
        caption += f" Only the first {OPTODES_PLOTTED} optodes are drawn, but the CSV file has all of them."
    return [Heading(f"{labelled.block}: fNIRS", 3), figure(labelled.file_name("fnirs"), caption, sheet.svg, numbers)]


def face_section(
    painter: Painter,
    labelled: LabelledTrials,
    face: pd.DataFrame,
    epochs: list[Epoch],
    statistics: Statistics,
    recipe: AnalysisRecipe,
) -> list[Element]:
    """Show the valence that faces expressed for each stimulus, and the time course of each emotion by class."""
    name = labelled.file_name("face")
    if f"{name}-stimuli" not in statistics:
        return []
    stimuli, participants = statistics[f"{name}-stimuli"], statistics[f"{name}-participants"]
    return [
        Heading(f"{labelled.block}: facial expression", 3),
        Paragraph(_face_in_words(with_verdicts(labelled, face), stimuli, participants, recipe)),
        _verdicts_figure(painter, name, stimuli),
        *statistics_table(statistics, f"{name}-stimuli", "By stimulus"),
        *statistics_table(statistics, f"{name}-participants", "By participant: agreement with the class and the brain"),
        *_emotions_figure(painter, name, labelled, epochs),
    ]


def _face_in_words(
    trials: pd.DataFrame, stimuli: pd.DataFrame, participants: pd.DataFrame, recipe: AnalysisRecipe
) -> str:
    decided, ambiguous = trials["verdict"].isin(SIDES), stimuli.query("kind == 'ambiguous'")["stimulus"].tolist()
    text = [f"The expression was negative or positive in {decided.sum()} of the {len(trials)} trials with a face."]
    if rates := match_rates(trials):
        text.append(
            f"It matched the class in {rates[0]:.0%} of those, or in {rates[1]:.0%} if undetermined trials count as "
            "misses."
        )
    text.append(
        f"{len(stimuli) - len(ambiguous)} of {len(stimuli)} stimuli are explicit, which means that more than half of "
        "the participants expressed the same valence."
    )
    if ambiguous:
        fate = "were not classified, as in Sun et al. (2020)" if recipe.drop_ambiguous_stimuli else "were kept"
        text.append(f"The ambiguous stimuli {fate}: {first_few(ambiguous, 12)}.")
    if "phi_brain" in participants and participants["phi_brain"].notna().any():
        phi = number(participants["phi_brain"].median())
        text.append(f"The median phi coefficient between the face and the class decoded from the brain was {phi}.")
    return " ".join([*text, "An expression need not reflect a feeling, and weak ones are often missed."])


def _verdicts_figure(painter: Painter, name: str, stimuli: pd.DataFrame) -> Element:
    shown = stimuli.head(STIMULI_PLOTTED)
    with painter.sheet(3.2) as sheet:
        sheet.axes, below = [ax := sheet.figure.add_subplot()], np.zeros(len(shown))
        for side in ("negative", UNDETERMINED, "positive"):
            colour = FAINT if side == UNDETERMINED else painter.colour(side)
            ax.bar(range(len(shown)), shown[side], bottom=below, color=colour, label=side)
            below = below + shown[side].to_numpy()
        draw_reference(ax, 0.5)
        ax.set_xticks(range(len(shown)), shown["stimulus"], rotation=40, ha="right", rotation_mode="anchor", fontsize=8)
        ax.set(ylabel="share of participants", ylim=(0, 1), xlim=(-0.6, max(len(shown), 10) - 0.4))
        sheet.legend()
    caption = "The valence that participants expressed for each stimulus. Stimuli are sorted by their usual class."
    return figure(f"{name}-verdicts", caption, sheet.svg, stimuli)


def _emotions_figure(painter: Painter, name: str, labelled: LabelledTrials, epochs: list[Epoch]) -> list[Element]:
    averages = class_averages(labelled, epochs)
    if not len(averages):
        return []
    with painter.grid(averages["channel"].nunique(), 3, 2.2) as sheet:
        limit = max(1.3 * averages["mean"].abs().max(), 0.02)
        for ax, (emotion, rows) in zip(sheet.axes, averages.groupby("channel", sort=False), strict=True):
            for label in painter.ordered(rows["class"]):
                draw_average(ax, rows[rows["class"] == label], painter.colour(label, labelled.classes), label)
            draw_reference(ax)
            ax.set(title=emotion, xlabel="time from onset (s)", ylabel="change", ylim=(-limit / 2, limit))
            ax.set_xlim(0, None)
        sheet.legend()
    caption = "The change from baseline in each emotion's probability: grand averages with 95% CIs over participants."
    return [figure(f"{name}-emotions", caption, sheet.svg, averages)]
