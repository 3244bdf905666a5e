"""EEG and fNIRS by class, and what cleaning removed."""

import mne
import pandas as pd

from affectrig_analysis.features.eeg.bands import BANDS
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.models.classification.labels import Labelled
from affectrig_analysis.report.document import Block, Heading, Paragraph, figure, file_name, saved_table
from affectrig_analysis.report.epochs import class_means
from affectrig_analysis.report.painter import GREY, Painter
from affectrig_analysis.report.responses import Measure, by_label
from affectrig_analysis.stats.eeg_correlations import band_correlations

PAIRS_PLOTTED, OPTODES_PLOTTED = 8, 20


def eeg_part(painter: Painter, labelled: Labelled, bands: pd.DataFrame, recipe: str, seed: int) -> list[Block]:
    name, blocks = file_name("eeg", labelled.block, labelled.target), list[Block]()
    if len(found := band_correlations(labelled, bands, recipe, seed)):
        how = "over all trials" if recipe == "paper" else "within participants, with p from swapping labels"
        told = f"{how}. {(found['q'] < 0.05).sum()} of {len(found)} have FDR q < 0.05"
        if found["p"].isna().all():
            told = "within participants. They have no p: the labels are too few, or go with stimuli and time"
        blocks += [Paragraph(f"Correlations of band power with {labelled.target} are {told}.")]
        blocks += [
            *_scalp_maps(painter, name, found),
            *saved_table(f"{name}-correlations", found, "Each electrode and band"),
        ]
    pairs = [column for column in bands if "-" in column and column.endswith("_alpha") and "_slow" not in column]
    pairs = [column for column in pairs if f"{column.partition('-')[0]}_alpha" in bands]
    trials = labelled.trials.assign(label=labelled.trials["class"])
    measures = [
        Measure(
            pair.removesuffix("_alpha"),
            "log alpha, right − left" + ",\nless the baseline's" * (recipe != "paper"),
            trials.assign(value=bands[pair]).dropna(subset="value"),
        )
        for pair in sorted(pairs, key=lambda pair: not pair.startswith("F3-"))[:PAIRS_PLOTTED]
    ]
    blocks += [by_label(painter, f"{name}-asymmetry", measures, "Frontal alpha asymmetry. ")] if measures else []
    return [Heading(f"{labelled.block}: EEG", 3), *blocks] if blocks else []


def _scalp_maps(painter: Painter, name: str, found: pd.DataFrame) -> list[Block]:
    montage = mne.channels.make_standard_montage("colin27_1005")
    places = {electrode.lower(): tuple(place) for electrode, place in montage.get_positions()["ch_pos"].items()}
    # T3 and T7 are one place, and a map can show only one value there.
    placed = found.assign(place=found["electrode"].str.lower().map(places)).dropna(subset="place")
    maps = [
        own
        for _, own in placed.drop_duplicates(["contrast", "band", "place"]).groupby(["contrast", "band"], sort=False)
    ]
    if not maps or min(map(len, maps)) < 4:
        return [Paragraph("Scalp maps need four electrodes with 10–20 names.", quiet=True)]
    reach = max(placed["r"].abs().max(), 0.2)
    with painter.grid(len(maps), len(BANDS), 2.6) as sheet, mne.use_log_level("error"):
        for ax, own in zip(sheet.axes, maps, strict=True):
            info = mne.create_info(list(own["electrode"]), 128, "eeg").set_montage(montage, match_case=False)
            marks = {"mask": (own["q"] < 0.05).to_numpy(), "mask_params": {"markersize": 5}}
            image, _ = mne.viz.plot_topomap(
                own["r"].to_numpy(), info, axes=ax, vlim=(-reach, reach), cmap="RdBu", contours=0, show=False, **marks
            )
            ax.set_title(f"{own['band'].iloc[0].replace('_', ' ')}\n{own['contrast'].iloc[0]}")
        sheet.figure.colorbar(image, ax=sheet.axes, label="r", shrink=0.7)
    caption = "The nose is up. White dots have q < 0.05. Colour between electrodes is interpolated."
    return [figure(f"{name}-scalp", caption, sheet.svg, placed.drop(columns="place"))]


def fnirs_part(painter: Painter, labelled: Labelled, epochs: list[Epoch]) -> list[Block]:
    numbers = class_means(labelled, epochs)
    if not len(numbers):
        return []
    means = dict(list(numbers.groupby(["channel", "class"], sort=False)))
    optodes = list(dict.fromkeys(name.rpartition(" ")[0] for name, _ in means))
    with painter.grid(min(len(optodes), OPTODES_PLOTTED), 4, 2.3) as sheet:
        for ax, optode in zip(sheet.axes, optodes, strict=False):
            for label in painter.ordered(labelled.classes):
                for signal, word, style in (("hbo", "HbO", "-"), ("hbr", "HbR", "--")):
                    if (mean := means.get((f"{optode} {signal}", label))) is not None:
                        colour = painter.colour(label, labelled.classes)
                        ax.fill_between(mean["time"], mean["low"], mean["high"], color=colour, alpha=0.15, linewidth=0)
                        ax.plot(mean["time"], mean["mean"], style, color=colour, label=f"{word}, {label}")
            ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
            ax.set(title=optode, xlabel="seconds from onset", ylabel="µM")
        sheet.legend()
    caption = "Means over participants with 95% bands, less each trial's baseline."
    caption += f" The first {OPTODES_PLOTTED} optodes are drawn; the numbers hold all." * (
        len(optodes) > OPTODES_PLOTTED
    )
    name = file_name("fnirs", labelled.block, labelled.target)
    return [Heading(f"{labelled.block}: fNIRS", 3), figure(name, caption, sheet.svg, numbers)]
